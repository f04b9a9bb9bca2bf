"""One open file, and keeping its text in step with the disk without losing either side."""

import asyncio
import os
from pathlib import Path

from workbench.app.editor.dialogs import Decision
from workbench.app.editor.language_features import LanguageFeatures
from workbench.app.editor.rescue import RescueCopies, reconcile
from workbench.app.editor.suggestions import Suggesting
from workbench.app.interface import Window
from workbench.core.errors import WorkbenchError
from workbench.core.next_edit.history import History, Step
from workbench.core.next_edit.secrets import holds_private_key, is_secret_name
from workbench.core.next_edit.text import Edit, Snapshot
from workbench.core.views import DiffView
from workbench.core.workspace import textfile
from workbench.core.workspace.changes import Change, file_diff
from workbench.core.workspace.textfile import TextFile
from workbench.tools.lsp.documents import stamp_of
from workbench.widgets.editor.text import EditorText

MOST_BYTES = 4_000_000
RECORDED_STEPS = 200
DIAGNOSIS_WAIT_SECONDS = 0.1
EMPTIED_WAIT_SECONDS = 0.5


def _lines(text: str) -> list[str]:
    return textfile.with_lf(text).split("\n")


class OpenFile:
    def __init__(
        self, app: Window, path: Path, file: TextFile, suggesting: Suggesting, rescue: RescueCopies
    ) -> None:
        self._app, self._file, self._suggesting, self._rescue = app, file, suggesting, rescue
        self.path = path
        self.secret = is_secret_name(self.path) or holds_private_key(file.text)
        self.text = EditorText(self.path, file.text, self._ask)
        self.text.listeners.append(self._edited)
        self.restart_recording()
        # Held while the file is read, written or asked about.
        self.busy = asyncio.Lock()
        self._stamp: object = "not looked at"
        self._conflict = ""
        self._rescued: int | None = None
        self._diagnosed: int | None = None
        self._seen_version = 0
        self._diagnosing: asyncio.Task[None] | None = None
        self.show_state()

    @property
    def name(self) -> str:
        return self._app.bench.roots.show(self.path)

    def restart_recording(self) -> None:
        self.steps = History(RECORDED_STEPS)

    def show_state(self) -> None:
        root = self._app.bench.roots.root_of(self.path)
        locked = (
            root is None
            or root.read_only
            or (os.path.exists(self.path) and not os.access(self.path, os.W_OK))
        )
        self.text.read_only = locked and not self.text.dirty
        if self._conflict:
            self.text.notice = self._conflict
        elif locked:
            self.text.notice = "read-only"
        else:
            self.text.notice = "never sent" if self.secret and self._suggesting.enabled else ""
        self.text.announce_state()

    async def _ask(self, snapshot: Snapshot) -> Edit | None:
        if self.secret or not self._suggesting.enabled or not self.text.selection.is_empty:
            return None
        if diagnosing := self._start_diagnosis():
            await asyncio.wait([diagnosing], timeout=DIAGNOSIS_WAIT_SECONDS)
        edit = await self._suggesting.ask(snapshot._replace(notes=self.text.snapshot().notes))
        self.text.announce_state()
        return edit

    def keep_secret(self) -> None:
        self.secret = True
        self._suggesting.history.forget(self.name)
        self.show_state()

    def _edited(self, row: int, old: list[str], new: list[str]) -> None:
        if not self.secret and holds_private_key("\n".join(new)):
            self.keep_secret()
        if not self.secret:
            step = Step(self.name, row, tuple(old), tuple(new))
            self._suggesting.history.record(step)
            self.steps.record(step)

    def _read(self) -> TextFile | None:
        return textfile.load(self.path, self.name, MOST_BYTES) if os.path.lexists(self.path) else None

    async def follow_disk(self) -> None:
        if self.busy.locked() or (stamp := (stamp_of(self.path), self.text.dirty)) == self._stamp:
            return
        async with self.busy:
            self._stamp = stamp
            try:
                file = await asyncio.to_thread(self._read)
                if file and self._file.data and not file.data:
                    # Many programs empty a file to save it. Taking that would lose the cursor and marks.
                    await asyncio.sleep(EMPTIED_WAIT_SECONDS)
                    file = await asyncio.to_thread(self._read)
            except WorkbenchError:
                self._conflict = "unreadable on disk"
            else:
                changed = file is not None and file.data != self._file.data
                if file and changed and (not self.text.dirty or _lines(file.text) == self.text.lines):
                    self._take(file)
                elif file is None:
                    self._conflict = "deleted on disk"
                else:
                    self._conflict = "changed on disk" if changed else ""
            self.show_state()

    def _take(self, file: TextFile) -> None:
        self._file, self._conflict = file, ""
        self.restart_recording()
        self.secret = self.secret or holds_private_key(file.text)
        self.text.reload(_lines(file.text))
        self._suggesting.reloaded(self.path)
        self.keep_rescue_copy()

    async def save(self) -> bool:
        """Returns False if the person chose not to overwrite a newer file, or to bring back a deleted one."""
        async with self.busy:
            lines = list(self.text.lines)
            data = await asyncio.to_thread(self._file.rewrite, "\n".join(lines))
            there = await asyncio.to_thread(self._bytes_on_disk)
            if there not in (None, self._file.data, data):
                if lines == self.text.saved_lines:
                    return True
                question = f"{self.name} changed on disk since you opened it. Overwrite it like this?"
                view = await self._diff(there, data)
                if await self._app.dialog(Decision(question, ("overwrite", "cancel"), view)) != "overwrite":
                    return False
            elif there is None:
                question = f"{self.name} was moved or deleted since you opened it. Create it again?"
                view = await self._diff(None, data)
                if await self._app.dialog(Decision(question, ("save", "cancel"), view)) != "save":
                    return False
            await self._app.bench.writer.apply(
                [Change(self.path, there, data)], by_user=True, checkpoint=False
            )
            old = self._file
            self._file = TextFile(
                old.name, data, old.with_own_ends("\n".join(lines)), old.encoding, old.bom, old.tail
            )
            self.text.saved_lines, self._conflict = lines, ""
            self.keep_rescue_copy()
            self.show_state()
        return True

    def _bytes_on_disk(self) -> bytes | None:
        return textfile.read_bytes(self.path, self.name) if os.path.lexists(self.path) else None

    async def _diff(self, before: bytes | None, after: bytes) -> DiffView:
        return DiffView((await asyncio.to_thread(file_diff, self.name, before, after),))

    async def _diff_of(self, before: list[str], after: list[str]) -> DiffView:
        return await self._diff(*("\n".join(lines).encode(errors="replace") for lines in (before, after)))

    async def settle(self, words: tuple[str, ...] = ("save", "discard", "cancel")) -> bool:
        """Whether no unsaved work is left, after asking what to do with it."""
        async with self.busy:
            if not self.text.dirty:
                return True
            view = await self._diff_of(self.text.saved_lines, self.text.lines)
            answer = await self._app.dialog(
                Decision(f"{self.name} has unsaved changes.", words, view, expected=True)
            )
            if answer == "discard":
                self._take(self._file)
                self._suggesting.history.forget(self.name)
                self._stamp = "not looked at"
        if answer == "save":
            await self.save()
        return not self.text.dirty

    def keep_rescue_copy(self) -> None:
        version = self.text.version if self.text.dirty else None
        if version != self._rescued:
            self._rescued = version
            if version is None:
                self._rescue.keep(self.path, None)
            else:
                self._rescue.keep(self.path, self.text.text, "\n".join(self.text.saved_lines))

    async def offer_rescue_copy(self) -> None:
        if not (found := await asyncio.to_thread(self._rescue.left_behind, self.path)):
            return
        text, question = await asyncio.to_thread(reconcile, found, self.name, "\n".join(self.text.lines))
        if _lines(text) != self.text.lines:
            view = await self._diff_of(self.text.lines, _lines(text))
            answer = await self._app.dialog(Decision(question, ("restore", "discard", "later"), view))
            if answer == "restore":
                self.text.restore(_lines(text))
                self.restart_recording()
                self._suggesting.history.seal()
                self.keep_rescue_copy()
                await asyncio.to_thread(self._rescue.flush)
            elif answer != "discard":
                return
        found.copy.unlink(missing_ok=True)

    def diagnose_when_idle(self) -> None:
        """Call it at intervals. It asks the server once the text has stood still for one."""
        still, self._seen_version = self._seen_version == self.text.version, self.text.version
        if still:
            self._start_diagnosis()

    def _start_diagnosis(self) -> "asyncio.Task[None] | None":
        if self._diagnosed == self.text.version or (self._diagnosing and not self._diagnosing.done()):
            return None
        self._diagnosed = self.text.version
        self._diagnosing = self._app.attempt(self._diagnose())
        return self._diagnosing

    def diagnose_again(self) -> None:
        self._diagnosed = None

    async def _diagnose(self) -> None:
        version = self.text.version
        problems = await LanguageFeatures(self._app.bench).problems(self.path, self.text.text)
        if problems is not None and version == self.text.version:
            self.text.problems = problems
            self.text.announce_state()
