"""What the agent is doing right now, written into the prompt's border."""

import asyncio
import math
import time
from collections.abc import Callable

from textual.content import Content
from textual.widget import Widget

from workbench.core import events
from workbench.core.bus import Bus
from workbench.core.plaintext import one_line
from workbench.widgets.rows.palette import SPINNER

TICK_SECONDS = 0.2
SILENT_SECONDS = 8
_STREAMED = (events.ModelAsked, events.TextStreamed, events.ThinkingStreamed, events.ToolInputStreamed)
DOING = {
    events.TurnStarted: "waiting for the model",
    events.ModelAsked: "waiting for the model",
    events.ThinkingStreamed: "thinking",
    events.TextStreamed: "writing",
    events.ToolInputStreamed: "writing",
    events.ToolStarted: "working",
    events.Answered: "working",
    events.Asked: "waiting for you",
}


class Activity:
    def __init__(self, frame: Widget, bus: Bus, escape_stops: Callable[[], bool]) -> None:
        self._frame, self._escape_stops = frame, escape_stops
        self._doing = ""
        self._since = self._retry_at = 0.0
        self._automatic = False
        # For the main agent ("") and each subagent whose reply is due: when the service last sent any of it.
        self._heard: dict[str, float] = {}
        self._timer: asyncio.TimerHandle | None = None
        bus.subscribe(events.Event, self._hear)

    def _hear(self, event: events.Event) -> None:
        if isinstance(event, _STREAMED):
            self._heard[event.parent] = time.monotonic()
        elif isinstance(event, events.ReplyFinished | events.Retrying):
            self._heard.pop(event.parent, None)
        elif isinstance(event, events.ToolFinished):
            self._heard.pop(event.id, None)
        if isinstance(event, events.Retrying):
            self._doing, self._retry_at = one_line(event.reason, 50), time.monotonic() + event.seconds
        elif not event.parent and type(event) in DOING:
            self._doing, self._retry_at = DOING[type(event)], 0.0
        if isinstance(event, events.TurnStarted):
            self._since, self._automatic = time.monotonic(), event.automatic
            self._heard.clear()
            self._draw()
        elif isinstance(event, events.TurnFinished) and self._timer:
            self._timer.cancel()
            self._frame.border_title = None

    def _draw(self) -> None:
        now = time.monotonic()
        spinner = SPINNER[int(now / TICK_SECONDS) % len(SPINNER)]
        if self._retry_at:
            left = math.ceil(self._retry_at - now)
            doing = (f"{self._doing}: retrying {f'in {left} s' if left > 0 else 'now'}", "$warning")
        elif (silence := now - min(self._heard.values(), default=now)) >= SILENT_SECONDS:
            doing = (f"the service has been silent for {silence:.0f} s", "$warning")
        else:
            prefix = "automatic · " if self._automatic else ""
            doing = (f"{prefix}{self._doing} · {now - self._since:.0f} s", "")
        hint = " · Esc stops" if self._escape_stops() else ""
        self._frame.border_title = Content.assemble((f"{spinner} ", "$primary"), doing, hint)
        self._timer = asyncio.get_running_loop().call_later(TICK_SECONDS, self._draw)
