"""The probes and traces that `run`, `debug` and `browser` take."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from workbench.core.errors import WorkbenchError
from workbench.core.tool import Arguments
from workbench.core.watch.points import MOST_POINTS, Point, check, find_file, only_names
from workbench.core.workspace.roots import Roots

Text = Annotated[str, Field(min_length=1, max_length=10_000)]


class Probe(Arguments):
    path: Text
    line: int
    label: Annotated[str, Field(min_length=1, max_length=200)]
    expr: Text
    condition: Annotated[str, Field(max_length=10_000)] | None = None

    @property
    def is_code(self) -> bool:
        return not (only_names(self.expr) and only_names(self.condition or ""))

    def __str__(self) -> str:
        return f"probe {self.path}:{self.line}: {self.expr}" + (
            f" if {self.condition}" if self.condition else ""
        )


def points_for(
    roots: Roots, cwd: str | Path | None, probes: Sequence[Probe], trace: Sequence[str]
) -> list[Point]:
    """Reads the files, so call it from a thread."""
    if len(probes) + len(trace) > MOST_POINTS:
        raise WorkbenchError(f"One call takes at most {MOST_POINTS} breakpoints, probes and traces.")
    points = [
        Point(
            "probe",
            find_file(roots, each.path, cwd),
            each.line,
            condition=(each.condition or "").strip(),
            label=each.label,
            expr=each.expr,
        )
        for each in probes
    ]
    points += [Point("trace", function=name, label=name) for name in dict.fromkeys(map(str.strip, trace))]
    return [check(point) for point in points]
