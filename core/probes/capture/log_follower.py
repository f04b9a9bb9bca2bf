"""Reading a log as it grows, through rotation and truncation."""

import os
import time
from pathlib import Path
from typing import BinaryIO

from workbench.core.errors import WorkbenchError
from workbench.core.workspace.textfile import open_regular

CHUNK_BYTES = 1 << 18
POLL_SECONDS = 0.1
# How long the old file is still read after a rotation, for a writer that has not reopened yet.
LINGER_SECONDS = 5
ANCHOR_BYTES = 256


class _OpenLog:
    def __init__(self, file: BinaryIO, *, from_end: bool = False) -> None:
        self.file = file
        self.offset = os.fstat(file.fileno()).st_size if from_end else 0
        self.heard = time.monotonic()
        self._anchor = self._before_offset()

    def _before_offset(self) -> bytes:
        size = min(ANCHOR_BYTES, self.offset)
        return os.pread(self.file.fileno(), size, self.offset - size)

    def read(self) -> bytes:
        # Size alone would miss a file that was emptied and has already grown past where we were.
        restarted = self._before_offset() != self._anchor
        if restarted:
            self.offset, self._anchor = 0, b""
        data = os.pread(self.file.fileno(), CHUNK_BYTES, self.offset)
        if data:
            self.offset += len(data)
            self.heard = time.monotonic()
            self._anchor = (self._anchor + data[-ANCHOR_BYTES:])[-ANCHOR_BYTES:]
        return b"\n" + data if restarted else data


class Follower:
    def __init__(self, path: Path, name: str = "", *, from_end: bool = False) -> None:
        self._path = path
        self._current = _OpenLog(open_regular(path, name), from_end=from_end)
        self._rotated: _OpenLog | None = None
        self._last = self._current

    def read(self) -> bytes:
        """The next bytes, or none for now. A line end parts the bytes of different files."""
        for log in (self._rotated, self._current):
            if log and (data := log.read()):
                switched, self._last = log is not self._last, log
                return b"\n" + data if switched else data
        if self._rotated and time.monotonic() - self._rotated.heard > LINGER_SECONDS:
            self._drop_rotated()
        return self.read() if self._reopen() else b""

    def _reopen(self) -> bool:
        try:
            if os.path.samestat(self._path.stat(), os.fstat(self._current.file.fileno())):
                return False
            fresh = _OpenLog(open_regular(self._path))
        except (OSError, WorkbenchError):
            return False
        self._drop_rotated()
        self._rotated, self._current = self._current, fresh
        self._rotated.heard = time.monotonic()
        return True

    def _drop_rotated(self) -> None:
        if self._rotated:
            self._rotated.file.close()
        self._rotated = None

    def close(self) -> None:
        self._drop_rotated()
        self._current.file.close()
