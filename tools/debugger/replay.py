"""Running the command behind an `assert` or `crash` event again, to stop where it failed."""

import asyncio
import dataclasses
import os
import re
import shlex
from pathlib import Path

from workbench.core.agent.investigator import locate
from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.probes.event import MARKER, ProbeEvent
from workbench.core.watch.points import Point
from workbench.core.workspace import textfile
from workbench.tools.debugger.backend import Exceptions, Move, Target
from workbench.tools.debugger.command import CommandBackend
from workbench.tools.debugger.launching.shell_line import from_line
from workbench.tools.debugger.service import Debugger
from workbench.tools.debugger.session import DebugSession
from workbench.tools.debugger.snapshot import Snapshot, is_own

STATEMENT_LINES = 3
# Time for a line that the program has just written to cross the terminal.
TERMINAL_SECONDS = 0.01
BEFORE_THE_CHECK = "This check throws nothing, so the stop is before it. It may fail only on a later pass."
# A pattern such as `./...`, or several folders in a row.
_GO_PACKAGES = re.compile(r"(?<= )(?:\S*\.\.\.|\.[^\s;&|]*(?= \.))(?: \.[^\s;&|]*)*(?![^\s;&|])")


def find_event(bench: Bench, seq: int) -> ProbeEvent:
    for level in (None, ("error", "assert")):
        for event in bench.probes.read(since_seq=seq - 1, limit=1, level=level).events:
            if event.seq == seq:
                return event
    raise WorkbenchError(f"Event {seq} is not in the buffer.")


def command_of(bench: Bench, event: ProbeEvent) -> tuple[Path, str]:
    run = bench.probes.run_info(event.session_id)
    if event.source == "preview":
        raise WorkbenchError(
            f"Event {event.seq} came from a page, which the debugger cannot run again. "
            "Open the page with `browser` and `probes`, and repeat what led to it."
        )
    if run is None or not run.command:
        raise WorkbenchError(
            f"Event {event.seq} came from no known command, so there is nothing to run again. "
            "Launch its program with a breakpoint at the event's loc."
        )
    return run.cwd or bench.roots.cwd, run.command


def _narrowed(bench: Bench, event: ProbeEvent, line: str) -> str:
    """A native debugger takes one executable, and so only the test that failed."""
    test, place = event.vals.get("test"), locate(bench, event)
    if not isinstance(test, str):
        return line
    if place and re.search(r"\bgo test\b", line):
        package = shlex.quote(str(place[0].parent))
        line = _GO_PACKAGES.sub(lambda _: package, line)
        only = shlex.quote("/".join(f"^{re.escape(part)}$" for part in test.split("/")))
        return re.sub(r"\bgo test\b", lambda _: f"go test -run {only}", re.sub(r" -run[ =]\S+", "", line))
    return re.sub(
        r"\bcargo test(?=(?: -\S+)*(?: \|.*| 2>.*)?$)", lambda _: f"cargo test {shlex.quote(test)}", line
    )


def target_of(bench: Bench, event: ProbeEvent) -> Target:
    cwd, line = command_of(bench, event)
    files = [place[0]] if (place := locate(bench, event)) else []
    target = from_line(cwd, _narrowed(bench, event, line), files, str(event.vals.get("message", "")))
    # A runner in watch mode is still running too, but a second one fails the same test.
    if (run := bench.probes.run_info(event.session_id)) and run.running and "test" not in event.vals:
        raise WorkbenchError(
            f"Event {event.seq} came from `{run.command}`, which is still running. A second copy would "
            "not get the request or input that caused it. Stop it, launch it with a breakpoint "
            f"{f'at {event.loc} ' if event.loc else ''}and a `pattern` for its first output, and repeat that."
        )
    if event.vals.get("kind") == "sanitizer":
        # A sanitizer exits by itself, unless it is told to raise a signal.
        options = dict.fromkeys(("ASAN_OPTIONS", "UBSAN_OPTIONS"), "abort_on_error=1:halt_on_error=1")
        target = dataclasses.replace(target, env=options | target.env)
    return target


