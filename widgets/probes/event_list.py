"""The scrolling rows of the probe panel, drawn line by line so that their number costs nothing."""

from collections.abc import Callable
from itertools import chain

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from workbench.widgets.probes.rows import Piece

TONES = ("muted", "label", "accent", "warning", "error", "cursor", "faded", "rule")


class ProbeList(ScrollView, can_focus=True):
    COMPONENT_CLASSES = {f"probe-list--{tone}" for tone in TONES}
    DEFAULT_CSS = """
    ProbeList {
        height: 1fr;
        overflow-x: hidden;
        scrollbar-size-vertical: 1;
        background: transparent;
        & > .probe-list--muted { color: $text-muted; }
        & > .probe-list--faded { color: $text-muted 70%; }
        & > .probe-list--rule { color: $border-blurred; }
        & > .probe-list--label { text-style: bold; }
        & > .probe-list--accent { color: $primary; }
        & > .probe-list--warning { color: $warning; }
        & > .probe-list--error { color: $error; text-style: bold; }
        & > .probe-list--cursor { background: $primary 25%; }
    }
    """
    BINDINGS = [
        Binding("up,k", "move(-1)", "Previous event", show=False),
        Binding("down,j", "move(1)", "Next event", show=False),
        Binding("pageup", "page(-1)", "Page up", show=False),
        Binding("pagedown", "page(1)", "Page down", show=False),
        Binding("home", "move(-1000000000)", "Oldest event", show=False),
        Binding("end", "move(1000000000)", "Follow the newest event", show=False),
        Binding("enter", "choose", "Show in full", show=False),
    ]

    class Chosen(Message):
        pass

    class Moved(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.cursor = 0
        self._count = 0
        self._row: Callable[[int, int], list[Piece]] = lambda index, width: []
        self._empty = ""
        # Whether the cursor may rest on a row.
        self.stops_at: Callable[[int], bool] = lambda index: True

    @property
    def at_end(self) -> bool:
        return self.cursor >= self._count - 1

    def show(self, count: int, row: Callable[[int, int], list[Piece]], cursor: int, empty: str = "") -> None:
        """`row(index, width)` is called only for the rows in sight."""
        self._count, self._row, self._empty = count, row, empty
        self.virtual_size = Size(0, count)
        self._place(cursor)

    def action_move(self, rows: int) -> None:
        self._place(self.cursor + rows, -1 if rows < 0 else 1)
        self.post_message(self.Moved())

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.size.height - 1))

    async def press_at_once(self, key: events.Key) -> bool:
        """What is typed right after `/` must reach the filter, and not be taken for the panel's keys."""
        panel = self.parent
        if not (isinstance(panel, Widget) and key.key in ("slash", "f")):
            return False
        await panel.run_action("filter")
        return True

    def action_choose(self) -> None:
        self.post_message(self.Chosen())

    def on_click(self, event: events.Click) -> None:
        self._place(self.scroll_offset.y + event.y)
        self.post_message(self.Moved())
        if event.chain > 1:
            self.action_choose()

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        # The cursor goes with the wheel, or the next event would pull the view back to it.
        event.prevent_default().stop()
        self.action_move(-3)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.prevent_default().stop()
        self.action_move(3)

    def on_resize(self) -> None:
        self._place(self.cursor)

    def _place(self, cursor: int, direction: int = 1) -> None:
        cursor = max(0, min(cursor, self._count - 1))
        near = chain(range(cursor, -1, -1) if direction < 0 else (), range(cursor, self._count))
        self.cursor = top = next(filter(self.stops_at, near), cursor)
        # Its headings show with it.
        while top > max(0, self.cursor - self.size.height + 1) and not self.stops_at(top - 1):
            top -= 1
        if self.size.height:
            rows = Region(0, top, 1, self.cursor - top + 1)
            self.scroll_to_region(rows, animate=False, force=True, immediate=True)
        self.refresh()

    def _tone(self, name: str) -> Style:
        return self.get_component_rich_style(f"probe-list--{name}") if name else self.rich_style

    def render_line(self, y: int) -> Strip:
        width, index = self.scrollable_content_region.width, self.scroll_offset.y + y
        if not self._count:
            lines = _wrapped(self._empty, width - 2)
            pieces = [(" " + lines[y], "muted")] if y < len(lines) else []
        else:
            selected = index == self.cursor and self.has_focus
            pieces = (
                [("›" if selected else " ", "accent"), *self._row(index, width - 2)]
                if index < self._count
                else []
            )
        strip = Strip([Segment(text, self._tone(tone)) for text, tone in pieces])
        if strip.cell_length > width:
            strip = Strip.join([strip.crop(0, width - 1), Strip([Segment("…", self._tone("muted"))])])
        strip = strip.adjust_cell_length(width, self.rich_style)
        if self._count and index == self.cursor and self.has_focus:
            shade = Style(bgcolor=self._tone("cursor").bgcolor)
            strip = Strip(list(Segment.apply_style(strip, post_style=shade)), width)
        return strip


def _wrapped(text: str, width: int) -> list[str]:
    import textwrap

    return [
        line for paragraph in text.split("\n") for line in textwrap.wrap(paragraph, max(1, width)) or [""]
    ]
