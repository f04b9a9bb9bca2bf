"""Every use of a name: through aliases, and in the other packages of a monorepo or of other roots."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import one_line
from workbench.tools.lsp.documents import (
    Declined,
    Stamp,
    find_symbol,
    line_at,
    lines_of,
    read_source,
    stamp_of,
    word_pattern,
)
from workbench.tools.lsp.handle import Handle, Place, places
from workbench.tools.lsp.mentions import files_with
from workbench.tools.lsp.service import LanguageServers

MAX_OTHER_PACKAGES = 16
MAX_TRIES_PER_PACKAGE = 200


@dataclass
class Symbol:
    handle: Handle
    place: Place
    word: str
    definitions: list[Place]
    # Why an answer about it may be incomplete.
    gaps: list[str] = field(default_factory=list)

    @property
    def origin(self) -> Place:
        """Where it is defined under this name."""
        return next((each for each in self.definitions if word_at(each) == self.word), self.place)


def line_of(place: Place) -> str:
    return line_at(lines_of(place.path), place.line - 1)


def word_at(place: Place) -> str:
    found = re.match(r"[\w$#]+", line_of(place)[place.column :])
    return found[0] if found else ""


def require_source(servers: LanguageServers, path: Path) -> None:
    if not lines_of(path):
        read_source(path, servers.bench.roots.show(path))


async def locate(
    servers: LanguageServers, path: Path, line: int, symbol: str, *, define: bool = True
) -> Symbol:
    """Of several occurrences on the line, the first that is code rather than a string or a comment."""
    require_source(servers, path)
    options = find_symbol(lines_of(path), line, symbol, servers.bench.roots.show(path))
    handle = await servers.handle_for(path)
    if define or len(options) > 1:
        for column, word in options:
            if found := await definitions_at(handle, place := Place(path, line, column)):
                return Symbol(handle, place, word, found)
    return Symbol(handle, Place(path, line, options[0][0]), options[0][1], [])


async def references_at(handle: Handle, place: Place, word: str) -> list[Place]:
    answer = await handle.ask_at("references", place, {"context": {"includeDeclaration": True}}, word=word)
    return await asyncio.to_thread(places, answer) if len(answer or ()) > 500 else places(answer)


async def references(servers: LanguageServers, symbol: Symbol) -> list[Place]:
    listed = await references_at(symbol.handle, symbol.place, symbol.word)
    if not (found := set(listed)):
        return []
    if not symbol.definitions and await _depends_on_its_definition(servers, symbol):
        symbol.definitions = await definitions_at(symbol.handle, symbol.place)
    if symbol.handle.server.indexes_on_open:
        # clangd leaves out a declaration in a header.
        found.update(places(await symbol.handle.ask_at("declaration", symbol.place)), symbol.definitions)
    symbol = await _behind_alias(symbol, found)
    await _follow_aliases(servers, symbol.handle, found)
    for handle, uses in await in_other_packages(servers, symbol):
        await _follow_aliases(servers, handle, uses)
        found |= uses
    # The server's own answer is in order already, and sorting paths is slow.
    return (
        listed if len(found) == len(listed) else sorted(found, key=lambda each: (str(each.path), *each[1:]))
    )


async def _depends_on_its_definition(servers: LanguageServers, symbol: Symbol) -> bool:
    """Most references are complete after one request. A name that an import gave it, for one, is not."""
    path, binding = symbol.place.path, re.compile(rf"(\sas|:)\s+{re.escape(symbol.word)}\b")
    return (
        symbol.handle.server.indexes_on_open
        or bool(binding.search("\n".join(line for line in lines_of(path) if symbol.word in line)))
        or await servers.has_other_packages(symbol.handle)
    )


async def _behind_alias(symbol: Symbol, found: set[Place]) -> Symbol:
    """Asked at the `b` of `import a as b`, a server may know only `b`."""
    for definition in symbol.definitions:
        word = word_at(definition)
        binding = re.compile(rf"\b{re.escape(word)}(\s+as|:)\s+{re.escape(symbol.word)}\b")
        if word and word != symbol.word and any(map(binding.search, lines_of(symbol.place.path))):
            found.update(await references_at(symbol.handle, definition, word))
            return Symbol(symbol.handle, definition, word, [definition], symbol.gaps)
    return symbol


@lru_cache(maxsize=1024)
def _lines_with_as(path: Path, _stamp: Stamp | None) -> frozenset[int]:
    return frozenset(
        number for number, line in enumerate(lines_of(path), 1) if "as" in line and "as" in line.split()
    )


async def _follow_aliases(servers: LanguageServers, handle: Handle, found: set[Place]) -> None:
    binding = re.compile(r"\w+\s+as\s+(\w+)")
    if not handle.server.follow_aliases:
        return
    aliasing = {path: _lines_with_as(path, stamp_of(path)) for path in {place.path for place in found}}
    numbers = frozenset().union(*aliasing.values())
    pending = [place for place in found if place.line in numbers and place.line in aliasing[place.path]]
    for place in pending:
        if match := binding.match(line_of(place), place.column):
            alias = place._replace(column=match.start(1))
            if alias in found or match[1] in (word_at(place), "_"):
                continue
            # `with a as b` and the cast `a as B` are no aliases: there, the two mean different things.
            meaning = await handle.definitions(alias)
            renames = meaning == [alias] and place.path.suffix == ".rs"
            if renames or (meaning and meaning == await handle.definitions(place)):
                more = await _uses_of_alias(servers, handle, alias, meaning) - found
                found |= more | {alias}
                pending += more


async def _uses_of_alias(
    servers: LanguageServers, handle: Handle, alias: Place, meaning: list[Place]
) -> set[Place]:
    word = word_at(alias)
    uses = set(await references_at(handle, alias, word))
    if alias in uses:
        return uses
    # rust-analyzer answers for the original name, so each occurrence of the alias is asked about in turn.
    paths = await mentioning(servers, handle, word) if "pub" in line_of(alias) else []
    candidates = await asyncio.to_thread(occurrences, dict.fromkeys([alias.path, *paths]), word)
    for place in candidates[:MAX_TRIES_PER_PACKAGE]:
        if await definitions_at(handle, place) == meaning:
            uses.add(place)
    return uses


def occurrences(paths: Iterable[Path], word: str) -> list[Place]:
    pattern = word_pattern(word)
    return [
        Place(path, number, match.start())
        for path in paths
        for number, line in enumerate(lines_of(path), 1)
        if word in line
        for match in pattern.finditer(line)
    ]


async def mentioning(servers: LanguageServers, handle: Handle, word: str) -> list[Path]:
    bench = servers.bench
    return await files_with(bench.processes, [word], bench.roots.paths, handle.server.extensions)


async def other_packages(
    servers: LanguageServers, handle: Handle, word: str, gaps: list[str]
) -> list[tuple[Handle, list[Path]]]:
    """The other servers of this language that have files with `word` in them."""
    if not await servers.has_other_packages(handle):
        return []
    groups: dict[str, tuple[Handle, list[Path]]] = {}
    for path in await mentioning(servers, handle, word):
        try:
            other = await servers.handle_for(path)
        except WorkbenchError as error:
            gaps.append(f"{servers.bench.roots.show(path)} was not checked. {error}")
            continue
        if other.launch.key != handle.launch.key:
            groups.setdefault(other.launch.key, (other, []))[1].append(path)
    if len(groups) > MAX_OTHER_PACKAGES:
        gaps.append(f"{word} occurs in {len(groups)} other packages; only {MAX_OTHER_PACKAGES} were checked.")
    return list(groups.values())[:MAX_OTHER_PACKAGES]


async def in_other_packages(servers: LanguageServers, symbol: Symbol) -> list[tuple[Handle, set[Place]]]:
    """Each other server is shown the word's occurrences until one turns out to be our symbol."""
    origin, found = symbol.origin, []
    for handle, paths in await other_packages(servers, symbol.handle, symbol.word, symbol.gaps):
        candidates = await asyncio.to_thread(occurrences, paths, symbol.word)
        # A file that uses the symbol nearly always names it first in an import.
        first = {place.path: place for place in reversed(candidates)}
        candidates.sort(key=lambda place: (place != origin, first[place.path] != place))
        uses: set[Place] = set()
        try:
            for place in candidates[:MAX_TRIES_PER_PACKAGE]:
                if place not in uses and (place == origin or origin in await definitions_at(handle, place)):
                    uses.update(await references_at(handle, place, symbol.word), [place])
        except WorkbenchError as error:
            symbol.gaps.append(f"{handle.launch.root} was not checked. {one_line(str(error), 400)}")
        found.append((handle, uses))
    return found


async def definitions_at(handle: Handle, place: Place) -> list[Place]:
    """Some servers take a question about a comment as an error."""
    try:
        return await handle.definitions(place)
    except Declined:
        return []
