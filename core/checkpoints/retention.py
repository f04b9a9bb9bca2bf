"""Keeping what Workbench stores within bounds. Conversations and journals are never deleted."""

import contextlib
import fcntl
import os
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from workbench.core.checkpoints.entries import Changed, Reverted
from workbench.core.checkpoints.journal import Checkpoints
from workbench.core.config.locations import cache_dir, state_dir, state_path
from workbench.core.errors import WorkbenchError

CAP_BYTES = 1_000_000_000
DAY = 86_400
CACHE_DAYS = 30
PROFILE_DAYS = 90


def _stored() -> list[tuple[float, int, Path]]:
    """Each compressed version with its last use and size, oldest first. Format 1 has none."""
    found = []
    for path in state_path("checkpoints").glob("*/*.gz"):
        with contextlib.suppress(OSError):
            status = path.stat()
            found.append((status.st_mtime, status.st_size, path))
    return sorted(found)


def stored_bytes() -> int:
    return sum(size for _, size, _ in _stored())


def _digests(changes: Iterable[Changed]) -> set[str | None]:
    return {digest for change in changes for file in change.files for digest in (file.before, file.after)}


def _spared(checkpoints: Checkpoints) -> tuple[set[str | None], float]:
    """What a conversation's /undo and /redo need, and when versions become too new to be in its journal."""
    try:
        written = checkpoints.path.stat().st_mtime
        history = checkpoints.history()
    except FileNotFoundError:
        return set(), time.time() - DAY
    except (OSError, WorkbenchError):
        return set(), 0
    undos: list[Reverted] = [entry for entry, _ in history.redoable]
    last = history.writes(history.last_turn() or 0)
    spared = _digests([*last, *undos]) | {entry.dropped for entry in undos}
    return spared, max(written, time.time() - DAY)


def enforce_cap() -> None:
    stored = _stored()
    excess = sum(size for _, size, _ in stored) - CAP_BYTES
    spared: dict[str, tuple[set[str | None], float]] = {}
    for used, size, path in stored:
        if excess <= 0:
            return
        if (name := path.parent.name) not in spared:
            spared[name] = _spared(Checkpoints(name))
        digests, newest = spared[name]
        if path.stem not in digests and used <= newest:
            path.unlink(missing_ok=True)
            excess -= size


def clean_by_age() -> None:
    """Delete the caches and browser profiles that have long been unused. It looks once a day."""
    with contextlib.suppress(OSError):
        stamp = state_dir() / "cleaned"
        if stamp.exists() and stamp.stat().st_mtime > time.time() - DAY:
            return
        stamp.touch()
        for paths, days in (
            (cache_dir().glob("*/*"), CACHE_DAYS),
            (state_path("browser").glob("*"), PROFILE_DAYS),
        ):
            for path in list(paths):
                with contextlib.suppress(OSError):
                    _delete_if_unused(path, time.time() - days * DAY)


def _delete_if_unused(path: Path, since: float) -> None:
    if path.lstat().st_mtime > since:
        return
    if path.is_symlink() or not path.is_dir():
        path.unlink()
        return
    for folder, _, names in os.walk(path):
        if any(os.lstat(os.path.join(folder, name)).st_mtime > since for name in names):
            return
    with contextlib.ExitStack() as locks:
        # Raises if a workbench has it open.
        for lock in path.glob("*.lock"):
            fcntl.flock(locks.enter_context(lock.open("rb")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        shutil.rmtree(path)
