"""Reads from JavaScript source what the inspector does not report: function names and `try` blocks."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ast_grep_py import SgNode

from workbench.core.syntax import languages, trees
from workbench.core.syntax.javascript import FUNCTIONS
from workbench.core.watch.javascript.outline import LOOPS, parameters
from workbench.core.workspace.word_search import files_holding

_SUFFIXES = languages.suffixes("javascript", "typescript", "tsx")

# A line and a column, both from 0, as the inspector counts them.
Position = tuple[int, int]


class Function(NamedTuple):
    name: str
    path: Path
    line: int
    entry: Position
    parameters: tuple[str, ...]
    # Its first statement is a loop, so one call can pass the entry many times.
    loops: bool


class Outline:
    def __init__(self, source: str, name: str) -> None:
        self._lines = source.split("\n")
        typed = (each for each in ("tsx", "typescript") if name.endswith(languages.suffixes(each)))
        self._root = trees.parse(source, languages.named(next(typed, "javascript")))
        self.functions = self._root.find_all(any=[{"kind": kind} for kind in FUNCTIONS])
        guarded = (each for each in self._root.find_all(kind="try_statement") if each.field("handler"))
        bodies = [(self._span(body), "try") for each in guarded if (body := each.field("body"))]
        bodies += [(self._span(each), "async" if _is_async(each) else "") for each in self.functions]
        self._bodies = sorted(bodies, reverse=True)

    def start(self, node: SgNode) -> Position:
        return self._span(node)[0]

    def _span(self, node: SgNode) -> tuple[Position, Position]:
        start, end = node.range().start, node.range().end
        return self._position(start.line, start.column), self._position(end.line, end.column)

    def _position(self, line: int, column: int) -> Position:
        text = self._lines[line]
        return line, column if text.isascii() else len(text[:column].encode("utf-16-le", "replace")) // 2

    def catcher(self, at: Position) -> str:
        """What is nearest around a place: `try`, an `async` function, another function (""), or `top`."""
        return next((kind for (start, end), kind in self._bodies if start <= at < end), "top")

    def awaits(self, at: Position) -> bool:
        """Whether the promise of the call at this place is awaited as it is, with no `.catch`."""
        around = (
            each for each in self._root.find_all(kind="await_expression") if ".catch(" not in each.text()
        )
        return any(start <= at < end for start, end in map(self._span, around))


def _is_async(function: SgNode) -> bool:
    return any(child.kind() == "async" for child in function.children())


def find_functions(folders: Sequence[Path], name: str) -> list[Function]:
    """Functions with that name, which may start with its class, object or file: `Cart.add`."""
    found = []
    for path, data in files_holding(folders, _SUFFIXES, name.rpartition(".")[2]):
        outline = Outline(data.decode("utf-8-sig", "replace"), path.name)
        for node in outline.functions:
            if f".{path.stem}.{_qualified_name(node)}".endswith(f".{name}"):
                found.append(_describe(name, path, node, outline))
    return found


def _own_name(node: SgNode) -> str:
    parent = node.parent()
    name = node.field("name")
    if name is None and parent:
        holders = {"variable_declarator": "name", "assignment_expression": "left", "pair": "key"}
        holders |= {"field_definition": "property", "public_field_definition": "name"}
        name = parent.field(holders[parent.kind()]) if parent.kind() in holders else None
    return re.sub(r"\.prototype\b|['\"]", "", name.text()) if name else ""


def _qualified_name(node: SgNode) -> str:
    owners = [each for each in node.ancestors() if each.kind() in ("class_declaration", "class", "object")]
    return ".".join([*filter(None, map(_own_name, reversed(owners))), _own_name(node)])


def _describe(name: str, path: Path, node: SgNode, outline: Outline) -> Function:
    entry = node.field("body") or node
    if entry.kind() == "statement_block":
        # Declarations run no code, and the closing brace is where an empty function returns.
        idle = ("{", "comment", "function_declaration", "generator_function_declaration")
        entry = next(each for each in entry.children() if each.kind() not in idle)
    names = tuple(name.text() for name in parameters(node))
    line = node.range().start.line + 1
    return Function(name, path, line, outline.start(entry), names, entry.kind() in LOOPS)
