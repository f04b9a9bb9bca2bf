"""Skips the part of a flood of output that would scroll out of the emulator's history before it is drawn."""

from collections.abc import Callable

FLOOD_BYTES = 16 * 1024
MOST_HELD_BYTES = 8 << 20
# These can change the terminal's state for good: escape, bell (it ends a sequence), shift out and in.
_LASTING = (b"\x1b", b"\a", b"\x0e", b"\x0f")


class Backlog:
    def __init__(self, feed: Callable[[bytes], None], lines_kept: int) -> None:
        self._feed, self._lines_kept = feed, lines_kept
        self._chunks: list[bytes] = []
        self._bytes = 0
        self._flooding = False

    def add(self, data: bytes) -> None:
        is_plain = not any(sign in data for sign in _LASTING)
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
        del self._chunks[:first]
        self._bytes = sum(map(len, self._chunks))
        return True

    def glimpse(self, rows: int) -> None:
        """Make the screen right, if not the history: what is held will push all of it out once fed."""
        if self._shed():
            tail = b"".join(self._chunks[self._holding(rows) :])
            self._feed(b"\r\n" + b"\n".join(tail.rsplit(b"\n", rows + 1)[1:]))
        else:
            self.catch_up()

    def catch_up(self) -> None:
        self._shed()
        chunks, self._chunks, self._bytes = self._chunks, [], 0
        for chunk in chunks:
            self._feed(chunk)
