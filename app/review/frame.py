"""The full screen that /diff and the previews of /undo share: files on one side, a diff on the other."""

from collections.abc import Iterable
from typing import TypeVar

from textual import events, on
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from workbench.app.dialogs.split_screen import SplitScreen
from workbench.core.checkpoints.reversal import Item, Reversal
from workbench.core.plaintext import listed, one_line, printable
from workbench.core.views import FileDiff
from workbench.core.workspace.roots import Roots
from workbench.widgets.layout import SIDE_BY_SIDE_COLUMNS
from workbench.widgets.review.file_list import FileList, FileRow
from workbench.widgets.review.hunks import Hunks

T = TypeVar("T")

STACKED_FILES = 6


class FilesAndDiff(SplitScreen[T]):
    DEFAULT_CSS = """
    FilesAndDiff {
        & > #notice { color: $warning; max-height: 30%; }
        & FileList { width: 34%; max-width: 60; }
        & Hunks { width: 1fr; }
        &.narrow FileList { width: 1fr; max-width: 100%; }
    }
    """
    BINDINGS = [
        Binding("up,k", "move(-1)", "Previous file"),
        Binding("down,j", "move(1)", "Next file"),
        Binding("home", "move(-1_000_000)", "First file"),
        Binding("end", "move(1_000_000)", "Last file"),
        Binding("pageup", "page(-1)", "Scroll up"),
        Binding("pagedown", "page(1)", "Scroll down"),
    ]
    # Whether diffs show what going back would do, rather than what was done.
    BACKWARDS = False

    def __init__(self, reversal: Reversal, roots: Roots) -> None:
        super().__init__()
        self.reversal, self.roots = reversal, roots
        self.index = 0
        self.diffs: dict[Item, FileDiff] = {}
        self._heading, self._notice = Static(), Static(id="notice")
        self._files, self.hunks = FileList(self.file_row), Hunks(selects=not self.BACKWARDS)

    def heading(self) -> str:
        raise NotImplementedError

    def file_row(self, index: int) -> FileRow:
        raise NotImplementedError

    def notes_on(self, item: Item) -> list[str]:
        commands = listed((f"`{one_line(command, 55)}`" for command in item.commands), 3)
        return [f"Changed during {commands}."] if commands else []

    @property
    def item(self) -> Item | None:
        return self.reversal.items[self.index] if self.reversal.items else None

    def diff_of(self, item: Item) -> FileDiff:
        if item not in self.diffs:
            self.diffs[item] = self.reversal.diff(item, backwards=self.BACKWARDS)
        return self.diffs[item]

    def contents(self) -> Iterable[Widget]:
        yield self._heading
        yield self._notice
        yield Horizontal(self._files, self.hunks)

    def on_mount(self) -> None:
        self.tell("\n".join(self.reversal.warnings))
        self.redraw()

    @on(events.Resize)
    def _fit_files(self) -> None:
        rows = max(1, min(len(self.reversal.items), STACKED_FILES))
        self._files.styles.height = rows + 2 if self.app.size.width < SIDE_BY_SIDE_COLUMNS else "1fr"

    def tell(self, text: str) -> None:
        self._notice.update(Content(printable(text)))
        self._notice.display = bool(text)

    def redraw(self, hunk: int = 0) -> None:
        items = self.reversal.items
        self.index = max(0, min(self.index, len(items) - 1))
        self._heading.update(Content(printable(self.heading())).stylize("bold"))
        self._fit_files()
        self._files.show(len(items), self.index)
        self._files.border_subtitle = f"{self.index + 1:,} of {len(items):,}" if items else ""
        diff, notes = FileDiff("", ""), ["No changes."]
        if item := self.item:
            diff = self.diff_of(item)
            notes = self.notes_on(item)
            if diff.note:
                notes.append(f"{diff.note[0].upper()}{diff.note[1:].rstrip('.')}.")
        self.hunks.border_title = Content(one_line(diff.path))
        self.hunks.show(diff, notes, hunk)

    def action_move(self, step: int) -> None:
        self.index += step
        self.redraw()

    def action_page(self, direction: int) -> None:
        self.hunks.scroll_lines(direction * max(1, self.hunks.size.height - 2))

    @on(FileList.Clicked)
    def _file_clicked(self, clicked: FileList.Clicked) -> None:
        self.action_move(clicked.index - self.index)
