"""What each action of `debug` does."""

import asyncio
import contextlib
import dataclasses
import os
import re
import shlex

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.outputs import clip
from workbench.core.plaintext import count, one_line
from workbench.core.probes.news import listen_from_now
from workbench.core.terminal.outcomes import matcher
from workbench.core.tool import Call, Result
from workbench.core.views import TerminalView, TextView
from workbench.core.watch.points import Point
from workbench.tools.debugger import report, snapshot
from workbench.tools.debugger.backend import PAGE, DebuggerRefusal, Exceptions, Move, Target, Variable
from workbench.tools.debugger.launching.shell_line import from_line
from workbench.tools.debugger.launching.targets import from_request, with_interpreter
from workbench.tools.debugger.points import requested_points, same_place
from workbench.tools.debugger.service import Debugger
from workbench.tools.debugger.session import DebugSession
from workbench.tools.debugger.tools import DebugArguments

VALUE_CHARACTERS = 8000
OUTPUT_CHARACTERS = 16_000


async def perform(arguments: DebugArguments, call: Call) -> Result:
    debugger = call.bench.service(Debugger)
    listen_from_now(call)
    action = arguments.action
    if action in ("launch", "attach"):
        return await _begin(debugger, arguments, call)
    if debugger.session and action == "output":
        return _output(debugger.session)
    if action == "stop":
        if debugger.session is None:
            return Result("No program is being debugged.", "nothing to stop")
        await debugger.session.end()
        return await report.report(debugger.session, call)
    if debugger.session and debugger.session.state == "ended" and not debugger.session.told_ending:
        # It ended between two calls, which is news and no mistake of the caller's.
        return await report.report(debugger.session, call)
    session = debugger.require_live()
    if arguments.libraries is not None:
        session.backend.libraries = arguments.libraries
    if action not in ("continue", "break", "unbreak") and session.state == "stopped":
        session.told_running = False
    match action:
        case "continue" | "step_over" | "step_in" | "step_out":
            return await _move(session, action, arguments, call)
        case "pause":
            return await report.report(session, call, stacks=await session.pause(arguments.timeout_s))
        case "break" | "unbreak":
            return await _change_points(session, arguments)
        case "stack":
            return await _stack(session, arguments)
        case "scopes":
            return await _scopes(session, arguments)
        case "variables":
            return await _variables(session, arguments)
        case _:
            return await _evaluate(session, arguments)


def _target(bench: Bench, arguments: DebugArguments, points: list[Point]) -> Target:
    cwd = bench.roots.resolve(arguments.cwd or ".")
    if not cwd.is_dir():
        raise WorkbenchError(f"Cannot run in {cwd}: it is not a folder.")
    if arguments.action == "attach":
        from workbench.tools.debugger.launching.attaching import from_process

        return from_process(cwd, arguments.pid, arguments.port)
    program = arguments.program or ""
    if "\0" in "".join([program, arguments.module or "", *arguments.args]):
        raise WorkbenchError("A program's name and arguments cannot hold a NUL character.")
    is_line = re.search(r"[\s;&|]", program) and not os.path.exists(cwd / program.partition("::")[0])
    if is_line and not arguments.module:
        line = f"{program} {shlex.join(arguments.args)}"
        first, _, rest = line.partition(" ")
        if first == "pytest" or ".py::" in first or (cwd / first).is_file():
            line = f"{shlex.join(with_interpreter(cwd, [first]))} {rest}"
        return from_line(cwd, line, [each.path for each in points if each.path])
    return from_request(cwd, program, arguments.module, arguments.args)


def _default_exceptions(points: list[Point]) -> Exceptions:
    if not points:
        return "failures"
    # With probes or traces alone, the program is meant to run through.
    return "uncaught" if any(point.kind == "breakpoint" for point in points) else "none"


async def _begin(debugger: Debugger, arguments: DebugArguments, call: Call) -> Result:
    bench = call.bench
    debugger.require_idle()
    if arguments.pattern:
        matcher(arguments.pattern)
    points, refused = await asyncio.to_thread(requested_points, bench, arguments)
    if arguments.replay is not None:
        from workbench.tools.debugger.replay import find_event, replay

        session = await replay(bench, find_event(bench, arguments.replay), points, arguments.adapter)
    else:
        target = await asyncio.to_thread(_target, bench, arguments, points)
        exceptions = arguments.exceptions or _default_exceptions(points)
        libraries = bool(arguments.libraries)
        session = await debugger.begin(target, arguments.adapter, points, exceptions, libraries=libraries)
    session.refused += refused
    if session.target.attaches and not points:
        return await report.report(session, call)
    try:
        return await _wait(session, arguments, call)
    except asyncio.CancelledError:
        await session.end()
        raise


async def _wait(session: DebugSession, arguments: DebugArguments, call: Call) -> Result:
    if pane := session.console.pane:
        call.progress(TerminalView(pane.id))
    outcome = await session.wait(
        arguments.timeout_s, matcher(arguments.pattern) if arguments.pattern else None
    )
    return await report.report(session, call, outcome, arguments.timeout_s)


async def _move(session: DebugSession, how: Move, arguments: DebugArguments, call: Call) -> Result:
    if arguments.breakpoints or arguments.probes or arguments.trace or arguments.exceptions:
        await _add_points(session, arguments)
    # A stop that came between two calls has not been seen yet, and `continue` was sent to wait for it.
    unseen = session.state == "stopped" and session.told_running
    if how != "continue" or (session.state == "stopped" and not unseen):
        await session.move(how)
    return await _wait(session, arguments, call)


