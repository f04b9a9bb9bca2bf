"""/open and /next-edit."""

from __future__ import annotations

import asyncio
import os
import re

import msgspec

from workbench.app.commands.command import Command, CommandUi
from workbench.core.errors import WorkbenchError
from workbench.core.next_edit.recordings import Recording, read_cases
from workbench.core.plaintext import count
from workbench.core.workspace import textfile
from workbench.core.workspace.changes import Change
from workbench.core.workspace.file_index import FileIndex

_PLACE = re.compile(r"(.+?):(\d{1,9})(?::(\d{1,9})|-\d+)?:?")


async def open_file(app: CommandUi, argument: str) -> None:
    if not argument:
        await app.editing.pick_file()
        return
    roots, line, column = app.bench.roots, 0, 0
    if not os.path.lexists(roots.resolve(argument)):
        if place := _PLACE.fullmatch(argument := argument.strip("\"'")):
            argument, line, column = place[1], max(1, int(place[2])), max(0, int(place[3] or 1) - 1)
        if not os.path.lexists(roots.resolve(argument)):
            argument = argument.removeprefix("@").strip("\"'")
    await app.editing.open(roots.absolute(argument), line, column)


def _files(app: CommandUi, typed: str) -> list[str]:
    return app.bench.service(FileIndex).search(typed, on_more=app.refresh_completions)


async def next_edit(app: CommandUi, argument: str) -> None:
    verb, _, name = argument.partition(" ")
    if verb == "record" and name.strip():
        await _record(app, name.strip().strip("\"'"))
        return
    if argument in ("on", "off"):
        app.bench.change_setting("next_edit.enabled", argument == "on")
    elif argument:
        raise WorkbenchError("Use /next-edit on, /next-edit off or /next-edit record FILE.")
    settings = app.bench.settings.next_edit
    app.say(
        f"Next-edit suggestions are {'on' if settings.enabled else 'off'}. Their model is {settings.model}."
    )


async def _record(app: CommandUi, name: str) -> None:
    file = app.editing.current
    if file and file.secret:
        raise WorkbenchError(f"{file.name} may hold secrets, so its edits are not recorded.")
    if file is None or len(steps := file.steps.steps) < 2:
        raise WorkbenchError("Edit a file in at least two places first; this saves those edits.")
    try:
        line = msgspec.json.encode(Recording.leading_to(file.text.lines, steps)).decode()
    except UnicodeEncodeError:
        raise WorkbenchError(
            f"{file.name} holds bytes that are not text, so it cannot be recorded."
        ) from None
    path = app.bench.roots.resolve(name)
    earlier = await asyncio.to_thread(textfile.load, path, name) if path.exists() else None
    if earlier and earlier.text.strip():
        await asyncio.to_thread(read_cases, path)
        change = Change(path, earlier.data, earlier.rewrite(f"{earlier.text.rstrip()}\n{line}\n"))
    else:
        change = Change(path, earlier.data if earlier else None, f"{line}\n".encode())
    await app.bench.writer.apply([change], by_user=True, checkpoint=False)
    file.restart_recording()
    app.say(f"Recorded {count(len(steps), 'step')}. Replay them with: workbench next-edit-eval {name}")


COMMANDS = (
    Command("open", "Open a file in the editor", open_file, "[path:line]", _files),
    Command(
        "next-edit",
        "Switch the editor's suggestions, or record your edits",
        next_edit,
        "[on|off|record FILE]",
        lambda _, typed: [word for word in ("on", "off", "record ") if word.startswith(typed)],
    ),
)
