"""A full screen of two panes, side by side if there is room, above a row of keys that can be clicked."""

from collections.abc import Iterable
from typing import TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Static

from workbench.widgets.hints import Hint, hint_row
from workbench.widgets.layout import SIDE_BY_SIDE_COLUMNS

T = TypeVar("T")


class SplitScreen(ModalScreen[T | None]):
    DEFAULT_CSS = """
    SplitScreen {
        background: $background;
        & > Static { padding: 0 1; }
        & > #keys { height: 1; color: $text-muted; }
        & > Horizontal { height: 1fr; }
        & > Horizontal > * {
            height: 1fr;
            border: round $border-blurred;
            border-title-color: $text;
            border-subtitle-color: $text-muted;
        }
        &.narrow > Horizontal { layout: vertical; }
    }
    """
    BINDINGS = [Binding("escape,q,ctrl+c", "close", "Close")]
    KEYS: tuple[Hint, ...] = ()

    def contents(self) -> Iterable[Widget]:
        """The two panes are in a `Horizontal`."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield from self.contents()
        yield Static(id="keys")

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.width < SIDE_BY_SIDE_COLUMNS, "narrow")
        self.query_one("#keys", Static).update(hint_row(self.KEYS, event.size.width - 2))

    async def on_click(self, event: events.Click) -> None:
        if action := event.style.meta.get("hint"):
            await self.run_action(action)

    def action_close(self, answer: T | None = None) -> None:
        if self.is_active:
            self.dismiss(answer)
