"""A yes-or-no question that follows from something the person just did."""

from collections.abc import Iterable

from textual.binding import Binding
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from workbench.app.dialogs.dialog import Dialog
from workbench.core.plaintext import printable
from workbench.core.views import View
from workbench.widgets.view_scroll import ViewScroll


class Confirm(Dialog[bool]):
    DEFAULT_CSS = """
    Confirm {
        & ViewScroll { max-height: 55vh; margin-top: 1; }
        & .choices { margin-top: 1; link-style: none; link-color: $text; }
    }
    """
    BINDINGS = [Binding("y,Y", "close(True)", "Yes"), Binding("n,N", "close(False)", "No")]
    HINT = "Esc cancels"

    def __init__(self, question: str, view: View | None) -> None:
        super().__init__("")
        self._question, self._view = question, view

    def contents(self) -> Iterable[Widget]:
        yield Static(Content(printable(self._question)).stylize("bold"))
        if self._view:
            yield ViewScroll([self._view])
        choices = (
            Content.assemble((f"[{word[0]}]", "bold $primary"), f" {word}").stylize(
                f"@click=screen.close({answer})"
            )
            for word, answer in (("yes", True), ("no", False))
        )
        yield Static(Content("   ").join(choices), classes="choices")
