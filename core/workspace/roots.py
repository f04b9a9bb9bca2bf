"""The folders the agent works in, and the one path resolver."""

import os
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from workbench.core.bus import Bus
from workbench.core.errors import WorkbenchError
from workbench.core.events import RootsChanged
from workbench.core.workspace.names import as_stored, folded

# A write to one of these can make code run later, so it is approved like a command.
GUARDED_NAMES = frozenset({".git", ".workbench", ".mcp.json", ".claude", ".codex"})


class Root(Struct, frozen=True):
    path: str
    read_only: bool = False


class Roots:
    """The first root is the working directory."""

    def __init__(self, cwd: Path, bus: Bus) -> None:
        self._bus = bus
        self.all: tuple[Root, ...] = (Root(str(cwd.resolve())),)

    @property
    def cwd(self) -> Path:
        return Path(self.all[0].path)

    @property
    def paths(self) -> list[Path]:
        return [Path(root.path) for root in self.all]

    def absolute(self, path: str | Path) -> Path:
        """With no link followed, and each name as it is stored. `~name` is a file, if there is one."""
        if "\0" in str(path):
            raise WorkbenchError("A path cannot hold a NUL character.")
        first = str(path).partition("/")[0]
        if first == "~" or (first.startswith("~") and not os.path.lexists(self.cwd / first)):
            path = os.path.expanduser(path)
        return as_stored(self.cwd / path)

    def resolve(self, path: str | Path) -> Path:
        """The real, absolute path: `~`, `..` and links are followed before any check is made."""
        try:
            real = Path(os.path.realpath(given := self.absolute(path)))
        except UnicodeEncodeError as error:
            raise WorkbenchError(f"A path cannot hold the character {error.object[error.start]!a}.") from None
        if real == given:
            return real
        # A link's target may be spelled in another case, and a name that only looked alike may be a link.
        return Path(os.path.realpath(as_stored(real)))

    def destination(self, path: str | Path, source: Path) -> Path:
        """Like `resolve`, but a file or a folder may be moved to another spelling of its own name."""
        found = self.resolve(path)
        respelled = source.with_name(Path(path).name or source.name) if found == source else found
        return respelled if folded(respelled) == folded(source) else found

    def root_of(self, path: Path) -> Root | None:
        """The innermost root that holds a resolved path."""
        holders = [root for root in self.all if path.is_relative_to(root.path)]
        return max(holders, key=lambda root: len(root.path), default=None)

    def require_writable(self, path: Path) -> None:
        root = self.root_of(path)
        if root is None:
            raise WorkbenchError(f"{path} is outside the project. The user can add its folder with /add-dir.")
        if root.read_only:
            raise WorkbenchError(f"{self.show(path)} is in {root.path}, which was added read-only.")

    def is_guarded(self, path: Path, more_names: Collection[str] = ()) -> bool:
        root = self.root_of(path)
        parts = Path(Path(root.path).name, path.relative_to(root.path)).parts if root else path.parts
        return not GUARDED_NAMES.union(more_names).isdisjoint(map(str.lower, parts))

    def show(self, path: Path) -> str:
        """Relative to the working directory when inside it, else absolute."""
        text, cwd = str(path), self.all[0].path
        return "." if text == cwd else text.removeprefix(cwd.rstrip("/") + "/")

    def replace(self, roots: tuple[Root, ...]) -> None:
        self.all = roots
        self._bus.publish(RootsChanged())

    def add(self, folder: str | Path, *, read_only: bool = False) -> Path:
        path = self._existing_folder(folder)
        added = Root(str(path), read_only)
        if path in self.paths:
            self.replace(tuple(added if root.path == added.path else root for root in self.all))
        else:
            self.replace((*self.all, added))
        return path

    def remove(self, folder: str | Path) -> Path:
        path = self.resolve(folder)
        if path == self.cwd:
            raise WorkbenchError(f"{path} is the working directory. Use /move to change it.")
        if path not in self.paths:
            raise WorkbenchError(f"{folder} is not one of the workspace's folders. /dirs lists them.")
        self.replace(tuple(root for root in self.all if root.path != str(path)))
        return path

    def move(self, folder: str | Path) -> Path:
        """Change the working directory. The old one stops being a root; what was read-only stays so."""
        path = self._existing_folder(folder)
        holder = self.root_of(path)
        others = [
            root for root in self.all if root.path != str(path) and (root != self.all[0] or root.read_only)
        ]
        self.replace((Root(str(path), bool(holder and holder.read_only)), *others))
        return path

    def _existing_folder(self, folder: str | Path) -> Path:
        path = self.resolve(folder)
        if not path.is_dir():
            raise WorkbenchError(
                f"{folder} {'is a file, not a folder' if path.exists() else 'does not exist'}."
            )
        return path
