"""Predicts where an exception in Node is caught. V8's own prediction counts the module loader's `catch`."""

import asyncio
import re
from collections.abc import Sequence

from workbench.tools.debugger.node.outline import Outline, Position
from workbench.tools.debugger.node.scripts import Scripts
from workbench.tools.debugger.replies import Json

_AWAITER = re.compile(r"^    at async (?:.* \()?(file://.*):(\d+):(\d+)\)?$", re.MULTILINE)


class Catchers:
    def __init__(self, scripts: Scripts) -> None:
        self._scripts = scripts
        self._outlines: dict[str, Outline] = {}

    async def _outline(self, script: str) -> Outline:
        if script not in self._outlines:
            loaded = self._scripts.all.get(script)
            name = loaded.url if loaded and not loaded.has_map else ""
            self._outlines[script] = await asyncio.to_thread(
                Outline, await self._scripts.source(script), name
            )
        return self._outlines[script]

    async def unwinding(self, frames: Sequence[Json]) -> tuple[int, str]:
        """How many frames an exception will end, and what stops it: `try`, `async` or nothing."""
        left_internals = False
        for index, frame in enumerate(frames):
            left_internals = left_internals or not self._scripts.is_internal(frame)
            if not (left_internals and self._scripts.is_internal(frame)):
                catcher = (await self._outline(frame["location"]["scriptId"])).catcher(_position(frame))
                if catcher in ("try", "async"):
                    return (index + 1 if catcher == "async" else index), catcher
        return len(frames), ""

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
            outline = await self._outline(script)
            catcher = outline.catcher(position)
            if catcher == "try" or (is_rejection and not outline.awaits(position)):
                return False
            if catcher == "top":
                return script in self._scripts.modules.values()
            is_rejection = catcher == "async"
        return False


def _position(frame: Json) -> Position:
    return frame["location"]["lineNumber"], frame["location"]["columnNumber"]
