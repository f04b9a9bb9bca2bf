"""The frames of a thread that a debugger has paused for a moment."""

from workbench.core.bench import Bench
from workbench.core.watch.reports import Frame
from workbench.tools.debugger.backend import Backend
from workbench.tools.debugger.dap.values import value_of
from workbench.tools.debugger.snapshot import is_own, locals_of

FRAMES_WITH_VALUES = 4


async def frames_of(bench: Bench, backend: Backend, thread: int) -> list[Frame]:
    frames, opened = [], 0
    for frame in await backend.stack(thread):
        values = {}
        if opened < FRAMES_WITH_VALUES and is_own(bench, frame.path):
            opened += 1
            values = {each.name: value_of(each.value) for each in (await locals_of(backend, frame))[0]}
        frames.append(Frame(frame.name, str(frame.path or ""), frame.line, values))
    return frames
