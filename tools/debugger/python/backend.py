"""debugpy, with code of ours inside the program, for its values and for points that never stop it."""

import ast
import asyncio
import contextlib
import json
import os
import re
import socket
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from workbench.core.config.locations import socket_path
from workbench.core.errors import WorkbenchError
from workbench.core.watch.plan import is_own
from workbench.core.watch.points import Point
from workbench.core.watch.reports import Stack
from workbench.tools.debugger.backend import (
    PAGE,
    DebuggerRefusal,
    Exceptions,
    Frame,
    Halt,
    Move,
    Scope,
    Variable,
    VariablePage,
)
from workbench.tools.debugger.dap.backend import STACK_FRAMES, DapBackend
from workbench.tools.debugger.python.definitions import Definitions, find_definitions
from workbench.tools.debugger.python.injection import inside, loader
from workbench.tools.debugger.replies import Json

_WATCHER = inside("conditions")
# These leave the project's code in the ordinary course of things.
_NO_FAILURE = re.compile(
    r"(?:[\w.]+\.)?(?:Stop(?:Async)?Iteration|GeneratorExit|CancelledError|SystemExit)\b"
)
READ_BYTES = 1 << 16


class PythonBackend(DapBackend):
    _listener: socket.socket | None = None
    _channel: socket.socket | None = None

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._numbered: list[Point] = []
        self._definitions: dict[Point, Definitions] = {}
        self._unread = b""
        self._address = socket_path("debug", (os.getpid(), id(self)))
        if sandbox := self._console.sandbox:
            self._address = sandbox.tmp / self._address.name

    def _own_code_only(self, points: Sequence[Point]) -> bool:
        roots = self._bench.roots.paths
        return not self.libraries and all(is_own(point.path, roots) for point in points if point.path)

    async def start(self, points: Sequence[Point], exceptions: Exceptions) -> None:
        self._process.values["own_code_only"] = self._own_code_only(points)
        await super().start(points, exceptions)

    def _check(self, points: Sequence[Point]) -> None:
        """Every kind of point works here."""

    def _number(self, point: Point) -> int:
        if point not in self._numbered:
            self._numbered.append(point)
        return self._numbered.index(point)

    async def _run(self, code: str, frame: Frame | None = None) -> str:
        where = {"frameId": frame.id} if frame else {}
        try:
            reply = await self._ask(
                "evaluate", expression=code, context="repl", format={"rawString": True}, **where
            )
        except DebuggerRefusal as error:
            raise DebuggerRefusal(str(error).rpartition("\n")[2].removeprefix("LookupError: ")) from None
        return str(reply.get("result", ""))

    async def _configure(self) -> None:
        await self._run(loader())
        await super()._configure()

    async def stack(self, thread: int, levels: int = STACK_FRAMES) -> list[Frame]:
        frames = await super().stack(thread, levels)
        return [frame._replace(name=frame.name.removesuffix(" (Current frame)")) for frame in frames]

    async def set_points(self, points: Sequence[Point]) -> None:
        folders = [self._target.cwd, *self._bench.roots.paths]
        for point in points:
            if point.function and point not in self._definitions:
                name = point.function.rpartition(".")[2]
                self._definitions[point] = await asyncio.to_thread(find_definitions, folders, name)
        if any(map(_needs_watcher, points)) and self._listener is None:
            await self._install()
        if self._listener:
            plan = {
                self._number(each): (each.kind, each.function, each.expr, each.condition) for each in points
            }
            await self._run(f"{_WATCHER}.follow({plan!r})")
        await super().set_points(points)

    async def _install(self) -> None:
        self._address.unlink(missing_ok=True)
        self._listener = socket.create_server(str(self._address), family=socket.AF_UNIX)
        self._listener.setblocking(False)
        try:
            await self._run(f"{_WATCHER}.connect({str(self._address)!r})")
            self._channel = self._listener.accept()[0]
        except (DebuggerRefusal, BlockingIOError):
            self._listener.close()
            self._listener = None
            raise WorkbenchError(
                "Probes, traces and conditions need the program to run on this machine, as this user."
            ) from None
        finally:
            self._address.unlink()
        self._channel.setblocking(False)
        asyncio.get_running_loop().add_reader(self._channel, self._read)

    def _read(self) -> bool:
        try:
            data = self._channel.recv(READ_BYTES) if self._channel else b""
        except OSError:
            return False
        if not data and self._channel:
            asyncio.get_running_loop().remove_reader(self._channel)
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            # Forked children share the socket, and their long lines can interleave.
            with contextlib.suppress(ValueError, LookupError, TypeError):
                number, suffix, vals, path, at = json.loads(line)
                point = self._numbered[number]
                if point.kind != "breakpoint":
                    self._record(point, point.label + suffix, vals, Path(path), at)
                elif vals:
                    point.condition_failed(vals["error"])
        return bool(data)

    def _catch_up(self) -> None:
        for _ in range(64):
            if not self._read():
                break

    def _function_name(self, point: Point) -> str:
        found = self._definitions.get(point)
        return "" if found and found.resumable and not found.has_plain else point.function.rpartition(".")[2]

    def _places(self, point: Point) -> list[tuple[Path, int]]:
        return self._definitions[point].resumable if point in self._definitions else super()._places(point)

    def _condition(self, group: list[Point]) -> Json:
        if not any(map(_needs_watcher, group)):
            return {}
        return {"condition": f"{_WATCHER}.hit({list(map(self._number, group))})"}

    async def next_halt(self) -> Halt | None:
        halt = await super().next_halt()
        self._catch_up()
        if halt and halt.reason == "exception" and self._exceptions != "all" and _NO_FAILURE.match(halt.text):
            return Halt("passing", halt.thread)
        return halt

    async def _visit(self, thread: int, reason: str, ids: Sequence[int]) -> str:
        if reason != "step":
            for frame in await self.stack(thread, 1):
                for point in self._points:
                    here = (frame.path, frame.line) in self._places(point)
                    if point.kind == "breakpoint" and (here or self._function_name(point) == frame.name):
                        point.hits += 1
        return reason

    def has_loaded(self, point: Point) -> bool:
        return True

    async def waiting(self) -> list[Stack]:
        found = await self._run(f"__import__('json').dumps({inside('stacks')}.take())")
        return msgspec.convert(json.loads(found), list[Stack])

    async def scopes(self, frame: Frame) -> list[Scope]:
        return [
            Scope(*each) for each in json.loads(await self._run(f"{inside('variables')}.scopes()", frame))
        ]

    async def variables(self, ref: int, start: int = 0) -> VariablePage:
        parts, total = json.loads(await self._run(f"{inside('variables')}.page({ref}, {start}, {PAGE})"))
        return VariablePage([Variable(*each) for each in parts], total)

    async def evaluate(self, expr: str, frame: Frame) -> Variable:
        if not _is_expression(expr):
            return Variable(expr, await self._run(expr, frame))
        found = await self._run(f"{inside('variables')}.whole(({expr.strip()}\n))", frame)
        return Variable(*json.loads(found))._replace(name=expr)

    async def move(self, how: Move, thread: int) -> None:
        await self._run(f"{inside('variables')}.forget()")
        await super().move(how, thread)

    async def close(self) -> None:
        await self._close_channel()
        await super().close()

    async def _close_channel(self) -> None:
        if self._channel:
            self._catch_up()
            asyncio.get_running_loop().remove_reader(self._channel)
            self._channel.close()
            self._channel = None
            if self._target.attaches:
                with contextlib.suppress(WorkbenchError, TimeoutError):
                    await asyncio.wait_for(self._run(f"{_WATCHER}.follow({{}})"), 1)
        if self._listener:
            self._listener.close()


def _is_expression(source: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source.strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError):
        return False
    return True


def _needs_watcher(point: Point) -> bool:
    return point.kind != "breakpoint" or bool(point.condition) or "." in point.function
