"""A recording's files. Each process writes one stream of lines, in parts of about a megabyte.

Nothing is loaded whole or copied into a database: a question searches the parts that can answer it.
"""

import itertools
import os
import re
import tempfile
import threading
import time
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from workbench.core.recording.storage.outlines import Line, Outline, outline

PART_BYTES = 16 << 20
END = 1 << 62

_MARK = re.compile(rb"\n([TE])\t([^\n]*)")
_SITE = re.compile(rb"\n[csrh]\d+\t([^\t\n]+)")
_KEPT_SITES = re.compile(rb"\nK\t([^\n]*)")
_CALL = re.compile(rb"\nc(\d+)\t")
_PART_NAME = re.compile(r"([0-9a-f]+)(-[\d-]+)\.(\d+)")

# A place in a stream: the part's number, and below it 32 bits for the offset of a line's leading newline.
Position = int


def position(part: int, offset: int) -> Position:
    return part << 32 | offset


class Mark(NamedTuple):
    """A test begins (T) or ends (E)."""

    offset: int
    end: int
    kind: str
    text: str


class Part:
    def __init__(self, path: Path, number: int) -> None:
        self.path, self.number = path, number
        self.size = -1
        self.marks: list[Mark] = []
        self.first_call = self.last_call = 0
        # Whether steps were dropped from it.
        self.has_gap = False
        self.is_outline = False
        self.is_final = False
        self._sites: dict[tuple[int, int], frozenset[bytes]] = {}
        self._outline: Outline | None = None

    def read(self) -> bytes:
        """Its whole lines, each after a newline."""
        try:
            with open(os.open(self.path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                data = file.read(PART_BYTES) or b""
        except OSError:
            return b""
        end = data.find(b"\0")
        return b"\n" + data[: max(data.rfind(b"\n", 0, len(data) if end < 0 else end), 0)]

    def index(self) -> None:
        data = self.read()
        if len(data) == self.size:
            return
        self.size, self._sites, self._outline = len(data), {}, None
        self.marks = [
            Mark(found.start(), found.end(), found[1].decode(), found[2].decode(errors="replace"))
            for found in _MARK.finditer(data)
        ]
        self.has_gap = b"\nG\t" in data or b"\nK\t" in data
        self.is_outline = data.startswith(b"\nG\t")
        first, last = _CALL.search(data), _CALL.match(data, max(data.rfind(b"\nc"), 0))
        if first and last:
            # Threads may write their lines slightly out of order.
            self.first_call = self.first_call or int(first[1])
            self.last_call = max(self.last_call, *map(int, _CALL.findall(data, max(last.start() - 8192, 0))))

    def outline(self) -> Outline:
        if self._outline is None:
            self._outline = outline(self.read()[: self.size])
        return self._outline

    def continues(self, call: int) -> bool:
        """Whether a call that began earlier may have lines here."""
        if self.has_gap or self._outline is None:
            return True
        return b"%d" % call in self._outline.continued

    def may_end(self, call: int) -> bool:
        return self._outline is None or b"%d" % call in self._outline.ended

    def sites(self, start: int, end: int, known: dict[bytes, bytes]) -> frozenset[bytes]:
        """The sites that reported between two offsets. The whole part is worked out at once."""
        if not self._sites:
            data = self.read()[: self.size]
            edges = [0, *(mark.offset for mark in self.marks), self.size]
            for low, high in itertools.pairwise(edges):
                self._sites[low, high] = frozenset(
                    known.setdefault(each, each) for each in _sites_in(data, low, high)
                )
        inside = [found for (low, high), found in self._sites.items() if start <= low and high <= end]
        return inside[0] if len(inside) == 1 else frozenset().union(*inside)


def _sites_in(data: bytes, start: int, end: int) -> set[bytes]:
    found = set(_SITE.findall(data, start, end))
    for kept in _KEPT_SITES.findall(data, start, end):
        found.update(kept.split())
    return found


@dataclass(eq=False)
class Stream:
    name: str
    parts: list[Part] = field(default_factory=list)
    # How many of its calls have a number in the whole recording.
    numbered: int = 0

    @property
    def pid(self) -> str:
        return self.name.split("-")[1]

    def between(self, start: Position, end: Position) -> list[tuple[Part, int, int]]:
        """The parts that a stretch covers, each with the offsets that it covers there."""
        return [
            (part, max(start - base, 0), min(end - base, part.size))
            for part in self.parts
            if start >> 32 <= part.number <= end >> 32
            for base in [position(part.number, 0)]
        ]

    def chunks(
        self, start: Position = 0, end: Position = END, *, backward: bool = False, of: int = 0
    ) -> Iterator[tuple[Position, bytes]]:
        """With `of`, a call that has begun by `start`, the parts that hold no line of it are skipped."""
        covered = self.between(start, end)
        if of:
            covered[1:] = [each for each in covered[1:] if each[0].continues(of)]
        for part, low, high in reversed(covered) if backward else covered:
            yield position(part.number, low), part.read()[low:high]

    def find(self, needle: bytes, start: Position = 0, end: Position = END) -> Line | None:
        """The first line that starts with `needle`."""
        for base, data in self.chunks(start, end):
            if (at := data.find(b"\n" + needle)) >= 0:
                return base + at, line_at(data, at)
        return None

    def end_of(self, call: int, start: Position) -> Line | None:
        """The line that ends the call that begins at `start`."""
        needle = b"e%d\t" % call
        for index, (part, low, high) in enumerate(self.between(start, END)):
            base = position(part.number, 0)
            if (index == 0 or part.may_end(call)) and (found := self.find(needle, base + low, base + high)):
                return found
        return None


def line_at(data: bytes, newline: int) -> bytes:
    end = data.find(b"\n", newline + 1)
    return data[newline + 1 : end if end >= 0 else len(data)]


@dataclass(eq=False)
class Stretch:
    """What one process did during one test, or between tests."""

    stream: Stream
    test: str
    start: Position
    end: Position = END
    # passed, failed, skipped, or empty if it has not ended here.
    outcome: str = ""
    message: str = ""


class Store:
    """Hold `lock` while reading: pruning rewrites parts."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lock = threading.RLock()
        self.streams: list[Stream] = []
        self.stretches: list[Stretch] = []
        # Runs of call numbers, so that a number stays the same while the program goes on.
        self._blocks: list[tuple[int, Stream, int]] = []
        self.calls = 0
        self._known_sites: dict[bytes, bytes] = {}

    def save(self, name: str, data: bytes) -> None:
        descriptor, draft = tempfile.mkstemp(dir=self.folder)
        with open(descriptor, "wb") as file:
            file.write(data)
        os.replace(draft, self.folder / name)

    def size(self) -> int:
        with os.scandir(self.folder / "steps") as entries:
            return sum(entry.stat(follow_symlinks=False).st_size for entry in entries)

    def refresh(self, *, finished: bool) -> None:
        """Take in what has been written since the last time."""
        streams = {stream.name: stream for stream in self.streams}
        names = filter(None, map(_PART_NAME.fullmatch, os.listdir(self.folder / "steps")))
        for name in sorted(names, key=lambda found: (int(found[1], 16), found[2], int(found[3]))):
            stream = streams.setdefault(name[1] + name[2], Stream(name[1] + name[2]))
            if not stream.parts or int(name[3]) > stream.parts[-1].number:
                stream.parts.append(Part(self.folder / "steps" / name[0], int(name[3])))
        self.streams = list(streams.values())
        for stream in self.streams:
            for part in stream.parts:
                if not part.is_final:
                    part.index()
                    part.is_final = finished or part is not stream.parts[-1]
            if (last := max(part.last_call for part in stream.parts)) > stream.numbered:
                self._blocks.append((self.calls + 1, stream, stream.numbered + 1))
                self.calls += last - stream.numbered
                stream.numbered = last
        self.stretches = [stretch for stream in self.streams for stretch in _stretches(stream)]

    def index_ahead(self, seconds: float, *, finished: bool) -> None:
        """Work out what questions will need, for `seconds` at most, so that they are quick."""
        deadline = time.monotonic() + seconds
        with self.lock:
            self.refresh(finished=finished)
            for part in (part for stream in self.streams for part in stream.parts):
                if part.is_final and time.monotonic() < deadline:
                    part.sites(0, 0, self._known_sites)
                    if not part.marks:
                        part.outline()

    def number(self, stream: Stream, local: int) -> int:
        """A stream counts its own calls. This is the number that people see."""
        blocks = (block for block in reversed(self._blocks) if block[1] is stream and block[2] <= local)
        return next((first + local - start for first, _, start in blocks), 0)

    def locate(self, number: int) -> tuple[Stream, int] | None:
        if not 1 <= number <= self.calls:
            return None
        first, stream, start = self._blocks[
            bisect_right(self._blocks, number, key=lambda block: block[0]) - 1
        ]
        return stream, start + number - first

    def sites(self, stretch: Stretch) -> frozenset[bytes]:
        found = [
            part.sites(low, high, self._known_sites)
            for part, low, high in stretch.stream.between(stretch.start, stretch.end)
        ]
        return found[0] if len(found) == 1 else frozenset().union(*found)

    def sites_between(self, part: Part, start: int, end: int) -> frozenset[bytes]:
        return part.sites(start, end, self._known_sites)


def _stretches(stream: Stream) -> list[Stretch]:
    found = [Stretch(stream, "", 0)]
    for part in stream.parts:
        for mark in part.marks:
            found[-1].end = position(part.number, mark.offset)
            if mark.kind == "E":
                found[-1].outcome, _, found[-1].message = mark.text.partition("\t")
            found.append(Stretch(stream, mark.text if mark.kind == "T" else "", found[-1].end))
    return found
