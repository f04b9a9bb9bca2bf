"""Choosing the functions that a trace names, and rewriting them to report calls and results."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from fnmatch import fnmatchcase
from types import CodeType
from typing import Any

from . import nodes
from .nodes import EVENTS, FUNCTIONS, Function


def defined_names(code: CodeType) -> Iterator[str]:
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield constant.co_name
            yield from defined_names(constant)


def may_apply(trace: dict[str, Any], module: str, is_own: bool) -> bool:
    """A library is searched only for a name that the project does not define, or that names the library."""
    first, dot, _ = trace["name"].partition(".")
    return bool(is_own or trace["anywhere"] or (dot and first in module.split(".")))


def names(pattern: str, modules: list[str], qualified: str) -> bool:
    """`total`, `Cart.total`, `shop.cart.Cart.total`, and `shop.Cart.total` for what a package exports."""
    for module in modules:
        for whole in (f"{module}.{qualified}", f"{module.partition('.')[0]}.{qualified}"):
            parts = whole.split(".")
            # A glob with no dot is for the function's own name: `test*` is not all of `tests.py`.
            starts = range(len(parts)) if "." in pattern else [len(parts) - 1]
            if any(fnmatchcase(".".join(parts[start:]), pattern) for start in starts):
                return True
    return False


def heir(pattern: str, function: Function, qualified: str) -> str:
    """The class in `Child.method`, if this is a method of that name which it could inherit."""
    *owners, name = pattern.split(".")
    is_method = "." in qualified and nodes.parameters(function)[:1] in (["self"], ["cls"])
    return owners[-1] if owners and is_method and name == function.name and owners[-1].isidentifier() else ""


def insert(function: Function, number: int, label: str, owner: str, path: str) -> None:
    start = nodes.preamble_length(function)
    at = nodes.place_of(function.body[start] if function.body[start:] else function)
    _report_returns(function, number)
    body = [*function.body[start:], _returning_nothing(number, function)]
    parameters = nodes.parameters(function)
    trace = (number, label, owner, path, function.lineno, tuple(parameters))
    arguments = [ast.Name(name, nodes.LOAD, **at) for name in parameters]
    header = nodes.place_of(function)
    raising, leaving = (nodes.statement(EVENTS, hook, header, number) for hook in ("raising", "left"))
    function.body[start:] = [
        nodes.statement(EVENTS, "called", at, trace, *arguments),
        nodes.guarded(body, raising, leaving, {**header, **at}),
    ]


def _returning_nothing(number: int, where: Any) -> ast.stmt:
    """An earlier return may have been cancelled, by an exception from its `with` or `finally`."""
    return nodes.added(
        nodes.statement(EVENTS, "returning", nodes.place_of(where), number, where.lineno, None)
    )


def _report_returns(node: Any, number: int) -> None:
    for block in nodes.blocks(node):
        for child in list(block):
            if isinstance(child, ast.Return) and child.value is not None:
                at = nodes.place_of(child)
                child.value = nodes.call(EVENTS, "returning", at, number, child.lineno, child.value)
            elif isinstance(child, ast.Return):
                block.insert(block.index(child), _returning_nothing(number, child))
            elif not isinstance(child, (ast.ClassDef, *FUNCTIONS)):
                _report_returns(child, number)
