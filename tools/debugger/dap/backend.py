"""A debugger behind any DAP adapter. A probe is a breakpoint at which we read a value and go on."""

import asyncio
import contextlib
import re
import signal
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.watch.points import Point
from workbench.core.watch.reports import Stack
from workbench.tools.debugger.backend import (
    PAGE,
    START_SECONDS,
    DebuggerRefusal,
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
from workbench.tools.debugger.dap.process import AdapterProcess, Streams
from workbench.tools.debugger.dap.values import as_json, scalar
from workbench.tools.debugger.dap.wire import DapWire
from workbench.tools.debugger.launching.adapters import Adapter, fill
from workbench.tools.debugger.replies import Json

STACK_FRAMES = 2000
FAREWELL_SECONDS = 2
PENDING = "no loaded code matches it"
_MOVES = {"continue": "continue", "step_over": "next", "step_in": "stepIn", "step_out": "stepOut"}
CLIENT = {
    "clientID": "workbench",
    "pathFormat": "path",
    "linesStartAt1": True,
    "columnsStartAt1": True,
    "supportsVariableType": True,
    "supportsVariablePaging": True,
    "supportsRunInTerminalRequest": True,
    "supportsStartDebuggingRequest": True,
}


class DapBackend:
    def __init__(
        self,
        bench: Bench,
        adapter: Adapter,
        program: str,
        target: Target,
        console: ProgramTerminal,
        record: Record,
    ) -> None:
        self._bench, self._adapter, self._target = bench, adapter, target
        self._console, self._record = console, record
        self._program = program
        self.exit_code: int | None = None
        self.fault = ""
        self.libraries = False
        # js-debug puts the program behind a second connection. The last one is the one to talk to.
        self._wires: list[DapWire] = []
        self._tasks: list[asyncio.Task[Any]] = []
        self._capabilities: Json = {}
        self._initialized = asyncio.Event()
        self._stops: asyncio.Queue[Json | None] = asyncio.Queue()
        self._points: Sequence[Point] = ()
        self._exceptions: Exceptions = "none"
        self._files: set[Path] = set()
        self._has_functions = False
        self._by_id: dict[int, list[Point]] = {}
        self._lengths: dict[int, int] = {}
        self._said = self._last_signal = ""
        self._halted: int | None = None
        self._started = self._signalled = self._over = self._pausing = False

    @cached_property
    def _process(self) -> AdapterProcess:
        return AdapterProcess(self._bench, self._adapter, self._program, self._target, self._console)

    async def _ask(self, command: str, **arguments: Any) -> Json:
        return await self._wires[-1].ask(command, arguments)

    async def start(self, points: Sequence[Point], exceptions: Exceptions) -> None:
        self._points, self._exceptions = points, exceptions
        self._check(points)
        adapter, process = self._adapter, self._process
        process.values["one_if_probing"] = "1" if any(point.kind == "probe" for point in points) else None
        template = adapter.connect if process.joins_server else adapter.attach
        try:
            streams = await process.start()
            arguments = adapter.options | ((template or {}) if self._target.attaches else adapter.launch)
            request = "attach" if self._target.attaches else "launch"
            await self._open(streams, request, fill(arguments, process.values))
        except WorkbenchError as error:
            said = [str(error), self._said.strip(), process.complaints(), self._console.text()]
            raise WorkbenchError("\n".join(dict.fromkeys(filter(None, said)))) from None
        self._started = True

    async def _open(self, streams: Streams, request: str, arguments: Json) -> None:
        self._initialized.clear()
        wire = DapWire(self._adapter.name, *streams, self._on_event, self._on_request)
        self._wires.append(wire)
        self._capabilities = await wire.ask("initialize", CLIENT | {"adapterID": self._adapter.name})
        if self._adapter.configure_first:
            await self._configure()
        # Some adapters answer this at once, and others only after configurationDone.
        starting = asyncio.create_task(wire.ask(request, arguments | {"request": request}, START_SECONDS))
        ready = asyncio.create_task(self._initialized.wait())
        dead = asyncio.create_task(self._console.exited())
        self._tasks += [starting, ready, dead]
        await asyncio.wait([starting, ready, dead], return_when=asyncio.FIRST_COMPLETED)
        if starting.done():
            starting.result()
            await asyncio.wait([ready, dead], timeout=START_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        if not ready.done():
            raise WorkbenchError(f"The program ended before {self._adapter.name} could take hold of it.")
        dead.cancel()
        if not self._adapter.configure_first:
            await self._configure()
        if self._capabilities.get("supportsConfigurationDoneRequest"):
            with contextlib.suppress(DebuggerRefusal):
                await wire.ask("configurationDone", timeout=START_SECONDS)
        await starting

    async def _configure(self) -> None:
        await asyncio.gather(self.set_points(self._points), self.set_exceptions(self._exceptions))

    async def _on_request(self, command: str, arguments: Json) -> Json:
        if command == "runInTerminal":
            env = {name: value for name, value in (arguments.get("env") or {}).items() if value is not None}
            await self._console.run(arguments["args"], env, Path(arguments.get("cwd") or self._target.cwd))
        elif command == "startDebugging" and len(self._wires) == 1 and self._adapter.mentions("listen_port"):
            opening = self._open(
                await self._process.connect(), arguments["request"], arguments["configuration"]
            )
            self._tasks.append(asyncio.create_task(opening))
        else:
            raise DebuggerRefusal(f"Workbench does not support {command} here.")
        return {}

    async def _on_event(self, event: str, body: Json) -> None:
        if event == "initialized":
            self._initialized.set()
        elif event == "capabilities":
            self._capabilities |= body.get("capabilities") or {}
        elif event == "stopped":
            self._stops.put_nowait(body)
        elif event == "breakpoint" and body.get("reason") == "changed":
            self._placed(self._by_id.get(body["breakpoint"].get("id"), []), body["breakpoint"])
        elif event == "output":
            await self._on_output(body.get("category", "console"), body.get("output", ""))
        elif event == "exited":
            self.exit_code = body.get("exitCode")
            # lldb gives the number of the signal that killed the program.
            if self.exit_code and self.exit_code == getattr(signal, self._last_signal, None):
                self.exit_code += 128
        elif event in ("terminated", "closed") and not self._over:
            self._over = True
            if event == "closed" and self.exit_code is None:
                self.fault = f"{self._adapter.name} itself ended unexpectedly"
            self._stops.put_nowait(None)

    async def _on_output(self, category: str, text: str) -> None:
        if status := re.match(r"Process \d+ has exited with status (\d+)", text):
            self.exit_code = int(status[1])
        elif category in ("stdout", "stderr") and self._started and not self._adapter.mentions("tty"):
            await self._console.show(text)
        elif category in ("stderr", "important"):
            self._said = (self._said + text)[-6000:]

    def _check(self, points: Sequence[Point]) -> None:
        if any(point.kind == "trace" for point in points):
            raise WorkbenchError(
                f"trace works for Python and Node. With {self._adapter.name}, use probes instead."
            )

    async def set_points(self, points: Sequence[Point]) -> None:
        self._check(points)
        self._points = points
        files = {path for point in points for path, _ in self._places(point)}
        await asyncio.gather(*map(self._set_file, files | self._files), self._set_functions())
        self._files = files

    def _places(self, point: Point) -> list[tuple[Path, int]]:
        return [(point.path, point.at)] if point.path else []

    def _by_line(self, path: Path) -> dict[int, list[Point]]:
        groups = defaultdict(list)
        for point in self._points:
            for file, line in self._places(point):
                if file == path:
                    groups[line].append(point)
        return groups

    async def _set_file(self, path: Path) -> None:
        groups = self._by_line(path)
        wanted = [{"line": line} | self._condition(group) for line, group in groups.items()]
        reply = await self._ask(
            "setBreakpoints", source={"path": str(path), "name": path.name}, breakpoints=wanted
        )
        self._take_placements(list(groups.values()), reply)
        if len(self._by_line(path)) < len(groups):
            # Two were moved onto one line, where an adapter keeps only one of them.
            await self._set_file(path)

    def _function_name(self, point: Point) -> str:
        return point.function

    def _function_groups(self) -> dict[str, list[Point]]:
        groups: dict[str, list[Point]] = defaultdict(list)
        if self._exceptions != "none" and self._adapter.rust_panics and self._process.is_rust:
            groups |= {name: [] for name in self._adapter.rust_panics}
        for point in self._points:
            if name := self._function_name(point):
                groups[name].append(point)
        return groups

    async def _set_functions(self) -> None:
        groups = self._function_groups()
        if not self._capabilities.get("supportsFunctionBreakpoints"):
            for point in (point for group in groups.values() for point in group):
                point.problem = f"{self._adapter.name} has no function breakpoints"
        elif groups or self._has_functions:
            self._has_functions = bool(groups)
            wanted = [{"name": name} | self._condition(group) for name, group in groups.items()]
            reply = await self._ask("setFunctionBreakpoints", breakpoints=wanted)
            self._take_placements(list(groups.values()), reply)

    def _condition(self, group: list[Point]) -> Json:
        return {"condition": group[0].condition} if self._adapter_checks(group) and group[0].condition else {}

    def _adapter_checks(self, group: list[Point]) -> bool:
        """If not, conditions are checked here. Points that share a place need every hit."""
        alone = len(group) == 1 and group[0].kind == "breakpoint"
        return alone and bool(self._capabilities.get("supportsConditionalBreakpoints"))

    def _take_placements(self, groups: list[list[Point]], reply: Json) -> None:
        for group, placement in zip(groups, reply.get("breakpoints", ()), strict=False):
            self._by_id[placement.get("id", -1)] = group
            self._placed(group, placement)

    def _placed(self, group: list[Point], placement: Json) -> None:
        for point in group:
            if placement.get("verified"):
                point.place(placement.get("line"))
            else:
                said = placement.get("message") if placement.get("reason") != "pending" else ""
                point.problem = (said or PENDING).strip().rstrip(".")

    async def set_exceptions(self, exceptions: Exceptions) -> None:
        self._exceptions = exceptions
        known = self._adapter.exceptions
        offered = self._capabilities.get("exceptionBreakpointFilters") or ()
        defaults = [each["filter"] for each in offered if each.get("default")] if not known else []
        filters = () if exceptions == "none" else known.get(exceptions) or known.get("uncaught") or defaults
        if offered:
            names = {each["filter"] for each in offered}
            await self._ask("setExceptionBreakpoints", filters=[name for name in filters if name in names])
        if self._started and self._process.is_rust:
            # A panic is caught by a function breakpoint.
            await self._set_functions()

    async def next_halt(self) -> Halt | None:
        if (stop := await self._stops.get()) is None:
            return None
        halts = [await self._judge(stop)]
        if self._adapter.stops_each_thread:
            # Its answer comes after the last event of this stop.
            await self.threads()
            while not self._stops.empty():
                if (stop := self._stops.get_nowait()) is None:
                    return None
                halts.append(await self._judge(stop))
        halt = next((each for each in halts if each.reason != "passing"), halts[0])
        self._halted, self._pausing = halt.thread, False
        return halt

    async def _judge(self, stop: Json) -> Halt:
        thread = stop["threadId"] if "threadId" in stop else next(iter(await self.threads()), 0)
        reason, text = stop.get("reason", "pause"), stop.get("text") or stop.get("description") or ""
        if self._pausing and "breakpoint" not in reason and reason != "step":
            reason, text = "pause", ""
        self._last_signal = "".join(re.findall(r"\bSIG[A-Z]+\b", text)[:1])
        if reason == "signal" and not text:
            self._signalled = True
            text = getattr(await self._signal("$_siginfo.si_signo"), "name", "")
        if reason == "attach":
            return Halt("passing", thread)
        if "breakpoint" in reason or reason == "step":
            return Halt(await self._visit(thread, reason, stop.get("hitBreakpointIds") or ()), thread)
        return Halt(reason, thread, await self._exception(thread, text) if reason != "pause" else "")

    async def _signal(self, variable: str) -> signal.Signals | None:
        """gdb names no signal when it stops, and gives the exit code 0 to a program that one has killed."""
        with contextlib.suppress(WorkbenchError, ValueError):
            return signal.Signals(
                int((await self._ask("evaluate", expression=variable, context="watch"))["result"])
            )
        return None

    async def _exception(self, thread: int, text: str) -> str:
        if self._capabilities.get("supportsExceptionInfoRequest"):
            with contextlib.suppress(DebuggerRefusal):
                found = await self._ask("exceptionInfo", threadId=thread)
                name = found.get("exceptionId", "").partition("  ")[0]
                return ": ".join(filter(None, (name, found.get("description"))))
        return text

    async def _visit(self, thread: int, reason: str, ids: Sequence[int]) -> str:
        """Record the probes at this place, and say why the program should stay stopped."""
        frames = await self.stack(thread, 1)
        if not frames:
            return reason
        frame = frames[0]
        if any(self._by_id.get(number) == [] for number in ids):
            return "panic"
        named = [point for number in ids for point in self._by_id.get(number, ())]
        here = [
            point
            for point in self._points
            if point in named or (point.path, point.at) == (frame.path, frame.line)
        ]
        stays = not here
        for point in here:
            if point.kind == "probe":
                await self._probe(point, frame)
            elif self._adapter_checks(here) or await self._stops_at(point, frame):
                if reason != "step":
                    point.hits += 1
                stays = True
        return reason if stays or reason == "step" else "passing"

    async def _holds(self, condition: str, frame: Frame) -> bool:
        return not condition or bool(scalar((await self.evaluate(condition, frame)).value))

    async def _stops_at(self, point: Point, frame: Frame) -> bool:
        try:
            return await self._holds(point.condition, frame)
        except DebuggerRefusal as error:
            point.condition_failed(str(error))
            return True

    async def _probe(self, point: Point, frame: Frame) -> None:
        try:
            if not await self._holds(point.condition, frame):
                return
            vals = {point.expr: await as_json(await self.evaluate(point.expr, frame), self.variables)}
        except DebuggerRefusal as error:
            vals = {point.expr: None, "error": str(error)}
        self._record(point, point.label, vals, frame.path, frame.line)

    async def move(self, how: Move, thread: int) -> None:
        self._lengths.clear()
        self._halted = None
        await self._ask(_MOVES[how], threadId=thread)

    async def pause(self) -> None:
        self._pausing = True
        await self._ask("pause", threadId=next(iter(await self.threads()), 0))

    async def waiting(self) -> list[Stack]:
        return []

    def has_loaded(self, point: Point) -> bool:
        return point.problem != PENDING

    async def threads(self) -> dict[int, str]:
        try:
            return {each["id"]: each.get("name", "") for each in (await self._ask("threads"))["threads"]}
        except DebuggerRefusal:
            return {}

    async def stack(self, thread: int, levels: int = STACK_FRAMES) -> list[Frame]:
        frames = []
        for each in (await self._ask("stackTrace", threadId=thread, levels=levels))["stackFrames"][:levels]:
            name = (each.get("source") or {}).get("path") or ""
            is_file = name and not name.startswith("<")
            path = self._bench.roots.resolve(self._target.cwd / name) if is_file else None
            frames.append(
                Frame(each["id"], re.sub(r"::h[0-9a-f]{16}$", "", each["name"]), path, each.get("line", 0))
            )
        return frames

    async def scopes(self, frame: Frame) -> list[Scope]:
        found = (await self._ask("scopes", frameId=frame.id))["scopes"]
        local = re.compile(r"local|argument|block|return", re.IGNORECASE)
        return [
            Scope(each["name"], each["variablesReference"], bool(local.match(each["name"]))) for each in found
        ]

    async def variables(self, ref: int, start: int = 0) -> VariablePage:
        if length := self._lengths.get(ref):
            window = {"start": start, "count": min(PAGE, length - start), "filter": "indexed"}
            reply = await self._ask("variables", variablesReference=ref, **window) if start < length else {}
            return VariablePage([self._variable(each) for each in reply.get("variables", ())[:PAGE]], length)
        found = (await self._ask("variables", variablesReference=ref))["variables"]
        return VariablePage([self._variable(each) for each in found[start : start + PAGE]], len(found))

    def _variable(self, found: Json) -> Variable:
        ref = found.get("variablesReference", 0)
        # lldb gives an evaluated array's length only in its type.
        declared = re.fullmatch(r"[^\[(]*\w ?\[(\d+)\](?:\[\d+\])*", found.get("type", ""))
        length = found.get("indexedVariables") or (int(declared[1]) if declared else 0)
        if ref and length > PAGE // 2:
            self._lengths[ref] = length
        return Variable(
            found["name"], found.get("value") or found.get("result") or "", found.get("type", ""), ref
        )

    async def evaluate(self, expr: str, frame: Frame) -> Variable:
        context = self._adapter.evaluate_context
        found = await self._ask("evaluate", expression=expr, frameId=frame.id, context=context)
        return self._variable(found | {"name": expr})

    async def close(self) -> None:
        ended, self._over = self._over, True
        attached = self._target.attaches
        if ended and self._signalled and (killer := await self._signal("$_exitsignal")):
            self.exit_code = 128 + killer
        if ended and not self.fault and not self._adapter.in_pane:
            code = await self._console.last_words()
            self.exit_code = self.exit_code if code is None else code
        if self._started and self._process.joins_server and self._halted is not None and not ended:
            # A delve server keeps the program as its last client left it.
            with contextlib.suppress(WorkbenchError, TimeoutError):
                async with asyncio.timeout(FAREWELL_SECONDS):
                    await self.set_points([])
                    await self.move("continue", self._halted)
        if self._started and (attached or self._adapter.in_pane):
            for wire in reversed(self._wires):
                with contextlib.suppress(Disconnected, WorkbenchError):
                    await wire.ask("disconnect", {"terminateDebuggee": not attached}, FAREWELL_SECONDS)
        if not ended:
            self.exit_code = None
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for wire in self._wires:
            wire.close()
        await asyncio.gather(self._console.close(self.exit_code), self._process.close())
