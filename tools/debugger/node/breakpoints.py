"""Setting points in Node: by URL in a file that runs as it is written, and else through its source map."""

import asyncio
import contextlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from workbench.core.watch.javascript.script import Unwatchable
from workbench.core.watch.plan import is_own
from workbench.core.watch.points import Point
from workbench.tools.debugger.backend import DebuggerRefusal
from workbench.tools.debugger.node.functions import Function, find_functions
from workbench.tools.debugger.node.scripts import Compiled, Loaded, Scripts
from workbench.tools.debugger.node.values import describe
from workbench.tools.debugger.node.wire import Inspector
from workbench.tools.debugger.replies import Json


class Spot(NamedTuple):
    """A point's line, or the entry of one of the functions that it names."""

    point: Point
    path: Path
    function: Function | None
    # As they are spelled in the script.
    expr: str
    condition: str


class Breakpoints:
    def __init__(self, wire: Inspector, scripts: Scripts, folders: Sequence[Path]) -> None:
        self._wire, self._scripts, self._folders = wire, scripts, folders
        self.numbered: list[Point] = []
        # By the inspector's id.
        self.placed: dict[str, Spot] = {}
        # The points that are in code which has been loaded.
        self.loaded: set[Point] = set()
        self._spots: list[Spot] = []
        self._by_url: set[str] = set()

    @property
    def in_libraries(self) -> bool:
        return any(not is_own(spot.path, self._folders) for spot in self._spots)

    async def keep_only(self, points: Sequence[Point]) -> None:
        self._spots = [spot for spot in self._spots if spot.point in points]
        for identity in [each for each, spot in self.placed.items() if spot.point not in points]:
            await self._remove(identity)

    async def _remove(self, identity: str) -> None:
        del self.placed[identity]
        await self._wire.ask("Debugger.removeBreakpoint", breakpointId=identity)

    async def add(self, point: Point) -> None:
        self.numbered.append(point)
        if point.path:
            spots = [Spot(point, point.path, None, point.expr, point.condition)]
        else:
            functions = await asyncio.to_thread(find_functions, self._folders, point.function)
            spots = [Spot(point, each.path, each, "", point.condition) for each in functions]
        if not spots or not await self._compiles(point):
            return
        self._spots += spots
        for spot in spots:
            await self._set_by_url(spot)
        for loaded in list(self._scripts.all.values()):
            await self.place_in(loaded, spots)

    async def _compiles(self, point: Point) -> bool:
        for source in filter(None, (point.expr, point.condition)):
            compiled = await self._wire.ask(
                "Runtime.compileScript", expression=f"({source}\n)", sourceURL="", persistScript=False
            )
            # A private name is an error only outside its class.
            if (details := compiled.get("exceptionDetails")) and ".#" not in source:
                point.problem = describe(details["exception"])
                return False
        return True

    async def _set_by_url(self, spot: Spot) -> None:
        point, number = spot.point, self.numbered.index(spot.point)
        line, column = spot.function.entry if spot.function else (point.line - 1, 0)
        # The number keeps two points on one line apart: the inspector refuses the same pattern twice.
        pattern = f"^(?:file://)?{''.join(map(_spellings, str(spot.path)))}(?:\\?.*)?$|^{number}$"
        reply = await self._wire.ask(
            "Debugger.setBreakpointByUrl",
            urlRegex=pattern,
            lineNumber=line,
            columnNumber=column,
            condition=_condition(spot),
        )
        self.placed[reply["breakpointId"]] = spot
        self._by_url.add(reply["breakpointId"])
        for location in reply["locations"]:
            self.resolved(reply["breakpointId"], location)

    def resolved(self, identity: str, location: Json) -> None:
        loaded = self._scripts.all.get(location["scriptId"])
        if identity in self._by_url and identity in self.placed and not (loaded and loaded.has_map):
            self.placed[identity].point.place(location["lineNumber"] + 1)
            self.loaded.add(self.placed[identity].point)

    async def place_in(self, loaded: Loaded, spots: Sequence[Spot] | None = None) -> None:
        """For a script that has a source map."""
        spots = self._spots if spots is None else spots
        if not (spots and loaded.has_map and (self._scripts.is_own(loaded) or self.in_libraries)):
            return
        compiled = await self._scripts.compiled(loaded)
        for spot in spots:
            if compiled and spot.path in compiled.sources:
                if loaded.path == spot.path:
                    # That line of the compiled text is some other line of the source.
                    for identity in [each for each in self._by_url if self.placed.get(each) == spot]:
                        await self._remove(identity)
                await self._set_mapped(compiled, spot)
            elif (
                loaded.problem
                and loaded.path
                and loaded.path.stem == spot.path.stem
                and loaded.path != spot.path
            ):
                spot.point.problem = f"{loaded.path.name} ran, and {loaded.problem}"
            elif loaded.path == spot.path:
                self.loaded.add(spot.point)

    async def _set_mapped(self, compiled: Compiled, spot: Spot) -> None:
        point = spot.point
        try:
            if spot.function:
                entry = await asyncio.to_thread(compiled.place_at, spot.path, spot.function.entry)
                places = [(entry, 0, "", point.condition)] if entry else []
            else:
                asked = spot.path, point.line, point.expr, point.condition
                found = await asyncio.to_thread(compiled.place_line, *asked)
                places = [(location, each.line, each.expr, each.condition) for location, each in found]
        except Unwatchable as error:
            point.problem = str(error)
            return
        for location, line, expr, condition in places:
            spelled = spot._replace(expr=expr, condition=condition)
            if identity := await self._set_at(location, _condition(spelled)):
                self.placed[identity] = spelled
                point.place(line)
                self.loaded.add(point)
            else:
                point.problem = "V8 has no place to stop there"

    async def _set_at(self, location: Json, condition: str) -> str:
        """The inspector refuses a second breakpoint at one place, and moves one from just before it."""
        for before in range(min(3, location["columnNumber"]) + 1):
            with contextlib.suppress(DebuggerRefusal):
                moved = location | {"columnNumber": location["columnNumber"] - before}
                reply = await self._wire.ask("Debugger.setBreakpoint", location=moved, condition=condition)
                return str(reply["breakpointId"])
        return ""


def _spellings(character: str) -> str:
    """A pattern for a character of a path, as it is or as a URL escapes it."""
    if character.isascii() and (character.isalnum() or character in "/_-"):
        return character
    escaped = "".join(f"%{byte:02X}" for byte in character.encode(errors="surrogateescape"))
    return f"(?:{re.escape(character)}|{escaped})"


def _condition(spot: Spot) -> str:
    """V8 would take one that throws for false. The pause then finds out what it threw."""
    return f"try {{ Boolean({spot.condition}\n) }} catch {{ true }}" if spot.condition else ""
