"""The text inside the editor, kept exactly as the file has it."""

from collections.abc import Callable

from rich.cells import cell_len
from textual._cells import cell_width_to_column_index
from textual.geometry import Offset, Size, clamp
from textual.widgets.text_area import Document, EditResult, WrappedDocument

from workbench.core.next_edit.text import Edit, Spot
from workbench.core.plaintext import printable
from workbench.core.workspace.textfile import with_lf

TAB_COLUMNS = 4


def visible(line: str) -> str:
    """Safe for a terminal, with one character for each of `line`, so that columns still hold."""
    if line.replace("\t", " ").isprintable():
        return line
    return "".join(
        shown if len(shown := printable(each)) == 1 and each not in "\u2028\u2029" else "�" for each in line
    )


def cells(text: str) -> int:
    if "\t" not in text:
        return cell_len(visible(text))
    width = 0
    *stopped, last = visible(text).split("\t")
    for piece in stopped:
        width = ((width + cell_len(piece)) // TAB_COLUMNS + 1) * TAB_COLUMNS
    return width + cell_len(last)


class ExactDocument(Document):
    """Splits lines at newlines only. Textual's also splits at form feeds and U+2028, and loses them."""

    def __init__(self, text: str, changed: Callable[[Edit, list[str]], None]) -> None:
        """`changed` gets each edit, with the lines that it replaced."""
        super().__init__("")
        self._lines = with_lf(text).split("\n")
        self._changed = changed
        self._widest = max(map(cells, self._lines))

    def get_size(self, tab_width: int) -> Size:
        return Size(self._widest, len(self._lines))

    def replace_range(self, start: Spot, end: Spot, text: str) -> EditResult:
        top, bottom = sorted((min(start, self.end), min(end, self.end)))
        edit = Edit(top, bottom, with_lf(text))
        replaced = self.get_text_range(top, bottom)
        old, new = edit.old_lines(self._lines), edit.new_lines(self._lines)
        self._lines[top[0] : bottom[0] + 1] = new
        self._widest = max(self._widest, *map(cells, new))
        if old != new:
            self._changed(edit, old)
        return EditResult(edit.new_end, replaced)


class Unwrapped(WrappedDocument):
    """One row for each line, without the tables that make wrapping cost time in a long file."""

    def wrap(self, width: int, tab_width: int | None = None) -> None:
        pass

    def wrap_range(self, start: Spot, old_end: Spot, new_end: Spot) -> None:
        pass

    @property
    def height(self) -> int:
        return self.document.line_count

    def get_offsets(self, line_index: int) -> list[int]:
        return []

    def get_sections(self, line_index: int) -> list[str]:
        return [visible(self.document[line_index])]

    def location_to_offset(self, location: Spot) -> Offset:
        row = clamp(location[0], 0, self.height - 1)
        return Offset(cells(self.document[row][: location[1]]), row)

    def offset_to_location(self, offset: Offset) -> Spot:
        row = clamp(offset.y, 0, self.height - 1)
        return row, cell_width_to_column_index(visible(self.document[row]), max(0, offset.x), TAB_COLUMNS)
