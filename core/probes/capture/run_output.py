"""One run's raw output, on its way through a scanner for each stream into the buffer."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from workbench.core.probes.event import Source
from workbench.core.probes.runs import Run

if TYPE_CHECKING:
    from workbench.core.probes.buffer import ProbeBuffer
    from workbench.core.probes.capture.scanner import Scanner
    from workbench.core.probes.capture.wire import Probe

_LONE_CR = re.compile(rb"\r(?=[^\r\n])")


class Capture:
    def __init__(self, buffer: "ProbeBuffer", run: Run, source: Source, pane_id: str) -> None:
        self.session_id = run.session_id
        self._buffer = buffer
        self._run = run
        self._source = source
        self.pane_id = pane_id
        self._scanners: dict[int, Scanner] = {}
        self._after_cr = False
        # Set once we begin to end the program, which may then print anything.
        self.ignores_crashes = False
        # In a watched run, adds to a crash what only the watcher knows.
        self.complete_crash: Callable[[Probe], Probe] | None = None

    @property
    def count(self) -> int:
        return self._run.count

    def feed(self, data: bytes, stream: int = 0) -> None:
        """Streams that are read apart (stdout, stderr) need their own numbers, or their lines mix."""
        if self._source == "log":
            # In a file, a lone CR ends a line. One at the very end may yet be followed by LF.
            data, self._after_cr = _LONE_CR.sub(b"\n", b"\r" * self._after_cr + data), data.endswith(b"\r")
            data = data.removesuffix(b"\r")
        self._scanner(stream).feed(data)

    def _scanner(self, stream: int) -> "Scanner":
        if stream not in self._scanners:
            from workbench.core.probes.capture.project_frames import ProjectFrames
            from workbench.core.probes.capture.scanner import Scanner

            self._scanners[stream] = Scanner(
                self._deliver, ProjectFrames(self._buffer.roots, self._run.cwd, self._run.command)
            )
        return self._scanners[stream]

    def flush(self) -> None:
        """Take a last line with no line end, and a pending crash report, if they are whole."""
        for scanner in self._scanners.values():
            scanner.flush()

    def close(self, exit_code: int | None = None) -> None:
        """`exit_code` is the shell's, in which a signal that ended the program shows."""
        if exit_code:
            self._scanner(0)
        while self._scanners:
            stream, scanner = self._scanners.popitem()
            scanner.close(None if stream else exit_code)
        self._run.running = False

    def _deliver(self, probes: "list[Probe]", size: int) -> None:
        if self.ignores_crashes:
            probes = [each for each in probes if each.label != "crash"]
        if complete := self.complete_crash:
            probes = [complete(each) if each.label == "crash" else each for each in probes]
        if duplicates := self._buffer.duplicates:
            probes = duplicates.first_seen(probes, from_log=self._source == "log")
        if probes:
            self._buffer.append(probes, self._run, self._source, self.pane_id, size)
