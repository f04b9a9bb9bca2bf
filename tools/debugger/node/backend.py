"""A debugger for Node, through its own inspector protocol."""

import asyncio
import contextlib
import json
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.installing import install_here
from workbench.tools.debugger.backend import (
    REQUEST_SECONDS,
    Exceptions,
    Frame,
    Halt,
    Move,
    Point,
    Record,
    Scope,
    Target,
    Variable,
    VariablePage,
)
from workbench.tools.debugger.console import ProgramTerminal
from workbench.tools.debugger.launching.adapters import Adapter
from workbench.tools.debugger.node.exceptions import Scripts
from workbench.tools.debugger.node.outline import Function, find_functions
from workbench.tools.debugger.node.tracing import Tracer
from workbench.tools.debugger.node.values import INSIDE, Values, describe, plain_function
from workbench.tools.debugger.node.wire import ADDRESS, InspectorWire, find_inspector
from workbench.tools.debugger.replies import Json

THREAD = 1
_MOVES = {"continue": "resume", "step_over": "stepOver", "step_in": "stepInto", "step_out": "stepOut"}
_BINDING = "__workbenchSend"
_NOT_OURS = ["^node:", "/node_modules/", "^workbench:"]
_LOCAL_SCOPES = ("local", "block", "catch")


class InspectorBackend:
    def __init__(
        self,
        bench: Bench,
        adapter: Adapter,
        program: str,
        target: Target,
        console: ProgramTerminal,
        record: Record,
    ) -> None:
        self._bench, self._adapter, self._program, self._target = bench, adapter, program, target
        self._console, self._record = console, record
        self.exit_code: int | None = None
        self.fault = ""
        self._wire = InspectorWire(self._on_event)
        self._values = Values(self._wire)
        self._tracer = Tracer(self._wire, self._values, record)
        self._pauses: asyncio.Queue[Json | None] = asyncio.Queue()
        self._frames: list[Json] = []
        self._scripts = Scripts(self._wire)
        self._numbered: list[Point] = []
        self._placed: dict[str, tuple[Point, Function | None]] = {}
        self._exceptions: Exceptions = "none"
        self._stepping = self._pausing = self._over = False

    async def start(self, points: Sequence[Point], exceptions: Exceptions) -> None:
        self._exceptions = exceptions
        port, path = await (find_inspector(self._target) if self._target.attaches else self._launch())
        await self._wire.connect(port, path, await self._console.dial(port))
        setup = f"""{INSIDE} = {{ plain: {plain_function()}, send: {_BINDING} }};
            delete globalThis.{_BINDING}; //# sourceURL=workbench:setup"""
        await asyncio.gather(
            self._wire.ask("Runtime.enable"),
            self._wire.ask("Debugger.enable"),
            self._wire.ask("NodeRuntime.notifyWhenWaitingForDisconnect", enabled=True),
            self._wire.ask("Runtime.addBinding", name=_BINDING),
            self._wire.ask("Runtime.evaluate", expression=setup),
        )
        await self.set_points(points)
        self._console.clear_screen()
        await self._wire.ask("Runtime.runIfWaitingForDebugger")

    async def _launch(self) -> tuple[int, str]:
        target = self._target
        if not shutil.which(self._program):
            raise WorkbenchError(
                f"{self._program} was not found. Install it: {install_here(self._adapter.install)}"
            )
        flags = ["--inspect-brk=127.0.0.1:0", *target.runtime[1:]]
        pane = await self._console.run([self._program, *flags, target.program, *target.args])
        deadline = asyncio.get_running_loop().time() + REQUEST_SECONDS
        while not (found := ADDRESS.search(pane.text())):
            if pane.exit_code is not None or asyncio.get_running_loop().time() > deadline:
                raise WorkbenchError(f"Node did not open its inspector.\n{self._console.text()}")
            await pane.changed(0.1)
        return int(found[1]), found[2]

    def _on_event(self, event: str, body: Json) -> None:
        if event == "Debugger.scriptParsed":
            self._scripts.parsed(body)
        elif event == "Debugger.paused":
            self._pauses.put_nowait(body)
        elif event == "Debugger.breakpointResolved" and body["breakpointId"] in self._placed:
            self._placed[body["breakpointId"]][0].place(body["location"]["lineNumber"] + 1)
        elif event == "Runtime.bindingCalled" and body["name"] == _BINDING:
            self._take(*json.loads(body["payload"]))
        elif event in ("NodeRuntime.waitingForDisconnect", "closed") and not self._over:
            self._over = True
            self._pauses.put_nowait(None)

    def _take(self, number: int, value: Any, error: str | None) -> None:
        point = self._numbered[number]
        if point.kind == "probe":
            vals = {point.expr: value} | ({"error": error} if error else {})
            self._record(point, point.label, vals, point.path, point.at)
        else:
            point.problem = f"its condition failed, so it stops each time: {error}"

    async def set_points(self, points: Sequence[Point]) -> None:
        stale = [identity for identity, (point, _) in self._placed.items() if point not in points]
        for identity in stale + self._tracer.keep_only(points):
            self._placed.pop(identity, None)
            await self._wire.ask("Debugger.removeBreakpoint", breakpointId=identity)
        for point in points:
            if point not in self._numbered:
                self._numbered.append(point)
                await self._add(point)
        await self.set_exceptions(self._exceptions)

    async def _add(self, point: Point) -> None:
        if source := point.expr or point.condition:
            compiled = await self._wire.ask(
                "Runtime.compileScript", expression=f"({source}\n)", sourceURL="", persistScript=False
            )
            # A private name is an error only outside its class.
            if (details := compiled.get("exceptionDetails")) and ".#" not in source:
                point.problem = describe(details["exception"])
                return
        if point.path:
            await self._break_at(point, None, point.path, (point.line - 1, 0))
            return
        folders = [self._target.cwd, *self._bench.roots.paths]
        functions = await asyncio.to_thread(find_functions, folders, point.function)
        for function in functions:
            await self._break_at(point, function, function.path, function.entry)
        if not functions:
            point.problem = "no function in the project has that name"

    async def _break_at(
        self, point: Point, function: Function | None, path: Path, at: tuple[int, int]
    ) -> None:
        number = self._numbered.index(point)
        # The number keeps two points on one line apart: the inspector refuses the same pattern twice.
        pattern = f"^(?:file://)?{''.join(map(_spellings, str(path)))}(?:\\?.*)?$|^{number}$"
        reply = await self._wire.ask(
            "Debugger.setBreakpointByUrl",
            urlRegex=pattern,
            lineNumber=at[0],
            columnNumber=at[1],
            condition=_condition(point, number),
        )
        self._placed[reply["breakpointId"]] = point, function
        for place in reply["locations"]:
            point.place(place["lineNumber"] + 1)

    async def set_exceptions(self, exceptions: Exceptions) -> None:
        self._exceptions = exceptions
        tracing = any(point.kind == "trace" for point, _ in self._placed.values())
        we_judge = exceptions == "failures" or (exceptions == "uncaught" and self._scripts.has_modules)
        state = "all" if tracing or we_judge else exceptions
        await self._wire.ask("Debugger.setPauseOnExceptions", state=state)

    async def next_halt(self) -> Halt | None:
        if (pause := await self._pauses.get()) is None:
            return None
        self._frames = frames = pause["callFrames"]
        self._values.forget()
        reasons = {each["reason"] for each in pause.get("data", {}).get("reasons", [pause])}
        if reasons & {"exception", "promiseRejection"}:
            return await self._thrown(pause["data"], frames)
        at_start = "Break on start" in reasons
        if at_start and not self._target.attaches:
            # A forked child would inherit the flag, and wait for a debugger for ever.
            forget = "process.execArgv = process.execArgv.filter((flag) => !flag.startsWith('--inspect-brk'))"
            await self._wire.ask("Runtime.evaluate", expression=forget)
        if at_start:
            await self.set_exceptions(self._exceptions)
        identities = pause.get("hitBreakpoints") or ()
        reason = "passing" if identities or at_start else "step" if self._stepping else "debugger statement"
        for point, function in filter(None, map(self._placed.get, identities)):
            if point.kind == "trace" and function:
                await self._tracer.entered(point, function, frames)
            else:
                point.hits += 1
                reason = "breakpoint"
        await self._tracer.maybe_returned(frames)
        if self._pausing and reason != "breakpoint":
            reason = "pause"
        self._pausing = False
        return Halt(reason, THREAD)

    async def _thrown(self, error: Json, frames: list[Json]) -> Halt:
        scripts = self._scripts
        own = next((index for index, frame in enumerate(frames) if not scripts.is_internal(frame)), None)
        # With no frame of the program's own, as for a syntax error, its report says more than a stop would.
        if own is None:
            return Halt("passing", THREAD)
        unwound, catcher = await scripts.unwinding(frames)
        self._tracer.unwound(frames, unwound, error)
        # assert.throws waits for the exception of the function that it calls.
        expected = any("node:assert" in scripts.url(frame) for frame in frames[own:unwound])
        stops = self._exceptions != "none" and (
            error.get("uncaught")
            or (self._exceptions == "all" and (own == 0 or own < unwound))
            or (self._exceptions == "failures" and own < unwound and catcher != "try" and not expected)
            or (own < unwound and not expected and await scripts.ends_a_module(frames, error))
        )
        return (
            Halt("exception", THREAD, describe(error) if "type" in error else "")
            if stops
            else Halt("passing", THREAD)
        )

    async def move(self, how: Move, thread: int) -> None:
        if self._stepping != (how != "continue"):
            self._stepping = how != "continue"
            # Only while stepping: this also hides the exceptions that node:assert throws.
            await self._wire.ask("Debugger.setBlackboxPatterns", patterns=_NOT_OURS * self._stepping)
        await self._wire.ask(f"Debugger.{_MOVES[how]}")

    async def pause(self) -> None:
        self._pausing = True
        await self._wire.ask("Debugger.pause")

    async def threads(self) -> dict[int, str]:
        return {THREAD: "main"}

    async def stack(self, thread: int) -> list[Frame]:
        frames = []
        for each in self._frames:
            url = self._scripts.url(each)
            name = unquote(url.removeprefix("file://").partition("?")[0]) if url.startswith("file:") else url
            path = Path(name) if name.startswith("/") else None
            frames.append(
                Frame(each, each["functionName"] or "(anonymous)", path, each["location"]["lineNumber"] + 1)
            )
        return frames

    async def scopes(self, frame: Frame) -> list[Scope]:
        chain = frame.id["scopeChain"]
        at_top_level = not any(each["type"] == "local" for each in chain)
        scopes = []
        for each in chain:
            extras = {}
            if each["type"] == "local":
                if frame.id["this"].get("className") not in (None, "global") and frame.name != "(anonymous)":
                    extras["this"] = await self._values.evaluate(
                        "this", frame.id["callFrameId"], generatePreview=True
                    )
                if "returnValue" in frame.id:
                    extras["(return)"] = frame.id["returnValue"]
            is_local = each["type"] in _LOCAL_SCOPES or (at_top_level and each["type"] == "module")
            scopes.append(
                Scope(each["type"].title(), self._values.keep(each["object"] | {"extras": extras}), is_local)
            )
        return scopes

    async def variables(self, ref: int, start: int = 0) -> VariablePage:
        return await self._values.page(ref, start)

    async def evaluate(self, expr: str, frame: Frame) -> Variable:
        found = await self._values.evaluate(expr, frame.id["callFrameId"], generatePreview=True)
        return self._values.variable(expr, found)

    async def close(self) -> None:
        ended, self._over = self._over, True
        if self._target.attaches:
            with contextlib.suppress(WorkbenchError, TimeoutError, AttributeError):
                await asyncio.wait_for(self._wire.ask("Debugger.disable"), 1)
        elif not ended:
            # Before the connection goes, or the program would run on for a moment.
            await self._console.close(None)
        self._wire.close()
        if ended:
            self.exit_code = await self._console.last_words()
        await self._console.close(self.exit_code)


def _spellings(character: str) -> str:
    """A pattern for a character of a path, as it is or as a URL escapes it."""
    if character.isascii() and (character.isalnum() or character in "/_-"):
        return character
    escaped = "".join(f"%{byte:02X}" for byte in character.encode(errors="surrogateescape"))
    return f"(?:{re.escape(character)}|{escaped})"


def _condition(point: Point, number: int) -> str:
    def send(value: str, error: str) -> str:
        return f"{INSIDE}.send(JSON.stringify([{number}, {value}, {error}]))"

    if point.kind == "probe":
        body, failed = send(f"{INSIDE}.plain(({point.expr}\n))", "null") + "; false", "false"
    elif point.condition:
        body, failed = f"Boolean({point.condition}\n)", "true"
    else:
        return ""
    return f"try {{ {body} }} catch ($error) {{ {send('null', 'String($error)')}; {failed} }}"
