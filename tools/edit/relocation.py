"""Finding lines of the version that was read in the version on disk, only where there is no doubt."""

from collections.abc import Sequence

from workbench.core.workspace.alignment import differences

_CONTEXT_LINES = 3


def kept_lines(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """For each index in `old` whose line survives, its index in `new`."""
    kept: dict[int, int] = {}
    at = new_at = 0
    for start, stop, _, new_stop in [*differences(old, new), (len(old), 0, 0, 0)]:
        kept.update(zip(range(at, start), range(new_at, new_at + start - at), strict=True))
        at, new_at = stop, new_stop
    return kept


class Relocation:
    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        self._old = [line.rstrip("\r\n") for line in old]
        self._new = [line.rstrip("\r\n") for line in new]
        self.kept = kept_lines(self._old, self._new)
        # Among repeated lines a diff just picks one reading. From the other end, it picks the other.
        self._backwards = kept_lines(self._old[::-1], self._new[::-1])
        self._texts = ["\n".join(["", *lines, ""]) for lines in (self._old, self._new)]

    def shift(self, start: int, stop: int) -> int | None:
        """How far `old[start:stop]` has moved. None if it changed, or could be in more than one place."""
        if start not in self.kept:
            return None
        shift = self.kept[start] - start
        mirrored = len(self._new) - len(self._old) - shift
        for at in range(start, stop):
            opposite = len(self._old) - 1 - at
            if self.kept.get(at) != at + shift or self._backwards.get(opposite) != opposite + mirrored:
                return None
        low, high = start, stop
        while self.kept.get(low - 1) == low - 1 + shift:
            low -= 1
        while self.kept.get(high) == high + shift:
            high += 1
        # One line with nothing familiar beside it may be a namesake in new code.
        if sum(bool(line.strip()) for line in self._old[low:high]) < 2 and high - low < len(self._old):
            return None
        before, after = self._occurrences(max(low, start - _CONTEXT_LINES), min(high, stop + _CONTEXT_LINES))
        # Code that was repeated all along is told apart by the whole unchanged stretch around it.
        return shift if before == after and (before == 1 or self._occurrences(low, high) == [1, 1]) else None

    def nearest(self, index: int) -> int:
        """About where a line of `old` would be now."""
        anchor = next((at for at in range(index, -1, -1) if at in self.kept), None)
        return index if anchor is None else index + self.kept[anchor] - anchor

    def _occurrences(self, start: int, stop: int) -> list[int]:
        wanted = "\n".join(["", *self._old[start:stop], ""])
        counts = []
        for text in self._texts:
            found, at = 0, -1
            while (at := text.find(wanted, at + 1)) >= 0:
                found += 1
            counts.append(found)
        return counts
