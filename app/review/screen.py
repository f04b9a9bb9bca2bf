"""/diff: what this turn or the whole conversation changed, and acting on a file or a hunk of it."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Protocol

from textual.binding import Binding

from workbench.app.interface import Ui
from workbench.app.review.frame import FilesAndDiff
from workbench.app.review.going_back import quoted_prompt, redo_part, take_back_part
from workbench.core.checkpoints.reversal import Item, Reversal, plan_undo
from workbench.core.errors import WorkbenchError, explain
from workbench.core.plaintext import count, one_line
from workbench.widgets.review.file_list import FileRow
from workbench.widgets.rows.palette import palette_of

if TYPE_CHECKING:
    from workbench.app.editor.tabs import Editing

QUOTED_LINES = 80


class ReviewUi(Ui, Protocol):
    @property
    def editing(self) -> "Editing": ...

    async def send_remark(self, text: str, evidence: str) -> None: ...


async def changes_since(ui: Ui, turn: int) -> Reversal:
    return await asyncio.to_thread(
        plan_undo, ui.bench.writer.checkpoints, ui.bench.roots, turn, heed_git=False
    )


class Review(FilesAndDiff[None]):
    BINDINGS = [
        Binding("right,n,l", "hunk(1)", "Next hunk"),
        Binding("left,p,h", "hunk(-1)", "Previous hunk"),
        Binding("tab,t", "scope", "This turn, or the whole conversation", priority=True),
        Binding("u", "take_back(False)", "Take back the hunk"),
        Binding("U", "take_back(True)", "Take back the file"),
        Binding("r", "redo", "Redo what was just taken back"),
        Binding("enter,e", "edit", "Open the editor there"),
        Binding("c", "remark", "Send the agent a remark on the hunk"),
    ]
    KEYS = (
        ("↑↓", "file", ""),
        ("←→", "hunk", ""),
        ("u", "undo hunk", "take_back(False)"),
        ("U", "undo file", "take_back(True)"),
        ("e", "edit", "edit"),
        ("c", "comment", "remark"),
        ("Esc", "close", "close"),
    )

    def __init__(self, ui: ReviewUi, reversal: Reversal, last_turn: int, *, whole: bool) -> None:
        super().__init__(reversal, ui.bench.roots)
        self._ui, self._last_turn, self._whole = ui, last_turn, whole
        self._taken_back = 0

    def heading(self) -> str:
        files = count(len(self.reversal.items), "file")
        if self._whole:
            return f"This conversation changed {files}  (Tab: the last turn)"
        return f"{quoted_prompt(self._ui, self._last_turn, 30)} changed {files}  (Tab: whole conversation)"

    def file_row(self, index: int) -> FileRow:
        item, palette = self.reversal.items[index], palette_of(self.app)
        mark, diff = "M", self.diff_of(item)
        if item.obstacle:
            mark = "!"
        elif item.target is None:
            mark = "R" if self.reversal.source_of(item) else "A"
        elif item.now is None:
            mark = "D"
        counts = f"+{diff.added} −{diff.removed}" if diff.hunks else ""
        return mark, palette.accent, self.roots.show(item.path), counts

    def notes_on(self, item: Item) -> list[str]:
        notes = super().notes_on(item)
        if item.obstacle:
            notes.append(f"It cannot be shown or taken back: {item.obstacle}.")
        elif item.contested:
            notes.append("Something else has changed the same lines since, and that shows here too.")
        return notes

    def action_hunk(self, step: int) -> None:
        if 0 <= self.hunks.current + step < len(self.hunks.hunks):
            self.hunks.select(self.hunks.current + step)
        elif 0 <= self.index + step < len(self.reversal.items):
            self.index += step
            self.redraw(0 if step > 0 else -1)

    async def _reload(self, hunk: int = 0) -> None:
        path = self.item.path if self.item else None
        self.reversal = await changes_since(self._ui, 0 if self._whole else self._last_turn)
        self.diffs.clear()
        paths = [item.path for item in self.reversal.items]
        self.index = paths.index(path) if path in paths else self.index
        self.redraw(hunk if path in paths else 0)

    async def _attempt(self, work: Callable[[], Awaitable[str]]) -> None:
        try:
            try:
                self.tell(await work())
            finally:
                await self._reload(self.hunks.current)
        except (WorkbenchError, OSError) as error:
            self.tell(explain(error))

    async def action_scope(self) -> None:
        async def switch() -> str:
            self._whole, self.hunks.current = not self._whole, 0
            return ""

        await self._attempt(switch)

    async def action_take_back(self, whole_file: bool) -> None:
        async def take_back() -> str:
            if (item := self.item) is None:
                return ""
            if item.obstacle:
                raise WorkbenchError(f"It cannot be taken back: {item.obstacle}.")
            what, items = one_line(self.roots.show(item.path)), [item]
            if not whole_file and self.hunks.hunks:
                what = f"the change at {what}:{self.hunks.line}"
                items = [await asyncio.to_thread(self.reversal.without_hunk, item, self.hunks.current)]
            elif source := await asyncio.to_thread(self.reversal.source_of, item):
                what = f"the move of {one_line(self.roots.show(source.path))} to {what}"
                items.append(source)
            await take_back_part(self._ui, self.reversal, items, what)
            self._taken_back += 1
            return f"Took back {what}. r brings it back, as does /redo later."

        await self._attempt(take_back)

    async def action_redo(self) -> None:
        async def redo() -> str:
            if not self._taken_back:
                return "Nothing was taken back on this screen. /redo reaches further."
            title = await redo_part(self._ui)
            self._taken_back -= 1
            return f"Brought back {title}."

        await self._attempt(redo)

    def action_edit(self) -> None:
        if self.item and self.item.path.exists():
            self._ui.attempt(self._ui.editing.open(self.item.path, self.hunks.line))
            self.action_close()
        elif self.item:
            self.tell("That file no longer exists.")

    def action_remark(self) -> None:
        if self.item:
            self._ui.attempt(self._remark(self.item))

    async def _remark(self, item: Item) -> None:
        place = f"{self.roots.show(item.path)}:{self.hunks.line}"
        lines = self.hunks.hunks[self.hunks.current].split("\n") if self.hunks.hunks else []
        if remark := await self._ui.ask_text(f"Tell the agent about {place}"):
            quoted = "\n".join(lines[:QUOTED_LINES]) + ("\n…" if len(lines) > QUOTED_LINES else "")
            self.action_close()
            await self._ui.send_remark(f"On {place}: {remark}", f"The hunk of {place}, as data:\n{quoted}")
