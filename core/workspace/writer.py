"""The one place that writes to the user's files."""

import asyncio
import contextlib
import errno
import logging
import os
import stat
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from workbench.core.atomic import replace_file
from workbench.core.bus import Bus
from workbench.core.errors import WorkbenchError, explain
from workbench.core.events import FilesWritten
from workbench.core.views import DiffView
from workbench.core.workspace import textfile
from workbench.core.workspace.changes import Change, diff_view, summarise
from workbench.core.workspace.checkpoints import Checkpoints
from workbench.core.workspace.roots import Roots

__all__ = ["Change", "Writer", "Written"]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Written:
    diff: DiffView
    summary: str
    # What the observers had to say. A tool that writes appends it to its result.
    notes: str = ""


class WriteGate:
    """What the writers of one workspace share."""

    def __init__(self) -> None:
        # Each may raise to stop a write before it starts.
        self.guards: list[Callable[[Path], None]] = []
        self.lock = asyncio.Lock()


class Writer:
    def __init__(self, roots: Roots, bus: Bus, gate: WriteGate | None = None) -> None:
        gate = gate or WriteGate()
        self.checkpoints = Checkpoints()
        self.guards = gate.guards
        # Each is awaited after a write, and may return a note for the model.
        self.observers: list[Callable[[Sequence[Change]], Awaitable[str]]] = []
        self._roots = roots
        self._bus = bus
        self._writing = gate.lock

    def preview(self, changes: Sequence[Change]) -> DiffView:
        return diff_view(changes, self._roots.show)

    async def apply(
        self,
        changes: Sequence[Change],
        by_user: bool = False,
        *,
        checkpoint: bool = True,
        observed: bool = True,
    ) -> Written:
        """Make all the changes or none. `by_user` is a person's own save: no guards and no checkpoint.

        An undo goes without `checkpoint`, and so without observers, whose notes no model would read.
        Probes are not `observed` either: they are temporary, and not worth a language server's wait.
        """
        changes = [replace(change, path=self._roots.resolve(change.path)) for change in changes]
        if len({change.path for change in changes}) < len(changes):
            raise WorkbenchError("One file is named twice in the same write. Nothing was written.")
        for change in changes:
            self._roots.require_writable(change.path)
        changes = [change for change in changes if change.before != change.after]
        diff = await asyncio.to_thread(self.preview, changes)
        if not changes:
            return Written(diff, "no change")
        async with self._writing:
            for guard in () if by_user else self.guards:
                for change in changes:
                    guard(change.path)
            await self._uninterrupted(changes, checkpoint and not by_user)
        return Written(diff, summarise(diff), await self._observe(changes) if checkpoint and observed else "")

    async def _uninterrupted(self, changes: list[Change], checkpoint: bool) -> None:
        work = asyncio.get_running_loop().run_in_executor(None, self._commit, changes, checkpoint)
        interruption = None
        while not work.done():
            try:
                await asyncio.wait([work])
            except asyncio.CancelledError as cancelled:
                interruption = cancelled
        if work.exception() is None:
            self._bus.publish(FilesWritten(tuple(str(change.path) for change in changes)))
        if interruption:
            raise interruption
        work.result()

    async def _observe(self, changes: Sequence[Change]) -> str:
        notes = []
        for observer in self.observers:
            try:
                notes.append(await observer(changes))
            except Exception:
                log.exception("An observer of writes failed")
        return "\n".join(filter(None, notes))

    def _commit(self, changes: list[Change], checkpoint: bool) -> None:
        # Removals come last, so that a kill in the middle of a move leaves both copies rather than none.
        changes = sorted(map(self._verified, changes), key=lambda change: change.after is None)
        folders = sorted({up for change in changes for up in change.path.parents if not up.exists()})
        if checkpoint:
            try:
                self.checkpoints.record(changes, folders)
            except OSError as error:
                raise WorkbenchError(
                    f"Nothing was written, as no checkpoint could be saved: {explain(error)}."
                ) from error
        for index, change in enumerate(changes):
            try:
                _put(change)
            except Exception as error:
                stuck = self._roll_back(changes[: index + 1])
                remove_empty_folders(folders)
                if checkpoint and not stuck:
                    self.checkpoints.retract()
                outcome = f"Could not put back {stuck}: use /undo." if stuck else "No file was changed."
                cause = getattr(error, "strerror", None) or explain(error)
                raise WorkbenchError(
                    f"Cannot write {self._roots.show(change.path)}: {cause}. {outcome}"
                ) from error

    def _verified(self, change: Change) -> Change:
        """Check that the file is still as the caller saw it, and return the change with its mode."""
        name = self._roots.show(change.path)
        if not _holds(change.path, change.before, name):
            state = "already exists" if change.before is None else "changed on disk meanwhile"
            raise WorkbenchError(f"{name} {state}, so nothing was written. Read it again.")
        if change.before is not None and not os.access(change.path, os.W_OK):
            raise WorkbenchError(f"{name} is read-only, so nothing was written.")
        source = change.moved_from if change.before is None else change.path
        return replace(change, mode=stat.S_IMODE(source.stat().st_mode)) if source else change

    def _roll_back(self, done: list[Change]) -> str:
        """Undo the changes made so far. Returns the names of the files that could not be restored."""
        stuck = []
        for change in reversed(done):
            try:
                if not _holds(change.path, change.before):
                    _put(Change(change.path, change.after, change.before, mode=change.mode))
            except Exception:
                log.exception("Could not put back %s", change.path)
                stuck.append(self._roots.show(change.path))
        return ", ".join(stuck)


def remove_empty_folders(folders: Sequence[Path]) -> None:
    for folder in sorted(folders, reverse=True):
        with contextlib.suppress(OSError):
            folder.rmdir()


def _holds(path: Path, data: bytes | None, name: str = "") -> bool:
    if not os.path.lexists(path):
        return data is None
    with textfile.open_regular(path, name) as file:
        return data is not None and file.read(len(data) + 1) == data


def _put(change: Change) -> None:
    path, data = change.path, change.after
    if data is None:
        path.unlink()
    elif not path.exists():
        _create(change, data)
    elif path.stat().st_nlink > 1 or not os.access(path.parent, os.W_OK):
        # Replacing the file would part it from its other hard links, or is not allowed in this folder.
        with path.open("r+b") as file:
            file.write(data)
            file.truncate()
            os.fsync(file.fileno())
    else:
        replace_file(path, data)


def _create(change: Change, data: bytes) -> None:
    try:
        change.path.parent.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise NotADirectoryError(errno.ENOTDIR, "a part of its path is a file, not a folder") from None
    if change.moved_from and _holds(change.moved_from, data):
        # The same inode keeps its owner, attributes and hard links. Where that cannot be, it is copied.
        with contextlib.suppress(OSError):
            os.link(change.moved_from, change.path)
            return
    replace_file(change.path, data)
    if change.mode is not None:
        change.path.chmod(change.mode)
