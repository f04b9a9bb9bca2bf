"""Checking the breakpoints, probes and traces of a call before any program starts."""

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.watch.arguments import points_for
from workbench.core.watch.points import MOST_POINTS, Point, check, find_file
from workbench.tools.debugger.tools import DebugArguments


def requested_points(bench: Bench, arguments: DebugArguments) -> tuple[list[Point], list[Point]]:
    """Those that can be tried, and those that cannot, each with its `problem`."""
    if len(arguments.breakpoints) + len(arguments.probes) + len(arguments.trace) > MOST_POINTS:
        raise WorkbenchError(f"One call takes at most {MOST_POINTS} breakpoints, probes and traces.")
    points = []
    for each in arguments.breakpoints:
        condition = (each.condition or "").strip()
        if each.path and each.line is not None:
            path = find_file(bench.roots, each.path, arguments.cwd)
            points.append(check(Point("breakpoint", path, each.line, condition=condition)))
        elif each.function:
            points.append(Point("breakpoint", function=each.function, condition=condition))
        else:
            raise WorkbenchError("A breakpoint needs a path and a line, or a function.")
    points += points_for(bench.roots, arguments.cwd, arguments.probes, arguments.trace)
    return [each for each in points if not each.problem], [each for each in points if each.problem]


def same_place(one: Point, other: Point) -> bool:
    if (one.kind, one.path, one.function, one.label) != (other.kind, other.path, other.function, other.label):
        return False
    return other.line in (one.line, one.at)
