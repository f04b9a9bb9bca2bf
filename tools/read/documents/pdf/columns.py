"""Reading order: from the top down, but each column of prose to its end before the next."""

from collections import Counter
from collections.abc import Iterator, Sequence

from workbench.tools.read.documents.pdf.drawing import Line, Piece
from workbench.tools.read.documents.pdf.phrases import Row, rows

PROSE_WORDS = 4
PROSE_ROWS = 3
MOST_GUTTERS = 8


def regions(pieces: Sequence[Piece], lines: Sequence[Line]) -> Iterator[list[Row]]:
    """The parts of a page in reading order. Within each, a row reads straight across."""
    found = rows(pieces)
    starts = Counter(round(piece.left) for piece in pieces if _is_prose(piece))
    gutters = [x - 1.5 for x, _ in starts.most_common(MOST_GUTTERS)]
    splits = [
        (score, gutter, span)
        for gutter in gutters
        for span in _uncrossed(found, gutter, lines)
        if (score := _prose_on_both_sides(found[span], gutter))
    ]
    if not splits:
        yield found
        return
    _, gutter, span = max(splits, key=lambda split: split[0])
    above, beside, below = (
        [piece for row in part for piece in row]
        for part in (found[: span.start], found[span], found[span.stop :])
    )
    left, right = (
        [each for each in beside if each.left < gutter],
        [each for each in beside if each.left >= gutter],
    )
    for part in filter(None, (above, left, right, below)):
        yield from regions(part, lines)


def _is_prose(piece: Piece) -> bool:
    is_long = piece.text.count(" ") + 1 >= PROSE_WORDS or sum(each > "\u2e80" for each in piece.text) > 10
    return is_long and sum(map(str.isalpha, piece.text)) > len(piece.text) / 2


def _uncrossed(found: Sequence[Row], gutter: float, lines: Sequence[Line]) -> Iterator[slice]:
    """The stretches of rows in which neither text nor a table's line crosses the gutter."""
    ruled = [
        line.top for line in lines if line.left < gutter + 1 and gutter - 1 < line.right > line.left + 20
    ]
    start = 0
    for at, row in enumerate(found):
        if any(piece.left < gutter < piece.right for piece in row):
            yield slice(start, at)
            start = at + 1
        elif at > start and any(found[at - 1][0].baseline < y < row[0].baseline for y in ruled):
            yield slice(start, at)
            start = at
    yield slice(start, len(found))


def _prose_on_both_sides(found: Sequence[Row], gutter: float) -> int:
    """How many rows of prose the poorer side has, or 0 if this may be a table, whose rows must stay whole."""
    counts = []
    for is_left in (True, False):
        side = [part for row in found if (part := [each for each in row if (each.left < gutter) == is_left])]
        prose = [part for part in side if all(map(_is_prose, part))]
        # Sentences run on from line to line, and the entries of a table do not.
        running = sum(not part[0].text[0].isupper() and part[0].text[0].isalpha() for part in prose)
        if len(prose) < max(PROSE_ROWS, 0.35 * len(side)) or running < 0.2 * len(prose):
            return 0
        counts.append(len(prose))
    return min(counts)
