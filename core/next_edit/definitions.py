"""The definitions of what the editable region uses."""

import asyncio
import logging
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from workbench.core.errors import WorkbenchError
from workbench.core.next_edit.secrets import holds_private_key, is_secret_name
from workbench.core.next_edit.text import Snapshot
from workbench.core.workspace import textfile
from workbench.core.workspace.roots import Roots

WAIT_SECONDS = 0.3
FRESH_SECONDS = 60
MOST_NAMES = 24
MOST_DEFINITIONS = 8
DEFINITION_CHARACTERS = 2000
SOURCE_BYTES = 4_000_000

_OWNER = re.compile(r"\w+(?:\.|::|->)$")
_CONTINUES = re.compile(r"[)\]{}]|end\b|where\b")

log = logging.getLogger(__name__)


class Name(NamedTuple):
    row: int
    start: int
    stop: int


class CodeIntelligence(Protocol):
    async def names(self, snapshot: Snapshot) -> Sequence[Name]:
        """The names in the region that may be defined somewhere."""

    async def definition(self, snapshot: Snapshot, name: Name) -> Sequence[tuple[Path, int]] | None:
        """Files and rows, or None when no server answered."""


class Definition(NamedTuple):
    path: Path
    row: int
    text: str


def block_at(lines: Sequence[str], row: int) -> str:
    """A line, all that is indented under it, and its closing bracket."""
    if row >= len(lines):
        return ""
    depth = len(lines[row]) - len(lines[row].lstrip())
    block, size = [lines[row]], len(lines[row])
    for line in lines[row + 1 : row + DEFINITION_CHARACTERS]:
        code = line.lstrip()
        indent = len(line) - len(code)
        ended = code and (indent < depth or (indent == depth and not _CONTINUES.match(code)))
        if ended or size > DEFINITION_CHARACTERS:
            break
        block.append(line)
        size += len(line) + 1
    return "\n".join(block)[:DEFINITION_CHARACTERS].rstrip()


class Definitions:
    def __init__(self, intelligence: CodeIntelligence, roots: Roots, wait: float = WAIT_SECONDS) -> None:
        self._intelligence, self._roots, self._wait = intelligence, roots, wait
        self._known: dict[tuple[Path, str], list[Definition]] = {}
        self._stale_at = 0.0
        self._looking: asyncio.Task[None] | None = None

    def forget(self) -> None:
        self._known = {}

    def close(self) -> None:
        if self._looking:
            self._looking.cancel()

    async def used_by(self, snapshot: Snapshot) -> list[Definition]:
        """The definitions found in time. A slow look-up continues, and is cached for a later request."""
        if time.monotonic() > self._stale_at:
            self._known, self._stale_at = {}, time.monotonic() + FRESH_SECONDS
        deadline = time.monotonic() + self._wait
        found: list[Definition] = []
        if self._looking and not self._looking.done():
            await asyncio.wait([self._looking], timeout=self._wait)
        if self._looking is None or self._looking.done():
            self._looking = asyncio.create_task(self._look_up(snapshot, found))
            await asyncio.wait([self._looking], timeout=max(0, deadline - time.monotonic()))
        return _without_repeats(found, snapshot)[:MOST_DEFINITIONS]

    async def _look_up(self, snapshot: Snapshot, found: list[Definition]) -> None:
        known = self._known
        try:
            missing = []
            for word, name in await self._nearest_names(snapshot):
                cached = known.get((snapshot.path, word))
                if cached is not None and all(_still_holds(each, snapshot) for each in cached):
                    found += cached
                else:
                    missing.append((word, name))
            for word, name in missing:
                if (places := await self._intelligence.definition(snapshot, name)) is None:
                    return
                known[snapshot.path, word] = await asyncio.to_thread(self._read, places[:1], snapshot)
                found += known[snapshot.path, word]
        except Exception:
            log.exception("Could not look up definitions")

    async def _nearest_names(self, snapshot: Snapshot) -> list[tuple[str, Name]]:
        words: dict[str, Name] = {}
        names = await self._intelligence.names(snapshot)
        for name in sorted(names, key=lambda name: abs(name.row - snapshot.cursor[0])):
            line = snapshot.lines[name.row]
            owner = _OWNER.search(line[: name.start][-80:])
            words.setdefault((owner[0] if owner else "") + line[name.start : name.stop], name)
        return list(words.items())[:MOST_NAMES]

    def _read(self, places: Sequence[tuple[Path, int]], snapshot: Snapshot) -> list[Definition]:
        found = []
        for path, row in places:
            if path == snapshot.path:
                found.append(Definition(path, row, block_at(snapshot.lines, row)))
            elif self._roots.root_of(path) and not is_secret_name(path):
                try:
                    text = textfile.with_lf(textfile.load(path, limit=SOURCE_BYTES).text)
                except WorkbenchError:
                    continue
                if not holds_private_key(text):
                    found.append(Definition(path, row, block_at(text.split("\n"), row)))
        return found


def _still_holds(definition: Definition, snapshot: Snapshot) -> bool:
    return definition.path != snapshot.path or block_at(snapshot.lines, definition.row) == definition.text


def _without_repeats(found: list[Definition], snapshot: Snapshot) -> list[Definition]:
    """Leaves out what the region shows, and a method whose class is there already."""
    shown = [each for each in found if each.path == snapshot.path and each.row in snapshot.rows]
    distinct = [each for each in dict.fromkeys(found) if each.text and each not in shown]
    return [
        each
        for each in distinct
        if not any(
            other.path == each.path and other.row < each.row and each.text in other.text for other in distinct
        )
    ]
