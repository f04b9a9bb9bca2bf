"""The one way to cut long text: keep its head and tail, and save the whole for `read output://ID`."""

import contextlib
import itertools
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from workbench.core.config.locations import cache_dir
from workbench.core.errors import WorkbenchError
from workbench.core.logs import redact
from workbench.core.plaintext import count

RESULT_LIMIT = 30_000
SAVED_OUTPUTS = 200
LINE_CHARACTERS = 1000
GAP_CHARACTERS = 60


def clip(text: str, limit: int = RESULT_LIMIT, *, around: re.Pattern[str] | None = None) -> str:
    """`text` in about `limit` characters, saying how to read what was left out.

    The lines that `around` matches are kept too, with their surroundings.
    """
    if len(text) <= limit:
        return text
    # Before the cut, which could otherwise leave half a key.
    text = redact(text)
    if around:
        lines = list(map(_shortened, text.split("\n")))
        if marked := [number for number, line in enumerate(lines) if around.search(line)]:
            return _with_gaps(lines, _kept_lines(lines, marked, limit), _where(text))
    head, tail = text[: limit * 2 // 5], text[-(limit * 3 // 5) :]
    if (end := head.rfind("\n")) > len(head) // 2:
        head = head[:end]
    if 0 <= (start := tail.find("\n")) < len(tail) // 2:
        tail = tail[start + 1 :]
    first = head.count("\n") + 2
    last = max(first, text.count("\n") - tail.count("\n"))
    rest = _where(text)(first, last)
    return f"{head}\n[{len(text) - len(head) - len(tail):,} characters cut; {rest}]\n{tail}"


def _shortened(line: str) -> str:
    return line if len(line) <= LINE_CHARACTERS else f"{line[:LINE_CHARACTERS]}…"


def _where(text: str) -> Callable[[int, int], str]:
    try:
        name = _save(text)
    except OSError as error:
        cause = error.strerror
        return lambda first, last: f"they could not be saved: {cause}"
    return lambda first, last: f"read output://{name}:{first}-{last} for them"


def _kept_lines(lines: list[str], marked: list[int], limit: int) -> set[int]:
    """The end and the start, then a little around each marked line, then more while there is room."""
    kept: set[int] = set()
    used = 0

    def keep(numbers: Iterable[int], room: int) -> None:
        nonlocal used
        for number in (each for each in numbers if 0 <= each < len(lines) and each not in kept):
            cost = len(lines[number]) + 1
            if kept.isdisjoint((number - 1, number + 1)):
                cost += GAP_CHARACTERS
            if used + cost > room:
                return
            used += cost
            kept.add(number)

    keep(reversed(range(len(lines))), limit // 5)
    keep(range(len(lines)), limit // 4)
    for before, after in ((2, 8), (8, 30)):
        keep((near for number in marked for near in range(number - before, number + after + 1)), limit)
    keep(reversed(range(len(lines))), min(limit, used + limit // 5))
    return kept


def _with_gaps(lines: list[str], kept: set[int], where: Callable[[int, int], str]) -> str:
    parts: list[str] = []
    for is_kept, group in itertools.groupby(range(len(lines)), kept.__contains__):
        numbers = list(group)
        if is_kept:
            parts += (lines[number] for number in numbers)
        else:
            parts.append(f"[{count(len(numbers), 'line')} cut; {where(numbers[0] + 1, numbers[-1] + 1)}]")
    if len(kept) == len(lines):
        parts.append(f"[Long lines were cut; {where(1, len(lines))}]")
    return "\n".join(parts)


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
