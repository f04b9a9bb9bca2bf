"""Indentation of code that moves."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from ast_grep_py import SgNode

from workbench.core.syntax import trees

_INDENT = re.compile(r"[ \t]*")
_INDENTS = re.compile(r"^[ \t]*(?=\S)", re.MULTILINE)
_VERBATIM = ("string", "heredoc", "text_block", "block_scalar")


def indent_at(text: str, offset: int) -> str:
    """That of the line which holds the offset."""
    found = _INDENT.match(text, text.rfind("\n", 0, offset) + 1)
    return found[0] if found else ""


def indent_step(text: str) -> str:
    """The commonest increase from one line to the next."""
    pairs = pairwise(_INDENTS.findall(text))
    steps = Counter(after[len(before) :] for before, after in pairs if after.startswith(before))
    return next((step for step, _ in steps.most_common() if step not in ("", " ")), "")


def restyled(template: str, step: str) -> str:
    """The template, indented in a file's own steps."""
    own = indent_step(template)
    if not (own and step):
        return template
    return _INDENTS.sub(lambda indent: indent[0].replace(own, step), template)


def shifted(text: str, start: int, end: int, nodes: Sequence[SgNode], old: str, new: str) -> str:
    """`text[start:end]` with `new` for the indentation `old`, except inside the strings of `nodes`."""
    if old == new or "\n" not in text[start:end]:
        return text[start:end]
    strings = _multiline_strings(nodes)
    lines, offset = text[start:end].split("\n"), start
    for index, line in enumerate(list(lines)):
        blank = not line.strip() and index < len(lines) - 1
        if index and not blank and not any(first < offset < last for first, last in strings):
            lines[index] = new + line[len(old) :] if line.startswith(old) else line
        offset += len(line) + 1
    return "\n".join(lines)


def _multiline_strings(nodes: Sequence[SgNode]) -> list[trees.Span]:
    found, pending = [], list(nodes)
    for node in pending:
        if node.range().start.line < node.range().end.line:
            kind = node.kind()
            if kind != "concatenated_string" and any(word in kind for word in _VERBATIM):
                found.append(trees.span(node))
            else:
                pending += node.children()
    return found
