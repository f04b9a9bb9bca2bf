"""A server's quick fixes and refactorings for one line."""

from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import one_line
from workbench.core.tool import Access, Call, Tier
from workbench.tools.lsp.documents import Json, find_symbol, line_at, lines_of, to_units
from workbench.tools.lsp.refactoring.draft import Draft
from workbench.tools.lsp.references import require_source
from workbench.tools.lsp.service import Handle, LanguageServers, document


async def offered(servers: LanguageServers, path: Path, line: int, symbol: str) -> tuple[Handle, list[Json]]:
    require_source(servers, path)
    name, lines = servers.bench.roots.show(path), lines_of(path)
    if line > len(lines):
        raise WorkbenchError(f"{name} has no line {line}: it ends at line {len(lines)}.")
    text = line_at(lines, line - 1)
    first, last = len(text) - len(text.lstrip()), len(text)
    if symbol:
        first, word = find_symbol(lines, line, symbol, name)[0]
        last = first + len(word)
    span = {
        side: {"line": line - 1, "character": to_units(text, at)}
        for side, at in (("start", first), ("end", last))
    }
    handle = await servers.handle_for(path)
    known = (await handle.raw_diagnostics([path])).get(str(path), [])
    here = [
        each for each in known if each["range"]["start"]["line"] < line <= each["range"]["end"]["line"] + 1
    ]
    actions: dict[str, Json] = {}
    # Some servers offer a fix only when asked about exactly the span of its diagnostic.
    for asked, diagnostics in [*((each["range"], [each]) for each in here), (span, [])]:
        params = document(path) | {"range": asked, "context": {"diagnostics": diagnostics}}
        for action in await handle.ask("textDocument/codeAction", params, [path]) or ():
            if not action.get("disabled"):
                actions.setdefault(action["title"], action)
    return handle, list(actions.values())


def listing(actions: list[Json]) -> str:
    return "\n".join(f"{number}. {one_line(action['title'])}" for number, action in enumerate(actions, 1))


def pick(actions: list[Json], query: str) -> Json:
    if query.isdecimal() and 1 <= int(query) <= len(actions):
        return actions[int(query) - 1]
    exact = [action for action in actions if action["title"] == query]
    matching = exact or [action for action in actions if query.lower() in action["title"].lower()]
    if len(matching) != 1:
        fault = (
            f"{len(matching) or 'No'} actions match {query!r}"
            if query
            else "Give an action's number as query"
        )
        raise WorkbenchError(f"{fault}. On offer:\n{listing(actions) or 'none'}")
    return matching[0]


async def draft_of(handle: Handle, path: Path, action: Json, call: Call, run_commands: bool) -> Draft:
    provider = (await handle.capabilities()).get("codeActionProvider")
    if (
        not action.get("edit")
        and "data" in action
        and isinstance(provider, dict)
        and provider.get("resolveProvider")
    ):
        action = await handle.ask("codeAction/resolve", action, [path])
    draft = Draft(call.bench.roots, one_line(action["title"]))
    draft.add(action.get("edit"))
    command = action if isinstance(action.get("command"), str) else action.get("command")
    if command and draft.changes():
        served = ((await handle.capabilities()).get("executeCommandProvider") or {}).get("commands", ())
        if command["command"] in served:
            draft.notes.append(f"The server's follow-up command {one_line(command['command'])} is not run.")
    elif command:
        if not run_commands:
            draft.notes.append("It is a command of the server's, which cannot be previewed. Use apply=true.")
            return draft
        # A command may do anything, such as run the tests or fetch a module.
        await call.caller.require("lsp", draft.title, Access(Tier.EXEC, scope=command["command"]))
        params = {"command": command["command"], "arguments": command.get("arguments") or []}
        for edit in await handle.ask("workspace/executeCommand", params, [path]):
            draft.add(edit)
    return draft
