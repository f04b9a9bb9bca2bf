"""Files whose newest text is in an outside editor, and not on disk."""

import contextlib
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path

Fetch = Callable[[Path], Awaitable[bytes | None]]

_editor: ContextVar[tuple[Fetch, dict[Path, bytes | None]] | None] = ContextVar("editor", default=None)


@contextlib.contextmanager
def from_editor(fetch: Fetch) -> Iterator[None]:
    """It holds for the tasks that start meanwhile too. `fetch` gives None for a file that is saved."""
    token = _editor.set((fetch, {}))
    try:
        yield
    finally:
        _editor.reset(token)


async def refresh(paths: Iterable[Path]) -> None:
    if editor := _editor.get():
        fetch, held = editor
        for path in paths:
            held[path] = await fetch(path)


def content(path: Path) -> bytes | None:
    """As of the last `refresh` of that path."""
    editor = _editor.get()
    return editor[1].get(path) if editor else None
