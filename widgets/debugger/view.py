"""The stopped program: its line, its stack, and each frame's variables, with keys to move it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.style import Style
from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Static, Tree
from textual.widgets.tree import TreeNode

from workbench.core.plaintext import one_line, printable
from workbench.core.views import CodeView
from workbench.widgets.rows.palette import palette_of

STOPPED_HINTS = "c continue · n next · s in · u out · x stop"
RUNNING_HINTS = "p pause · x stop"
# The lines around the current one show in a view at least this tall.
ROOMY_ROWS = 13


class Entry(NamedTuple):
    """A frame or a variable. One with a `handle` can be opened, and `parts` are those already known."""

    name: str
    detail: str
    is_frame: bool = False
    changed: bool = False
    handle: object = None
    parts: "Sequence[Entry] | None" = None


class _Entries(Tree[Entry]):
    def render_label(self, node: TreeNode[Entry], base_style: Style, style: Style) -> Text:
        """Draw one entry, cutting a value that does not fit with an ellipsis."""
        label, room, above = super().render_label(node, base_style, style), self.size.width - 1, node.parent
        while above and above.parent:
            room, above = room - self.guide_depth, above.parent
        if room > 0:
            label.truncate(room, overflow="ellipsis")
        return label


class DebuggerView(Widget):
    DEFAULT_CSS = """
    DebuggerView {
        border: round $border-blurred;
        border-title-color: $text-muted;
        border-subtitle-color: $text-muted;
        &:focus-within { border: round $primary; border-title-color: $primary; }
        & > Static { height: auto; max-height: 7; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
        & > Tree {
            height: 1fr;
            padding: 0 0 0 1;
            background: transparent;
            overflow-x: hidden;
            scrollbar-size-vertical: 1;
            &:focus { background-tint: transparent; }
            & > .tree--cursor { background: transparent; text-style: none; }
            &:focus > .tree--cursor { background: $primary 30%; color: $foreground; text-style: bold; }
        }
    }
    """
    BINDINGS = [
        Binding("c", "order('continue')", "Continue"),
        Binding("n", "order('step_over')", "Step over"),
        Binding("s", "order('step_in')", "Step in"),
        Binding("u", "order('step_out')", "Step out"),
        Binding("p", "order('pause')", "Pause"),
        Binding("x", "order('stop')", "End the program, or detach"),
    ]

    def __init__(
        self,
        on_order: Callable[[str], object],
        on_open: Callable[[TreeNode[Entry], object], object],
        focus_key: str,
    ) -> None:
        """`on_open` is given a node and its entry's handle, and answers with `fill`."""
        super().__init__()
        self._give_order, self._ask_parts = on_order, on_open
        self.border_title = "debugger"
        self._heading = Static(markup=False)
        self._focus_key, self._hints = focus_key, ""
        self._notes: list[Text] = []
        self._source: CodeView | None = None
        self._entries = _Entries("")
        self._entries.show_root = self._entries.show_guides = False
        self._entries.guide_depth = 2
        self._entries.ICON_NODE, self._entries.ICON_NODE_EXPANDED = "▸ ", "▾ "

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self._entries

    def take_focus(self) -> None:
        self._entries.focus()

    def action_order(self, order: str) -> None:
        self._give_order(order)

    @on(events.DescendantFocus)
    @on(events.DescendantBlur)
    def _draw_hints(self) -> None:
        elsewhere = f"{self._focus_key} to step it yourself" if self._focus_key else ""
        self.border_subtitle = Text(self._hints if self._entries.has_focus else elsewhere)

    @on(events.Resize)
    def _draw_heading(self) -> None:
        palette, source, rows = palette_of(self.app), self._source, list(self._notes)
        if source:
            reach = 2 if self.size.height >= ROOMY_ROWS else 0
            lines = enumerate(source.code.expandtabs(4).split("\n"), source.first_line)
            near = {number: text for number, text in lines if abs(number - source.marked_line) <= reach}
            margin = min(
                (len(text) - len(text.lstrip()) for text in near.values() if text.strip()), default=0
            )
            for number, text in near.items():
                mark, style = ("▶", palette.bold) if number == source.marked_line else (" ", palette.muted)
                rows.append(Text(f"{number:>{len(str(max(near)))}}{mark} {printable(text[margin:])}", style))
        self._heading.update(Text("\n").join(rows))

    def _show(self, title: str, hints: str, notes: list[Text], source: CodeView | None) -> None:
        self.border_title = Text(f"debugger · {one_line(title)}")
        self._hints, self._notes, self._source = hints, notes, source
        self._draw_heading()
        self._draw_hints()
        self._entries.clear()

    def show_running(self, command: str) -> None:
        self._show("running", RUNNING_HINTS, [Text(one_line(command), palette_of(self.app).muted)], None)

    def show_stop(
        self, reason: str, notes: Sequence[str], source: CodeView | None, frames: Sequence[Entry]
    ) -> None:
        notes = [*notes, "" if source else "No source here."]
        rows = [Text(one_line(note), palette_of(self.app).warning) for note in notes if note]
        self._show(reason, STOPPED_HINTS, rows, source)
        self.fill(self._entries.root, frames)
        self._entries.cursor_line = 0

    def fill(self, node: TreeNode[Entry], entries: Sequence[Entry]) -> None:
        node.remove_children()
        for entry in entries:
            opens = entry.handle is not None or bool(entry.parts)
            child = node.add(self._label(entry, opens), entry, expand=bool(entry.parts), allow_expand=opens)
            if entry.parts:
                self.fill(child, entry.parts)

    def _label(self, entry: Entry, opens: bool) -> Text:
        palette = palette_of(self.app)
        name, detail, margin = one_line(entry.name), one_line(entry.detail), "" if opens else "  "
        if entry.is_frame:
            return Text.assemble(margin, (name, palette.accent), " ", (detail, palette.muted))
        if entry.changed:
            return Text.assemble(margin, (f"{name}* = {detail}", palette.warning))
        return Text.assemble(margin, name, (" = " if detail else "", palette.muted), detail)

    def on_tree_node_expanded(self, event: Tree.NodeExpanded[Entry]) -> None:
        entry = event.node.data
        if entry and entry.handle is not None and not event.node.children:
            self._ask_parts(event.node, entry.handle)
