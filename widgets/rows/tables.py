"""A Markdown table as rows. Each is laid out alone and remembered, so a growing table costs only its last."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from workbench.core.plaintext import printable
from workbench.widgets.rows.lines import BLANK, Line, row, wrap
from workbench.widgets.rows.links import with_links
from workbench.widgets.rows.palette import Palette

GAP = 2
NARROWEST = 4
REMEMBERED_ROWS = 4096

# With HTML off, `List<int>` stays in the text.
parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


class Cell(NamedTuple):
    # Each piece of text, with the names of its styles.
    parts: tuple[tuple[str, tuple[str, ...]], ...]
    width: int
    alignment: str


def _cell(inline: Token, alignment: str) -> Cell:
    parts, styles, address = list[tuple[str, tuple[str, ...]]](), list[str](), ""
    for token in inline.children or ():
        if token.nesting > 0:
            styles.append("link" if token.tag == "a" else token.tag)
            address = str(token.attrs.get("href", address))
        elif token.nesting < 0:
            if styles.pop() == "link" and (not parts or parts[-1][0] != address):
                parts.append((f" ({printable(address)})", ("link_url",)))
        else:
            text = printable(token.content.expandtabs(1).replace("<br>", " ").replace("\n", " "))
            parts.append((text, (*styles, "code") if token.type == "code_inline" else tuple(styles)))
    return Cell(tuple(parts), Text("".join(text for text, _ in parts)).cell_len, alignment)


@lru_cache(maxsize=REMEMBERED_ROWS)
def _cells(head: str, line: str) -> tuple[Cell, ...]:
    """The cells of `line`, or without one those of the heading. Empty if it is no part of a table."""
    tokens = parser.parse(f"{head}\n{line}")
    if not tokens or (tokens[0].type, tokens[-1].type) != ("table_open", "table_close"):
        return ()
    return tuple(
        _cell(tokens[at + 1], str(token.attrs.get("style", "")).removeprefix("text-align:"))
        for at, token in enumerate(tokens)
        if token.type == ("td_open" if line else "th_open")
    )


def is_table_head(heading: str, rule: str) -> bool:
    return (
        "-" in rule
        and "|" in heading
        and not heading[:1].isspace()
        and bool(_cells(f"{heading}\n{rule}", ""))
    )


def continues_table(head: Sequence[str], line: str) -> bool:
    return bool(line.strip() and _cells("\n".join(head), line))


@lru_cache(maxsize=REMEMBERED_ROWS)
def _row_lines(cells: tuple[Cell, ...], widths: tuple[int, ...], palette: Palette, bold: bool) -> list[Line]:
    columns = []
    for cell, width in zip(cells, widths, strict=True):
        text = Text(style=palette.bold if bold else "")
        for part, styles in cell.parts:
            looks = (palette.console.get_style(f"markdown.{name}") for name in styles)
            text.append(part, sum(looks, Style()))
        columns.append([_aligned(line.strip, width, cell.alignment) for line in wrap(text, width, palette)])
    lines: list[Line] = []
    for strips in zip_longest(*columns):
        filled = (strip or Strip.blank(width, Style()) for strip, width in zip(strips, widths, strict=True))
        segments = [each for strip in filled for each in (*strip, Segment(" " * GAP, Style()))]
        lines += with_links([Line(Strip(segments[:-1]))], sum(widths))
    return lines


def _aligned(strip: Strip, width: int, alignment: str) -> Strip:
    room = max(0, width - strip.cell_length)
    left = {"right": room, "center": room // 2}.get(alignment, 0)
    return Strip([Segment(" " * left, Style()), *strip]).adjust_cell_length(width, Style())


def table_lines(text: str, width: int, palette: Palette) -> list[Line]:
    heading, rule, *body = text.split("\n")
    rows = [_cells(f"{heading}\n{rule}", line) for line in ("", *body)]
    wanted = [max(1, *(cell.width for cell in column)) for column in zip(*rows, strict=True)]
    widths = _fitted(wanted, width - GAP * (len(wanted) - 1))
    drawn = [_row_lines(cells, widths, palette, not number) for number, cells in enumerate(rows)]
    lines = [*drawn[0], row(("─" * (sum(widths) + GAP * (len(widths) - 1)), palette.faint))]
    # Rows that wrap would run into each other.
    gap = [BLANK] if any(len(each) > 1 for each in drawn[1:]) else []
    return lines + [line for each in drawn[1:] for line in (*gap, *each)][len(gap) :]


def _fitted(wanted: list[int], room: int) -> tuple[int, ...]:
    """Narrow columns get what they want, and the others share the rest."""
    widths = list(wanted)
    for done, index in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        widths[index] = min(wanted[index], max(NARROWEST, room // (len(wanted) - done)))
        room -= widths[index]
    return tuple(widths)
