"""Showing a probe's line of JSON as a short mark. Capture and the model still get the line itself."""

import re

from workbench.core.probes.event import MARKER

_MARK = MARKER.encode()
# A longer start of a line is shown as it is, so that a stuck program cannot fill our memory.
MOST_HELD_BYTES = 1 << 20

_LINE = re.compile(_MARK + rb" ?\{[^\n]*+")
_LABEL = re.compile(rb'"label": ?"([^"\\\x00-\x1f]*)')
# What may follow the JSON: the end of a colour, and of the line.
_ENDING = re.compile(rb"(?:\x1b\[[\d;]*m)*\r*")
_STARTS = tuple(_MARK[:length] for length in range(1, len(_MARK)))


def _mark(found: re.Match[bytes]) -> bytes:
    probe, _, ending = found[0].rpartition(b"}")
    is_whole = found.end() < found.endpos and _ENDING.fullmatch(ending) and b"\x1b" not in probe
    label = _LABEL.search(probe) if is_whole else None
    return "◆ ".encode() + label[1] + ending if label else found[0]


def with_marks(data: bytes) -> bytes:
    return _LINE.sub(_mark, data)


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
