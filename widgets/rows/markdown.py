"""Markdown as rows. A growing reply is cut into pieces, so that only its last is drawn again."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from workbench.core.plaintext import printable
from workbench.widgets.rows.highlighting import highlight
from workbench.widgets.rows.lines import BLANK, Line, indent, shade, wrap, wrap_plain
from workbench.widgets.rows.links import with_links
from workbench.widgets.rows.palette import Palette
from workbench.widgets.rows.tables import continues_table, is_table_head, parser, table_lines

PIECE_LINES = 12
LONGEST_PROSE = 20_000

_FENCE = re.compile(r"( *)(`{3,}(?=[^`]*$)|~{3,}) *(\S*)")
_ITEM = re.compile(r"(?:[-*+]|\d+[.)]) ")


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        self.text.justify = "left"
        yield self.text


class _NestedCode(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield from highlight(str(self.text).rstrip("\n"), self.lexer_name)


class _Prose(Markdown):
    elements = Markdown.elements | {"heading_open": _Heading, "fence": _NestedCode, "code_block": _NestedCode}

    def __init__(self, text: str) -> None:
        self.markup, self.parsed, self.code_theme, self.style = text, parser.parse(text), "", "none"
        self.justify = self.inline_code_lexer = None
        self.hyperlinks, self.inline_code_theme = False, ""


class Piece(NamedTuple):
    text: str
    # None for prose.
    language: str | None
    # Whether it carries on from the piece before, with no gap.
    continues: bool = False
    is_table: bool = False


def pieces(text: str) -> Iterator[Piece]:
    held: list[str] = []
    table: list[str] = []
    fence, language, continues = "", None, False
    for line in text.split("\n"):
        if table and continues_table(table[:2], line):
            table.append(line)
            continue
        if table:
            yield Piece("\n".join(table), None, is_table=True)
            table = []
        if held and not fence and is_table_head(held[-1], line):
            if any(map(str.strip, held[:-1])):
                yield Piece("\n".join(held[:-1]), None, continues)
            held, table, continues = [], [held[-1], line], False
            continue
        marker = _FENCE.match(line)
        if fence:
            if marker and marker[2].startswith(fence) and not marker[3]:
                fence = ""
                if language is not None:
                    yield Piece("\n".join(held), language)
                    held, language = [], None
                    continue
            held.append(line)
            continue
        opens_code = marker and not marker[1]
        after_gap = held and not held[-1].strip() and line[:1].strip()
        long_list = len(held) >= PIECE_LINES and _ITEM.match(line)
        if opens_code or after_gap or long_list:
            if any(map(str.strip, held)):
                yield Piece("\n".join(held), None, continues)
            held, continues = [], not (opens_code or after_gap)
        fence = marker[2] if marker else ""
        if marker and opens_code:
            language = marker[3]
        else:
            held.append(line)
    if table:
        yield Piece("\n".join(table), None, is_table=True)
    elif language is not None:
        for start in range(0, len(held), PIECE_LINES):
            yield Piece("\n".join(held[start : start + PIECE_LINES]), language, bool(start))
    elif any(map(str.strip, held)):
        yield Piece("\n".join(held), None, continues)


def _draw(piece: Piece, width: int, palette: Palette) -> list[Line]:
    if piece.is_table:
        return table_lines(piece.text, width, palette)
    return list(map(with_links, _code_or_prose(piece, width, palette)))


def _code_or_prose(piece: Piece, width: int, palette: Palette) -> list[Line]:
    if piece.language is not None:
        rows = [
            row for text in highlight(piece.text, piece.language) for row in wrap(text, width - 2, palette)
        ]
        return shade(indent(rows, " "), width, palette.raised)
    if len(piece.text) > LONGEST_PROSE:
        return wrap_plain(piece.text, width, palette)
    options = palette.console.options.update(width=max(width, 8), height=None)
    rendered = palette.console.render_lines(_Prose(printable(piece.text)), options, pad=False)
    # An entity such as &#8238; becomes a control character only now.
    lines = [Line(Strip([Segment(printable(s.text), s.style or Style()) for s in row])) for row in rendered]
    filled = [number for number, line in enumerate(lines) if line.strip.text.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else wrap_plain(piece.text.strip(), width, palette)


def markdown_lines(
    text: str, width: int, palette: Palette, drawn: dict[Piece, list[Line]] | None = None
) -> list[Line]:
    """Render Markdown. `drawn` caches each rendered piece between calls."""
    drawn = {} if drawn is None else drawn
    before = dict(drawn)
    drawn.clear()
    lines: list[Line] = []
    for piece in pieces(text):
        drawn[piece] = before.get(piece) or _draw(piece, width, palette)
        if lines and not piece.continues:
            lines.append(BLANK)
        lines += drawn[piece]
    return lines
