"""The one place that writes to the user's files."""

import asyncio
import contextlib
import logging
import os
import stat
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec

from workbench.core import call_log
from workbench.core.bus import Bus
from workbench.core.checkpoints import transaction
from workbench.core.checkpoints.entries import Redone, Retracted, Reverted, Wrote, encode_path, versions
from workbench.core.checkpoints.journal import Checkpoints
from workbench.core.checkpoints.reversal import Item, Reversal
from workbench.core.checkpoints.states import State, Transition, digest_of, read_path
from workbench.core.checkpoints.tracker import Running, Tracker
from workbench.core.checkpoints.transaction import Failure, Recovery, Transaction, remove_empty_folders
from workbench.core.errors import WorkbenchError, explain
from workbench.core.events import FilesWritten, Notice
from workbench.core.logs import redact
from workbench.core.plaintext import encodable, listed, one_line
from workbench.core.views import DiffView
from workbench.core.workspace.changes import Change, changed_lines, diff_view, summarise
from workbench.core.workspace.review import reviewers
from workbench.core.workspace.roots import Roots

T = TypeVar("T")

SLOW_SCAN_SECONDS = 2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Written:
    diff: DiffView
    summary: str
    # What the observers had to say. A tool that writes appends it to its result.
    notes: str = ""


class WriteGate:
    """What the writers of one workspace share."""

    def __init__(self, roots: Roots) -> None:
        # Each may raise to stop a write before it starts.
        self.guards: list[Callable[[Path], None]] = []
        self.tracker = Tracker(roots)
        # One thread, so that writes and scans take turns.
        self._disk = ThreadPoolExecutor(1, "disk")

    def start(self, work: Callable[[], T]) -> "asyncio.Future[T]":
        """The work goes on even if whoever awaits it is cancelled."""
        return asyncio.shield(asyncio.wrap_future(self._disk.submit(work)))

    async def aclose(self) -> None:
        self.tracker.closing.set()
        await self.start(self.tracker.close)


