"""Finding tables in a page's laid-out text, and putting them back into its plain text."""

import re
from collections import Counter
from collections.abc import Iterator
from statistics import median

from workbench.core.reading.page import markdown_table

_CELL = re.compile(r"\S+(?: {1,2}\S+)*")
# Cells with this many words in every column are columns of prose.
_PROSE_WORDS = 5
_BLANK_LINES_INSIDE = 2

Row = list[re.Match[str]]


def restored(plain: str, layout: str) -> str:
    """Put each table in place of the plain text that has exactly the same characters."""
    places = [at for at, character in enumerate(plain) if not character.isspace()]
    packed = "".join(plain[at] for at in places)
    tables: list[tuple[int, int, str]] = []
    for rows in _blocks(layout):
        if (span := _locate(rows, packed, tables)) and (table := _rendered(rows)):
            tables.append((*span, table))
    for start, stop, table in sorted(tables, reverse=True):
        plain = f"{plain[: places[start]]}\n{table}\n{plain[places[stop - 1] + 1 :]}"
    return plain


def _blocks(layout: str) -> Iterator[list[Row]]:
    rows: list[Row] = []
    blanks = 0
    for line in [*layout.split("\n"), "end"]:
        cells = list(_CELL.finditer(line))
        if not cells:
            blanks += 1
            continue
        # One cell that starts past the first column is the rest of a wrapped one.
        belongs = len(cells) > 1 or (bool(rows) and cells[0].start() > rows[0][0].end())
        if not belongs or blanks > _BLANK_LINES_INSIDE:
            if sum(len(row) > 1 for row in rows) > 1 and not _is_prose(rows):
                yield rows
            rows = []
        if len(cells) > 1 or (belongs and rows):
            rows.append(cells)
        blanks = 0


def _is_prose(rows: list[Row]) -> bool:
    return all(median(len(row[side][0].split()) for row in rows) >= _PROSE_WORDS for side in (0, -1))


def _locate(rows: list[Row], packed: str, taken: list[tuple[int, int, str]]) -> tuple[int, int] | None:
    """Find a table's span in the plain text, where its cells are adjacent but in any order."""
    wanted = "".join("".join(row[0].string.split()) for row in rows)
    characters = Counter(wanted)
    for match in re.finditer(re.escape("".join(rows[0][0][0].split())), packed):
        start, stop = match.start(), match.start() + len(wanted)
        if all(stop <= a or b <= start for a, b, _ in taken) and Counter(packed[start:stop]) == characters:
            return start, stop
    return None


def _rendered(rows: list[Row]) -> str:
    """Markdown where each cell's column is certain, and else the lines as they are aligned."""
    fullest = max(rows, key=len)
    table = []
    for row in rows:
        columns = list(range(len(row))) if len(row) == len(fullest) else [_column(c, fullest) for c in row]
        if -1 in columns or len(set(columns)) < len(row):
            return "\n".join(["```", *(row[0].string.rstrip() for row in rows), "```"])
        cells = dict(zip(columns, (" ".join(cell[0].split()) for cell in row), strict=True))
        table.append([cells.get(column, "") for column in range(len(fullest))])
    return markdown_table(table)


def _column(cell: re.Match[str], model: Row) -> int:
    under = [
        at for at, above in enumerate(model) if cell.start() < above.end() and above.start() < cell.end()
    ]
    return under[0] if len(under) == 1 else -1
