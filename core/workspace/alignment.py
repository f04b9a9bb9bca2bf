"""Finding which lines differ between two versions, in time that stays near linear."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

# difflib is quadratic or worse, so it only gets stretches with this many pairs of lines.
_EXACT_PAIRS = 40_000
_DEPTH = 8


class Difference(NamedTuple):
    """`old[start:stop]` became `new[new_start:new_stop]`."""

    start: int
    stop: int
    new_start: int
    new_stop: int


def differences(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Difference]:
    found: list[Difference] = []
    _compare(old, new, Difference(0, len(old), 0, len(new)), found, _DEPTH)
    return found


def row_now(row: int, changes: Sequence[Difference]) -> int:
    """Where a row of the old version is in the new one."""
    for start, stop, new_start, new_stop in reversed(changes):
        if row >= start:
            return row - stop + new_stop if row >= stop else min(row - start + new_start, new_stop)
    return row


def _compare(
    old: Sequence[Hashable], new: Sequence[Hashable], stretch: Difference, found: list[Difference], depth: int
) -> None:
    a, a_stop, b, b_stop = stretch
    while a < a_stop and b < b_stop and old[a] == new[b]:
        a, b = a + 1, b + 1
    while a < a_stop and b < b_stop and old[a_stop - 1] == new[b_stop - 1]:
        a_stop, b_stop = a_stop - 1, b_stop - 1
    if a == a_stop and b == b_stop:
        return
    left, right = old[a:a_stop], new[b:b_stop]
    if len(left) * len(right) <= _EXACT_PAIRS:
        for kind, i, i_stop, j, j_stop in SequenceMatcher(None, left, right, autojunk=False).get_opcodes():
            if kind != "equal":
                found.append(Difference(a + i, a + i_stop, b + j, b + j_stop))
    elif depth and (anchors := _anchors(left, right)):
        at, new_at = a, b
        for i, j in [*anchors, (len(left), len(right))]:
            if (at, new_at) != (a + i, b + j):
                _compare(old, new, Difference(at, a + i, new_at, b + j), found, depth - 1)
            at, new_at = a + i + 1, b + j + 1
    else:
        found.append(Difference(a, a_stop, b, b_stop))


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The longest series of lines that each side has once, in the same order (patience diff)."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new) if in_new[line] == 1 and in_old[line] == 1}
    pairs = [(i, places[line]) for i, line in enumerate(old) if line in places]
    tops: list[int] = []
    piles = []
    for _, j in pairs:
        pile = bisect_left(tops, j)
        tops[pile : pile + 1] = [j]
        piles.append(pile)
    series: list[tuple[int, int]] = []
    for pair, pile in zip(reversed(pairs), reversed(piles), strict=True):
        if pile == len(tops) - len(series) - 1:
            series.append(pair)
    return series[::-1]
