"""Colours for the rows in view: from a syntax tree where Textual has a grammar, and else from Pygments."""

import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from rich.style import Style
from rich.text import Span
from textual._tree_sitter import get_language
from textual.widgets import TextArea
from tree_sitter import Language, Parser, Query, QueryCursor

from workbench.core.next_edit.text import Edit
from workbench.core.syntax.languages import suffixes
from workbench.widgets.editor.document import visible
from workbench.widgets.rows.highlighting import HIGHLIGHTED_LINE, highlight

PARSED_CHARACTERS = 1_000_000
# A parse that takes longer waits for a pause in typing.
QUICK_PARSE_SECONDS = 0.003
LEXED_ROWS_ABOVE = 40

# The languages for which Textual has a grammar that colours well.
_PARSED = ("python", "javascript", "json", "toml", "css", "html", "rust", "go", "java", "bash")
_CAPTURES = {
    "cyan": "type class function.builtin",
    "blue": "function method tag json.label toml.type css.property",
    "magenta": "keyword conditional repeat exception include",
    "yellow": "number float boolean constant.builtin json.null",
    "green": "string",
    "italic bright_black": "comment",
}
_GRAMMARS = {suffix: name for name in _PARSED for suffix in suffixes(name)}
_STYLES = {name: Style.parse(style) for style, names in _CAPTURES.items() for name in names.split()}

Colours = dict[int, list[Span]]


class LexedSyntax:
    behind = False

    def __init__(self, path: Path, lines: Sequence[str]) -> None:
        self._path, self._lines = str(path), lines
        highlight("", path=self._path)

    def edited(self, edit: Edit, old: list[str]) -> None:
        pass

    def catch_up(self) -> None:
        pass

    def colours(self, rows: range) -> Colours:
        first = max(0, rows.start - LEXED_ROWS_ABOVE)
        # After a blank line, an unindented one is unlikely to be inside a string or a comment.
        starts = (row for row in range(rows.start, first, -1) if self._starts_afresh(row))
        first = next(starts, first)
        code = "\n".join(visible(line[:HIGHLIGHTED_LINE]) for line in self._lines[first : rows.stop])
        return {row: text.spans for row, text in enumerate(highlight(code, path=self._path), first)}

    def _starts_afresh(self, row: int) -> bool:
        return row < len(self._lines) and not self._lines[row - 1] and self._lines[row][:1].isalpha()


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


@cache
def _query(grammar: str, language: Language) -> Query:
    return Query(language, TextArea._get_builtin_highlight_query(grammar))


class ParsedSyntax:
    def __init__(self, grammar: str, language: Language, lines: Sequence[str]) -> None:
        self._lines, self._parser, self._query = lines, Parser(language), _query(grammar, language)
        self._source = _bytes("\n".join(lines))
        started = time.perf_counter()
        self._tree = self._parser.parse(self._source)
        self._slow = time.perf_counter() - started > QUICK_PARSE_SECONDS
        self.behind = False

    def edited(self, edit: Edit, old: list[str]) -> None:
        """Moves the tree's nodes, which keeps the colours nearly right until it is parsed again."""
        (row, column), (end_row, end_column), (new_row, new_column) = edit.start, edit.end, edit.new_end
        above = len(_bytes("\n".join(self._lines[:row]))) + 1 if row else 0
        before = len(_bytes(old[0][:column]))
        old_end = above + len(_bytes("\n".join([*old[:-1], old[-1][:end_column]])))
        self._source = self._source[: above + before] + _bytes(edit.text) + self._source[old_end:]
        self._tree.edit(
            start_byte=above + before,
            old_end_byte=old_end,
            new_end_byte=above + before + len(_bytes(edit.text)),
            start_point=(row, before),
            old_end_point=(end_row, len(_bytes(old[-1][:end_column]))),
            new_end_point=(new_row, len(_bytes(self._lines[new_row][:new_column]))),
        )
        self.behind = True

    def catch_up(self) -> None:
        started = time.perf_counter()
        self._tree, self.behind = self._parser.parse(self._source, self._tree), False
        self._slow = time.perf_counter() - started > QUICK_PARSE_SECONDS

    def colours(self, rows: range) -> Colours:
        if self.behind and not self._slow:
            self.catch_up()
        cursor = QueryCursor(self._query)
        cursor.set_point_range((rows.start, 0), (rows.stop, 0))
        found: Colours = {row: [] for row in rows}
        for name, nodes in sorted(cursor.captures(self._tree.root_node).items()):
            style = _STYLES.get(name) or _STYLES.get(name.partition(".")[0])
            for node in nodes if style else ():
                (top, left), (bottom, right) = node.start_point, node.end_point
                for row in range(max(top, rows.start), min(bottom + 1, rows.stop, len(self._lines))):
                    line = self._lines[row]
                    start = _column(line, left) if row == top else 0
                    stop = _column(line, right) if row == bottom else len(line)
                    found[row].append(Span(start, stop, style or ""))
        return {row: sorted(spans, key=lambda span: (span.start, -span.end)) for row, spans in found.items()}


def _column(line: str, offset: int) -> int:
    return offset if line.isascii() else len(_bytes(line)[:offset].decode(errors="ignore"))


def syntax_for(path: Path, lines: Sequence[str]) -> LexedSyntax | ParsedSyntax:
    """Slow the first time for each language. It goes on reading `lines`, which must change in place."""
    grammar = _GRAMMARS.get(path.suffix.lower(), "")
    parsable = sum(map(len, lines)) <= PARSED_CHARACTERS and max(map(len, lines)) <= 5 * HIGHLIGHTED_LINE
    language = get_language(grammar) if grammar and parsable else None
    return ParsedSyntax(grammar, language, lines) if language else LexedSyntax(path, lines)
