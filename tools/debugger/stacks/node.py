"""Node's stacks, through its inspector, which a signal opens and we close again."""

import asyncio
import contextlib

from workbench.core.errors import WorkbenchError
from workbench.core.syntax.languages import suffixes
from workbench.core.watch import reports
from workbench.core.workspace.word_search import files_holding
from workbench.tools.debugger.backend import Target
from workbench.tools.debugger.node.backend import THREAD, NodeThread
from workbench.tools.debugger.node.wire import InspectorWire, find_inspector
from workbench.tools.debugger.stacks.looking import ANSWER_SECONDS, CannotLook, Look
from workbench.tools.debugger.stacks.paused import frames_of

PAUSE_SECONDS = 0.5


async def stacks(look: Look) -> list[reports.Stack]:
    if not look.ending and (handler := await asyncio.to_thread(_signal_handler, look)):
        raise CannotLook(f"Only SIGUSR1 opens Node's inspector, and {handler} may end the program on that.")
    target = Target("node", look.pane.started_in, pid=look.process.pid)
    network = look.pane.sandbox.network if look.pane.sandbox else None
    port, path, opened = await find_inspector(target, network)
    wire = InspectorWire()
    threads: list[NodeThread] = []
    threads.append(
        NodeThread(look.bench, target, wire, lambda *event: None, "its main thread", threads.append)
    )
    await wire.connect(port, path, await network.dial(port) if network else None)
    try:
        async with asyncio.timeout(3 * ANSWER_SECONDS):
            return [await _stack(look, thread) for thread in threads]
    except TimeoutError:
        raise CannotLook("It does not answer: it is in a blocking call, such as execSync.") from None
    finally:
        with contextlib.suppress(WorkbenchError, TimeoutError):
            await asyncio.wait_for(wire.ask("Debugger.disable"), 1)
            if opened:
                await asyncio.wait_for(wire.ask("Runtime.evaluate", expression="process._debugEnd()"), 1)
        wire.close()


def _signal_handler(look: Look) -> str:
    found = files_holding(look.bench.roots.paths, suffixes("javascript", "typescript"), "SIGUSR1")
    return next((look.bench.roots.show(path) for path, _ in found), "")


async def _stack(look: Look, thread: NodeThread) -> reports.Stack:
    await thread.start([], "none")
    await thread.pause()
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(thread.next_halt(), PAUSE_SECONDS)
    frames = await frames_of(look.bench, thread, THREAD)
    if any(frame.path for frame in frames):
        return reports.Stack(thread.name, frames)
    return reports.Stack(f"{thread.name} is {await thread.idleness()}", [])
