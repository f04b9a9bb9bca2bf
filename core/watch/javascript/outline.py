"""The functions and statements of one JavaScript or TypeScript text. Offsets count UTF-16 units."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from ast_grep_py import SgNode

from workbench.core.syntax import languages, trees
from workbench.core.syntax.javascript import FUNCTIONS
from workbench.core.syntax.trees import of_kinds, span

DECLARATIONS = ("lexical_declaration", "variable_declaration")
LOOPS = ("for_statement", "for_in_statement", "while_statement", "do_statement")
JUMPS = ("return_statement", "throw_statement", "break_statement", "continue_statement")
STATEMENTS = (*DECLARATIONS, *LOOPS, *JUMPS, "expression_statement", "if_statement", "switch_statement")
WRITES = ("assignment_expression", "augmented_assignment_expression", "update_expression")
CLASSES = ("class_declaration", "class", "abstract_class_declaration")
_WRAPPERS = ("parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression")
_LINE_END = re.compile("\r\n|[\n\r\u2028\u2029]")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
# A tagged template may hold these, as in String.raw`C:\users`, and the grammar takes them for errors.
_LOOSE_ESCAPE = re.compile(r"\\(?:u(?![0-9a-fA-F]{4}|\{[0-9a-fA-F]+\})|x(?![0-9a-fA-F]{2}))")


class Piece(NamedTuple):
    start: int
    end: int
    node: SgNode


class Nest:
    """Pieces that lie inside or beside each other, for finding the innermost one at an offset."""

    def __init__(self, nodes: Iterable[SgNode]) -> None:
        self.pieces = sorted((Piece(*span(node), node) for node in nodes), key=lambda p: (p.start, -p.end))
        self._starts = [piece.start for piece in self.pieces]
        self._outer: list[int] = []
        for index, piece in enumerate(self.pieces):
            outer = index - 1
            while outer >= 0 and self.pieces[outer].end <= piece.start:
                outer = self._outer[outer]
            self._outer.append(outer)

    def around(self, offset: int) -> Iterator[Piece]:
        """Innermost first."""
        index = bisect_right(self._starts, offset) - 1
        while index >= 0:
            if self.pieces[index].end > offset:
                yield self.pieces[index]
            index = self._outer[index]

    def at(self, offset: int) -> Piece | None:
        return next(self.around(offset), None)


class Outline:
    def __init__(self, text: str, suffix: str) -> None:
        self.text = _LOOSE_ESCAPE.sub(r"\\_", _ASTRAL.sub("ðð", text))
        typed = (name for name in ("typescript", "tsx") if suffix in languages.suffixes(name))
        self._grammar = next(typed, "javascript")
        self.line_starts = [0, *(end.end() for end in _LINE_END.finditer(self.text))]

    @cached_property
    def root(self) -> SgNode:
        return trees.parse(self.text, languages.named(self._grammar))

    def find(self, *kinds: str) -> list[SgNode]:
        return of_kinds(self.root, *kinds)

    @cached_property
    def functions(self) -> Nest:
        return Nest(self.find(*FUNCTIONS))

    @cached_property
    def statements(self) -> Nest:
        """Those that run. A loop's own declaration and test are part of the loop."""
        found = self.find(*STATEMENTS, "import_statement")
        return Nest(node for node in found if not _is_loop_header(node))

    @cached_property
    def writes(self) -> dict[int, SgNode]:
        """By where each starts, and by where its target does."""
        return {span(each)[0]: node for node in self.find(*WRITES) for each in (node, written(node))}

    def line_of(self, offset: int) -> int:
        """Counted from 1."""
        return bisect_right(self.line_starts, offset)

    def position(self, offset: int) -> tuple[int, int]:
        """Counted from 0."""
        line = self.line_of(offset) - 1
        return line, offset - self.line_starts[line]

    def offset(self, line: int, column: int) -> int:
        return self.line_starts[line] + column if line < len(self.line_starts) else len(self.text)


def _is_loop_header(node: SgNode) -> bool:
    parent = node.parent()
    return (
        parent is not None and parent.kind() == "for_statement" and span(node) != span(part(parent, "body"))
    )


def part(node: SgNode, field: str) -> SgNode:
    """A field that the grammar requires."""
    return node.field(field) or node


def named(node: SgNode) -> list[SgNode]:
    return [child for child in node.children() if child.is_named() and child.kind() != "comment"]


def unwrapped(node: SgNode) -> SgNode:
    while node.kind() in _WRAPPERS and named(node):
        node = named(node)[0]
    return node


def written(write: SgNode) -> SgNode:
    return unwrapped(write.field("left") or part(write, "argument"))


def code_end(node: SgNode) -> int:
    """A statement with no semicolon may take in the comment after it."""
    last = node.text().rpartition("\n")[2]
    if "//" not in last and not last.endswith("*/"):
        return span(node)[1]
    while children := [child for child in node.children() if child.kind() != "comment" and child.text()]:
        node = children[-1]
    return span(node)[1]


def bound_names(pattern: SgNode | None) -> list[SgNode]:
    """The identifiers that a parameter list, a declaration or a pattern binds."""
    if pattern is None:
        return []
    kind = pattern.kind()
    if kind in ("identifier", "shorthand_property_identifier_pattern"):
        return [pattern]
    inner = {
        "variable_declarator": "name",
        "pair_pattern": "value",
        "assignment_pattern": "left",
        "object_assignment_pattern": "left",
        "required_parameter": "pattern",
        "optional_parameter": "pattern",
    }
    if kind in inner:
        return bound_names(pattern.field(inner[kind]))
    if kind in ("formal_parameters", "object_pattern", "array_pattern", "rest_pattern", *DECLARATIONS):
        return [name for child in named(pattern) for name in bound_names(child)]
    return []


def parameters(function: SgNode) -> list[SgNode]:
    return bound_names(function.field("parameters") or function.field("parameter"))


def given_name(node: SgNode) -> str:
    """Its own name, or that of what it is assigned to."""
    if name := node.field("name"):
        return name.text().strip("'\"")
    parent = node.parent()
    while parent is not None and parent.kind() in _WRAPPERS:
        parent = parent.parent()
    if parent is None:
        return ""
    fields = {
        "variable_declarator": "name",
        "pair": "key",
        "assignment_expression": "left",
        "field_definition": "property",
        "public_field_definition": "name",
    }
    if target := parent.field(fields.get(parent.kind(), "none")):
        name_text = re.sub(r"^(?:module\.exports|exports|this)\.|\.prototype\b", "", target.text()).strip(
            "'\""
        )
        return name_text if re.fullmatch(r"[\w$#.-]+", name_text) else ""
    return "default" if parent.kind() == "export_statement" else ""


def function_name(function: SgNode) -> str:
    """`total`, `Cart.total`, `outer.inner`, or `outer.<map callback>` for one with no name."""
    name = given_name(function) or _callback_name(function)
    for ancestor in function.ancestors():
        holder = ancestor.kind() in (*CLASSES, *FUNCTIONS) or (
            ancestor.kind() == "object" and "." not in name
        )
        if holder and (outer := given_name(ancestor)) and outer != "module.exports":
            name = f"{outer}.{name}"
            if ancestor.kind() in CLASSES:
                break
    return " ".join(name.split())


def _callback_name(function: SgNode) -> str:
    arguments = function.parent()
    call = arguments.parent() if arguments and arguments.kind() == "arguments" else None
    callee = call and (call.field("function") or call.field("constructor"))
    word = re.search(r"[\w$]+$", callee.text()) if callee else None
    return f"<{word[0]} callback>" if word else "<anonymous>"
