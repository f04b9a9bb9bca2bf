"""The frame that all dialogs share."""

from collections.abc import Iterable
from typing import TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget

from workbench.core.plaintext import one_line

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    AUTO_FOCUS = ""
    DEFAULT_CSS = """
    Dialog {
        align: center middle;
        background: $background 60%;
        & > Vertical {
            width: 90;
            max-width: 96%;
            height: auto;
            max-height: 100%;
            padding: 0 1;
            background: $background;
            border: round $primary;
            border-title-style: bold;
            border-subtitle-color: $text-muted;
        }
    }
    """
    BINDINGS = [Binding("escape,ctrl+c", "close(None)", "Close", priority=True)]
    HINT = "Esc closes"

    def __init__(self, title: str) -> None:
        super().__init__()
        self._heading = title

    def contents(self) -> Iterable[Widget]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        frame = Vertical(*self.contents())
        frame.border_title, frame.border_subtitle = Content(one_line(self._heading, 80)), self.HINT
        yield frame

    def on_mount(self) -> None:
        self.focus_next()

    def action_close(self, answer: T | None) -> None:
        # Two quick keys must not close the dialog under this one too.
        if self.is_active:
            self.dismiss(answer)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.action_close(None)
