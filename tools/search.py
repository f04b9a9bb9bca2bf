"""`search`: lines by content, through ripgrep."""

import contextlib
import os
import re

from pydantic import Field

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.outputs import clip
from workbench.core.plaintext import count, encodable
from workbench.core.tool import Arguments, Call, Result, Tier, Tool
from workbench.core.views import Location, LocationsView
from workbench.core.workspace import closed_paths, listing, search_scope

MAX_MATCHES = 5000
LINE_CHARACTERS = 300
RESULT_CHARACTERS = 16_000
CARD_ROWS = 200

_FORMAT = ("--null", "--line-number", "--with-filename", "--no-heading", "--color=never", "--crlf")
_MATCH = re.compile(rb"(?:\./)?([^\0]+)\0(\d+):(.*)", re.DOTALL)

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
    for place in search_scope.places(arguments.path, call.bench):
        await _search_place(arguments, place, call.bench, matches)
    if not matches:
        caveat = "" if arguments.pattern.isascii() else " Only UTF-8, UTF-16 and Windows-1252 are decoded."
        return Result(f"No matches (ignored and binary files are skipped).{caveat}", "no matches")
    found = [Location(encodable(name), line, text) for (name, line), text in sorted(matches.items())]
    text = clip("\n".join(f"{each.path}:{each.line}:{each.text}" for each in found), RESULT_CHARACTERS)
    summary = (
        f"{count(len(found), 'match', 'matches')} in {count(len({each.path for each in found}), 'file')}"
    )
    if len(found) >= MAX_MATCHES:
        text += f"\n[Stopped at {MAX_MATCHES:,} matches. Narrow the pattern, path or glob.]"
        summary = f"{MAX_MATCHES:,}+ matches"
    return Result(text, summary, (LocationsView(tuple(found[:CARD_ROWS])),))


async def _search_place(
    arguments: SearchArguments, place: search_scope.Place, bench: Bench, matches: Matches
) -> None:
    options = [*_FORMAT, f"--max-columns={LINE_CHARACTERS}", "--max-columns-preview", "--engine=auto"]
    options.append(f"--regexp={arguments.pattern}")
    if arguments.ignore_case:
        options.append("--ignore-case")
    if re.search(r"\n|(?<!\\)\\n", arguments.pattern):
        options.append("--multiline")
    visible = None
    if arguments.glob and not place.file:
        options.append(place.glob_option(arguments.glob))
        # To ripgrep, a glob overrides the ignore files.
        visible = set(await listing.files_under(bench, place.folder))
    # ripgrep knows UTF-8 and UTF-16. Accented letters in Windows-1252 take a second pass.
    accented = any(character.encode("cp1252", "ignore") >= b"\x80" for character in arguments.pattern)
    for encoding in ("auto", "windows-1252") if accented else ("auto",):
        command = [*options, f"--encoding={encoding}", "--", f"./{place.file}"]
        async with contextlib.aclosing(listing.run_ripgrep(bench, command, place.folder, b"\n")) as batches:
            async for batch in batches:
                for match in filter(None, map(_MATCH.fullmatch, batch)):
                    if len(matches) >= MAX_MATCHES:
                        return
                    name, text = os.fsdecode(match[1]), _decoded(match[3])
                    if closed_paths.any_closed() and closed_paths.is_closed(place.folder / name):
                        continue
                    if (visible is None or name in visible) and not (encoding != "auto" and _was_utf8(text)):
                        matches.setdefault((listing.spelled(bench, place.prefix, name), int(match[2])), text)


def _decoded(line: bytes) -> str:
    try:
        return line.decode().rstrip("\r")
    except UnicodeDecodeError:
        return line.decode("cp1252", "replace").rstrip("\r")


def _was_utf8(text: str) -> bool:
    """Whether a line decoded as Windows-1252 is only UTF-8 misread."""
    try:
        bytes(ord(each) if each < "\xa0" else each.encode("cp1252")[0] for each in text).decode()
    except UnicodeError:
        return False
    return True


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
