"""One file's text in the editor: what keys do to it, and the suggestions that follow."""

from collections.abc import Callable, Sequence
from pathlib import Path

from textual import events
from textual.binding import Binding
from textual.message import Message
from textual.widget import Widget
from textual.widgets.text_area import Selection

from workbench.core.next_edit.predictor import Ask, Predictor
from workbench.core.next_edit.text import Edit, Snapshot, Spot, edit_between
from workbench.core.workspace.alignment import differences
from workbench.widgets.editor.view import EditorView

SAMPLED_LINES = 500


async def run_binding(widget: Widget, key: str) -> bool:
    """Run what the key means to a widget of the editor or to the pane around it, ahead of any later key."""
    for owner in (widget.parent, widget):
        if isinstance(owner, Widget) and (bindings := owner._bindings.key_to_bindings.get(key)):
            await owner.run_action(bindings[0].action)
            return True
    return False


def indent_unit(lines: Sequence[str]) -> str:
    indented = [line for line in lines[:SAMPLED_LINES] if line[:1] in (" ", "\t") and line.strip()]
    if sum(line[0] == "\t" for line in indented) * 2 > len(indented):
        return "\t"
    return "  " if any(len(line) - len(line.lstrip(" ")) == 2 for line in indented) else "    "


class EditorText(EditorView):
    BINDINGS = [
        Binding("enter", "new_line"),
        Binding("tab", "tab"),
        Binding("shift+tab", "shift(-1)"),
        Binding("ctrl+home", "jump(0)"),
        Binding("ctrl+end", "jump(1)"),
        Binding("ctrl+shift+z", "redo"),
        Binding("alt+a", "select_all"),
    ]

    class StateChanged(Message):
        """Something that the pane shows about this text may have changed."""

    class GutterClicked(Message):
        """The cursor is on that line by now. Any but a plain click of the left button is `for_probe`."""

        def __init__(self, *, for_probe: bool) -> None:
            super().__init__()
            self.for_probe = for_probe

    def __init__(self, path: Path, text: str, ask: Ask, *, read_only: bool = False) -> None:
        super().__init__(text, read_only=read_only)
        self.path = path
        self.predictor = Predictor(self.snapshot, ask, self.show_suggestion)
        # Each hears of the person's own edits: the first row, the old lines and the new.
        self.listeners: list[Callable[[int, list[str], list[str]], None]] = []
        self.saved_lines = list(self.lines)
        self.version = 0
        # A few words for the footer, such as "changed on disk".
        self.notice = ""
        self._indent = "\t" if path.name == "Makefile" or path.suffix == ".go" else indent_unit(self.lines)
        self._reloading = False
        self._revealed: Spot | None = None

    @property
    def dirty(self) -> bool:
        return self.lines != self.saved_lines

    def announce_state(self) -> None:
        self.refresh()
        self.post_message(self.StateChanged())

    def snapshot(self) -> Snapshot:
        notes = [(row, f"probe: {mark.text}") for row, mark in self.values.items()]
        notes += [(row, f"{mark.kind}: {mark.text}") for row, mark in self.problems.items()]
        return Snapshot(self.path, tuple(self.lines), self.cursor_location, tuple(sorted(notes)))

    def text_changed(self, edit: Edit, old: list[str]) -> None:
        super().text_changed(edit, old)
        self.version += 1
        if not self._reloading:
            for listener in self.listeners:
                listener(edit.start[0], old, self.lines[edit.start[0] : edit.new_end[0] + 1])
            self.predictor.edited(edit)

    def watch_selection(self, before: Selection, selection: Selection) -> None:
        if not selection.is_empty:
            self.predictor.drop()
        elif before != selection:
            self.predictor.moved(selection.end)

    def show_suggestion(self, edit: Edit | None) -> None:
        super().show_suggestion(edit)
        self.announce_state()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.x >= self.gutter_width or event.y + self.scroll_offset.y >= len(self.lines):
            return
        event.prevent_default()
        row, for_probe = (
            self.get_target_document_location(event)[0],
            event.button != 1 or event.ctrl or event.meta,
        )
        if row != self.cursor_location[0]:
            self.move_cursor((row, 0))
        self.post_message(self.GutterClicked(for_probe=for_probe))

    def on_blur(self) -> None:
        self.predictor.rest()

    def on_unmount(self) -> None:
        self.predictor.rest()

    def reload(self, lines: list[str]) -> None:
        """Take the disk's text. The cursor and the marks stay with their lines."""
        self.predictor.rest()
        row, column = self.cursor_location
        self._reloading = True
        # An extra last line gives every real one a line end.
        self.document.replace_range(self.document.end, self.document.end, "\n")
        for start, stop, new_start, new_stop in reversed(differences(self.lines[:-1], lines)):
            text = "".join(f"{line}\n" for line in lines[new_start:new_stop])
            self.document.replace_range((start, 0), (stop, 0), text)
            if row >= start:
                row = row + len(lines[new_start:new_stop]) - (stop - start) if row >= stop else row
        self.document.replace_range((len(lines) - 1, len(lines[-1])), self.document.end, "")
        self._reloading = False
        self.saved_lines = list(lines)
        self.history.clear()
        self._refresh_size()
        self.move_cursor((row, column))
        self.announce_state()

    def restore(self, lines: list[str]) -> None:
        """Put back unsaved work, as one step to undo."""
        edit = edit_between(self.text, "\n".join(lines))
        self._reloading = True
        self.replace(edit.text, edit.start, edit.end)
        self._reloading = False
        self.move_cursor(edit.start, center=True)

    def type(self, text: str) -> None:
        self._replace_via_keyboard(text, *self.selection)
        self.scroll_cursor_visible()

    def apply(self, edit: Edit) -> None:
        """Make an edit as one undo step."""
        self.history.checkpoint()
        self._replace_via_keyboard(edit.text, edit.start, edit.end)
        self.history.checkpoint()
        self.scroll_cursor_visible()

    def paste_at_once(self, text: str) -> None:
        top, bottom = sorted(self.selection)
        self.apply(Edit(top, bottom, text))

    async def press_at_once(self, key: events.Key) -> bool:
        if key.is_printable and key.character:
            self.type(key.character)
        elif key.key == "escape":
            shown = self.predictor.suggestion is not None
            self.predictor.dismiss()
            return shown
        else:
            if key.key not in ("tab", "enter"):
                self.predictor.drop()
            return await run_binding(self, key.key)
        return True

    def action_new_line(self) -> None:
        row, column = min(self.selection)
        before = self.lines[row][:column]
        self.type("\n" + before[: len(before) - len(before.lstrip(" \t"))])

    def action_tab(self) -> None:
        if suggestion := self.predictor.suggestion:
            self.apply(suggestion)
            self.predictor.ask_now()
        elif self.selection.is_empty:
            self.type(self._indent[self.cursor_location[1] % len(self._indent) :])
        else:
            self.action_shift(1)

    def action_shift(self, direction: int) -> None:
        selection = self.selection
        (top, _), (bottom, column) = sorted(selection)
        if bottom > top and column == 0:
            bottom -= 1
        old = self.lines[top : bottom + 1]
        if direction > 0:
            new = [self._indent + line if line else line for line in old]
        else:
            new = [line.removeprefix(self._indent) for line in old]
        if new != old and not self.read_only:
            self.apply(Edit((top, 0), (bottom, len(old[-1])), "\n".join(new)))
            grown = {row: len(new[row - top]) - len(old[row - top]) for row in range(top, bottom + 1)}
            self.selection = Selection(*((row, at and at + grown.get(row, 0)) for row, at in selection))

    def reveal(self, spot: Spot) -> None:
        """Put the cursor there, with lines around it in sight even if the pane is still being laid out."""
        self.move_cursor(spot)
        self._revealed = self.cursor_location
        self.call_after_refresh(self._keep_in_sight)

    def on_resize(self) -> None:
        if self._revealed == self.cursor_location:
            self.call_after_refresh(self._keep_in_sight)

    def _keep_in_sight(self) -> None:
        """Centre the cursor's line if it is near an edge. If not, stepping would shake the text."""
        (row, _), height = self.cursor_location, self.size.height
        margin = min(3, height // 4)
        near_edge = not margin <= row - self.scroll_offset.y < height - margin
        self.scroll_to(0, row - height // 2 if near_edge else None, animate=False, force=True, immediate=True)
        self.scroll_cursor_visible()

    def action_jump(self, to_end: int) -> None:
        self.move_cursor(self.document.end if to_end else (0, 0))
