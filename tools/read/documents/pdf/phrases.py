"""Characters into phrases, and phrases into rows. Distances are in units of the type's size."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from workbench.tools.read.documents.pdf.drawing import Line, Piece

SPACE = 0.13
CELL_GAP = 0.8
# Two figures that no space character parts are two cells already at this distance.
FIGURE_GAP = 0.45
SAME_ROW = 0.5
SCRIPT_SIZE = 0.86

Row = list[Piece]

_ORDINAL = re.compile(r"(?<=\d)\^(?=(?:st|nd|rd|th)\b)")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066d-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_LEFT_TO_RIGHT = re.compile(r"[A-Za-z\d]+(?:[.,:/%-][A-Za-z\d]+| [A-Za-z]+)*|.", re.DOTALL)


def phrases(characters: Sequence[Piece], lines: Sequence[Line]) -> list[Piece]:
    """First in the order of drawing, which keeps apart two texts that overlap, and then by position."""
    walls = sorted(line for line in lines if line.right - line.left < 1)
    drawn = _joined(_drawn_once(characters), walls)
    found = [phrase for row in rows(drawn) for phrase in _joined(row, walls)]
    return [replace(each, text=_in_logical_order(_ORDINAL.sub("", each.text.strip()))) for each in found]


def rows(pieces: Iterable[Piece]) -> list[Row]:
    found: list[Row] = []
    anchor = Piece("", 0, 0, float("-inf"), 0)
    for piece in sorted(pieces, key=lambda each: each.baseline):
        small, large = sorted((piece.size, anchor.size))
        if piece.baseline - anchor.baseline > SAME_ROW * min(large, 1.6 * small):
            found.append([])
            anchor = piece
        elif piece.size * SCRIPT_SIZE > anchor.size:
            anchor = piece
        found[-1].append(piece)
    return [sorted(row, key=lambda each: each.left) for row in found]


def _drawn_once(characters: Sequence[Piece]) -> Iterator[Piece]:
    """Bold type and shadows are often made by drawing the text again, a hair to the side.

    A figure that merely lands on its like, in other text that it overlaps, stays.
    """
    distances, start = list(_distances_to_twins(characters)), 0

    def runs_on(at: int) -> bool:
        if not 0 < at < len(characters):
            return False
        before, after = characters[at - 1], characters[at]
        is_level = abs(after.baseline - before.baseline) < 0.15 * after.size
        return is_level and not before.text.isspace() and abs(after.left - before.right) < SPACE * after.size

    for is_repeated, group in groupby(distances, bool):
        stop = start + len(list(group))
        follows_original = distances[start] <= stop - start + 1
        is_coincidence = not follows_original and stop - start < 4 and (runs_on(start) or runs_on(stop))
        if not is_repeated or is_coincidence:
            yield from characters[start:stop]
        start = stop


def _distances_to_twins(characters: Sequence[Piece]) -> Iterator[int]:
    """How many characters ago each was drawn in the same place, or 0."""
    seen: dict[tuple[str, int], list[int]] = defaultdict(list)
    for at, each in enumerate(characters):
        reach, column = min(0.4 * (each.right - each.left), 0.15 * each.size, 3), int(each.left // 3)
        twins = (
            other
            for near in (column - 1, column, column + 1)
            for other in seen.get((each.text, near), ())
            if abs(characters[other].baseline - each.baseline) < 0.15 * each.size
            and abs(characters[other].left - each.left) < reach
        )
        if (twin := next(twins, at)) == at:
            seen[each.text, column].append(at)
        yield at - twin


def _joined(pieces: Iterable[Piece], walls: Sequence[Line]) -> list[Piece]:
    found: list[Piece] = []
    last, was_script, is_spaced = None, False, False
    for piece in pieces:
        if piece.text.isspace():
            is_spaced = is_spaced or bool(last and abs(piece.left - last.right) < piece.size)
            continue
        phrase = found[-1] if found else None
        if phrase and last and _continues(phrase, last, piece, is_spaced, walls):
            lift = (phrase.baseline - piece.baseline) / phrase.size
            is_script = (piece.size < phrase.size * SCRIPT_SIZE and abs(lift) > 0.1) or lift > 0.25
            gap = (piece.left - last.right) / min(piece.size, last.size)
            if (
                gap > SPACE
                or (is_spaced and gap > 0.03)
                or (was_script and not is_script and piece.text[0].isdigit())
            ):
                phrase.text += " "
            elif phrase.size < piece.size * SCRIPT_SIZE and lift < -0.1:
                # The phrase so far is a note's number, raised before its text.
                phrase.text += " "
            elif is_script and not was_script and (phrase.text[-1].isdigit() or piece.text[0].isdigit()):
                phrase.text += "^" if lift > 0 else "_" if phrase.text[-1].isdigit() else ""
            phrase.text += piece.text
            phrase.right, was_script = max(phrase.right, piece.right), is_script
            if not is_script:
                phrase.baseline, phrase.size = piece.baseline, piece.size
        else:
            found.append(replace(piece))
            was_script = False
        last, is_spaced = piece, False
    return found


def _continues(phrase: Piece, last: Piece, piece: Piece, is_spaced: bool, walls: Sequence[Line]) -> bool:
    size, gap = max(phrase.size, piece.size), piece.left - last.right
    are_figures = last.text[-1].isdigit() and piece.text[0].isdigit()
    widest = FIGURE_GAP if are_figures and not is_spaced else CELL_GAP
    # An accent is drawn over its letter, but a figure never over another.
    overlap = (0.04 if piece.is_placed else 0.2) if are_figures else 0.75
    if abs(piece.baseline - phrase.baseline) > SAME_ROW * size or not -overlap * size < gap < widest * size:
        return False
    start, stop = (bisect_left(walls, (x,)) for x in (last.right - 0.1 * size, piece.left + 0.1 * size))
    return not any(wall.top < piece.baseline - 0.3 * size < wall.bottom for wall in walls[start:stop])


def _in_logical_order(text: str) -> str:
    if not _RIGHT_TO_LEFT.search(text):
        return text
    return "".join(reversed(_LEFT_TO_RIGHT.findall(text)))
