"""Finds the files of a package that changed since it was last asked, without delay or missed events."""

import contextlib
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Generator, Iterable
from pathlib import Path

from watchfiles import Change, watch

from workbench.core.workspace.ignore_scope import SKIPPED_FOLDERS
from workbench.tools.lsp.documents import Stamp, stamp_of

MAX_WATCHED_FOLDERS = 20_000
BARRIER_SECONDS = 0.5
CREATED, CHANGED, DELETED = 1, 2, 3


class FileChanges:
    """Watches folders, and compares size and modification time to find the files that changed.

    Where folders cannot be watched, it compares every file.
    """

    def __init__(self, root: str) -> None:
        self._root = root
        self._barriers = os.path.realpath(tempfile.mkdtemp(prefix="workbench-watch-"))
        self._barrier = 0
        self._events: Generator[set[tuple[Change, str]], None, None] | None = None
        self._folders: set[str] = set()
        self._files: dict[str, Stamp] = {}
        self._rescan()

    def changes(self) -> dict[str, int]:
        touched = self._touched()
        if touched is None or any(path in self._folders or self._is_source_folder(path) for path in touched):
            old = self._files
            self._rescan()
            return _compare(old, self._files, old.keys() | self._files.keys())
        old = {path: stamp for path in touched if (stamp := self._files.pop(path, None))}
        self._files |= {path: stamp for path in touched if os.path.isfile(path) and (stamp := stamp_of(path))}
        return _compare(old, self._files, touched)

    def has_any(self, endings: tuple[str, ...]) -> bool:
        return any(path.endswith(endings) for path in self._files)

    def _touched(self) -> set[str] | None:
        """Events arrive in order, so once that of a file made now has come, all earlier ones have."""
        if self._events is None:
            return None
        self._barrier += 1
        barrier = f"{self._barriers}/{self._barrier}"
        touched: set[str] = set()
        deadline = time.monotonic() + BARRIER_SECONDS
        try:
            os.close(os.open(barrier, os.O_CREAT | os.O_WRONLY))
            while barrier not in touched:
                touched.update(path for _, path in next(self._events))
                if time.monotonic() > deadline:
                    return None
            os.unlink(barrier)
        except (OSError, RuntimeError, StopIteration):
            return None
        return {path for path in touched if path in self._folders or os.path.dirname(path) in self._folders}

    def _is_source_folder(self, path: str) -> bool:
        name = os.path.basename(path)
        if name in SKIPPED_FOLDERS or name.startswith(".") or not os.path.isdir(path) or os.path.islink(path):
            return False
        return not any(os.path.exists(f"{path}/{sign}") for sign in ("CACHEDIR.TAG", "pyvenv.cfg"))

    def _rescan(self) -> None:
        folders, files = [self._root], []
        for folder in folders:
            with contextlib.suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    if not entry.is_dir():
                        files.append(entry.path)
                    elif len(folders) < MAX_WATCHED_FOLDERS and self._is_source_folder(entry.path):
                        folders.append(entry.path)
        self._folders = set(folders)
        if self._events:
            self._events.close()
        # FSEvents fails past a few dozen paths, while inotify would pay for every folder of node_modules.
        recursive = sys.platform == "darwin"
        self._events = watch(
            self._barriers,
            *([self._root] if recursive else folders),
            watch_filter=None,
            debounce=0,
            step=0,
            rust_timeout=1,
            yield_on_timeout=True,
            force_polling=False,
            recursive=recursive,
            ignore_permission_denied=True,
        )
        try:
            # Watching begins with the first step.
            next(self._events)
        except (OSError, RuntimeError):
            self._events = None
        self._files = {path: stamp for path in files if (stamp := stamp_of(path))}

    def close(self) -> None:
        if self._events:
            self._events.close()
        shutil.rmtree(Path(self._barriers), ignore_errors=True)


def _compare(old: dict[str, Stamp], new: dict[str, Stamp], paths: Iterable[str]) -> dict[str, int]:
    return {
        path: CREATED if path not in old else CHANGED if path in new else DELETED
        for path in paths
        if old.get(path) != new.get(path)
    }
