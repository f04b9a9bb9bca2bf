"""A file's bytes as text and back, with no byte changed outside an edit.

    file = textfile.load(path, name)
    change = Change(path, file.data, file.encode(file.text.replace("old", "new")))

`text` holds the file's own line ends. A caller that works with LF alone saves through `rewrite`.
"""

import codecs
import os
import re
import stat
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

from workbench.core.errors import WorkbenchError
from workbench.core.workspace.closed_paths import require_open
from workbench.core.workspace.encodings import sniff

MAX_TEXT_BYTES = 16_000_000

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_LINE_END = re.compile(r"\r\n?")
_SPECIAL_FILES = {
    stat.S_IFDIR: "a folder",
    stat.S_IFIFO: "a FIFO (named pipe)",
    stat.S_IFSOCK: "a socket",
    stat.S_IFCHR: "a device",
    stat.S_IFBLK: "a device",
}


class NotText(WorkbenchError):
    """The bytes are binary."""


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, only LF, CRLF and a lone CR end one."""
    return _LINE.findall(text)


def line_end(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def with_lf(text: str) -> str:
    return _LINE_END.sub("\n", text)


def show_size(size: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if size < 1000:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} GB"


@dataclass(frozen=True)
class TextFile:
    name: str
    data: bytes
    # Without the BOM. A byte that does not decode is a lone surrogate, which encodes back to that byte.
    text: str
    encoding: str = "utf-8"
    bom: bytes = b""
    # Half a UTF-16 unit at the very end.
    tail: bytes = b""

    @cached_property
    def lines(self) -> list[str]:
        """With their ends. Do not change the list."""
        return split_lines(self.text)

    @cached_property
    def newline(self) -> str:
        """The commonest line end."""
        return max(("\n", "\r\n", "\r"), key=self._line_ends.__getitem__)

    @cached_property
    def _line_ends(self) -> Counter[str]:
        both = self.text.count("\r\n")
        return +Counter(
            {"\n": self.text.count("\n") - both, "\r\n": both, "\r": self.text.count("\r") - both}
        )

    def encode(self, text: str) -> bytes:
        """`text`, line ends as given, in this file's encoding. Refuses what the encoding cannot hold."""
        errors = error_handler(self.encoding)
        try:
            data = text.encode(self.encoding, errors)
            # Some legacy codecs swap in a look-alike instead of failing.
            if not self.encoding.startswith("utf") and (back := data.decode(self.encoding, errors)) != text:
                at = next((at for at, kept in enumerate(text) if kept != back[at : at + 1]), 0)
                raise UnicodeEncodeError(self.encoding, text, at, at + 1, "")
        except UnicodeEncodeError as error:
            character = text[error.start]
            raise WorkbenchError(
                f"{self.name} is saved in the encoding {self.encoding}, which cannot hold {character!r} "
                f"(U+{ord(character):04X}, line {len(split_lines(text[: error.start + 1]))}). "
                "Use an escape or another character."
            ) from None
        return self.bom + data + self.tail

    def rewrite(self, text: str) -> bytes:
        """Like `encode`, whatever line ends `text` has."""
        return self.encode(self.with_own_ends(text))

    def with_own_ends(self, text: str) -> str:
        """`text` with the file's line ends: kept lines keep theirs, and new ones follow a neighbour."""
        text = with_lf(text)
        if len(self._line_ends) <= 1:
            return text.replace("\n", self.newline)
        from workbench.core.workspace.alignment import differences

        lines = split_lines(text)
        old = [line.rstrip("\r\n") for line in self.lines]
        new = [line.rstrip("\n") for line in lines]
        ends = [line_end(line) or self.newline for line in self.lines]
        for start, stop, new_start, new_stop in reversed(differences(old, new)):
            ends[start:stop] = self.ends_for(start, stop, new_stop - new_start)
        if lines and not text.endswith("\n"):
            ends[-1] = ""
        return "".join(_kept_apart(list(map(str.__add__, new, ends))))

    def ends_for(self, start: int, stop: int, count: int) -> list[str]:
        """Line ends for `count` lines in place of `lines[start:stop]`, else those of the line before."""
        models = self.lines[start:stop] or self.lines[max(start - 1, 0) :][:1]
        ends = [end for line in models if (end := line_end(line))]
        ends = ends or [line_end(line) for line in self.lines[-2:-1]] or [self.newline]
        return [ends[min(index, len(ends) - 1)] for index in range(count)]


def _kept_apart(lines: list[str]) -> list[str]:
    """End an empty line with CRLF after a lone CR, as CR and LF together would be one line end."""
    return ["\r\n" if line == "\n" and last.endswith("\r") else line for last, line in pairwise(["", *lines])]


def error_handler(encoding: str) -> str:
    return "surrogatepass" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"


def decode(data: bytes, name: str = "The file") -> TextFile:
    """Raises `NotText` for binary data. Always, `file.encode(file.text) == data`."""
    found = sniff(data)
    if found is None:
        raise NotText(f"{name} is a binary file ({show_size(len(data))}), not text.")
    encoding, bom = found
    errors = error_handler(encoding)
    unit = len("\n".encode(encoding))
    end = len(data) - (len(data) - len(bom)) % unit
    body = data[len(bom) : end]
    try:
        text = codecs.decode(body, encoding, errors)
        if encoding == "utf-8" or text.encode(encoding, errors) == body:
            return TextFile(name, data, text, encoding, bom, data[end:])
    except UnicodeError:
        pass
    if unit > 1:
        raise NotText(f"{name} starts like {encoding} text, but is damaged or binary.")
    return TextFile(name, data, data.decode("utf-8", "surrogateescape"))


def open_regular(path: Path, name: str = "") -> BinaryIO:
    """Open an ordinary file. A FIFO or a device is refused without opening it, as that can block or act."""
    name = name or str(path)
    require_open(path, name)
    try:
        if kind := _SPECIAL_FILES.get(stat.S_IFMT(path.stat().st_mode)):
            raise WorkbenchError(f"{name} is {kind}, not an ordinary file.")
        return open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb")
    except (FileNotFoundError, NotADirectoryError):
        raise WorkbenchError(f"{name} does not exist.{_similar_names(path)}") from None
    except OSError as error:
        raise WorkbenchError(f"Cannot read {name}: {error.strerror}.") from None


def _similar_names(path: Path) -> str:
    from difflib import get_close_matches
    from itertools import islice

    try:
        with os.scandir(path.parent) as entries:
            names = get_close_matches(path.name, [entry.name for entry in islice(entries, 2000)], cutoff=0.7)
    except OSError:
        return ""
    return f" Its folder has: {', '.join(names)}." if names else ""


def read_bytes(path: Path, name: str = "", limit: int = MAX_TEXT_BYTES) -> bytes:
    with open_regular(path, name) as file:
        if (size := os.fstat(file.fileno()).st_size) > limit:
            raise WorkbenchError(
                f"{name or path} is too large ({show_size(size)}; the limit is {show_size(limit)})."
            )
        return file.read()


def load(path: Path, name: str = "", limit: int = MAX_TEXT_BYTES) -> TextFile:
    """Refuses, by `name`, a file that is missing, special, binary or over `limit` bytes."""
    return decode(read_bytes(path, name, limit), name or str(path))
