"""Compiles a pattern to an ast-grep rule, and rejects one that does not parse and so would match nothing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ast_grep_py import SgNode

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import encodable, one_line
from workbench.core.syntax import trees
from workbench.core.syntax.languages import Language

METAVARIABLE = re.compile(r"\$\$\$([A-Z_][A-Z0-9_]*)?|\$\$?([A-Z_][A-Z0-9_]*)(?![a-z])")
# What a parser makes of a fragment such as `a: 1` or `f(x)`, though its author probably meant something else.
_UNLIKELY = ("labeled_statement", "statement_block", "type_conversion_expression", "macro_type_specifier")


class BadPattern(WorkbenchError):
    pass


@dataclass(frozen=True)
class Fragment:
    """A piece of code, parsed inside a context that starts `offset` characters before it."""

    context: str
    root: SgNode
    offset: int
    # None when the code is several nodes.
    node: SgNode | None


@dataclass(frozen=True)
class Pattern:
    text: str
    rule: Any
    # A file that lacks one of these cannot match, and need not be parsed.
    words: tuple[str, ...]
    tokens: tuple[str, ...]

    def could_match(self, text: str) -> bool:
        return all(word in text for word in self.words)

    def matches(self, root: SgNode) -> list[SgNode]:
        return root.find_all({"rule": self.rule})


def variables(text: str) -> dict[str, str]:
    """Each name that captures, and how it is spelled."""
    found = ((match[1] or match[2], match[0]) for match in METAVARIABLE.finditer(text))
    return {name: spelling for name, spelling in found if name and not name.startswith("_")}


def fragments(code: str, language: Language, holes: frozenset[str] = frozenset()) -> Iterator[Fragment]:
    """Each way in which the code parses. `holes` may stand anywhere, whatever the grammar says."""
    for context in language.contexts:
        before, after = context.split("%")
        root = trees.parse(before + code + after, language)
        if all(fault.text().strip(" ,;") in holes for fault in trees.faults(root)):
            start, end = len(before), len(before) + len(code)
            node = trees.node_at(root, start, end)
            if node is None and after[:1] in (";", "\n"):
                node = trees.node_at(root, start, end + 1)
            several = node and len(node.named_children()) > 1 and _is_statement_list(node)
            yield Fragment(context, root, start, None if several else node)


def _is_statement_list(node: SgNode) -> bool:
    return node.parent() is None or node.kind() == "statement_list"


@lru_cache(maxsize=256)
def compile_pattern(text: str, language: Language) -> Pattern:
    text = encodable(text).strip()
    code = METAVARIABLE.sub(lambda found: found[0].replace("$", language.placeholder), text)
    holes = {code[found.start() : found.end()]: found[0] for found in METAVARIABLE.finditer(text)}
    rules: list[Any] = []
    node, offset, parsed = None, 0, False
    if text:
        for fragment in fragments(code, language, frozenset(holes)):
            parsed = True
            if fragment.node and (rule := _rule(text, fragment)):
                rules.append(rule)
                node, offset = fragment.node, fragment.offset
                if node.kind() not in _UNLIKELY:
                    break
    if node is None:
        if parsed:
            raise BadPattern(
                f"`{one_line(text)}` is not a single {language.name} node. "
                "Match one statement or expression, or what encloses them."
            )
        raise BadPattern(f"`{one_line(text)}` does not parse as {language.name}{_hint(code, language)}.")
    spans = frozenset((offset + found.start(), offset + found.end()) for found in METAVARIABLE.finditer(text))
    leaves = [leaf for leaf in trees.tokens(node, spans) if "comment" not in leaf.kind()]
    names = {leaf.text() for leaf in leaves if leaf.is_named()}
    words = (name for name in names if name.isidentifier() and not any(hole in name for hole in holes))
    spelled = [holes.get(leaf.text(), leaf.text()) for leaf in leaves]
    if spelled[-1:] == [";"] and not text.endswith(";"):
        spelled.pop()
    return Pattern(text, {"any": rules}, tuple(sorted(words, key=len, reverse=True)), tuple(spelled))


def _rule(text: str, fragment: Fragment) -> Any:
    """A rule for this reading, provided that it matches the pattern's own text."""
    assert fragment.node
    if METAVARIABLE.fullmatch(text):
        return {"pattern": text}
    in_context = {"context": fragment.context.replace("%", text), "selector": fragment.node.kind()}
    for pattern in (in_context, text):
        rule: Any = {"pattern": pattern}
        try:
            found = fragment.root.find_all({"rule": rule})
        except RuntimeError:
            continue
        if trees.span(fragment.node) in map(trees.span, found):
            return rule
    return None


def _hint(code: str, language: Language) -> str:
    for opener, closer in ("()", "[]", "{}"):
        if code.count(opener) != code.count(closer):
            return f": it has {code.count(opener)} `{opener}` and {code.count(closer)} `{closer}`"
    if language.name == "json":
        return ': there, a metavariable goes inside a string, as "$X"'
    return ": it must be a whole expression, statement or declaration"
