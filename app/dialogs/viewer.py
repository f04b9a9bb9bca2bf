"""Something long, in a window that scrolls."""

from collections.abc import Iterable, Sequence

from textual.binding import Binding
from textual.widget import Widget

from workbench.app.dialogs.dialog import Dialog
from workbench.core.views import View
from workbench.widgets.rows.scroll import ViewScroll


class Viewer(Dialog[None]):
    DEFAULT_CSS = "Viewer > Vertical { width: 110; } Viewer ViewScroll { max-height: 86vh; }"
    BINDINGS = [Binding("q,f1", "close(None)", "Close")]
    HINT = "↑↓ scroll · Esc closes"

    def __init__(self, title: str, views: Sequence[View]) -> None:
        super().__init__(title)
        self._views = views

    def contents(self) -> Iterable[Widget]:
        yield ViewScroll(self._views)
