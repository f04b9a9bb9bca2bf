"""Rows with one of them current. Only those in sight are drawn."""

from collections.abc import Callable

from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from workbench.widgets.rows.palette import palette_of

MARGIN = 2


class RowList(ScrollView, can_focus=False):
    DEFAULT_CSS = "RowList { overflow-x: hidden; scrollbar-size-vertical: 1; background: transparent; }"

    class Clicked(Message):
        def __init__(self, rows: "RowList", index: int) -> None:
            super().__init__()
            self.rows, self.index = rows, index

    def __init__(self, row_of: Callable[[int, int], Text], id: str | None = None) -> None:
        """`row_of` is given an index and the width."""
        super().__init__(id=id)
        self._row_of = row_of
        self._count = self._current = 0
        self._top: int | None = None

    def show(self, count: int, current: int, top: int | None = None) -> None:
        """`top` is the row to put first, if the current one is then still in sight."""
        self._count, self._current, self._top = count, current, top
        self.virtual_size = Size(1, count)
        self.on_resize()

    def on_resize(self) -> None:
        height = self.size.height
        if height and self._top is not None:
            top = (
                self._top if self._current - self._top < height - MARGIN else self._current - height * 2 // 3
            )
            self.scroll_to(y=max(top, 0), animate=False, force=True, immediate=True)
        elif height:
            margin = min(MARGIN, (height - 1) // 2)
            around = Region(0, self._current - margin, 1, 2 * margin + 1)
            self.scroll_to_region(around, animate=False, force=True, immediate=True)
        self.refresh()

    def on_click(self, event: events.Click) -> None:
        if (spot := event.get_content_offset(self)) and spot.y + self.scroll_offset.y < self._count:
            self.post_message(self.Clicked(self, spot.y + self.scroll_offset.y))

    def render_line(self, y: int) -> Strip:
        index, width, palette = (
            y + self.scroll_offset.y,
            self.scrollable_content_region.width,
            palette_of(self.app),
        )
        if index >= self._count:
            return Strip.blank(width, self.rich_style)
        text = Text.assemble(self._row_of(index, width))
        text.truncate(width, overflow="ellipsis")
        base = self.rich_style + palette.highlight if index == self._current else self.rich_style
        return Strip(text.render(palette.console)).apply_style(base).adjust_cell_length(width, base)
