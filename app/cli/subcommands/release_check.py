"""`workbench release-check [PATH]`: list leftover probes, and fail if any can be removed."""

import argparse
import os
from pathlib import Path

from workbench.core.errors import UsageError
from workbench.tools.probes.stripping.leftovers import Survey, ignored_copies, survey_blocking


def add_paths(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", default=["."], metavar="PATH", help="files or folders (default: here)"
    )


def show(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def survey_paths(names: list[str]) -> Survey:
    for name in names:
        if not os.path.exists(name):
            raise UsageError(f"{name} does not exist.")
    return survey_blocking([Path(name).resolve() for name in names], show)


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="workbench release-check", description="List leftover probes. Exits 1 if any is removable."
    )
    add_paths(parser)
    survey = survey_paths(names := parser.parse_args(argv).paths)
    copies = ignored_copies([Path(name).resolve() for name in names], survey, show)
    advice = ": `workbench strip` removes them" if survey.removable else ""
    print(*survey.listing(show), *copies, survey.summary + advice, sep="\n")
    return 1 if survey.removable else 0
