"""`terminal`: looking at, waiting on, typing into and stopping panes."""

import asyncio
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count, one_line
from workbench.core.tool import EXEC, READ, Access, Arguments, Call, Result, Tier, Tool
from workbench.core.views import TableView, TextView, View

if TYPE_CHECKING:
    from workbench.core.terminal.pane import Pane


class TerminalArguments(Arguments):
    action: Literal["list", "read", "send", "wait", "stacks", "stop"]
    pane: str | None = Field(None, description="Default: your latest that still runs, if any does.")
    text: str | None = Field(
        None, description="send: typed as is; end with \\n for Enter, \\u0003 is Ctrl+C."
    )
    pattern: str | None = Field(None, description="wait: a regex to wait for; default: the exit.")
    timeout_s: float = Field(30, gt=0, le=86_400)


def _pane(arguments: TerminalArguments, bench: Bench) -> "Pane":
    if arguments.pane:
        return bench.panes.get(arguments.pane)
    own = [pane for pane in bench.panes.all.values() if pane.owner == "agent"]
    if not own:
        raise WorkbenchError("You have no pane yet. Start a command with run.")
    return ([pane for pane in own if pane.alive] or own)[-1]


def access(arguments: TerminalArguments, bench: Bench) -> Access:
    if arguments.action == "list":
        return READ
    pane = _pane(arguments, bench)
    if pane.owner == "user":
        if arguments.action == "stacks":
            return Access(Tier.EXEC, scope=f"stacks {pane.id}")
        if arguments.action in ("send", "stop"):
            raise WorkbenchError(f"{pane.id} is the user's own shell, which you never control. Use run.")
        return Access(Tier.EXEC, scope=f"read {pane.id}")
    if arguments.action == "send":
        return Access(
            Tier.EXEC,
            scope=f"send {pane.id}",
            also_runs=arguments.text or "",
            confinable=pane.sandbox is not None,
        )
    # Stopping ends only what the agent started, but it is no mere look either.
    return EXEC if arguments.action in ("stop", "stacks") and bench.settings.approval == "plan" else READ


async def _list(bench: Bench) -> Result:
    panes = list(bench.panes.all.values())
    lingering = [pane for pane in panes if pane.exit_code is not None and await pane.left_behind()]
    rows = tuple(
        (
            pane.id,
            "running"
            if pane.exit_code is None
            else f"exit {pane.exit_code}{', children running' if pane in lingering else ''}",
            "(the user's own shell)" if pane.owner == "user" else one_line(pane.command),
        )
        for pane in panes
    )
    text = "\n".join("  ".join(row) for row in rows) or "No panes."
    return Result(text, count(len(rows), "pane"), (TableView(("pane", "state", "command"), rows),))


async def _stacks(pane: "Pane", call: Call) -> Result:
    taking = await asyncio.to_thread(import_module, "workbench.tools.debugger.stacks.taking")
    lines = await taking.stacks_of(call.bench, pane, ending=False)
    text = "\n".join(lines) or f"Nothing runs in {pane.id}."
    return Result(text, "stacks" if lines else "nothing runs", (TextView(text),))


async def terminal(arguments: TerminalArguments, call: Call) -> Result:
    from workbench.core.terminal.outcomes import WAITING, matcher, report, watch

    if arguments.action == "list":
        return await _list(call.bench)
    pane = _pane(arguments, call.bench)
    if arguments.action == "read":
        return await report(pane, call, whole=True)
    if arguments.action == "stacks":
        return await _stacks(pane, call)
    if arguments.action == "stop":
        await pane.stop()
        return await report(pane, call, "stopped")
    matches = matcher(arguments.pattern) if arguments.pattern else None
    quiet = None
    if arguments.action == "send":
        if not arguments.text:
            raise WorkbenchError("send needs `text`.")
        if not pane.alive:
            raise WorkbenchError(f"{pane.id} has ended (exit code {pane.exit_code}).")
        if pane.sandbox:
            await pane.sandbox.guards.renew()
        pane.write(arguments.text.replace("\r\n", "\n").replace("\n", "\r").encode(errors="replace"))
        quiet = None if matches else 0.8
    outcome = await watch(pane, arguments.timeout_s, matches=matches, quiet=quiet, guesses=False)
    states = {"input": WAITING, "timeout": f"still running after {arguments.timeout_s:g} s"}
    if matches:
        states = {"matched": "matched", "timeout": f"no match after {arguments.timeout_s:g} s"}
        states["exited"] = f"no match: it ended with exit code {pane.exit_code}"
    return await report(pane, call, states.get(outcome, ""))


async def preview(arguments: TerminalArguments, call: Call) -> Sequence[View]:
    pane = _pane(arguments, call.bench)
    return (TextView(f"Into `{pane.command}`:\n{arguments.text}"),) if arguments.action == "send" else ()


TOOLS = (
    Tool(
        "terminal",
        "Work with terminal panes: list them, read one's output, send keys, wait for a pattern, "
        "see the stacks of its running processes, stop it.",
        TerminalArguments,
        terminal,
        access,
        subject=lambda a: " ".join(filter(None, (a.action, a.pane, a.pattern or a.text))),
        preview=preview,
        tiers=(Tier.READ, Tier.EXEC),
        served=True,
    ),
)
