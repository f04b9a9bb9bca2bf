"""The agent's to-do list, pinned above the prompt."""

from collections.abc import Sequence

from rich.style import Style
from textual.geometry import Size
from textual.strip import Strip
from textual.widget import Widget

from workbench.core import events
from workbench.core.agent.entries import Entry, Outcome
from workbench.core.bus import Bus
from workbench.core.plaintext import one_line
from workbench.core.views import TodoItem, TodoView, View
from workbench.widgets.rows.lines import row
from workbench.widgets.rows.palette import palette_of

# It takes one row in this many of the conversation's, unless it is opened.
SHARE = 7


class TodoList(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "TodoList { height: auto; max-height: 50vh; padding: 0 2; }"

    def __init__(self, bus: Bus) -> None:
        super().__init__()
        self._items: Sequence[TodoItem] = ()
        self._opened = False
        bus.subscribe(events.ToolFinished, lambda finished: self._take(finished.views))
        bus.subscribe(events.TurnStarted, lambda _: self._drop_if_done())

    def restore(self, entries: Sequence[Entry]) -> None:
        self._show(())
        for entry in reversed(entries):
            if isinstance(entry, Outcome) and self._take(entry.finished.views):
                break
        self._drop_if_done()

    def _take(self, views: Sequence[View]) -> bool:
        lists = [view for view in views if isinstance(view, TodoView)]
        if lists:
            self._show(lists[-1].items)
        return bool(lists)

    def _drop_if_done(self) -> None:
        if self._items and all(item.status == "done" for item in self._items):
            self._show(())

    def _show(self, items: Sequence[TodoItem]) -> None:
        self._items = items
        self.refresh(layout=True)

    def on_click(self) -> None:
        self._opened = not self._opened
        self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return min(len(self._items), len(self._items) if self._opened else max(1, container.height // SHARE))

    def render_line(self, y: int) -> Strip:
        items, (width, height), palette = self._items, self.size, palette_of(self.app)
        statuses = [item.status for item in items]
        current = next((statuses.index(each) for each in ("doing", "todo") if each in statuses), len(items))
        index = max(0, min(current - (height > 2), len(items) - height)) + y
        if index >= len(items):
            return Strip.blank(width, self.rich_style)
        item, tally = items[index], "" if y else f"  {statuses.count('done')} of {len(items)} done"
        mark, style = palette.todo_look(item.status)
        room = max(4, width - len(tally))
        left = row((mark, palette.accent), (one_line(item.text, room - 2), style)).strip
        strip = Strip.join([left.adjust_cell_length(room, Style()), row((tally, palette.muted)).strip])
        return strip.apply_style(self.rich_style).adjust_cell_length(width, self.rich_style)
