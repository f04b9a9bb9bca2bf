"""The changed files, one to a row."""

from collections.abc import Callable

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from workbench.core.plaintext import one_line
from workbench.widgets.row_list import RowList
from workbench.widgets.rows.palette import palette_of

# A mark and its style, the file's name, and what stands at the right.
FileRow = tuple[str, Style, str, str]


class FileList(RowList):
    def __init__(self, file_at: Callable[[int], FileRow]) -> None:
        super().__init__(self._row)
        self._file_at = file_at

    def _row(self, index: int, width: int) -> Text:
        mark, style, name, right = self._file_at(index)
        name, room = one_line(name, 4000), max(4, width - cell_len(mark) - cell_len(right) - 2)
        # The end of a path says more than its start.
        while cell_len(name) > room:
            name = "…" + name[max(2, len(name) - room + 1) :]
        gap = " " * (room - cell_len(name) + 1)
        return Text.assemble((f"{mark} ", style), name + gap, (right, palette_of(self.app).muted))
