"""Putting probes into a module's syntax tree."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any, NamedTuple

from . import nodes
from .nodes import EVENTS, FUNCTIONS

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Unplaceable(Exception):
    """Says why a probe cannot stand."""


class _Slot(NamedTuple):
    block: list[ast.stmt]
    node: ast.stmt
    owners: tuple[Any, ...]


def insert(tree: ast.Module, number: int, probe: dict[str, Any], lines: list[str]) -> int:
    """Gives the line at which the probe stands."""
    line = _current_line(probe, lines)
    value, condition = _parsed(probe["expr"]), _parsed(probe["condition"] or "True")
    wanted = nodes.names_in(value) | nodes.names_in(condition)
    slot = _slot_for(list(_slots(tree, (tree,))), line, wanted)
    for owner in slot.owners:
        if compiler := nodes.compiler_of(owner):
            raise Unplaceable(f"@{compiler} compiles {owner.name} to machine code")
    inner = _inner_scope(slot.node, line, wanted)
    at = nodes.place_of(inner or slot.node)
    if inner is not None:
        at["lineno"] = at["end_lineno"] = line
    for node in (*ast.walk(value), *ast.walk(condition)):
        vars(node).update(at)
    if inner is not None:
        _insert_in_expression(
            inner, nodes.call(EVENTS, "lazy", at, number, line, *_deferred(at, value, condition))
        )
        return line
    # A lambda cannot see the variables of a class's body.
    if isinstance(slot.node, ast.While) and line >= slot.node.lineno and not _is_in_class_body(slot):
        loop = slot.node
        each_round = nodes.call(EVENTS, "lazy", at, number, loop.lineno, *_deferred(at, value, condition))
        loop.test = ast.copy_location(ast.BoolOp(ast.Or(), [each_round, loop.test]), loop.test)
        return loop.lineno
    added = _statement(number, slot.node.lineno, value, condition if probe["condition"] else None, at)
    slot.block.insert(slot.block.index(slot.node), nodes.added(added))
    return slot.node.lineno


def _current_line(probe: dict[str, Any], lines: list[str]) -> int:
    """After an edit and a reload, the probe follows its line's text."""
    same = [number for number, text in enumerate(lines, 1) if text.strip() == probe["text"]]
    return int(min(same, key=lambda number: abs(number - probe["line"]), default=probe["line"]))


def _parsed(source: str) -> ast.expr:
    try:
        tree = ast.parse(source.strip(), "<probe>", "eval").body
    except SyntaxError as error:
        raise Unplaceable(f"`{source}` is not a Python expression ({error.msg})") from None
    if any(isinstance(node, (ast.Await, ast.Yield, ast.YieldFrom, ast.NamedExpr)) for node in ast.walk(tree)):
        raise Unplaceable("await, yield and := in a probe would change the program")
    return tree


def _slots(node: Any, owners: tuple[Any, ...]) -> Iterator[_Slot]:
    for block in nodes.blocks(node):
        skipped = nodes.preamble_length(node) if block is getattr(node, "body", None) else 0
        for child in block[skipped:]:
            if not nodes.is_added(child):
                if not isinstance(child, (ast.Global, ast.Nonlocal)):
                    yield _Slot(block, child, owners)
                yield from _slots(child, (*owners, child))


def _slot_for(slots: list[_Slot], line: int, wanted: set[str]) -> _Slot:
    def first_inside(owner: ast.stmt) -> _Slot | None:
        return next((slot for slot in slots if slot.owners[-1] is owner), None)

    for slot in slots:
        node = slot.node
        inside = first_inside(node) if node.lineno <= line <= (node.end_lineno or 0) else None
        header_end = node.end_lineno or 0
        if inside:
            header_end = max([node.lineno, *(part.end_lineno or 0 for part in _header(node))])
        if node.lineno <= line <= header_end:
            # On `def f(x):` or `for x in xs:`, whoever asks for `x` means the body.
            if inside and (isinstance(node, FUNCTIONS) or wanted & _bound_by_header(node)):
                return inside
            return slot
        if node.lineno > line:
            around = [owner for owner in _owners_at(slots, line) if isinstance(owner, FUNCTIONS)]
            if around and around[-1] not in slot.owners:
                break
            return (isinstance(node, FUNCTIONS) and line >= _first_line(node) and first_inside(node)) or slot
    raise Unplaceable(f"no statement stands at line {line} or after it in its function")


