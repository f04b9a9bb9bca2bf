"""The scripts that Node has loaded, and their places in the sources that the person wrote."""

import asyncio
import contextlib
import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from workbench.core.errors import WorkbenchError
from workbench.core.syntax.sourcemaps import map_of_file
from workbench.core.watch.javascript import placing
from workbench.core.watch.javascript.outline import Outline
from workbench.core.watch.javascript.script import Script, Unwatchable
from workbench.core.watch.plan import is_own
from workbench.tools.debugger.backend import Frame
from workbench.tools.debugger.node.functions import Position
from workbench.tools.debugger.node.wire import Inspector
from workbench.tools.debugger.replies import Json

# What the watcher puts into a script in order to trace it.
_INSERTED = re.compile(r"/\*<wb\*/.*?/\*wb>\*/", re.DOTALL)


class Compiled:
    """A script that has a source map. Making one parses that, so do it in a thread."""

    def __init__(self, parsed: Json, path: Path, text: str) -> None:
        self._parsed = parsed
        self._running = Outline(text, ".js")
        self._insertions = [each.span() for each in _INSERTED.finditer(self._running.text)]
        mapped = map_of_file(path, f"//# sourceMappingURL={parsed['sourceMapURL']}")
        if mapped is None:
            raise Unwatchable("its source map cannot be read")
        self._map = mapped[0]
        self._script = Script(path, _INSERTED.sub("", text), mapped)
        self.sources = self._script.sources

    def original(self, location: Json) -> tuple[Path, int] | None:
        """None for code that the compiler or the watcher made up."""
        line = location["lineNumber"] - self._parsed["startLine"]
        column = location["columnNumber"] - (0 if line else self._parsed["startColumn"])
        at = self._running.offset(line, column)
        removed = sum(min(end, at) - start for start, end in self._insertions if start < at)
        line, column = self._script.outline.position(at - removed)
        found = self._map.original(line, column - (0 if line else self._script.wrapper_end))
        return (self.sources[found.source], found.source_line + 1) if found else None

    def _location(self, offset: int) -> Json:
        for start, end in self._insertions:
            offset += end - start if start <= offset else 0
        line, column = self._running.position(offset)
        return {
            "scriptId": self._parsed["scriptId"],
            "lineNumber": line + self._parsed["startLine"],
            "columnNumber": column + (0 if line else self._parsed["startColumn"]),
        }

    def place_line(
        self, path: Path, line: int, expr: str, condition: str
    ) -> list[tuple[Json, placing.Placement]]:
        file = self._script.open_source(self.sources.index(path))
        found = placing.place(self._script, file, line, expr, condition)
        return [(self._location(each.start), each) for each in found]

    def spelled(self, expr: str, path: Path, line: int) -> str:
        """With each name as the compiler spelled it, such as `cart_1.total` for an import."""
        with contextlib.suppress(Unwatchable, ValueError):
            return self.place_line(path, line, expr, "")[0][1].expr
        return expr

    def place_at(self, path: Path, position: Position) -> Json | None:
        """The first code that came from this place in the source, or from just after it."""
        file = self._script.open_source(self.sources.index(path))
        wanted = file.outline.offset(*position)
        origins = self._script.origins(0, len(self._script.outline.text))
        later = [
            (origin.offset, at) for at, origin in origins if origin.file is file and origin.offset >= wanted
        ]
        return self._location(min(later)[1]) if later else None


class Loaded:
    def __init__(self, parsed: Json) -> None:
        self.parsed, self.url = parsed, str(parsed["url"])
        self.has_map = bool(parsed.get("sourceMapURL"))
        self.compiled: Compiled | None = None
        # Why its map is of no use.
        self.problem = ""

    @cached_property
    def path(self) -> Path | None:
        name = unquote(self.url.removeprefix("file://")) if self.url.startswith("file:") else self.url
        name = name if os.path.exists(name) else name.partition("?")[0]
        return Path(os.path.realpath(name)) if name.startswith("/") else None


class Scripts:
    def __init__(self, wire: Inspector, roots: Sequence[Path], cwd: Path) -> None:
        self._wire, self._roots, self._cwd = wire, roots, cwd
        self.all: dict[str, Loaded] = {}
        # The ids of ES modules, by their URL.
        self.modules: dict[str, str] = {}

    def parsed(self, script: Json) -> Loaded | None:
        if not (script["url"] or script.get("sourceMapURL")):
            return None
        self.all[script["scriptId"]] = loaded = Loaded(script)
        if script.get("isModule"):
            self.modules[script["url"]] = script["scriptId"]
        return loaded

    def url(self, frame: Json) -> str:
        loaded = self.all.get(frame["location"]["scriptId"])
        return loaded.url if loaded else ""

    def is_internal(self, frame: Json) -> bool:
        return self.url(frame).startswith("node:")

    def is_own(self, loaded: Loaded | None) -> bool:
        if loaded is None or loaded.url.startswith("node:") or "/watch/inside/node/" in loaded.url:
            return False
        return is_own(loaded.path, self._roots) if loaded.path else loaded.has_map

    def in_project(self, frame: Json) -> bool:
        return self.is_own(self.all.get(frame["location"]["scriptId"]))

    async def source(self, script: str) -> str:
        return str((await self._wire.ask("Debugger.getScriptSource", scriptId=script))["scriptSource"])

    async def compiled(self, loaded: Loaded) -> Compiled | None:
        if loaded.has_map and loaded.compiled is None and not loaded.problem:
            try:
                text = await self.source(loaded.parsed["scriptId"])
                path = loaded.path or self._cwd / "<eval>"
                loaded.compiled = await asyncio.to_thread(Compiled, loaded.parsed, path, text)
            except WorkbenchError as error:
                loaded.problem = str(error)
        return loaded.compiled

    async def is_made_up(self, frame: Json) -> bool:
        loaded = self.all.get(frame["location"]["scriptId"])
        compiled = await self.compiled(loaded) if loaded and self.is_own(loaded) else None
        return compiled is not None and compiled.original(frame["location"]) is None

    async def spelled(self, expr: str, frame: Frame) -> str:
        loaded = self.all.get(frame.id["location"]["scriptId"])
        if loaded and loaded.compiled and frame.path:
            return await asyncio.to_thread(loaded.compiled.spelled, expr, frame.path, frame.line)
        return expr

    async def frame(self, found: Json) -> Frame:
        location, name = found["location"], found["functionName"] or "(anonymous)"
        loaded = self.all.get(location["scriptId"])
        if loaded and (loaded.compiled or self.is_own(loaded)) and (compiled := await self.compiled(loaded)):
            with contextlib.suppress(IndexError):
                if place := compiled.original(location):
                    return Frame(found, name, *place)
            if loaded.path in compiled.sources:
                # The file of that name holds other text than that which runs.
                return Frame(found, name, None, 0)
        return Frame(found, name, loaded.path if loaded else None, location["lineNumber"] + 1)
