"""Showing a probe's line of JSON as a short mark. Capture and the model still get the line itself."""

import re

from workbench.core.probes.event import MARKER

_MARK = MARKER.encode()
# A longer start of a line is shown as it is, so that a stuck program cannot fill our memory.
MOST_HELD_BYTES = 1 << 20

# The label of a whole probe, which the end of a colour may follow. Or else the rest of the line.
_LINE = re.compile(
    _MARK + rb'(?: ?\{(?>[^\n\x1b]*?"label": ?"([^"\\\x00-\x1f]*))[^\n\x1b]*\}(?=(?:\x1b\[[\d;]*m)*\r*\n)'
    rb"|( ?\{[^\n]*+))"
)
_DIAMOND = "◆ ".encode()
_STARTS = tuple(_MARK[:length] for length in range(1, len(_MARK)))


def with_marks(data: bytes) -> bytes:
    # `sub` with a function takes three times as long, which a flood of probes would feel.
    parts = _LINE.split(data)
    found = zip(parts[1::3], parts[2::3], strict=True)
    parts[1::3] = [_MARK + rest if rest else _DIAMOND + label for label, rest in found]
    del parts[2::3]
    return b"".join(parts)


def shortened(text: str) -> str:
    return with_marks(f"{text}\n".encode(errors="replace")).decode()[:-1] if MARKER in text else text


class ProbeLines:
    """Takes a program's output, split anywhere. The start of a probe's line is held until it ends."""

    def __init__(self) -> None:
        self.held = b""

    def whole(self, data: bytes) -> bytes:
        data = self.release() + data
        start = data.find(_MARK, data.rfind(b"\n") + 1)
        if start < 0 and data.endswith(_STARTS):
            start = len(data) - max(len(each) for each in _STARTS if data.endswith(each))
        if start < 0 or len(data) - start > MOST_HELD_BYTES:
            return data
        self.held = data[start:]
        return data[:start]

    def release(self) -> bytes:
        held, self.held = self.held, b""
        return held
