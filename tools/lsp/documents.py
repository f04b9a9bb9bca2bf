"""Files as a language server sees them: URIs, UTF-16 columns, and text edits."""

import os
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import encodable, one_line
from workbench.core.workspace import closed_paths, textfile

Json = dict[str, Any]
Stamp = tuple[int, int, int]

# Starts the stand-in diagnostic of a file that a server gave no verdict on.
NOT_CHECKED = "Not checked: "
MAX_SOURCE_BYTES = 4_000_000
NEARBY_LINES = 3


class Declined(WorkbenchError):
    """The server answered with an error of its own."""


def stamp_of(path: str | Path) -> Stamp | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ctime_ns, found.st_size, found.st_ino


@lru_cache(maxsize=4096)
def path_of(uri: str) -> Path:
    """A URI that names no file (a class in a jar, say) comes back as a path that does not exist."""
    parts = urlsplit(uri)
    return Path(
        os.path.realpath(os.fsdecode(unquote_to_bytes(parts.path))) if parts.scheme == "file" else uri
    )


def server_text(text: str) -> str:
    """Every server gets LF alone, so that all count lines alike."""
    return encodable(textfile.with_lf(text) if "\r" in text else text)


def read_source(path: Path, name: str = "") -> str:
    return server_text(textfile.load(path, name, MAX_SOURCE_BYTES).text)


def is_plain_utf8(path: Path) -> bool:
    try:
        return not path.read_bytes().decode().startswith("\ufeff")
    except UnicodeDecodeError:
        return False
    except OSError:
        return True


def lines_of(path: Path) -> Sequence[str]:
    """Without their ends. Empty for a file that cannot be read."""
    return () if closed_paths.is_closed(path) else _lines(path, stamp_of(path))


@lru_cache(maxsize=256)
def _lines(path: Path, _stamp: Stamp | None) -> Sequence[str]:
    try:
        return read_source(path).split("\n")
    except WorkbenchError:
        return ()


def line_at(lines: Sequence[str], index: int) -> str:
    return lines[index] if 0 <= index < len(lines) else ""


def to_units(line: str, column: int) -> int:
    return column if line.isascii() else column + sum(each > "\uffff" for each in line[:column])


def to_column(line: str, units: int) -> int:
    if line.isascii():
        return min(units, len(line))
    for column, each in enumerate(line):
        if units <= 0:
            return column
        units -= 2 if each > "\uffff" else 1
    return len(line)


def word_pattern(word: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w$]){re.escape(word)}(?!\w)" if re.match(r"\w", word) else re.escape(word))


def require_line(lines: Sequence[str], line: int, name: str) -> None:
    if line > len(lines):
        last = len(lines) if lines and lines[-1] else len(lines) - 1
        raise WorkbenchError(f"{name} has no line {line}: it ends at line {max(last, 0)}.")


def find_symbol(lines: Sequence[str], line: int, symbol: str, name: str) -> list[tuple[int, str]]:
    """Each (column, word) that `symbol` may mean. `a.b` is the `b` after `a.`, and `x#2` the second x."""
    require_line(lines, line, name)
    numbered = re.fullmatch(r"(.+)#(\d{1,6})", symbol)
    wanted = (numbered[1] if numbered else symbol).strip().removesuffix("()")
    word = re.split(r"\.|::|->", wanted)[-1] or wanted
    text = lines[line - 1]
    found = list(word_pattern(wanted).finditer(text)) or list(word_pattern(word).finditer(text))
    if numbered:
        found = found[max(int(numbered[2]), 1) - 1 :][:1]
    if found and word:
        return [(match.end() - len(word), word) for match in found]
    pattern = word_pattern(word)
    elsewhere = [number for number, each in enumerate(lines, 1) if pattern.search(each)]
    nearest = sorted(sorted(elsewhere, key=lambda number: abs(number - line))[:NEARBY_LINES])
    hint = f"It is on line {', '.join(map(str, nearest))}." if nearest else "It is nowhere in that file."
    raise WorkbenchError(f"{symbol} is not on {name}:{line}, which reads `{one_line(text)}`. {hint}")


def apply_edits(text: str, edits: Sequence[Json], newline: str = "\n") -> str:
    """LSP text edits on text with any line ends. Only the edited spans change."""
    lines = textfile.split_lines(text)
    starts = [0, *accumulate(map(len, lines))]

    def offset(position: Json) -> int:
        number: int = position["line"]
        if number >= len(lines):
            return len(text)
        return starts[number] + to_column(lines[number].rstrip("\r\n"), position["character"])

    spans = [
        (offset(edit["range"]["start"]), offset(edit["range"]["end"]), edit["newText"]) for edit in edits
    ]
    pieces, at, previous = [], 0, None
    for span in sorted(spans, key=lambda span: span[:2]):
        start, end, new = span
        if span == previous and end > start:
            continue
        if start < at or end < start:
            raise WorkbenchError("The language server sent edits that overlap, so nothing was written.")
        pieces += [text[at:start], textfile.with_lf(new).replace("\n", newline)]
        at, previous = end, span
    return "".join(pieces) + text[at:]
