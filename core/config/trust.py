"""Which folders the user has trusted to configure Workbench and to start programs."""

import os
from pathlib import Path

from workbench.core.config.locations import name_for, state_dir


def _record(folder: Path) -> Path:
    return state_dir("trust") / name_for(folder, 24)


def recorded_trust(folder: Path) -> bool | None:
    """What the user answered for this folder, or None if they were never asked."""
    try:
        return _record(folder).read_bytes().startswith(b"yes")
    except OSError:
        return None


def record_trust(folder: Path, trusted: bool) -> None:
    _record(folder).write_bytes((b"yes " if trusted else b"no ") + os.fsencode(folder) + b"\n")
