"""The lines of a checkpoint journal. Format 2 adds to format 1, whose lines it reads unchanged."""

import os
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from msgspec import Struct

from workbench.core.checkpoints.states import State, Transition

FORMAT_VERSION = 2


def encode_path(path: Path) -> str:
    """Percent-encoded, as a file's name need not be UTF-8."""
    return quote(os.fsencode(path))


def decode_path(text: str) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(text)))


class Version(Struct, frozen=True, omit_defaults=True):
    """One file's digests before and after. None is an absent file."""

    path: str
    before: str | None
    after: str | None
    mode: int | None
    # Only where it differs from `mode`.
    new_mode: int | None = None

    def transition(self, command: str = "") -> Transition:
        new_mode = self.mode if self.new_mode is None else self.new_mode
        return Transition(
            decode_path(self.path),
            State(self.before, self.mode) if self.before else None,
            State(self.after, new_mode) if self.after else None,
            command,
        )


def versions(transitions: Iterable[Transition]) -> tuple[Version, ...]:
    found = []
    for path, before, after, *_ in transitions:
        mode, new_mode = (state.mode if state else None for state in (before, after))
        digests = (before.digest if before else None, after.digest if after else None)
        found.append(Version(encode_path(path), *digests, mode, None if new_mode == mode else new_mode))
    return tuple(found)


class _Entry(Struct, frozen=True, tag_field="type", tag=str.lower, omit_defaults=True):
    pass


class Format(_Entry, frozen=True):
    version: int


class Began(_Entry, frozen=True):
    """The commit that each root in a git repository was at, before the turn changed anything."""

    turn: int
    heads: dict[str, str]


class Ran(_Entry, frozen=True):
    turn: int
    command: str
    # Why some of its changes may be missing. Format 1 kept none of them.
    caveat: str = "what it changed was not kept"
    # For a command that outlived its call and ended within the turn: its id in `Wrote.background`.
    ended: str = ""


class Changed(_Entry, frozen=True, kw_only=True):
    files: tuple[Version, ...]
    # The folders that were made, and those that were removed.
    folders: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    id: str = ""


class Wrote(Changed, frozen=True):
    turn: int
    command: str = ""
    # Set if it happened between calls, while these commands ran on. It counts only if one of them ended
    # within the turn. A server does not, and what changes beside it is most likely the person's work.
    background: tuple[str, ...] = ()
    # A command that the person started meanwhile, whose work this may be.
    beside: str = ""


class Reverted(Changed, frozen=True):
    """The person took something back. With a `turn`, that was everything from that turn on."""

    title: str
    turn: int | None = None
    # After /rewind: the digest of the conversation's entries that it dropped.
    dropped: str = ""


class Redone(Changed, frozen=True):
    """The latest `Reverted` was itself taken back."""


class Retracted(_Entry, frozen=True):
    """The change with this id failed and was rolled back. In format 1 it was always the last write."""

    id: str = ""


class Undone(_Entry, frozen=True):
    """Format 1: every write so far from this turn on was taken back."""

    turn: int


Entry = Format | Began | Ran | Wrote | Reverted | Redone | Retracted | Undone
