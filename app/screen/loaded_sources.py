"""The files of a running program as it loaded them. Its line numbers stay theirs when a file is edited."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.core.checkpoints.stamps import stamp_of
from workbench.core.errors import WorkbenchError
from workbench.core.views import CodeView
from workbench.core.workspace import textfile
from workbench.core.workspace.alignment import Difference, differences, row_now

if TYPE_CHECKING:
    from workbench.app.editor.points import Placed
    from workbench.tools.debugger.backend import Frame

SOURCE_LINES = 12
MOST_LINES_BACK = 300


class LoadedSources:
    """A file is taken as it was when it first had a point or a stop."""

    def __init__(self, placed: Sequence[Placed] = ()) -> None:
        self._lines = {path: _saved(path) for path in {each.path for each in placed}}
        self._edits: dict[Path, tuple[int, list[Difference]]] = {}

    def lines(self, path: Path) -> list[str]:
        return self._lines.get(path) or self._lines.setdefault(path, _saved(path))

    def point(self, placed: Placed) -> Placed:
        """An editor's point, on the line that the program knows."""
        edits = _edits(_saved(placed.path), self.lines(placed.path))
        return placed._replace(line=row_now(placed.line - 1, edits) + 1)

    def line_now(self, path: Path, line: int) -> int:
        """Asked each time that a value is drawn, so the file is read again only once it has changed."""
        try:
            stamp = stamp_of(path.stat())
        except OSError:
            return line
        if self._edits.get(path, (None,))[0] != stamp:
            self._edits[path] = stamp, _edits(self.lines(path), _saved(path))
        return row_now(line - 1, self._edits[path][1]) + 1

    def line_of_value(self, placed: Sequence[Placed], path: Path, line: int, label: str) -> int:
        """Where a probe's value belongs now. A program that has reloaded the file already says so."""
        set_at = [each.line for each in placed if each.path == path and each.label == label]
        has_reloaded = line not in set_at and any(self.line_now(path, each) == line for each in set_at)
        return self.line_now(path, line) if set_at and not has_reloaded else line

    def source_around(self, frame: Frame) -> CodeView | None:
        """It starts at a line with no indentation, as colours would be wrong from inside a string."""
        lines = self.lines(frame.path) if frame.path else []
        if not 1 <= frame.line <= len(lines):
            return None
        near = max(0, frame.line - 1 - SOURCE_LINES)
        back = range(near, max(0, near - MOST_LINES_BACK) - 1, -1)
        start = next((row for row in back if lines[row][:1].isalpha() or not row), near)
        code = "\n".join(line.rstrip()[:300] for line in lines[start : frame.line + SOURCE_LINES])
        return CodeView(code, str(frame.path), first_line=start + 1, marked_line=frame.line)


def _saved(path: Path) -> list[str]:
    try:
        return list(textfile.load(path).lines)
    except (WorkbenchError, OSError):
        return []


def _edits(old: list[str], new: list[str]) -> list[Difference]:
    return differences(old, new) if old and new else []
