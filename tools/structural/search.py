"""`ast_grep`: the places where a pattern matches."""

from itertools import islice

from workbench.core.bench import Bench
from workbench.core.outputs import clip
from workbench.core.plaintext import count
from workbench.core.tool import Result
from workbench.core.views import Location, LocationsView, TextView
from workbench.tools.structural.batch_matching import MAX_LISTED, Matches, matches_in
from workbench.tools.structural.scanning import scan

CARD_ROWS = 200
RESULT_CHARACTERS = 16_000


async def find(bench: Bench, pattern: str, path: str | None, lang: str | None) -> Result:
    result = await scan(bench, [pattern], path, lang, matches_in, Matches)
    if not result.found:
        return Result(result.nothing_found(), "no matches", (TextView(result.nothing_found()),))
    total = sum(file.total for file in result.found)
    rows = list(islice(((file.name, *row) for file in result.found for row in file.rows), MAX_LISTED))
    summary = f"{count(total, 'match', 'matches')} in {count(len(result.found), 'file')}"
    notes = []
    if total > MAX_LISTED:
        notes.append(f"Only the first {MAX_LISTED:,} are listed. Narrow the pattern or path.")
    notes += result.notes
    lines = (f"{name}:{line}: {code}{captures}" for name, line, code, captures in rows)
    return Result(
        clip("\n".join([summary, *lines, *notes]), RESULT_CHARACTERS),
        summary,
        (LocationsView(tuple(Location(*row[:3]) for row in rows[:CARD_ROWS])), *map(TextView, notes)),
    )
