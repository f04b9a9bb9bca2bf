"""Where a probe stands in a script, and what its expression is called there."""

import re
from typing import NamedTuple

from ast_grep_py import SgNode

from workbench.core.syntax import trees
from workbench.core.syntax.javascript import FUNCTIONS
from workbench.core.syntax.trees import of_kinds, span
from workbench.core.watch.javascript import outline
from workbench.core.watch.javascript.outline import Nest, Outline, Piece, part
from workbench.core.watch.javascript.script import Original, Script, Unwatchable

_SCOPES = (*FUNCTIONS, "statement_block", "for_statement", "for_in_statement", "catch_clause", "program")
_REFERENCES = ("identifier", "shorthand_property_identifier")


class Placement(NamedTuple):
    """The span of the script before which the probe runs, its line in the source, and its code there."""

    start: int
    end: int
    line: int
    expr: str
    condition: str


def place(script: Script, file: Original, line: int, expr: str, condition: str = "") -> list[Placement]:
    """One for each copy of the line in the script."""
    wanted = {name.text() for source in (expr, condition) if source for name in _references(source)}
    running = _running_code(script, file)
    for target in _targets(file.outline, line, wanted):
        if copies := running.get((target.start, target.end)):
            at = span(part(target.node, "body"))[0] if target.node.kind() in FUNCTIONS else target.start
            shown = (
                max(line, file.outline.line_of(at))
                if target.node.kind() in FUNCTIONS
                else file.outline.line_of(at)
            )
            aliases = {name: _alias(script, file, name, at) for name in wanted}
            code = [_renamed(source, aliases) if source else "" for source in (expr, condition)]
            return [Placement(*_break_span(node), shown, *code) for node in copies]
    raise Unwatchable(f"no statement that runs stands at line {line} or after it in its function")


def _references(source: str) -> list[SgNode]:
    parsed = Outline(f"({source}\n)", ".js")
    if trees.faults(parsed.root) or len(outline.named(parsed.root)) != 1:
        raise Unwatchable(f"`{source}` is not a JavaScript expression")
    if parsed.find("await_expression", "yield_expression"):
        raise Unwatchable("a probe cannot await or yield")
    return parsed.find(*_REFERENCES)


def _renamed(source: str, aliases: dict[str, str]) -> str:
    units = source.encode("utf-16-le", "surrogatepass")
    for name in sorted(_references(source), key=span, reverse=True):
        alias = aliases[name.text()]
        if alias != name.text():
            text = alias if name.kind() == "identifier" else f"{name.text()}: {alias}"
            start, end = (2 * (offset - 1) for offset in span(name))
            units = units[:start] + text.encode("utf-16-le") + units[end:]
    return units.decode("utf-16-le", "surrogatepass")


def _running_code(script: Script, file: Original) -> dict[tuple[int, int], list[SgNode]]:
    """For each statement and arrow's expression in the source, what runs it."""
    found: dict[tuple[int, int], list[SgNode]] = {}
    for piece in script.outline.functions.pieces:
        body = part(piece.node, "body")
        if (
            body.kind() != "statement_block"
            and (same := script.function_of(piece.node))
            and same.file is file
        ):
            found.setdefault((same.piece.start, same.piece.end), []).append(body)
    made_from: dict[tuple[int, int], list[Piece]] = {}
    for piece in script.outline.statements.pieces:
        if (same := script.statement_of(piece.node)) and same.file is file and _runs(piece.node):
            made_from.setdefault((same.piece.start, same.piece.end), []).append(piece)
    for key, pieces in made_from.items():
        # One statement may have become several, of which the first is wanted.
        first = next((each for each in pieces[:-1] if not _is_added_import(script, each)), pieces[-1])
        found.setdefault(key, []).append(first.node)
    return found


def _is_added_import(script: Script, statement: Piece) -> bool:
    """The import that JSX needs is put at the top, and mapped to where the first tag stands."""
    places = {origin.offset for _, origin in script.origins(statement.start, statement.end)}
    return len(places) == 1 and bool(re.search("import|require", statement.node.text(), re.IGNORECASE))


def _runs(statement: SgNode) -> bool:
    """V8 has no place to stop at a directive, or at a `var` with no value."""
    if statement.kind() == "variable_declaration":
        return any(each.field("value") for each in outline.named(statement))
    parts = outline.named(statement)
    return not (statement.kind() == "expression_statement" and parts and parts[0].kind() == "string")


