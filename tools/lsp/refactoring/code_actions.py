"""A server's quick fixes and refactorings for one line."""

from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import one_line
from workbench.core.tool import Access, Call, Result, Tier
from workbench.core.workspace.roots import Roots
from workbench.tools.lsp.documents import Json, find_symbol, line_at, lines_of, require_line, to_units
from workbench.tools.lsp.handle import Handle, document
from workbench.tools.lsp.refactoring.draft import Draft
from workbench.tools.lsp.references import require_source
from workbench.tools.lsp.service import LanguageServers


async def offered(servers: LanguageServers, path: Path, line: int, symbol: str) -> tuple[Handle, list[Json]]:
    require_source(servers, path)
    name, lines = servers.bench.roots.show(path), lines_of(path)
    require_line(lines, line, name)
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


async def resolved(handle: Handle, path: Path, action: Json) -> Json:
    provider = (await handle.capabilities()).get("codeActionProvider")
    if (
        not action.get("edit")
        and "data" in action
        and isinstance(provider, dict)
        and provider.get("resolveProvider")
    ):
        action = await handle.ask("codeAction/resolve", action, [path])
    return action


async def draft_of(handle: Handle, action: Json, roots: Roots) -> tuple[Draft, Json | None]:
    """An action's own edit, and the command that the server must run after it, if any."""
    draft = Draft(roots, one_line(action["title"]))
    draft.add(action.get("edit"))
    command = action if isinstance(action.get("command"), str) else action.get("command")
    served = ((await handle.capabilities()).get("executeCommandProvider") or {}).get("commands", ())
    # Any other command beside an edit is meant for an editor, such as to start a rename.
    if not command or (draft.changes() and command["command"] not in served):
        return draft, None
    return draft, command


def previewed(draft: Draft, command: Json | None) -> Draft:
    if command:
        draft.notes.append(
            f"With apply=true it runs {one_line(command['command'])}, which cannot be previewed."
        )
    return draft


async def carry_out(handle: Handle, path: Path, draft: Draft, command: Json, call: Call) -> Result:
    """Write the edit, then run the command and write what that asks for."""
    # A command may do anything, such as run the tests or fetch a module.
    await call.caller.require("lsp", draft.title, Access(Tier.EXEC, scope=command["command"]))
    results = [await draft.finish(call, apply=True)] if draft.changes() else []
    name, follow_up = one_line(command["command"]), Draft(draft.roots, draft.title)
    params = {"command": command["command"], "arguments": command.get("arguments") or []}
    try:
        async with call.bench.writer.tracking(f"lsp {name}"):
            edits = await handle.ask("workspace/executeCommand", params, [path])
        for edit in edits:
            follow_up.add(edit)
        if follow_up.changes():
            results.append(await follow_up.finish(call, apply=True))
        else:
            results.append(Result(f"Ran {name}, which asked for no edit.", "command run"))
    except WorkbenchError as error:
        if not results:
            raise
        results.append(Result(f"Its command {name} then failed: {error}", failed=True))
    views = tuple(view for each in results for view in each.views)
    return Result(
        "\n".join(each.text for each in results), results[0].summary, views, failed=results[-1].failed
    )
