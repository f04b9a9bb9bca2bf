"""The project's source files that hold a word, for finding a function by its name."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from workbench.core.probes.capture.project_frames import BORROWED_FOLDERS

FILE_BYTES = 2 << 20
SEARCHED_FILES = 20_000


def files_holding(
    folders: Sequence[Path], suffixes: tuple[str, ...], word: str
) -> Iterator[tuple[Path, bytes]]:
    for path in _sources(folders, suffixes):
        try:
            data = path.read_bytes() if path.is_file() and path.stat().st_size <= FILE_BYTES else b""
        except OSError:
            continue
        if word.encode() in data:
            yield path, data


def _sources(folders: Sequence[Path], suffixes: tuple[str, ...]) -> Iterator[Path]:
    seen: set[Path] = set()
    for root in folders:
        for folder, inner, names in os.walk(root):
            inner[:] = [each for each in inner if each not in BORROWED_FOLDERS and each[0] != "."]
            for path in (Path(folder, name) for name in names if name.endswith(suffixes)):
                if len(seen) == SEARCHED_FILES:
                    return
                if path not in seen:
                    seen.add(path)
                    yield path
