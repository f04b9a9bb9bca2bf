"""Text being edited: a view of it, a change to it, and a change that is only suggested. Rows count from 0."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

Spot = tuple[int, int]

REGION_ROWS_AROUND = 5


def spot_after(start: Spot, text: str) -> Spot:
    breaks = text.count("\n")
    return start[0] + breaks, len(text) - text.rfind("\n") - 1 if breaks else start[1] + len(text)


class Edit(NamedTuple):
    start: Spot
    end: Spot
    text: str

    @property
    def new_end(self) -> Spot:
        return spot_after(self.start, self.text)

    @property
    def is_insertion(self) -> bool:
        return self.start == self.end

    def old_lines(self, lines: Sequence[str]) -> list[str]:
        return list(lines[self.start[0] : self.end[0] + 1])

    def new_lines(self, lines: Sequence[str]) -> list[str]:
        before, after = lines[self.start[0]][: self.start[1]], lines[self.end[0]][self.end[1] :]
        return (before + self.text + after).split("\n")

    def applied(self, lines: Sequence[str]) -> list[str]:
        return [*lines[: self.start[0]], *self.new_lines(lines), *lines[self.end[0] + 1 :]]


def edit_between(old: str, new: str, row: int = 0) -> Edit:
    """The one smallest edit that turns `old`, which starts at `row`, into `new`."""
    shortest = min(len(old), len(new))
    head = next((at for at in range(shortest) if old[at] != new[at]), shortest)
    tail = next((at for at in range(shortest - head) if old[~at] != new[~at]), shortest - head)
    start, end = (spot_after((row, 0), old[:at]) for at in (head, len(old) - tail))
    return Edit(start, end, new[head : len(new) - tail])


class Snapshot(NamedTuple):
    path: Path
    lines: tuple[str, ...]
    cursor: Spot
    # Probe values and diagnostics, each with its row.
    notes: tuple[tuple[int, str], ...] = ()

    @property
    def rows(self) -> range:
        """The editable region. It has no blank lines at its edges, which models tend to drop."""
        row = self.cursor[0]
        first, last = max(0, row - REGION_ROWS_AROUND), min(len(self.lines) - 1, row + REGION_ROWS_AROUND)
        while first < row and not self.lines[first].strip():
            first += 1
        while last > row and not self.lines[last].strip():
            last -= 1
        return range(first, last + 1)

    @property
    def region(self) -> str:
        return "\n".join(self.lines[self.rows.start : self.rows.stop])

    @property
    def cursor_offset(self) -> int:
        """The cursor's position, counted from the start of the region."""
        return sum(len(line) + 1 for line in self.lines[self.rows.start : self.cursor[0]]) + self.cursor[1]
