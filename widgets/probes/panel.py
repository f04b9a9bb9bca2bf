"""The probe panel: a live view of the buffer that `debug_read` reads."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.message import Message
from textual.timer import Timer
from textual.widget import Widget
from textual.widgets import Static

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError, explain
from workbench.core.events import InvestigationSkipped, PanesChanged, SettingChanged
from workbench.core.plaintext import count, one_line
from workbench.core.probes.buffer import ALARM_LEVELS
from workbench.core.probes.event import MARKER, ProbeEvent
from workbench.core.probes.filters import Filter, parse_filter
from workbench.core.probes.wording import json_line
from workbench.widgets.hints import Hint, hint_pages, hint_row
from workbench.widgets.pacing import Pacer
from workbench.widgets.probes.event_list import ProbeList
from workbench.widgets.probes.rows import Piece, event_row, heading_of_test, label_row, run_heading
from workbench.widgets.probes.stream import Stream

if TYPE_CHECKING:
    from textual.widgets import Input

SAMPLE_SECONDS = 0.1
# In a flood nobody can read the rows, so drawing them gives way to capture.
FLOOD_EVENTS = 1000
FLOOD_SAMPLE_SECONDS = 0.4
NOTE_SECONDS = 10
HINTS = (
    ("⏎", "show", "show"),
    ("a", "ask", "ask"),
    ("R", "record", "record"),
    ("/", "filter", "filter"),
    ("o", "open", "open"),
    ("r", "replay", "replay"),
    ("c", "clear", "clear"),
    ("v", "view", "switch_view"),
    ("p", "pause", "pause"),
    ("e", "export", "export"),
)
FILTER_HINTS = (
    ("⏎", "keep filter", ""),
    ("Esc", "remove", "drop_filter"),
    ("", "level:error", ""),
    ("", "loc:cart.py", ""),
    ("", "source:log", ""),
)
EMPTY = "Probes and crashes from any terminal appear here."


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
        Binding("slash,f", "filter", "Filter by label, value, test, place, level or source"),
        Binding("v", "switch_view", "View by label, or as a stream"),
        Binding("p,space", "pause", "Pause the view (capture goes on)"),
        Binding("c", "clear", "Clear the buffer"),
        Binding("u", "undo_clear", "Bring back what was cleared"),
        Binding("b", "bell", "Toggle auto-investigate"),
        Binding("a", "ask", "Hand the event to the chat"),
        Binding("o", "open", "Open the event's place"),
        Binding("R", "record", "Run it again, recorded, and step through it"),
        Binding("r", "replay", "Replay the run under the debugger"),
        Binding("e", "export", "Export as JSON Lines"),
        Binding("question_mark", "more_hints", "Show more keys in the border"),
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

    class Record(AboutEvent):
        pass

    class Filled(Message):
        """It got its first event, or lost its last."""

        def __init__(self, filled: bool) -> None:
            super().__init__()
            self.filled = filled

    def __init__(self, bench: Bench, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.border_title = f"{MARKER} live"
        self._bench = bench
        self._list = ProbeList()
        self._status = Static(id="probe-status")
        self._note = Static(id="probe-note")
        self._input: Input | None = None
        self._note_timer: Timer | None = None
        self._noted_run = ""
        self._filter = Filter({})
        self._stream = Stream()
        # In the view by label, the latest event behind each row.
        self._latest: list[ProbeEvent] = []
        self._filled = False
        # The last event that had arrived when the cursor left the end.
        self._held_at: int | None = None
        self._by_label = False
        self._paused = False
        self._seen_seq = self._hint_page = 0
        self._pacer = Pacer(self._sample)
        self._delay = SAMPLE_SECONDS
        self._stops: list[Callable[[], None]] = []

    @property
    def selected(self) -> ProbeEvent | None:
        if self._by_label:
            return self._latest[self._list.cursor] if self._latest else None
        return self._stream.rows[self._list.cursor].event if self._stream.rows else None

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
            self._bench.bus.subscribe(SettingChanged, lambda _: self._settings_changed()),
            # A command that ends may have mended a failure.
            self._bench.bus.subscribe(PanesChanged, lambda _: self._fade_mended()),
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
    def _draw_hints(self) -> None:
        width, hints = self.size.width - 4, list(FILTER_HINTS if self.has_focus_within else ())
        if self._list.has_focus:
            pages = hint_pages(HINTS, width, ("?", "more", "more_hints"))
            hints = pages[self._hint_page % len(pages)]
        self.border_subtitle = hint_row(hints, width)

    def action_more_hints(self) -> None:
        self._hint_page += 1
        self._draw_hints()

    def on_descendant_blur(self) -> None:
        # A dialog, or another window, takes the keys without moving this screen's focus.
        if self.screen.focused not in self.walk_children() and not self._by_label:
            self._follow()
        self._draw_hints()

    def on_leave(self) -> None:
        """The wheel moves the cursor without giving the panel the focus."""
        if not (self.has_focus_within or self.region.contains_point(self.app.mouse_position)):
            self._follow()

    def _follow(self) -> None:
        if self._held_at is not None:
            self._list.action_move(len(self._stream.rows))

    def on_probe_list_moved(self) -> None:
        if self._list.at_end or self._by_label:
            self._held_at = None
        elif self._held_at is None:
            self._held_at = self._seen_seq
        self._draw_status()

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
        probes = self._bench.probes
        self._seen_seq, latest = probes.last_seq, probes.latest
        if latest and self._noted_run not in ("", latest.session_id):
            self._say("")
        if self._filled != (latest is not None):
            self._filled = latest is not None
            self.post_message(self.Filled(self._filled))
        empty = "Nothing matches. Esc removes the filter." if self._filter else EMPTY
        held = self.selected if keep_place and not self._list.at_end else None
        if not keep_place:
            self._stream, self._held_at = Stream(), None
        if self._by_label:
            self._load_labels(self._list.cursor if keep_place else 0, empty)
        else:
            self._stream.update(probes.read(**self._filter.arguments).events, self._filter.search)
            rows = self._stream.rows
            self._list.stops_at = lambda index: rows[index].kind == "event"
            self._list.show(
                len(rows), self._stream_row, self._stream.index_of(held) if held else len(rows), empty
            )
        self._draw_status()

    def _stream_row(self, index: int, width: int) -> list[Piece]:
        probes, row = self._bench.probes, self._stream.rows[index]
        if row.kind == "run":
            run = probes.run_info(row.event.session_id)
            return run_heading(row.event, run.command if run else "", width)
        if row.kind == "test":
            return heading_of_test(row.event, width)
        mended = row.event.level in ALARM_LEVELS and probes.failures.is_mended(row.event)
        return event_row(row.event, len(str(self._seen_seq)), width, row.times, mended=mended)

    def _matching(self) -> list[ProbeEvent]:
        return self._filter.search(self._bench.probes.read(**self._filter.arguments).events)

    def _load_labels(self, cursor: int, empty: str) -> None:
        probes = self._bench.probes
        matching = {event.label for event in self._matching()} if self._filter else None
        rows = [
            (name, tally.snapshot())
            for name, tally in probes.labels.items()
            if matching is None or name in matching
        ]
        self._latest, self._list.stops_at = [tally.recent[-1] for _, tally in rows], lambda index: True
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
        facts = [
            count(len(self._latest), "label") if self._by_label else count(self._stream.event_count, "event")
        ]
        if self._filter:
            facts[0] += " shown"
        behind = self._paused or self._held_at is not None
        if self._paused:
            facts = [f"paused, {probes.last_seq - self._seen_seq:,} new"]
        elif self._held_at is not None and (new := self._seen_seq - self._held_at):
            facts = [f"↓ {new:,} new" + (" · End follows" if self._list.has_focus else "")]
        state = "paused" if self._paused else "held" if behind else "live"
        if self.border_title != (title := f"{MARKER} {state}"):
            self.border_title = title
        if probes.fell_out:
            facts.append(f"{_brief(probes.fell_out)} fell out")
        ringing = self._bench.settings.probes.auto_investigate
        bell = Content("🔔 on" if ringing else "🔔 off").stylize(
            "bold $primary" if ringing else "$text-muted"
        )
        room = max(1, self.size.width - 3 - bell.cell_length)
        left = Content(one_line(" · ".join(facts), room).ljust(room + 1))
        self._status.update(left.stylize("$warning" if behind else "") + bell, layout=False)
        self._draw_hints()

    async def on_click(self, event: events.Click) -> None:
        status = self._status.region
        if action := event.style.meta.get("hint"):
            await self.run_action(action)
        elif event.screen_y == status.y and event.screen_x >= status.right - 8:
            self.action_bell()
        elif event.screen_y == status.y:
            self._follow()

    def _say(self, text: str, run: str = "", hint: Hint | None = None) -> None:
        """A note goes after a while, and one about a `run` as soon as another is heard from."""
        words = Content(one_line(text, 300))
        self._note.update(words + " " + hint_row([hint]) if hint else words)
        self._note.display, self._noted_run = bool(text), run
        if self._note_timer:
            self._note_timer.stop()
        self._note_timer = self.set_timer(NOTE_SECONDS, lambda: self._say("")) if text else None

    def _show_skipped(self, skipped: InvestigationSkipped) -> None:
        latest = self._bench.probes.latest
        with self._context():
            self._say(f"#{skipped.seq} skipped: {skipped.reason}", latest.session_id if latest else "")

    def _fade_mended(self) -> None:
        probes = self._bench.probes
        if self._noted_run and not probes.open_failures:
            self._say("")
        self._list.refresh()

    def _settings_changed(self) -> None:
        self._say("")
        self._draw_status()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        # With no filter to close, Esc is the app's, and interrupts the agent.
        return action != "drop_filter" or self._input is not None

    async def action_filter(self) -> None:
        from textual.widgets import Input

        if self._input is None:
            self._input = Input(
                placeholder="words  level:  loc:  source:", compact=True, select_on_focus=False
            )
            await self.mount(self._input, before=self._list)
        self.screen.set_focus(self._input)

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
        field, self._input, self._filter = self._input, None, Filter({})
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
        had_events = self._filled
        self._bench.probes.clear()
        self._load()
        self._say("Cleared." if had_events else "", hint=("u", "brings the events back", "undo_clear"))

    def action_undo_clear(self) -> None:
        undone = self._bench.probes.undo_clear()
        self._load()
        self._say("" if undone else "Nothing was cleared.")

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

    def action_record(self) -> None:
        self._act("record", self.selected)

    def action_replay(self) -> None:
        self._act("replay", self.selected)

    def _act(self, action: str | None, event: ProbeEvent | None) -> None:
        if event and action == "open" and not event.loc:
            self._say(f"Event {event.seq} has no loc to open.")
        elif event and action:
            messages = {
                "ask": self.SendToChat,
                "open": self.OpenLocation,
                "replay": self.Replay,
                "record": self.Record,
            }
            self.post_message(messages[action](event))

    @on(ProbeList.Chosen)
    def action_show(self) -> None:
        from workbench.widgets.probes.detail import ProbeDetail

        if event := self.selected:
            run = self._bench.probes.run_info(event.session_id)
            self.app.push_screen(
                ProbeDetail(event, run.command if run else ""), lambda action: self._act(action, event)
            )

    async def action_export(self) -> None:
        chosen = self._matching()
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
    if number >= 1e6:
        return f"{number / 1e6:.1f}M"
    return f"{number // 1000}k" if number >= 10_000 else f"{number:,}"
