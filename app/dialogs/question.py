"""The look of a question with a few one-word answers. Each kind takes its keys in its own way."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from workbench.app.dialogs.dialog import Dialog
from workbench.core.plaintext import printable
from workbench.core.views import View
from workbench.widgets.rows.scroll import ViewScroll

T = TypeVar("T")


class Question(Dialog[T]):
    DEFAULT_CSS = """
    Question {
        & ViewScroll { max-height: 55vh; margin-top: 1; }
        & .choices { margin-top: 1; link-style: none; link-color: $text; }
    }
    """
    HINT = "Esc cancels"

    def __init__(self, question: str, answers: Mapping[str, T], view: View | None) -> None:
        """`answers` maps each word shown to the literal that the dialog then gives."""
        super().__init__("")
        self._question, self._answers, self._view = question, answers, view

    def contents(self) -> Iterable[Widget]:
        yield Static(Content(printable(self._question)).stylize("bold"))
        if self._view:
            yield ViewScroll([self._view])
        choices = (
            Content.assemble((f"[{word[0]}]", "bold $primary"), f" {word}").stylize(
                f"@click=screen.close({answer!r})"
            )
            for word, answer in self._answers.items()
        )
        yield Static(Content("   ").join(choices), classes="choices")
