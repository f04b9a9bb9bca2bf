"""The changed files, one to a row. Only the rows in sight are drawn."""

from collections.abc import Callable

from rich.cells import cell_len
from rich.style import Style
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from workbench.core.plaintext import one_line
from workbench.widgets.rows.lines import row
from workbench.widgets.rows.palette import palette_of

# A mark and its style, the file's name, and what stands at the right.
FileRow = tuple[str, Style, str, str]


class FileList(ScrollView, can_focus=False):
    DEFAULT_CSS = "FileList { overflow-x: hidden; scrollbar-size-vertical: 1; background: transparent; }"

    class Clicked(Message):
        def __init__(self, index: int) -> None:
            super().__init__()
            self.index = index

    def __init__(self, row_of: Callable[[int], FileRow]) -> None:
        super().__init__()
        self._row_of = row_of
        self._count = self._current = 0

    def show(self, count: int, current: int) -> None:
        self._count, self._current = count, current
        self.virtual_size = Size(1, count)
        self.scroll_to_region(Region(0, current, 1, 1), animate=False, immediate=True)
        self.refresh()

    def on_click(self, event: events.Click) -> None:
        if (spot := event.get_content_offset(self)) and spot.y + self.scroll_offset.y < self._count:
            self.post_message(self.Clicked(spot.y + self.scroll_offset.y))

    def render_line(self, y: int) -> Strip:
        index, width, palette = (
            y + self.scroll_offset.y,
            self.scrollable_content_region.width,
            palette_of(self.app),
        )
        if index >= self._count:
            return Strip.blank(width, self.rich_style)
        mark, style, name, right = self._row_of(index)
        name, room = one_line(name, 4000), max(4, width - cell_len(mark) - cell_len(right) - 2)
        # The end of a path says more than its start.
        while cell_len(name) > room:
            name = "…" + name[max(2, len(name) - room + 1) :]
        gap = " " * (room - cell_len(name) + 1)
        strip = row((f"{mark} ", style), (name + gap, None), (right, palette.muted)).strip
        base = self.rich_style + palette.highlight if index == self._current else self.rich_style
        return strip.apply_style(base).adjust_cell_length(width, base)
