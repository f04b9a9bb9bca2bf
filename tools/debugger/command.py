"""Debugging a shell line as it is. Each Python or Node process below it joins, through the watcher."""

import asyncio
import contextlib
import os
import socket
import time
from collections.abc import Coroutine, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import one_line
from workbench.core.watch import reports
from workbench.core.watch.plan import is_own, language_of
from workbench.core.watch.points import Point
from workbench.core.watch.runs import WatchedRun, Watches
from workbench.tools.debugger.backend import (
    Disconnected,
    Exceptions,
    Frame,
    Halt,
    Move,
    Record,
    Scope,
    Target,
    Variable,
    VariablePage,
)
from workbench.tools.debugger.console import ProgramTerminal
from workbench.tools.debugger.launching.adapters import known_adapters
from workbench.tools.debugger.node.backend import NodeThread
from workbench.tools.debugger.node.wire import ADDRESS, InspectorWire
from workbench.tools.debugger.python.definitions import find_definitions
from workbench.tools.debugger.python.joined import JoinedPython

JOIN_SECONDS = 10
# For this long, a step's end or a pause in the project's code goes before the stops of other processes.
PRECEDENCE_SECONDS = 1

Member = JoinedPython | NodeThread


class _Waiting(NamedTuple):
    member: Member
    halt: Halt
    shown_from: float = 0


