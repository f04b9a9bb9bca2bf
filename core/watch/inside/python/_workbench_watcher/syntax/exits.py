"""Noticing an exception that a `with` or a `finally` ends, which no handler sees."""

from __future__ import annotations

import ast
from copy import copy
from typing import Any

from . import nodes
from .nodes import RECORDER, WITHS

# Python compiles no more than 20 nested blocks, and a recording and a trace put some around each function.
_MOST_BLOCKS = 14


def blocks_opened(node: Any) -> int:
    """At most, around any of its statements."""
    if isinstance(node, WITHS):
        return len(node.items)
    if hasattr(node, "handlers"):
        return 1 if nodes.is_added(node) else 2 + bool(node.finalbody)
    return isinstance(node, (ast.For, ast.AsyncFor, ast.While))


def _depth(node: Any) -> int:
    if isinstance(node, (ast.ClassDef, *nodes.FUNCTIONS)):
        return 0
    inside = (_depth(child) for block in nodes.blocks(node) for child in block)
    return blocks_opened(node) + max(inside, default=0)


def has_exit(node: Any) -> bool:
    return isinstance(node, WITHS) or bool(getattr(node, "finalbody", None))


def has_room(node: Any, open_blocks: int) -> bool:
    return open_blocks + _depth(node) + blocks_opened(node) + 2 <= _MOST_BLOCKS


def watched(node: Any, site: str) -> ast.stmt:
    at = nodes.place_of(node)

    def noting(body: list[ast.stmt]) -> list[ast.stmt]:
        handler = [nodes.statement(RECORDER, "meeting_exit", at, site), ast.Raise(None, None, **at)]
        return [nodes.added(ast.Try(body, [ast.ExceptHandler(None, None, handler, **at)], [], [], **at))]

    if isinstance(node, WITHS):
        # One item may end what a later one raises, as in `with suppress(OSError), open(path)`.
        body = node.body
        for item in reversed(node.items):
            inner = copy(node)
            inner.items, inner.body = [item], noting(body)
            body = [inner]
    else:
        inner = copy(node)
        inner.finalbody = []
        body = [ast.Try(noting([inner] if node.handlers else node.body), [], [], node.finalbody, **at)]
    return nodes.added(ast.Try(body, [], [], [nodes.statement(RECORDER, "past_exit", at, site)], **at))
