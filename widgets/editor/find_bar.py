"""The editor's find bar."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable

from textual import events
from textual.binding import Binding
from textual.widgets import Input
from textual.widgets.text_area import Selection

from workbench.core.next_edit.text import Spot, spot_after
from workbench.core.plaintext import one_line
from workbench.widgets.editor.text import EditorText, run_binding


class FindBar(Input):
    DEFAULT_CSS = "FindBar { display: none; padding: 0 1; }"
    BINDINGS = [
        Binding("enter,down", "step(1)"),
        Binding("up,shift+enter", "step(-1)"),
        Binding("escape", "close"),
    ]

    def __init__(self, changed: Callable[[], object]) -> None:
        super().__init__(placeholder="Find", compact=True, select_on_focus=False)
        self.cursor_blink = False
        self.outcome = ""
        self._changed = changed
        self._text: EditorText | None = None

    def open(self, text: EditorText) -> None:
        self._text, self.display = text, True
        if text.selected_text and text.selected_text.isprintable():
            self.value = one_line(text.selected_text)
        self.select_all()
        self.screen.set_focus(self)
        self.action_step(0)

    def action_close(self) -> None:
        if text := self._text:
            self.screen.set_focus(text)
            self.put_away()

    def put_away(self) -> None:
        if text := self._text:
            self._text, self.display, self.outcome, text.sought = None, False, "", None
            text.announce_state()

    def on_blur(self) -> None:
        if self.screen.focused is not self:
            self.put_away()

    def paste_at_once(self, text: str) -> None:
        self.replace(one_line(text), *self.selection)
        self.action_step(0)

    async def press_at_once(self, key: events.Key) -> bool:
        before = self.value
        if key.is_printable and key.character:
            self.replace(key.character, *self.selection)
        elif not await run_binding(self, key.key):
            return False
        if self.value != before:
            self.action_step(0)
        return True

    def action_step(self, direction: int) -> None:
        """Select the next match (1), the previous (-1) or the nearest (0). A capital makes case matter."""
        if (text := self._text) is None:
            return
        flags = re.IGNORECASE if self.value == self.value.lower() else re.NOFLAG
        text.sought = re.compile(re.escape(self.value), flags) if self.value else None
        whole, here = text.text, min(text.selection)
        starts = [match.start() for match in text.sought.finditer(whole)] if text.sought else []
        self.outcome = "no match" if self.value else ""
        if starts:
            offset = sum(map(len, text.lines[: here[0]])) + sum(here)
            following = bisect_right(starts, offset) if direction > 0 else bisect_left(starts, offset)
            index = (following - 1 if direction < 0 else following) % len(starts)
            start: Spot = spot_after((0, 0), whole[: starts[index]])
            text.selection = Selection(start, spot_after(start, self.value))
            self.outcome = f"{index + 1:,} of {len(starts):,}"
        text.refresh()
        self._changed()
