"""Letting the code around a tool call see, and stop, the writes that the call makes."""

import contextlib
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Protocol

from workbench.core.workspace.changes import Change


class Reviewer(Protocol):
    def previewed(self, changes: Sequence[Change]) -> None:
        """Called, perhaps in a thread, with the changes of a diff that is only shown."""

    async def check(self, changes: Sequence[Change]) -> None:
        """Called before a write, and may raise to stop it."""


# The innermost first.
reviewers: ContextVar[tuple[Reviewer, ...]] = ContextVar("reviewers", default=())


@contextlib.contextmanager
def reviewed_by(reviewer: Reviewer) -> Iterator[None]:
    """It takes the place of an outer one of its class, as a subagent's call does that of the `task`."""
    others = (each for each in reviewers.get() if type(each) is not type(reviewer))
    token = reviewers.set((reviewer, *others))
    try:
        yield
    finally:
        reviewers.reset(token)
