"""One debugged program, from its start to its end."""

import asyncio
import contextlib
import logging
import re
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError, explain
from workbench.core.events import DebuggerChanged
from workbench.core.secrets.masks import Masks
from workbench.core.watch.points import Point
from workbench.tools.debugger import snapshot
from workbench.tools.debugger.backend import (
    Backend,
    DebuggerRefusal,
    Disconnected,
    Exceptions,
    Frame,
    Halt,
    Move,
    Record,
    Target,
)
from workbench.tools.debugger.command import CommandBackend
from workbench.tools.debugger.console import ProgramTerminal
from workbench.tools.debugger.dap.backend import DapBackend
from workbench.tools.debugger.launching.adapters import Adapter
from workbench.tools.debugger.node.backend import AttachedNode
from workbench.tools.debugger.python.backend import PythonBackend
from workbench.tools.debugger.snapshot import ChangedLocals, Snapshot
from workbench.tools.debugger.stacks.listing import listed_stacks

log = logging.getLogger(__name__)

INPUT_CHECK_SECONDS = 0.5
PAUSE_SECONDS = 2

Outcome = Literal["settled", "input", "matched", "timeout"]
State = Literal["running", "stopped", "ended"]
# Given a stop, gives the one to show, or a move to make instead.
Gate = Callable[["DebugSession", Snapshot], Awaitable[Snapshot | Move]]


class _Step(NamedTuple):
    how: Move
    thread: int
    depth: int
    line: int


def _backend(
    bench: Bench, adapter: Adapter, program: str, target: Target, console: ProgramTerminal, record: Record
) -> Backend:
    if adapter.protocol != "dap" and not target.attaches and not target.is_isolated:
        return CommandBackend(bench, target, console, record)
    if adapter.protocol == "inspector":
        return AttachedNode(bench, target, record)
    kind = PythonBackend if adapter.protocol == "debugpy" else DapBackend
    return kind(bench, adapter, program, target, console, record)


