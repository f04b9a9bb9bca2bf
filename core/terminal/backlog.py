"""Sparing the emulator the part of a flood that would scroll out of its history before anyone looked."""

from collections import deque
from collections.abc import Callable

FLOOD_BYTES = 16 * 1024
MOST_HELD_BYTES = 4 << 20
# These can change the terminal's state for good: escape, bell (it ends a sequence), shift out and in.
_LASTING = (b"\x1b", b"\a", b"\x0e", b"\x0f")


class Backlog:
    def __init__(self, feed: Callable[[bytes], None], lines_kept: int) -> None:
        self._feed, self._lines_kept = feed, lines_kept
        self._chunks: deque[tuple[bytes, int]] = deque()
        self._lines = self._bytes = 0

    def add(self, data: bytes) -> None:
        if any(sign in data for sign in _LASTING) or not (self._chunks or len(data) >= FLOOD_BYTES):
            self.catch_up()
            self._feed(data)
            return
        self._chunks.append((data, lines := data.count(b"\n")))
        self._lines += lines
        self._bytes += len(data)
        # The first chunk stays, since it may finish a sequence that came before it.
        while (
            len(self._chunks) > 2 and self._lines - self._chunks[0][1] - self._chunks[1][1] > self._lines_kept
        ):
            dropped, lines = self._chunks[1]
            del self._chunks[1]
            self._lines -= lines
            self._bytes -= len(dropped)
        if self._bytes > MOST_HELD_BYTES:
            self.catch_up()

    def glimpse(self, rows: int) -> None:
        """Make the screen right, if not the history: what is held will push all of it out once fed."""
        if len(self._chunks) < 3 or self._lines - self._chunks[0][1] <= self._lines_kept:
            self.catch_up()
            return
        self._feed(self._chunks[0][0])
        self._lines -= self._chunks[0][1]
        self._bytes -= len(self._chunks[0][0])
        self._chunks[0] = (b"", 0)
        tail = b""
        for chunk, _ in reversed(self._chunks):
            tail = chunk + tail
            if len(lines := tail.rsplit(b"\n", rows + 1)) > rows + 1:
                self._feed(b"\r\n" + b"\n".join(lines[1:]))
                break

    def catch_up(self) -> None:
        while self._chunks:
            self._feed(self._chunks.popleft()[0])
        self._lines = self._bytes = 0
