"""Builds the result of `debug`: the program's state as text for the model, and as views for the card."""

import json
import re
from collections.abc import Sequence

from workbench.core.bench import Bench
from workbench.core.outputs import clip
from workbench.core.plaintext import count, one_line
from workbench.core.tool import Result
from workbench.core.views import Location, LocationsView, TableView, TerminalView, TextView, View
from workbench.tools.debugger.backend import Frame, Point, Variable
from workbench.tools.debugger.session import DebugSession
from workbench.tools.debugger.snapshot import VALUE_CHARACTERS, Snapshot, is_own

SHOWN_FRAMES = 12
SHOWN_EVENTS = 30
EVENT_CHARACTERS = 300
OUTPUT_CHARACTERS = 4000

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
    return [each for each in enumerate(stop.frames) if each[0] == stop.index or is_own(bench, each[1].path)]


def point_name(bench: Bench, point: Point) -> str:
    where = f"{bench.roots.show(point.path)}:{point.line}" if point.path else point.function
    label = f" {point.label} at" if point.kind == "probe" else ""
    return f"{point.kind.title()}{label} {where}" + (f" if {point.condition}" if point.condition else "")


def point_state(point: Point) -> str:
    if point.problem:
        return point.problem if point.problem.startswith("its ") else f"could not be set: {point.problem}"
    return f"was moved to line {point.moved_to}" if point.moved_to else ""


def remarks(session: DebugSession) -> list[str]:
    remarks = []
    for point in session.points + session.refused:
        missed = session.state == "ended" and not point.hits and session.backend.exit_code is not None
        if state := point_state(point) or ("was never hit" if missed else ""):
            remarks.append(f"{point_name(session.bench, point)}: {state}.")
    fresh = [remark for remark in remarks if remark not in session.told_remarks]
    session.told_remarks.update(fresh)
    return fresh


def stop_parts(bench: Bench, stop: Snapshot) -> tuple[list[str], list[View]]:
    lines: list[str] = []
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
        lines += ["Locals:", *(variable_line(each, stop.changed.get(each.name)) for each in stop.locals)]
        if stop.more_locals > 0:
            lines.append(f"  … {stop.more_locals} more; see scopes")
        views.append(variable_table(stop.locals, stop.changed))
    return lines, views


def _event_parts(session: DebugSession) -> tuple[list[str], list[View], int]:
    probes, since = session.bench.probes, session.told_seq
    if probes.last_seq == since:
        return [], [], 0
    reading = probes.read(session_id=session.console.session_id, since_seq=since, limit=SHOWN_EVENTS)
    run = probes.run_info(session.console.session_id)
    total = (run.count if run else 0) - session.told_events
    session.told_seq, session.told_events = probes.last_seq, session.told_events + total
    if not reading.events:
        return [], [], 0
    rows = tuple(
        (
            str(each.seq),
            each.label,
            each.loc or "",
            one_line(json.dumps(each.vals, ensure_ascii=False), EVENT_CHARACTERS),
        )
        for each in reading.events
    )
    title = f"{count(total, 'new event')} in {session.console.session_id}"
    title += f"; {len(rows)} are shown, and debug_read has more:" if total > len(rows) else ":"
    lines = [title, *("  " + " ".join(filter(None, row)) for row in rows)]
    return lines, [TableView(("Seq", "Label", "Place", "Values"), rows)], total


def report(session: DebugSession, outcome: str = "settled", waited: float = 0) -> Result:
    bench, stop, pane = session.bench, session.snapshot, session.console.pane
    output = clip(_LAUNCHER_FRAMES.sub("", session.console.text(only_new=True)), OUTPUT_CHARACTERS)
    lines: list[str] = []
    views: list[View] = []
    if session.state == "stopped" and stop:
        first = "\n".join(filter(None, (headline(bench, stop), stop.remark)))
        summary = stop.halt.reason + (f" at {place(bench, stop.frame)}" if stop.frame else "")
        lines, views = stop_parts(bench, stop)
    elif session.state == "ended":
        first, code = f"{session.ending}.", session.backend.exit_code
        summary = "ended" if code is None else f"exit {code}"
    elif outcome == "input" and pane:
        first = "The program is waiting for input. "
        first += f"Answer with terminal send to pane {pane.id}, then continue; or stop."
        summary = "waiting for input"
    else:
        first = (
            f"Still running after {waited:g} s, with no stop."
            if waited
            else f"{session.target.command} is running."
        )
        first += " Use pause to see where it is, continue to wait longer, or stop."
        summary = "running"
    session.told_running, session.told_ending = session.state == "running", session.state == "ended"
    heading = [first, *remarks(session)]
    event_lines, event_views, events = _event_parts(session)
    lines = [*heading, *lines, *event_lines]
    views = [TextView("\n".join(heading)), *views, *event_views]
    if output and pane:
        lines += [f"Output (pane {pane.id}):", output]
        views.append(TerminalView(pane.id, output))
    return Result(
        "\n".join(lines),
        summary + (f" · {count(events, 'event')}" if events else ""),
        tuple(views),
        is_error=bool(session.backend.fault),
        failed=bool(session.backend.exit_code),
    )
