"""Finding coroutines and generators, on which debugpy's function breakpoints never fire."""

import ast
import contextlib
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from workbench.core.workspace.word_search import files_holding

Definition = ast.FunctionDef | ast.AsyncFunctionDef


class Definitions(NamedTuple):
    # The first statement of each coroutine or generator with the name.
    resumable: list[tuple[Path, int]]
    has_plain: bool
    files: set[Path]


def find_definitions(folders: Sequence[Path], name: str) -> Definitions:
    resumable, has_plain, files = [], False, set()
    for path, data in files_holding(folders, (".py",), f"def {name}"):
        with (
            contextlib.suppress(SyntaxError, ValueError, RecursionError),
            warnings.catch_warnings(action="ignore"),
        ):
            for node in ast.walk(ast.parse(data)):
                if not isinstance(node, Definition) or node.name != name:
                    continue
                files.add(path)
                yields = any(isinstance(each, ast.Yield | ast.YieldFrom) for each in _own_nodes(node))
                if yields or isinstance(node, ast.AsyncFunctionDef):
                    body = node.body if ast.get_docstring(node) is None else node.body[1:]
                    running = [each for each in body if not isinstance(each, ast.Global | ast.Nonlocal)]
                    resumable.append((path, (running or node.body)[0].lineno))
                else:
                    has_plain = True
    return Definitions(resumable, has_plain, files)


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, Definition | ast.Lambda):
            yield child
            yield from _own_nodes(child)
