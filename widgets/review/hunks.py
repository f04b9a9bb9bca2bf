"""One file's diff, with a bar beside the current hunk."""

import re
from collections.abc import Sequence

from textual import events
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from workbench.core.views import FileDiff
from workbench.widgets.rows.diffs import diff_lines
from workbench.widgets.rows.lines import BLANK, Line, row, wrap_plain
from workbench.widgets.rows.palette import palette_of


class Hunks(ScrollView, can_focus=False):
    DEFAULT_CSS = "Hunks { overflow: hidden scroll; scrollbar-size-vertical: 1; background: transparent; }"

    def __init__(self, *, selects: bool) -> None:
        super().__init__()
        self._selects = selects
        self._path = ""
        self._notes: Sequence[str] = ()
        self.hunks: list[str] = []
        self.current = 0
        # Each row with the number of its hunk, or -1.
        self._rows: list[tuple[int, Line]] = []

    def show(self, diff: FileDiff, notes: Sequence[str], current: int = 0) -> None:
        self._path, self._notes = diff.path, notes
        self.hunks = re.split(r"\n(?=@@ )", diff.hunks) if diff.hunks else []
        self._lay_out()
        self.scroll_to(y=0, animate=False, immediate=True)
        self.select(current % len(self.hunks) if self.hunks and current < 0 else current)

    def select(self, number: int) -> None:
        self.current = max(0, min(number, len(self.hunks) - 1))
        own = [y for y, (hunk, _) in enumerate(self._rows) if hunk == self.current]
        if own and not self.scroll_offset.y <= own[0] <= own[-1] < self.scroll_offset.y + self.size.height:
            self.scroll_to(y=own[0] - 1 if self.current else 0, animate=False, immediate=True)
        self.refresh()

    def scroll_lines(self, lines: int) -> None:
        """The current hunk is always one in sight, since keys act on it."""
        self.scroll_to(y=self.scroll_offset.y + lines, animate=False, immediate=True)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        top = round(new_value)
        seen = [hunk for hunk, _ in self._rows[top : top + self.size.height] if hunk >= 0]
        if seen and self.current not in seen:
            self.current = seen[0] if self.current < seen[0] else seen[-1]

    @property
    def line(self) -> int:
        """Where the current hunk's first change is in the new text."""
        if not self.hunks:
            return 1
        header, *lines = self.hunks[self.current].split("\n")
        context = next((number for number, line in enumerate(lines) if line[:1] in ("+", "-")), 0)
        return max(1, int(re.findall(r"\+(\d+)", header)[0]) + context)

    def on_resize(self) -> None:
        self._lay_out()

    def on_click(self, event: events.Click) -> None:
        if (spot := event.get_content_offset(self)) and (y := spot.y + self.scroll_offset.y) < len(
            self._rows
        ):
            hunk, _ = self._rows[y]
            self.select(hunk if hunk >= 0 else self.current)

    def _lay_out(self) -> None:
        palette, width = palette_of(self.app), max(20, self.size.width - 2)
        self._rows = [
            (-1, line) for note in self._notes for line in wrap_plain(note, width, palette, palette.muted)
        ]
        spans = re.findall(r"(\d+),(\d+)", self.hunks[-1].partition("\n")[0]) if self.hunks else []
        digits = max((len(str(int(start) + int(length))) for start, length in spans), default=1)
        for number, hunk in enumerate(self.hunks):
            if self._rows:
                self._rows.append((-1, BLANK))
            lines = diff_lines(FileDiff(self._path, hunk), width, palette, headed=False, digits=digits)
            self._rows += [(number, line) for line in lines]
        self.virtual_size = Size(width, len(self._rows))
        self.refresh()

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        hunk, line = self._rows[y] if y < len(self._rows) else (-1, BLANK)
        bar = row(("▌" if self._selects and hunk == self.current else " ", palette_of(self.app).accent))
        strip = Strip.join([bar.strip, line.strip])
        return strip.apply_style(self.rich_style).adjust_cell_length(self.size.width, self.rich_style)
