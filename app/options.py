"""The flags that say where the agent works and what it may do, and the bench that they describe."""

import argparse
from pathlib import Path
from typing import Any

from workbench.core.bench import Bench
from workbench.core.errors import UsageError, WorkbenchError
from workbench.core.settings import nested

APPROVAL_MODES = ("plan", "ask", "edits", "all")


def add_bench_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dir", nargs="?", default=".", metavar="DIR", help="the project's folder (default: here)")
    add("--approval", choices=APPROVAL_MODES, help="what may run without asking")
    add("--allow", action="append", metavar="'COMMAND PREFIX'", help="a command that never needs asking")
    add("--add-dir", action="append", default=[], metavar="DIR", help="another root")
    add(
        "--read-only-dir",
        action="append",
        default=[],
        metavar="DIR",
        help="a root that no file tool writes to",
    )
    add("--trust", action="store_true", help="honour the project's own settings and programs")


def build_bench(flags: argparse.Namespace) -> Bench:
    folder = Path(flags.dir).expanduser()
    if not folder.is_dir():
        raise UsageError(f"{flags.dir} {'is a file, not a folder' if folder.exists() else 'does not exist'}.")
    overrides: dict[str, Any] = {}
    for name in ("model", "approval", "allow", "max_steps", "theme"):
        if (value := getattr(flags, name, None)) is not None:
            overrides |= nested(name, value)
    bench = Bench(folder, overrides, trust=flags.trust)
    try:
        # A flag's path starts where the command was typed; a setting's starts at the project.
        for folders, read_only in ((flags.add_dir, False), (flags.read_only_dir, True)):
            for path in folders:
                bench.roots.add(Path(path).expanduser().absolute(), read_only=read_only)
    except WorkbenchError as error:
        raise UsageError(str(error)) from None
    return bench


def add_configured_roots(bench: Bench) -> list[str]:
    """Add the roots that the settings name. Returns a sentence for each that could not be added."""
    workspace, problems = bench.settings.workspace, []
    for folders, read_only in (
        (workspace.additional_directories, False),
        (workspace.read_only_directories, True),
    ):
        for folder in folders:
            try:
                if read_only or bench.roots.resolve(folder) not in bench.roots.paths:
                    bench.roots.add(folder, read_only=read_only)
            except WorkbenchError as error:
                problems.append(f"A root in the settings was left out: {error}")
    return problems
