"""Skips the part of a flood of output that would scroll out of the emulator's history before it is drawn."""

import re
from collections.abc import Callable

FLOOD_BYTES = 16 * 1024
MOST_HELD_BYTES = 8 << 20
_COLOUR = re.compile(rb"\x1b\[[\d;:]*+m")
_UNFINISHED = re.compile(rb"\x1b(?:\[[\d;:]{0,60})?\Z")
# Any sequence but one that sets a colour or erases in the line.
_OTHER_SEQUENCE = re.compile(rb"\x1b(?!\[[\d;:]*+[mK])")


def _is_plain(data: bytes) -> bool:
    """Whether it changes nothing for good but the colour. A bell ends a sequence; the others shift fonts."""
    if any(sign in data for sign in (b"\a", b"\x0e", b"\x0f")):
        return False
    return b"\x1b" not in data or not _OTHER_SEQUENCE.search(data)


def _colours_after(data: bytes) -> bytes:
    """Sequences that leave the same colours set as `data` does: the last use of each."""
    if b"\x1b" not in data:
        return b""
    found = _COLOUR.findall(data, max(data.rfind(b"\x1b[0m"), 0))
    return b"".join(reversed(dict.fromkeys(reversed(found))))


class Backlog:
    def __init__(self, feed: Callable[[bytes], None], lines_kept: int) -> None:
        self._feed, self._lines_kept = feed, lines_kept
        self._chunks: list[bytes] = []
        self._bytes = 0
        self._flooding = False
        self._unfinished = b""

    def add(self, data: bytes) -> None:
        data, self._unfinished = self._unfinished + data, b""
        if unfinished := _UNFINISHED.search(data, max(len(data) - 64, 0)):
            data, self._unfinished = data[: unfinished.start()], unfinished[0]
        is_plain = _is_plain(data)
        if is_plain and self._flooding:
            self._chunks.append(data)
            self._bytes += len(data)
            self._flooding = len(data) >= FLOOD_BYTES or len(self._chunks) > 1
            if self._bytes > MOST_HELD_BYTES and not (self._shed() and self._bytes < MOST_HELD_BYTES // 2):
                self.catch_up()
        else:
            # The first plain chunk is fed too, since it may finish a sequence that came before it.
            self.catch_up()
            self._feed(data)
            self._flooding = is_plain and len(data) >= FLOOD_BYTES

    def _holding(self, lines: int) -> int | None:
        """The last chunk from which on more than so many lines are held."""
        for index in reversed(range(len(self._chunks))):
            if (lines := lines - self._chunks[index].count(b"\n")) < 0:
                return index
        return None

    def _shed(self) -> bool:
        """Drop what cannot stay in the history. True if the rest is enough to fill it."""
        if (first := self._holding(self._lines_kept)) is None:
            return False
        if first:
            self._chunks[:first] = [_colours_after(b"".join(self._chunks[:first]))]
        self._bytes = sum(map(len, self._chunks))
        return True

    def glimpse(self, rows: int) -> None:
        """Make the screen right, if not the history: what is held will push all of it out once fed."""
        if self._shed():
            earlier, *lines = (held := b"".join(self._chunks)).rsplit(b"\n", rows + 1)
            self._feed(b"\r\n" + _colours_after(earlier) + b"\n".join(lines))
            if b"\x1b" in held:
                # The colours of the last line must not reach back to the first.
                self._feed(b"\x1b[0m")
        else:
            self.catch_up()

    def catch_up(self) -> None:
        self._shed()
        chunks, self._chunks, self._bytes = self._chunks, [], 0
        for chunk in chunks:
            self._feed(chunk)
