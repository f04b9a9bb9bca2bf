"""A source file as a syntax tree and a list of lines. Rows count from 0, and offsets count characters."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from ast_grep_py import SgNode

from workbench.core.syntax import languages
from workbench.core.syntax.trees import covering, faults, parse, python_fault, span
from workbench.core.workspace.textfile import line_end, split_lines, with_lf
from workbench.tools.probes.languages import ProbeLanguage

# In bash these nodes list a condition or a pattern first, and their statements after this token.
_BASH_OPENERS = {"if_statement": "then", "elif_clause": "then", "case_item": ")"}
_NOT_STATEMENTS = frozenset(
    {
        "elif_clause",
        "else_clause",
        "case_clause",
        "case_statement_label",
        "switch_label",
        "hash_bang_line",
        "label",
    }
    | {"preproc_else", "preproc_elif", "heredoc_body", "attribute_item", "inner_attribute_item"}
)


def is_comment(node: SgNode) -> bool:
    return "comment" in node.kind()


def ancestors(node: SgNode) -> Iterator[SgNode]:
    """The node itself, then outwards."""
    found: SgNode | None = node
    while found is not None:
        yield found
        found = found.parent()


class ParsedSource:
    def __init__(self, text: str, language: ProbeLanguage) -> None:
        self.language = language
        # With their own line ends. `text`, which the offsets refer to, has LF alone.
        self.lines = split_lines(text)
        self.text = with_lf(text)
        self.root = parse(self.text, languages.named(language.grammar))
        self._starts = [0, *accumulate(len(line) - len(line_end(line)) + 1 for line in self.lines)]

    def row_of(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def start_of(self, row: int) -> int:
        return self._starts[row]

    def line(self, row: int) -> str:
        return self.lines[row].rstrip("\r\n")

    def indent(self, row: int) -> str:
        line = self.line(row)
        return line[: len(line) - len(line.lstrip())]

    def first_row(self, node: SgNode) -> int:
        return self.row_of(span(node)[0])

    def last_row(self, node: SgNode) -> int:
        return self.row_of(span(node)[0] + max(0, len(node.text().rstrip()) - 1))

    def begins_line(self, node: SgNode) -> bool:
        return not self.text[self.start_of(self.first_row(node)) : span(node)[0]].strip()

    def at(self, offset: int) -> SgNode:
        """The innermost node that holds a character."""
        return covering(self.root, offset, offset + 1)[-1]

    def is_block(self, node: SgNode) -> bool:
        if self.language.name == "bash" and node.kind() == "compound_statement":
            # The grammar gives `(( … ))` the same name as `{ …; }`.
            return node.text().startswith("{")
        return node.kind() in self.language.blocks.split()

    def statements(self, block: SgNode) -> list[SgNode]:
        if not self.is_block(block):
            return []
        children = block.children()
        kinds = [child.kind() for child in children]
        opener = ":" if block.kind() in self.language.labels.split() else None
        if self.language.name == "bash":
            opener = _BASH_OPENERS.get(block.kind())
        if opener in kinds:
            children = children[kinds.index(opener) + 1 :]
        elif block.kind() in ("preproc_if", "preproc_ifdef", "preproc_elif"):
            children = children[2:]
        elif opener and self.language.name == "bash":
            return []
        # An `else` in bash is a block of its own, and in C a `case` is.
        skipped = _NOT_STATEMENTS | set(self.language.labels.split())
        return [
            child
            for child in children
            if child.is_named() and not is_comment(child) and child.kind() not in skipped
        ]

    def is_statement(self, node: SgNode) -> bool:
        parent = node.parent()
        return parent is not None and any(span(each) == span(node) for each in self.statements(parent))

    @staticmethod
    def is_string(statement: SgNode) -> bool:
        first = statement.child(0) if statement.kind() == "expression_statement" else statement
        while first is not None and first.kind() == "parenthesized_expression":
            first = first.child(1)
        return first is not None and first.kind() in ("string", "concatenated_string")

    def fault_count(self) -> int:
        if self.language.name != "python":
            return len(faults(self.root))
        # Python's own parser decides, and its error counts even where the grammar sees none.
        return len(faults(self.root)) + 1 if python_fault(self.text) else 0
