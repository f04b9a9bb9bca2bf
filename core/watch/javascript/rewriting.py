"""What to insert into a script so that it reports its calls and steps. No line moves."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ast_grep_py import SgNode

from workbench.core.recording.storage.format import Site, SourceFile, file_id
from workbench.core.syntax.javascript import FUNCTIONS
from workbench.core.syntax.trees import of_kinds, span
from workbench.core.watch.javascript import outline, shapes
from workbench.core.watch.javascript.outline import DECLARATIONS, WRITES, code_end, named, part, unwrapped
from workbench.core.watch.javascript.script import Counterpart, Original, Script

# Keeps Node from printing a line, with our code in it, above an uncaught error.
_NO_ECHO = "node-do-not-add-exception-line"
_CHAIN = re.compile(r"(this\.#[\w$]+|[\w$]+)((?:\??\.[\w$]+)*)")

# Given a function's file and name, the traces that name it: each a point's number and a label.
Traces = Callable[[Original, str], list[tuple[int, str]]]


@dataclass
class _Scope:
    """A function or a module that is being rewritten."""

    file: Original
    # How the inserted code reaches the call's object.
    handle: str
    # Its function's site, or None if it is only traced.
    site: int | None
    known: set[str] = field(default_factory=set)
    yield_is_await: bool = False


class Rewriter:
    def __init__(
        self, script: Script, recorded: Callable[[Original], bool], traces: Traces, record: bool
    ) -> None:
        self._script, self._recorded, self._traces, self._record = script, recorded, traces, record
        self._insertions: list[tuple[tuple[int, int, int, int], str]] = []
        self._scopes: dict[int, _Scope] = {}
        # The assignments that are whole statements, and report after them.
        self._shown_writes: set[tuple[int, int]] = set()
        self.files: dict[Original, SourceFile] = {}
        self.ids: dict[Original, str] = {}
        # Functions that could not be rewritten: the file, the name and the numbers of their traces.
        self.skipped: list[tuple[Original, str, list[int]]] = []

    def insertions(self, module: Original | None) -> list[tuple[int, str]]:
        """`module` is the file whose top level is recorded, if the script is made of just one."""
        if module is not None:
            self._module(module)
        for piece in self._script.outline.functions.pieces:
            self._function(piece.node)
        for node in self._script.outline.find("await_expression", "yield_expression"):
            self._suspension(node)
        for node in self._script.outline.find(*WRITES) if self._record else ():
            if span(node) not in self._shown_writes:
                self._inner_write(node)
        return [(key[0], text) for key, text in sorted(self._insertions)]

    def _wrap(self, start: int, end: int, opening: str, closing: str, weight: int = 0) -> None:
        """At one offset, what closes comes before what opens, and a wider span lies outside a narrower."""
        order, width = len(self._insertions), weight or end - start
        if start == end:
            opening, closing = opening + closing, ""
        if opening:
            self._insertions.append(((start, 1, -width, order), opening))
        if closing:
            self._insertions.append(((end, 0, width, -order), closing))

    def _wrap_node(self, node: SgNode, opening: str, closing: str) -> None:
        self._wrap(span(node)[0], code_end(node), opening, closing)

    def _add_site(self, file: Original, site: Site) -> int:
        if file not in self.files:
            self.files[file] = SourceFile(str(file.path), file.text, [])
            self.ids[file] = file_id(f"{file.path}\0{self._script.text}")
        self.files[file].sites.append(site)
        return len(self.files[file].sites) - 1

    def _site(self, scope: _Scope, kind: str, lines: tuple[int, int], *names: str) -> str:
        if scope.site is None:
            return '""'
        index = self._add_site(scope.file, Site(kind, *lines, scope.site, list(names)))
        return f'"{self.ids[scope.file]}{index}"'

    def _function_site(self, file: Original, lines: tuple[int, int], names: list[str]) -> int:
        index = len(self.files[file].sites) if file in self.files else 0
        return self._add_site(file, Site("function", *lines, index, names))

    def _module(self, file: Original) -> None:
        block = self._script.outline.root
        if end := self._script.wrapper_end:
            holders = [each for each in self._script.outline.find("statement_block") if span(each)[0] < end]
            block = max(holders, key=span, default=block)
        statements = shapes.past_directives(block)
        if not statements:
            return
        site = self._function_site(file, (1, len(file.text.splitlines()) or 1), ["<module>"])
        token = f'"{self.ids[file]}{site}"'
        scope = _Scope(file, f"__workbench.top({token})", site)
        owner = self._script.outline.functions.at(end - 1) if end else None
        self._scopes[owner.start if owner else -1] = scope
        start, stop = shapes.gap_before(statements[0]), code_end(statements[-1])
        opening, closing = _do(scope, f"__workbench.begin({token})"), _do(scope, f"{scope.handle}.leave()")
        if end and not shapes.hoists_twice(block):
            # Inside a runner's function there are no imports or exports to keep out of a `try`.
            opening += "try{"
            closing = f"}}catch(__wbe){{{scope.handle}.raise(__wbe)}}finally{{{closing}}}"
        self._wrap(start, stop, opening, closing, weight=len(self._script.text) + 1)
        self._block(statements, scope)

    def _function(self, node: SgNode) -> None:
        same = self._script.function_of(node)
        if same is None or span(node)[0] in self._scopes:
            return
        file, name = same.file, outline.function_name(same.piece.node)
        traces = self._traces(file, name)
        if not traces and not self._recorded(file):
            return
        runner = shapes.async_runner(node) or node
        body = part(runner, "body")
        if shapes.hoists_twice(body):
            self.skipped.append((file, name, [number for number, _ in traces]))
            return
        given = {self._script.original_name(each): each.text() for each in outline.parameters(node)}
        shown = dict(given)
        if node.kind() == "method_definition" and not name.endswith("constructor"):
            shown = {"this": "this", **given}
        lines = same.line, file.outline.line_of(same.piece.end - 1)
        site = self._function_site(file, lines, [name, *shown]) if self._record else None
        scope = _Scope(file, "__wb", site, {"this", *given.values()}, yield_is_await=runner is not node)
        self._scopes[span(runner)[0]] = scope
        enter = "__workbench.unrecorded()"
        if site is not None:
            enter = f"""__workbench.enter("{self.ids[file]}{site}",[{",".join(shown.values())}])"""
        if traces:
            details = _literal([traces, str(file.path), same.line, list(given)])
            enter += f".trace({details},[{','.join(given.values())}])"
        opening, closing = (
            f";const __wb={enter};try{{",
            "}catch(__wbe){__wb.failing=1;__wb.raise(__wbe)}finally{__wb.leave()}",
        )
        if body.kind() != "statement_block":
            line = file.outline.line_of(span(part(same.piece.node, "body"))[0])
            result = self._site(scope, "return", (line, lines[1]))
            self._wrap_node(
                body, f"{{{opening}__wb.line={line};return __wb.result({result},(", f")){closing}}}"
            )
            return
        statements = shapes.past_directives(body)
        start = shapes.gap_before(statements[0]) if statements else span(body)[1] - 1
        self._wrap(start, span(body)[1] - 1, opening, closing, weight=span(body)[1] - span(body)[0])
        self._block(statements, scope)

    def _block(self, statements: list[SgNode], scope: _Scope) -> None:
        for statement in statements:
            self._statement(statement, statement, scope, shapes.gap_before(statement))

    def _body(self, node: SgNode, scope: _Scope, opening: str = "", closing: str = "") -> None:
        """The body of a branch or a loop, which gets braces around whatever it is."""
        self._wrap_node(node, f"{{{opening}", f"{closing}}}")
        self._statement(node, node, scope, span(node)[0])

    def _statement(self, node: SgNode, whole: SgNode, scope: _Scope, gap: int) -> None:
        """`whole` is the statement with its label or `export`, and `gap` is where code may go before it."""
        kind = node.kind()
        if kind in ("labeled_statement", "export_statement"):
            if inner := node.field("body") or node.field("declaration"):
                self._statement(inner, whole, scope, gap)
            return
        if kind == "statement_block":
            self._block(named(node), scope)
            return
        if kind == "try_statement":
            self._try(node, scope)
            return
        same = self._script.statement_of(node) if kind in outline.STATEMENTS else None
        if same is not None and same.file is not scope.file:
            same = None
        before = after = ""
        if kind in ("if_statement", "switch_statement", *outline.LOOPS):
            after = self._compound(node, scope, same)
        elif same is not None:
            before, after = self._simple(node, scope, _lines(same))
        if same is not None:
            before = _do(scope, f"{scope.handle}.line={same.line}") + before
        self._wrap(gap, code_end(whole), before, after, weight=code_end(whole) - span(whole)[0])

    def _try(self, node: SgNode, scope: _Scope) -> None:
        self._block(named(part(node, "body")), scope)
        if handler := node.field("handler"):
            body, caught = part(handler, "body"), handler.field("parameter")
            origin = next(self._script.origins(*span(handler)), None)
            if origin and scope.site is not None and origin[1].file is scope.file:
                line = scope.file.outline.line_of(origin[1].offset)
                plain = caught is not None and caught.kind() == "identifier"
                site = self._site(
                    scope,
                    "except",
                    (line, line),
                    *([self._script.original_name(caught)] if caught and plain else []),
                )
                error = f",{caught.text()}" if caught and plain else ""
                if caught is None:
                    self._wrap(span(body)[0], span(body)[0], "(__wbe)", "")
                    error = ",__wbe"
                at = span(body)[0] + 1
                self._wrap(
                    at, at, _do(scope, f"{scope.handle}.caught({site}{error})"), "", weight=len(body.text())
                )
            if scope.handle == "__wb" and shapes.returns_through_finally(part(node, "body")):
                at = span(body)[0] + 1
                self._wrap(at, at, _do(scope, "__wb.cancelResult()"), "", weight=len(body.text()))
            self._block(named(body), scope)
        if finalizer := node.field("finalizer"):
            self._exit(node, part(finalizer, "body"), scope)
            self._block(named(part(finalizer, "body")), scope)

    def _exit(self, node: SgNode, final: SgNode, scope: _Scope) -> None:
        """A `finally` that jumps or throws ends the exception under way, which no handler then sees."""
        origin = next(self._script.origins(*span(final)), None)
        # At the top level, throwing it again would hide from Node where an uncaught error came from.
        matters = scope.handle == "__wb" or of_kinds(final, *outline.JUMPS)
        if not (matters and origin and scope.site is not None and origin[1].file is scope.file):
            return
        line = scope.file.outline.line_of(origin[1].offset)
        site, handle, handler = self._site(scope, "exit", (line, line)), scope.handle, node.field("handler")
        noting = f"catch(__wbe){{{handle}.meetingExit({site},__wbe)}}"
        start, end = span(part(node, "body"))[0], code_end(handler or part(node, "body"))
        self._wrap(start, end, "{try" if handler else "", "}" + noting if handler else noting)
        passed, past = (_do(scope, f"{handle}.{each}({site})") for each in ("passedExit", "pastExit"))
        self._wrap_node(final, "{try{", f"{passed}}}finally{{{past}}}}}")

    def _compound(self, node: SgNode, scope: _Scope, same: Counterpart | None) -> str:
        kind, handle = node.kind(), scope.handle
        recorded = same is not None and scope.site is not None
        lines = _header_lines(same) if same else (0, 0)
        if kind == "switch_statement":
            if recorded and same:
                subject = part(node, "value")
                name = " ".join(part(same.piece.node, "value").text().split())
                site = self._site(scope, "subject", (same.line, same.line), name)
                self._wrap(
                    span(subject)[0] + 1,
                    span(subject)[1] - 1,
                    f"{handle}.value({site},(",
                    "))",
                    len(subject.text()),
                )
            for case in named(part(node, "body")):
                self._block(case.field_children("body"), scope)
            return ""
        test = node.field("condition")
        if recorded and test is not None and kind != "for_statement":
            sites = f"{self._site(scope, 'true', lines)},{self._site(scope, 'false', lines)}"
            start, end = span(test)
            line = lines[1] if kind == "do_statement" else lines[0]
            self._wrap(
                start + 1, end - 1, f"{handle}.test({sites},({handle}.line={line},", "))", weight=end - start
            )
        if same is not None and kind == "for_statement":
            for each in filter(None, (test, node.field("increment"))):
                if each.kind() != "empty_statement":
                    self._wrap(span(each)[0], code_end(each), f"{handle}.line={same.line},", "")
        if kind == "if_statement":
            self._body(part(node, "consequence"), scope)
            if (otherwise := node.field("alternative")) and named(otherwise):
                self._body(named(otherwise)[0], scope)
            return ""
        opening = closing = after = ""
        if recorded and kind in ("for_statement", "for_in_statement"):
            names = outline.bound_names(node.field("left") or node.field("initializer"))
            opening = self._show(scope, "loop", lines, names)
            if any(child.kind() == "await" for child in node.children()):
                self._wrap_node(part(node, "right"), f"{handle}.away((", "))")
                opening, closing = f"{opening}try{{", f"}}finally{{{handle}.away()}}"
                after = _do(scope, f"{handle}.back()")
        self._body(part(node, "body"), scope, opening, closing)
        return after

    def _show(self, scope: _Scope, kind: str, lines: tuple[int, int], names: list[SgNode]) -> str:
        scope.known.update(name.text() for name in names)
        site = self._site(scope, kind, lines, *map(self._script.original_name, names))
        return _do(scope, f"{scope.handle}.step({','.join([site, *(name.text() for name in names)])})")

    def _simple(self, node: SgNode, scope: _Scope, lines: tuple[int, int]) -> tuple[str, str]:
        """What goes before the statement, and what goes after it."""
        kind, parts = node.kind(), named(node)
        if kind == "return_statement" and parts:
            self._wrap_node(parts[0], f" {scope.handle}.result({self._site(scope, 'return', lines)},(", "))")
            return "", ""
        if scope.site is None:
            return "", ""
        if kind in outline.JUMPS:
            return self._show(scope, "line", lines, []), ""
        if kind in DECLARATIONS:
            values = [(each, each.field("value")) for each in parts]
            given = [each for each, value in values if value and not shapes.is_definition(value)]
            scope.known.update(name.text() for name in outline.bound_names(node))
            names = [name for each in given for name in outline.bound_names(each)]
            return "", self._show(scope, "assign", lines, names) if names else ""
        return "", self._expression(unwrapped(parts[0]), scope, lines) if parts else ""

    def _expression(self, node: SgNode, scope: _Scope, lines: tuple[int, int]) -> str:
        if node.kind() == "await_expression" and named(node):
            node = unwrapped(named(node)[0])
        kind = node.kind()
        target = None
        if kind in WRITES:
            target = outline.written(node)
            if kind != "assignment_expression" and not (
                outline.bound_names(target) or self._holder(target, scope)
            ):
                return ""
            self._shown_writes.add(span(node))
            if names := outline.bound_names(target):
                return self._show(scope, "assign", lines, names)
            if kind == "assignment_expression":
                if not shapes.is_definition(part(node, "right")):
                    site = self._site(scope, "assign", lines, " ".join(target.text().split()))
                    self._wrap_node(part(node, "right"), f" {scope.handle}.value({site},", ")")
                return ""
        elif kind == "call_expression" and part(node, "function").kind() == "member_expression":
            target = part(part(node, "function"), "object")
        elif kind == "unary_expression" and part(node, "operator").text() == "delete":
            target = part(part(node, "argument"), "object")
        elif kind in ("string", "yield_expression"):
            return ""
        return self._change(target, scope, lines)

    def _holder(self, target: SgNode, scope: _Scope) -> re.Match[str] | None:
        """The variable or private field that a target starts from, and its properties, if safe to read."""
        chain = _CHAIN.match(target.text())
        if chain is None or chain[0] == "this" or target.text()[chain.end() :].lstrip()[:1] not in ("", "["):
            return None
        private = chain[1].partition(".")[2]
        return (
            chain
            if (f"get {private}" not in self._script.text if private else chain[1] in scope.known)
            else None
        )

    def _change(self, target: SgNode | None, scope: _Scope, lines: tuple[int, int]) -> str:
        """After `items.push(x)` or `this.counts[key] += 1`, show what holds the change."""
        if target is None or (chain := self._holder(target, scope)) is None:
            return self._show(scope, "line", lines, [])
        names = re.findall(r"[\w$]+", chain[2])
        site = self._site(scope, "change", lines, ".".join([chain[1], *names]))
        return _do(scope, f"{scope.handle}.changed({site},{chain[1]},{_literal(names)})")

    def _inner_write(self, node: SgNode) -> None:
        """One inside a larger expression, as in `while ((found = next()))` or `rows[index++]`."""
        owner = next((each for each in node.ancestors() if each.kind() in (*FUNCTIONS, "class_body")), None)
        scope = self._scopes.get(span(owner)[0] if owner else -1)
        in_body = owner is None or (
            owner.kind() in FUNCTIONS and span(part(owner, "body"))[0] <= span(node)[0]
        )
        if (
            scope is None
            or scope.site is None
            or not in_body
            or shapes.is_counter(node)
            or shapes.is_definition(part(node, "right"))
        ):
            return
        if shapes.is_in_callee(node):
            return
        target, origin = outline.written(node), next(self._script.origins(*span(node)), None)
        same = (
            scope.file.outline.writes.get(origin[1].offset)
            if origin and origin[1].file is scope.file
            else None
        )
        if same is None or target.kind().endswith("pattern"):
            return
        name = " ".join(outline.written(same).text().split())
        own = self._script.original_name(target) if target.kind() == "identifier" else target.text()
        # A compiler's own variable is mapped to the code that it was made for.
        if own.rpartition(".")[2] != name.rpartition(".")[2]:
            return
        first, last = (scope.file.outline.line_of(each) for each in (span(same)[0], span(same)[1] - 1))
        kind = "inner" if shapes.is_inside_expression(node) else "assign"
        method = {"++": "wasRaised", "--": "wasLowered"}.get(node.children()[-1].text(), "value")
        self._wrap_node(
            node, f" {scope.handle}.{method}({self._site(scope, kind, (first, last), name)},", ")"
        )

    def _suspension(self, node: SgNode) -> None:
        """While a call waits, whatever runs next is not inside it."""
        start, end = span(node)
        owner = next(
            (each for each in self._script.outline.functions.around(start) if each.start < start), None
        )
        scope = self._scopes.get(owner.start if owner else -1)
        parent = node.parent()
        misparsed = parent is not None and parent.kind() == "call_expression" and span(parent)[0] == start
        if scope is None or scope.site is None or misparsed:
            return
        handle, operands = scope.handle, named(node)
        self._wrap_node(node, f" {handle}.back(", ")" if operands else f" {handle}.away())")
        if not operands:
            return
        self._wrap_node(operands[0], f" {handle}.away(", ")")
        origin = next(self._script.origins(start, end), None)
        if node.kind() == "yield_expression" and not scope.yield_is_await and origin:
            line = scope.file.outline.line_of(origin[1].offset)
            self._wrap_node(operands[0], f"{handle}.value({self._site(scope, 'yield', (line, line))},", ")")


def _do(scope: _Scope, code: str) -> str:
    """At the top level a declaration, since a script's result is that of its last plain statement."""
    return f";{code};" if scope.handle == "__wb" else f";var{{}}=[{code}/*{_NO_ECHO}*/];"


def _literal(value: Any) -> str:
    return json.dumps(value, separators=(",", ":")).replace("*/", "*\\/")


def _lines(same: Counterpart) -> tuple[int, int]:
    return same.line, same.file.outline.line_of(code_end(same.piece.node) - 1)


def _header_lines(same: Counterpart) -> tuple[int, int]:
    node = same.piece.node
    header = node.field("condition") or node.field("right")
    line_of = same.file.outline.line_of
    if header is not None and node.kind() == "do_statement":
        return line_of(span(header)[0]), line_of(span(header)[1] - 1)
    return same.line, line_of(span(header)[1] - 1) if header else same.line