async def replay(
    bench: Bench, event: ProbeEvent, points: list[Point], adapter: str | None = None
) -> DebugSession:
    debugger = bench.service(Debugger)
    debugger.require_idle()
    target = await asyncio.to_thread(target_of, bench, event)
    place = locate(bench, event)
    if event.label == "crash":
        exceptions: Exceptions = "failures" if "test" in event.vals else "reported"
        if place and _throws_nothing(event):
            if target.kind != "go":
                target = dataclasses.replace(target, remark=BEFORE_THE_CHECK)
            return await debugger.begin(target, adapter, [*points, Point("breakpoint", *place)], "uncaught")
        alike = bench.probes.read(session_id=event.session_id, label="crash", loc=event.loc).events
        return await debugger.begin(target, adapter, points, exceptions, _AtCrash(place, event, alike))
    if place is None:
        raise WorkbenchError(f"Event {event.seq} has no loc in the project, so there is no place to stop at.")
    point = Point("breakpoint", *place)
    lines = (await asyncio.to_thread(textfile.load, place[0])).lines
    statement = "".join(lines[place[1] - 1 : place[1] + STATEMENT_LINES - 1])
    earlier = bench.probes.read(session_id=event.session_id, loc=event.loc).events
    alike = [each for each in earlier if each.label == event.label and each.seq < event.seq]
    if event.label in statement and MARKER not in statement:
        ordinal = 1 + sum(each.level == event.level for each in alike)
        return await debugger.begin(
            target, adapter, [*points, point], "uncaught", _AtCheck(point, event, ordinal)
        )
    return await debugger.begin(target, adapter, [*points, point], "uncaught", _AtHit(point, len(alike) + 1))


def _throws_nothing(event: ProbeEvent) -> bool:
    """Go's tests and tape's only report a failure. Its place is the call that did."""
    kind, message = event.vals.get("kind"), str(event.vals.get("message"))
    return kind == "go-test" or (kind == "tap" and "operator: " in message)


def _is_at(stop: Snapshot, point: Point) -> bool:
    return bool(stop.frames) and (stop.frames[0].path, stop.frames[0].line) == (point.path, point.at)


async def _arrive(session: DebugSession, point: Point) -> None:
    session.gate = None
    await session.set_points([each for each in session.points if each is not point])


class _AtCrash:
    """Lets other exceptions pass, such as those of the tests that failed before this one."""

    def __init__(self, place: tuple[Path, int] | None, event: ProbeEvent, alike: list[ProbeEvent]) -> None:
        self._place, self._test = place, str(event.vals.get("test", ""))
        self._other_tests = {str(each.vals["test"]) for each in alike if "test" in each.vals} - {self._test}

    async def __call__(self, session: DebugSession, stop: Snapshot) -> Snapshot | Move:
        if stop.halt.reason not in ("exception", "panic"):
            return stop
        own = [(frame.path, frame.line) for frame in stop.frames if is_own(session.bench, frame.path)]
        may_go_on = stop.halt.reason == "panic" or session.target.kind in ("python", "node", "command")
        if self._place and self._place not in own and may_go_on:
            return "continue"
        if await self._is_another_tests(session):
            return "continue"
        session.gate = None
        await session.backend.set_exceptions("uncaught")
        return stop

    async def _is_another_tests(self, session: DebugSession) -> bool:
        """The cases of a table all fail on one line."""
        watched = session.backend.watched if isinstance(session.backend, CommandBackend) else None
        if not (watched and self._test and self._other_tests):
            return False
        await watched.catch_up()
        has_raised = watched.failures.has_raised
        return not has_raised(self._test) and any(map(has_raised, self._other_tests))


class _AtHit:
    """For a line that reports each time it runs."""

    def __init__(self, point: Point, ordinal: int) -> None:
        self._point, self._left = point, ordinal

    async def __call__(self, session: DebugSession, stop: Snapshot) -> Snapshot | Move:
        if not _is_at(stop, self._point):
            return stop
        self._left -= 1
        if self._left:
            return "continue"
        await _arrive(session, self._point)
        return stop


class _AtCheck:
    """For a line that reports only when its check fails, which shows only once the line has run."""

    def __init__(self, point: Point, event: ProbeEvent, ordinal: int) -> None:
        self._point, self._event, self._ordinal = point, event, ordinal
        self._before: Snapshot | None = None

    async def __call__(self, session: DebugSession, stop: Snapshot) -> Snapshot | Move:
        before, self._before = self._before, None
        if before and await self._reported(session):
            await _arrive(session, self._point)
            now = stop.frames[0] if stop.frames else None
            where = f", at {os.path.basename(now.path or now.name)}:{now.line}" if now else ""
            before.remark = (
                f"This is the line as it began. It has now reported, and the program is one step on{where}."
            )
            before.locals = [each._replace(ref=0) for each in before.locals]
            before.halt = before.halt._replace(reason="failed check", text=self._event.label)
            return before
        if _is_at(stop, self._point):
            self._before = stop
            return "step_over"
        return "continue" if before and stop.halt.reason == "step" else stop

    async def _reported(self, session: DebugSession) -> bool:
        await asyncio.sleep(TERMINAL_SECONDS)
        session.console.catch_up()
        found = session.bench.probes.read(
            session_id=session.console.session_id, level=self._event.level
        ).events
        return (
            sum((each.label, each.loc) == (self._event.label, self._event.loc) for each in found)
            >= self._ordinal
        )
