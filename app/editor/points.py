"""All of the person's breakpoints and probes, those in files whose tabs are closed too."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import one_line
from workbench.core.workspace import textfile
from workbench.core.workspace.alignment import differences, row_now
from workbench.widgets.editor.points import EditorPoint, moved
from workbench.widgets.editor.text import EditorText

if TYPE_CHECKING:
    from workbench.core.watch.points import Point


class Placed(NamedTuple):
    path: Path
    # In the file as it is saved, which is what runs.
    line: int
    # Empty for a breakpoint.
    expr: str

    @property
    def label(self) -> str:
        return one_line(self.expr, 60)

    def as_point(self) -> "Point":
        from workbench.core.watch.points import Point

        path, line, expr = self
        return Point("probe" if expr else "breakpoint", path, line, label=self.label, expr=expr)


def _carried(points: Sequence[EditorPoint], old: list[str], new: list[str]) -> list[EditorPoint]:
    changes = differences(old, new) if points and old != new else []
    return moved(points, lambda row: min(row_now(row, changes), len(new) - 1))


class Points:
    def __init__(self, texts: Callable[[], Sequence[EditorText]]) -> None:
        self._texts = texts
        # With the lines that they were set in.
        self._closed: dict[Path, tuple[list[EditorPoint], list[str]]] = {}

    def __len__(self) -> int:
        closed = (points for points, _ in self._closed.values())
        return sum(map(len, (*closed, *(text.points for text in self._texts()))))

    def closed(self, text: EditorText) -> None:
        if text.points:
            self._closed[text.path] = text.points, list(text.lines)

    def opened(self, text: EditorText) -> None:
        if text.path in self._closed:
            text.points = _carried(*self._closed.pop(text.path), text.lines)

    def clear(self) -> None:
        self._closed.clear()
        for text in self._texts():
            text.points = []
            text.announce_state()

    def placed(self) -> list[Placed]:
        found = {text.path: _carried(text.points, text.lines, text.saved_lines) for text in self._texts()}
        for path, (points, lines) in self._closed.items():
            found[path] = points
            with contextlib.suppress(WorkbenchError):
                found[path] = _carried(points, lines, textfile.with_lf(textfile.load(path).text).split("\n"))
        return sorted(Placed(path, row + 1, expr) for path, points in found.items() for row, expr in points)
