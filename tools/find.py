"""`find`: files by name."""

import asyncio

from pydantic import Field

from workbench.core.errors import WorkbenchError
from workbench.core.outputs import clip
from workbench.core.plaintext import count, encodable
from workbench.core.tool import Arguments, Call, Result, Tier, Tool
from workbench.core.views import Location, LocationsView
from workbench.core.workspace import listing, search_scope

RESULT_CHARACTERS = 12_000
CARD_ROWS = 200


class FindArguments(Arguments):
    glob: str = Field(min_length=1)
    path: str | None = None


async def find(arguments: FindArguments, call: Call) -> Result:
    bench = call.bench
    found: set[str] = set()
    notes = ""
    if arguments.path and bench.roots.resolve(arguments.path).is_file():
        raise WorkbenchError(f"{arguments.path} is a file. find takes a folder.")
    for place in search_scope.places_for(arguments.glob, arguments.path, bench):
        if place.file:
            found.add(listing.spelled(bench, place.prefix, place.file))
            continue
        matching = await listing.files_under(bench, place.folder, *place.globs)
        # To ripgrep, a glob overrides the ignore files.
        visible = await listing.files_under(bench, place.folder) if matching else []
        if max(len(visible), len(matching)) >= listing.MAX_LISTED_FILES:
            notes = f"\n[Only {listing.MAX_LISTED_FILES:,} files were looked at. Give a narrower path.]"
        found |= {listing.spelled(bench, place.prefix, name) for name in set(matching).intersection(visible)}
    if not found:
        return Result(f"No file matches {arguments.glob} (ignored files are skipped).{notes}", "no files")
    names = await asyncio.to_thread(sorted, found)
    text = await asyncio.to_thread(clip, "\n".join(names), RESULT_CHARACTERS)
    view = LocationsView(tuple(Location(encodable(name), 1) for name in names[:CARD_ROWS]))
    return Result(text + notes, count(len(names), "file"), (view,))


TOOLS = (
    Tool(
        "find",
        "List files that match a glob (*.py at any depth, src/**/*.{ts,tsx}) in all roots, or under path. "
        "Ignored files are skipped.",
        FindArguments,
        find,
        lambda arguments, bench: search_scope.access(arguments.path, bench),
        subject=lambda arguments: arguments.glob + (f" in {arguments.path}" if arguments.path else ""),
        tiers=(Tier.READ, Tier.EXEC),
        runs_code=False,
        served=True,
    ),
)
