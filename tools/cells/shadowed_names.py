"""Names of Node's own that JavaScript cells have taken for themselves.

Cells share one global scope with every module, so `const URL = "…"` would break `fetch`.
In cells, such a name gets a `$` at its end.
"""

from collections.abc import Iterable, Iterator

from ast_grep_py import SgNode

from workbench.core.syntax.javascript import parse, statements
from workbench.core.syntax.trees import named_children
from workbench.tools.cells.script import Change, after, as_script, changed

SHORTHANDS = ("shorthand_property_identifier", "shorthand_property_identifier_pattern")


class ShadowedNames:
    def __init__(self, builtins: Iterable[str]) -> None:
        self._builtins = frozenset(builtins)
        self.names: set[str] = set()

    def script_for(self, code: str) -> str:
        program = parse(script := as_script(code))
        self.names |= self._builtins & {name for each in statements(program) for name in _declared(each)}
        return changed(script, self._renamed(program)) if self.names else script

    def _renamed(self, program: SgNode) -> Iterator[Change]:
        pending = [program]
        while pending:
            parent = pending.pop()
            pending += named_children(parent)
            for node in named_children(parent):
                is_name = node.kind() in SHORTHANDS or (
                    node.kind() == "identifier" and parent.kind() != "class"
                )
                if is_name and (name := node.text()) in self.names:
                    yield after(node, f": {name}$" if node.kind() in SHORTHANDS else "$")


def _declared(node: SgNode) -> Iterator[str]:
    if node.kind() in ("identifier", *SHORTHANDS):
        yield node.text()
    elif node.kind() in ("variable_declaration", "object_pattern", "array_pattern", "rest_pattern"):
        for child in named_children(node):
            yield from _declared(child)
    elif node.kind().endswith(("_declaration", "_declarator", "_pattern")):
        parts = (node.field(field) for field in ("name", "left", "value"))
        if part := next(filter(None, parts), None):
            yield from _declared(part)
