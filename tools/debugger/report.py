"""Builds the result of `debug`: the program's state as text for the model, and as views for the card."""

import re
from collections.abc import Sequence

from workbench.core.bench import Bench
from workbench.core.plaintext import count, one_line
from workbench.core.probes.news import take_news
from workbench.core.processes.project_environment import left_out
from workbench.core.secrets.masks import Masks
from workbench.core.secrets.summaries import hiding
from workbench.core.terminal.cutting import for_model
from workbench.core.tool import Call, Result
from workbench.core.views import Location, LocationsView, TableView, TerminalView, TextView, View
from workbench.core.watch.plan import language_of
from workbench.core.watch.points import NOT_LOADED, NOT_REACHED, NOT_WATCHED, Point
from workbench.core.watch.runs import WatchedRun
from workbench.tools.debugger.backend import Frame, Variable
from workbench.tools.debugger.command import CommandBackend
from workbench.tools.debugger.dap.backend import PENDING
from workbench.tools.debugger.session import DebugSession, Outcome
from workbench.tools.debugger.snapshot import VALUE_CHARACTERS, Snapshot, is_own

SHOWN_FRAMES = 12
OUTPUT_CHARACTERS = 4000
# The words of vitest, jest, mocha, node --test, pytest-timeout and go test.
_TIMED_OUT = r"(?i)(?:test|hook) timed out|exceeded timeout of|timeout of \d+ ?ms exceeded|failed: timeout"

# debugpy's own frames, which head every traceback of a program that it launched.
_LAUNCHER_FRAMES = re.compile(
    r'(?<=\(most recent call last\):\n)(?:  File "[^"\n]*(?:runpy|/debugpy/)[^\n]*\n(?:    [^\n]*\n)*)+'
)


def place(bench: Bench, frame: Frame) -> str:
    return f"{bench.roots.show(frame.path)}:{frame.line}" if frame.path else "(no source)"


def headline(bench: Bench, stop: Snapshot) -> str:
    where = f" at {place(bench, stop.frame)} in {stop.frame.name}" if stop.frame else ""
    return f"Stopped ({stop.halt.reason}){where}" + (f": {stop.halt.text[:2000]}" if stop.halt.text else "")


def variable_line(variable: Variable, was: str | None = None) -> str:
    value = (
        one_line(variable.value, VALUE_CHARACTERS)
        if len(variable.value) > VALUE_CHARACTERS
        else variable.value
    )
    line = f"{'*' if was is not None else ' '} {variable.name} = " + value.replace("\n", "\\n")
    if variable.ref:
        line += f"  [ref {variable.ref}]"
    elif value != variable.value:
        line += "  [cut; evaluate gives all of it]"
    return line + (f"  ({_change(was)})" if was is not None else "")


def _change(was: str | None) -> str:
    return "" if was is None else f"changed, was {one_line(was, 60)}" if was else "new"


def variable_table(variables: Sequence[Variable], changed: dict[str, str] | None = None) -> TableView:
    marks = changed or {}
    rows = [
        (
            f"* {each.name}" if each.name in marks else each.name,
            one_line(each.value, VALUE_CHARACTERS),
            _change(marks.get(each.name)),
        )
        for each in variables
    ]
    width = 3 if marks else 2
    return TableView(("Name", "Value", "Change")[:width], tuple(row[:width] for row in rows))


def frame_list(bench: Bench, frames: Sequence[tuple[int, Frame]]) -> tuple[list[str], LocationsView]:
    lines = [f"  #{number} {frame.name} {place(bench, frame)}" for number, frame in frames]
    places = [
        Location(bench.roots.show(frame.path), frame.line, f"#{number} {frame.name}")
        for number, frame in frames
        if frame.path
    ]
    return lines, LocationsView(tuple(places))


def own_frames(bench: Bench, stop: Snapshot) -> list[tuple[int, Frame]]:
    """With the generated frames between them, such as a dataclass's `__init__`."""
    own = [number == stop.index or is_own(bench, frame.path) for number, frame in enumerate(stop.frames)]
    return [
        (number, frame)
        for number, frame in enumerate(stop.frames)
        if own[number]
        or (frame.path is None and number and own[number - 1] and own[number + 1 : number + 2] == [True])
    ]


def point_state(point: Point) -> str:
    if point.problem.startswith("its condition"):
        return point.problem
    if point.problem == PENDING:
        return f"could not be set yet: {NOT_LOADED}: {PENDING}"
    if point.problem:
        return f"{NOT_WATCHED}: could not be set: {point.problem}"
    return f"was moved to line {point.moved_to}" if point.moved_to else ""


def _silence(session: DebugSession, point: Point, watched: WatchedRun | None) -> str:
    """Why a point that the debugger holds has given nothing."""
    running = session.state == "running"
    so_far = " so far" if running else ""
    if not session.backend.has_loaded(point):
        if watched:
            return watched.watch.findings.why_not_loaded(point, running=running)
        return f"{NOT_LOADED}{so_far}: {PENDING}"
    state = f"{NOT_REACHED}{so_far}: that code did not run while it was set"
    state += ", or its condition was never true" if point.condition else ""
    unseen = (
        watched.watch.findings.blind_spots(language_of(point.path) if point.path else None) if watched else []
    )
    return state + (f", in any watched process, but {unseen[0]}" if unseen else "")


