"""One row of the editor on the screen, and the rows that a suggestion adds."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.text import Span, Text
from textual.strip import Strip

from workbench.core.next_edit.text import Edit, edit_between
from workbench.core.workspace.alignment import differences
from workbench.widgets.editor.document import TAB_COLUMNS, visible
from workbench.widgets.rows.palette import Palette

_SIGNS = {"value": "", "probe": "", "assertion": "✗", "error": "●", "warning": "▲", "info": "·"}


class Mark(NamedTuple):
    """A value, a probe that has none yet, or a diagnostic."""

    kind: Literal["value", "probe", "assertion", "error", "warning", "info"]
    text: str

    def style(self, palette: Palette) -> Style:
        if self.kind in ("probe", "info"):
            return palette.muted
        return {"value": palette.accent, "warning": palette.warning}.get(self.kind, palette.error)

    def __str__(self) -> str:
        return f"{_SIGNS[self.kind] or '◂'} {self.text}"


class Row(NamedTuple):
    # The document's row. None for one that is only suggested.
    number: int | None
    text: str
    spans: tuple[Span, ...] = ()
    sign: Literal["", "+", "-"] = ""
    # Suggested text, and the column where it stands.
    ghost: str = ""
    ghost_at: int = 0
    marks: tuple[Mark, ...] = ()
    cursor: int | None = None
    has_breakpoint: bool = False
    has_probe: bool = False
    # Whether the debugger is stopped on it.
    is_stop: bool = False


class Preview(NamedTuple):
    """`rows` stand in place of the document's rows `replaced`."""

    replaced: range = range(0)
    rows: Sequence[Row] = ()

    @property
    def extra(self) -> int:
        return len(self.rows) - len(self.replaced)

    def row_at(self, y: int) -> Row | int:
        inside = y - self.replaced.start
        return y if inside < 0 else self.rows[inside] if inside < len(self.rows) else y - self.extra

    def y_of(self, number: int) -> int:
        if number in self.replaced:
            return self.replaced.start + [row.number for row in self.rows].index(number)
        return number if number < self.replaced.start else number + self.extra


def preview_of(edit: Edit, lines: Sequence[str]) -> Preview:
    top, column = edit.start
    old, new = edit.old_lines(lines), edit.new_lines(lines)
    first, *more = edit.text.split("\n")
    if edit.is_insertion and not more:
        rows = [Row(top, old[0], ghost=first, ghost_at=column)]
    elif edit.is_insertion:
        rows = [Row(top, old[0][:column], ghost=first or "↵", ghost_at=column)]
        rows += [Row(None, "", ghost=line) for line in more[:-1]]
        rows.append(Row(None, old[0][column:], ghost=more[-1]))
    else:
        rows = [Row(number, line) for number, line in enumerate(old, top)]
        for start, stop, new_start, new_stop in reversed(differences(old, new)):
            removed = [row._replace(sign="-") for row in rows[start:stop]]
            added = [Row(None, line, sign="+") for line in new[new_start:new_stop]]
            rows[start:stop] = _emphasised(removed, added)
    return Preview(range(top, top + len(old)), rows)


def _emphasised(removed: list[Row], added: list[Row]) -> list[Row]:
    if len(removed) != len(added):
        return removed + added
    for index in range(len(removed)):
        edit = edit_between(removed[index].text, added[index].text)
        struck = Span(edit.start[1], edit.end[1], Style(strike=True))
        stressed = Span(edit.start[1], edit.new_end[1], Style(bold=True, underline=True))
        removed[index] = removed[index]._replace(spans=(struck,))
        added[index] = added[index]._replace(spans=(stressed,))
    return removed + added


@lru_cache(maxsize=512)
def draw_row(row: Row, palette: Palette, base: Style, gutter: int, left: int, width: int) -> Strip:
    """`left` columns of the text are scrolled out of view."""
    # Twice what fits is enough, even with combining marks.
    text = Text(visible(row.text[: 2 * (left + width)]), end="")
    for span in row.spans:
        text.stylize(span.style, span.start, span.end)
    cursor = row.cursor
    if row.ghost:
        ghost = (visible(row.ghost), palette.muted + Style(italic=True))
        text = Text.assemble(text[: row.ghost_at], ghost, text[row.ghost_at :], end="")
        cursor = cursor + len(row.ghost) if cursor is not None and cursor > row.ghost_at else cursor
    text.append(" ")
    if cursor is not None:
        text.stylize(Style(reverse=True), cursor, cursor + 1)
    # Up to here the text must stay, so that the cursor can be seen.
    kept = left if cursor is None else cell_len(text.plain[: cursor + 1].expandtabs(TAB_COLUMNS))
    text.expand_tabs(TAB_COLUMNS)
    right = left + width - gutter
    for mark in row.marks[:1]:
        # The value that the person asked for must not be out of sight.
        room = right - min(cell_len(str(mark)) + 1, (width - gutter) // 2)
        if row.has_probe and mark.kind != "probe" and text.cell_len > room > kept:
            text.truncate(room, overflow="ellipsis")
        if text.cell_len < right:
            text.append(f" {mark}", mark.style(palette) + Style(italic=True))
            # A number that is merely cut off would read as another number.
            text.truncate(right, overflow="ellipsis")
    tints = {"+": palette.added, "-": palette.removed, "": Style() if cursor is None else palette.raised}
    if row.is_stop:
        tints[""] = palette.stopped
    body = Strip(text.render(palette.console)).crop_extend(left, right, None)
    return Strip([*_gutter(row, palette, gutter), *body]).apply_style(base + tints[row.sign])


def _gutter(row: Row, palette: Palette, width: int) -> list[Segment]:
    sign = Segment(" ")
    if row.sign:
        sign = Segment(row.sign, palette.success if row.sign == "+" else palette.error)
    elif mark := next((mark for mark in row.marks if _SIGNS[mark.kind]), None):
        sign = Segment(_SIGNS[mark.kind], mark.style(palette))
    number = "" if row.number is None else row.number + 1
    point = Segment("◆" if row.has_probe else " ", palette.accent)
    if row.has_breakpoint:
        point = Segment("■", palette.warning)
    return [
        sign,
        Segment(f"{number:>{width - 3}}", palette.muted if row.cursor is None else palette.bold),
        point,
        Segment("▶" if row.is_stop else " ", palette.warning),
    ]
