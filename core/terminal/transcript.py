"""A command's output as clean text for the model: the start and the end of it, in bounded memory."""

import re

from workbench.core.terminal.emulation.emulator import emulator_class

HEAD_BYTES = 256 * 1024
TAIL_BYTES = 768 * 1024

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P_^X][^\a\x1b]*(?:\a|\x1b\\)?|[ -/]*[0-~])")
_LINE_START = re.compile(r"\x1b\[[01]?G")
_MOVES_UP = re.compile(rb"\x1b(?:\[\d*[AF]|\[\d+;\d+H|[8M])")
_ERASED = re.compile("[^\n\b]\b")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f]")


def clean(data: bytes, size: tuple[int, int]) -> str:
    """What a person would see: no colour codes, and only the last state of a progress bar."""
    if _MOVES_UP.search(data):
        emulator = emulator_class()(*size, lambda reply: None)
        emulator.feed(data)
        text = emulator.contents()
        emulator.close()
        return text
    # Without an emulator where possible, since one would turn tabs into spaces.
    text = _ESCAPE.sub("", _LINE_START.sub("\r", data.decode(errors="replace"))).replace("\r\n", "\n")
    if "\r" in text:
        text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    for _ in range(20 if "\b" in text else 0):
        text = _ERASED.sub("", text)
    return _CONTROL.sub("", text)


class Transcript:
    def __init__(self) -> None:
        self.size = 0
        self._head = bytearray()
        self._tail = bytearray()

    def add(self, data: bytes) -> None:
        self.size += len(data)
        room = HEAD_BYTES - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[:-TAIL_BYTES]

    def text(self, screen: tuple[int, int], since: int = 0) -> str:
        tail_start = self.size - len(self._tail)
        head, tail = bytes(self._head[since:]), bytes(self._tail[max(0, since - tail_start) :])
        lost = tail_start - max(since, len(self._head))
        if lost <= 0:
            return clean(head + tail, screen)
        return f"{clean(head, screen)}\n[{lost:,} bytes of output were not kept]\n{clean(tail, screen)}"