async def remarks(session: DebugSession, outcome: Outcome = "settled") -> list[str]:
    backend = session.backend
    watched = backend.watched if isinstance(backend, CommandBackend) else None
    explains = outcome == "timeout" or (session.state == "ended" and not session.target.attaches)
    remarks, served = [], []
    if watched:
        running = await watched.catch_up()
        served = watched.watch.findings.points
        remarks = watched.watch.findings.remarks(running=running) if explains else []
        remarks += [f"{gap}." for gap in watched.watch.findings.gaps] + watched.own_fault()
        if (
            session.state == "ended"
            and not session.points
            and not any(watched.watch.findings.started.values())
        ):
            remarks.append(
                "Nothing was debugged: no Python or Node process joined. A compiled program is debugged "
                "only where the line itself starts it."
            )
    for point in (each for each in session.points + session.refused if each not in served):
        state = point_state(point)
        if explains and not point.hits and point.problem in ("", PENDING):
            state = "; ".join(
                filter(None, (state if point.moved_to else "", _silence(session, point, watched)))
            )
        if state:
            remarks.append(f"{point.title(session.bench.roots)}: {state}.")
    pane = session.console.pane
    if (
        session.has_stopped
        and pane
        and re.search(_TIMED_OUT, pane.text(max(0, pane.transcript.size - 50_000)))
    ):
        remarks.append("Time spent at stops may be why a test ran out of time.")
    remarks += filter(None, [session.target.remark])
    fresh = [remark for remark in remarks if remark not in session.told_remarks]
    session.told_remarks.update(fresh)
    return fresh


def stop_parts(bench: Bench, stop: Snapshot) -> tuple[list[str], list[View]]:
    lines = [stop.stale] if stop.stale else []
    views: list[View] = []
    if source := stop.source:
        for number, text in enumerate(source.code.split("\n"), source.first_line):
            lines.append(f"{'>' if number == source.marked_line else ' '} {number}:{text}")
        views.append(source)
    frames = own_frames(bench, stop)
    listed, locations = frame_list(bench, frames[:SHOWN_FRAMES])
    hidden = len(stop.frames) - len(listed)
    lines += ["Frames:" if not hidden else f"Frames (stack lists {hidden} more):", *listed]
    views.append(locations)
    if stop.locals:
        hide = hiding(bench.service(Masks))
        lines.append("Locals:")
        for each in stop.locals:
            was = stop.changed.get(each.name)
            masked = each._replace(value=hide(each.name, each.value))
            lines.append(variable_line(masked, was and hide(each.name, was)))
        if stop.more_locals > 0:
            lines.append(f"  … {stop.more_locals} more; see scopes")
        views.append(variable_table(stop.locals, stop.changed))
    return lines, views


async def report(
    session: DebugSession,
    call: Call,
    outcome: Outcome = "settled",
    waited: float = 0,
    *,
    stacks: Sequence[str] = (),
) -> Result:
    said = await remarks(session, outcome)
    bench, stop, pane = session.bench, session.snapshot, session.console.pane
    output = for_model(_LAUNCHER_FRAMES.sub("", session.console.text(only_new=True)), OUTPUT_CHARACTERS)
    lines: list[str] = []
    views: list[View] = []
    if session.state == "stopped" and stop:
        process = f"In {stop.halt.process}" if stop.halt.process else ""
        first = "\n".join(filter(None, (headline(bench, stop), process, stop.remark)))
        summary = stop.halt.reason + (f" at {place(bench, stop.frame)}" if stop.frame else "")
        lines, views = stop_parts(bench, stop)
    elif session.state == "ended":
        first, code = f"{session.ending}.", session.backend.exit_code
        summary = "ended" if code is None else f"exit {code}"
    elif outcome == "input" and pane:
        first = "The program is waiting for input. "
        first += f"Answer with terminal send to pane {pane.id}, then continue; or stop."
        summary = "waiting for input"
    elif stacks:
        first = "It runs no line now, so it has not stopped, and will as soon as it does. It is blocked here:"
        summary = "blocked"
    elif outcome == "matched":
        first = "The output matched, and the program is running. Use continue to wait for a stop."
        summary = "running"
    else:
        running = f"{session.target.command} is running."
        first = f"Still running after {waited:g} s, with no stop." if waited else running
        first += " Use pause to see where it is, continue to wait longer, or stop."
        summary = "running"
    session.told_running, session.told_ending = session.state == "running", session.state == "ended"
    heading = [first, *said, *filter(None, [left_out(session.target.cwd)])]
    news = take_news(call, session.console.session_id)
    lines = [*heading, *lines, *stacks, *news.lines]
    views = [TextView("\n".join(heading)), *views, *([TextView("\n".join(stacks))] if stacks else [])]
    if news.rows:
        views.append(TableView(("Seq", "Label", "Place", "Values"), tuple(news.rows)))
    if output and pane:
        lines += [f"Output (pane {pane.id}):", output]
        views.append(TerminalView(pane.id, output))
    return Result(
        "\n".join(lines),
        summary + (f" · {count(news.own, 'event')}" if news.own else ""),
        tuple(views),
        is_error=bool(session.backend.fault),
        failed=bool(session.backend.exit_code),
    )
