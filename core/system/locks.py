"""Numbered slots in a folder, each of which one workbench uses at a time."""

import fcntl
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import IO


def claim_slot(folder: Path, preferred: Iterable[str] = ()) -> tuple[str, IO[bytes]]:
    """The name of the first free slot, and its lock. It is ours while that file is open."""
    names = itertools.chain(preferred, map(str, itertools.count(1)))
    while True:
        name = next(names)
        lock = (folder / f"{name}.lock").open("wb")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
        else:
            return name, lock
