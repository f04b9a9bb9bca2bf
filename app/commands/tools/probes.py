"""`/tail`, and the offer to remove the agent's probes on quitting."""

from __future__ import annotations

import asyncio
import glob

from workbench.app.commands.command import Command, CommandUi, Option
from workbench.core.errors import WorkbenchError, explain
from workbench.core.plaintext import count


async def tail(app: CommandUi, argument: str) -> None:
    from workbench.core.probes.capture.tails import Tails

    tails, roots = app.bench.service(Tails), app.bench.roots
    word, _, rest = argument.strip().partition(" ")
    if not word:
        names = ", ".join(map(roots.show, tails.following))
        app.say(
            f"Following {names}. /tail stop ends that." if names else "No log is followed. Try /tail FILE."
        )
    elif word == "stop":
        stopped = await tails.stop(rest.strip().strip("'\""))
        if not stopped:
            raise WorkbenchError(f"{rest} is not being followed." if rest else "No log is followed.")
        app.say(f"Stopped following {', '.join(map(roots.show, stopped))}.")
    elif tails.follow(name := argument.strip().strip("'\"")):
        app.say(f"Following {name}: its new probes and crashes appear in the panel.")
    else:
        app.say(f"{name} is followed already.")


def _complete(app: CommandUi, typed: str) -> list[str]:
    cwd = app.bench.roots.cwd
    names = sorted(glob.glob(glob.escape(typed) + "*", root_dir=cwd))[:50]
    offered = [f"{name}/" if (cwd / name).is_dir() else name for name in names]
    return [*offered, "stop"] if "stop".startswith(typed) else offered


async def offer_cleanup(app: CommandUi) -> bool:
    """Offer to remove leftover probes. Returns False if the person cancels quitting."""
    from workbench.tools.probes.inserting.inventory import InsertedProbes
    from workbench.tools.probes.stripping.leftovers import survey_files

    bench = app.bench
    placed = bench.service(InsertedProbes)
    await placed.recount()
    if not placed.total:
        return True
    paths = [path for path, lines in placed.lines.items() if lines]
    choice = await app.choose(
        f"The agent left {count(placed.total, 'probe')} in your code",
        [
            Option("remove", "Remove and quit", ", ".join(map(bench.roots.show, paths))),
            Option("keep", "Keep and quit", "`workbench strip` removes them later"),
            Option("stay", "Do not quit"),
        ],
    )
    if choice != "remove":
        return choice == "keep"
    try:
        survey = await asyncio.to_thread(survey_files, paths, bench.roots.show, added_only=True)
        await bench.writer.apply(survey.changes, observed=False)
        await placed.recount()
        if placed.total:
            raise WorkbenchError(
                f"{count(placed.total, 'probe')} had been edited. Run `workbench release-check`."
            )
    except (WorkbenchError, OSError) as error:
        app.say(f"Not every probe was removed: {explain(error)}", level="error")
        return False
    return True


COMMANDS = (Command("tail", "Follow a log's probes and crashes", tail, "FILE | stop [FILE]", _complete),)
