"""Finding each `path:line` in rows, so that it can be opened."""

import re
from collections.abc import Iterable, Iterator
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


def with_links(lines: Iterable[Line], width: int) -> Iterator[Line]:
    """A path that is longer than `width` lies on several rows, and each of them opens it."""
    joined: list[Line] = []
    for line in lines:
        if joined and not _is_folded(joined[-1].strip.text.rstrip(), line.strip.text.lstrip(), width):
            yield from _linked(joined)
            joined = []
        joined.append(line)
    yield from _linked(joined)


def _is_folded(text: str, following: str, width: int) -> bool:
    # Code has a margin of one cell, and a list's item a wider one.
    is_one_word = cell_len(text) >= width - 1 and cell_len(text.rpartition(" ")[2]) >= width * 3 // 4
    return is_one_word and (following[:1].isdecimal() or not re.search(r":\d+$", text))


def _linked(lines: list[Line]) -> Iterator[Line]:
    """The rows of one stretch of text."""
    places = list(_places("".join(line.strip.text.strip() for line in lines)))
    before = 0
    for line in lines:
        strip, text, links = line.strip, line.strip.text, []
        margin, length = len(text) - len(text.lstrip()), len(text.strip())
        for first, last, location in places if not line.target else ():
            if (first := max(first - before, 0)) < (last := min(last - before, length)):
                start, end = cell_len(text[: margin + first]), cell_len(text[: margin + last])
                strip = overlay(strip, start, end, Style(underline=True))
                links.append(Link(start, end, location))
        before += length
        yield Line(strip, Links(tuple(links))) if links else line


def _places(text: str) -> Iterator[tuple[int, int, Location]]:
    for found in _PLACE.finditer(text) if ":" in text else ():
        # A bracket belongs to a path such as app/[id]/page.tsx only if it is closed there.
        path = found[1] if "]" in found[1] else found[1].lstrip("[")
        yield found.end(1) - len(path), found.end(), Location(path, int(found[2]))
