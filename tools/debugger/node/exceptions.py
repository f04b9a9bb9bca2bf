"""Predicts where an exception in Node is caught. V8's own prediction counts the module loader's `catch`."""

import asyncio
import re
from collections.abc import Sequence
from pathlib import Path

from workbench.core.syntax.javascript import FUNCTIONS
from workbench.core.syntax.trees import span
from workbench.core.watch.javascript.outline import Nest, Outline, part
from workbench.tools.debugger.node.functions import Position
from workbench.tools.debugger.node.scripts import Scripts
from workbench.tools.debugger.replies import Json

_AWAITER = re.compile(r"^    at async (?:.* \()?(file://.*):(\d+):(\d+)\)?$", re.MULTILINE)


class _Handlers:
    """The functions and `try` blocks of one script. Making one parses it, so do it in a thread."""

    def __init__(self, source: str, suffix: str) -> None:
        self._outline = outline = Outline(source, suffix)
        guarded = [part(each, "body") for each in outline.find("try_statement") if each.field("handler")]
        self._bodies = Nest([*guarded, *outline.find(*FUNCTIONS)])

    def catcher(self, at: Position) -> str:
        """What is nearest around a place: `try`, an `async` function, another function (""), or `top`."""
        nearest = self._bodies.at(self._outline.offset(*at))
        if nearest is None:
            return "top"
        if nearest.node.kind() not in FUNCTIONS:
            return "try"
        return "async" if any(child.kind() == "async" for child in nearest.node.children()) else ""

    def awaits(self, at: Position) -> bool:
        """Whether the promise of the call at this place is awaited as it is, with no `.catch`."""
        around = (each for each in self._outline.find("await_expression") if ".catch(" not in each.text())
        return any(start <= self._outline.offset(*at) < end for start, end in map(span, around))


class Catchers:
    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts
        self._parsed: dict[str, _Handlers] = {}

    async def _handlers(self, script: str) -> _Handlers:
        if script not in self._parsed:
            loaded = self._scripts.all.get(script)
            suffix = Path(loaded.url).suffix if loaded and not loaded.has_map else ""
            source = await self._scripts.source(script)
            self._parsed[script] = await asyncio.to_thread(_Handlers, source, suffix)
        return self._parsed[script]

    async def unwinding(self, frames: Sequence[Json]) -> int:
        """How many frames an exception will end, before a `try` or an async function stops it."""
        left_internals = False
        for index, frame in enumerate(frames):
            left_internals = left_internals or not self._scripts.is_internal(frame)
            if not (left_internals and self._scripts.is_internal(frame)):
                catcher = (await self._handlers(frame["location"]["scriptId"])).catcher(_position(frame))
                if catcher in ("try", "async"):
                    return index + 1 if catcher == "async" else index
        return len(frames)

    async def ends_a_module(self, frames: Sequence[Json], error: Json) -> bool:
        """Whether it reaches a module's top level, through callers and then through those that await."""
        places = [
            (each["location"]["scriptId"], _position(each))
            for each in frames
            if not self._scripts.is_internal(each)
        ]
        for url, line, column in _AWAITER.findall(error.get("description", "")):
            if url in self._scripts.modules:
                places.append((self._scripts.modules[url], (int(line) - 1, int(column) - 1)))
        is_rejection = False
        for script, position in places:
            handlers = await self._handlers(script)
            catcher = handlers.catcher(position)
            if catcher == "try" or (is_rejection and not handlers.awaits(position)):
                return False
            if catcher == "top":
                return script in self._scripts.modules.values()
            is_rejection = catcher == "async"
        return False


def _position(frame: Json) -> Position:
    return frame["location"]["lineNumber"], frame["location"]["columnNumber"]