class DebugSession:
    def __init__(
        self, bench: Bench, target: Target, adapter: Adapter, program: str, points: list[Point]
    ) -> None:
        self.bench, self.target, self.adapter, self.points = bench, target, adapter, points
        self.console = ProgramTerminal(bench, target)
        self.backend = _backend(bench, adapter, program, target, self.console, self._record)
        self.state: State = "running"
        self.snapshot: Snapshot | None = None
        self.has_stopped = False
        self.gate: Gate | None = None
        # Points that were never given to the backend, each with its problem.
        self.refused: list[Point] = []
        # How it ended, once it has.
        self.ending = ""
        # What the model has been told: the state, and the remarks about points.
        self.told_running = self.told_ending = False
        self.told_remarks: set[str] = set()
        self._launched = time.time()
        self._changes = ChangedLocals()
        self._settled = asyncio.Event()
        self._step: _Step | None = None
        self._detoured = self._pausing = False
        self._shown_paths: dict[Path, str] = {}
        self._watching: asyncio.Task[None] | None = None
        self._ending: asyncio.Task[None] | None = None

    async def start(self, exceptions: Exceptions) -> None:
        try:
            await self.backend.start(self.points, exceptions)
        except BaseException:
            self.told_ending = True
            await self._abandon()
            raise
        if self._ending:
            await self._abandon()
        else:
            self._watching = asyncio.create_task(self._watch())
            self._become("running")

    async def _abandon(self) -> None:
        stopped_meanwhile = self._ending is not None
        await self.end("It did not start")
        if stopped_meanwhile:
            await self.backend.close()

    def _become(self, state: State) -> None:
        self.state = state
        (self._settled.clear if state == "running" else self._settled.set)()
        self.bench.bus.publish(DebuggerChanged(state))

    def _record(self, point: Point, label: str, vals: dict[str, Any], path: Path | None, line: int) -> None:
        point.hits += 1
        if path and path not in self._shown_paths:
            self._shown_paths[path] = self.bench.roots.show(self.bench.roots.resolve(self.target.cwd / path))
        self.bench.probes.add(
            label,
            vals if point.kind == "probe" else self.bench.service(Masks).hide_traced(label, vals),
            level="warn"
            if label.endswith(":raise") or (point.kind == "probe" and len(vals) > 1)
            else "debug",
            loc=f"{self._shown_paths[path]}:{line}" if path else None,
            source="debugger",
            session_id=self.console.session_id,
            pane_id=self.console.pane.id if self.console.pane else "",
        )

    async def _watch(self) -> None:
        ending = ""
        try:
            while True:
                # When the connection goes, the next halt says how.
                with contextlib.suppress(Disconnected):
                    if (halt := await self.backend.next_halt()) is None:
                        break
                    await self._consider(halt)
        except Exception as error:
            if not isinstance(error, WorkbenchError):
                log.exception("The debugger failed")
            ending = f"The debugger failed, and the program was let go: {explain(error)}"
        self._ending = self._ending or asyncio.create_task(self._close(ending))

    async def _consider(self, halt: Halt) -> None:
        if halt.reason == "passing" and self._pausing:
            halt = halt._replace(reason="pause")
        if halt.reason == "passing" or (halt.reason == "step" and self._detoured):
            if onward := await self._onward(halt):
                await self.backend.move(onward, halt.thread)
                return
            halt = halt._replace(reason="step")
        self._step, self._detoured, self._pausing = None, False, False
        # An assertion's message is coloured when the program has a terminal.
        halt = halt._replace(text=re.sub(r"\x1b\[[\d;]*m", "", halt.text).rstrip())
        found = await snapshot.take(self.bench, self.backend, halt)
        if halt.reason == "step" and found.at_probe and not self.gate:
            await self._go("step_over", found)
            return
        if halt.reason == "panic" and await asyncio.to_thread(snapshot.expects_panic, self.bench, found):
            await self._go("continue", found)
            return
        verdict = await self.gate(self, found) if self.gate and halt.reason != "pause" else found
        if isinstance(verdict, str):
            await self._go(verdict, found)
            return
        self._changes.mark(verdict)
        verdict.stale = snapshot.staleness(verdict.frame, self._launched)
        self.snapshot, self.has_stopped = verdict, True
        self._become("stopped")

    async def _onward(self, halt: Halt) -> Move | None:
        """A probe or a trace interrupted the program. This is how to take up what it was doing."""
        step = self._step
        if step is None or step.thread != halt.thread:
            return "continue"
        self._detoured = True
        frames = await self.backend.stack(halt.thread)
        goal = step.depth - 1 if step.how == "step_out" else step.depth
        if len(frames) > goal:
            return None if step.how == "step_in" else "step_out"
        unfinished = step.how != "step_out" and len(frames) == goal and frames[0].line == step.line
        return step.how if unfinished else None

    async def _go(self, how: Move, stop: Snapshot) -> None:
        if how != "continue" and stop.frames:
            self._step = _Step(how, stop.halt.thread, len(stop.frames), stop.frames[0].line)
        await self.backend.move(how, stop.halt.thread)

    def stopped(self) -> Snapshot:
        if self.state != "stopped" or self.snapshot is None:
            raise WorkbenchError("The program is running. Use pause, or continue to wait for its next stop.")
        return self.snapshot

    async def frame(self, number: int | None, thread: int | None = None) -> Frame:
        stop = self.stopped()
        frames = await self.backend.stack(stop.halt.thread if thread is None else thread)
        number = (stop.index if thread is None and not stop.remark else 0) if number is None else number
        if number >= len(frames):
            raise WorkbenchError(f"There is no frame {number}. The stack has {len(frames)}, counted from 0.")
        return frames[number]

    async def move(self, how: Move) -> None:
        stop = self.stopped()
        self._become("running")
        try:
            if stop.remark:
                stop = Snapshot(stop.halt, await self.backend.stack(stop.halt.thread), 0)
            await self._go(how, stop)
        except DebuggerRefusal:
            self._step = None
            self._become("stopped")
            raise
        except Disconnected:
            pass

    async def pause(self, timeout: float = PAUSE_SECONDS) -> list[str]:
        """Gives the stacks that its stop does not show. A blocked program does not stop at all."""
        if self.state == "running":
            self._pausing = True
            with contextlib.suppress(Disconnected):
                await self.backend.pause()
        await self.wait(min(timeout, PAUSE_SECONDS))
        stacks = await self.backend.waiting() if self.state != "ended" else []
        return listed_stacks(self.bench, stacks) if len(stacks) > 1 or self.state == "running" else []

    async def set_points(self, points: list[Point]) -> None:
        await self.backend.set_points(points)
        self.points = points

    async def wait(self, timeout: float, matches: Callable[[str], bool] | None = None) -> Outcome:
        """With `matches`, output that it accepts ends the wait too."""
        deadline = time.monotonic() + timeout
        since = self.console.reported_bytes
        while (left := deadline - time.monotonic()) > 0:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(
                    self._settled.wait(), min(left, 0.05 if matches else INPUT_CHECK_SECONDS)
                )
                return "settled"
            if matches:
                if (pane := self.console.pane) and matches(pane.text(since)):
                    return "matched"
                continue
            if await self.console.wants_input() and self.state == "running":
                return "input"
        return "timeout" if self.state == "running" else "settled"

    async def end(self, ending: str = "") -> None:
        if self._ending is None:
            if self._watching:
                self._watching.cancel()
            left = f"Detached from {self.target.command}, which keeps running"
            ending = ending or (left if self.target.attaches else "Ended the program")
            self._ending = asyncio.create_task(self._close(ending))
        await asyncio.shield(self._ending)

    async def _close(self, ending: str) -> None:
        try:
            await self.backend.close()
        finally:
            code, fault = self.backend.exit_code, self.backend.fault
            if fault and not ending:
                ending = f"The debugger is gone: {fault}"
                if not self.target.attaches:
                    ending += ", and the program with it"
            self.ending = ending or ("The program ended" if code is None else f"Exited with code {code}")
            self.snapshot = None
            self._become("ended")
