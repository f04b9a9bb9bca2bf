"""Asking for one line of text."""

from collections.abc import Iterable

from textual.widget import Widget
from textual.widgets import Input

from workbench.app.dialogs.dialog import Dialog
from workbench.core.plaintext import printable


class TextEntry(Dialog[str]):
    HINT = "⏎ accepts · Esc cancels"

    def __init__(self, title: str, initial: str, *, secret: bool = False) -> None:
        super().__init__(title)
        self._initial, self._secret = printable(initial), secret

    def contents(self) -> Iterable[Widget]:
        yield Input(self._initial, password=self._secret, compact=True)

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        self.action_close(submitted.value.strip())
