"""What covers the screen when the window has no room for the panes."""

from textual.geometry import Size
from textual.widgets import Static

SMALLEST = Size(36, 9)


class TooSmall(Static):
    DEFAULT_CSS = (
        "TooSmall { display: none; dock: top; layer: cover; height: 100%; background: $background; }"
    )

    def __init__(self) -> None:
        super().__init__(
            f"Too small. Workbench needs {SMALLEST.width}×{SMALLEST.height}, and is still running."
        )

    def fit(self, window: Size) -> None:
        self.display = window.width < SMALLEST.width or window.height < SMALLEST.height
