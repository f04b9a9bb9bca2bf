"""Turning a program's raw bytes, split anywhere, into probes and crashes in the order they were printed."""

import re
from collections.abc import Callable

from workbench.core.probes.capture import wire
from workbench.core.probes.capture.crashes import CrashScanner
from workbench.core.probes.capture.formats.report import Locate
from workbench.core.probes.capture.wire import LINE_BYTES, MARK, PREFIX_BYTES, Probe

_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|[\]P_^][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[ -/]*+[0-~])")
_CURSOR_UP = re.compile(rb"\x1b\[\d*A")
_STATUS_DISPLAY = re.compile(rb"(?m)^(?!.*BLYCK).*" + _CURSOR_UP.pattern)
# Room for a whole probe, its log prefix and its colours.
_HELD_BYTES = LINE_BYTES + 2 * PREFIX_BYTES
_NO_BREAK_SPACE = "\xa0".encode()
# A log that was copied from a page has these for spaces. In a message they stay, as they may be the bug.
_PASTED_FRAME = re.compile(
    rb"(?m)^(?: |\xc2\xa0)*(?:(?:Traceback|File|at)(?: |\xc2\xa0)[^\n@]*|(?=\S)(?:[\w.]+:\xc2\xa0)?)"
)


def without_escapes(data: bytes) -> bytes:
    return _ESCAPE.sub(b"", data) if b"\x1b" in data else data


def _as_shown(data: bytes) -> bytes:
    """A status display moves the cursor up after its text, and what comes next is drawn over that."""
    if b"\x1b" in data and _CURSOR_UP.search(data):
        data = _STATUS_DISPLAY.sub(b"", data)
    return without_escapes(data)


class Scanner:
    """`deliver` gets each batch with the number of bytes it came from."""

    def __init__(self, deliver: Callable[[list[Probe], int], None], locate: Locate) -> None:
        self._deliver = deliver
        self._crashes = CrashScanner(locate, _as_shown)
        self._partial = bytearray()
        self._skipping_line = False

    def feed(self, data: bytes) -> None:
        if self._skipping_line:
            _, ended, data = data.partition(b"\n")
            self._skipping_line = not ended
        if cut := data.rfind(b"\n") + 1:
            block = b"".join((self._partial, memoryview(data)[:cut]))
            self._partial = bytearray(data[cut:])
            self._scan(block)
        else:
            self._partial += data
        if len(self._partial) > _HELD_BYTES:
            self._shorten()

    def flush(self) -> None:
        """The output has gone quiet: take what is whole, and keep waiting for what is not."""
        line = without_escapes(bytes(self._partial))
        probes = wire.read_lines(line) if MARK in line and line.rstrip().endswith(b"}") else []
        whole = bool(probes) and not isinstance(probes[-1], wire.Malformed)
        if whole:
            self._partial.clear()
        found = self._crashes.pause(b"" if whole else line) + (probes if whole else [])
        if found:
            self._deliver(found, len(line))

    def end_report(self) -> None:
        if crashes := self._crashes.end():
            self._deliver(crashes, 0)

    def close(self, exit_code: int | None = None) -> None:
        if self._partial:
            self.feed(b"\n")
        if crashes := self._crashes.end() + self._crashes.exited(exit_code):
            self._deliver(crashes, 0)

    def _scan(self, block: bytes) -> None:
        if b"\xa0" in block:
            block = _PASTED_FRAME.sub(lambda found: found[0].replace(_NO_BREAK_SPACE, b" "), block)
        marked = b"@" in block and b"BLYCK" in block
        suspects = self._crashes.suspects(block)
        if not (marked or suspects):
            self._crashes.skip(block)
            return
        block = _as_shown(block)
        found: list[Probe] = []
        start = 0
        for end, crash in self._crashes.scan(block, suspects):
            if marked:
                found += wire.read_lines(block[start:end], tap=self._crashes.tap)
            found.append(crash)
            start = end
        if marked:
            found += wire.read_lines(block[start:], tap=self._crashes.tap)
        if found:
            self._deliver(found, len(block))

    def _shorten(self) -> None:
        """A line that is too long: keep its probe, cut if need be, or else only enough to find one."""
        at = self._partial.find(MARK)
        if at < 0:
            del self._partial[:-PREFIX_BYTES]
        elif at > PREFIX_BYTES:
            del self._partial[: at - PREFIX_BYTES]
        if len(self._partial) > _HELD_BYTES:
            self.feed(b"\n")
            self._skipping_line = True
