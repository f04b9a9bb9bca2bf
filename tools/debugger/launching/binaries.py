"""Recognises Go and Rust executables by their contents."""

import mmap
from pathlib import Path


def holds(path: Path, marker: bytes) -> bool:
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return data.find(marker) >= 0
    except (OSError, ValueError):
        return False


def is_go_binary(path: Path) -> bool:
    return holds(path, b"\xff Go buildinf:")


def is_rust_binary(path: Path) -> bool:
    return holds(path, b"rust_panic")
