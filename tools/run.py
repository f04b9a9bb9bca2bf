"""`run`: a shell command in a visible terminal pane."""

import asyncio
import dataclasses
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

from pydantic import Field

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count
from workbench.core.processes.project_environment import left_out
from workbench.core.sandbox.current import current_sandbox
from workbench.core.tool import Access, Arguments, Call, Result, Tier, Tool
from workbench.core.views import CodeView, TerminalView, TextView, View
from workbench.core.watch.arguments import Probe, Text, points_for

if TYPE_CHECKING:
    from workbench.core.terminal.pane import Pane
    from workbench.core.watch.runs import WatchedRun

BACKGROUND_SECONDS = 2
COMMAND_CHARACTERS = 100_000
MOST_REPEATS = 200


class RunArguments(Arguments):
    command: str = Field(min_length=1, max_length=COMMAND_CHARACTERS)
    cwd: str | None = None
    unsandboxed: bool = Field(False, description="Asks the user.")
    host_ports: list[Annotated[int, Field(gt=0, lt=65536)]] = Field(
        [], description="Open to the sandbox. Asks."
    )
    timeout_s: float = Field(300, gt=0, le=86_400)
    background: bool = Field(False, description="For servers: return at once and leave it running.")
    probes: list[Probe] = Field([], description="Log expr just before the line runs. No file changes.")
    trace: list[Text] = Field(
        [], description="Log these functions' calls and results: f, Class.f, lib.f, globs."
    )
    record: bool = Field(
        False, description="Keep every call and value; the result explains the first failure."
    )
    repeat: int | None = Field(
        None, ge=1, le=MOST_REPEATS, description="For a flaky command: run until it both passes and fails."
    )
    profile: Literal["cpu", "memory"] | None = None

    @property
    def watches(self) -> bool:
        return bool(self.probes or self.trace or self.record or self.profile)


def access(arguments: RunArguments, bench: Bench) -> Access:
    folder = bench.roots.resolve(arguments.cwd or ".")
    # An allowed `make` or `pytest` would run another folder's code.
    scopes = [] if bench.roots.root_of(folder) else [f"in {folder}"]
    ports = _new_ports(arguments, bench)
    if arguments.unsandboxed and bench.settings.approval == "auto":
        scopes.append("outside the sandbox")
    elif ports:
        scopes.append(f"and open your localhost:{', '.join(map(str, ports))} to the sandbox until you quit")
    return Access(
        Tier.EXEC,
        scope=", ".join(scopes),
        command=arguments.command,
        adds_code="; ".join(str(each) for each in arguments.probes if each.is_code),
        confinable=not arguments.unsandboxed,
        widens_sandbox=bool(ports),
    )


def _new_ports(arguments: RunArguments, bench: Bench) -> list[int]:
    if not arguments.host_ports or "auto" not in (
        bench.settings.approval,
        bench.settings.probes.investigate_approval,
    ):
        return []
    from workbench.core.sandbox.service import Sandbox

    return sorted(set(arguments.host_ports) - bench.service(Sandbox).host_ports)


async def preview(arguments: RunArguments, call: Call) -> Sequence[View]:
    where = f"# in {call.bench.roots.resolve(arguments.cwd)}\n" if arguments.cwd else ""
    extras = [*map(str, arguments.probes), *(f"trace {name}" for name in arguments.trace)]
    if arguments.repeat:
        extras.append(f"up to {arguments.repeat} times")
    command = CodeView(where + arguments.command, language="bash")
    return (command, CodeView("\n".join(extras), language="text")) if extras else (command,)


async def _start(arguments: RunArguments, bench: Bench) -> "tuple[Pane, WatchedRun | None]":
    cwd = bench.roots.resolve(arguments.cwd or ".")
    if not arguments.watches:
        return await bench.panes.run(arguments.command, cwd), None
    from workbench.core.watch.runs import Watches

    points = await asyncio.to_thread(
        points_for, bench.roots, arguments.cwd, arguments.probes, arguments.trace
    )
    watched = await bench.service(Watches).start(
        bench, arguments.command, cwd, points, record=arguments.record, profile=arguments.profile
    )
    assert watched.pane is not None
    return watched.pane, watched


class _Standing(NamedTuple):
    """How a command stands, where its own state does not say it."""

    state: str = ""
    # For one that timed out: what it had printed by then, and where it was.
    output: str | None = None
    stacks: Sequence[str] = ()


