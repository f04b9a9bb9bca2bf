"""Keeps every event of the last few runs on disk, since the ring buffer drops old ones."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import msgspec

from workbench.core.config.locations import cache_dir
from workbench.core.probes.event import ProbeEvent

KEPT_RUNS = 8
RUN_FILE_BYTES = 32 << 20

_encode_lines = msgspec.json.Encoder().encode_lines


class Run:
    """One run of one program. Its file has no name, so nothing is left behind even by a kill."""

    def __init__(
        self, session_id: str, command: str = "", cwd: Path | None = None, *, running: bool = False
    ) -> None:
        self.session_id = session_id
        self.command = command
        self.cwd = cwd
        self.running = running
        self.count = 0
        self.saved = 0
        self._file: IO[bytes] | None = None
        self._size = 0

    def record(self, events: Sequence[ProbeEvent]) -> None:
        unbroken = self.saved == self.count
        self.count += len(events)
        if not unbroken or self._size >= RUN_FILE_BYTES:
            return
        data = _encode_lines(events)
        try:
            if self._file is None:
                import tempfile

                self._file = tempfile.TemporaryFile(dir=cache_dir(), buffering=0)  # noqa: SIM115
            if self._file.write(data) == len(data):
                self._size += len(data)
                self.saved = self.count
        except OSError:
            # A full disk costs only the comparison, which will say that this run is incomplete.
            pass

    def lines(self) -> list[bytes]:
        """The saved events, still as JSON. Safe to call from a thread."""
        return os.pread(self._file.fileno(), self._size, 0).splitlines() if self._file else []

    def forget(self) -> None:
        if self._file is not None:
            self._file.close()
        self._file, self._size, self.saved = None, 0, 0