def _first_line(function: Any) -> int:
    return int(min(each.lineno for each in (function, *function.decorator_list)))


def _owners_at(slots: list[_Slot], line: int) -> list[ast.stmt]:
    return [slot.node for slot in slots if slot.node.lineno <= line <= (slot.node.end_lineno or 0)]


def _header(node: ast.stmt) -> Iterator[ast.expr]:
    """The expressions of a statement, without those of its blocks."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr):
            yield child
        elif isinstance(child, ast.withitem):
            yield from filter(None, (child.context_expr, child.optional_vars))


def _bound_by_header(node: ast.stmt) -> set[str]:
    targets = [getattr(node, "target", None), *(item.optional_vars for item in getattr(node, "items", ()))]
    return {name for target in targets if target is not None for name in nodes.names_in(target)}


def _inner_scope(statement: ast.stmt, line: int, wanted: set[str]) -> Any:
    """The innermost lambda or comprehension on the line that binds a name of the probe."""
    found: Any = None
    for node in (inner for part in _header(statement) for inner in ast.walk(part)):
        if isinstance(node, ast.Lambda):
            bound = set(nodes.parameters(node))
        elif isinstance(node, _COMPREHENSIONS):
            bound = {name for loop in node.generators for name in nodes.names_in(loop.target)}
        else:
            continue
        if bound & wanted and node.lineno <= line <= (node.end_lineno or 0):
            found = node
    return found


def _is_in_class_body(slot: _Slot) -> bool:
    scopes = [each for each in slot.owners if isinstance(each, (ast.ClassDef, *FUNCTIONS))]
    return bool(scopes) and isinstance(scopes[-1], ast.ClassDef)


def _deferred(at: dict[str, Any], *bodies: ast.expr) -> list[ast.expr]:
    marked = ast.arguments([], [], ast.arg(nodes.PROBE_MARK, **at), [], [], None, [])
    return [ast.Lambda(marked, body, **at) for body in bodies]


def _insert_in_expression(scope: Any, probe: ast.expr) -> None:
    at = nodes.place_of(probe)
    if isinstance(scope, ast.Lambda):
        scope.body = ast.BoolOp(ast.Or(), [probe, scope.body], **at)
        return
    # Before the filters if the probe is on one of their lines, else just before the element.
    filters = scope.generators[-1].ifs
    on_filter = any(each.lineno == probe.lineno for each in filters) and scope.lineno != probe.lineno
    filters.insert(0 if on_filter else len(filters), ast.UnaryOp(ast.Not(), probe, **at))


def _statement(
    number: int, line: int, value: ast.expr, condition: ast.expr | None, at: dict[str, Any]
) -> ast.stmt:
    parts = (node for part in (value, condition) if part for node in ast.walk(part))
    # The expression may call watched code, or even reach this probe again.
    holds = any(isinstance(node, (ast.Call, ast.Attribute)) for node in parts)
    body = [nodes.statement(EVENTS, "hit", at, number, line, value, holds)]
    # Where branches meet, Python leaves a jump with no line, and a debugger would stop at this line again.
    meeting = ast.Pass(**at)
    if condition is not None:
        body = [ast.If(condition, body, [nodes.statement(EVENTS, "passed", at, number)], **at), meeting]
    failure = ast.Attribute(ast.Constant(EVENTS, **at), "Failure", nodes.LOAD, **at)
    failed = nodes.statement(EVENTS, "failed", at, number, line, holds)
    attempt = ast.Try(body, [ast.ExceptHandler(failure, None, [failed], **at)], [], [], **at)
    if not holds:
        return attempt
    held = ast.Try([attempt, meeting], [], [], [nodes.statement(EVENTS, "release", at)], **at)
    return ast.If(nodes.call(EVENTS, "hold", at), [held, meeting], [], **at)
