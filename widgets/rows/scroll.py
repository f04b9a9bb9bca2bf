"""Views in a scrolling box, for requests and dialogs. Rows are made as the reader nears them."""

from collections.abc import Iterator, Sequence
from itertools import islice

from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from workbench.core.views import View
from workbench.widgets.rows.lines import Line
from workbench.widgets.rows.palette import palette_of
from workbench.widgets.rows.views import view_lines

BATCH = 300
SCROLLBAR = 1


class ViewScroll(ScrollView):
    DEFAULT_CSS = """
    ViewScroll {
        height: auto;
        overflow-x: hidden;
        scrollbar-size-vertical: 1;
        background: transparent;
    }
    """

    def __init__(self, views: Sequence[View]) -> None:
        super().__init__()
        self._views = views
        self._width = 0
        self._lines: list[Line] = []
        self._rest: Iterator[Line] = iter(())

    @property
    def line_count(self) -> int:
        """As far as they have been laid out."""
        return len(self._lines)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self._lay_out(width - SCROLLBAR)
        # A parent of automatic height misjudges a limit in `vh`, and would grow past the window.
        limit = self.styles.max_height
        most = int(limit.resolve(container, self.app.size)) if limit else len(self._lines)
        return min(len(self._lines), most)

    def on_resize(self) -> None:
        self._lay_out(self.size.width - SCROLLBAR)
        self._extend()

    def _lay_out(self, width: int) -> None:
        if width != self._width:
            self._width = width
            self._rest = view_lines(self._views, width, palette_of(self.app))
            self._lines = list(islice(self._rest, BATCH))

    def _extend(self) -> None:
        self._lines += islice(self._rest, max(0, int(self.scroll_y) + BATCH - len(self._lines)))
        self.virtual_size = Size(self._width, len(self._lines))

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._extend()

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        strip = self._lines[y].strip if y < len(self._lines) else Strip([])
        return strip.apply_style(self.rich_style).adjust_cell_length(self.size.width, self.rich_style)
