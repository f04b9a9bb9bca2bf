"""The rows of styled text that an emulator gives."""

from typing import NamedTuple

SCROLLBACK_LINES = 10_000

# A palette index, red-green-blue, or the default.
Colour = int | tuple[int, int, int] | None


class Pen(NamedTuple):
    foreground: Colour = None
    background: Colour = None
    bold: bool = False
    dim: bool = False
    italic: bool = False
    underline: bool = False
    reverse: bool = False
    strike: bool = False


Row = tuple[tuple[str, Pen], ...]
