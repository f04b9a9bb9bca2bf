"""What a path holds at one moment, and its change from one moment to the next."""

import hashlib
import os
import stat
from pathlib import Path
from typing import NamedTuple

from workbench.core.errors import WorkbenchError
from workbench.core.workspace import textfile
from workbench.core.workspace.names import is_taken

MAX_COMPARED_BYTES = 256_000_000
# Starts the stand-in digest of content that was not kept. The reason follows, then a colon.
UNKEPT = "?"


class State(NamedTuple):
    """A file or a symbolic link. None stands for a path that holds nothing."""

    digest: str
    # The permission bits, or S_IFLNK for a link, whose content is its target. None if not known.
    mode: int | None = None

    @property
    def is_link(self) -> bool:
        return self.mode == stat.S_IFLNK

    @property
    def why_unkept(self) -> str:
        return self.digest[1:].partition(":")[0] if self.digest.startswith(UNKEPT) else ""


class Transition(NamedTuple):
    path: Path
    before: State | None
    after: State | None
    # The command during which it happened. Empty for a file tool's write.
    command: str = ""
    moved_from: Path | None = None


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def mode_of(status: os.stat_result) -> int:
    return stat.S_IFLNK if stat.S_ISLNK(status.st_mode) else stat.S_IMODE(status.st_mode)


def same_content(one: State | None, other: State | None) -> bool:
    if one is None or other is None:
        return one is other
    return (one.digest, one.is_link) == (other.digest, other.is_link)


def same(one: State | None, other: State | None) -> bool:
    modes = {state.mode for state in (one, other) if state and state.mode is not None}
    return same_content(one, other) and len(modes) < 2


def read_path(path: Path, name: str = "") -> tuple[State | None, bytes | None]:
    """Follows no link. Raises for a folder, a special file, or one that cannot be read."""
    return (None, None) if os.path.lexists(path) and not is_taken(path) else read_listed(path, name)


def read_listed(path: Path, name: str = "") -> tuple[State | None, bytes | None]:
    """The same for a path that is spelled as its folders list it."""
    try:
        status = path.lstat()
        if stat.S_ISLNK(status.st_mode):
            data = os.readlink(os.fsencode(path))
        else:
            data = textfile.read_bytes(path, name, MAX_COMPARED_BYTES)
    except (FileNotFoundError, NotADirectoryError):
        return None, None
    except OSError as error:
        raise WorkbenchError(f"Cannot read {name or path}: {error.strerror}.") from None
    return State(digest_of(data), mode_of(status)), data
