"""Rows whose phrases line up, as a table."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from workbench.core.reading.page import markdown_table
from workbench.tools.read.documents.pdf.drawing import Piece
from workbench.tools.read.documents.pdf.phrases import Row

# In units of the type's size.
WIDEST_ROW_GAP = 3.2
WIDEST_SPACE = 2.2
HEADING_OFFSET = 4
HEADING_ROWS = 3
UNSURE = "[Its columns are not certain, so this is spaced as it is printed.]"

Span = tuple[float, float]


def blocks(rows: Sequence[Row]) -> Iterator[list[Row]]:
    """Each table's rows together, and every other row alone."""
    table: list[Row] = []
    for row in rows:
        is_near = bool(table) and row[0].baseline - table[-1][0].baseline < WIDEST_ROW_GAP * row[0].size
        if is_near and (len(row) > 1 or _is_wrapped_cell(row[0], table)):
            table.append(row)
            continue
        yield from _ended(table)
        table = [row] if len(row) > 1 else []
        if not table:
            yield [row]
    yield from _ended(table)


def _is_wrapped_cell(piece: Piece, table: list[Row]) -> bool:
    above = next(row for row in reversed(table) if len(row) > 1)
    return sum(_overlap(piece, (each.left, each.right)) for each in above) <= 1


def _ended(table: list[Row]) -> Iterator[list[Row]]:
    """A line at the margin after the last full row is the text that follows."""
    end = len(table)
    while end and len(table[end - 1]) == 1 and table[end - 1][0].left < table[0][0].right:
        end -= 1
    if end and _is_justified_prose(table[:end]):
        end = 0
    if end:
        yield table[:end]
    yield from ([row] for row in table[end:])


def _is_justified_prose(rows: Sequence[Row]) -> bool:
    """Its wide spaces are not so wide, and do not line up."""
    gaps = [(before, after) for row in rows for before, after in pairwise(row)]
    starts = [round(after.left) for _, after in gaps]
    return len(set(starts)) > 0.75 * len(starts) and all(
        after.left - before.right < WIDEST_SPACE * after.size and any(map(str.isalpha, after.text))
        for before, after in gaps
    )


def rendered(rows: Sequence[Row]) -> str:
    columns = _columns(rows)
    table = []
    for row in rows:
        cells = [""] * len(columns)
        for piece in row:
            under = [at for at, column in enumerate(columns) if _overlap(piece, column)]
            if not under or cells[under[0]]:
                return _as_printed(rows)
            cells[under[0]] = piece.text + (f" [over {len(under)} columns]" if len(under) > 1 else "")
        table.append(cells)
    return markdown_table(table)


def _overlap(piece: Piece, span: Span) -> bool:
    return piece.left < span[1] and span[0] <= piece.right


def _columns(rows: Sequence[Row]) -> list[Span]:
    """The fullest rows set them. Other cells widen a column or add one, but never join two."""
    columns: list[Span] = []
    for row in sorted(rows, key=len, reverse=True):
        known = len(columns)
        for piece in row:
            under = [at for at, column in enumerate(columns[:known]) if _overlap(piece, column)]
            if not under:
                columns.append((piece.left, piece.right))
            elif len(under) == 1:
                columns[under[0]] = (
                    min(columns[under[0]][0], piece.left),
                    max(columns[under[0]][1], piece.right),
                )
    columns.sort()
    while (at := _split_column(columns, rows)) is not None:
        columns[at : at + 2] = [(columns[at][0], columns[at + 1][1])]
    return columns


def _split_column(columns: Sequence[Span], rows: Sequence[Row]) -> int | None:
    """A centred heading need not overlap the short figures under it. Finds the nearest such pair."""
    used = [
        [at for at, row in enumerate(rows) if any(_overlap(each, span) for each in row)] for span in columns
    ]
    pairs = []
    for at in range(len(columns) - 1):
        heading, figures = sorted(used[at : at + 2])
        gap = columns[at + 1][0] - columns[at][1]
        if heading[-1] < min(figures[0], HEADING_ROWS) and gap < HEADING_OFFSET * rows[0][0].size:
            pairs.append((gap, at))
    return min(pairs)[1] if pairs else None


def _as_printed(rows: Sequence[Row]) -> str:
    pieces = [piece for row in rows for piece in row]
    margin = min(piece.left for piece in pieces)
    pitch = max(0.9 * median((piece.right - piece.left) / len(piece.text) for piece in pieces), 1)
    lines = []
    for row in rows:
        line = ""
        for piece in row:
            line = (line and f"{line}  ").ljust(min(round((piece.left - margin) / pitch), 400)) + piece.text
        lines.append(line)
    return "\n".join([UNSURE, "```", *lines, "```"])
