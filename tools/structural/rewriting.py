"""Applying rewrite rules to one file's text."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field

from ast_grep_py import SgNode

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import one_line
from workbench.core.syntax import trees
from workbench.core.workspace.changes import Change
from workbench.tools.structural import indentation, parentheses, surroundings
from workbench.tools.structural.batch_matching import CandidateFile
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
    # The match, or the statement that it is all of.
    place: SgNode
    grouped: bool = False


@dataclass
class Rewritten:
    change: Change | None = None
    edits: int = 0
    # Each is a line and what stands on it.
    collisions: list[tuple[int, str]] = field(default_factory=list)
    left_alone: list[tuple[int, str]] = field(default_factory=list)


def rewrite(source: CandidateFile, templates: Sequence[str], name: str) -> Rewritten | None:
    """Of two matches that overlap, the outer one wins, and then the earlier rule."""
    root = trees.parse(source.text, source.language)
    matches = [
        (extent_of(node, pattern, source.language), index, node)
        for index, pattern in source.patterns.items()
        for node in pattern.matches(root)
    ]
    if not matches:
        return None
    step = indentation.indent_step(source.text)
    styled = [indentation.restyled(template, step) for template in templates]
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
                place = surroundings.statement_of(node)
                edit = _Edit(extent.start, extent.end, line, filled.text, filled.kind, place)
                if not _made_a_block(edit, source, step or "    "):
                    _fit(edit, node, source.text, edits[-1].end if edits else 0)
                edits.append(edit)
    if edits:
        text = _with_groups(source, edits)
        _require_parses(source, root, text, name)
        if disturbing := _disturbing(source, edits):
            text = _with_semicolons(source, edits, disturbing, name)
        result.change = Change(source.path, source.file.data, source.file.rewrite(text))
        result.edits = len(edits)
    return result


def named_rewrite(templates: Sequence[str], source: CandidateFile) -> tuple[str, Rewritten] | None:
    outcome = rewrite(source, templates, source.file.name)
    return (source.file.name, outcome) if outcome else None


def _is_whole_statement(edit: _Edit, text: str) -> bool:
    start, end = trees.span(edit.place)
    return start == edit.start and text[edit.end : end].strip() in ("", ";")


def _made_a_block(edit: _Edit, source: CandidateFile, step: str) -> bool:
    """The body of a one-line `if` or loop becomes a block when it is no longer one plain statement."""
    text, place, parent = source.text, edit.place, edit.place.parent()
    if not (parent and _is_whole_statement(edit, text)):
        return False
    margin = indentation.indent_at(text, edit.start)
    before = text[text.rfind("\n", 0, edit.start) + 1 : edit.start]
    if source.language.name == "python":
        inline = parent.kind() == "block" and len(parent.named_children()) == 1 and before.strip()
        if not (inline and "\n" in edit.text):
            return False
        code, opener, closer = edit.text, "", ""
    else:
        takes_the_else = edit.kind == "if_statement" != place.kind() and place.next()
        if not surroundings.is_bare_body(place) or edit.text[:1] == "{" or (edit.kind and not takes_the_else):
            return False
        lacks_semicolon = place.text().endswith(";") and edit.text[-1:] not in ";}"
        code = f"{edit.text};" if lacks_semicolon else edit.text
        opener, closer = " {", "}"
        edit.end = trees.span(place)[1]
    header = len(text[: edit.start].rstrip())
    if (previous := place.prev()) and "comment" in previous.kind():
        edit.text = f"{{ {code} }}" if code else "{}"
    else:
        outer = indentation.indent_at(text, header - 1)
        nodes = [trees.parse(code, source.language)]
        body = f"\n{outer}{step}" + indentation.shifted(code, 0, len(code), nodes, margin, outer + step)
        edit.start = header
        if closer:
            body += f"\n{outer}"
        edit.text = opener + body + closer if code else opener + closer
    edit.kind = ""
    return True


def _fit(edit: _Edit, node: SgNode, text: str, earliest: int) -> None:
    """Widens an edit over what it makes idle: a semicolon, an emptied line, or parentheses."""
    parent = node.parent()
    if not edit.text:
        start = text.rfind("\n", 0, edit.start) + 1
        rest = re.compile(r"[;,]?[ \t]*(\n|\Z)").match(text, edit.end)
        if rest and start >= earliest and not text[start : edit.start].strip():
            edit.start, edit.end = start, rest.end()
        elif edit.place.kind().endswith("statement") and _is_whole_statement(edit, text):
            # It shares its line, so the gap on one side goes with it.
            gap = re.compile(r";?[ \t]*").match(text, edit.end)
            if gap and not any(each.kind() == "for_statement" for each in edit.place.ancestors()[:1]):
                edit.end = gap.end()
                edit.start = max(len(text[: edit.start].rstrip(" \t")), earliest) if rest else edit.start
    elif text[edit.start - 1 : edit.start] + edit.text[0] in ("/*", "//"):
        edit.text, edit.kind = f"({edit.text})", ""
    elif edit.text.endswith(";") and text[edit.end : edit.end + 1] == ";":
        edit.end += 1
    elif parent and parentheses.is_group(parent) and _OPERAND.search(edit.kind):
        outer = parent.parent()
        if outer and _OPERATION.search(outer.kind()) and trees.span(parent) == (edit.start - 1, edit.end + 1):
            edit.start, edit.end = trees.span(parent)


def _spliced(text: str, edits: Sequence[_Edit]) -> tuple[str, list[trees.Span]]:
    pieces, spans, at, length = [], [], 0, 0
    for edit in edits:
        code = f"({edit.text})" if edit.grouped else edit.text
        length += edit.start - at
        spans.append((length, length + len(code)))
        pieces += [text[at : edit.start], code]
        at, length = edit.end, length + len(code)
    return "".join(pieces) + text[at:], spans


def _with_groups(source: CandidateFile, edits: Sequence[_Edit]) -> str:
    """The new text, with parentheses around each replacement that its surroundings would pull apart."""
    # One pair of parentheses changes the tree around the next replacement, so look again until none is added.
    while True:
        text, spans = _spliced(source.text, edits)
        root = trees.parse(text, source.language)
        loose = [
            edit
            for edit, (start, end) in zip(edits, spans, strict=True)
            if edit.kind
            and not (edit.grouped or edit.kind.endswith(_NEVER_GROUPED))
            and not parentheses.holds_together(root, start, end, source.language, edit.kind)
        ]
        if not loose:
            break
        for edit in loose:
            edit.grouped = True
    for edit, (start, end) in zip(edits, spans, strict=True):
        edit.grouped = edit.grouped and parentheses.is_grouped(root, start, end)
    return _spliced(source.text, edits)[0]


def _disturbing(source: CandidateFile, edits: Sequence[_Edit]) -> list[_Edit]:
    """The edits that spill out of their place, or change how the code beside them is read."""
    text, spans = _spliced(source.text, edits)
    root, starts = trees.parse(text, source.language), [edit.start for edit in edits]

    def is_undisturbed(token: SgNode) -> bool:
        start, end = trees.span(token)
        index = bisect_right(starts, end - 1) - 1
        if index >= 0 and start < edits[index].end:
            return True
        shift = spans[index][1] - edits[index].end if index >= 0 else 0
        return surroundings.keeps_its_place(token, root, start + shift)

    return [
        edit
        for edit, (start, end) in zip(edits, spans, strict=True)
        if not all(map(is_undisturbed, surroundings.neighbours(edit.place, edit.start, edit.end)))
        or not (edit.kind or surroundings.stays_inside(edit.place, root, start, text[start:end]))
    ]


def _with_semicolons(
    source: CandidateFile, edits: Sequence[_Edit], disturbing: list[_Edit], name: str
) -> str:
    """Where semicolons are optional, a line that opens with a bracket would continue the one before."""
    for edit in disturbing:
        opens = edit.grouped or edit.text.startswith(("(", "[", "`", "+", "-", "/"))
        if (
            opens
            and edit.place.kind() == "expression_statement"
            and not surroundings.is_bare_body(edit.place)
        ):
            edit.text, edit.grouped = f";({edit.text})" if edit.grouped else f";{edit.text}", False
    if left := _disturbing(source, edits):
        raise WorkbenchError(
            f"Refused: the rewrite would change the meaning of the code around {name}:{left[0].line}, "
            f"`{one_line(left[0].place.text(), 80)}`. "
            "Match the whole statement, or narrow the pattern or path."
        )
    return _spliced(source.text, edits)[0]


def _require_parses(source: CandidateFile, root: SgNode, text: str, name: str) -> None:
    """A file that had faults may keep them, and gain none."""
    before, after = trees.faults(root), trees.faults(trees.parse(text, source.language))
    line = 0
    if len(after) > len(before):
        known = {fault.text() for fault in before}
        line = next((fault for fault in after if fault.text() not in known), after[0]).range().start.line + 1
    elif source.language.name == "python" and (error := trees.python_fault(text)):
        line = 0 if trees.python_fault(source.text) else error.lineno or 1
    if line:
        shown = one_line("".join(text.split("\n")[line - 1 : line]))
        raise WorkbenchError(
            f"Refused: after the rewrite, {name} does not parse as {source.language.name}. "
            f"Line {line} would read `{shown}`. Mend the rewrite, or narrow the pattern or path."
        )
