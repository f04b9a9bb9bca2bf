"""The editor pane: tabs in its border, one text at a time, and a footer."""

from collections.abc import Callable, Sequence

from rich.cells import cell_len
from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Static

from workbench.core.plaintext import one_line
from workbench.widgets.editor.find_bar import FindBar
from workbench.widgets.editor.text import EditorText
from workbench.widgets.hints import Hint, hint_row
from workbench.widgets.rows.palette import palette_of

BETWEEN = " │ "
HINTS = "^S save · ^F find · ^P open · ^G line"
EMPTY = (
    "No file is open.\n\n"
    "Ctrl+P picks one. So do /open path:line in the prompt, and Enter on a location in a card.\n"
    "Esc goes back to the prompt, or stops the agent if it is working."
)


class EditorFooter(Widget):
    DEFAULT_CSS = "EditorFooter { height: 1; padding: 0 1; }"

    def __init__(self, describe: Callable[[], tuple[Text, Text]]) -> None:
        super().__init__()
        self._describe = describe

    def render_line(self, y: int) -> Strip:
        left, right = self._describe()
        left.truncate(max(0, self.size.width - right.cell_len - 2), overflow="ellipsis", pad=True)
        line = Text.assemble(left, "  ", right, end="")
        strip = Strip(line.render(palette_of(self.app).console))
        return strip.adjust_cell_length(self.size.width).apply_style(self.rich_style)


