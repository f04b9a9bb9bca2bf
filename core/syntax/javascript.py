"""Questions about a JavaScript syntax tree."""

from collections.abc import Iterator

from ast_grep_py import SgNode

from workbench.core.syntax import languages, trees

FUNCTIONS = (
    "arrow_function",
    "function_declaration",
    "function_expression",
    "generator_function",
    "generator_function_declaration",
    "method_definition",
)


def parse(code: str) -> SgNode:
    return trees.parse(code, languages.named("javascript"))


def statements(block: SgNode) -> list[SgNode]:
    return [each for each in trees.named_children(block) if each.kind() not in ("comment", "empty_statement")]


def outside_functions(program: SgNode) -> Iterator[SgNode]:
    """Every node that is not inside a function."""
    pending = [program]
    while pending:
        yield (node := pending.pop())
        if node.kind() not in FUNCTIONS:
            pending += node.children()
