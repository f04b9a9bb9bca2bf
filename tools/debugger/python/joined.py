"""One Python process of a launched command. The watcher connects its debugpy straight to us."""

import asyncio
import contextlib
from collections.abc import Sequence

from workbench.core.errors import WorkbenchError
from workbench.core.watch.environment import INSIDE
from workbench.core.watch.points import Point
from workbench.tools.debugger.backend import Exceptions, Frame, Halt, Move
from workbench.tools.debugger.dap.backend import CLIENT, STACK_FRAMES
from workbench.tools.debugger.dap.process import Streams
from workbench.tools.debugger.dap.wire import DapWire
from workbench.tools.debugger.launching.adapters import fill
from workbench.tools.debugger.python.backend import PythonBackend

_NAME = """(lambda os, sys: "process %d, `%s`" % (os.getpid(), " ".join(
    ["python", *getattr(sys, "orig_argv", ["", *sys.argv])[1:]] if "PYTEST_XDIST_WORKER" not in os.environ
    else ["pytest worker", os.environ["PYTEST_XDIST_WORKER"]]
)))(__import__("os"), __import__("sys"))"""


class JoinedPython(PythonBackend):
    name = "a Python process"
    pid = 0
    runs_project = True
    # The depth of stack that a step out through generated code ends at.
    _goal = 0
    _options: object = None

    def connect(self, streams: Streams, token: str) -> None:
        self._wires.append(DapWire("debugpy", *streams, self._on_event, self._on_request))
        self._token = token

    async def start(self, points: Sequence[Point], exceptions: Exceptions) -> None:
        self._points, self._exceptions = points, exceptions
        if (await self._ask("pydevdAuthorize")).get("clientAccessToken") != self._token:
            raise WorkbenchError("A process that is no part of the command tried to join the debugger.")
        self._capabilities = await self._ask("initialize", **CLIENT, adapterID="debugpy")
        self.pid = self._capabilities["pydevd"]["processId"]
        await self._filter(self._own_code_only(points))
        await self._configure()
        self.name = await self._run(_NAME)
        await self._ask("configurationDone")
        self._started = True

    async def _filter(self, own_code_only: bool | None) -> None:
        """None skips not even the watcher. debugpy takes its options only with `attach`, at any time."""
        options = fill(self._adapter.options, {"own_code_only": bool(own_code_only)})
        if own_code_only is not None:
            options["rules"] = [{"path": f"{INSIDE}/**", "include": False}, *options.get("rules", ())]
        if options != self._options:
            self._options = options
            await self._ask("attach", **options, stopAllThreadsOnSuspend=True)

    async def set_points(self, points: Sequence[Point]) -> None:
        await self._filter(self._own_code_only(points))
        await super().set_points(points)

    async def set_exceptions(self, exceptions: Exceptions) -> None:
        """The watcher brings all the others."""
        self._exceptions = exceptions
        await self._ask("setExceptionBreakpoints", filters=["raised"] if exceptions == "all" else [])

    async def next_halt(self) -> Halt | None:
        while halt := await super().next_halt():
            frames = await self.stack(halt.thread) if halt.reason == "step" and self._goal else []
            if len(frames) <= self._goal:
                self._goal, self.name = 0, await self._run(_NAME)
                return halt
            if frames[0].path:
                await self.move("step_out", halt.thread)
            else:
                await self._filter(self._own_code_only(self._points))
                await super().move("step_in", halt.thread)
        return None

    async def stack(self, thread: int, levels: int = STACK_FRAMES) -> list[Frame]:
        if levels > 1:
            # Or it would leave out the frames of libraries and of generated code.
            await self._filter(None)
        frames = []
        for each in await super().stack(thread, levels):
            if not (each.path and each.path.is_relative_to(INSIDE)):
                frames.append(each)
            elif each.name == "_run_main":
                # Below lies only the script that the rewritten one runs in place of.
                break
        return frames

    async def move(self, how: Move, thread: int) -> None:
        frames = await self.stack(thread) if how == "step_out" else []
        if len(frames) > 2 and frames[1].path is None:
            # debugpy cannot step out of generated code, and would run on to the exit. So we stop in that,
            # and step on to the next line that has a source.
            self._goal = self._goal or len(frames) - 2
            await self._filter(None)
        else:
            await self._filter(self._own_code_only(self._points))
        await super().move(how, thread)

    async def close(self) -> None:
        with contextlib.suppress(asyncio.CancelledError):
            await self._close_channel()
        self._wires[0].close()
