"""The person's breakpoints and probes in one text. They are marks on lines, and never part of the file."""

import keyword
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from workbench.core.next_edit.text import Edit

_NAME = re.compile(r"(?<![\w$])(?!\d)[\w$]+")
# Strings, but for f-strings, and comments.
_NOT_CODE = re.compile(r"""(?<![fF])(?:("{3}|'{3}).*?(?:\1|$)|(["']).*?\2)|(?:#|//) .*""")
_OWNERS = re.compile(r"(?:[\w$]+(?:\[[^][]*\])*(?:\??\.|->))*\Z")
_KEYWORDS = {
    *keyword.kwlist,
    "const",
    "let",
    "var",
    "function",
    "export",
    "new",
    "of",
    "throw",
    "mut",
    "func",
    "fn",
}
_TARGET_END = re.compile(r"(?<![=!<>])(?:[-+*/%|&^:]|//|\*\*|\?\?)?=(?![=>])")
_NO_STEP = re.compile(r"\s*(?:[]})@]|(?:export |async )*(?:def|class|function)\b)")
_OPENS_BLOCK = re.compile(
    r"\b(?:def|function|func|fn|for|as|catch)\b|=>|^\s*(?:async )?(?!if|while)\w+\(.*\{$"
)


class EditorPoint(NamedTuple):
    row: int
    # Empty for a breakpoint.
    expr: str = ""


def moved(points: Sequence[EditorPoint], row_now: Callable[[int], int]) -> list[EditorPoint]:
    return list(dict.fromkeys(point._replace(row=row_now(point.row)) for point in points))


def followed(points: Sequence[EditorPoint], edit: Edit) -> list[EditorPoint]:
    """A point on a line that is deleted or rewritten stays where that line was."""

    def row_now(row: int) -> int:
        return row + edit.new_end[0] - edit.end[0] if (row, 0) >= edit.end else min(row, edit.new_end[0])

    return moved(points, row_now)


def name_at(line: str, column: int) -> str:
    """The name at or nearest after the column, with what it belongs to: `cart.total` for `total`."""
    code = _NOT_CODE.sub(lambda found: " " * len(found[0]), line[:2000])
    names = [found for found in _NAME.finditer(code) if found[0] not in _KEYWORDS]
    for found in [each for each in names if each.end() >= column] + names[::-1]:
        owners = _OWNERS.search(code, 0, found.start())
        start = owners.start() if owners else found.start()
        # The value of a function says nothing, but that of a method's object does.
        name = (
            line[start : found.start()].rstrip("?.->")
            if code[found.end() :][:1] == "("
            else line[start : found.end()]
        )
        if name and code[:start][-1:] != ".":
            return name
    return ""


def row_with_value(lines: Sequence[str], row: int, expr: str) -> int | None:
    """A probe is read before its line runs. If this line sets `expr`, give the next that runs, or None."""
    line = lines[row].rstrip()
    whole = re.compile(rf"(?<![\w$.]){re.escape(expr)}(?![\w$.[(])")
    opens = line.endswith((":", "{")) and bool(_OPENS_BLOCK.search(line))
    target = _TARGET_END.search(line)
    assigns = target is not None and "(" not in line[: target.start()].lstrip()[1:]
    if not whole.search(line if opens else line[: target.start()] if target and assigns else ""):
        return row
    depth, unclosed = _indent(line), 0
    for number, text in enumerate(lines[row : row + 200], row):
        is_code = text.strip() and not text.lstrip().startswith(("#", "//", '"""', "."))
        if number > row and is_code and (opens or unclosed <= 0):
            fits = _indent(text) > depth if opens else _indent(text) == depth
            return number if fits and not _NO_STEP.match(text) else None
        unclosed += sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))
    return None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
