"""The part of a match that its pattern spells out.

ast-grep lets `if ($A) $B` match a statement that has an `else`, and `f($X)` a call that has a comment in it.
Replacing the whole node would lose those.
"""

import itertools
from dataclasses import dataclass

from ast_grep_py import SgNode

from workbench.core.syntax import trees
from workbench.core.syntax.languages import Language
from workbench.tools.structural.pattern import METAVARIABLE, BadPattern, Pattern, compile_pattern

# A rewrite may drop these, as they only separate.
_SEPARATORS = (",", ";")


@dataclass(frozen=True)
class Extent:
    start: int
    end: int
    # Code between the two that is in neither the pattern nor a capture.
    unaccounted: tuple[str, ...] = ()


def captured(node: SgNode, name: str) -> list[SgNode]:
    single = node.get_match(name)
    return [single] if single else node.get_multiple_matches(name)


def extent_of(node: SgNode, pattern: Pattern, language: Language) -> Extent:
    whole = Extent(*trees.span(node))
    try:
        numbered = compile_pattern(_numbered(pattern.text), language)
    except BadPattern:
        return whole
    match = node.find({"rule": numbered.rule})
    if match is None or trees.span(match) != trees.span(node):
        return whole
    holes = {
        token: [trees.span(each) for each in captured(match, token.lstrip("$"))]
        for token in numbered.tokens
        if METAVARIABLE.fullmatch(token)
    }
    inside = frozenset(itertools.chain.from_iterable(holes.values()))
    leaves = list(trees.tokens(node, inside))
    spans = list(map(trees.span, leaves))
    used: list[int] = []
    for token in numbered.tokens:
        ahead = range(used[-1] + 1 if used else 0, len(leaves))
        if token in holes:
            own = set(holes[token])
            used += [index for index in ahead if spans[index] in own]
        else:
            same = (index for index in ahead if spans[index] not in inside and leaves[index].text() == token)
            used += itertools.islice(same, 1)
    if not used:
        return whole
    skipped = (leaves[index].text() for index in sorted(set(range(used[0], used[-1])) - set(used)))
    return Extent(spans[used[0]][0], spans[used[-1]][1], tuple(s for s in skipped if s not in _SEPARATORS))


def _numbered(pattern: str) -> str:
    """Every metavariable under a name of its own, so that repeated and nameless ones can be placed too."""
    numbers = itertools.count()
    return METAVARIABLE.sub(lambda found: f"{'$' * found[0].count('$')}V{next(numbers)}", pattern)
