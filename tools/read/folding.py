"""Finding the function bodies to hide in a long source file."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import TYPE_CHECKING

from workbench.core.reading.selectors import Span, merge
from workbench.core.reading.source import Source
from workbench.core.syntax import languages
from workbench.core.workspace.textfile import with_lf

if TYPE_CHECKING:
    from ast_grep_py import SgNode

FOLD_FROM_LINES = 300
MAX_FOLDED_BYTES = 2_000_000
_SHORTEST_FOLD = 2
# A nameless function this long is a module wrapper or a test suite, with declarations of its own.
_WRAPPER_LINES = 80

_FOLDED_LANGUAGES = {
    *("python", "javascript", "typescript", "tsx", "go", "rust", "java", "kotlin", "swift"),
    *("c", "cpp", "csharp", "ruby", "php", "scala", "lua", "bash"),
}
_NAMELESS = {"arrow_function", "function_expression", "func_literal"}
_FUNCTIONS = _NAMELESS | {
    "constructor_declaration",
    "function_declaration",
    "function_definition",
    "function_item",
    "generator_function_declaration",
    "init_declaration",
    "method",
    "method_declaration",
    "method_definition",
    "singleton_method",
}


def language_for(source: Source) -> str | None:
    """None if the file is not one to fold."""
    if len(source.data) > MAX_FOLDED_BYTES or len(source.lines) <= FOLD_FROM_LINES:
        return None
    path = PurePath(source.name)
    # A header may be either, and the grammar of C++ reads both.
    language = languages.named("cpp") if path.suffix.lower() == ".h" else languages.of_path(path)
    return language.name if language and language.name in _FOLDED_LANGUAGES else None


def bodies(text: str, language: str) -> list[Span]:
    from workbench.core.syntax.trees import parse

    return merge(_bodies(parse(with_lf(text), languages.named(language))))


def _bodies(root: "SgNode") -> Iterator[Span]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.range().end.line - node.range().start.line < _SHORTEST_FOLD:
            continue
        inside = node.children()
        if node.kind() in _FUNCTIONS and (body := node.field("body") or _kotlin_body(inside)):
            first, last = _interior(body)
            if node.kind() not in _NAMELESS or last - first < _WRAPPER_LINES or not any(_bodies(body)):
                if last - first + 1 >= _SHORTEST_FOLD:
                    yield first, last
                continue
        waiting += inside


def _kotlin_body(children: "list[SgNode]") -> "SgNode | None":
    return next((child for child in children if child.kind() == "function_body"), None)


def _interior(body: "SgNode") -> Span:
    first, last = body.range().start.line + 1, body.range().end.line + 1
    if body.text().startswith(("{", "(")):
        return first + 1, last - 1
    before = body.prev()
    shares_a_line = before is not None and before.range().end.line + 1 == first
    documented = body.text().startswith(('"""', "'''"))
    return (first + 1 if shares_a_line or documented else first), last
