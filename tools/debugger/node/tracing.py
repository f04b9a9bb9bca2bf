"""Tracing calls in Node. Only a pause shows a return value, so a call pauses on entry and on return."""

import contextlib
from collections.abc import Sequence

from workbench.core.watch.points import Point
from workbench.tools.debugger.backend import DebuggerRefusal, Record
from workbench.tools.debugger.node.functions import Function
from workbench.tools.debugger.node.scripts import Scripts
from workbench.tools.debugger.node.values import INSIDE, Values, describe
from workbench.tools.debugger.node.wire import Inspector
from workbench.tools.debugger.replies import Json


class Tracer:
    def __init__(self, wire: Inspector, values: Values, scripts: Scripts, record: Record) -> None:
        self._wire, self._values, self._scripts, self._record = wire, values, scripts, record
        # By the place where a function starts, once it has been called.
        self._known: dict[str, tuple[Point, Function]] = {}
        self._looping: set[tuple[str, int]] = set()
        self._returns: dict[str, Point] = {}

    async def entered(self, point: Point, function: Function, frames: Sequence[Json]) -> None:
        top = frames[0]
        if function.loops:
            if (_identity(top), len(frames)) in self._looping:
                return
            self._looping.add((_identity(top), len(frames)))
        if self._known.get(_identity(top), (None,))[0] is not point:
            self._known[_identity(top)] = point, function
            await self._watch_returns(point, top)
        pairs = ", ".join(f"{name}: {INSIDE}.plain({name})" for name in function.parameters)
        try:
            vals = (await self._values.evaluate(f"({{{pairs}}})", top["callFrameId"], returnByValue=True))[
                "value"
            ]
        except DebuggerRefusal as error:
            vals = {"error": str(error)}
        self._record(point, f"{point.label}:call", vals, function.path, function.line)

    async def _watch_returns(self, point: Point, top: Json) -> None:
        reply = await self._wire.ask(
            "Debugger.getPossibleBreakpoints", start=top["location"], restrictToFunction=True
        )
        for place in reply["locations"]:
            if place.pop("type", "") == "return":
                with contextlib.suppress(DebuggerRefusal):
                    placed = await self._wire.ask("Debugger.setBreakpoint", location=place)
                    self._returns[placed["breakpointId"]] = point

    async def maybe_returned(self, frames: Sequence[Json]) -> None:
        if "returnValue" in frames[0] and _identity(frames[0]) in self._known:
            await self._left(
                frames, "return", {"return": await self._values.as_json(frames[0]["returnValue"])}
            )

    async def unwound(self, frames: Sequence[Json], count: int, error: Json) -> None:
        """The top `count` frames end with this exception."""
        for index in range(count):
            if _identity(frames[index]) in self._known:
                await self._left(frames[index:], "raise", {"exception": describe(error)})

    async def _left(self, frames: Sequence[Json], how: str, vals: Json) -> None:
        point, function = self._known[_identity(frames[0])]
        self._looping.discard((_identity(frames[0]), len(frames)))
        if len(frames) < 3:
            # An async function that has awaited ends on a stack of its own.
            self._looping = {each for each in self._looping if each[0] != _identity(frames[0])}
        line = (await self._scripts.frame(frames[0])).line or function.line
        self._record(point, f"{point.label}:{how}", vals, function.path, line)

    def keep_only(self, points: Sequence[Point]) -> list[str]:
        """Forget other functions, and give the breakpoints that they no longer need."""
        self._known = {key: found for key, found in self._known.items() if found[0] in points}
        stale = [identity for identity, point in self._returns.items() if point not in points]
        for identity in stale:
            del self._returns[identity]
        return stale


def _identity(frame: Json) -> str:
    return str(frame.get("functionLocation"))