class CommandBackend:
    """One stop is shown at a time. Other processes that have stopped stay so, and come next."""

    def __init__(self, bench: Bench, target: Target, console: ProgramTerminal, record: Record) -> None:
        self._bench, self._target, self._console, self._record = bench, target, console, record
        self.exit_code: int | None = None
        self.fault = ""
        self.libraries = False
        self.watched: WatchedRun | None = None
        # Those that the watcher does not serve: breakpoints, and whatever is added later.
        self._held: list[Point] = []
        self._exceptions: Exceptions = "none"
        self._members: list[Member] = []
        self._current: Member | None = None
        self._halts: list[_Waiting] = []
        self._showing = self._pausing = self._has_python = False
        self._stepping: Member | None = None
        self._moved_at = 0.0
        self._changed = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()
        self._server: asyncio.Server | None = None
        self._token = os.urandom(16).hex()
        self._python_files: set[Path] = set()
        self._defined_in: dict[Point, set[Path]] = {}
        self._loaded_in_node: set[Point] = set()

    async def start(self, points: Sequence[Point], exceptions: Exceptions) -> None:
        loop = asyncio.get_running_loop()
        listener = await self._console.listen()
        self._server = await asyncio.start_server(self._python_joined, sock=listener)
        debugpy = find_spec("debugpy")
        assert debugpy and debugpy.origin
        joining = {"port": listener.getsockname()[1], "token": self._token}
        self.watched = await self._bench.service(Watches).prepare(
            self._target.command,
            self._target.cwd,
            [point for point in points if point.kind != "breakpoint"],
            debugger=joining | {"debugpy": str(Path(debugpy.origin).parents[1])},
        )

        def listen(report: reports.Report) -> None:
            if isinstance(report, reports.Loaded):
                self._python_files.add(Path(report.path))
            elif isinstance(report, reports.Debuggable):
                loop.call_soon_threadsafe(lambda: self._spawn(self._node_joined(report)))

        self.watched.watch.listeners.append(listen)
        await self.set_exceptions(exceptions)
        await self.set_points(points)
        await self._console.run_watched(self.watched)
        self._spawn(self._await_exit())

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def _await_exit(self) -> None:
        await self._console.exited()
        self._changed.set()

    def _python_joined(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        adapter = known_adapters(self._bench)["debugpy"]
        member = JoinedPython(self._bench, adapter, "", self._target, self._console, self._record)
        member.connect((reader, writer), self._token)
        self._spawn(self._follow(member))

    async def _node_joined(self, report: reports.Debuggable) -> None:
        if not (address := ADDRESS.search(report.url)):
            return
        wire, port = InspectorWire(), int(address[1])
        name = f"process {report.pid}, `{report.command}`"
        member = NodeThread(
            self._bench, self._target, wire, self._record, name, lambda each: self._spawn(self._follow(each))
        )
        with contextlib.suppress(OSError, WorkbenchError):
            await wire.connect(port, address[2], await self._console.dial(port))
            await wire.ask("Runtime.getIsolateId")
            self._console.hide_greeting()
            await self._follow(member)

    def _points_of(self, member: Member) -> list[Point]:
        language = "python" if isinstance(member, JoinedPython) else "node"
        return [point for point in self._held if point.path is None or language_of(point.path) == language]

    async def _follow(self, member: Member) -> None:
        assert self.watched
        member.libraries = self.libraries
        if isinstance(member, NodeThread):
            member.is_rewritten = any(each.kind == "trace" for each in self.watched.watch.findings.points)
        try:
            held, exceptions = self._held, self._exceptions
            await member.start(self._points_of(member), exceptions)
            self._members.append(member)
            if (held, exceptions) != (self._held, self._exceptions):
                await member.set_points(self._points_of(member))
                await member.set_exceptions(self._exceptions)
            while halt := await member.next_halt():
                await self._halted(member, halt)
        except Disconnected:
            pass
        except WorkbenchError as error:
            language = "python" if isinstance(member, JoinedPython) else "node"
            cause = f"the debugger lost {self._name_of(member)}: {error}"
            self.watched.watch.findings.note(reports.Escaped(language, 0, cause))
        finally:
            if isinstance(member, NodeThread):
                self._loaded_in_node.update(filter(member.has_loaded, self._held))
            self._members = [each for each in self._members if each is not member]
            self._halts = [each for each in self._halts if each.member is not member]
            self._changed.set()
            await member.close()

    def _name_of(self, member: Member) -> str:
        return one_line(member.name.replace(f"{self._target.cwd}/", ""), 160)

    async def _halted(self, member: Member, halt: Halt) -> None:
        needless = halt.reason == "passing" and member is not self._stepping
        needless = needless or (halt.reason == "pause" and not self._pausing)
        if needless or await self._is_outdated(_Waiting(member, halt)):
            await member.move("continue", halt.thread)
            return
        shown_from = 0.0
        if halt.reason == "pause" and len(self._members) > 1:
            frames = [frame for thread in await member.threads() for frame in await member.stack(thread)]
            if not any(frame.path and is_own(frame.path, self._bench.roots.paths) for frame in frames):
                shown_from = time.monotonic() + PRECEDENCE_SECONDS
        self._halts.append(_Waiting(member, halt, shown_from))
        self._changed.set()

    def _next_to_show(self) -> _Waiting | None:
        now = time.monotonic()
        ready = [each for each in self._halts if each.shown_from <= now and not self._showing]
        of_step = [each for each in ready if each.member is self._stepping]
        if of_step or (self._stepping in self._members and now - self._moved_at < PRECEDENCE_SECONDS):
            ready = of_step
        return ready[0] if ready else None

    async def next_halt(self) -> Halt | None:
        pane = self._console.pane
        assert pane is not None
        while pane.exit_code is None:
            if chosen := self._next_to_show():
                self._halts.remove(chosen)
                self._current, self._showing, self._pausing = chosen.member, True, False
                return chosen.halt._replace(process=self._name_of(chosen.member))
            self._changed.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), 0.1 if self._halts else None)
        self.exit_code = pane.exit_code
        return None

    async def _resume(self, waiting: Sequence[_Waiting]) -> None:
        self._halts = [each for each in self._halts if each not in waiting]
        for member, halt, _ in waiting:
            with contextlib.suppress(Disconnected):
                await member.move("continue", halt.thread)

    async def move(self, how: Move, thread: int) -> None:
        member = self._member
        member.libraries = self.libraries
        self._stepping, self._moved_at = (None if how == "continue" else member), time.monotonic()
        await self._resume([each for each in self._halts if each.halt.reason == "pause"])
        with contextlib.suppress(Disconnected):
            await member.move(how, thread)
        self._showing = False
        self._changed.set()

    async def _bring_in_python(self) -> None:
        """Until now they have run at full speed, without debugpy."""
        assert self.watched
        if self._has_python:
            return
        self._has_python = True
        self.watched.watch.store.save("join", b"")
        asked = set(await self.watched.signal_pythons())
        deadline = time.monotonic() + JOIN_SECONDS
        while asked - {each.pid for each in self._members if isinstance(each, JoinedPython)}:
            if time.monotonic() > deadline or not (
                self._console.pane and self._console.pane.exit_code is None
            ):
                break
            await asyncio.sleep(0.02)

    async def set_points(self, points: Sequence[Point]) -> None:
        assert self.watched
        served = self.watched.watch.findings.points
        self.watched.muted = {point for point in served if point not in points}
        held = [point for point in points if point not in served]
        for point in (each for each in held if each not in self._defined_in):
            self._defined_in[point] = await asyncio.to_thread(self._python_files_of, point)
            if point.path and language_of(point.path) is None:
                point.problem = (
                    "only Python and Node are followed through a command; launch the program itself"
                )
        self._held = held
        for member in self._members:
            with contextlib.suppress(Disconnected):
                await member.set_points(self._points_of(member))
        if any(self._defined_in[point] or (point.function and self.libraries) for point in held):
            await self._bring_in_python()
        await self._resume([each for each in list(self._halts) if await self._is_outdated(each)])

    def _python_files_of(self, point: Point) -> set[Path]:
        if point.path:
            return {point.path} if language_of(point.path) == "python" else set()
        folders = [self._target.cwd, *self._bench.roots.paths]
        return find_definitions(folders, point.function.rpartition(".")[2]).files

    async def _is_outdated(self, waiting: _Waiting) -> bool:
        """Whether it is a stop that has not been shown, at a breakpoint that is gone."""
        if "breakpoint" not in waiting.halt.reason or len(self._defined_in) == len(self._held):
            return False
        with contextlib.suppress(Disconnected, IndexError):
            top = (await waiting.member.stack(waiting.halt.thread))[0]
            here = [
                point
                for point in self._defined_in
                if (point.path, point.at) == (top.path, top.line)
                or point.function.rpartition(".")[2] == top.name
            ]
            return bool(here) and not any(point in self._held for point in here)
        return True

    async def set_exceptions(self, exceptions: Exceptions) -> None:
        assert self.watched
        self._exceptions = exceptions
        self.watched.watch.store.save("exceptions", exceptions.encode())
        for member in self._members:
            with contextlib.suppress(Disconnected):
                await member.set_exceptions(exceptions)
        if exceptions == "all":
            await self._bring_in_python()

    def has_loaded(self, point: Point) -> bool:
        in_node = (each.has_loaded(point) for each in self._members if isinstance(each, NodeThread))
        in_python = not self._python_files.isdisjoint(self._defined_in.get(point, ()))
        return in_python or point in self._loaded_in_node or any(in_node)

    async def pause(self) -> None:
        self._pausing = True
        await self._bring_in_python()
        for member in [each for each in self._members if each.runs_project] or self._members:
            with contextlib.suppress(Disconnected):
                await member.pause()

    async def waiting(self) -> list[reports.Stack]:
        found = []
        members = [each for each in self._members if each.runs_project] or self._members
        for member in members:
            with contextlib.suppress(WorkbenchError, TimeoutError):
                for stack in await asyncio.wait_for(member.waiting(), 3):
                    where = f"{self._name_of(member)}: " if len(members) > 1 else ""
                    found.append(reports.Stack(where + stack.name, stack.frames))
        return found

    @property
    def _member(self) -> Member:
        assert self._current is not None
        return self._current

    async def threads(self) -> dict[int, str]:
        return await self._member.threads()

    async def stack(self, thread: int) -> list[Frame]:
        try:
            return await self._member.stack(thread)
        except Disconnected:
            self._showing = False
            raise

    async def scopes(self, frame: Frame) -> list[Scope]:
        return await self._member.scopes(frame)

    async def variables(self, ref: int, start: int = 0) -> VariablePage:
        return await self._member.variables(ref, start)

    async def evaluate(self, expr: str, frame: Frame) -> Variable:
        return await self._member.evaluate(expr, frame)

    async def close(self) -> None:
        # Before the connections go, or the processes would run on for a moment.
        await self._console.close(self.exit_code)
        if self._server:
            self._server.close()
        for task in list(self._tasks):
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self.watched:
            await asyncio.shield(self.watched.close_soon())
