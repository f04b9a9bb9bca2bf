"""Where the panes are: which show, how large they are, and which one is maximised."""

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widget import Widget

SIDE_BY_SIDE_COLUMNS = 100
ROOMY_ROWS = 45
STEP_PERCENT = 5
SIDE_PERCENT = 42.0
# Until something happens in the side panes.
IDLE_SIDE_COLUMNS = 32
EMPTY_PROBES_ROWS = 5


def _share(percent: float) -> float:
    return max(15, min(85, percent))


class PaneLayout(Vertical):
    """The conversation, with the editor above it, beside a column of probes, debugger and terminal."""

    DEFAULT_CSS = """
    PaneLayout {
        layout: horizontal;
        height: 1fr;
        & > #side > * { height: 1fr; }
        &.narrow > #side { dock: top; }
        &.request Chat, &.request Prompt, &.request TodoList, &.tight TodoList { display: none; }
        /* Below another pane, there is room only for a request's question. */
        &.crowded Request > ViewScroll, &.crowded Request > .choices { display: none; }
    }
    """

    def __init__(
        self, conversation: list[Widget], probes: Widget, terminal: Widget, ticker: Widget, columns: int
    ) -> None:
        super().__init__()
        self.conversation = Vertical(*conversation)
        self.probes, self.terminal = probes, terminal
        self._ticker = ticker
        self.editor: Widget | None = None
        self.maximised: Widget | None = None
        self._main = Vertical(self.conversation)
        self._side = Vertical(probes, terminal, id="side")
        self._guests: list[Widget] = []
        self._narrow = columns < SIDE_BY_SIDE_COLUMNS
        # What the person has shown or hidden. The rest follows the window's width.
        self._chosen: dict[Widget, bool] = {}
        self._side_width, self._probes_height, self._editor_height = SIDE_PERCENT, 42.0, 62.0
        self._has_events = self._side_in_use = self._sized_by_hand = self._request_fills = False
        # A small window has room for the editor or the side panes, and shows what was asked for last.
        self._asked_for: Widget | None = None
        self._offered: Widget | None = None
        self._dragging = ""
        self._request_waits = False
        self._stepping_aside: set[Widget] = set()
        self._place()

    def compose(self) -> ComposeResult:
        yield self._main
        yield self._side

    def is_shown(self, pane: Widget) -> bool:
        if self._request_fills or self.maximised:
            return pane is (self.conversation if self._request_fills else self.maximised)
        if pane in self._stepping_aside and not pane.has_focus_within:
            return False
        if self._is_small and self.editor and pane is not self.conversation:
            if pane is not self.editor and self._asked_for is self.editor and self.is_wanted(self.editor):
                return False
            if (
                pane is self.editor
                and self._asked_for is not self.editor
                and any(map(self.is_wanted, self._side_panes))
            ):
                return False
        if self._is_small and self._guests and pane in (self.probes, self.terminal):
            return self.is_wanted(pane) and pane is self._asked_for
        return self.is_wanted(pane)

    @property
    def _above_conversation(self) -> list[Widget]:
        return [*([self.editor] if self.editor else []), *(self._side_panes if self._narrow else [])]

    def is_wanted(self, pane: Widget) -> bool:
        """Whether it shows when there is room."""
        return self._chosen.get(pane, not self._narrow or pane not in (self.probes, self.terminal))

    @property
    def _side_panes(self) -> list[Widget]:
        return [self.probes, *self._guests, self.terminal]

    @property
    def _is_small(self) -> bool:
        return self._narrow and self.size.height < ROOMY_ROWS

    @property
    def has_room_for_all(self) -> bool:
        return not (self._is_small or self.maximised or self._request_fills)

    def show_events(self, has_events: bool) -> None:
        self._has_events = has_events
        self._side_in_use = self._side_in_use or has_events
        self._place()

    def use_side(self) -> None:
        """From now on the side panes have their full width."""
        if not self._side_in_use:
            self._side_in_use = True
            self._place()

    def fill_with_request(self, fills: bool) -> None:
        self._request_fills = fills
        self._place()

    def set_shown(self, pane: Widget, shown: bool) -> None:
        if pane is self._offered:
            self._offered = None
        if not (shown and pane is self.maximised):
            self.maximised = None
        if pane is not self.conversation:
            self._request_fills = False
            if shown:
                self._stepping_aside.discard(pane)
                self._asked_for = pane
                self._side_in_use = self._side_in_use or pane is not self.editor
        if shown != self.is_wanted(pane):
            self._chosen[pane] = shown
        self._place()

    def offer(self, pane: Widget) -> None:
        """Show a pane that the person did not ask for, unless that would take away what they are using."""
        is_free = self.pane_of(self.screen.focused) is self.conversation
        if self.has_room_for_all or (
            is_free and not (self.maximised or self._request_fills or self._request_waits)
        ):
            self.set_shown(pane, True)
            self._offered = pane

    def is_offered(self, pane: Widget) -> bool:
        """Whether it was shown unasked, and the person has not used it since."""
        return pane is self._offered

    def make_room(self, needed: bool) -> None:
        """While a request waits, the panes above it step aside unless they are in use."""
        self._request_waits = needed
        self._stepping_aside = set(self._above_conversation) if needed else set()
        self._place()

    def maximise(self, pane: Widget | None) -> None:
        self.maximised = pane
        self._place()

    def pane_of(self, widget: Widget | None) -> Widget:
        panes = (self.probes, self.terminal, self.editor, *self._guests)
        inside = widget.ancestors_with_self if widget else []
        return next((pane for pane in panes if pane is not None and pane in inside), self.conversation)

    async def add_side(self, widget: Widget) -> None:
        """Put a pane between the probes and the terminal, until `remove_side`."""
        self._guests.append(widget)
        self._side_in_use = True
        in_use = self.pane_of(self.screen.focused)
        self._asked_for = widget if in_use is self.conversation else in_use
        await self._side.mount(widget, before=self.terminal)
        self._place()

    async def remove_side(self, widget: Widget) -> None:
        self._guests.remove(widget)
        self.maximise(None if self.maximised is widget else self.maximised)
        await widget.remove()
        if self._asked_for is widget:
            self._asked_for = self.editor
        self._place()

    async def add_editor(self, editor: Widget) -> None:
        self.editor = editor
        await self._main.mount(editor, before=self.conversation)
        self._place()

    def _place(self) -> None:
        side = self._side_panes
        main = [self.conversation, *([self.editor] if self.editor else [])]
        for pane in (*side, *main):
            pane.display = self.is_shown(pane)
        beside = sum(pane.display for pane in side)
        self._side.display, self._main.display = bool(beside), any(pane.display for pane in main)
        stacked = self._narrow and not self.maximised
        self.set_class(stacked, "narrow")
        self.set_class(self._request_fills, "request")
        width = f"{self._side_width}%" if self._side_in_use else IDLE_SIDE_COLUMNS
        self._side.styles.width = "100%" if self._narrow or self.maximised else width
        roomy = beside > 1 or any(guest.display for guest in self._guests)
        self._side.styles.height = ("62%" if roomy else "45%") if stacked else "100%"
        self.probes.styles.height = (
            f"{self._probes_height / (100 - self._probes_height)}fr" if beside > 1 else "1fr"
        )
        if beside > 1 and not (self._has_events or self._sized_by_hand or self.probes.has_focus_within):
            self.probes.styles.height = EMPTY_PROBES_ROWS
        elif self._is_small and self.probes.has_focus_within and not self._sized_by_hand:
            self.probes.styles.height = "2fr"
        for guest in self._guests:
            guest.styles.height = "3fr"
        crowded = any(pane.has_focus_within for pane in self._above_conversation)
        self.set_class(crowded, "crowded")
        self.set_class(self._request_waits and (crowded or self._is_small), "tight")
        self._ticker.display = self._narrow and self._has_events and not self.probes.display
        if self.editor:
            self.editor.styles.height = "1fr" if self.maximised else f"{self._editor_height}%"

    def on_resize(self, event: events.Resize) -> None:
        if self._narrow != (narrow := event.size.width < SIDE_BY_SIDE_COLUMNS):
            in_use = self.pane_of(self.screen.focused)
            self._narrow = narrow
            self.set_shown(in_use, True)

    def on_descendant_focus(self) -> None:
        if self._request_waits and self.pane_of(self.screen.focused) is self.conversation:
            self._stepping_aside = set(self._above_conversation)
        if self.pane_of(self.screen.focused) is self._offered:
            self._offered = None
        if self.maximised and self.screen.focused and self.pane_of(self.screen.focused) is not self.maximised:
            self.maximise(None)
        if self.screen.focused and self._side in self.screen.focused.ancestors:
            self._side_in_use = True
        self._place()

    def move_divider(self, right: int, down: int) -> None:
        self._side_in_use = self._sized_by_hand = True
        self._side_width = _share(self._side_width - right * STEP_PERCENT)
        if self.editor and self.editor.has_focus_within:
            self._editor_height = _share(self._editor_height + down * STEP_PERCENT)
        else:
            self._probes_height = _share(self._probes_height + down * STEP_PERCENT)
        self._place()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        x, y = event.screen_offset
        if "hint" in self.screen.get_style_at(x, y).meta:
            return
        if self._side.display and not self._narrow and self._side.region.x - x in (0, 1):
            self._dragging = "side"
        for name, pane in (("probes", self.probes), ("editor", self.editor)):
            if pane and pane.display and pane.region.contains(x, y) and y == pane.region.bottom - 1:
                self._dragging = name
        if self._dragging:
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        x, y = event.screen_offset
        if self._dragging == "side":
            self._side_width = _share(100 - 100 * x / self.size.width)
        elif self._dragging == "probes":
            self._probes_height = _share(100 * (y + 1) / self._side.size.height)
        elif self._dragging == "editor":
            self._editor_height = _share(100 * (y + 1 - self._main.region.y) / self._main.size.height)
        else:
            return
        self._side_in_use = self._sized_by_hand = True
        self._place()

    def on_mouse_up(self) -> None:
        if self._dragging:
            self._dragging = ""
            self.release_mouse()
