"""Rows of styled text, which are what cards, replies and requests are drawn as."""

from collections.abc import Iterable
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from workbench.core.plaintext import printable
from workbench.widgets.rows.palette import Palette


class Line(NamedTuple):
    strip: Strip
    # What Enter or a click on this row acts on: a card to open, or a location.
    target: object = None


BLANK = Line(Strip([]))


def row(*pieces: tuple[str, Style | None], target: object = None) -> Line:
    return Line(Strip([Segment(text, style or Style()) for text, style in pieces]), target)


def elided(text: str, width: int) -> str:
    """Cut to `width` cells, with an ellipsis if anything was lost."""
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


def wrap(text: Text, width: int, palette: Palette) -> list[Line]:
    """`text` must already be printable."""
    parts = text.wrap(palette.console, max(width, 4), tab_size=4)
    return [Line(Strip(part.render(palette.console)).apply_style(_base(text))) for part in parts]


def _base(text: Text) -> Style:
    return text.style if isinstance(text.style, Style) else Style()


def wrap_plain(text: str, width: int, palette: Palette, style: Style | None = None) -> list[Line]:
    return wrap(Text(printable(text), style or ""), width, palette)


def indent(lines: Iterable[Line], first: str, rest: str = "", style: Style | None = None) -> list[Line]:
    """`first` goes before the first row, and `rest` (by default as many spaces) before the others."""
    rest = rest or " " * len(first)
    return [
        Line(Strip([Segment(rest if number else first, style or Style()), *line.strip]), line.target)
        for number, line in enumerate(lines)
    ]


def shade(lines: Iterable[Line], width: int, style: Style) -> list[Line]:
    return [
        Line(line.strip.adjust_cell_length(width, Style()).apply_style(style), line.target) for line in lines
    ]


def overlay(strip: Strip, start: int, end: int, style: Style) -> Strip:
    """`strip` with `style` laid over the cells from `start` up to `end`."""
    start, end = max(0, start), min(end, strip.cell_length)
    if start >= end:
        return strip
    middle = Strip(Segment.apply_style(strip.crop(start, end), post_style=style))
    return Strip.join([strip.crop(0, start), middle, strip.crop(end)])
