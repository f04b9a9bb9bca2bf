"""The `lsp` tool, and the hook that checks every write."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.events import ToolStarted
from workbench.core.tool import READ, Access, Call, Result, Tier, Tool, read_access, write_access
from workbench.core.views import View
from workbench.tools.lsp.arguments import LspArguments

if TYPE_CHECKING:
    from workbench.core.workspace.changes import Change

DESCRIPTION = """\
Ask a language server; prefer it to search for where a name is defined or used.
definition, references, hover, rename: give path, line and symbol (the name as written on that line; \
name#2 for its second occurrence).
symbols: a file's outline, or query across the project.
rename_file: moves path to new_name and updates imports.
code_actions: lists fixes at path and line; query picks one.
diagnostics: of a file or folder. Writes already report the ones they introduce.
rename, rename_file and code_actions only preview a diff until apply=true."""


async def _run(arguments: LspArguments, call: Call) -> Result:
    from workbench.tools.lsp.actions import Action

    return await Action(arguments, call).run()


async def _preview(arguments: LspArguments, call: Call) -> Sequence[View]:
    from workbench.tools.lsp.actions import Action

    return await Action(arguments, call).preview() if arguments.writes else ()


def _access(arguments: LspArguments, bench: Bench) -> Access:
    if not arguments.path:
        return READ
    path = bench.roots.resolve(arguments.path)
    return write_access(bench, [path]) if arguments.writes else read_access(bench, path)


def _subject(arguments: LspArguments) -> str:
    place = f"{arguments.path}:{arguments.line}" if arguments.path and arguments.line else arguments.path
    target = f"→ {arguments.new_name}" if arguments.new_name else ""
    words = (arguments.symbol, target, place) if arguments.symbol else (place, target)
    return " ".join(filter(None, (arguments.action, *words, arguments.query)))


def _attach(bench: Bench) -> None:
    async def check(changes: Sequence["Change"]) -> str:
        from workbench.tools.lsp.servers.catalog import known_extensions

        try:
            known = known_extensions(filter(bench.is_trusted, bench.roots.paths))
        except WorkbenchError as error:
            return f"Not checked for errors: {error}"
        if not any(change.path.suffix.lower() in known or change.path.name in known for change in changes):
            return ""
        from workbench.tools.lsp.after_write import introduced
        from workbench.tools.lsp.service import LanguageServers

        return await introduced(bench.service(LanguageServers), changes)

    def prepare(event: ToolStarted) -> None:
        given = event.input.get("path") if event.name == "read" and isinstance(event.input, dict) else None
        if isinstance(given, str) and bench.settings.approval != "plan":
            from workbench.tools.lsp.servers.warming import Warming

            bench.service(Warming).consider(given)

    # Tools may be loaded more than once on one bench.
    if not any(observer.__module__ == __name__ for observer in bench.writer.observers):
        bench.writer.observers.append(check)
        bench.bus.subscribe(ToolStarted, prepare)


TOOLS = (
    Tool(
        "lsp",
        DESCRIPTION,
        LspArguments,
        _run,
        _access,
        _subject,
        preview=_preview,
        tiers=(Tier.READ, Tier.WRITE, Tier.EXEC),
        attach=_attach,
        served=True,
    ),
)
