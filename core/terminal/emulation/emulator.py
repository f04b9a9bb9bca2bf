"""What Workbench needs from a terminal emulator, and which one it uses."""

from collections.abc import Callable
from typing import Protocol

from workbench.core.terminal.emulation.rows import Row


class Emulator(Protocol):
    # Applied to what is fed, but only when it is emulated, which most of a flood never is.
    rewrite: Callable[[bytes], bytes]

    def feed(self, data: bytes) -> None: ...

    def resize(self, columns: int, rows: int) -> None: ...

    def mode(self, number: int) -> bool:
        """Whether a DEC private mode is set."""

    def visible_rows(self) -> list[Row]: ...

    def cursor(self) -> tuple[int, int] | None:
        """Column and row, or None when it is hidden or scrolled out of view."""

    def scroll(self, lines: int) -> None:
        """Move the view; negative goes back in time."""

    def scrolled_back(self) -> int: ...

    def screen_text(self) -> str: ...

    def contents(self) -> str:
        """Scrollback and screen as plain text, with wrapped lines joined."""

    def close(self) -> None: ...


def emulator_class() -> Callable[[int, int, Callable[[bytes], None]], Emulator]:
    """Ghostty's engine where it has a build, else the much slower pyte. Slow the first time."""
    try:
        from workbench.core.terminal.emulation.ghostty_emulator import GhosttyEmulator
    except (ImportError, OSError):
        from workbench.core.terminal.emulation.pyte_emulator import PyteEmulator

        return PyteEmulator
    return GhosttyEmulator
