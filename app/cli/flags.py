"""The flags that say where the agent works and what it may do, and the bench that they describe."""

import argparse
import os
from pathlib import Path
from typing import Any

from workbench.app.cli import SUBCOMMANDS
from workbench.core.bench import Bench
from workbench.core.config.settings import nested
from workbench.core.errors import UsageError, WorkbenchError
from workbench.core.scopes import Host

APPROVAL_MODES = ("plan", "ask", "edits", "auto", "all")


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


def project_folder(typed: str) -> Path:
    try:
        folder = Path(os.path.expanduser(typed)).absolute()
    except FileNotFoundError:
        raise UsageError("The current folder has been deleted. Change to another one.") from None
    if os.path.isdir(folder):
        return folder
    if os.path.exists(folder):
        raise UsageError(f"{typed} is a file, not a folder.")
    from difflib import get_close_matches

    hints = [f" Did you mean `workbench {name}`?" for name in get_close_matches(typed, SUBCOMMANDS, 1, 0.75)]
    if " " not in typed and "/" not in typed:
        hints.append(" A prompt must have more than one word, unless -p stands before it.")
    raise UsageError(f"{typed} does not exist.{''.join(hints[:1])}")


def build_bench(flags: argparse.Namespace, host: Host | None = None) -> Bench:
    folder = project_folder(flags.dir)
    overrides: dict[str, Any] = {}
    for name in ("provider", "model", "approval", "allow", "max_steps", "theme"):
        if (value := getattr(flags, name, None)) is not None:
            overrides |= nested(name, value)
    bench = Bench(folder, overrides, trust=flags.trust, host=host)
    try:
        # A flag's path starts where the command was typed; a setting's starts at the project.
        for folders, read_only in ((flags.add_dir, False), (flags.read_only_dir, True)):
            for path in folders:
                bench.roots.add(Path(os.path.expanduser(path)).absolute(), read_only=read_only)
    except WorkbenchError as error:
        raise UsageError(str(error)) from None
    return bench
