"""Plain text and highlighted source as rows."""

from collections.abc import Iterable, Iterator

from rich.text import Text

from workbench.core.plaintext import printable
from workbench.core.views import CodeView, Location
from workbench.widgets.rows.highlighting import highlight
from workbench.widgets.rows.lines import Line, indent, shade, wrap, wrap_plain
from workbench.widgets.rows.palette import Palette

CODE_BATCH = 200
LONGEST_WRAP = 4_000


def plain_lines(text: str, width: int, palette: Palette) -> Iterator[Line]:
    for line in printable(text).rstrip("\n").split("\n") if text.strip() else ():
        for start in range(0, len(line) or 1, LONGEST_WRAP):
            yield from wrap_plain(line[start : start + LONGEST_WRAP], width, palette)


def highlighted(lines: list[str], language: str, path: str) -> Iterator[Text]:
    for start in range(0, len(lines), CODE_BATCH):
        yield from highlight("\n".join(lines[start : start + CODE_BATCH]), language, path)


def wrap_code(text: Text, width: int, palette: Palette) -> Iterable[Line]:
    return (
        wrap(text, width, palette) if len(text) <= LONGEST_WRAP else plain_lines(text.plain, width, palette)
    )


def code_lines(view: CodeView, width: int, palette: Palette) -> Iterator[Line]:
    lines = printable(view.code).rstrip("\n").split("\n")
    digits = len(str(view.first_line + len(lines)))
    for number, text in enumerate(highlighted(lines, view.language, view.path), view.first_line):
        if not view.first_line:
            yield from wrap_code(text, width, palette)
            continue
        marked = number == view.marked_line
        rows = wrap_code(text, width - digits - 2, palette)
        rows = indent(rows, f"{number:>{digits}}{'▶' if marked else ' '} ", style=palette.muted)
        if marked and view.path:
            rows[0] = Line(rows[0].strip, Location(view.path, number))
        yield from shade(rows, width, palette.raised) if marked else rows
