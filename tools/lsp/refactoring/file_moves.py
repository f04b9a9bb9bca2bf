"""Moving a file or a folder, with the imports that name it."""

import asyncio
import re
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.syntax.languages import suffixes
from workbench.core.workspace.names import is_taken
from workbench.tools.lsp.documents import (
    is_plain_utf8,
    lines_of,
    read_source,
)
from workbench.tools.lsp.refactoring.draft import Draft
from workbench.tools.lsp.refactoring.leftovers import SHOWN_LEFTOVERS, list_leftovers, note_unserved
from workbench.tools.lsp.refactoring.python_moves import Importer, Move
from workbench.tools.lsp.references import (
    mentioning,
    other_packages,
)
from workbench.tools.lsp.service import LanguageServers

_PACKAGE_FILES = ("__init__", "index", "mod")


async def rename_file(servers: LanguageServers, old: Path, new: Path) -> Draft:
    roots = servers.bench.roots
    if not old.exists():
        raise WorkbenchError(f"{roots.show(old)} does not exist.")
    if is_taken(new) or new.is_relative_to(old):
        raise WorkbenchError(
            f"{roots.show(new)} {'already exists' if is_taken(new) else 'is inside what would move'}."
        )
    sources = (
        [path for path in await servers.files(old, ["*"]) if servers.handle_if_ready(path)]
        if old.is_dir()
        else [old]
    )
    if not sources:
        raise WorkbenchError(
            f"No language server serves a file in {roots.show(old)}. Move it with a shell command."
        )
    servers.forget_layout()
    handle = await servers.handle_for(sources[0])
    word = old.parent.name if old.stem in _PACKAGE_FILES else old.stem
    draft = Draft(roots, f"Move {roots.show(old)} to {roots.show(new)}")
    await note_unserved(servers, handle, draft, word)
    if python := [path for path in sources if path.suffix in suffixes("python")]:
        mentions = await mentioning(servers, await servers.handle_for(python[0]), word)
        await asyncio.to_thread(_move_python, draft, old, new, servers.root_of(old), [*python, *mentions])
        if word != new.stem:
            await asyncio.to_thread(list_leftovers, draft, mentions, word)
        await asyncio.to_thread(draft.move, old, new)
        return draft
    if not ((await handle.capabilities()).get("workspace") or {}).get("fileOperations", {}).get("willRename"):
        raise WorkbenchError(
            f"{handle.server.name} cannot update imports when a file moves. "
            "Move it with edit (MV), and find its importers with search."
        )
    params = {"files": [{"oldUri": old.as_uri(), "newUri": new.as_uri()}]}
    mentions = await mentioning(servers, handle, word)
    odd = [path for path in mentions if not is_plain_utf8(path)]
    edit = await handle.ask("workspace/willRenameFiles", params, [sources[0], *odd], word=word)
    draft.add(edit)
    for _, paths in await other_packages(servers, handle, word, draft.notes):
        if unchanged := [roots.show(path) for path in paths if path not in draft.edits]:
            draft.notes.append(f"Not updated, in another package: {', '.join(unchanged[:SHOWN_LEFTOVERS])}")
    if not draft.edits:
        importing = re.compile(rf"^\s*(pub\S* )?(mod|use|import|#include)\b.*\b{re.escape(word)}\b")
        if user := next((each for each in mentions if any(map(importing.match, lines_of(each)))), None):
            raise WorkbenchError(
                f"{handle.server.name} would update no import, though {roots.show(user)} has one of {word}. "
                "Move the file with edit (MV), and mend its importers yourself."
            )
        draft.notes.append(f"{handle.server.name} found no import to update.")
    await asyncio.to_thread(draft.move, old, new)
    return draft


def _move_python(draft: Draft, old: Path, new: Path, root: Path, paths: list[Path]) -> None:
    move = Move.of(old, new, root)
    for path in dict.fromkeys(paths):
        name, moved_to = (
            draft.roots.show(path),
            new / path.relative_to(old) if path.is_relative_to(old) else path,
        )
        try:
            draft.edit(path, Importer(path, read_source(path, name).split("\n"), move, moved_to).edits)
        except (SyntaxError, ValueError):
            draft.notes.append(f"Not updated, as it does not parse: {name}")
