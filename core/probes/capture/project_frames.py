"""Deciding which frame of a stack is the project's own."""

import os
from pathlib import Path

from workbench.core.errors import WorkbenchError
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


class ProjectFrames:
    def __init__(self, roots: Roots, cwd: Path | None) -> None:
        self._roots = roots
        self._cwd = cwd
        self._known: dict[str, str | None] = {}

    def __call__(self, name: str, line: int) -> str | None:
        """`name:line` as the project spells it, or None for a file that is not its own."""
        if name not in self._known:
            if len(self._known) >= REMEMBERED_PATHS:
                self._known.clear()
            self._known[name] = self._find(name)
        shown = self._known[name]
        return f"{shown}:{line}" if shown and line else shown

    def _find(self, name: str) -> str | None:
        if name.startswith("file://"):
            from urllib.parse import unquote

            name = unquote(name.removeprefix("file://"))
        if name.startswith(("node:", "<")) or not BORROWED_FOLDERS.isdisjoint(name.split("/")):
            return None
        bases = dict.fromkeys([self._cwd or self._roots.cwd, *self._roots.paths])
        folders = SOURCE_FOLDERS if name.endswith((".java", ".kt")) else ("",)
        candidates = [base / folder / name for base in bases for folder in folders]
        if name.startswith("/") and not os.path.exists(name) and not name.startswith(("/usr/l", "/rustc/")):
            # Printed in a container or on another machine, where the project has another home.
            parts = Path(name).parts
            candidates += [
                base.joinpath(*parts[skip:]) for skip in range(2, min(len(parts), 8)) for base in bases
            ]
        for candidate in candidates:
            try:
                if os.path.isfile(candidate) and self._roots.root_of(path := self._roots.resolve(candidate)):
                    return self._roots.show(path)
            except WorkbenchError:
                break
        return None