async def _add_points(session: DebugSession, arguments: DebugArguments) -> list[Point]:
    points, refused = await asyncio.to_thread(requested_points, session.bench, arguments)
    kept = [old for old in session.points if not any(same_place(old, new) for new in points)]
    await session.set_points(kept + points)
    if arguments.exceptions:
        await session.backend.set_exceptions(arguments.exceptions)
    session.refused += refused
    return refused


async def _change_points(session: DebugSession, arguments: DebugArguments) -> Result:
    refused = []
    if arguments.action == "break":
        refused = await _add_points(session, arguments)
    else:
        usable, unusable = await asyncio.to_thread(requested_points, session.bench, arguments)
        named = usable + unusable
        for point in named:
            if not any(same_place(old, point) for old in session.points):
                raise WorkbenchError(f"{point.title(session.bench.roots)} is not set.")
        kept = [old for old in session.points if not any(same_place(old, point) for point in named)]
        await session.set_points(kept if named else [])
    lines = [
        f"{point.title(session.bench.roots)}: {report.point_state(point) or 'set'}."
        for point in session.points + refused
    ]
    session.told_remarks.update(lines)
    text = "\n".join(lines) or "No breakpoint, probe or trace is set."
    return Result(text, f"{len(session.points)} set", (TextView(text),))


async def _stack(session: DebugSession, arguments: DebugArguments) -> Result:
    stop, start = session.stopped(), arguments.start or 0
    thread = stop.halt.thread if arguments.thread is None else arguments.thread
    threads = await session.backend.threads()
    if thread not in threads and thread != stop.halt.thread:
        raise WorkbenchError(f"There is no thread {thread}. The threads are: {list(threads)[:PAGE]}.")
    frames = list(enumerate(await session.backend.stack(thread)))
    lines, locations = report.frame_list(session.bench, frames[start : start + PAGE])
    if len(frames) > start + PAGE:
        lines.append(f"  … {len(frames) - start - PAGE} more; use start={start + PAGE}")
    names = [f"{number} {name}{' (shown)' if number == thread else ''}" for number, name in threads.items()]
    heading = f"Threads: {', '.join(names[:PAGE])}"
    if len(names) > PAGE:
        heading += f", and {len(names) - PAGE} more"
    return Result("\n".join([heading, *lines]), count(len(frames), "frame"), (TextView(heading), locations))


async def _scopes(session: DebugSession, arguments: DebugArguments) -> Result:
    lines: list[str] = []
    scopes = await session.backend.scopes(await session.frame(arguments.frame, arguments.thread))
    for scope in scopes:
        lines.append(f"{scope.name} [ref {scope.ref}]")
        if scope.is_local and scope.ref:
            lines += (await _parts(session, scope.ref, 0))[0]
    return Result("\n".join(lines), count(len(scopes), "scope"), (TextView("\n".join(lines)),))


async def _parts(session: DebugSession, ref: int, start: int) -> tuple[list[str], list[Variable]]:
    try:
        page = await session.backend.variables(ref, start)
    except DebuggerRefusal as error:
        raise DebuggerRefusal(
            f"Cannot open ref {ref}; a ref lasts only until the program moves. {error}"
        ) from None
    variables = await snapshot.previewed(session.backend, page.variables)
    lines = [report.variable_line(each) for each in variables]
    if (left := page.total - start - len(variables)) > 0:
        lines.append(f"  … {left:,} more; use variables with ref={ref}, start={start + len(variables)}")
    return lines, variables


async def _variables(session: DebugSession, arguments: DebugArguments) -> Result:
    session.stopped()
    if arguments.ref:
        lines, variables = await _parts(session, arguments.ref, arguments.start or 0)
    elif arguments.expr:
        return await _evaluate(session, arguments)
    else:
        frame = await session.frame(arguments.frame, arguments.thread)
        variables, more = await snapshot.locals_of(session.backend, frame)
        lines = [f"Locals of {frame.name} at {report.place(session.bench, frame)}:"]
        lines += map(report.variable_line, variables)
        if more > 0:
            lines.append(f"  … {more} more; see scopes")
    text = "\n".join(lines) or "It has no parts."
    return Result(text, count(len(variables), "value"), (report.variable_table(variables),))


async def _evaluate(session: DebugSession, arguments: DebugArguments) -> Result:
    if not arguments.expr:
        raise WorkbenchError("evaluate needs expr.")
    frame = await session.frame(arguments.frame, arguments.thread)
    found = await session.backend.evaluate(arguments.expr, frame)
    [found] = await snapshot.previewed(session.backend, [found])
    lines = [
        f"{found.name} = {clip(found.value, VALUE_CHARACTERS)}" if found.value else f"{found.name}: no value"
    ]
    if found.ref:
        with contextlib.suppress(DebuggerRefusal):
            lines += (await _parts(session, found.ref, arguments.start or 0))[0]
    result = Result("\n".join(lines), one_line(found.value, 40))
    return dataclasses.replace(result, views=(TextView(result.text),))


def _output(session: DebugSession) -> Result:
    pane = session.console.pane
    if pane is None:
        return Result(
            "There is no output here: an attached program keeps writing to its own terminal.", "none"
        )
    text = clip(session.console.text(), OUTPUT_CHARACTERS)
    state = session.ending or session.state
    return Result(
        f"{text}\n[{state}; pane {pane.id}]".lstrip(), state.lower(), (TerminalView(pane.id, text),)
    )
