"""`workbench strip [PATH] [--dry-run]`: remove leftover probes, showing the diff."""

import argparse
import asyncio
from pathlib import Path

from workbench.app.cli.subcommands.release_check import add_paths, show, survey_paths
from workbench.core.bus import Bus
from workbench.core.plaintext import count, one_line, printable
from workbench.core.workspace.changes import diff_view
from workbench.core.workspace.roots import Roots
from workbench.core.workspace.writer import Writer


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="workbench strip", description="Remove leftover probes.")
    add_paths(parser)
    parser.add_argument("-n", "--dry-run", action="store_true", help="show the diff and change nothing")
    flags = parser.parse_args(argv)
    survey = survey_paths(flags.paths)
    if survey.changes and not flags.dry_run:
        bus = Bus()
        # The person named these paths themselves, wherever they are.
        writer = Writer(Roots(Path("/"), bus), bus)
        asyncio.run(writer.apply(survey.changes, by_user=True))
    for file in diff_view(survey.changes, show).files:
        name = one_line(file.path, 1000)
        print(
            f"--- {name}",
            f"+++ {'/dev/null' if file.note == 'deleted' else name}",
            printable(file.hunks),
            sep="\n",
        )
    verb = "Would remove" if flags.dry_run else "Removed"
    done = f"{verb} {count(survey.removable, 'marker')} from {count(len(survey.changes), 'file')}."
    print(*survey.listing(show, kept_only=True), done if survey.changes else "Nothing to remove.", sep="\n")
    return 0
