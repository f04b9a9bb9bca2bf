"""The one way to cut long text: keep its head and tail, and save the whole for `read output://ID`."""

import contextlib
import os
import re
from pathlib import Path

from workbench.core.config.locations import cache_dir
from workbench.core.errors import WorkbenchError
from workbench.core.logs import redact

RESULT_LIMIT = 30_000
SAVED_OUTPUTS = 200


def clip(text: str, limit: int = RESULT_LIMIT) -> str:
    """`text` in about `limit` characters, saying how to read what was left out."""
    if len(text) <= limit:
        return text
    # Before the cut, which could otherwise leave half a key.
    text = redact(text)
    head, tail = text[: limit * 2 // 5], text[-(limit * 3 // 5) :]
    if (end := head.rfind("\n")) > len(head) // 2:
        head = head[:end]
    if 0 <= (start := tail.find("\n")) < len(tail) // 2:
        tail = tail[start + 1 :]
    first = head.count("\n") + 2
    last = max(first, text.count("\n") - tail.count("\n"))
    try:
        rest = f"read output://{_save(text)}:{first}-{last} for them"
    except OSError as error:
        rest = f"they could not be saved: {error.strerror}"
    return f"{head}\n[{len(text) - len(head) - len(tail):,} characters cut; {rest}]\n{tail}"


def _save(text: str) -> str:
    folder = cache_dir("outputs")
    name = os.urandom(4).hex()
    (folder / name).write_text(text, encoding="utf-8", errors="replace", newline="")
    with contextlib.suppress(FileNotFoundError):
        for old in sorted(folder.iterdir(), key=os.path.getmtime)[:-SAVED_OUTPUTS]:
            old.unlink()
    return name


def saved_output(name: str) -> Path:
    path = cache_dir("outputs") / name
    if not re.fullmatch("[0-9a-f]{8}", name) or not path.is_file():
        raise WorkbenchError(f"There is no output://{name}. Only the last {SAVED_OUTPUTS} are kept.")
    return path
