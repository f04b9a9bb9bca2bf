"""`ast_grep`: the places where a pattern matches."""

from ast_grep_py import SgNode

from workbench.core.bench import Bench
from workbench.core.outputs import clip
from workbench.core.plaintext import count, encodable, one_line
from workbench.core.tool import Result
from workbench.core.views import Location, LocationsView, TextView
from workbench.tools.structural import syntax
from workbench.tools.structural.pattern import variables
from workbench.tools.structural.scanning import Source, scan

MAX_LISTED = 2000
CARD_ROWS = 200
MATCH_CHARACTERS = 200
CAPTURE_CHARACTERS = 60
RESULT_CHARACTERS = 16_000


async def find(bench: Bench, pattern: str, path: str | None, lang: str | None) -> Result:
    names = variables(pattern)

    def visit(source: Source) -> tuple[int, list[tuple[Location, str]]] | None:
        nodes = source.patterns[0].matches(syntax.parse(source.text, source.language))
        name = encodable(bench.roots.show(source.path)) if nodes else ""
        rows = [
            (
                Location(name, node.range().start.line + 1, one_line(node.text(), MATCH_CHARACTERS)),
                _captures(node, names),
            )
            for node in nodes[:MAX_LISTED]
        ]
        return (len(nodes), rows) if nodes else None

    result = await scan(bench, [pattern], path, lang, visit)
    if not result.found:
        return Result(result.nothing_found(), "no matches", (TextView(result.nothing_found()),))
    total = sum(number for number, _ in result.found)
    rows = [row for _, found in result.found for row in found][:MAX_LISTED]
    summary = f"{count(total, 'match', 'matches')} in {count(len(result.found), 'file')}"
    notes = [f"Only the first {MAX_LISTED:,} are listed. Narrow the pattern or path."] * (total > MAX_LISTED)
    notes += result.notes
    lines = (f"{place.path}:{place.line}: {place.text}{captures}" for place, captures in rows)
    return Result(
        clip("\n".join([summary, *lines, *notes]), RESULT_CHARACTERS),
        summary,
        (LocationsView(tuple(place for place, _ in rows[:CARD_ROWS])), *map(TextView, notes)),
    )


def _captures(node: SgNode, names: dict[str, str]) -> str:
    shown = [
        f"{spelling}={one_line(found.text(), CAPTURE_CHARACTERS)}"
        for name, spelling in names.items()
        if (found := node.get_match(name))
    ]
    return f"  [{', '.join(shown)}]" if shown else ""
