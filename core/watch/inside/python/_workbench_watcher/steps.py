"""Writing a recording's lines. They go into mapped files, so a kill loses none. See docs/recording.md."""

from __future__ import annotations

import mmap
import os
from _thread import RLock
from time import time_ns

from .reports import FOLDER, System, report

FIRST_PART_BYTES = 1 << 16
PART_BYTES = 1 << 20


class Writer:
    def __init__(self) -> None:
        self._strays: list[mmap.mmap] = []
        self.restart()

    def restart(self) -> None:
        """Begin a stream of this process's own."""
        self._lock = RLock()
        self._stream, self._number = "", 0
        self._part: mmap.mmap | None = None
        self._broken = False
        # Raises ValueError when the part is full, and then `overflow` takes the line.
        self.write = _no_room

    def overflow(self, data: bytes) -> None:
        with self._lock:
            try:
                self.write(data)
            except ValueError:
                if not self._broken:
                    self._begin_part(data)

    def _begin_part(self, data: bytes) -> None:
        self._stream = self._stream or f"{time_ns():x}-{System.getpid()}"
        size = max(PART_BYTES if self._number else FIRST_PART_BYTES, len(data))
        try:
            part = _mapped(f"{FOLDER}/steps/{self._stream}.{self._number}", size)
        except OSError as error:
            self._broken = True
            report("gap", cause=f"process {System.getpid()} could not write its steps: {error.strerror}")
            return
        part.write(data)
        full, self._part, self.write = self._part, part, part.write
        self._number += 1
        if full is not None:
            # No shorter line may slip into the part that the workbench now takes for finished.
            full.seek(0, os.SEEK_END)
            if not _owns_descriptor(full):
                self._strays.append(full)

    def line(self, text: str) -> None:
        self.overflow(text.encode("utf-8", "backslashreplace"))


def _no_room(data: bytes, /) -> int:
    raise ValueError


def _mapped(path: str, size: int) -> mmap.mmap:
    descriptor = System.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        if System.allocate:
            # Else a full disk would end the program with SIGBUS.
            System.allocate(descriptor, 0, size)
        else:
            System.ftruncate(descriptor, size)
        return mmap.mmap(descriptor, size)
    finally:
        System.close(descriptor)


def _owns_descriptor(part: mmap.mmap) -> bool:
    """A daemon closes all descriptors. Freeing the map would then close one of the program's."""
    try:
        return part.size() == len(part)
    except OSError:
        return False


writer = Writer()
