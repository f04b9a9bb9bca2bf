"""Building the syntax that the watcher adds, and walking the syntax that it adds to."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any, TypeVar

# Rewritten code reaches our modules through constants, which `loading` swaps for the modules themselves.
# So it needs no name in any namespace, and can never be saved as a .pyc file.
EVENTS = "\0workbench events"
RECORDER = "\0workbench recorder"

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
WITHS = (ast.With, ast.AsyncWith)
# The parameter by which a probe's own lambda is known once it is compiled.
PROBE_MARK = "_workbench_probe"
Function = Any
LOAD = ast.Load()
# These compile a function's bytecode, and would refuse ours.
_COMPILERS = {"jit", "njit", "vectorize", "guvectorize", "cfunc", "jitclass", "stencil", "overload_method"}

N = TypeVar("N", bound=ast.AST)


def place_of(node: Any) -> dict[str, Any]:
    """An empty span at the node's start, so that added code brings no new line to coverage or a debugger."""
    line, column = node.lineno, node.col_offset
    return {"lineno": line, "end_lineno": line, "col_offset": column, "end_col_offset": column}


def call(module: str, function: str, at: dict[str, Any], *arguments: Any) -> ast.Call:
    hook = ast.Attribute(ast.Constant(module, **at), function, LOAD, **at)
    given = [each if isinstance(each, ast.expr) else ast.Constant(each, **at) for each in arguments]
    return ast.Call(hook, given, [], **at)


def statement(module: str, function: str, at: dict[str, Any], *arguments: Any) -> ast.stmt:
    return ast.Expr(call(module, function, at, *arguments), **at)


def guarded(body: list[ast.stmt], raising: ast.stmt, leaving: ast.stmt, at: dict[str, Any]) -> ast.stmt:
    handler = ast.ExceptHandler(None, None, [raising, ast.Raise(None, None, **at)], **at)
    return ast.Try(body or [ast.Pass(**at)], [handler], [], [leaving], **at)


def is_added(node: ast.AST) -> bool:
    return getattr(node, "added", False)


def added(node: N) -> N:
    node.added = True  # type: ignore[attr-defined]
    return node


def preamble_length(owner: Any) -> int:
    """How many statements must stay first: a docstring, and imports from `__future__`."""
    if not isinstance(owner, (ast.Module, ast.ClassDef, *FUNCTIONS)):
        return 0
    length = 0 if ast.get_docstring(owner, clean=False) is None else 1
    for node in owner.body[length:]:
        if not (isinstance(node, ast.ImportFrom) and node.module == "__future__"):
            break
        length += 1
    return length


def blocks(node: Any) -> Iterator[list[ast.stmt]]:
    for field in ("body", "handlers", "cases", "orelse", "finalbody"):
        parts = getattr(node, field, None)
        if parts and field in ("handlers", "cases"):
            yield from (part.body for part in parts)
        elif parts:
            yield parts


def functions(node: Any, prefix: str = "") -> Iterator[tuple[Function, str]]:
    """Each function with its qualified name, which leaves out `<locals>`."""
    for block in blocks(node):
        for child in block:
            named = isinstance(child, (ast.ClassDef, *FUNCTIONS))
            if isinstance(child, FUNCTIONS):
                yield child, prefix + child.name
            yield from functions(child, f"{prefix}{child.name}." if named else prefix)  # type: ignore[attr-defined]


def parameters(function: Function) -> list[str]:
    given = function.args
    listed = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    return [each.arg for each in listed if each is not None]


def compiler_of(node: Any) -> str:
    """The decorator that compiles this function or class to machine code, if any."""
    for decorator in getattr(node, "decorator_list", ()):
        named = decorator.func if isinstance(decorator, ast.Call) else decorator
        name = getattr(named, "attr", None) or getattr(named, "id", "")
        if name in _COMPILERS and getattr(getattr(named, "value", None), "id", "") not in ("np", "jax"):
            return str(name)
    return ""


def names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
