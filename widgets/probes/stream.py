"""The panel's stream as rows: equal events folded into one, under a heading for each run and each test."""

import bisect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from workbench.core.probes.event import ProbeEvent
from workbench.core.probes.listing import runs_of, same_event
from workbench.widgets.probes.rows import its_test


@dataclass(slots=True)
class StreamRow:
    # For a heading, the first event below it.
    event: ProbeEvent
    kind: Literal["event", "run", "test"] = "event"
    times: int = 1
    last_seq: int = 0


class Stream:
    def __init__(self) -> None:
        self.rows: list[StreamRow] = []
        self._seen = 0

    @property
    def event_count(self) -> int:
        return sum(row.times for row in self.rows if row.kind == "event")

    def update(
        self, events: list[ProbeEvent], search: Callable[[list[ProbeEvent]], list[ProbeEvent]]
    ) -> None:
        """`events` is what the buffer holds now. Only those that are new are searched and folded."""
        self._drop_before(events[0].seq if events else self._seen + 1)
        new = search(events[bisect.bisect_right(events, self._seen, key=lambda event: event.seq) :])
        self._seen = events[-1].seq if events else self._seen
        taken = 0
        for event, times in runs_of(new):
            before = self.rows[-1].event if self.rows else None
            if taken or before is None or same_event(before) != same_event(event):
                self.rows += [*_headings(before, event), StreamRow(event, times=0)]
            taken += times
            self.rows[-1].times += times
            self.rows[-1].last_seq = new[taken - 1].seq

    def _drop_before(self, seq: int) -> None:
        kept = next((at for at, row in enumerate(self.rows) if row.last_seq >= seq), len(self.rows))
        if any(row.kind == "event" for row in self.rows[:kept]):
            self.rows[:kept] = _headings(None, self.rows[kept].event) if kept < len(self.rows) else []

    def index_of(self, event: ProbeEvent) -> int:
        """Of its row, or of the first if it is gone."""
        return max(0, bisect.bisect_right(self.rows, event.seq, key=lambda row: row.event.seq) - 1)


def _headings(before: ProbeEvent | None, event: ProbeEvent) -> list[StreamRow]:
    if before is None or before.session_id != event.session_id:
        return [StreamRow(event, "run"), *([StreamRow(event, "test")] if its_test(event) else [])]
    # pytest's report leaves out the file, and writes a dot after a class.
    test, earlier = (its_test(each).replace("::", ".") for each in (event, before))
    is_same = test == earlier or (not event.test and earlier.endswith(f".py.{test}"))
    return [] if is_same else [StreamRow(event, "test")]
