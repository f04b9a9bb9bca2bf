"""Showing a probe's line of JSON as a short mark. Capture and the model still get the line itself."""

import re

from workbench.core.probes.event import MARKER

_MARK = MARKER.encode()
# A longer start of a line is shown as it is, so that a stuck program cannot fill our memory.
MOST_HELD_BYTES = 1 << 20

_LINE = re.compile(
    _MARK + rb' ?(?=\{[^\n]*?"label": ?"([^"\\\x00-\x1f]*))\{[^\n\x1b]*\}(?=(?:\x1b\[[\d;]*m)*\r*\n)'
)
_STARTS = tuple(_MARK[:length] for length in range(1, len(_MARK)))


def shortened(text: str) -> str:
    if MARKER not in text:
        return text
    data = f"{text}\n".encode(errors="replace")
    return _LINE.sub(lambda found: "◆ ".encode() + found[1], data).decode(errors="replace")[:-1]


def _dim_mark(found: re.Match[bytes]) -> bytes:
    return b"\x1b[2m\xe2\x97\x86 %b\x1b[22m" % found[1]


class ProbeLines:
    """Takes a program's output, split anywhere. The start of a probe's line is held until it ends."""

    def __init__(self) -> None:
        self.held = b""

    def shorten(self, data: bytes) -> bytes:
        data = self.release() + data
        if b"@" not in data:
            return data
        start = data.find(_MARK, data.rfind(b"\n") + 1)
        if start < 0:
            start = len(data) - max((len(each) for each in _STARTS if data.endswith(each)), default=0)
        if len(data) - start <= MOST_HELD_BYTES:
            data, self.held = data[:start], data[start:]
        return _LINE.sub(_dim_mark, data)

    def release(self) -> bytes:
        held, self.held = self.held, b""
        return held
