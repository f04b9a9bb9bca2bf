"""Decides where a rewrite needs parentheses by parsing it, so no table of precedence is kept."""

from ast_grep_py import SgNode

from workbench.core.syntax import trees
from workbench.core.syntax.languages import Language

_GROUPS = ("parenthesized_expression", "parenthesized_statements", "parens")
# In most places these are invalid or easily misread without their parentheses.
_KEEPS_ITS_GROUP = ("named_expression", "yield", "assignment_expression")
_BRACKETS = ("(", "[", "{")
_LOGICAL = {"??", "||", "&&"}


def is_group(node: SgNode) -> bool:
    """Swift calls one a tuple."""
    children = node.children()
    return (node.kind() in _GROUPS or node.kind() == "tuple_expression") and len(children) == 3


def ungrouped(node: SgNode) -> SgNode:
    while is_group(node) and node.children()[1].kind() not in _KEEPS_ITS_GROUP:
        node = node.children()[1]
    return node


def holds_together(root: SgNode, start: int, end: int, language: Language, kind: str) -> bool:
    """Whether the code in a span, which is a `kind` by itself, is still one piece where it now stands."""
    node = trees.node_at(root, start, end)
    if node is None or node.kind() == "ERROR" or (kind == "object" and node.kind() == "statement_block"):
        return False
    if language.name == "python":
        return not (_breaks_its_line(node) or _is_loose_operand(node))
    if language.name in ("javascript", "typescript", "tsx"):
        return not (_is_barred_mixture(node) or _reads_as_a_block(node))
    return not (language.name == "rust" and _is_open_cast(node))


def _is_open_cast(node: SgNode) -> bool:
    """tree-sitter accepts `a as i32.abs()` and `a as i32 < b`, which Rust does not."""
    after = node.next()
    return node.kind() == "type_cast_expression" and bool(
        after and after.text() in (".", "[", "?", "<", "<<")
    )


def is_grouped(root: SgNode, start: int, end: int) -> bool:
    """Whether parentheses put around this span do group it, as they would not in a string."""
    node = trees.node_at(root, start, end)
    return node is not None and (is_group(node) or node.kind() == "tuple") and not trees.faults(node)


def _breaks_its_line(node: SgNode) -> bool:
    text = node.text()
    if "\n" not in text or trees.python_fault(f"({text})") or not trees.python_fault(text):
        return False
    start = trees.span(node)[0]
    return not any(
        child.kind() in _BRACKETS and trees.span(child)[0] < start
        for ancestor in node.ancestors()
        for child in ancestor.children()[:2]
    )


def _is_loose_operand(node: SgNode) -> bool:
    """tree-sitter accepts `a + lambda: b` and `a if b else c if d else e` grouped to the left."""
    parent = node.parent()
    if parent is None or node.kind() not in ("lambda", "conditional_expression", "not_operator"):
        return False
    # In `-not a` it takes the sign for a fault that stands before the statement.
    if any((before := each.prev()) and before.kind() == "ERROR" for each in (node, *node.ancestors())):
        return True
    if node.kind() == "not_operator":
        return parent.kind() in ("binary_operator", "unary_operator", "comparison_operator")
    return parent.kind().endswith("_operator") or (
        parent.kind() == "conditional_expression" and bool(node.next())
    )


def _reads_as_a_block(node: SgNode) -> bool:
    """An object that opens a statement or an arrow function's body."""
    if node.kind() != "object":
        return False
    while node.prev() is None and (parent := node.parent()):
        if (node := parent).kind() == "expression_statement":
            return True
    before = node.prev()
    return before is not None and before.kind() == "=>"


def _is_barred_mixture(node: SgNode) -> bool:
    """tree-sitter accepts `-a ** b` and `a ?? b || c`, which JavaScript does not."""
    parent = node.parent()
    if parent is None or parent.kind() != "binary_expression":
        return False
    inner, outer = _operator(node), _operator(parent)
    if outer == "**":
        return node.kind() in ("unary_expression", "await_expression") and node.prev() is None
    return inner != outer and {inner, outer} <= _LOGICAL and "??" in (inner, outer)


def _operator(node: SgNode) -> str:
    operator = node.field("operator")
    return operator.text() if operator else ""
