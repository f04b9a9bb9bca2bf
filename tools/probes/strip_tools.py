"""`debug_release_check` and `debug_strip`."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from workbench.core.bench import Bench
from workbench.core.outputs import clip
from workbench.core.plaintext import count, one_line
from workbench.core.tool import Arguments, Call, Result, Tier, Tool, is_guarded, read_access, write_access
from workbench.core.views import DiffView, Location, LocationsView, View
from workbench.tools.probes.inserting.folding import folded

if TYPE_CHECKING:
    from workbench.tools.probes.stripping.leftovers import Survey

CARD_ROWS = 200
DIFF_CHARACTERS = 8000
DIFF_LINE_CHARACTERS = 160


class PathArguments(Arguments):
    path: str = "."


async def _survey(arguments: PathArguments, bench: Bench) -> "Survey":
    from workbench.tools.probes.inserting.inventory import InsertedProbes

    return await bench.service(InsertedProbes).survey(bench.roots.resolve(arguments.path))


async def debug_release_check(arguments: PathArguments, call: Call) -> Result:
    from workbench.tools.probes.stripping.leftovers import ignored_copies

    survey, show = await _survey(arguments, call.bench), call.bench.roots.show
    places = tuple(
        Location(show(each.path), each.line, f"{'removable' if each.removable else 'kept'}: {each.reason}")
        for each in survey.found[:CARD_ROWS]
    )
    copies = await asyncio.to_thread(ignored_copies, [call.bench.roots.resolve(arguments.path)], survey, show)
    text = clip("\n".join([*survey.listing(show), *copies, survey.summary]))
    return Result(text, survey.summary, (LocationsView(places),) if places else ())


async def _strippable(arguments: PathArguments, bench: Bench) -> "Survey":
    """Without the files of a read-only root that lies under the path."""
    survey = await _survey(arguments, bench)
    for change in list(survey.changes):
        if (root := bench.roots.root_of(change.path)) is None or root.read_only:
            survey.changes.remove(change)
            survey.found[:] = [each for each in survey.found if each.path != change.path]
            survey.skipped.append(f"{bench.roots.show(change.path)} is read-only.")
    return survey


async def _preview(arguments: PathArguments, call: Call) -> Sequence[View]:
    return (folded(call.bench.writer.preview((await _strippable(arguments, call.bench)).changes)),)


def _brief(diff: DiffView) -> str:
    """A probe's line is long and says little, so each is cut."""
    lines = []
    for file in diff.files:
        hunks = [] if file.note == "deleted" else file.hunks.split("\n")
        lines.append(f"--- {one_line(file.path)} {file.note}".rstrip())
        lines += [
            f"{line[:DIFF_LINE_CHARACTERS]}…" if len(line) > DIFF_LINE_CHARACTERS else line for line in hunks
        ]
    return clip("\n".join(lines), DIFF_CHARACTERS)


async def debug_strip(arguments: PathArguments, call: Call) -> Result:
    from workbench.tools.probes.inserting.inventory import InsertedProbes

    bench = call.bench
    survey = await _strippable(arguments, bench)
    kept = clip("\n".join(survey.listing(bench.roots.show, kept_only=True)), DIFF_CHARACTERS)
    if not survey.changes:
        return Result(f"Nothing to remove.\n{kept}".strip(), "nothing to remove")
    access = write_access(bench, [change.path for change in survey.changes])
    if access.tier is Tier.EXEC and not is_guarded(bench, bench.roots.resolve(arguments.path)):
        await call.caller.require("debug_strip", access.scope, access)
    written = await bench.writer.apply(survey.changes, observed=False)
    await bench.service(InsertedProbes).recount()
    heading = f"Removed {count(survey.removable, 'marker')} from {count(len(survey.changes), 'file')}."
    text = "\n".join(filter(None, (heading, _brief(written.diff), kept)))
    return Result(text, written.summary, (folded(written.diff),))


DEBUG_RELEASE_CHECK = Tool(
    "debug_release_check",
    "List every probe marker under path, each as removable or kept.",
    PathArguments,
    debug_release_check,
    lambda arguments, bench: read_access(bench, bench.roots.resolve(arguments.path)),
    subject=lambda arguments: arguments.path,
    tiers=(Tier.READ, Tier.EXEC),
    served=True,
)
DEBUG_STRIP = Tool(
    "debug_strip",
    "Remove what debug_probe added, and statements that print the marker, under path.",
    PathArguments,
    debug_strip,
    lambda arguments, bench: write_access(bench, [bench.roots.resolve(arguments.path)]),
    subject=lambda arguments: arguments.path,
    preview=_preview,
    tiers=(Tier.WRITE, Tier.EXEC),
    served=True,
)
