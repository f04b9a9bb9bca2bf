"""UTF-8 copies of the text files that ripgrep would misread, so that `search` sees what `read` shows."""

import codecs
import contextlib
import io
import os
import shutil
import time
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.workspace import textfile
from workbench.core.workspace.encodings import sniff

SECONDS = 10
HEAD_BYTES = 8192
_NUL_OR_LONE_CR = r"\x00|\r[^\n]"
_NOT_UTF8 = (
    r"[\xC0\xC1\xF5-\xFF]|[\xC2-\xF4](?:[^\x80-\xBF]|$)"
    r"|(?:^|[\x00-\x7F]|[\xC2-\xDF][\x80-\xBF])[\x80-\xBF]|[\xE0-\xF4][\x80-\xBF](?:[^\x80-\xBF]|$)"
)
_DECODERS = [codecs.getincrementaldecoder(name) for name in ("utf-8", "utf-16-le", "utf-16-be", "utf-32")]


def survey(*, for_ascii: bool) -> list[str]:
    """ripgrep's options that list the files to decode. It finds ASCII in a legacy encoding by itself."""
    signs = _NUL_OR_LONE_CR if for_ascii else f"{_NUL_OR_LONE_CR}|{_NOT_UTF8}"
    return ["--files-with-matches", "--null", "--text", f"--regexp=(?-u){signs}"]


def copy_as_utf8(folder: Path, names: Iterable[str], target: Path) -> tuple[list[str], int]:
    """Copies are numbered as in the list that this gives. Also gives how many files there was no time for.

    Binary files are left out.
    """
    copied: list[str] = []
    waiting, deadline = list(names), time.monotonic() + SECONDS
    while waiting and time.monotonic() < deadline:
        name = waiting.pop()
        with contextlib.suppress(OSError, WorkbenchError):
            if _may_be_text(f"{folder}/{name}") and _copy(folder / name, target / str(len(copied))):
                copied.append(name)
    return copied, len(waiting)


def _may_be_text(path: str) -> bool:
    """Rules out nearly every binary file, far faster than `sniff` does. A project may have thousands."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        head = os.read(descriptor, HEAD_BYTES)
    finally:
        os.close(descriptor)
    if b"\0" not in head:
        return True
    for decoder in _DECODERS:
        try:
            text = decoder().decode(head)
        except UnicodeError:
            continue
        if text.count("\0") <= max(1, len(text) // 100):
            return True
    return False


def _copy(path: Path, target: Path) -> bool:
    status = path.stat()
    if not (found := _encoding(path, status.st_mtime_ns, status.st_size)):
        return False
    encoding, bom = found
    with textfile.open_regular(path) as file, target.open("w", encoding="utf-8") as copy:
        file.seek(len(bom))
        shutil.copyfileobj(io.TextIOWrapper(file, encoding, "replace"), copy)
    return True


@lru_cache(maxsize=20_000)
def _encoding(path: Path, _modified: int, _size: int) -> tuple[str, bytes] | None:
    with textfile.open_regular(path) as file:
        return sniff(file.read(textfile.MAX_TEXT_BYTES))
