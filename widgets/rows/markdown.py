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
PIECE_CHARACTERS = 2000
LONGEST_MARKED = 500
LONGEST_PROSE = 20_000

_FENCE = re.compile(r"( *)(`{3,}(?=[^`]*$)|~{3,}) *(\S*)")
_ITEM = re.compile(r" *(?:[-*+]|\d+[.)]) (?=\S)")
_SENTENCE_GAP = re.compile(r"(?<=[.!?]) (?=[^\W\d_])|(?<=。)(?=[^\W\d_])")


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
    # The markers of the list items that it begins inside, outermost first.
    within: tuple[str, ...] = ()


def pieces(text: str) -> Iterator[Piece]:
    held: list[str] = []
    table: list[str] = []
    fence, language, continues = "", None, False
    open_items: tuple[str, ...] = ()
    within: tuple[str, ...] = ()
    for line in text.split("\n"):
        if table and continues_table(table[:2], line):
            table.append(line)
            continue
        if table:
            yield Piece("\n".join(table), None, is_table=True)
            table = []
        if held and not fence and is_table_head(held[-1], line):
            yield from _prose(held[:-1], continues, within)
            held, table, continues, within = [], [held[-1], line], False, ()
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
        item, margin = _ITEM.match(line), len(line) - len(line.lstrip(" "))
        if line.strip():
            open_items = tuple(each for each in open_items if len(each) <= margin)
        # Further in than its parent's text, a line may be code.
        is_item = item and margin == len(open_items[-1] if open_items else "")
        if opens_code or after_gap or (is_item and len(held) >= PIECE_LINES):
            yield from _prose(held, continues, within)
            held, continues, within = [], not (opens_code or after_gap), open_items
        if item and is_item:
            open_items += (item[0],)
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
    else:
        yield from _prose(held, continues, within)


def _prose(lines: list[str], continues: bool, within: tuple[str, ...]) -> Iterator[Piece]:
    """A very long paragraph is cut between sentences."""
    text, start = "\n".join(lines), 0
    if text[:1].isalpha() and "\n" not in text.rstrip():
        for gap in _SENTENCE_GAP.finditer(text, PIECE_CHARACTERS):
            if gap.start() - start >= PIECE_CHARACTERS and _can_end_a_piece(text[start : gap.start()]):
                yield Piece(text[start : gap.start()], None, continues)
                start, continues = gap.end(), True
    if text.strip():
        yield Piece(text[start:], None, continues, within=within)


def _can_end_a_piece(text: str) -> bool:
    # A mark that stays open for so long is a plain character, as in a_name or 2 * 3.
    if len(text) > PIECE_CHARACTERS + LONGEST_MARKED:
        return True
    is_paired = all(text.count(mark) % 2 == 0 for mark in ("`", "*", "**", "_", "__", "~~"))
    return is_paired and text.count("[") == text.count("]")


def _draw(piece: Piece, width: int, palette: Palette) -> list[Line]:
    if piece.is_table:
        return table_lines(piece.text, width, palette)
    return list(with_links(_code_or_prose(piece, width, palette), width))


def _code_or_prose(piece: Piece, width: int, palette: Palette) -> list[Line]:
    if piece.language is not None:
        rows = [
            row for text in highlight(piece.text, piece.language) for row in wrap(text, width - 2, palette)
        ]
        return shade(indent(rows, " "), width, palette.raised)
    if len(piece.text) > LONGEST_PROSE:
        return wrap_plain(piece.text, width, palette)
    options = palette.console.options.update(width=max(width, 8), height=None)
    # A row for each outer item gives the inner ones their margin, and is then left out.
    outer = "".join(f"{marker}x\n\n" for marker in piece.within)
    rendered = palette.console.render_lines(_Prose(outer + printable(piece.text)), options, pad=False)
    # An entity such as &#8238; becomes a control character only now.
    lines = [Line(Strip([Segment(printable(s.text), s.style or Style()) for s in row])) for row in rendered]
    filled = [number for number, line in enumerate(lines) if line.strip.text.strip()][len(piece.within) :]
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
