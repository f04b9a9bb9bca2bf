"""The sandbox of the running tool call. Its approval decides, so a later change of mode cannot undo that."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING

from workbench.core.processes.launch import Launch

if TYPE_CHECKING:
    from workbench.core.sandbox.service import Sandbox

_current: ContextVar["Sandbox | None"] = ContextVar("sandbox", default=None)


@contextlib.contextmanager
def inside(sandbox: "Sandbox | None") -> Iterator[None]:
    token = _current.set(sandbox)
    try:
        yield
    finally:
        _current.reset(token)


def current_sandbox() -> "Sandbox | None":
    return _current.get()


async def confined(launch: Launch) -> Launch:
    """Every launch of the agent's or the project's code goes through here."""
    sandbox = _current.get()
    return await sandbox.wrap(launch) if sandbox else launch
