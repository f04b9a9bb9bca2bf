"""Taking back the writes of some turns, and showing them."""

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from workbench.core.errors import WorkbenchError
from workbench.core.views import DiffView
from workbench.core.workspace import textfile
from workbench.core.workspace.changes import Change
from workbench.core.workspace.writer import Writer, remove_empty_folders

MAX_COMPARED_BYTES = 256_000_000


@dataclass(frozen=True)
class Reversal:
    """The changes that restore the files to their state before `turn`."""

    turn: int
    clean: list[Change]
    # These would also take back what someone else wrote.
    contested: list[Change]
    # Paths that are now a folder, a link or something else that no undo replaces.
    blocked: list[Path]
    folders: list[Path]
    commands: list[str]


def plan_reversal(writer: Writer, turn: int) -> Reversal:
    """Work out what an undo would change. Writes nothing."""
    history = writer.checkpoints.since(turn)
    reversal = Reversal(turn, [], [], [], history.folders, history.commands)
    for path, runs in history.files.items():
        try:
            now = _on_disk(path)
        except WorkbenchError:
            reversal.blocked.append(path)
            continue
        if now != runs[0].before:
            untouched = len(runs) == 1 and now == runs[0].after
            change = Change(path, now, runs[0].before, mode=runs[0].mode)
            (reversal.clean if untouched else reversal.contested).append(change)
    return reversal


async def carry_out(writer: Writer, reversal: Reversal, *, overwrite: bool) -> dict[Path, Path]:
    """Restore all the files or none. Returns where each version that others had changed was saved."""
    contested = reversal.contested if overwrite else []
    copies = {
        change.path: await asyncio.to_thread(writer.checkpoints.keep, change.before)
        for change in contested
        if change.before is not None
    }
    await writer.apply([*reversal.clean, *contested], checkpoint=False)
    await asyncio.to_thread(remove_empty_folders, reversal.folders)
    await asyncio.to_thread(writer.checkpoints.mark_undone, reversal.turn)
    return copies


def written_so_far(writer: Writer) -> DiffView:
    """A diff of the conversation's own writes, leaving out changes that others made."""
    files = []
    for path, runs in writer.checkpoints.since(0).files.items():
        try:
            stale = _on_disk(path) != runs[-1].after
        except WorkbenchError:
            stale = True
        for file in writer.preview(runs).files:
            notes = (file.note, "changed by something else since" if stale else "")
            files.append(replace(file, note="; ".join(filter(None, notes))))
    return DiffView(tuple(files))


def _on_disk(path: Path) -> bytes | None:
    if Path(os.path.realpath(path)) != path:
        raise WorkbenchError(f"{path} now leads through a link.")
    return textfile.read_bytes(path, limit=MAX_COMPARED_BYTES) if os.path.lexists(path) else None
