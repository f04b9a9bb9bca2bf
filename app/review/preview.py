"""What /undo, /rewind or /redo is about to do to each file. Enter goes ahead."""

from collections import Counter

from textual.binding import Binding

from workbench.app.review.frame import FilesAndDiff
from workbench.core.checkpoints.reversal import Item, Reversal
from workbench.core.errors import WorkbenchError
from workbench.core.workspace.roots import Roots
from workbench.widgets.review.file_list import FileRow
from workbench.widgets.rows.palette import palette_of


class Preview(FilesAndDiff[bool]):
    BACKWARDS = True
    BINDINGS = [
        Binding("enter,y", "confirm", "Go ahead"),
        Binding("n", "close", "Cancel"),
        Binding("space", "switch", "Keep this file, or take it back"),
        Binding("c", "switch_command", "The same for all files of its command"),
        Binding("a", "switch_all", "The same for all files"),
    ]
    KEYS = (
        ("Enter", "go ahead", "confirm"),
        ("Space", "keep or not", "switch"),
        ("c", "same command", "switch_command"),
        ("a", "all", "switch_all"),
        ("Esc", "cancel", "close"),
    )

    def __init__(self, question: str, reversal: Reversal, roots: Roots) -> None:
        super().__init__(reversal, roots)
        self._question = question
        # Bad news first.
        reversal.items.sort(key=lambda item: ("kept", "deleted", "restored").index(item.action))

    def heading(self) -> str:
        actions = Counter(item.action for item in self.reversal.items)
        counts = [f"{actions[word]:,} {word}" for word in ("restored", "deleted", "kept") if actions[word]]
        return f"{self._question}  {', '.join(counts) or 'No file changes'}"

    def file_row(self, index: int) -> FileRow:
        item, palette = self.reversal.items[index], palette_of(self.app)
        style = {"restored": palette.accent, "deleted": palette.warning, "kept": palette.muted}[item.action]
        return f"{item.action:<8}", style, self.roots.show(item.path), "$" if item.commands else ""

    def notes_on(self, item: Item) -> list[str]:
        notes = []
        if item.obstacle:
            notes.append(f"It cannot be taken back: {item.obstacle}.")
        elif item.doubt and item.chosen:
            notes.append(f"Overwritten as below, though {item.doubt}. A copy is kept.")
        elif not item.chosen:
            notes.append(f"Kept: {item.doubt or 'you chose so'}. Space would do this instead:")
        if item.merged:
            notes.insert(0, "Edits made since by others stay.")
        return super().notes_on(item) + notes

    def action_confirm(self) -> None:
        self.action_close(True)

    def action_switch(self) -> None:
        self._switch([self.item] if self.item else [])

    def action_switch_command(self) -> None:
        if item := self.item:
            self._switch([each for each in self.reversal.items if each.commands == item.commands])

    def action_switch_all(self) -> None:
        self._switch(self.reversal.items)

    def _switch(self, items: list[Item]) -> None:
        try:
            self.reversal.switch(items)
        except WorkbenchError as error:
            self.tell(str(error))
        self.redraw()
