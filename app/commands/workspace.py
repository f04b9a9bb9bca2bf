"""The workspace's folders: /dirs, /add-dir, /remove-dir and /move."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
from itertools import islice

from workbench.app.commands.command import Command, CommandUi
from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import encodable
from workbench.core.views import TableView

MAX_SCANNED_ENTRIES = 5000

_READ_ONLY = re.compile(r"(?:^|\s+)--read-only(?:\s+|$)")


async def dirs(app: CommandUi, _: str) -> None:
    rows = []
    for index, root in enumerate(app.bench.roots.all):
        marks = (
            "working directory" if index == 0 else "",
            "read-only" if root.read_only else "",
            "" if os.path.isdir(root.path) else "missing",
        )
        rows.append((encodable(root.path), ", ".join(filter(None, marks))))
    app.show("Folders", TableView(("Folder", "Role"), tuple(rows)))


async def add_dir(app: CommandUi, argument: str) -> None:
    roots, read_only = app.bench.roots, bool(_READ_ONLY.search(argument))
    folder = _folder(app, _READ_ONLY.sub("", argument), "/add-dir [--read-only] FOLDER")
    before = roots.all
    path = roots.add(folder, read_only=read_only)
    if roots.all == before:
        app.say(f"{path} is already in the workspace.")
    elif read_only:
        app.say(f"Added {path}, read-only. File tools will not write there; a shell command still can.")
    else:
        app.say(f"Added {path}." if len(roots.all) > len(before) else f"{path} is now writable.")


async def remove_dir(app: CommandUi, argument: str) -> None:
    roots = app.bench.roots
    path = roots.remove(_folder(app, argument, "/remove-dir FOLDER"))
    holder = roots.root_of(path)
    app.say(f"Removed {path}." + (f" It is still reachable as a part of {holder.path}." if holder else ""))


async def move(app: CommandUi, argument: str) -> None:
    folder = _folder(app, argument, "/move FOLDER")
    app.session.require_idle()
    path = app.bench.roots.move(folder)
    app.session.tell(f"The user changed the working directory to {path}. Relative paths now start there.")
    app.say(f"The working directory is now {path}.")


def _folder(app: CommandUi, typed: str, usage: str) -> str:
    """The folder that an argument names, with any quotes or escapes from drag and drop removed."""
    if not (typed := typed.strip()):
        raise WorkbenchError(f"Name a folder: {usage}")
    if not os.path.lexists(app.bench.roots.resolve(typed)):
        with contextlib.suppress(ValueError):
            (word,) = shlex.split(typed)
            return word or typed
    return typed


def _complete_folder(app: CommandUi, typed: str) -> list[str]:
    if typed in ("~", ".."):
        return [f"{typed}/"]
    parent, slash, start = typed.rpartition("/")
    try:
        with os.scandir(app.bench.roots.resolve(parent + slash)) as entries:
            names = [
                entry.name
                for entry in islice(entries, MAX_SCANNED_ENTRIES)
                if entry.name.lower().startswith(start.lower()) and os.path.isdir(entry)
            ]
    except (OSError, WorkbenchError):
        return []
    return [f"{parent}{slash}{name}/" for name in sorted(names) if start or not name.startswith(".")]


def _complete_addition(app: CommandUi, typed: str) -> list[str]:
    if typed.startswith("-") and "--read-only".startswith(typed):
        return ["--read-only "]
    flag = match[0] if (match := _READ_ONLY.match(typed)) else ""
    return [flag + folder for folder in _complete_folder(app, typed.removeprefix(flag))]


def _complete_root(app: CommandUi, typed: str) -> list[str]:
    return [root.path for root in app.bench.roots.all[1:] if typed in root.path]


COMMANDS = (
    Command("dirs", "List the workspace's folders", dirs),
    Command("add-dir", "Add a folder to the workspace", add_dir, "[--read-only] FOLDER", _complete_addition),
    Command("remove-dir", "Remove a folder from the workspace", remove_dir, "FOLDER", _complete_root),
    Command("move", "Change the working directory", move, "FOLDER", _complete_folder),
)