async def _wait(pane: "Pane", arguments: RunArguments, call: Call) -> _Standing:
    from workbench.core.terminal.outcomes import WAITING, watch

    call.progress(TerminalView(pane.id))
    try:
        if arguments.background:
            outcome = await watch(pane, BACKGROUND_SECONDS, quiet=0.5)
        elif (outcome := await watch(pane, arguments.timeout_s)) == "timeout":
            return await _end_hang(pane, arguments.timeout_s, call)
    except asyncio.CancelledError:
        await pane.stop()
        raise
    return _Standing(WAITING if outcome == "input" else "")


async def _end_hang(pane: "Pane", seconds: float, call: Call) -> _Standing:
    output = pane.text(pane.reported_bytes)
    pane.begin_to_end()
    try:
        taking = await asyncio.to_thread(import_module, "workbench.tools.debugger.stacks.taking")
        stacks = await taking.stacks_of(call.bench, pane, ending=True)
    finally:
        await pane.stop()
    return _Standing(f"timed out after {seconds:g} s: it and its children were ended", output, stacks)


async def _report(pane: "Pane", call: Call, standing: _Standing) -> Result:
    from workbench.core.terminal.outcomes import report

    result = await report(pane, call, standing.state, output=standing.output)
    where = ["Where it was:", *standing.stacks] if standing.stacks else []
    if more := "\n".join(filter(None, [*where, left_out(pane.started_in)])):
        result = dataclasses.replace(
            result, text=f"{result.text}\n{more}", views=(*result.views, TextView(more))
        )
    return dataclasses.replace(result, is_error=pane.cut_short)


async def _repeat(arguments: RunArguments, times: int, call: Call) -> Result:
    """Reports the first run that failed, or else the last."""
    # By whether it passed.
    firsts: dict[bool, tuple[Pane, WatchedRun | None, _Standing]] = {}
    passes = runs = 0
    while runs < times and len(firsts) < 2:
        pane, watched = await _start(arguments, call.bench)
        state = await _wait(pane, arguments, call)
        if pane.exit_code is None:
            return await _report(pane, call, state._replace(state=f"{state.state}; it was not repeated"))
        passed = pane.exit_code == 0
        runs, passes = runs + 1, passes + passed
        if watched and passed in firsts:
            await watched.forget()
        firsts.setdefault(passed, (pane, watched, state))
    pane, watched, state = firsts.get(False) or firsts[True]
    result = await _report(pane, call, state)
    verdict = f"Ran {count(runs, 'time')}: {passes} passed, {runs - passes} failed. The output is the first "
    lines = [verdict + ("failing run's." if False in firsts else "run's.")]
    if len(firsts) == 2 and watched and (passing := firsts[True][1]):
        from workbench.core.probes.answers import answer

        await passing.catch_up()
        if arguments.record or arguments.probes or arguments.trace:
            lines.append(
                "a passed, and b failed. "
                f"{await answer(call.bench, 'diff', {'a': passing.run_id, 'b': watched.run_id})}"
            )
    elif len(firsts) == 2:
        lines.append("With `record`, this would show where the two part.")
    text = "\n".join(lines)
    summary = f"{passes} passed, {runs - passes} failed"
    return dataclasses.replace(
        result, text=f"{result.text}\n{text}", summary=summary, views=(*result.views, TextView(text))
    )


async def run(arguments: RunArguments, call: Call) -> Result:
    if arguments.repeat and arguments.background:
        raise WorkbenchError("repeat waits for each run to end, so it cannot go with background.")
    if arguments.profile and arguments.record:
        raise WorkbenchError(
            "A profile of a recorded run would measure the recording. Ask for one at a time."
        )
    from workbench.core.probes.news import listen_from_now

    listen_from_now(call)
    if sandbox := current_sandbox():
        sandbox.granted_ports.update(_new_ports(arguments, call.bench))
    if arguments.repeat:
        return await _repeat(arguments, arguments.repeat, call)
    pane, _ = await _start(arguments, call.bench)
    return await _report(pane, call, await _wait(pane, arguments, call))


TOOLS = (
    Tool(
        "run",
        "Run a bash command in a terminal pane that the user sees. Returns its output and exit code. "
        "Each call is a fresh shell. Returns early if it waits for input, and with stacks on a timeout. "
        "probes, trace, record and profile "
        "reach every Python and Node (TypeScript too) process below the project's usual command.",
        RunArguments,
        run,
        access,
        subject=lambda arguments: arguments.command,
        preview=preview,
        tiers=(Tier.EXEC,),
        served=True,
    ),
)