class Editor(Widget, can_focus=True):
    DEFAULT_CSS = """
    Editor {
        border: round $border-blurred;
        border-title-color: $text-muted;
        border-subtitle-color: $text-muted;
        &:focus-within { border: round $primary; }
        & > #empty { height: 1fr; padding: 1 2; color: $text-muted; }
        & > #offer { display: none; padding: 0 1; background: $surface; }
    }
    """
    # The text has the keys of any TextArea too.
    BINDINGS = [
        Binding("ctrl+s", "request('save')", "Save"),
        Binding("ctrl+p,ctrl+o", "request('pick_file')", "Open a file"),
        Binding("ctrl+w", "request('close')", "Close the tab"),
        Binding("ctrl+pagedown,alt+n", "next_tab(1)", "Next tab"),
        Binding("ctrl+pageup,alt+p", "next_tab(-1)", "Previous tab"),
        Binding("ctrl+f", "find", "Find. Enter goes to the next match, Up to the one before"),
        Binding("ctrl+g", "request('go_to_line')", "Go to a line"),
        Binding("f12", "request('go_to_definition')", "Go to the definition"),
        Binding("ctrl+b", "request('go_back')", "Back from a definition"),
        Binding("ctrl+r", "request('revert')", "Drop unsaved changes and read the file again"),
        Binding("ctrl+n", "request('toggle_suggestions')", "Switch next-edit suggestions on or off"),
    ]
    TEXT_KEYS = (
        ("Tab", "Accept the suggestion, else indent. Shift+Tab unindents"),
        ("Esc", "Dismiss the suggestion, else stop the agent or go to the prompt"),
        ("Ctrl+Z, Ctrl+Y", "Undo, redo"),
        ("Alt+A", "Select all"),
    )

    def __init__(
        self, request: Callable[[str], None], status: Callable[[], str], hints: Callable[[], Sequence[Hint]]
    ) -> None:
        """`request` gets what only the app can do, by name. `status` says how suggestions stand."""
        super().__init__()
        self.texts: list[EditorText] = []
        self.current: EditorText | None = None
        self._request, self._status = request, status
        self._hints = hints
        self._empty, self._offer = Static(EMPTY, id="empty", markup=False), Static(id="offer", markup=False)
        self._footer = EditorFooter(self._describe)
        self._find = FindBar(self._footer.refresh)
        self._tabs: list[tuple[EditorText, str]] = []
        self._titled: object = None
        self._hinted: object = None
        self.border_title = "editor"

    def compose(self) -> ComposeResult:
        yield from (self._empty, self._offer, self._find, self._footer)

    @property
    def focus_target(self) -> Widget:
        return self.current or self

    async def add(self, text: EditorText) -> None:
        text.display = False
        await self.mount(text, before=self._empty)
        self.texts.append(text)

    async def drop(self, text: EditorText) -> None:
        index = self.texts.index(text)
        self.texts.remove(text)
        if text is self.current:
            self.switch_to(self.texts[max(0, index - 1)] if self.texts else None)
        await text.remove()
        self.redraw()

    def switch_to(self, text: EditorText | None) -> None:
        focused = self.screen.focused in self.walk_children(with_self=True)
        self._find.put_away()
        earlier, self.current = self.current, text
        self._empty.display = self.can_focus = text is None
        if text:
            text.display = True
        if focused:
            self.screen.set_focus(self.focus_target)
        if earlier and earlier is not text:
            earlier.display = False
        self.redraw()

    def offer(self, words: str) -> None:
        self._offer.update(words)
        self._offer.display = bool(words)

    def action_request(self, name: str) -> None:
        self._request(name)

    def action_next_tab(self, step: int) -> None:
        if self.current:
            self.switch_to(self.texts[(self.texts.index(self.current) + step) % len(self.texts)])

    def action_find(self) -> None:
        if self.current:
            self._find.open(self.current)

    def on_click(self, event: events.Click) -> None:
        if action := event.style.meta.get("hint"):
            self._request(action)
        elif event.screen_y == self.region.y:
            end = self.region.x + 2
            for text, label in self._tabs:
                end += cell_len(label + BETWEEN)
                if event.screen_x < end:
                    self.switch_to(text)
                    break
            self.screen.set_focus(self.focus_target)

    def on_editor_text_gutter_clicked(self, clicked: EditorText.GutterClicked) -> None:
        self._request("toggle_probe" if clicked.for_probe else "toggle_breakpoint")

    @on(events.DescendantFocus)
    @on(events.DescendantBlur)
    @on(EditorText.Changed)
    @on(EditorText.SelectionChanged)
    @on(EditorText.StateChanged)
    @on(events.Resize)
    def redraw(self) -> None:
        self._footer.refresh()
        hints = self._hints() if self.current and self.has_focus_within else ()
        if self._hinted != (hinted := (hints, self.size.width)):
            self._hinted, self.border_subtitle = hinted, hint_row(hints, self.size.width - 4)
        self._tabs = [(text, self._label(text)) for text in self.texts]
        while (
            len(self._tabs) > 1
            and sum(cell_len(label + BETWEEN) for _, label in self._tabs) > self.size.width
        ):
            self._tabs.pop(-1 if self._tabs[0][0] is self.current else 0)
        if self._titled != (titled := (self._tabs, self.current)):
            self._titled = titled
            labels = [
                Content(label).stylize("bold $primary" if text is self.current else "$text-muted")
                for text, label in self._tabs
            ]
            self.border_title = Content(BETWEEN).join(labels) if labels else "editor"

    def _label(self, text: EditorText) -> str:
        shared = sum(other.path.name == text.path.name for other in self.texts) > 1
        return one_line(f"{text.path.parent.name}/{text.path.name}" if shared else text.path.name, 40) + (
            " •" if text.dirty else ""
        )

    def _describe(self) -> tuple[Text, Text]:
        palette, text = palette_of(self.app), self.current
        if text is None:
            return Text(), Text()
        row, column = text.cursor_location
        right = Text()
        if text.notice:
            right.append(f"{text.notice}  ", palette.warning)
        right.append(f"{row + 1}:{column + 1}", palette.muted)
        if self._find.display:
            words, style = f"{self._find.outcome}  ⏎ next · ↑ previous · Esc closes".strip(), palette.muted
        elif text.predictor.suggestion:
            words, style = "Tab accepts · Esc dismisses", palette.accent
        elif marks := text.marks_at(row):
            words, style = str(marks[-1]), marks[-1].style(palette)
        else:
            words, style = one_line(self._status()) or HINTS, palette.muted
        return Text.assemble((words, style)), right
