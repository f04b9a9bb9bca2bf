"""Empty folders that stand where a guarded path is absent, for as long as a sandboxed command runs.

Only what exists can be mounted read-only. Git does not see an empty folder.
"""

import fcntl
import os
from collections.abc import Sequence
from pathlib import Path

from workbench.core.sandbox.holder import PLACEHOLDER_MODE, remove_placeholder


class Placeholders:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._wanted = paths
        self._locks: dict[Path, int] = {}
        self.renew()

    def renew(self) -> None:
        """`git clean` and `git stash -u` remove empty folders."""
        for path in self._wanted:
            if path in self._locks and not os.fstat(self._locks[path]).st_nlink:
                os.close(self._locks.pop(path))
            if path not in self._locks:
                self._hold(path)

    @property
    def paths(self) -> list[Path]:
        return list(self._locks)

    def _hold(self, path: Path) -> None:
        while True:
            try:
                if not path.exists():
                    path.mkdir(PLACEHOLDER_MODE, exist_ok=True)
                lock = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
            except OSError:
                # It is a real file, or lies in a folder that the command cannot write either.
                return
            fcntl.flock(lock, fcntl.LOCK_SH)
            if os.fstat(lock).st_nlink:
                self._locks[path] = lock
                return
            # Another workbench removed it just before the lock was ours.
            os.close(lock)

    def release(self) -> None:
        while self._locks:
            path, lock = self._locks.popitem()
            os.close(lock)
            remove_placeholder(str(path))
