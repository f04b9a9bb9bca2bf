"""Noticing a checkout, pull or stash from the traces it leaves in the repository's own files."""

import os
import time
from pathlib import Path

# A file that changes this close to the index was changed by git.
SAME_COMMAND_SECONDS = 2.0
REFLOG_TAIL_BYTES = 8000


def _read(path: Path, start: int = 0) -> str:
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            file.seek(start)
            return os.fsdecode(file.read(REFLOG_TAIL_BYTES)).replace("\0", "").strip()
    except OSError:
        return ""


def _stamp(path: Path) -> tuple[int, int]:
    try:
        found = path.stat()
    except OSError:
        return 0, 0
    return found.st_mtime_ns, found.st_size


def git_folder(file: Path) -> Path | None:
    """In a worktree or a submodule, `.git` is a file that names the real folder."""
    for folder in file.parents:
        if os.path.isdir(found := folder / ".git"):
            return found
        if (pointer := _read(found)).startswith("gitdir:"):
            return folder / pointer.removeprefix("gitdir:").strip()
    return None


class GitMoves:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._reflog = folder / "logs/HEAD"
        self._traces, self._reflog_size = self._look(), _stamp(self._reflog)[1]
        self._index = _stamp(folder / "index")
        self._index_changed = self._file_changed = float("-inf")

    def _look(self) -> object:
        shared = self._folder / _read(self._folder / "commondir")
        stamped = (
            self._folder / "ORIG_HEAD",
            shared / "logs/refs/stash",
            self._folder / "reftable/tables.list",
        )
        return _read(self._folder / "HEAD"), [_stamp(path) for path in stamped]

    def file_changed(self) -> None:
        """`git checkout -- FILE` and `git stash apply` leave no trace but a new index and new files."""
        self._file_changed = time.monotonic()

    def happened(self) -> bool:
        """Whether git changed the files since the last call. A commit, add or fetch does not count."""
        traces, size, index = self._look(), _stamp(self._reflog)[1], _stamp(self._folder / "index")
        if index != self._index:
            self._index_changed = time.monotonic()
        entries = _read(self._reflog, self._reflog_size).splitlines() if size > self._reflog_size else []
        moved = traces != self._traces or any("\tcommit" not in entry for entry in entries)
        if abs(self._index_changed - self._file_changed) < SAME_COMMAND_SECONDS:
            moved, self._file_changed = True, float("-inf")
        self._traces, self._reflog_size, self._index = traces, size, index
        return moved
