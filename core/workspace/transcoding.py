"""UTF-8 copies of the text files that ripgrep would misread, so that `search` sees what `read` shows."""

import contextlib
import io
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

# For ripgrep: a NUL, a CR that ends a line by itself, or bytes that are not UTF-8.
SURVEY = (
    "--files-with-matches",
    "--null",
    "--text",
    r"--regexp=(?-u)\x00|\r[^\n]|[\xC0\xC1\xF5-\xFF]|[\xC2-\xF4](?:[^\x80-\xBF]|$)"
    r"|(?:^|[\x00-\x7F]|[\xC2-\xDF][\x80-\xBF])[\x80-\xBF]|[\xE0-\xF4][\x80-\xBF](?:[^\x80-\xBF]|$)",
)


def copy_as_utf8(
    folder: Path, names: Iterable[str], only_if_wide: set[str], target: Path
) -> tuple[list[str], int]:
    """Copies are numbered as in the list that this gives. Also gives how many files there was no time for.

    Binary files are left out, and so is each of `only_if_wide` whose ASCII ripgrep can read by itself.
    """
    copied: list[str] = []
    waiting, deadline = list(names), time.monotonic() + SECONDS
    while waiting and time.monotonic() < deadline:
        name = waiting.pop()
        with contextlib.suppress(OSError, WorkbenchError), textfile.open_regular(folder / name) as file:
            head, status = file.read(HEAD_BYTES), (folder / name).stat()
            if not (_may_be_text(head) if b"\0" in head else name not in only_if_wide):
                continue
            if found := _encoding(folder / name, status.st_mtime_ns, status.st_size):
                file.seek(len(found[1]))
                with open(target / str(len(copied)), "w", encoding="utf-8") as copy:
                    shutil.copyfileobj(io.TextIOWrapper(file, found[0], "replace"), copy)
                copied.append(name)
    return copied, len(waiting)


def _may_be_text(head: bytes) -> bool:
    """Rules out nearly every binary file, far faster than `sniff` does."""
    for encoding in ("utf-8", "utf-16-le", "utf-16-be", "utf-32"):
        text = head.decode(encoding, "replace")[:-1]
        if "\ufffd" not in text and text.count("\0") <= max(1, len(text) // 100):
            return True
    return False


@lru_cache(maxsize=20_000)
def _encoding(path: Path, _modified: int, _size: int) -> tuple[str, bytes] | None:
    with textfile.open_regular(path) as file:
        return sniff(file.read(textfile.MAX_TEXT_BYTES))