def _break_span(node: SgNode) -> tuple[int, int]:
    return span(part(node, "right")) if node.kind() == "for_in_statement" else span(node)


def _targets(source: Outline, line: int, wanted: set[str]) -> list[Piece]:
    """The places that could stand for the line, best first."""
    start, end = source.offset(line - 1, 0), source.offset(line, 0)
    first = start + len(source.text[start:end]) - len(source.text[start:end].lstrip())
    statements = source.statements.pieces
    # On `items.map((item) => …)` or `for (const item of items)`, whoever asks for `item` means the inside.
    binders = [*source.functions.pieces, *(each for each in statements if each.node.kind() in outline.LOOPS)]
    for binder in sorted(binders, key=lambda piece: -piece.start):
        body = part(binder.node, "body")
        opens_here = binder.start < end and span(body)[0] >= start
        within = body.kind() != "statement_block" and binder.node.kind() in FUNCTIONS and binder.start < end
        if (opens_here or (within and binder.end > first)) and wanted & _bound_by(binder.node):
            return _inside(source, binder)
    on_line = [each for each in statements if start <= each.start < end]
    function = source.functions.at(first)
    if on_line:
        return on_line + _following(source, end, function)
    for opening in source.functions.pieces:
        if opening.start < end and span(part(opening.node, "body"))[0] >= start:
            return _inside(source, opening)
    if function and part(function.node, "body").kind() != "statement_block":
        return [function]
    around = source.statements.at(first)
    if around and (function is None or around.start > function.start) and not _in_block(around.node, first):
        return [around]
    return _following(source, end, function)


def _bound_by(node: SgNode) -> set[str]:
    declared = node.field("left") or node.field("initializer")
    return {name.text() for name in (*outline.parameters(node), *outline.bound_names(declared))}


def _inside(source: Outline, holder: Piece) -> list[Piece]:
    body = part(holder.node, "body")
    if holder.node.kind() in FUNCTIONS and body.kind() != "statement_block":
        return [holder]
    function = holder if holder.node.kind() in FUNCTIONS else source.functions.at(holder.start)
    return [each for each in _following(source, span(body)[0], function) if each.start < holder.end]


def _following(source: Outline, offset: int, function: Piece | None) -> list[Piece]:
    def owner(statement: Piece) -> int:
        around = (each for each in source.functions.around(statement.start) if each.start < statement.start)
        return next((each.start for each in around), -1)

    later = (each for each in source.statements.pieces if each.start >= offset)
    return [each for each in later if owner(each) == (function.start if function else -1)]


def _in_block(statement: SgNode, offset: int) -> bool:
    blocks = of_kinds(statement, "statement_block", "switch_body", "else_clause")
    return any(start <= offset < end for start, end in map(span, blocks))


def _alias(script: Script, file: Original, name: str, at: int) -> str:
    """What the compiler made of a name: `item2` for a shadowing `item`, or `cart_1.total` for an import."""
    if file.outline is script.outline:
        return name
    identifiers = file.outline.find(*_REFERENCES, "shorthand_property_identifier_pattern")
    uses = [each for each in identifiers if each.text() == name]
    offsets = {span(use)[0] for use in uses}
    spellings: dict[int, str] = {}
    pattern = re.compile(
        rf";?(?:\(0, ?)?(?:([\w$]+\.(?:{re.escape(name)}|default))|([\w$]+))(?![\w$])(\s*:\s*[\w$]+)?"
    )
    for offset, origin in script.origins(0, len(script.outline.text)):
        if (
            origin.file is file
            and origin.offset in offsets
            and (found := pattern.match(script.outline.text, offset))
        ):
            imported = found[1] and not found[1].startswith(f"{name}.")
            if imported or (not found[3] and found[2] and (name in found[2] or len(found[2]) <= 2)):
                spellings[origin.offset] = found[1] or found[2]
    scopes = Nest(file.outline.find(*_SCOPES))
    for scope in scopes.around(at):
        for offset, spelling in spellings.items():
            if (holder := scopes.at(offset)) and holder[:2] == scope[:2] and ("." in spelling or scope.start):
                return spelling
    top_level = (
        each for offset, each in spellings.items() if "." in each or not file.outline.functions.at(offset)
    )
    return max(top_level, key=lambda each: "." in each, default=name)


def current_line(source: str, line: int, text: str) -> int:
    """After an edit and a reload, a probe follows its line's text."""
    same = [number for number, each in enumerate(source.split("\n"), 1) if each.strip() == text]
    return min(same, key=lambda number: abs(number - line), default=line)
