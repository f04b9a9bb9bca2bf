"""Finding each `path:line` in a row, so that it can be opened."""

import re
from typing import NamedTuple

from rich.cells import cell_len
from rich.style import Style

from workbench.core.views import Location
from workbench.widgets.rows.lines import Line, overlay

_PLACE = re.compile(
    r"(?<![\w/:@.~+-])([\w/.~@+\[\]-]{0,300}?(?:\.(?!(?:com|org|net|io|dev)\b)[A-Za-z]\w{0,9}|Makefile|Dockerfile))"
    r":(\d{1,9})\b"
)


class Link(NamedTuple):
    start: int
    end: int
    location: Location


class Links(NamedTuple):
    """The target of a row that names places."""

    all: tuple[Link, ...]

    def at(self, column: int) -> Location | None:
        return next((link.location for link in self.all if link.start <= column < link.end), None)


def with_links(line: Line) -> Line:
    if line.target:
        return line
    strip, links = line.strip, []
    for found in _PLACE.finditer(text) if ":" in (text := strip.text) else ():
        # A bracket belongs to a path such as app/[id]/page.tsx only if it is closed there.
        path = found[1] if "]" in found[1] else found[1].lstrip("[")
        start, end = cell_len(text[: found.end(1) - len(path)]), cell_len(text[: found.end()])
        strip = overlay(strip, start, end, Style(underline=True))
        links.append(Link(start, end, Location(path, int(found[2]))))
    return Line(strip, Links(tuple(links))) if links else line
