"""The probe panel: a live view of the buffer that `debug_read` reads."""

import bisect
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Static

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError, explain
from workbench.core.events import InvestigationSkipped, SettingChanged
from workbench.core.plaintext import count, one_line
from workbench.core.probes.event import MARKER, ProbeEvent
from workbench.core.probes.filters import parse_filter
from workbench.core.probes.wording import json_line
from workbench.widgets.pacing import Pacer
from workbench.widgets.probes.event_list import ProbeList
from workbench.widgets.probes.rows import event_row, label_row

if TYPE_CHECKING:
    from textual.widgets import Input

SAMPLE_SECONDS = 0.1
# In a flood nobody can read the rows, so drawing them gives way to capture.
FLOOD_EVENTS = 1000
FLOOD_SAMPLE_SECONDS = 0.4
HINTS = ("⏎ show", "a ask", "/ filter", "v view", "p pause", "o open", "r replay", "c clear", "e export")
FILTER_HINTS = ("⏎ keep filter", "esc remove", "level:error", "loc:cart.py", "source:log")
EMPTY = (
    "Probes and crashes from any terminal appear here.\n\n"
    f'Ask the agent for one, or print a line like\n{MARKER} {{"label":"hi"}}'
)


class ProbePanel(Widget):
    DEFAULT_CSS = """
    ProbePanel {
        border: round $border-blurred;
        border-title-color: $text-muted;
        border-subtitle-color: $text-muted;
        &:focus-within { border: round $primary; border-title-color: $primary; }
        & > #probe-status { height: 1; padding: 0 1; color: $text-muted; text-wrap: nowrap; }
        & > #probe-note { height: auto; max-height: 3; padding: 0 1; color: $warning; display: none; }
        & > Input { margin: 0 1; }
    }
    """
    BINDINGS = [
        Binding("slash,f", "filter", "Filter by label, loc, level or source"),
        Binding("v", "switch_view", "View by label, or as a stream"),
        Binding("p,space", "pause", "Pause the view (capture goes on)"),
        Binding("c", "clear", "Clear the buffer"),
        Binding("b", "bell", "Toggle auto-investigate"),
        Binding("a", "ask", "Hand the event to the chat"),
        Binding("o", "open", "Open the event's place"),
        Binding("r", "replay", "Replay the run under the debugger"),
        Binding("e", "export", "Export as JSON Lines"),
        Binding("escape", "drop_filter", "Remove the filter", show=False),
    ]

    class AboutEvent(Message):
        def __init__(self, event: ProbeEvent) -> None:
            super().__init__()
            self.event = event

    class SendToChat(AboutEvent):
        pass

    class OpenLocation(AboutEvent):
        pass

    class Replay(AboutEvent):
        pass

    def __init__(self, bench: Bench, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.border_title = f"{MARKER} live"
        self._bench = bench
        self._list = ProbeList()
        self._status = Static(id="probe-status")
        self._note = Static(id="probe-note")
        self._input: Input | None = None
        self._filter: dict[str, Any] = {}
        # The event behind each row.
        self._events: list[ProbeEvent] = []
        self._by_label = False
        self._paused = False
        self._seen_seq = 0
        self._pacer = Pacer(self._sample)
        self._delay = SAMPLE_SECONDS
        self._stops: list[Callable[[], None]] = []

    @property
    def selected(self) -> ProbeEvent | None:
        return self._events[self._list.cursor] if self._events else None

    def compose(self) -> ComposeResult:
        yield self._status
        yield self._list
        yield self._note

    def focus(self, scroll_visible: bool = True) -> "ProbePanel":
        self._list.focus(scroll_visible)
        return self

    def on_mount(self) -> None:
        self._stops = [
            self._bench.probes.watch(self._wake),
            self._bench.bus.subscribe(SettingChanged, lambda _: self._draw_status()),
            self._bench.bus.subscribe(InvestigationSkipped, self._show_skipped),
        ]
        self._load()

    def on_unmount(self) -> None:
        self._pacer.cancel()
        for stop in self._stops:
            stop()

    def on_resize(self) -> None:
        self._draw_status()

    @on(events.DescendantFocus)
    @on(events.DescendantBlur)
    def _draw_hints(self) -> None:
        hints = list(HINTS if self._list.has_focus else FILTER_HINTS if self.has_focus_within else ())
        if not hints and self._events:
            hints = ["Tab to browse"]
        while len(" · ".join(hints)) > self.size.width - 4 and hints:
            hints.pop()
        self.border_subtitle = " · ".join(hints)

    def _wake(self, _: Sequence[ProbeEvent]) -> None:
        # Capture calls from outside the app's context, which drawing needs.
        with self._context():
            self._pacer.request(self._delay)

    def _sample(self) -> None:
        if self._paused:
            self._draw_status()
            return
        flooded = self._bench.probes.last_seq - self._seen_seq > FLOOD_EVENTS
        self._delay = FLOOD_SAMPLE_SECONDS if flooded else SAMPLE_SECONDS
        self._load(keep_place=True)

    def _load(self, *, keep_place: bool = False) -> None:
        self._seen_seq = self._bench.probes.last_seq
        empty = "Nothing matches. Esc removes the filter." if self._filter else EMPTY
        if self._by_label:
            self._load_labels(self._list.cursor if keep_place else 0, empty)
        else:
            self._load_stream(self.selected if keep_place and not self._list.at_end else None, empty)
        self._draw_status()

    def _load_stream(self, held: ProbeEvent | None, empty: str) -> None:
        shown = self._events = self._bench.probes.read(**self._filter).events
        cursor = bisect.bisect_left(shown, held.seq, key=lambda event: event.seq) if held else len(shown)
        digits = len(str(self._seen_seq))
        self._list.show(
            len(shown), lambda index, width: event_row(shown[index], digits, width), cursor, empty
        )

    def _load_labels(self, cursor: int, empty: str) -> None:
        probes = self._bench.probes
        matching = {event.label for event in probes.read(**self._filter).events} if self._filter else None
        rows = [
            (name, tally.snapshot())
            for name, tally in probes.labels.items()
            if matching is None or name in matching
        ]
        self._events = [tally.recent[-1] for _, tally in rows]
        longest = max((len(name) + 2 for name, _ in rows), default=0)
        digits = max((len(f"{tally.count:,}") for _, tally in rows), default=0)
        self._list.show(
            len(rows),
            lambda index, width: label_row(*rows[index], max(2, min(longest, width // 3)), digits, width),
            cursor,
            empty,
        )

    def _draw_status(self) -> None:
        probes = self._bench.probes
        facts = [count(len(self._events), "label" if self._by_label else "event")]
        if self._filter:
            facts[0] += " shown"
        if self._paused:
            facts = [f"paused, {probes.last_seq - self._seen_seq:,} new"]
        if probes.fell_out:
            facts.append(f"{_brief(probes.fell_out)} fell out")
        ringing = self._bench.settings.probes.auto_investigate
        bell = Content("🔔 on" if ringing else "🔔 off").stylize(
            "bold $primary" if ringing else "$text-muted"
        )
        room = max(1, self.size.width - 3 - bell.cell_length)
        left = Content(one_line(" · ".join(facts), room).ljust(room + 1))
        self._status.update(left.stylize("$warning" if self._paused else "") + bell, layout=False)
        self._draw_hints()

    def on_click(self, event: events.Click) -> None:
        status = self._status.region
        if event.screen_y == status.y and event.screen_x >= status.right - 8:
            self.action_bell()

    def _say(self, text: str) -> None:
        self._note.update(Content(one_line(text, 300)))
        self._note.display = bool(text)

    def _show_skipped(self, skipped: InvestigationSkipped) -> None:
        self._say(f"#{skipped.seq} skipped: {skipped.reason}")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # With no filter to close, Esc is the app's, and interrupts the agent.
        return action != "drop_filter" or self._input is not None

    async def action_filter(self) -> None:
        from textual.widgets import Input

        if self._input is None:
            self._input = Input(
                placeholder="label  level:  loc:  source:", compact=True, select_on_focus=False
            )
            await self.mount(self._input, before=self._list)
        self._input.focus()

    def on_input_changed(self, changed: "Input.Changed") -> None:
        changed.stop()
        try:
            self._filter = parse_filter(changed.value)
        except WorkbenchError as error:
            self._say(str(error))
        else:
            self._say("")
            self._load()

    async def on_input_submitted(self, submitted: "Input.Submitted") -> None:
        submitted.stop()
        self._list.focus()
        if not submitted.value.strip():
            await self.action_drop_filter()

    async def action_drop_filter(self) -> None:
        field, self._input, self._filter = self._input, None, {}
        self._list.focus()
        if field is not None:
            await field.remove()
        self._say("")
        self._load()

    def action_switch_view(self) -> None:
        self._by_label = not self._by_label
        self._load()

    def action_pause(self) -> None:
        self._paused = not self._paused
        self._load(keep_place=True)

    def action_clear(self) -> None:
        self._bench.probes.clear()
        self._say("")
        self._load()

    def action_bell(self) -> None:
        try:
            self._bench.change_setting(
                "probes.auto_investigate", not self._bench.settings.probes.auto_investigate
            )
        except (WorkbenchError, OSError) as error:
            self._say(explain(error))

    def action_ask(self) -> None:
        self._act("ask", self.selected)

    def action_open(self) -> None:
        self._act("open", self.selected)

    def action_replay(self) -> None:
        self._act("replay", self.selected)

    def _act(self, action: str | None, event: ProbeEvent | None) -> None:
        if event and action == "open" and not event.loc:
            self._say(f"Event {event.seq} has no loc to open.")
        elif event and action:
            self.post_message(
                {"ask": self.SendToChat, "open": self.OpenLocation, "replay": self.Replay}[action](event)
            )

    def on_probe_list_chosen(self) -> None:
        from workbench.widgets.probes.detail import ProbeDetail

        if event := self.selected:
            run = self._bench.probes.run_info(event.session_id)
            self.app.push_screen(
                ProbeDetail(event, run.command if run else ""), lambda action: self._act(action, event)
            )

    async def action_export(self) -> None:
        import asyncio

        chosen = self._bench.probes.read(**self._filter).events if self._by_label else self._events
        if not chosen:
            self._say("There are no events to export.")
            return
        try:
            path = await asyncio.to_thread(_export, chosen)
        except OSError as error:
            self._say(f"Cannot export: {explain(error)}")
        else:
            self.app.copy_to_clipboard(path)
            self.notify(
                f"Saved {count(len(chosen), 'event')} in {path} (path copied).", markup=False, timeout=10
            )


def _export(chosen: Sequence[ProbeEvent]) -> str:
    """Save the events outside the project, so they are not committed or taken for leftover probes."""
    from workbench.core.config.locations import state_dir

    path = state_dir("exports") / f"probes-{time.strftime('%Y%m%d-%H%M%S')}-{chosen[-1].seq}.jsonl"
    path.write_text("".join(json_line(event) + "\n" for event in chosen), encoding="utf-8")
    return str(path)


def _brief(number: int) -> str:
    return (
        f"{number / 1e6:.1f}M"
        if number >= 1e6
        else f"{number // 1000}k"
        if number >= 10_000
        else f"{number:,}"
    )
