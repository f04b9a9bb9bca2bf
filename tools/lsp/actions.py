"""From the arguments of one `lsp` call to its result."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from workbench.core.checkpoints.transaction import remove_empty_folders
from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count
from workbench.core.tool import Call, Result
from workbench.core.views import TextView, View
from workbench.core.workspace.changes import ShownDiffs
from workbench.tools.lsp import navigation
from workbench.tools.lsp.arguments import LspArguments
from workbench.tools.lsp.documents import Json
from workbench.tools.lsp.handle import Handle
from workbench.tools.lsp.refactoring import code_actions
from workbench.tools.lsp.refactoring.draft import Draft
from workbench.tools.lsp.refactoring.file_moves import rename_file
from workbench.tools.lsp.refactoring.rename import rename_symbol
from workbench.tools.lsp.references import Symbol, locate
from workbench.tools.lsp.servers.status import as_table, server_states
from workbench.tools.lsp.service import LanguageServers

_AT_SYMBOL = ("path", "line", "symbol")
_NEEDS = {
    "definition": _AT_SYMBOL,
    "references": _AT_SYMBOL,
    "hover": _AT_SYMBOL,
    "rename": (*_AT_SYMBOL, "new_name"),
    "rename_file": ("path", "new_name"),
    "code_actions": ("path", "line"),
}


class Action:
    def __init__(self, arguments: LspArguments, call: Call) -> None:
        if absent := [name for name in _NEEDS.get(arguments.action, ()) if not getattr(arguments, name)]:
            raise WorkbenchError(f"lsp {arguments.action} needs {' and '.join(absent)}.")
        self._given = arguments
        self._call = call
        self._servers = call.bench.service(LanguageServers)
        self._path = call.bench.roots.resolve(arguments.path or ".")

    async def run(self) -> Result:
        given, servers = self._given, self._servers
        targets = [self._path] if given.path else servers.bench.roots.paths
        match given.action:
            case "definition":
                return navigation.definition(servers, await self._symbol())
            case "references":
                return await navigation.uses(servers, await self._symbol(define=False))
            case "hover":
                return await navigation.hover(await self._symbol(define=False))
            case "symbols":
                return await self._symbols(targets, given.query or given.symbol or "")
            case "diagnostics":
                return await navigation.diagnostics(servers, targets)
            case "status":
                return await self._status()
            case "code_actions" if not (given.query or given.apply):
                _, actions = await code_actions.offered(
                    servers, self._path, given.line or 1, given.symbol or ""
                )
                listing = code_actions.listing(actions) or "None on this line."
                hint = "\nGive one's number as query to preview it." if actions else ""
                return Result(listing + hint, count(len(actions), "action"), (TextView(listing),))
            case "code_actions" if given.apply:
                handle, draft, command = await self._code_action()
                if command:
                    return await code_actions.carry_out(handle, self._path, draft, command, self._call)
                return await draft.finish(self._call, apply=True)
        result = await (await self._draft()).finish(self._call, given.apply)
        if given.action == "rename_file" and self._path.is_dir() and given.apply:
            await asyncio.to_thread(remove_empty_folders, [self._path, *self._path.glob("**/")])
        return result

    async def preview(self) -> Sequence[View]:
        if not self._given.apply:
            return ()
        draft = await self._draft()
        diff = await asyncio.to_thread(self._call.bench.writer.preview, draft.changes())
        # A code action's command runs only once it is approved, so its edits cannot be shown.
        if self._given.action != "code_actions":
            self._call.remembered(ShownDiffs)[self._call.id] = diff
        return (draft.counted(diff), *map(TextView, draft.notes))

    async def _symbol(self, define: bool = True) -> Symbol:
        given = self._given
        return await locate(self._servers, self._path, given.line or 1, given.symbol or "", define=define)

    async def _symbols(self, targets: Sequence[Path], query: str) -> Result:
        if not targets[0].is_dir():
            return await navigation.file_symbols(self._servers, self._path, query)
        if not query:
            raise WorkbenchError("lsp symbols needs a file as path, or a query to look for in the project.")
        return await navigation.workspace_symbols(self._servers, targets, query)

    async def _status(self) -> Result:
        if not (states := await server_states(self._call.bench)):
            return Result("No file in the project is of a kind that a known language server serves.", "none")
        text = "\n".join(f"{each.name} in {each.folder}: {each.state} ({each.detail})" for each in states)
        return Result(text, count(len(states), "server"), (as_table(states),))

    async def _draft(self) -> Draft:
        given, servers = self._given, self._servers
        if given.action == "rename":
            return await rename_symbol(servers, await self._symbol(), given.new_name or "")
        if given.action == "rename_file":
            name = given.new_name or ""
            target = name if "/" in name else self._path.parent / name
            return await rename_file(servers, self._path, servers.bench.roots.destination(target, self._path))
        _, draft, command = await self._code_action()
        return code_actions.previewed(draft, command)

    async def _code_action(self) -> tuple[Handle, Draft, Json | None]:
        given, servers = self._given, self._servers
        handle, actions = await code_actions.offered(servers, self._path, given.line or 1, given.symbol or "")
        action = await code_actions.resolved(
            handle, self._path, code_actions.pick(actions, given.query or "")
        )
        return handle, *await code_actions.draft_of(handle, action, servers.bench.roots)
