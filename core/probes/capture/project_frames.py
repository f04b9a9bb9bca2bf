"""Deciding which frame of a stack is the project's own."""

import contextlib
import itertools
import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.syntax.sourcemaps import SourceMap, map_of_file
from workbench.core.workspace.roots import Roots

BORROWED_FOLDERS = frozenset({"site-packages", "dist-packages", "node_modules", ".venv", "vendor", ".cargo"})
# A JVM frame names a package and a file, which sit under one of these.
SOURCE_FOLDERS = (
    "",
    "src",
    *(
        f"{module}src/{use}/{lang}"
        for module in ("", "app/")
        for use in ("main", "test")
        for lang in ("java", "kotlin")
    ),
)
REMEMBERED_PATHS = 2000
SEARCHED_FOLDERS = 20_000
MAPPED_BYTES = 1 << 20
_ENTERED = re.compile(r"""(?:\bcd|\s-C|--prefix|--dir|--cwd)[ =]+["']?([^\s;&|)"']+)""")
# A monorepo's tools print these from the package's own folder.
_NAMED_IN_A_PACKAGE = (".java", ".kt", "_test.go", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx")
_COMPILED = (".js", ".mjs", ".cjs")
_NOT_SOURCES = BORROWED_FOLDERS | {"target", "build"}
_JVM_LIBRARIES = ("java/", "jdk/", "sun/", "org/junit/", "junit/")

_Map = tuple[SourceMap, Callable[[str], Path]]


class ProjectFrames:
    def __init__(self, roots: Roots, cwd: Path | None, command: str = "") -> None:
        self._roots = roots
        cwd = cwd or roots.cwd
        # Runners print paths from the folder that the command has gone to.
        entered = [cwd / name for name in _ENTERED.findall(command)[:5]]
        self._bases = list(dict.fromkeys([*reversed(entered), cwd, *roots.paths]))
        self._known: dict[str, str | None] = {}
        # Each script's map, with the time of the build that it belongs to.
        self._maps: dict[Path, tuple[int, _Map | None]] = {}

    def __call__(self, name: str, line: int) -> str | None:
        """`name:line` as the project spells it, or None for a file that is not its own."""
        if name not in self._known:
            if len(self._known) >= REMEMBERED_PATHS:
                self._known.clear()
            self._known[name] = self._find(name)
        shown = self._known[name]
        if shown and line and shown.endswith(_COMPILED) and (source := self._in_source(shown, line)):
            return source
        return f"{shown}:{line}" if shown and line else shown

    def _in_source(self, shown: str, line: int) -> str | None:
        """Node prints the compiled script's places unless it is told to read source maps."""
        if not (found := self._map_of(self._roots.resolve(shown))):
            return None
        source_map, find = found
        places = {
            (each.source, each.source_line) for each in source_map.lines.get(line - 1, ()) if each.source >= 0
        }
        # With no column, a minified line could be any of many.
        if not 0 < len(places) <= 3:
            return None
        source, at = min(places)
        path = find(source_map.sources[source])
        return f"{self._roots.show(path)}:{at + 1}" if path.is_file() and self._roots.root_of(path) else None

    def _map_of(self, path: Path) -> _Map | None:
        """A server's run outlasts many builds."""
        with contextlib.suppress(OSError, WorkbenchError):
            status = path.stat()
            if path not in self._maps or self._maps[path][0] != status.st_mtime_ns:
                self._maps[path] = status.st_mtime_ns, None
                if status.st_size < MAPPED_BYTES:
                    self._maps[path] = status.st_mtime_ns, map_of_file(path, path.read_text(errors="replace"))
            return self._maps[path][1]
        return None

    def ending_in(self, name: str, line: int) -> str | None:
        """For a path from a server's own root: the one file of the project that ends like it."""
        return next((self(str(path), line) for path in self._by_ending(name)), None) if "/" in name else None

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """For files that tools name without their folder, or without that of their module."""
        found: dict[str, list[str]] = {}
        for folder, inner, files in itertools.islice(os.walk(self._roots.cwd), SEARCHED_FOLDERS):
            inner[:] = [each for each in inner if each[0] != "." and each not in _NOT_SOURCES]
            for file in files:
                found.setdefault(file, []).append(os.path.join(folder, file))
        return found

    def _by_ending(self, name: str) -> Iterator[Path]:
        if not name.startswith(_JVM_LIBRARIES):
            ending = os.path.basename(name) if name.endswith(".go") else name
            files = [
                each for each in self._by_name.get(os.path.basename(name), ()) if each.endswith(f"/{ending}")
            ]
            yield from map(Path, files if len(files) == 1 else ())

    def _find(self, name: str) -> str | None:
        if name.startswith("file://"):
            from urllib.parse import unquote

            name = unquote(name.removeprefix("file://"))
        if name.startswith(("node:", "<")) or not BORROWED_FOLDERS.isdisjoint(name.split("/")):
            return None
        bases = self._bases
        folders = SOURCE_FOLDERS if name.endswith((".java", ".kt")) else ("",)
        candidates = [base / folder / name for base in bases for folder in folders]
        if name.startswith("/") and not os.path.exists(name) and not name.startswith(("/usr/l", "/rustc/")):
            # Printed in a container or on another machine, where the project has another home.
            parts = Path(name).parts
            candidates += [
                base.joinpath(*parts[skip:]) for skip in range(2, min(len(parts), 8)) for base in bases
            ]
        elif name.endswith(".go") and not name.startswith("/"):
            # An import path, which begins with the module's name.
            parts = Path(name).parts
            candidates += [base.joinpath(*parts[skip:]) for skip in range(1, len(parts)) for base in bases]
        elsewhere = (
            self._by_ending(name) if name.endswith(_NAMED_IN_A_PACKAGE) and not name.startswith("/") else ()
        )
        for candidate in itertools.chain(candidates, elsewhere):
            try:
                if os.path.isfile(candidate) and self._roots.root_of(path := self._roots.resolve(candidate)):
                    return self._roots.show(path)
            except WorkbenchError:
                break
        return None
