"""`search`: lines by content, through ripgrep."""

import asyncio
import contextlib
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from pydantic import Field

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.outputs import clip
from workbench.core.plaintext import count, encodable
from workbench.core.tool import Arguments, Call, Result, Tier, Tool
from workbench.core.views import Location, LocationsView
from workbench.core.workspace import closed_paths, listing, search_scope, transcoding

MAX_MATCHES = 5000
LINE_CHARACTERS = 300
RESULT_CHARACTERS = 16_000
CARD_ROWS = 200

_FORMAT = ("--null", "--line-number", "--with-filename", "--no-heading", "--color=never", "--crlf")
_MATCH = re.compile(rb"(?:\./)?([^\0]+)\0(\d+):(.*)", re.DOTALL)
# A pattern in which nothing can match a character outside ASCII.
_ASCII_LITERALS = re.compile(r"""(?:[\w |:=,;'"/<>@#!&%^$()?*+-]|\\[^\w<>\x80-\U0010ffff])+""", re.ASCII)

Matches = dict[tuple[str, int], str]


class SearchArguments(Arguments):
    pattern: str = Field(min_length=1)
    path: str | None = None
    glob: str | None = None
    ignore_case: bool = False


async def search(arguments: SearchArguments, call: Call) -> Result:
    if "\0" in arguments.pattern:
        raise WorkbenchError("A pattern cannot hold a NUL character.")
    matches: Matches = {}
    undecoded = 0
    for place in search_scope.places_for(arguments.glob, arguments.path, call.bench):
        undecoded += await _search_place(arguments, place, call.bench, matches)
    caveat = (
        f"\n[No time was left to decode {count(undecoded, 'file')}. Give a narrower path.]"
        if undecoded
        else ""
    )
    if not matches:
        return Result(f"No matches (ignored and binary files are skipped).{caveat}", "no matches")
    found = [Location(encodable(name), line, text) for (name, line), text in sorted(matches.items())]
    text = clip("\n".join(f"{each.path}:{each.line}:{each.text}" for each in found), RESULT_CHARACTERS)
    summary = (
        f"{count(len(found), 'match', 'matches')} in {count(len({each.path for each in found}), 'file')}"
    )
    if len(found) >= MAX_MATCHES:
        text += f"\n[Stopped at {MAX_MATCHES:,} matches. Narrow the pattern, path or glob.]"
        summary = f"{MAX_MATCHES:,}+ matches"
    return Result(text + caveat, summary, (LocationsView(tuple(found[:CARD_ROWS])),))


async def _search_place(
    arguments: SearchArguments, place: search_scope.Place, bench: Bench, matches: Matches
) -> int:
    """Gives the number of files in other encodings that there was no time to decode."""
    options = [*_FORMAT, f"--max-columns={LINE_CHARACTERS}", "--max-columns-preview", "--engine=auto"]
    options.append(f"--regexp={arguments.pattern}")
    if arguments.ignore_case:
        options.append("--ignore-case")
    if re.search(r"\n|(?<!\\)\\n", arguments.pattern):
        options.append("--multiline")
    where = [*place.globs, "--", f"./{place.file}"]
    # To ripgrep, a glob overrides the ignore files.
    visible = set(await listing.files_under(bench, place.folder)) if place.globs else None

    def is_wanted(name: str) -> bool:
        is_closed = closed_paths.any_closed() and closed_paths.is_closed(place.folder / name)
        return (visible is None or name in visible) and not is_closed

    found = await _matches(bench, [*options, *where], place.folder, is_wanted)
    # A line that matched and did not decode is from a file in another encoding too.
    odd = {name for (name, _), text in found.items() if "\ufffd" in text}
    survey = transcoding.survey(for_ascii=bool(_ASCII_LITERALS.fullmatch(arguments.pattern)))
    async with contextlib.aclosing(
        listing.run_ripgrep(bench, [*survey, *where], place.folder, b"\0")
    ) as batches:
        async for batch in batches:
            odd.update(filter(is_wanted, (os.fsdecode(name).removeprefix("./") for name in batch)))
    with tempfile.TemporaryDirectory() as copies:
        copied, left = await asyncio.to_thread(transcoding.copy_as_utf8, place.folder, odd, Path(copies))
        if copied:
            again = await _matches(bench, [*options, "--text", "--no-ignore", "--", "."], Path(copies), bool)
            replaced = set(copied)
            found = {key: text for key, text in found.items() if key[0] not in replaced}
            found |= {(copied[int(number)], line): text for (number, line), text in again.items()}
    for (name, line), text in found.items():
        if len(matches) < MAX_MATCHES:
            matches[listing.spelled(bench, place.prefix, name), line] = text
    return left


async def _matches(
    bench: Bench, command: list[str], folder: Path, is_wanted: Callable[[str], bool]
) -> Matches:
    found: Matches = {}
    async with contextlib.aclosing(listing.run_ripgrep(bench, command, folder, b"\n")) as batches:
        async for batch in batches:
            for match in filter(None, map(_MATCH.fullmatch, batch)):
                if len(found) >= MAX_MATCHES:
                    return found
                if is_wanted(name := os.fsdecode(match[1])):
                    found[name, int(match[2])] = match[3].decode(errors="replace").rstrip("\r")
    return found


TOOLS = (
    Tool(
        "search",
        "Search file contents with a ripgrep regex, in all roots or under path. Gives path:line:text. "
        "Ignored files are skipped.",
        SearchArguments,
        search,
        lambda arguments, bench: search_scope.access(arguments.path, bench),
        subject=lambda arguments: arguments.pattern + (f" in {arguments.path}" if arguments.path else ""),
        tiers=(Tier.READ, Tier.EXEC),
        runs_code=False,
        served=True,
    ),
)
