"""Checks that a change leaves the structure of the code around it as it was.

Both of these still parse: two statements in place of `b()` in `if (a) b()`, of which only the first is
conditional, and none, after which the next statement becomes the body.
"""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from workbench.core.syntax import trees

_CONTROL = re.compile(r"(if|while|do|for|for_in|foreach|enhanced_for|using|lock)_statement|for_range_loop")


def statement_of(node: SgNode) -> SgNode:
    """The statement that is nothing but this expression, or else the node itself."""
    parent = node.parent()
    alone = parent and parent.kind() == "expression_statement" and len(parent.named_children()) == 1
    return parent if parent and alone else node


def is_bare_body(statement: SgNode) -> bool:
    """Whether it is all that an `if` or a loop controls, with no braces around it."""
    parent = statement.parent()
    if parent is None or not statement.kind().endswith("statement") or statement.text().startswith("{"):
        return False
    if parent.kind() == "else_clause":
        return True
    bodies = filter(None, map(parent.field, ("body", "consequence", "alternative")))
    return bool(_CONTROL.fullmatch(parent.kind())) and trees.span(statement) in map(trees.span, bodies)


def neighbours(node: SgNode, start: int, end: int) -> Iterator[SgNode]:
    """The nearest token on each side of a node, outside the span that changes."""
    for step, edge in ((SgNode.prev, -1), (SgNode.next, 0)):
        for holder in (node, *node.ancestors()):
            token = step(holder)
            while token and (not _is_code(token) or start <= trees.span(token)[0] < end):
                token = step(token)
            if token:
                while children := list(filter(_is_code, token.children())):
                    token = children[edge]
                yield token
                break


def _is_code(node: SgNode) -> bool:
    return "comment" not in node.kind() and bool(node.text().strip())


def keeps_its_place(token: SgNode, root: SgNode, start: int) -> bool:
    """Whether a token of the old tree, now at `start`, is as deep in the new one."""
    place = (start, start + len(token.text()))
    holders = trees.covering(root, *place)
    return trees.span(holders[-1]) == place and len(holders) == len(token.ancestors()) + 1


def stays_inside(statement: SgNode, root: SgNode, start: int, code: str) -> bool:
    """Whether all of `code`, which took the place of `statement`, is in what held that."""
    inner = re.fullmatch(r"(?:\s*(?:#|//).*\n)*\s*((?s:.*?))(?:\s++(?:#|//).*+|;)*+\s*", code)
    if not (inner and inner[1]):
        return True
    return len(trees.covering(root, start + inner.start(1), start + inner.end(1))) >= len(
        statement.ancestors()
    )
