"""`run`: a shell command in a visible terminal pane."""

import asyncio
import dataclasses
from collections.abc import Sequence

from pydantic import Field

from workbench.core.bench import Bench
from workbench.core.tool import Access, Arguments, Call, Result, Tier, Tool
from workbench.core.views import CodeView, TerminalView, View

BACKGROUND_SECONDS = 2
COMMAND_CHARACTERS = 100_000


class RunArguments(Arguments):
    command: str = Field(min_length=1, max_length=COMMAND_CHARACTERS)
    cwd: str | None = None
    timeout_s: float = Field(300, gt=0, le=86_400)
    background: bool = Field(False, description="For servers: return at once and leave it running.")


def access(arguments: RunArguments, bench: Bench) -> Access:
    folder = bench.roots.resolve(arguments.cwd or ".")
    if bench.roots.root_of(folder) is None:
        # An allowed `make` or `pytest` would run another folder's code.
        return Access(Tier.EXEC, scope=f"in {folder}")
    return Access(Tier.EXEC, command=arguments.command)


async def preview(arguments: RunArguments, call: Call) -> Sequence[View]:
    where = f"# in {call.bench.roots.resolve(arguments.cwd)}\n" if arguments.cwd else ""
    return (CodeView(where + arguments.command, language="bash"),)


async def run(arguments: RunArguments, call: Call) -> Result:
    from workbench.core.terminal.outcomes import WAITING, report, watch

    pane = await call.bench.panes.run(arguments.command, call.bench.roots.resolve(arguments.cwd or "."))
    call.progress(TerminalView(pane.id))
    try:
        if arguments.background:
            outcome = await watch(pane, BACKGROUND_SECONDS, quiet=0.5)
        else:
            outcome = await watch(pane, arguments.timeout_s)
    except asyncio.CancelledError:
        await pane.stop()
        raise
    if outcome == "timeout" and not arguments.background:
        await pane.stop()
        result = await report(
            pane, f"timed out after {arguments.timeout_s:g} s: it and its children were ended"
        )
        return dataclasses.replace(result, is_error=True)
    return await report(pane, WAITING if outcome == "input" else "")


TOOLS = (
    Tool(
        "run",
        "Run a bash command in a terminal pane that the user sees. Returns its output, exit code and how "
        "many probe events it printed. Each call is a fresh shell. Returns early if it waits for input.",
        RunArguments,
        run,
        access,
        subject=lambda arguments: arguments.command,
        preview=preview,
        tiers=(Tier.EXEC,),
        served=True,
    ),
)
