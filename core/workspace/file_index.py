"""Finding a file by part of its name. A search takes 2 ms at a time, however large the project."""

import asyncio
import contextlib
import re
import time
from collections.abc import Callable, Iterator

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.events import FilesWritten, RootsChanged
from workbench.core.workspace.listing import list_files

MOST_FOUND = 30
CHUNK_NAMES = 1000
SLICE_SECONDS = 0.002
# The list is made anew when it is this old, or older where making it is slow.
FRESH_SECONDS = 2
FRESH_FOR_LOAD_TIMES = 100

# Names, and the same in lower case on one line each.
Chunk = tuple[list[str], str]


def _chunks(names: list[str]) -> list[Chunk]:
    names = sorted((name for name in names if "\n" not in name), key=lambda name: name.count("/"))
    groups = (names[start : start + CHUNK_NAMES] for start in range(0, len(names), CHUNK_NAMES))
    return [(group, "\n".join(group).lower() + "\n") for group in groups]


def _passes(typed: str) -> list[tuple[str, list[str]]]:
    """Best first: in the file's own name, anywhere in its path, then letter by letter.

    Each pattern comes with what a chunk must hold, which is far quicker to rule out.
    """
    text, letters = re.escape(typed), [re.escape(letter) for letter in typed]
    loose = "".join(letters[:1]) + "".join(f"[^\n{letter}]*+{letter}" for letter in letters[1:])
    exact = [*typed, typed]
    passes = [(f"{text}[^/\n]*\n", exact), (f"{text}.*\n", exact), (f"{loose}.*\n", [*typed])]
    return passes if typed else [(".*\n", [])]


class FileIndex:
    scope = "workspace"

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._chunks: list[Chunk] = []
        self._stale_at = 0.0
        self._loading: asyncio.Task[None] | None = None
        self._typed: str | None = None
        self._found: dict[str, None] = {}
        self._steps: Iterator[None] = iter(())
        self._on_more: Callable[[], None] = lambda: None
        self._resuming: asyncio.Handle | None = None
        bench.bus.subscribe(RootsChanged, lambda _: self._expire())
        bench.bus.subscribe(FilesWritten, lambda _: self._expire())

    def _expire(self) -> None:
        self._stale_at = 0

    def refresh(self) -> "asyncio.Task[None]":
        if self._loading is None or (self._loading.done() and time.monotonic() > self._stale_at):
            self._loading = asyncio.create_task(self._load())
        return self._loading

    async def _load(self) -> None:
        started = time.monotonic()
        with contextlib.suppress(WorkbenchError, OSError):
            self._chunks = await asyncio.to_thread(_chunks, await list_files(self._bench))
        now = time.monotonic()
        self._stale_at, self._typed = now + max(FRESH_SECONDS, (now - started) * FRESH_FOR_LOAD_TIMES), None
        self._on_more()

    def search(self, typed: str, on_more: Callable[[], None]) -> list[str]:
        """The matches so far. `on_more` is called when asking again would give more."""
        self._on_more = on_more
        self.refresh()
        if typed != self._typed:
            self._typed, self._found = typed, {}
            self._steps = self._scan(typed.lower().removeprefix("./"))
            self._advance()
        return list(self._found)

    def _scan(self, typed: str) -> Iterator[None]:
        for pattern, needed in _passes(typed):
            for names, lines in self._chunks:
                if all(map(lines.__contains__, needed)):
                    for match in re.finditer(pattern, lines):
                        self._found[names[lines.count("\n", 0, match.start())]] = None
                        if len(self._found) >= MOST_FOUND:
                            return
                yield

    def _advance(self) -> None:
        if self._resuming:
            self._resuming.cancel()
        deadline = time.monotonic() + SLICE_SECONDS
        for _ in self._steps:
            if time.monotonic() > deadline:
                self._resuming = asyncio.get_running_loop().call_later(SLICE_SECONDS, self._resume)
                return

    def _resume(self) -> None:
        before = len(self._found)
        self._advance()
        if len(self._found) > before:
            self._on_more()

    async def aclose(self) -> None:
        for pending in (self._loading, self._resuming):
            if pending:
                pending.cancel()
