"""Closes denied paths to the running tool call, at the places where files are opened and listed."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path

from workbench.core.errors import WorkbenchError

# Gives the rule that denies reading a path, or "".
Check = Callable[[Path], str]

_check: ContextVar[Check | None] = ContextVar("closed_paths", default=None)


@contextlib.contextmanager
def closing(check: Check | None) -> Iterator[None]:
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def any_closed() -> bool:
    return _check.get() is not None


def is_closed(path: Path) -> bool:
    check = _check.get()
    return bool(check and check(path))


def require_open(path: Path, name: str) -> None:
    if (check := _check.get()) and (rule := check(path)):
        raise WorkbenchError(f"Refused: the user's rule {rule} denies reading {name}.")
