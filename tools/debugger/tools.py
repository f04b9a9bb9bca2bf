"""`debug`: its arguments and tiers. The engine loads on first use."""

import asyncio
import re
import shlex
from collections.abc import Sequence
from importlib import import_module
from typing import Literal

from pydantic import Field

from workbench.core.bench import Bench
from workbench.core.tool import CONFINABLE, EXEC, READ, Access, Arguments, Call, Result, Tier, Tool
from workbench.core.views import CodeView, View
from workbench.core.watch.arguments import Probe, Text

_PLAIN_NAME = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*|\[\d+\])*")


class Breakpoint(Arguments):
    path: Text | None = None
    line: int | None = None
    function: Text | None = None
    condition: str | None = None


class DebugArguments(Arguments):
    action: Literal[
        "launch",
        "attach",
        "break",
        "unbreak",
        "continue",
        "step_over",
        "step_in",
        "step_out",
        "pause",
        "stack",
        "scopes",
        "variables",
        "evaluate",
        "output",
        "stop",
    ]
    program: Text | None = Field(None, description="A file, or a command: npm test, pytest, cargo test.")
    module: Text | None = None
    args: list[str] = []
    cwd: Text | None = None
    adapter: Text | None = None
    pid: int | None = Field(None, gt=0, lt=1 << 31)
    port: int | None = Field(None, gt=0, lt=65536)
    replay: int | None = Field(
        None, description="Launch: the seq of an assert or crash. Stops where it failed."
    )
    breakpoints: list[Breakpoint] = []
    probes: list[Probe] = []
    trace: list[Text] = []
    exceptions: Literal["none", "uncaught", "all"] | None = None
    libraries: bool | None = Field(None, description="Let steps and breakpoints reach them.")
    pattern: Text | None = Field(None, description="Return once the output matches, as for a server.")
    frame: int | None = Field(None, ge=0)
    thread: int | None = None
    expr: Text | None = None
    ref: int | None = Field(None, description="Variables: open this value.")
    start: int | None = Field(None, ge=0)
    timeout_s: float = Field(30, gt=0, le=3600)


def access(arguments: DebugArguments, bench: Bench) -> Access:
    if arguments.action in ("stack", "scopes", "output"):
        return READ
    # A name only looks. Any other expression can run code.
    if arguments.action == "variables" and (not arguments.expr or _PLAIN_NAME.fullmatch(arguments.expr)):
        return READ
    if arguments.action == "attach":
        return EXEC
    if arguments.action == "launch" and arguments.replay is not None:
        from workbench.tools.debugger.replay import command_of, find_event

        return Access(
            Tier.EXEC, also_runs=command_of(bench, find_event(bench, arguments.replay))[1], confinable=True
        )
    if arguments.action == "launch":
        words = [arguments.program or f"python -m {arguments.module}", shlex.join(arguments.args)]
        return Access(Tier.EXEC, also_runs=" ".join(words).strip(), confinable=True)
    from workbench.tools.debugger.service import Debugger

    live = bench.service(Debugger).live
    return CONFINABLE if live is None or live.console.sandbox else EXEC


def subject(arguments: DebugArguments) -> str:
    words = [arguments.action, f"-m {arguments.module}" if arguments.module else "", arguments.program]
    words += [shlex.join(arguments.args), arguments.expr]
    words += [f"{name} {value}" for name in ("pid", "port", "replay") if (value := getattr(arguments, name))]
    if arguments.action in ("break", "unbreak"):
        words += [each.function or f"{each.path}:{each.line}" for each in arguments.breakpoints]
    return " ".join(filter(None, words))


async def preview(arguments: DebugArguments, call: Call) -> Sequence[View]:
    """All that will run: conditions and probes are code too."""
    lines = [subject(arguments)]
    if arguments.replay is not None:
        from workbench.tools.debugger.replay import find_event, target_of

        target = await asyncio.to_thread(target_of, call.bench, find_event(call.bench, arguments.replay))
        lines.append(f"runs {target.command} in {target.cwd}")
    lines += [f"{name} {value}" for name in ("cwd", "adapter") if (value := getattr(arguments, name))]
    for each in arguments.breakpoints:
        condition = f" if {each.condition}" if each.condition else ""
        lines.append(f"break at {each.function or f'{each.path}:{each.line}'}{condition}")
    lines += [str(each) for each in arguments.probes]
    lines += [f"trace {name}" for name in arguments.trace]
    return (CodeView("\n".join(lines), language="text"),)


async def run(arguments: DebugArguments, call: Call) -> Result:
    actions = await asyncio.to_thread(import_module, "workbench.tools.debugger.actions")
    result: Result = await actions.perform(arguments, call)
    return result


TOOLS = (
    Tool(
        "debug",
        "Stop and step in Python, Node, C, C++, Rust or Go. probes and trace are as in "
        "run, and probes also work in compiled code. With nothing set, a test stops where it fails. "
        "launch, continue and steps wait for a stop or the exit, then give source, frames and locals "
        "(* = changed). break and unbreak add and remove breakpoints, probes and traces. One program at a "
        "time; stop ends it.",
        DebugArguments,
        run,
        access,
        subject=subject,
        preview=preview,
        tiers=(Tier.READ, Tier.EXEC),
        served=True,
    ),
)
