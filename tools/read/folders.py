"""A folder's entries."""

import os
from itertools import islice
from pathlib import Path

from workbench.core.plaintext import count, one_line
from workbench.core.reading.lines import prose
from workbench.core.reading.page import Page
from workbench.core.workspace.textfile import show_size

MAX_ENTRIES = 100_000


def read(path: Path, name: str, suffix: str) -> Page:
    with os.scandir(path) as scan:
        entries = sorted(islice(scan, MAX_ENTRIES), key=lambda entry: (not os.path.isdir(entry), entry.name))
    rows = [one_line(_describe(entry), 600) for entry in entries] or [f"{name} is an empty folder."]
    if len(entries) == MAX_ENTRIES:
        rows.insert(0, f"[Only {MAX_ENTRIES:,} entries are listed. Use find with a glob.]")
    return Page(prose(name, "\n".join(rows), suffix).text, count(len(entries), "entry", "entries"))


def _describe(entry: os.DirEntry[str]) -> str:
    try:
        if entry.is_symlink():
            return f"{entry.name} -> {os.readlink(entry)}"
        if entry.is_dir():
            return f"{entry.name}/"
        return f"{entry.name} ({show_size(entry.stat().st_size) if entry.is_file() else 'special file'})"
    except OSError:
        return entry.name
