"""Python's stacks: from the watcher, from outside, or else from what the process prints as it ends."""

import asyncio
import contextlib
import json
import re
import signal
from typing import Any

import psutil

from workbench.core.processes.children import find_program
from workbench.core.processes.sessions import sandbox_pid
from workbench.core.watch import reports
from workbench.core.watch.environment import INSIDE
from workbench.core.watch.reports import Frame, Stack
from workbench.core.watch.runs import Watches
from workbench.tools.debugger.dap.values import value_of
from workbench.tools.debugger.stacks.looking import ANSWER_SECONDS, NO_PTRACE, CannotLook, Look
from workbench.tools.debugger.stacks.python_tasks import waiting_tasks

_WATCH_IT = "To see them, run it with a probe or a trace, or under debug"
_EVENT_LOOP = re.compile(r"/(asyncio|trio)/")
_DUMPED_THREAD = re.compile(r"^(?:Current thread|Thread) (0x\w+).*\n((?:  .*\n?)+)", re.MULTILINE)
_PRINTED_FRAME = re.compile(r'^ +File "(.+)", line (\d+),? in (.+)', re.MULTILINE)


async def stacks(look: Look) -> list[Stack]:
    if found := await _from_watcher(look):
        return found
    try:
        threads = await _from_py_spy(look)
    except CannotLook as error:
        return await _without_py_spy(look, error)
    if not any(_EVENT_LOOP.search(frame.path) for stack in threads for frame in stack.frames):
        return threads
    try:
        return threads + await asyncio.to_thread(waiting_tasks, look.process.pid)
    except CannotLook as error:
        return threads + await _main_task(look, error)


async def _without_py_spy(look: Look, refusal: CannotLook) -> list[Stack]:
    tasks, unseen_tasks = [], None
    try:
        tasks = await asyncio.to_thread(waiting_tasks, look.process.pid)
    except CannotLook as error:
        unseen_tasks = error
    if not look.ending:
        if not tasks:
            raise CannotLook(f"{refusal} {_WATCH_IT}.")
        return [*tasks, Stack(f"Its threads are not shown. {refusal} {_WATCH_IT}", [])]
    if unseen_tasks and _is_only_an_event_loop(look.process):
        return await _main_task(look, unseen_tasks)
    threads = await _aborted(look)
    if not threads and not tasks:
        raise CannotLook(f"{refusal} It printed no stack as it ended either.")
    if unseen_tasks and any(_EVENT_LOOP.search(frame.path) for stack in threads for frame in stack.frames):
        tasks = [_unseen("Waiting tasks", unseen_tasks)]
    return threads + tasks


def _unseen(which: str, cause: CannotLook) -> Stack:
    return Stack(f"{which} are not shown. {cause} {_WATCH_IT}", [])


async def _from_watcher(look: Look) -> list[Stack]:
    run = next((each for each in look.bench.service(Watches).live if each.pane is look.pane), None)
    own_pid = sandbox_pid(look.process.pid) or look.process.pid
    if run is None or own_pid not in run.watch.findings.started["python"]:
        return []
    loop, answers = asyncio.get_running_loop(), asyncio.Queue[list[Stack]]()

    def listen(report: reports.Report) -> None:
        if isinstance(report, reports.Stacks) and report.pid == own_pid:
            loop.call_soon_threadsafe(answers.put_nowait, report.stacks)

    run.watch.listeners = [*run.watch.listeners, listen]
    try:
        look.process.send_signal(signal.SIGURG)
        # A main thread that is deep in C code does not answer.
        return list(map(_without_watcher, await asyncio.wait_for(answers.get(), ANSWER_SECONDS)))
    except TimeoutError:
        return []
    finally:
        run.watch.listeners = [each for each in run.watch.listeners if each is not listen]


def _without_watcher(stack: Stack) -> Stack:
    """It runs a rewritten main script from inside the original, whose frame never reaches a line."""
    return Stack(
        stack.name, [each for each in stack.frames if each.line and not each.path.startswith(str(INSIDE))]
    )


async def _from_py_spy(look: Look) -> list[Stack]:
    if not (py_spy := find_program("py-spy")):
        raise CannotLook("py-spy is not installed.")
    argv = [py_spy, "dump", "--pid", str(look.process.pid), "--json", "--locals", "--full-filenames"]
    done = await look.bench.processes.run([*argv, "--nonblocking"], timeout=10)
    if done.code:
        said = (done.stderr + done.stdout).decode(errors="replace")
        if re.search("permi|requires root", said, re.IGNORECASE):
            raise CannotLook(NO_PTRACE)
        raise CannotLook(f"py-spy could not read it ({said.strip().partition(chr(10))[0][:200]}).")
    return [
        Stack(
            f"thread {thread['thread_name'] or thread['os_thread_id']}", list(map(_spied, thread["frames"]))
        )
        for thread in reversed(json.loads(done.stdout))
    ]


def _spied(frame: dict[str, Any]) -> Frame:
    arguments = (each for each in frame.get("locals") or () if each["arg"] and each["repr"] is not None)
    values = {each["name"]: value_of(each["repr"]) for each in arguments}
    return Frame(frame["name"], frame["filename"], frame["line"], values)


def _is_only_an_event_loop(process: psutil.Process) -> bool:
    with contextlib.suppress(AttributeError, psutil.Error):
        return process.num_threads() == 1 and any("/_asyncio." in each.path for each in process.memory_maps())
    return False


def _frames_in(text: str) -> list[Frame]:
    return [Frame(name.strip(), path, int(line)) for path, line, name in _PRINTED_FRAME.findall(text)]


async def _aborted(look: Look) -> list[Stack]:
    """Each command gets PYTHONFAULTHANDLER, with which this signal prints every thread's stack."""
    dump = await look.printed_after(signal.SIGABRT)
    return [Stack(f"thread {name}", _frames_in(frames)) for name, frames in _DUMPED_THREAD.findall(dump)]


async def _main_task(look: Look, cause: CannotLook) -> list[Stack]:
    """SIGINT has `asyncio.run` cancel that task, and the traceback of that passes through each `await`."""
    printed = await look.printed_after(signal.SIGINT) if look.ending else ""
    tracebacks = printed.split("Traceback (most recent call last):")[1:]
    cancelled = [each for each in tracebacks if "CancelledError" in each] or tracebacks[-1:]
    if frames := [frame for each in cancelled for frame in reversed(_frames_in(each))]:
        return [Stack("its main task", frames), _unseen("Other waiting tasks", cause)]
    return [_unseen("Waiting tasks", cause)]
