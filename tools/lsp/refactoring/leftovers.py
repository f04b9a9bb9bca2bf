"""Notes on where an old name still stands after a rename."""

from pathlib import Path

from workbench.core.plaintext import count, listed, one_line
from workbench.tools.lsp.documents import (
    lines_of,
    server_text,
    word_pattern,
)
from workbench.tools.lsp.handle import Handle
from workbench.tools.lsp.mentions import files_with
from workbench.tools.lsp.refactoring.draft import Draft
from workbench.tools.lsp.service import LanguageServers

SHOWN_LEFTOVERS = 12


def list_leftovers(draft: Draft, mentions: list[Path], old: str) -> None:
    texts, pattern = draft.texts(), word_pattern(old)
    left = [
        f"{draft.roots.show(path)}:{number}: {one_line(line, 120)}"
        for path in mentions
        for number, line in enumerate(
            server_text(texts[path]).split("\n") if path in texts else lines_of(path), 1
        )
        if old in line and pattern.search(line)
    ]
    if left:
        heading = (
            f"{old} stays on {count(len(left), 'line')} (comments, strings, other symbols or untyped uses):"
        )
        more = [f"… and {len(left) - SHOWN_LEFTOVERS:,} more"] if len(left) > SHOWN_LEFTOVERS else []
        draft.notes.append("\n".join([heading, *left[:SHOWN_LEFTOVERS], *more]))


async def note_unserved(servers: LanguageServers, handle: Handle, draft: Draft, word: str) -> None:
    """A Vue component, a notebook or pyproject.toml can use a name, unseen by the server."""
    bench = servers.bench
    everywhere = await files_with(bench.processes, [word], bench.roots.paths, ["*"])
    if names := [bench.roots.show(path) for path in everywhere if not handle.server.serves(path)]:
        shown = listed(names, SHOWN_LEFTOVERS)
        draft.notes.append(f"{word} is also in files that {handle.server.name} does not read: {shown}")
