"""Names of Node's own that JavaScript cells have taken for themselves.

Cells share one global scope with every module, so `const URL = "…"` would break `fetch`.
In cells, such a name gets a `$` at its end.
"""

from collections.abc import Iterable, Iterator

from tree_sitter import Node

from workbench.tools.cells.script import Change, as_script, changed, parsed, statements, text_of

SHORTHANDS = ("shorthand_property_identifier", "shorthand_property_identifier_pattern")


class Hiding:
    def __init__(self, builtins: Iterable[str]) -> None:
        self._builtins = frozenset(builtins)
        self.names: set[str] = set()

    def script_for(self, code: str) -> str:
        program = parsed(script := as_script(code))
        self.names |= self._builtins & {name for each in statements(program) for name in _declared(each)}
        return changed(script, self._renamed(program)) if self.names else script

    def _renamed(self, program: Node) -> Iterator[Change]:
        pending = [program]
        while pending:
            parent = pending.pop()
            pending += parent.named_children
            for node in parent.named_children:
                is_name = node.type in SHORTHANDS or (node.type == "identifier" and parent.type != "class")
                if is_name and (name := text_of(node)) in self.names:
                    yield node.end_byte, node.end_byte, f": {name}$" if node.type in SHORTHANDS else "$"


def _declared(node: Node) -> Iterator[str]:
    if node.type in ("identifier", *SHORTHANDS):
        yield text_of(node)
    elif node.type in ("variable_declaration", "object_pattern", "array_pattern", "rest_pattern"):
        for child in node.named_children:
            yield from _declared(child)
    elif node.type.endswith(("_declaration", "_declarator", "_pattern")):
        parts = (node.child_by_field_name(field) for field in ("name", "left", "value"))
        if part := next(filter(None, parts), None):
            yield from _declared(part)
