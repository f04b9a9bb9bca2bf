"""A list to choose from, narrowed by typing."""

from collections.abc import Callable, Iterable, Sequence

from rich.cells import cell_len, set_cell_size
from textual.binding import Binding
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input, OptionList

from workbench.app.dialogs.dialog import Dialog
from workbench.app.interface import Option
from workbench.core.plaintext import one_line

MOST_ROWS = 200
MOST_IN_SIGHT = 30
ROWS_AROUND_LIST = 8
LABEL_COLUMNS = 48
WIDTH = 90
FRAME_COLUMNS = 11


def _rank(label: str, words: list[str]) -> int:
    """First a label that starts with what was typed, then one that holds it, then the rest."""
    if label.startswith(" ".join(words)):
        return 0
    return 1 if all(word in label for word in words) else 2


class Picker(Dialog[str]):
    DEFAULT_CSS = """
    Picker {
        align: center top;
        & > Vertical { margin-top: 2; }
        & OptionList {
            background: transparent;
            text-wrap: nowrap;
            text-overflow: ellipsis;
            scrollbar-size-vertical: 1;
        }
        & Input { margin-bottom: 1; }
    }
    """
    BINDINGS = [
        Binding("up", "move('cursor_up')"),
        Binding("down", "move('cursor_down')"),
        Binding("pageup", "move('page_up')"),
        Binding("pagedown", "move('page_down')"),
    ]
    HINT = "↑↓ move · ⏎ choose · Esc closes"

    def __init__(
        self, title: str, options: Sequence[Option], current: str, preview: Callable[[str], None] | None
    ) -> None:
        super().__init__(title)
        self._options, self._current, self._preview = options, current, preview
        self._shown: list[Option] = []
        self._typed: str | None = None
        self._list = OptionList(compact=True)
        self._list.can_focus = False

    def contents(self) -> Iterable[Widget]:
        yield Input(placeholder="Type to search", compact=True)
        yield self._list

    def on_mount(self) -> None:
        self._narrow("")

    def on_resize(self) -> None:
        self._list.styles.max_height = max(2, min(MOST_IN_SIGHT, self.size.height - ROWS_AROUND_LIST))

    def _narrow(self, typed: str) -> None:
        if typed == self._typed:
            return
        self._typed, words = typed, typed.lower().split()
        found = [o for o in self._options if all(word in f"{o.label} {o.detail}".lower() for word in words)]
        found.sort(key=lambda option: _rank(option.label.lower(), words))
        self._shown = found[:MOST_ROWS]
        details = max((cell_len(option.detail) for option in self._shown), default=0)
        room = max(LABEL_COLUMNS, min(self.app.size.width, WIDTH) - FRAME_COLUMNS - details)
        labels = [one_line(option.label, room if option.detail else 200) for option in self._shown]
        width = max(map(cell_len, labels), default=0) + 2
        self._list.set_options(
            Content.assemble(set_cell_size(label, width), (one_line(option.detail), "$text-muted"))
            for label, option in zip(labels, self._shown, strict=True)
        )
        values = [option.value for option in self._shown]
        if values:
            self._list.highlighted = (
                values.index(self._current) if self._current in values and not words else 0
            )
        else:
            self._list.add_option(Content("Nothing matches.").stylize("$text-muted"))

    def on_input_changed(self, changed: Input.Changed) -> None:
        self._narrow(changed.value)

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        self._narrow(submitted.value)
        self._list.action_select()

    async def action_move(self, motion: str) -> None:
        await self._list.run_action(motion)

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        if self._preview and self.is_active and event.option_index < len(self._shown):
            self._preview(self._shown[event.option_index].value)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if event.option_index < len(self._shown):
            self.action_close(self._shown[event.option_index].value)
