"""Finds the files that contain a word: to open them for a server, and to check its answer."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from workbench.core.processes.children import Processes
from workbench.core.workspace.listing import ripgrep


def only_files(endings: Iterable[str]) -> list[str]:
    """ripgrep options. A type, unlike a glob, does not bring ignored files back."""
    globs = (f"*{ending}" if ending.startswith(".") else ending for ending in endings)
    return [*(f"--type-add=wanted:{glob}" for glob in globs), "--type=wanted"]


async def files_with(
    processes: Processes,
    words: Iterable[str],
    folders: Sequence[Path],
    extensions: Iterable[str],
    loosely: bool = False,
) -> list[Path]:
    options = [
        "--files-with-matches",
        "--null",
        "--fixed-strings",
        "--ignore-case" if loosely else "--word-regexp",
        *only_files(extensions),
    ]
    options += (f"--regexp={word}" for word in words)
    names: set[bytes] = set()
    for folder in folders:
        found = await processes.run([*ripgrep(folder), *options, "--", str(folder)])
        names.update(found.stdout.split(b"\0")[:-1])
    return [Path(os.fsdecode(name)) for name in sorted(names)]
