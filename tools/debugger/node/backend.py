"""A debugger for one thread of Node, through its own inspector protocol."""

import asyncio
import contextlib
import json
from collections.abc import Callable, Sequence
from typing import Any

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.watch.points import Point
from workbench.core.watch.reports import Stack
from workbench.tools.debugger.backend import (
    DebuggerRefusal,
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
from workbench.tools.debugger.node.breakpoints import Breakpoints, Spot
from workbench.tools.debugger.node.exceptions import Catchers
from workbench.tools.debugger.node.scripts import Loaded, Scripts
from workbench.tools.debugger.node.tracing import Tracer
from workbench.tools.debugger.node.values import INSIDE, Values, describe
from workbench.tools.debugger.node.wire import Inspector, InspectorWire, WorkerWire, find_inspector
from workbench.tools.debugger.replies import Json

THREAD = 1
_HANDLES = "[...new Set(process.getActiveResourcesInfo())].filter((kind) => kind !== 'TTYWrap').join(', ')"
_MOVES = {"continue": "resume", "step_over": "stepOver", "step_in": "stepInto", "step_out": "stepOut"}
_WATCHER_FILES = "/watch/inside/node/"
# A script is held by a `debugger` statement in holding.cjs, which V8 would pass over.
_NEVER_STEPPED = ["^node:", "^workbench:", f"{_WATCHER_FILES}(?!holding)"]
_LOCAL_SCOPES = ("local", "block", "catch")
# These are in the watcher: see debugging.cjs and failures.cjs.
_WATCHER = "globalThis[Symbol.for('workbench.debugging')]"
_TEST_FAILED = "workbenchTestFailed"


class NodeThread:
    """`wire` is connected. `on_worker` is given each worker that starts, which waits to be started."""

    def __init__(
        self,
        bench: Bench,
        target: Target,
        wire: Inspector,
        record: Record,
        name: str = "",
        on_worker: Callable[["NodeThread"], None] | None = None,
    ) -> None:
        self._bench, self._target, self._wire, self._record = bench, target, wire, record
        self.name, self._on_worker = name, on_worker
        self.exit_code: int | None = None
        self.fault = ""
        self.libraries = False
        # Whether the watcher traces functions, which then catch each exception and throw it again.
        self.is_rewritten = False
        self._values = Values(wire)
        self._scripts = Scripts(wire, bench.roots.paths, target.cwd)
        self._catchers = Catchers(self._scripts)
        self._breakpoints = Breakpoints(wire, self._scripts, [target.cwd, *bench.roots.paths])
        self._tracer = Tracer(wire, self._values, self._scripts, record)
        self._workers: dict[str, WorkerWire] = {}
        # An empty one says only that there are new scripts or contexts.
        self._pauses: asyncio.Queue[Json | None] = asyncio.Queue()
        self._new_scripts: list[Loaded] = []
        self._new_contexts: list[int] = []
        self._frames: list[Json] = []
        self._exceptions: Exceptions = "none"
        self._pausing_on = "none"
        self._skipped: list[str] = []
        self._move: Move = "continue"
        self._pausing = self._over = self._watcher_looks = self.runs_project = False
        wire.on_event = self._on_event

    async def start(self, points: Sequence[Point], exceptions: Exceptions) -> None:
        self._exceptions = exceptions
        await asyncio.gather(self._wire.ask("Runtime.enable"), self._wire.ask("Debugger.enable"))
        if isinstance(self._wire, InspectorWire):
            await self._wire.ask("NodeRuntime.notifyWhenWaitingForDisconnect", enabled=True)
            if self._on_worker:
                await self._wire.ask("NodeWorker.enable", waitForDebuggerOnStart=True)
        await self.set_points(points)
        await self._wire.ask("Runtime.runIfWaitingForDebugger")

    def _on_event(self, event: str, body: Json) -> None:
        if event == "Debugger.scriptParsed":
            loaded = self._scripts.parsed(body)
            if loaded and not loaded.url.startswith(("node:", "workbench:")):
                self._new_scripts.append(loaded)
                if self._target.attaches:
                    self._pauses.put_nowait({})
        elif event == "Runtime.executionContextCreated":
            self._new_contexts.append(body["context"]["id"])
        elif event == "Debugger.paused":
            self._pauses.put_nowait(body)
        elif event == "Debugger.breakpointResolved":
            self._breakpoints.resolved(body["breakpointId"], body["location"])
        elif event.startswith("NodeWorker."):
            self._on_worker_event(event, body)
        elif event in ("NodeRuntime.waitingForDisconnect", "closed") and not self._over:
            self._over = True
            self._pauses.put_nowait(None)
            for worker in self._workers.values():
                worker.close()

    def _on_worker_event(self, event: str, body: Json) -> None:
        if event == "NodeWorker.attachedToWorker" and self._on_worker:
            self._workers[body["sessionId"]] = wire = WorkerWire(self._wire, body["sessionId"])
            name = f"worker {body['workerInfo']['workerId']} of {self.name}"
            self._on_worker(NodeThread(self._bench, self._target, wire, self._record, name))
        elif event == "NodeWorker.receivedMessageFromWorker" and body["sessionId"] in self._workers:
            self._workers[body["sessionId"]].take(body["message"])
        elif event == "NodeWorker.detachedFromWorker" and body["sessionId"] in self._workers:
            self._workers.pop(body["sessionId"]).close()

    async def _probe(self, spot: Spot) -> None:
        point, code = spot.point, f"(({spot.condition or 1}\n), {INSIDE}.plain(({spot.expr}\n)))"
        try:
            found = await self._values.evaluate(code, self._frames[0]["callFrameId"], returnByValue=True)
            vals = {point.expr: found.get("value")}
        except DebuggerRefusal as error:
            vals = {point.expr: None, "error": str(error)}
        self._record(point, point.label, vals, point.path, point.at)

    async def _check_condition(self, spot: Spot) -> None:
        try:
            if spot.condition:
                await self._values.evaluate(spot.condition, self._frames[0]["callFrameId"])
        except DebuggerRefusal as error:
            spot.point.condition_failed(str(error))

    async def _catch_up(self) -> None:
        scripts, self._new_scripts = self._new_scripts, []
        # A worker's context is announced before it has its globals.
        while self._new_contexts and scripts:
            with contextlib.suppress(DebuggerRefusal):
                await self._values.prepare(self._new_contexts.pop())
        for loaded in scripts:
            self.runs_project = self.runs_project or self._scripts.is_own(loaded)
            await self._breakpoints.place_in(loaded)
        await self.set_exceptions(self._exceptions)

    async def _run(self, code: str) -> Any:
        reply = await self._wire.ask("Runtime.evaluate", expression=code, silent=True, disableBreaks=True)
        return reply["result"].get("value")

    async def set_points(self, points: Sequence[Point]) -> None:
        await self._breakpoints.keep_only(points)
        for identity in self._tracer.keep_only(points):
            await self._wire.ask("Debugger.removeBreakpoint", breakpointId=identity)
        await self._catch_up()
        # A running program could stop at a breakpoint before the probe on its line was set.
        for point in sorted(points, key=lambda each: each.kind == "breakpoint"):
            if point not in self._breakpoints.numbered:
                await self._breakpoints.add(point)
        if self._breakpoints.in_libraries:
            await self._run("globalThis[Symbol.for('workbench.libraries')] = true")
        await self.set_exceptions(self._exceptions)

    def has_loaded(self, point: Point) -> bool:
        return point in self._breakpoints.loaded

    @property
    def _is_tracing(self) -> bool:
        return any(spot.point.kind == "trace" for spot in self._breakpoints.placed.values())

    async def set_exceptions(self, exceptions: Exceptions) -> None:
        self._exceptions = exceptions
        we_judge = exceptions != "none" and (
            exceptions != "uncaught" or bool(self._scripts.modules) or self.is_rewritten
        )
        state = "none" if exceptions == "none" else "uncaught"
        if self._is_tracing or (we_judge and self.runs_project):
            state = "all"
        if state != self._pausing_on:
            self._pausing_on = state
            await self._wire.ask("Debugger.setPauseOnExceptions", state=state)
        if self.runs_project and self._watcher_looks != (state != "none"):
            self._watcher_looks = state != "none"
            await self._run(f"{_WATCHER}?.looks({json.dumps(self._watcher_looks)})")

    async def next_halt(self) -> Halt | None:
        while (pause := await self._pauses.get()) is not None:
            was_held = bool(pause and await self._run(f"{_WATCHER}?.wasHeld()"))
            self._frames = pause.get("callFrames", self._frames)
            await self._catch_up()
            if not pause:
                continue
            self._values.forget()
            halt = await self._judge(pause, was_held)
            if halt.reason == "step" and await self._scripts.is_made_up(self._frames[0]):
                await self.move("step_in" if self._move == "step_in" else "step_over", THREAD)
            else:
                return halt
        return None

    async def _judge(self, pause: Json, was_held: bool) -> Halt:
        frames = self._frames
        reasons = {each["reason"] for each in pause.get("data", {}).get("reasons", [pause])}
        if reasons & {"exception", "promiseRejection"}:
            stops = await self._thrown(pause["data"], frames)
            if stops and self.is_rewritten and await self._run(f"Boolean({_WATCHER}?.rethrown())"):
                return await self._as_thrown(f"{_WATCHER}.rethrown()")
            text = describe(pause["data"]) if "type" in pause["data"] else ""
            return Halt("exception", THREAD, text) if stops else Halt("passing", THREAD)
        if frames[0]["functionName"] == _TEST_FAILED:
            return (
                await self._as_thrown("failure")
                if self._exceptions == "failures"
                else Halt("passing", THREAD)
            )
        identities = pause.get("hitBreakpoints") or ()
        reason = "debugger statement" if self._move == "continue" else "step"
        in_watcher = _WATCHER_FILES in self._scripts.url(frames[0])
        if identities or was_held or in_watcher or "Break on start" in reasons:
            reason = "passing"
        for spot in filter(None, map(self._breakpoints.placed.get, identities)):
            if spot.point.kind == "trace" and spot.function:
                await self._tracer.entered(spot.point, spot.function, frames)
            elif spot.point.kind == "probe":
                await self._probe(spot)
            else:
                await self._check_condition(spot)
                spot.point.hits += 1
                reason = "breakpoint"
        await self._tracer.maybe_returned(frames)
        if self._pausing and reason != "breakpoint":
            reason = "pause"
        self._pausing = False
        return Halt(reason, THREAD)

    async def _thrown(self, error: Json, frames: list[Json]) -> bool:
        scripts = self._scripts
        own = next((index for index, frame in enumerate(frames) if not scripts.is_internal(frame)), None)
        # With no frame of the program's own, as for a syntax error, its report says more than a stop would.
        if own is None or (_WATCHER_FILES in scripts.url(frames[own]) and not error.get("uncaught")):
            return False
        if not any(map(scripts.in_project, frames)) and not (self.libraries or self._is_tracing):
            return self._exceptions != "none" and bool(error.get("uncaught")) and self._target.attaches
        unwound = await self._catchers.unwinding(frames)
        await self._tracer.unwound(frames, unwound, error)
        if self._exceptions in ("all", "reported") and (own == 0 or own < unwound):
            return True
        # assert.throws waits for the exception of the function that it calls.
        expected = any("node:assert" in scripts.url(frame) for frame in frames[own:unwound])
        if self._exceptions == "none" or expected:
            return False
        if error.get("uncaught"):
            return True
        return own < unwound and await self._catchers.ends_a_module(frames, error)

    async def _as_thrown(self, failure: str) -> Halt:
        """The watcher kept the frames as they were at the throw. They stand in for the real stack."""
        top = self._frames[0]["callFrameId"]
        listing = f"[{failure}.message, {failure}.frames.map((frame) => frame.place)]"
        message, kept = (await self._values.evaluate(listing, top, returnByValue=True))["value"]
        parts = f"{failure}.frames.flatMap((frame) => [frame.locals, frame.outer, frame.self])"
        objects = await self._values.items(await self._values.evaluate(parts, top))
        self._frames = []
        for index, frame in enumerate(kept):
            local, outer, this = objects[3 * index : 3 * index + 3]
            chain = [{"type": "local", "object": local}, {"type": "closure", "object": outer}]
            self._frames.append(
                frame
                | {
                    "callFrameId": top,
                    "kept": f"{failure}.frames[{index}]",
                    "scopeChain": chain,
                    "this": this,
                }
            )
        return Halt("exception", THREAD, message)

    async def move(self, how: Move, thread: int) -> None:
        self._move = how
        # Only while stepping: this also hides the exceptions that node:assert throws.
        skipped = (
            [*_NEVER_STEPPED, *([] if self.libraries else ["/node_modules/"])] if how != "continue" else []
        )
        if skipped != self._skipped:
            self._skipped = skipped
            await self._wire.ask("Debugger.setBlackboxPatterns", patterns=skipped)
            await self._run(f"{_WATCHER}?.skip({json.dumps(skipped)})")
        self._frames = []
        await self._wire.ask(f"Debugger.{_MOVES[how]}")

    async def pause(self) -> None:
        self._pausing = True
        await self._wire.ask("Debugger.pause")

    async def waiting(self) -> list[Stack]:
        return [] if self._frames else [Stack(f"Node is {await self.idleness()}", [])]

    async def idleness(self) -> str:
        handles = await self._run(_HANDLES)
        kept = f", kept alive by: {handles}" if handles else ""
        return f"idle in its event loop{kept}. It cannot tell where a promise is awaited"

    async def threads(self) -> dict[int, str]:
        return {THREAD: "main"}

    async def stack(self, thread: int) -> list[Frame]:
        return [await self._scripts.frame(each) for each in self._frames]

    async def scopes(self, frame: Frame) -> list[Scope]:
        chain = frame.id["scopeChain"]
        at_top_level = not any(each["type"] == "local" for each in chain)
        scopes = []
        for each in chain:
            extras = {}
            if each["type"] == "local":
                if frame.id["this"].get("className") not in (None, "global") and frame.name != "(anonymous)":
                    extras["this"] = frame.id["this"]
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
        code = await self._scripts.spelled(expr, frame)
        if kept := frame.id.get("kept"):
            body = json.dumps(f"with (arguments[0]) with (arguments[1]) return eval({json.dumps(code)})")
            code = f"Function({body}).call({kept}.self, {kept}.outer, {kept}.locals)"
        return await self._values.variable(expr, await self._values.evaluate(code, frame.id["callFrameId"]))

    async def close(self) -> None:
        self._over = True
        self._wire.close()


class AttachedNode(NodeThread):
    def __init__(self, bench: Bench, target: Target, record: Record) -> None:
        self._socket = InspectorWire()
        super().__init__(bench, target, self._socket, record)

    async def start(self, points: Sequence[Point], exceptions: Exceptions) -> None:
        port, path, _ = await find_inspector(self._target)
        await self._socket.connect(port, path)
        await super().start(points, exceptions)

    async def close(self) -> None:
        with contextlib.suppress(WorkbenchError, TimeoutError, AttributeError):
            await asyncio.wait_for(self._wire.ask("Debugger.disable"), 1)
        await super().close()
