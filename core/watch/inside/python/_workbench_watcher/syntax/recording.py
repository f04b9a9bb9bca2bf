"""Rewriting a module so that it records its calls, assignments, branches and exceptions."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

from . import exits, nodes
from .nodes import FUNCTIONS, LOAD, RECORDER, WITHS, Function

_SILENT = (ast.Global, ast.Nonlocal, ast.Import, ast.ImportFrom)
_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue, ast.Pass)
_LOOPS = (ast.For, ast.AsyncFor)
# Code in these runs in a frame of its own, or is a statement of its own.
_NOT_LOOKED_INTO = (ast.stmt, ast.Lambda, ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp)


class Rewriter:
    """`sites` lists each place that reports: kind, line, last line, its function's site, and names."""

    def __init__(self, file_id: str, chosen: set[int] | None, has_walrus: bool) -> None:
        self.sites: list[list[Any]] = []
        # What is not recorded, and why.
        self.gaps: list[str] = []
        self._file_id = file_id
        # The ids of the functions to record, in a library. None for all.
        self._chosen = chosen
        self._has_walrus = has_walrus
        # Python stores `self.__n` under this class's name.
        self._class = ""
        self._function = 0
        self._open_blocks = 0
        self._known: set[str] = set()

    def module(self, tree: ast.Module) -> None:
        start = nodes.preamble_length(tree)
        body = tree.body[start:]
        # A lazy import may not stand inside `try`.
        if self._chosen is not None or not body or any(getattr(node, "is_lazy", 0) for node in body):
            self._definitions(tree, "")
        else:
            tree.body[start:] = self._wrapped(body, body[0], body[-1].end_lineno or 0, "<module>", [], "")

    def _site(self, kind: str, node: Any, *names: str, end: int = 0) -> str:
        self.sites.append([kind, node.lineno, end or node.end_lineno, self._function, list(names)])
        return f"\t{self._file_id}{len(self.sites) - 1}\t"

    def _definitions(self, node: Any, prefix: str) -> None:
        for block in nodes.blocks(node):
            for child in block:
                self._definition(child, prefix)

    def _definition(self, node: Any, prefix: str) -> None:
        if nodes.compiler_of(node):
            self.gaps.append(f"{prefix}{node.name} is compiled to machine code")
        elif isinstance(node, FUNCTIONS) and (self._chosen is None or id(node) in self._chosen):
            self._record_function(node, prefix + node.name)
        elif isinstance(node, ast.ClassDef):
            outer, self._class = self._class, node.name
            self._definitions(node, f"{prefix}{node.name}.")
            self._class = outer
        elif isinstance(node, FUNCTIONS):
            self._definitions(node, f"{prefix}{node.name}.")
        else:
            self._definitions(node, prefix)

    def _record_function(self, node: Function, name: str) -> None:
        start = nodes.preamble_length(node)
        parameters = nodes.parameters(node)
        node.body[start:] = self._wrapped(
            node.body[start:], node, node.end_lineno, name, parameters, f"{name}."
        )

    def _wrapped(
        self, body: list[ast.stmt], header: Any, end: int, name: str, parameters: list[str], prefix: str
    ) -> list[ast.stmt]:
        outer = self._function, self._known, self._open_blocks
        self._function, self._known, self._open_blocks = len(self.sites), set(parameters), 0
        site = self._site("function", header, name, *parameters, end=end)
        at, last = nodes.place_of(body[0] if body else header), nodes.place_of(header)
        arguments = [ast.Name(each, LOAD, **at) for each in parameters]
        enter = nodes.statement(RECORDER, "enter", at, site, *arguments)
        raising, leaving = (
            nodes.statement(RECORDER, "raising", last, site),
            nodes.statement(RECORDER, "leave", last),
        )
        rewritten = [enter, nodes.guarded(self._block(body, prefix), raising, leaving, at)]
        self._function, self._known, self._open_blocks = outer
        return rewritten

    def _block(self, block: list[ast.stmt], prefix: str) -> list[ast.stmt]:
        rewritten: list[ast.stmt] = []
        for node in block:
            if nodes.is_added(node) or isinstance(node, _SILENT):
                rewritten.append(node)
            elif isinstance(node, (ast.ClassDef, *FUNCTIONS)):
                self._definition(node, prefix)
                rewritten.append(node)
            elif hasattr(node, "body") or hasattr(node, "cases"):
                self._walruses(node)
                self._open_blocks += (opened := exits.blocks_opened(node))
                self._compound(node, prefix)
                self._open_blocks -= opened
                rewritten.append(self._exit(node) if exits.has_exit(node) else node)
            else:
                self._walruses(node)
                rewritten += self._simple(node)
        return rewritten

    def _exit(self, node: ast.stmt) -> ast.stmt:
        if exits.has_room(node, self._open_blocks):
            return exits.watched(node, self._site("exit", node, end=node.lineno))
        self.gaps.append(f"an exception that ends at line {node.lineno}, whose blocks nest too deeply")
        return node

    def _walruses(self, statement: ast.stmt) -> None:
        # Pytest would quote our call in a failed assertion.
        if self._has_walrus and not isinstance(statement, ast.Assert):
            for node in list(_named_expressions(statement)):
                self._known.add(node.target.id)
                site = self._site("inner", node, node.target.id)
                node.value = nodes.call(RECORDER, "value", nodes.place_of(node), site, node.value)

    def _step(self, kind: str, node: Any, *names: str, end: int = 0) -> ast.stmt:
        return nodes.statement(
            RECORDER, "step", nodes.place_of(node), self._site(kind, node, *names, end=end)
        )

    def _show(self, kind: str, node: Any, targets: list[Any], at: dict[str, Any], end: int = 0) -> ast.stmt:
        """Report the plain names that have just been bound."""
        names = list(dict.fromkeys(name for target in targets for name in _bound(target)))
        self._known.update(names)
        site = self._site(kind, node, *names, end=end)
        return nodes.statement(RECORDER, "values", at, site, *(ast.Name(name, LOAD, **at) for name in names))

    def _compound(self, node: Any, prefix: str) -> None:
        at = nodes.place_of(node)
        opening: list[ast.stmt] = []
        otherwise: list[ast.stmt] = []
        if isinstance(node, (ast.If, ast.While)):
            # The test is left as it is: asking for its truth twice would run `__bool__` twice.
            end = node.test.end_lineno or 0
            opening = [self._step("true", node, end=end)]
            otherwise = [self._step("false", node, end=end)]
        elif isinstance(node, _LOOPS):
            opening = [self._show("loop", node, [node.target], at, node.iter.end_lineno or 0)]
            otherwise = [self._step("done", node, end=node.iter.end_lineno or 0)]
        elif isinstance(node, WITHS):
            end = node.items[-1].context_expr.end_lineno or 0
            opening = [self._show("assign", node, [item.optional_vars for item in node.items], at, end)]
        elif hasattr(node, "cases"):
            self._match(node, prefix)
        if hasattr(node, "body"):
            node.body = opening + self._block(node.body, prefix)
        for handler in getattr(node, "handlers", ()):
            site = self._site("except", handler, *filter(None, [handler.name]), end=handler.lineno)
            caught = nodes.statement(RECORDER, "caught", nodes.place_of(handler), site)
            handler.body = [caught, *self._block(handler.body, prefix)]
        if hasattr(node, "orelse"):
            node.orelse = otherwise + self._block(node.orelse, prefix)
        if hasattr(node, "finalbody"):
            node.finalbody = self._block(node.finalbody, prefix)

    def _match(self, node: Any, prefix: str) -> None:
        site = self._site("subject", node, f"({ast.unparse(node.subject)})", end=node.subject.end_lineno)
        node.subject = nodes.call(RECORDER, "value", nodes.place_of(node), site, node.subject)
        cases, node.cases = node.cases, []
        for case in cases:
            at = nodes.place_of(case.pattern)
            taken = self._show("true", case.pattern, _captures(case.pattern), at)
            case.body = [taken, *self._block(case.body, prefix)]
            node.cases.append(case)
            if case.guard or not _matches_anything(case.pattern):
                # A guard that reports, and is never true.
                missed = nodes.call(RECORDER, "step", at, self._site("false", case.pattern))
                node.cases.append(ast.match_case(ast.MatchAs(None, None, **at), missed, [ast.Pass(**at)]))

    def _simple(self, node: Any) -> list[ast.stmt]:
        at = nodes.place_of(node)
        given = getattr(node, "value", None)
        if isinstance(given, ast.Yield) and given.value is not None:
            given.value = nodes.call(RECORDER, "value", at, self._site("yield", node), given.value)
            if isinstance(node, ast.Expr):
                return [node]
        if isinstance(node, ast.Return) and given is not None:
            node.value = nodes.call(RECORDER, "returning", at, self._site("return", node), given)
            return [node]
        if isinstance(node, _JUMPS) or (isinstance(node, ast.Expr) and isinstance(given, ast.Yield)):
            return [self._step("line", node), node]
        if isinstance(node, (ast.Assign, ast.AnnAssign)):
            return [node] if given is None else self._assignment(node, at)
        if isinstance(node, ast.AugAssign):
            if isinstance(node.target, ast.Name):
                return [node, self._show("assign", node, [node.target], at)]
            return [node, self._change(node, node.target, at)]
        if isinstance(given, ast.Constant):
            return [node]
        called = given.value if isinstance(given, ast.Await) else given
        if isinstance(called, ast.Call) and isinstance(called.func, ast.Attribute):
            return [node, self._change(node, called.func.value, at)]
        if isinstance(node, ast.Delete) and isinstance(node.targets[0], ast.Subscript):
            return [node, self._change(node, node.targets[0], at)]
        if isinstance(node, ast.Delete):
            self._known.difference_update(name for target in node.targets for name in _bound(target))
        return [node, self._step("line", node)]

    def _assignment(self, node: Any, at: dict[str, Any]) -> list[ast.stmt]:
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        if all(isinstance(target, (ast.Name, ast.Tuple, ast.List)) for target in targets):
            if len(targets) > 1 or not isinstance(targets[0], ast.Name):
                return self._unpacking(node, targets, at)
            name = targets[0].id
            self._known.add(name)
            return [
                node,
                nodes.statement(
                    RECORDER, "value", at, self._site("assign", node, name), ast.Name(name, LOAD, **at)
                ),
            ]
        # Reading an attribute or an item back could run the program's code, so take the value on its way.
        site = self._site("assign", node, " = ".join(map(ast.unparse, targets)))
        node.value = nodes.call(RECORDER, "value", at, site, node.value)
        return [node]

    def _unpacking(self, node: Any, targets: list[Any], at: dict[str, Any]) -> list[ast.stmt]:
        """Its attributes are taken on their way if each has a value of its own, and else read back."""
        parts, values = getattr(targets[0], "elts", []), getattr(node.value, "elts", [])
        is_starred = any(isinstance(each, ast.Starred) for each in (*parts, *values))
        shown = self._show("assign", node, targets, at)
        if len(targets) == 1 and len(parts) == len(values) and not is_starred:
            for index, part in enumerate(parts):
                if isinstance(part, (ast.Attribute, ast.Subscript)):
                    site = self._site("inner", node, ast.unparse(part))
                    values[index] = nodes.call(RECORDER, "value", at, site, values[index])
            return [node, shown]
        bound = {name for target in targets for name in _bound(target)}
        readable = (
            each for target in targets for each in _attributes(target) if not bound & nodes.names_in(each)
        )
        return [node, shown, *(self._change(node, each, at, "assign") for each in readable)]

    def _change(self, node: Any, target: ast.expr, at: dict[str, Any], kind: str = "change") -> ast.stmt:
        """After `items.append(x)` or `self.counts[key] += 1`, show what holds the change."""
        names: list[str] = []
        while isinstance(target, (ast.Attribute, ast.Subscript)):
            names = [target.attr, *names] if isinstance(target, ast.Attribute) else []
            target = target.value
        # A method of an outer name is mostly a module's function or a logger's, and changes nothing.
        is_call = isinstance(node, ast.Expr)
        if not isinstance(target, ast.Name) or (is_call and target.id not in self._known):
            return self._step("line", node)
        if target.id in ("self", "cls") and not names:
            return self._step("line", node)
        site = self._site(kind, node, ".".join([target.id, *names]))
        owner = self._class.lstrip("_")
        stored = tuple(
            f"_{owner}{each}" if owner and each[:2] == "__" != each[-2:] else each for each in names
        )
        return nodes.statement(RECORDER, "changed", at, site, ast.Name(target.id, LOAD, **at), stored)


def _bound(target: Any) -> list[str]:
    if isinstance(target, ast.Name):
        return [target.id]
    if isinstance(target, ast.Starred):
        return _bound(target.value)
    return [name for part in getattr(target, "elts", ()) for name in _bound(part)]


def _attributes(target: Any) -> list[ast.expr]:
    if isinstance(target, ast.Attribute):
        return [] if any(isinstance(each, ast.Subscript) for each in ast.walk(target)) else [target]
    return [each for part in getattr(target, "elts", ()) for each in _attributes(part)]


def _named_expressions(node: ast.AST) -> Iterator[ast.NamedExpr]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, _NOT_LOOKED_INTO):
            yield from _named_expressions(child)
        if isinstance(child, ast.NamedExpr):
            yield child


def _matches_anything(pattern: Any) -> bool:
    if isinstance(pattern, ast.MatchAs):
        return pattern.pattern is None or _matches_anything(pattern.pattern)
    return isinstance(pattern, ast.MatchOr) and _matches_anything(pattern.patterns[-1])


def _captures(pattern: ast.AST) -> list[ast.expr]:
    names = (getattr(node, "name", None) or getattr(node, "rest", None) for node in ast.walk(pattern))
    return [ast.Name(name, LOAD) for name in names if name]
