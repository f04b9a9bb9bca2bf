"""Finding the files under a root that may have changed, from one `stat` of each."""

import marshal
import os
import sys
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

from workbench.core.checkpoints.ignoring import IgnoreRules
from workbench.core.checkpoints.stamps import OPEN_FOLDER, UNSURE, restamped, settled_stamp, stamp_of
from workbench.core.errors import WorkbenchError
from workbench.core.processes.children import run_blocking
from workbench.core.processes.launch import Launch

MAX_FILES = 300_000
# From this many files on, other processes share the work. Threads would only wait for each other.
SHARED_FROM_FILES = 20_000
MOST_SHARES = 8


@dataclass
class Folder:
    stamp: int = UNSURE
    # Names as bytes, since encoding each for its `stat` would take a fifth of a scan's time.
    files: dict[bytes, int] = field(default_factory=dict)
    subfolders: set[str] = field(default_factory=set)
    # A name keeps its verdict while it exists, so an edited ignore file makes no file seem new or gone.
    ignored: set[str] = field(default_factory=set)

    @property
    def names(self) -> set[str]:
        return set(map(os.fsdecode, self.files))


@dataclass
class Findings:
    files: list[str] = field(default_factory=list)
    made: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    lost_ignored: bool = False


class Scanner:
    """Paths here are absolute strings, as `Path` would take most of the time."""

    def __init__(self, root: Path, skipped: Collection[str]) -> None:
        self._root, self._skipped = root, skipped
        self._folders: dict[str, Folder] = {}
        self._count = 0

    def start(self, stamps: dict[str, int], tracked: Collection[str]) -> Findings:
        """List everything afresh. `stamps` are those known. What git has `tracked` is never ignored."""
        holders = {os.path.dirname(path) for path in tracked}
        for holder in list(holders):
            while (holder := os.path.dirname(holder)) not in holders:
                holders.add(holder)
        self._folders, self._count = {str(self._root): Folder()}, 0
        found = self.scan(stamps, {*tracked, *holders})
        listed = {os.path.join(path, name) for path, folder in self._folders.items() for name in folder.names}
        return Findings([*found.files, *(stamps.keys() - listed)])

    def scan(self, stamps: dict[str, int] | None = None, tracked: Collection[str] = ()) -> Findings:
        found, rules = Findings(), IgnoreRules(self._root)
        waiting, unchanged = [str(self._root)], self._unchanged_folders()
        while waiting:
            path = waiting.pop()
            if path in unchanged or self._look_in(path, found, rules, stamps or {}, tracked):
                prefix = path.rstrip("/")
                waiting += [f"{prefix}/{name}" for name in self._folders[path].subfolders]
        return found

    def _unchanged_folders(self) -> set[str]:
        """In a large root, those that need no closer look."""
        if self._count < SHARED_FROM_FILES:
            return set()
        paths, shares = list(self._folders), min(os.cpu_count() or 1, MOST_SHARES)
        with ThreadPoolExecutor(shares) as threads:
            answers = threads.map(self._unchanged_of, (paths[first::shares] for first in range(shares)))
            return set().union(*answers)

    def _unchanged_of(self, paths: list[str]) -> set[str]:
        known = [(os.fsencode(path), self._folders[path].stamp, self._folders[path].files) for path in paths]
        launch = Launch([sys.executable, "-I", "-S", Path(__file__).with_name("stamps.py")], Path("/"))
        try:
            return set(compress(paths, run_blocking(launch, stdin=marshal.dumps(known)).stdout))
        except WorkbenchError:
            return set()

    def _look_in(
        self, path: str, found: Findings, rules: IgnoreRules, stamps: dict[str, int], tracked: Collection[str]
    ) -> bool:
        """Returns whether the folder could be opened."""
        folder = self._folders[path]
        try:
            descriptor = os.open(path, OPEN_FOLDER)
        except PermissionError:
            return False
        except OSError:
            self._empty(path, found)
            return False
        try:
            if stamp_of(status := os.fstat(descriptor)) != folder.stamp:
                folder.stamp = settled_stamp(status)
                self._list(path, descriptor, found, rules, stamps, tracked)
            found.files += [os.path.join(path, name) for name in restamped(descriptor, folder.files)]
        finally:
            os.close(descriptor)
        return True

    def _list(
        self,
        path: str,
        descriptor: int,
        found: Findings,
        rules: IgnoreRules,
        stamps: dict[str, int],
        tracked: Collection[str],
    ) -> None:
        folder, files, subfolders = self._folders[path], set[str](), set[str]()
        with os.scandir(descriptor) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    subfolders.add(entry.name)
                elif entry.is_symlink() or entry.is_file():
                    files.add(entry.name)
        if lost := folder.ignored - files - subfolders:
            folder.ignored -= lost
            found.lost_ignored = True
        known = folder.names
        for name in known - files:
            del folder.files[os.fsencode(name)]
            self._count -= 1
            found.files.append(os.path.join(path, name))
        for name in folder.subfolders - subfolders:
            self._remove(path, name, found)
        for name in (files | subfolders) - (known & files) - folder.subfolders - folder.ignored:
            new = os.path.join(path, name)
            if new in self._skipped or (
                new not in tracked and rules.ignores(new, is_folder=name in subfolders)
            ):
                folder.ignored.add(name)
            elif name in subfolders:
                folder.subfolders.add(name)
                self._folders[new] = Folder()
                found.made.append(new)
            else:
                folder.files[os.fsencode(name)] = stamps.get(new, UNSURE)
                self._count += 1
        if self._count > MAX_FILES:
            raise TooManyFiles(f"{self._root} has over {MAX_FILES:,} files that are not ignored")

    def _empty(self, path: str, found: Findings) -> None:
        folder = self._folders[path]
        found.files += [os.path.join(path, name) for name in folder.names]
        found.lost_ignored = found.lost_ignored or bool(folder.ignored)
        self._count -= len(folder.files)
        for name in list(folder.subfolders):
            self._remove(path, name, found)
        self._folders[path] = Folder()

    def _remove(self, parent: str, name: str, found: Findings) -> None:
        self._empty(path := os.path.join(parent, name), found)
        del self._folders[path]
        self._folders[parent].subfolders.remove(name)
        found.removed.append(path)

    def restamp(self, path: str, stamp: int) -> None:
        parent, name = os.path.split(path)
        if (folder := self._folders.get(parent)) and os.fsencode(name) in folder.files:
            folder.files[os.fsencode(name)] = stamp

    def lists(self, path: str) -> bool:
        parent, name = os.path.split(path)
        return parent in self._folders and os.fsencode(name) in self._folders[parent].files


class TooManyFiles(WorkbenchError):
    pass
