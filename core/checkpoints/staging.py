"""Noticing that a command dropped what was staged. Only git's index held that, and no undo writes there."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from workbench.core.checkpoints import git
from workbench.core.checkpoints.stamps import stamp_of


class _Index(NamedTuple):
    stamp: int
    head: str
    staged: dict[Path, str]


class Staging:
    def __init__(self) -> None:
        self._files: dict[Path, Path] = {}
        self._seen: dict[Path, _Index] = {}

    def look(self, roots: list[Path]) -> dict[Path, str]:
        """The staged versions, by their blobs, that have gone since the last look with no commit."""
        dropped: dict[Path, str] = {}
        for root in roots:
            if file := self._files.get(root) or git.index_file(root):
                self._files[root] = file
                with contextlib.suppress(OSError):
                    dropped |= self._look_at(root, stamp_of(file.stat()))
        return dropped

    def _look_at(self, root: Path, stamp: int) -> dict[Path, str]:
        before = self._seen.get(root)
        if before and before.stamp == stamp:
            return {}
        now = self._seen[root] = _Index(stamp, git.head(root), git.staged(root))
        if before is None or before.head != now.head:
            return {}
        gone = {path: blob for path, blob in before.staged.items() if blob and path not in now.staged}
        return {path: blob for path, blob in gone.items() if not _holds(path, blob)}


def _holds(path: Path, blob: str) -> bool:
    try:
        return path.is_file() and git.is_blob(path.read_bytes(), blob)
    except OSError:
        return False
