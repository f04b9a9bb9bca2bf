"""Parsing source, and questions about its syntax tree. Offsets count characters."""

import ast
import warnings
from bisect import bisect_right
from collections.abc import Iterator

from ast_grep_py import SgNode, SgRoot

from workbench.core.plaintext import encodable
from workbench.core.syntax.languages import Language

Span = tuple[int, int]

# Nodes that may be empty. Any other empty one was made up by the parser, in place of something absent.
_MAY_BE_EMPTY = ("content", "fragment", "body", "text", "continuation")


def parse(text: str, language: Language) -> SgNode:
    return SgRoot(encodable(text), language.name).root()


def span(node: SgNode) -> Span:
    found = node.range()
    return found.start.index, found.end.index


def named_children(node: SgNode) -> list[SgNode]:
    return [child for child in node.children() if child.is_named()]


def of_kinds(node: SgNode, *kinds: str) -> list[SgNode]:
    return node.find_all({"rule": {"any": [{"kind": kind} for kind in kinds]}})


def faults(root: SgNode) -> list[SgNode]:
    empty = root.find_all({"rule": {"pattern": "$$ANY", "not": {"regex": "(?s)."}}})
    absent = [node for node in empty if node.parent() and not node.kind().endswith(_MAY_BE_EMPTY)]
    return root.find_all(kind="ERROR") + absent


def covering(root: SgNode, start: int, end: int) -> list[SgNode]:
    """The nodes that hold a span, outermost first."""
    nodes = [root]
    while children := nodes[-1].children():
        index = bisect_right(children, start, key=lambda child: span(child)[0]) - 1
        if index < 0 or span(children[index])[1] < end:
            break
        nodes.append(children[index])
    return nodes


def node_at(root: SgNode, start: int, end: int) -> SgNode | None:
    """The innermost named node with exactly this span."""
    nodes = reversed(covering(root, start, end))
    return next((node for node in nodes if node.is_named() and span(node) == (start, end)), None)


def tokens(node: SgNode, whole: frozenset[Span] = frozenset()) -> Iterator[SgNode]:
    """The leaves, in order. A comment counts as one, and so does a node whose span is in `whole`."""
    pending = [node]
    while pending:
        node = pending.pop()
        start, end = span(node)
        if not (node.is_leaf() or (start, end) in whole or "comment" in node.kind()):
            pending += reversed(node.children())
        elif end > start:
            yield node


def python_fault(text: str) -> SyntaxError | None:
    """tree-sitter lets through much that Python does not, such as wrong indentation."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(encodable(text))
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):
        pass
    return None
