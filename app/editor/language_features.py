"""The language servers, as the editor and its suggestions use them."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from workbench.core.bench import Bench
from workbench.core.next_edit.definitions import Name
from workbench.core.next_edit.text import Snapshot
from workbench.core.plaintext import one_line
from workbench.core.syntax import languages
from workbench.tools.lsp.service import LanguageServers
from workbench.widgets.editor.rows import Mark

# Long enough for a server to start. Nobody waits for these answers.
PATIENCE_SECONDS = 20
NOT_NAMES = frozenset(
    {"keyword", "modifier", "comment", "string", "number", "regexp", "operator", "namespace"}
)


class LanguageFeatures:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench

    @property
    def _servers(self) -> LanguageServers:
        return self._bench.service(LanguageServers)

    async def names(self, snapshot: Snapshot) -> Sequence[Name]:
        if self._servers.handle_if_ready(snapshot.path) is None:
            return ()
        text, rows = "\n".join(snapshot.lines), snapshot.rows
        tokens = await self._servers.semantic_tokens(
            snapshot.path, text, rows.start + 1, rows.stop, PATIENCE_SECONDS
        )
        if not tokens:
            return await asyncio.to_thread(identifiers, snapshot)
        return [
            Name(token.line - 1, token.column, token.end_column)
            for token in tokens
            if token.kind not in NOT_NAMES and "defaultLibrary" not in token.modifiers
        ]

    async def definition(self, snapshot: Snapshot, name: Name) -> Sequence[tuple[Path, int]] | None:
        text = "\n".join(snapshot.lines)
        places = await self._servers.definition(
            snapshot.path, text, name.row + 1, name.start, PATIENCE_SECONDS
        )
        return None if places is None else [(place.path, place.line - 1) for place in places]

    async def problems(self, path: Path, text: str) -> dict[int, Mark] | None:
        """The most severe diagnostic of each row."""
        found = await self._servers.diagnostics(path, text, PATIENCE_SECONDS)
        if found is None:
            return None
        return {
            each.line - 1: Mark(kind, one_line(each.headline))
            for kind in ("info", "warning", "error")
            for each in reversed(found)
            if each.severity == kind and each.path == path
        }


def identifiers(snapshot: Snapshot) -> list[Name]:
    """The identifiers in a region's syntax tree, for a server that has no semantic tokens."""
    from workbench.core.syntax.trees import parse

    language = languages.by_extension().get(snapshot.path.suffix.removeprefix("."))
    nodes = [parse(snapshot.region, language)] if language else []
    names = []
    while nodes:
        node = nodes.pop()
        nodes += reversed(node.children())
        if node.is_leaf() and node.kind().endswith(("identifier", "constant", "name")):
            start, end = node.range().start, node.range().end
            names.append(Name(snapshot.rows.start + start.line, start.column, end.column))
    return names
