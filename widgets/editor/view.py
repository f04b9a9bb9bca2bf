"""How the editor's text is drawn: colours, a gutter, marks at line ends, and a suggestion."""

import re
from collections.abc import Iterable
from itertools import islice

from rich.style import Style
from rich.text import Span
from textual import events
from textual.geometry import Offset, Region, Size
from textual.strip import Strip
from textual.timer import Timer
from textual.widgets import TextArea
from textual.widgets.text_area import DocumentNavigator

from workbench.core.next_edit.text import Edit, Spot
from workbench.core.plaintext import one_line
from workbench.widgets.editor.document import ExactDocument, Unwrapped, cells
from workbench.widgets.editor.points import EditorPoint, followed
from workbench.widgets.editor.rows import Mark, Preview, Row, draw_row, preview_of
from workbench.widgets.editor.syntax import Colours, LexedSyntax, ParsedSyntax
from workbench.widgets.rows.palette import palette_of

REPARSE_SECONDS = 0.25
BRACKET_CHARACTERS = 5000
MARKED_MATCHES = 200


class EditorView(TextArea):
    DEFAULT_CSS = """
    EditorView, EditorView:focus {
        border: none;
        padding: 0;
        background: $background;
        scrollbar-size: 0 1;
    }
    """

    def __init__(self, text: str, *, read_only: bool = False) -> None:
        self._preview = Preview()
        super().__init__(soft_wrap=False, show_line_numbers=True, read_only=read_only, max_checkpoints=1000)
        self.cursor_blink = False
        self.document = ExactDocument(text, self.text_changed)
        self.wrapped_document = Unwrapped(self.document)
        self.navigator = DocumentNavigator(self.wrapped_document)
        self.syntax: LexedSyntax | ParsedSyntax | None = None
        # By row. Both follow their lines through edits.
        self.values: dict[int, Mark] = {}
        self.problems: dict[int, Mark] = {}
        self.points: list[EditorPoint] = []
        self.stop_row: int | None = None
        self.sought: re.Pattern[str] | None = None
        self._colours: Colours = {}
        self._reparsing: Timer | None = None

    @property
    def lines(self) -> list[str]:
        return self.document.lines

    @property
    def gutter_width(self) -> int:
        return max(2, len(str(self.document.line_count))) + 3

    def marks_at(self, row: int) -> tuple[Mark, ...]:
        probed = ", ".join(point.expr for point in self.points if point.row == row and point.expr)
        waiting = (Mark("probe", one_line(probed)),) if probed and row not in self.values else ()
        return waiting + tuple(marks[row] for marks in (self.values, self.problems) if row in marks)

    def text_changed(self, edit: Edit, old: list[str]) -> None:
        self.values, self.problems = _followed(self.values, edit), _followed(self.problems, edit)
        self.points = followed(self.points, edit)
        if self.stop_row is not None:
            self.stop_row = followed([EditorPoint(self.stop_row)], edit)[0].row
        self._colours = {}
        if self.syntax:
            self.syntax.edited(edit, old)
            if self._reparsing:
                self._reparsing.stop()
            self._reparsing = self.set_timer(REPARSE_SECONDS, self._reparse)
        self.refresh()

    def _reparse(self) -> None:
        if self.syntax and self.syntax.behind:
            self.syntax.catch_up()
            self._colours = {}
            self.refresh()

    def show_suggestion(self, edit: Edit | None) -> None:
        self._preview = preview_of(edit, self.lines) if edit else Preview()
        self._refresh_size()
        if edit:
            self.scroll_to_region(
                Region(self.scroll_offset.x, self._preview.replaced.start, 1, len(self._preview.rows)),
                animate=False,
                force=True,
                immediate=True,
            )
            self._reveal_ghost()
            self.scroll_cursor_visible()
        self.refresh()

    def _reveal_ghost(self) -> None:
        first = self._preview.rows[0]
        end = cells(first.text[: first.ghost_at]) + min(cells(first.ghost), self.size.width // 2)
        left = end + self.gutter_width + 1 - self.size.width
        if first.ghost and left > self.scroll_offset.x:
            self.scroll_to(x=left, animate=False, force=True, immediate=True)

    def _refresh_size(self) -> None:
        width, height = self.document.get_size(self.indent_width)
        width = max([width, *(cells(row.text + row.ghost) for row in self._preview.rows)])
        self.virtual_size = Size(width + self.gutter_width + 3, height + self._preview.extra)
        self._refresh_scrollbars()

    def _recompute_cursor_offset(self) -> None:
        x, row = self.wrapped_document.location_to_offset(self.cursor_location)
        self._cursor_offset = (x, self._preview.y_of(row))

    def get_target_document_location(self, event: events.MouseEvent) -> Spot:
        x, y = event.offset + self.scroll_offset
        while isinstance(row := self._preview.row_at(y), Row) and row.number is None:
            y -= 1
        number = row if isinstance(row, int) else row.number or 0
        return self.wrapped_document.offset_to_location(Offset(x - self.gutter_width, number))

    def _yield_character_locations(self, start: Spot) -> Iterable[tuple[str, Spot]]:
        return islice(super()._yield_character_locations(start), BRACKET_CHARACTERS)

    def _yield_character_locations_reverse(self, start: Spot) -> Iterable[tuple[str, Spot]]:
        return islice(super()._yield_character_locations_reverse(start), BRACKET_CHARACTERS)

    def render_lines(self, crop: Region) -> list[Strip]:
        top = self.scroll_offset.y
        rows = range(max(0, top - self._preview.extra), min(top + self.size.height, len(self.lines)))
        if self.syntax and rows and not (rows[0] in self._colours and rows[-1] in self._colours):
            self._colours = self.syntax.colours(rows)
        self._base = self.rich_style
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        row = self._preview.row_at(y + self.scroll_offset.y)
        if isinstance(row, int):
            if row >= len(self.lines):
                return Strip.blank(self.size.width, self._base)
            row = Row(row, self.lines[row])
        if row.number is not None:
            row = self._decorated(row, row.number)
        width = self.scrollable_content_region.width
        return draw_row(row, palette_of(self.app), self._base, self.gutter_width, self.scroll_offset.x, width)

    def _decorated(self, row: Row, number: int) -> Row:
        palette = palette_of(self.app)
        spans = [*self._colours.get(number, ()), *row.spans]
        for match in islice(self.sought.finditer(row.text), MARKED_MATCHES) if self.sought else ():
            spans.append(Span(*match.span(), palette.warning + Style(underline=True)))
        top, bottom = sorted(self.selection)
        if top != bottom and top[0] <= number <= bottom[0]:
            start, stop = (
                top[1] if number == top[0] else 0,
                bottom[1] if number == bottom[0] else len(row.text),
            )
            spans.append(Span(start, stop, palette.highlight))
        elif (bracket := self._matching_bracket_location) and bracket[0] == number:
            spans.append(Span(bracket[1], bracket[1] + 1, Style(bold=True, underline=True)))
        cursor = self.cursor_location[1] if self.has_focus and self.cursor_location[0] == number else None
        marks = () if row.ghost else self.marks_at(number)
        here = [point.expr for point in self.points if point.row == number]
        return row._replace(
            spans=tuple(spans),
            marks=marks,
            cursor=cursor,
            has_breakpoint="" in here,
            has_probe=any(here),
            is_stop=number == self.stop_row,
        )


def _followed(marks: dict[int, Mark], edit: Edit) -> dict[int, Mark]:
    """Move marks with an edit. A mark is dropped when the start of its line is deleted."""
    shift = edit.new_end[0] - edit.end[0]
    if not shift:
        return marks
    kept = {row: mark for row, mark in marks.items() if (row, 0) < edit.start}
    return {row + shift: mark for row, mark in marks.items() if (row, 0) >= edit.end} | kept
