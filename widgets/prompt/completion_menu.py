"""The list of completions above the prompt. The prompt keeps the focus and works it."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from workbench.core.plaintext import one_line
from workbench.widgets.rows.lines import row
from workbench.widgets.rows.palette import palette_of

ROWS = 8


class Completion(NamedTuple):
    # Replaces the `typed` characters before the cursor.
    text: str
    typed: int
    label: str
    detail: str = ""
    # Whether Enter may take it before the person has moved in the list, and whether that also sends.
    eager: bool = True
    sends: bool = False


class CompletionMenu(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "CompletionMenu { display: none; background: $surface; margin: 0 1; }"

    class Clicked(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.options: Sequence[Completion] = ()
        self.index = 0
        self.moved = False

    @property
    def current(self) -> Completion | None:
        return self.options[self.index] if self.options else None

    def show(self, options: Sequence[Completion]) -> None:
        if options != self.options and (options or self.options):
            self.options, self.index, self.moved = options, 0, False
            self.display = bool(options)
            self.styles.height = min(len(options), ROWS)
            self.refresh()

    def move(self, step: int) -> None:
        self.index, self.moved = (self.index + step) % len(self.options), True
        self.refresh()

    @property
    def _first(self) -> int:
        return max(0, self.index - ROWS + 1)

    def render_line(self, y: int) -> Strip:
        base, palette, width = self.rich_style, palette_of(self.app), self.size.width
        if (number := self._first + y) >= len(self.options):
            return Strip.blank(width, base)
        option = self.options[number]
        label = one_line(option.label, 1000)
        if len(label) > width - 2:
            label = "…" + label[-(width - 3) :]
        in_sight = self.options[self._first : self._first + ROWS]
        gap = min(max(cell_len(other.label) for other in in_sight), width // 2) + 2 - cell_len(label)
        style = base + palette.highlight if number == self.index else base
        strip = row((f" {label}{' ' * max(gap, 1)}", None), (one_line(option.detail), palette.muted)).strip
        return strip.apply_style(style).adjust_cell_length(width, style)

    def on_click(self, event: events.Click) -> None:
        if self._first + event.y < len(self.options):
            self.index = self._first + event.y
            self.post_message(self.Clicked())