class Writer:
    def __init__(self, roots: Roots, bus: Bus, gate: WriteGate | None = None) -> None:
        self._gate = gate or WriteGate(roots)
        self.checkpoints = Checkpoints()
        self.guards = self._gate.guards
        # Each is awaited after a write, and may return a note for the model.
        self.observers: list[Callable[[Sequence[Change]], Awaitable[str]]] = []
        self._roots = roots
        self._bus = bus
        self._faults_told: set[str] = set()

    def preview(self, changes: Sequence[Change]) -> DiffView:
        for reviewer in reviewers.get():
            reviewer.previewed(changes)
        return diff_view(changes, self._roots.show)

    async def apply(
        self,
        changes: Sequence[Change],
        by_user: bool = False,
        *,
        checkpoint: bool = True,
        observed: bool = True,
        approved: DiffView | None = None,
    ) -> Written:
        """Make all the changes or none. `by_user` is a person's own save: no guards and no checkpoint.

        Without `checkpoint` there are no observers either, as no model would read their notes.
        Probes are not `observed`: they are temporary, and not worth a language server's wait.
        If the person `approved` a diff, no other lines may change.
        """
        changes = [replace(change, path=self._target_of(change)) for change in changes]
        if len({change.path for change in changes}) < len(changes):
            raise WorkbenchError("One file is named twice in the same write. Nothing was written.")
        for change in changes:
            self._roots.require_writable(change.path)
        changes = [change for change in changes if change.before != change.after]
        diff = await asyncio.to_thread(diff_view, changes, self._roots.show)
        if not changes:
            return Written(diff, "no change")
        if approved and changed_lines(approved) != changed_lines(diff):
            raise WorkbenchError(
                "The files changed while the user was looking at the diff, and this would now change "
                "other lines than they approved. Nothing was written. Read them again."
            )
        if not by_user:
            for reviewer in reviewers.get():
                await reviewer.check(changes)
        work = partial(self._write, changes, checkpoint and not by_user)
        unlinked = await self._uninterrupted([change.path for change in changes], work, guarded=not by_user)
        notes = []
        if unlinked:
            names = listed(map(self._roots.show, unlinked))
            notes.append(f"Broke the hard link of {names}, so that a shared package store is not changed.")
            if by_user:
                self._bus.publish(Notice(notes[0]))
        if checkpoint and observed:
            notes += await self._observe(changes)
        written = Written(diff, summarise(diff), "\n".join(filter(None, notes)))
        if checkpoint and not by_user:
            call_log.note_write([self._roots.show(change.path) for change in changes], written.notes)
        return written

    def _target_of(self, change: Change) -> Path:
        """A move to another spelling of the same path keeps that spelling."""
        found = self._roots.resolve(change.path)
        return change.path if found == change.moved_from else found

    async def take_back(self, reversal: Reversal, items: Sequence[Item], entry: Reverted | Redone) -> None:
        """Bring all of these files to their targets or none, keeping what they hold now."""
        work = partial(self._take_back, reversal, items, entry)
        await self._uninterrupted([item.path for item in items], work, guarded=True)

    @contextlib.asynccontextmanager
    async def tracking(
        self, command: str, is_alive: Callable[[], bool] = lambda: False
    ) -> AsyncIterator[None]:
        """What changes in the roots meanwhile goes into the turn's checkpoint, under this command's name.

        If the command `is_alive` afterwards, it is followed until `end_turn`.
        """
        if not self.checkpoints.turn:
            # With no conversation there is no /undo.
            yield
            return
        name = one_line(redact(encodable(command)))
        running = Running(self.checkpoints, self.checkpoints.turn, name, is_alive=is_alive)
        tracker = self._gate.tracker
        scan = self._gate.start(partial(tracker.begin, running))
        try:
            if not (await asyncio.wait([scan], timeout=SLOW_SCAN_SECONDS))[0]:
                self._tell_once("Taking stock of the project's files, so that commands can be undone…")
            await scan
        except asyncio.CancelledError:
            self._gate.start(partial(tracker.abandon, running))
            raise
        try:
            yield
        finally:
            await self._gate.start(partial(tracker.end, running))
            call_log.note_changed(map(self._roots.show, running.changed))
            if running.fault:
                self._tell_once(f"/undo cannot take back what commands change, as {running.fault}.")
            if running.unstaged:
                self._bus.publish(Notice(encodable(f"`{one_line(name, 60)}`: {running.unstaged}.")))

    def note_persons_command(self, line: str) -> None:
        """What changes from now on, until the agent's running commands end, may be this one's work."""
        self._gate.tracker.note_persons_command(one_line(redact(encodable(line)), 60))

    async def end_turn(self) -> None:
        if self._gate.tracker.follows_background:
            await self._gate.start(partial(self._gate.tracker.end_turn, self.checkpoints))

    def _tell_once(self, message: str) -> None:
        if message not in self._faults_told:
            self._faults_told.add(message)
            self._bus.publish(Notice(encodable(message)))

    async def recover(self) -> list[Recovery]:
        """Deal with the writes and commands that a killed workbench left unfinished here."""
        found = await self._gate.start(partial(transaction.recover, self._roots))
        await self._gate.start(self._gate.tracker.recover)
        return found

    async def _uninterrupted(self, paths: list[Path], job: Callable[[], T], *, guarded: bool) -> T:
        # Wait for the disk thread first, so that the guards see the editor as it is at the write.
        await self._gate.start(lambda: None)
        if guarded:
            for guard in self.guards:
                for path in paths:
                    guard(path)
        work, interruption = self._gate.start(job), None
        while not work.done():
            try:
                await asyncio.wait([work])
            except asyncio.CancelledError as cancelled:
                interruption = cancelled
        if work.exception() is None:
            self._bus.publish(FilesWritten(tuple(map(str, paths))))
        if interruption:
            raise interruption
        return work.result()

    async def _observe(self, changes: Sequence[Change]) -> list[str]:
        notes = []
        for observer in self.observers:
            try:
                notes.append(await observer(changes))
            except Exception:
                log.exception("An observer of writes failed")
        return notes

    def _write(self, changes: list[Change], checkpoint: bool) -> list[Path]:
        """Returns the files that were parted from their other hard links."""
        contents = {
            digest_of(data): data
            for each in changes
            for data in (each.before, each.after)
            if data is not None
        }
        steps = list(map(_transition, changes))
        work = Transaction(steps, lambda digest, _: contents[digest], self._roots)
        work.verify()
        for step in steps:
            if step.before and not os.access(step.path, os.W_OK):
                raise WorkbenchError(f"{self._roots.show(step.path)} is read-only, so nothing was written.")

        def save() -> Wrote | None:
            # One file is replaced whole or not at all, so it needs no copy to recover from.
            if checkpoint or len(steps) > 1:
                for data in contents.values():
                    self.checkpoints.store.keep(data)
            if not checkpoint:
                return None
            self.checkpoints.note_heads(self._roots.paths)
            return Wrote(self.checkpoints.turn, files=())

        self._commit(work, save, required=checkpoint)
        return work.unlinked

    def _take_back(self, reversal: Reversal, items: Sequence[Item], entry: Reverted | Redone) -> None:
        store = self.checkpoints.store
        work = Transaction(
            [Transition(item.path, item.now, item.target) for item in items], store.load, self._roots
        )
        work.verify()
        whole = len(items) == len(reversal.items) and (isinstance(entry, Redone) or entry.turn is not None)
        holders = {up for item in items for up in item.path.parents}
        spare = [folder for folder in reversal.new_folders if whole or folder in holders]
        spare = [folder for folder in spare if self._may_change(folder) and folder.is_dir()]
        lost = [folder for folder in reversal.lost_folders if whole and self._may_change(folder)]
        lost = [folder for folder in lost if not os.path.lexists(folder)]

        def save() -> Reverted | Redone:
            for item in items:
                if item.target:
                    store.keep(reversal.load(item.target.digest, item.path), sync=False)
                if item.now and (data := read_path(item.path)[1]) is not None:
                    store.keep(data)
            folders, removed = (tuple(map(encode_path, each)) for each in (lost, spare))
            return msgspec.structs.replace(entry, folders=folders, removed=removed)

        self._commit(work, save, required=True)
        remove_empty_folders(spare)
        for folder in lost:
            with contextlib.suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)

    def _may_change(self, folder: Path) -> bool:
        root = self._roots.root_of(folder)
        return root is not None and not root.read_only and os.path.realpath(folder) == str(folder)

    def _commit(
        self, work: Transaction, save: Callable[[], Wrote | Reverted | Redone | None], *, required: bool
    ) -> None:
        """`save` stores the versions and gives the journal's entry. It may fail unless `required`."""
        with self._gate.tracker.writing(work.steps), contextlib.ExitStack() as stack:
            entry = None
            try:
                entry = save()
                stack.enter_context(work.announced(self.checkpoints.store.name))
                if entry:
                    folders = (*entry.folders, *map(encode_path, work.new_folders))
                    self.checkpoints.append(
                        msgspec.structs.replace(
                            entry, files=versions(work.steps), folders=folders, id=work.id
                        )
                    )
            except OSError as error:
                if required:
                    raise WorkbenchError(
                        f"Nothing was written, as no checkpoint could be saved: {explain(error)}."
                    ) from error
            try:
                work.run()
            except Failure as failure:
                if entry and failure.rolled_back:
                    with contextlib.suppress(OSError):
                        self.checkpoints.append(Retracted(work.id))
                raise


def _transition(change: Change) -> Transition:
    source = change.moved_from if change.before is None else change.path
    mode = stat.S_IMODE(source.stat().st_mode) if source and source.exists() else change.mode
    before, after = (
        None if data is None else State(digest_of(data), mode) for data in (change.before, change.after)
    )
    return Transition(change.path, before, after, moved_from=change.moved_from)
