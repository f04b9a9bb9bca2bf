"""A yes-or-no question that follows from something the person just did."""

from textual.binding import Binding

from workbench.app.dialogs.question import Question
from workbench.core.views import View


class Confirm(Question[bool]):
    BINDINGS = [Binding("y,Y", "close(True)", "Yes"), Binding("n,N", "close(False)", "No")]

    def __init__(self, question: str, view: View | None) -> None:
        super().__init__(question, {"yes": True, "no": False}, view)
