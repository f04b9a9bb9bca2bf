"""One probe event in full."""

import time

import msgspec
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from workbench.core.plaintext import one_line, printable
from workbench.core.probes.event import ProbeEvent
from workbench.core.probes.wording import json_line
from workbench.widgets.hints import hint_row

SHOWN_CHARACTERS = 50_000
HINTS = (
    ("a", "ask", "dismiss('ask')"),
    ("⏎", "open", "open_or_close"),
    ("R", "record", "dismiss('record')"),
    ("r", "replay", "dismiss('replay')"),
    ("y", "copy", "copy"),
    ("Esc", "close", "dismiss('')"),
)


class ProbeDetail(ModalScreen[str]):
    """Closes with the name of the panel's action to take, or with nothing."""

    DEFAULT_CSS = """
    ProbeDetail {
        align: center middle;
        & > VerticalScroll {
            width: 90%;
            max-width: 100;
            height: auto;
            max-height: 85%;
            padding: 0 1;
            border: round $primary;
            border-subtitle-color: $text-muted;
            background: $surface;
            scrollbar-size-vertical: 1;
        }
    }
    """
    BINDINGS = [
        Binding("escape,q", "dismiss('')", "Close"),
        Binding("enter", "open_or_close"),
        Binding("a", "dismiss('ask')", "Hand to the chat"),
        Binding("o", "dismiss('open')", "Open its place"),
        Binding("R", "dismiss('record')", "Run it again, recorded"),
        Binding("r", "dismiss('replay')", "Replay under the debugger"),
        Binding("y", "copy", "Copy as JSON"),
    ]

    def __init__(self, event: ProbeEvent, command: str) -> None:
        super().__init__()
        self._event = event
        self._command = command

    def compose(self) -> ComposeResult:
        event = self._event
        clock = time.strftime("%H:%M:%S", time.localtime(event.ts / 1000)) + f".{event.ts % 1000:03}"
        facts = (
            event.loc,
            event.test and f"in {event.test}",
            clock,
            event.source,
            event.session_id,
            self._command,
        )
        with VerticalScroll() as box:
            box.border_title = Content(f"{event.seq} {event.level} {one_line(event.label, 60)}")
            box.border_subtitle = hint_row(HINTS)
            yield Static(Content.styled(" · ".join(one_line(fact) for fact in facts if fact), "$text-muted"))
            yield Static(self._values())

    async def on_click(self, event: events.Click) -> None:
        if action := event.style.meta.get("hint"):
            await self.run_action(action)
        elif event.widget is self:
            self.dismiss("")

    def action_open_or_close(self) -> None:
        self.dismiss("open" if self._event.loc else "")

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(json_line(self._event))
        self.notify("Copied the event as JSON.")

    def _values(self) -> Content:
        event = self._event
        parts: list[str | tuple[str, str]] = ["\n" + printable(event.raw)] if event.raw else []
        room = SHOWN_CHARACTERS
        for name, value in event.vals.items():
            text = msgspec.json.format(msgspec.json.encode(value)).decode()
            if isinstance(value, str) and "\n" in value:
                text = "\n  " + value.replace("\n", "\n  ")
            parts += [(f"\n{one_line(name)} ", "bold $primary"), printable(text[:room])]
            room -= len(text) + len(name) + 40
            if room <= 0:
                parts.append(("\n… y copies all of it", "$text-muted"))
                break
        return Content.assemble(*parts) if parts else Content.styled("\nNo values.", "$text-muted")
