"""Applying rewrite rules to one file's text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ast_grep_py import SgNode

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import one_line
from workbench.core.workspace.changes import Change
from workbench.tools.structural import grouping, layout, syntax
from workbench.tools.structural.examining import Source
from workbench.tools.structural.extent import extent_of
from workbench.tools.structural.pattern import variables
from workbench.tools.structural.template import fill

# A rewrite to `a, b` means two arguments, and is not to be made into one.
_LISTS = ("sequence_expression", "expression_list", "comma_expression")
_NEVER_GROUPED = (*_LISTS, "statement", "declaration", "definition")
_OPERAND = re.compile(r"^(identifier|name|attribute|subscript)$|call|invocation|member|selector|field_exp")
_OPERATION = re.compile(r"(binary|unary|boolean|comparison|not|member|field|selector|ternary)_|^attribute$")


@dataclass
class _Edit:
    start: int
    end: int
    line: int
    text: str
    kind: str
    grouped: bool = False


@dataclass
class Rewritten:
    change: Change | None = None
    edits: int = 0
    # Each is a line and what stands on it.
    collisions: list[tuple[int, str]] = field(default_factory=list)
    left_alone: list[tuple[int, str]] = field(default_factory=list)


def rewrite(source: Source, templates: Sequence[str], name: str) -> Rewritten | None:
    """Of two matches that overlap, the outer one wins, and then the earlier rule."""
    root = syntax.parse(source.text, source.language)
    matches = [
        (extent_of(node, pattern, source.language), index, node)
        for index, pattern in source.patterns.items()
        for node in pattern.matches(root)
    ]
    if not matches:
        return None
    step = layout.indent_step(source.text)
    styled = [layout.restyled(template, step) for template in templates]
    result, edits = Rewritten(), list[_Edit]()
    for extent, index, node in sorted(matches, key=lambda each: (each[0].start, -each[0].end, each[1])):
        line, code = node.range().start.line + 1, source.text[extent.start : extent.end]
        if edits and extent.start < edits[-1].end:
            rule = f" (rule {index + 1})" if len(templates) > 1 else ""
            overlap = f"{one_line(code, 80)}{rule} overlaps the change on line {edits[-1].line}"
            result.collisions.append((line, overlap))
        elif extent.unaccounted and styled[index]:
            lost = one_line(" ".join(extent.unaccounted), 80)
            result.left_alone.append((line, f"{one_line(code, 80)} would lose `{lost}`"))
        else:
            names = set(variables(source.patterns[index].text))
            filled = fill(styled[index], node, names, source.text, extent.start, source.language)
            if filled.text != code:
                edit = _Edit(extent.start, extent.end, line, filled.text, filled.kind)
                edits.append(_fitted(edit, node, source.text, edits[-1].end if edits else 0))
    if edits:
        text = _with_groups(source, edits)
        _require_parses(source, root, text, name)
        result.change = Change(source.path, source.file.data, source.file.rewrite(text))
        result.edits = len(edits)
    return result


def named_rewrite(templates: Sequence[str], source: Source) -> tuple[str, Rewritten] | None:
    outcome = rewrite(source, templates, source.file.name)
    return (source.file.name, outcome) if outcome else None


def _fitted(edit: _Edit, node: SgNode, text: str, earliest: int) -> _Edit:
    """Widens an edit over what it makes idle: a semicolon, an emptied line, or parentheses."""
    parent = node.parent()
    if not edit.text:
        start = text.rfind("\n", 0, edit.start) + 1
        rest = re.compile(r"[;,]?[ \t]*(\n|\Z)").match(text, edit.end)
        if rest and start >= earliest and not text[start : edit.start].strip():
            edit.start, edit.end = start, rest.end()
    elif edit.text.endswith(";") and text[edit.end : edit.end + 1] == ";":
        edit.end += 1
    elif parent and grouping.is_group(parent) and _OPERAND.search(edit.kind):
        outer = parent.parent()
        if (
            outer
            and _OPERATION.search(outer.kind())
            and syntax.span(parent) == (edit.start - 1, edit.end + 1)
        ):
            edit.start, edit.end = syntax.span(parent)
    return edit


def _spliced(text: str, edits: Sequence[_Edit]) -> tuple[str, list[syntax.Span]]:
    pieces, spans, at, length = [], [], 0, 0
    for edit in edits:
        code = f"({edit.text})" if edit.grouped else edit.text
        length += edit.start - at
        spans.append((length, length + len(code)))
        pieces += [text[at : edit.start], code]
        at, length = edit.end, length + len(code)
    return "".join(pieces) + text[at:], spans


def _with_groups(source: Source, edits: Sequence[_Edit]) -> str:
    """The new text, with parentheses around each replacement that its surroundings would pull apart."""
    # One pair of parentheses changes the tree around the next replacement, so look again until none is added.
    while True:
        text, spans = _spliced(source.text, edits)
        root = syntax.parse(text, source.language)
        loose = [
            edit
            for edit, (start, end) in zip(edits, spans, strict=True)
            if edit.kind
            and not (edit.grouped or edit.kind.endswith(_NEVER_GROUPED))
            and not grouping.holds_together(root, start, end, source.language, edit.kind)
        ]
        if not loose:
            break
        for edit in loose:
            edit.grouped = True
    for edit, (start, end) in zip(edits, spans, strict=True):
        edit.grouped = edit.grouped and grouping.is_grouped(root, start, end)
    return _spliced(source.text, edits)[0]


def _require_parses(source: Source, root: SgNode, text: str, name: str) -> None:
    """A file that had faults may keep them, and gain none."""
    before, after = syntax.faults(root), syntax.faults(syntax.parse(text, source.language))
    line = 0
    if len(after) > len(before):
        known = {fault.text() for fault in before}
        line = next((fault for fault in after if fault.text() not in known), after[0]).range().start.line + 1
    elif source.language.name == "python" and (error := syntax.python_fault(text)):
        line = 0 if syntax.python_fault(source.text) else error.lineno or 1
    if line:
        shown = one_line("".join(text.split("\n")[line - 1 : line]))
        raise WorkbenchError(
            f"Refused: after the rewrite, {name} does not parse as {source.language.name}. "
            f"Line {line} would read `{shown}`. Mend the rewrite, or narrow the pattern or path."
        )
