"""Go's stacks: what the runtime prints as SIGQUIT ends it, or else from delve."""

import asyncio
import re
import signal

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import one_line
from workbench.core.sandbox.current import inside
from workbench.core.watch.reports import Frame, Stack
from workbench.tools.debugger.backend import REQUEST_SECONDS, Target
from workbench.tools.debugger.console import ProgramTerminal
from workbench.tools.debugger.dap.backend import DapBackend
from workbench.tools.debugger.launching import adapters
from workbench.tools.debugger.stacks.looking import NO_PTRACE, CannotLook, Look
from workbench.tools.debugger.stacks.paused import frames_of

MOST_GOROUTINES = 100
_GOROUTINE = re.compile(r"^(goroutine \d+) [^\n\[]*(\[.*\]):\n((?:.+\n?)+)", re.MULTILINE)
_FRAME = re.compile(r"^(?!created by )(\S+)\(.*\)\n\s+(.+):(\d+)", re.MULTILINE)


async def stacks(look: Look) -> list[Stack]:
    if not look.ending:
        try:
            return await _from_delve(look)
        except (WorkbenchError, TimeoutError) as error:
            refused = re.search("not permitted|permission|ptrace", str(error), re.IGNORECASE)
            cause = NO_PTRACE if refused else f"delve could not read it: {one_line(str(error), 300)}."
            raise CannotLook(
                f"{cause} Go itself prints its stacks only as it ends, as in a `run` that times out."
            ) from None
    found = [
        Stack(f"{name} {state}", [Frame(each[0], each[1], int(each[2])) for each in _FRAME.findall(frames)])
        for name, state, frames in _GOROUTINE.findall(await look.printed_after(signal.SIGQUIT))
    ]
    if not found:
        raise CannotLook(
            "SIGQUIT made it print no stack here. It handles that signal, or its output is redirected."
        )
    return found


async def _from_delve(look: Look) -> list[Stack]:
    bench = look.bench
    target = Target("go", bench.roots.cwd, pid=look.process.pid)
    adapter = adapters.known_adapters(bench)["delve"]
    with inside(None):
        console = ProgramTerminal(bench, target)
    backend = DapBackend(
        bench, adapter, await adapters.locate(bench, adapter), target, console, lambda *event: None
    )
    try:
        async with asyncio.timeout(REQUEST_SECONDS):
            await backend.start([], "none")
            await backend.pause()
            await backend.next_halt()
            numbers = list(await backend.threads())
            found = [
                Stack(f"goroutine {number}", await frames_of(bench, backend, number))
                for number in numbers[:MOST_GOROUTINES]
            ]
            if len(numbers) > MOST_GOROUTINES:
                found.append(Stack(f"Only {MOST_GOROUTINES} of {len(numbers):,} goroutines were read", []))
            return found
    finally:
        await backend.close()
