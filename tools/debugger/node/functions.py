"""Finding the project's JavaScript functions by name, which the inspector cannot do."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ast_grep_py import SgNode

from workbench.core.syntax import languages
from workbench.core.syntax.trees import span
from workbench.core.watch.javascript.outline import CLASSES, LOOPS, Outline, given_name, parameters, part
from workbench.core.workspace.word_search import files_holding

_SUFFIXES = languages.suffixes("javascript", "typescript", "tsx")

# A line and a column, both from 0, as the inspector counts them.
Position = tuple[int, int]


class Function(NamedTuple):
    path: Path
    line: int
    entry: Position
    parameters: tuple[str, ...]
    # Its first statement is a loop, so one call can pass the entry many times.
    loops: bool


def find_functions(folders: Sequence[Path], name: str) -> list[Function]:
    """Functions with that name, which may start with its class, object or file: `Cart.add`."""
    wanted = re.sub(r"^(?:module\.exports|exports|this)\.", "", name)
    found = []
    for path, data in files_holding(folders, _SUFFIXES, name.rpartition(".")[2]):
        outline = Outline(data.decode("utf-8-sig", "replace"), path.suffix)
        for piece in outline.functions.pieces:
            if f".{path.stem}.{_qualified_name(piece.node)}".endswith(f".{wanted}"):
                found.append(_describe(path, piece.node, outline))
    return found


def _qualified_name(node: SgNode) -> str:
    owners = [given_name(each) for each in node.ancestors() if each.kind() in (*CLASSES, "object")]
    named = [each for each in reversed(owners) if each not in ("", "module.exports", "default")]
    return ".".join([*named, given_name(node)])


def _describe(path: Path, node: SgNode, outline: Outline) -> Function:
    entry = part(node, "body")
    if entry.kind() == "statement_block":
        # Declarations run no code, and the closing brace is where an empty function returns.
        idle = ("{", "comment", "function_declaration", "generator_function_declaration")
        entry = next(each for each in entry.children() if each.kind() not in idle)
    names = tuple(name.text() for name in parameters(node))
    line = outline.line_of(span(node)[0])
    return Function(path, line, outline.position(span(entry)[0]), names, entry.kind() in LOOPS)
