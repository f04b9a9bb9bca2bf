"""Checking the breakpoints, probes and traces of a call before any program starts."""

from pathlib import Path

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count
from workbench.core.probes.marks import PROBE_MARK
from workbench.tools.debugger.backend import Point
from workbench.tools.debugger.tools import POINTS, DebugArguments


def requested_points(bench: Bench, arguments: DebugArguments) -> tuple[list[Point], list[Point]]:
    """Those that can be tried, and those that cannot, each with its `problem`."""
    if len(arguments.breakpoints) + len(arguments.probes) + len(arguments.trace) > POINTS:
        raise WorkbenchError(f"One call takes at most {POINTS} breakpoints, probes and traces.")
    points = []
    for each in arguments.breakpoints:
        condition = (each.condition or "").strip()
        if each.path and each.line is not None:
            points.append(
                Point("breakpoint", _path(bench, arguments, each.path), each.line, condition=condition)
            )
        elif each.function:
            points.append(Point("breakpoint", function=each.function, condition=condition))
        else:
            raise WorkbenchError("A breakpoint needs a path and a line, or a function.")
    for probe in arguments.probes:
        path = _path(bench, arguments, probe.path)
        points.append(Point("probe", path, probe.line, label=probe.label, expr=probe.expr))
    points += [Point("trace", function=name, label=name) for name in dict.fromkeys(arguments.trace)]
    for point in points:
        if point.path:
            _settle(point, point.path)
    return [each for each in points if not each.problem], [each for each in points if each.problem]


def _path(bench: Bench, arguments: DebugArguments, name: str) -> Path:
    path = bench.roots.resolve(name)
    return path if path.exists() or not arguments.cwd else bench.roots.resolve(Path(arguments.cwd, name))


def _settle(point: Point, path: Path) -> None:
    """A point on a line that `debug_probe` added goes to the statement below, or it would hit within it."""
    if not path.is_file():
        point.problem = "there is no such file"
        return
    with path.open(encoding="latin-1") as file:
        added = [line.rstrip().endswith(PROBE_MARK) for line in file]
    if not 1 <= point.line <= len(added):
        point.problem = f"the file has {count(len(added), 'line')}"
        return
    while point.line < len(added) and added[point.line - 1]:
        point.line += 1


def same_place(one: Point, other: Point) -> bool:
    if (one.kind, one.path, one.function, one.label) != (other.kind, other.path, other.function, other.label):
        return False
    return other.line in (one.line, one.at)
