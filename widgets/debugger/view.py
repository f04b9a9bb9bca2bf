"""The stopped program: its line, its stack, and each frame's variables, with keys to move it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.style import Style
from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Input, Static, Tree
from textual.widgets.tree import TreeNode

from workbench.core.plaintext import one_line
from workbench.core.views import CodeView
from workbench.widgets.hints import hint_row
from workbench.widgets.rows.highlighting import highlight
from workbench.widgets.rows.palette import palette_of

KEPT_RESULTS = 3
STOPPED_HINTS = (
    ("c", "go on", "order('continue')"),
    ("n", "next", "order('step_over')"),
    ("s", "in", "order('step_in')"),
    ("u", "out", "order('step_out')"),
    ("x", "stop", "order('stop')"),
)
RUNNING_HINTS = (("p", "pause", "order('pause')"), ("x", "stop", "order('stop')"))
MORE_HINTS = (
    ("e", "evaluate", "evaluate"),
    ("a", "ask the agent", "order('ask')"),
    ("o", "edit", "order('open')"),
)


class Entry(NamedTuple):
    """A frame or a variable. One with a `handle` can be opened, and `parts` are those already known."""

    name: str
    detail: str
    is_frame: bool = False
    changed: bool = False
    handle: object = None
    parts: "Sequence[Entry] | None" = None


class _Entries(Tree[Entry]):
    async def press_at_once(self, key: events.Key) -> bool:
        """What is typed right after `e` must reach the field, and not step the program."""
        if key.key == "e" and isinstance(self.parent, DebuggerView):
            self.parent.action_evaluate()
        return key.key == "e"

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
        & > Static { height: auto; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
        & > #keys { color: $text-muted; }
        & > Input { margin: 0 1; }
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
        Binding("e", "evaluate", "Evaluate an expression in the frame"),
        Binding("a", "order('ask')", "Hand the stop to the chat"),
        Binding("o", "order('open')", "Go to the line in the editor"),
        Binding("x", "order('stop')", "End the program, or detach"),
    ]

    def __init__(
        self,
        on_order: Callable[[str], object],
        on_open: Callable[[TreeNode[Entry], object], object],
        on_evaluate: Callable[[str], object],
        on_frame: Callable[[Entry], object],
        focus_key: str,
    ) -> None:
        """`on_open` is given a node and its entry's handle, and answers with `fill`. `on_evaluate` answers
        with `add_result`. `on_frame` hears of the frame that the cursor moves into."""
        super().__init__()
        self._give_order, self._ask_parts = on_order, on_open
        self.border_title = "debugger"
        self._heading = Static(markup=False)
        self._evaluate, self._tell_frame = on_evaluate, on_frame
        self._focus_key = focus_key
        self._stopped = False
        self._keys, self._results = Static(id="keys"), Static(markup=False)
        self._answers: list[Text] = []
        self._expression = Input(placeholder="Expression. Enter evaluates, Esc closes", compact=True)
        self._expression.display = self._results.display = False
        self._notes: list[Text] = []
        self._source: CodeView | None = None
        self._coloured: list[Text] = []
        self._entries = _Entries("")
        self._entries.show_root = self._entries.show_guides = False
        self._entries.guide_depth = 2
        self._entries.ICON_NODE, self._entries.ICON_NODE_EXPANDED = "▸ ", "▾ "

    def compose(self) -> ComposeResult:
        yield self._heading
        yield from (self._entries, self._results, self._expression, self._keys)

    def take_focus(self) -> None:
        self.screen.set_focus(self._entries)

    def action_order(self, order: str) -> None:
        self._give_order(order)

    def action_evaluate(self) -> None:
        if self._stopped:
            self._expression.display = True
            self.screen.set_focus(self._expression)

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        submitted.stop()
        if expression := submitted.value.strip():
            self._evaluate(expression)
        self._close_expression()

    def on_key(self, event: events.Key) -> None:
        if event.key == "escape" and self._expression.display:
            event.stop()
            self._close_expression()

    def _close_expression(self) -> None:
        self.take_focus()
        self._expression.value, self._expression.display = "", False

    def add_result(self, expression: str, value: str, *, failed: bool = False) -> None:
        palette = palette_of(self.app)
        answer = (one_line(value, 300), palette.error) if failed else one_line(value, 300)
        line = Text.assemble((one_line(expression, 60), palette.accent), ": " if failed else " = ", answer)
        self._show_results([*self._answers, line][-KEPT_RESULTS:])

    def _show_results(self, answers: list[Text]) -> None:
        self._answers, self._results.display = answers, bool(answers)
        self._results.update(Text("\n").join(answers))

    async def on_click(self, event: events.Click) -> None:
        if action := event.style.meta.get("hint"):
            self.take_focus()
            await self.run_action(action)

    @on(events.DescendantFocus)
    @on(events.DescendantBlur)
    def _draw_hints(self) -> None:
        width, here = self.size.width, self.has_focus_within
        self._keys.display = here
        self._keys.update(hint_row(STOPPED_HINTS if self._stopped else RUNNING_HINTS, width - 2))
        elsewhere = [(self._focus_key, "to step it yourself", "")] if self._focus_key else []
        self.border_subtitle = hint_row(
            elsewhere if not here else MORE_HINTS if self._stopped else (), width - 4
        )

    @on(events.Resize)
    def _draw_heading(self) -> None:
        palette, source, rows = palette_of(self.app), self._source, list(self._notes)
        if source:
            # The source gets nearly half of the view, and the variables the rest.
            reach = max(0, self.size.height - len(rows) - 3) // 4
            lines = enumerate(self._coloured, source.first_line)
            near = {number: text for number, text in lines if abs(number - source.marked_line) <= reach}
            filled = [text.plain for text in near.values() if text.plain.strip()]
            margin = min((len(text) - len(text.lstrip()) for text in filled), default=0)
            for number, text in near.items():
                stop = number == source.marked_line
                gutter = (f"{number:>{len(str(max(near)))}}{'▶' if stop else ' '} ", palette.muted)
                rows.append(line := Text.assemble(gutter, text[margin:]))
                if stop:
                    line.truncate(max(1, self.size.width - 2), overflow="ellipsis", pad=True)
                    line.stylize(palette.stopped)
        self._heading.update(Text("\n").join(rows))
        # An automatic height can lag behind a change that is made during a resize.
        self._heading.styles.height = len(rows)
        self._draw_hints()

    def show_source(self, source: CodeView | None) -> None:
        self._source = source
        self._coloured = highlight(source.code.expandtabs(4), path=source.path) if source else []
        self._draw_heading()

    def _show(self, title: str, notes: list[Text], source: CodeView | None, *, stopped: bool) -> None:
        self.border_title = Text(f"debugger · {one_line(title)}")
        self._stopped, self._notes = stopped, notes
        self.show_source(source)
        self._show_results([])
        self._entries.clear()

    def show_running(self, command: str) -> None:
        self._show("running", [Text(one_line(command), palette_of(self.app).muted)], None, stopped=False)

    def show_blocked(self, stacks: Sequence[Entry]) -> None:
        note = Text("It will stop at the next line that it runs.", palette_of(self.app).muted)
        self._show("blocked", [note], None, stopped=False)
        self.fill(self._entries.root, stacks)

    def on_tree_node_highlighted(self, event: Tree.NodeHighlighted[Entry]) -> None:
        node = event.node
        while node.parent and node.parent.parent:
            node = node.parent
        if node.data and self._entries.has_focus:
            self._tell_frame(node.data)

    def show_stop(
        self, reason: str, notes: Sequence[str], source: CodeView | None, frames: Sequence[Entry]
    ) -> None:
        notes = [*notes, "" if source else "No source here."]
        rows = [Text(one_line(note), palette_of(self.app).warning) for note in notes if note]
        self._show(reason, rows, source, stopped=True)
        self.fill(self._entries.root, frames)
        self._entries.cursor_line = next(
            (at for at, frame in enumerate(frames) if frame.parts is not None), 0
        )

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
