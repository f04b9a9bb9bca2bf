"""Finding the nearest place to a line where a statement can stand without changing what the code does."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from workbench.core.probes.marks import is_added
from workbench.core.syntax.trees import span
from workbench.tools.probes.source import ParsedSource, ancestors

# Lines that open a branch. A probe asked for on one goes inside it.
_BRANCH = re.compile(r"(?:\}\s*)?(?:else\b(?!\s+if\b)|(?:except|catch|finally|case|default|do|then)\b|\{$)")
# Comments and attributes that speak about the next line, and must stay on top of it.
_ATTACHED = re.compile(
    r"\s*(?:(?://|/\*)\s*(?:@ts-|eslint-disable-next|prettier-ignore|ignore:)|# shellcheck)(?!.*blyckProbe\()"
)
_LEAVES = re.compile(r"(?:return|break|continue|throw|raise|goto|fallthrough|yield|panic|exit|exec)\b")
_COMPOUND = re.compile(r"(?:^|_)(?:if|while|for|do|switch|select|try|synchronized|labeled)_|block")


class Place(NamedTuple):
    """A new line goes in before `row`."""

    row: int
    indent: str
    block: SgNode


def find_place(source: ParsedSource, row: int) -> Place | None:
    offset = source.start_of(row) + len(source.indent(row))
    offset += _guarding_semicolon(source, row)
    text = source.line(row).strip()
    around = list(ancestors(source.at(offset)))
    gap = not text or "comment" in around[0].kind()
    for node in around:
        if source.first_row(node) == row and source.is_statement(node) and (place := _before(source, node)):
            return place
    inwards = gap or bool(_BRANCH.match(text)) or (source.language.name == "bash" and text.endswith(")"))
    for node in around:
        if source.is_block(node) or node.kind() == "block":
            # The line is between statements, or on one that must stay first.
            later = _first_within(source, node, row) if inwards or text[0] not in "})" else None
            if place := later or _at_end(source, node, row):
                return place
        elif inwards and (place := _first_within(source, node, row)):
            return place
        if source.is_statement(node):
            inside = _first_within(source, node, row) if _is_declaration(node, source, row) else None
            if place := inside or _before(source, node):
                return place
        elif _is_declaration(node, source, row) and (place := _first_within(source, node, row)):
            return place
    return _first_within(source, source.root, row) or _last_before(source, row)


def _guarding_semicolon(source: ParsedSource, row: int) -> bool:
    """JavaScript that is written without semicolons has one at the start of a line such as `;[a] = b`."""
    if source.language.name not in ("js", "ts") or not re.match(r"\s*;[(\[`]", source.line(row)):
        return False
    owner = source.at(source.start_of(row) + len(source.indent(row))).parent()
    return owner is not None and (owner.kind() != "empty_statement" or source.is_statement(owner))


def _is_declaration(node: SgNode, source: ParsedSource, row: int) -> bool:
    """Whether the line is in the heading of a method or function."""
    body = node.field("body")
    named = re.search("method|function|constructor", node.kind()) and "arrow" not in node.kind()
    return bool(named and body and row <= source.first_row(body))


def _walk(source: ParsedSource, node: SgNode, row: int) -> Iterator[SgNode]:
    """Statements that start on or after a row, in the order they are written."""
    pending = [node]
    while pending:
        node = pending.pop()
        if source.first_row(node) >= row and source.is_statement(node):
            yield node
        pending += [child for child in node.children()[::-1] if source.row_of(span(child)[1]) >= row]


def _first_within(source: ParsedSource, node: SgNode, row: int) -> Place | None:
    return next(filter(None, (_before(source, each) for each in _walk(source, node, row))), None)


def _last_before(source: ParsedSource, row: int) -> Place | None:
    for earlier in reversed(range(row)):
        for node in ancestors(source.at(source.start_of(earlier) + len(source.indent(earlier)))):
            if source.first_row(node) == earlier and source.is_statement(node):  # noqa: SIM102
                if place := _before(source, node):
                    return place
    return None


def _runs_statements(source: ParsedSource, block: SgNode) -> bool:
    kinds = [node.kind() for node in ancestors(block)]
    if source.language.name == "c":
        owner = next(kind for kind in kinds if not kind.startswith("preproc"))
        return owner in ("compound_statement", "case_statement") and "function_definition" in kinds
    # TypeScript's `declare`, Rust's constants and a shell's here-documents hold no code that runs in place.
    if any(kind in ("ambient_declaration", "const_item", "static_item", "heredoc_body") for kind in kinds):
        return False
    return not any(
        node.kind() == "function_item" and re.match(r"(?:pub\S* )?const ", node.text())
        for node in ancestors(block)
    )


def _must_stay_first(source: ParsedSource, node: SgNode, siblings: list[SgNode]) -> bool:
    index = [span(each) for each in siblings].index(span(node))
    if source.language.name == "python":
        future = any(each.kind() == "future_import_statement" for each in siblings[index:])
        return future or (index == 0 and source.is_string(node))
    if source.language.name in ("js", "ts"):
        overloaded = index > 0 and re.fullmatch(
            r"(?:export )?(?:default )?(?:async )?function\b[^{]*[^}]", siblings[index - 1].text()
        )
        return bool(overloaded) or all(map(source.is_string, siblings[: index + 1]))
    return node.kind() == "explicit_constructor_invocation" or "preproc" in node.kind()


def _before(source: ParsedSource, node: SgNode) -> Place | None:
    block = node.parent()
    if block is None or not _runs_statements(source, block):
        return None
    if _must_stay_first(source, node, source.statements(block)):
        return None
    while (above := node.prev()) and (above.kind() == "attribute_item" or above.text().startswith("///")):
        if source.language.name != "rust":
            break
        node = above
    row = source.first_row(node)
    guarded = span(node)[0] == source.start_of(row) + len(source.indent(row)) + 1
    ours = (
        is_added(source.line(row))
        and source.language.name in ("js", "ts")
        and node.text().startswith("blyckProbe(")
    )
    if not (source.begins_line(node) or ours or (guarded and _guarding_semicolon(source, row))):
        return None
    indent = source.indent(row)
    while row and _ATTACHED.match(source.line(row - 1)):
        row -= 1
    continued = (
        row
        and source.line(row - 1).endswith("\\")
        and "comment" not in source.at(source.start_of(row) - 2).kind()
    )
    return None if continued else Place(row, indent, block)


def _at_end(source: ParsedSource, block: SgNode, row: int) -> Place | None:
    """After a block's last statement, or before it if that one leaves the block or gives its value."""
    inner = [child for child in block.children() if child.kind() == "statement_list"]
    statements = source.statements(inner[0] if inner else block)
    if not _runs_statements(source, block):
        return None
    if not statements:
        if any(child.is_named() and "comment" not in child.kind() for child in block.children()):
            return None
        opened = source.first_row(block)
        roomy = (
            source.line(opened).endswith("{") and source.last_row(block) > opened and block.text()[0] == "{"
        )
        return Place(opened + 1, source.indent(opened) + "    ", block) if roomy else None
    last = statements[-1]
    after = source.last_row(last) + 1
    rest = source.text[span(last)[0] + len(last.text().rstrip()) : source.start_of(after)].strip(" \t\n;")
    compiled = source.language.name in ("go", "java", "rust")
    closed = (
        _LEAVES.match(last.text())
        or (compiled and _COMPOUND.search(last.kind()))
        or (source.language.name == "rust" and not last.text().endswith(";"))
        or (rest and not rest.startswith(source.language.comment))
    )
    if closed or after > row + 1 or not source.begins_line(last):
        return _before(source, last)
    return Place(after, source.indent(source.first_row(last)), block)
