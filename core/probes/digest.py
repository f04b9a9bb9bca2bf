"""What `debug_read` returns: the buffer as JSON of a bounded size, saying how to get what was left out."""

import heapq
from typing import Any

import msgspec

from workbench.core.outputs import RESULT_LIMIT, clip
from workbench.core.plaintext import count
from workbench.core.probes.buffer import ProbeBuffer
from workbench.core.probes.event import ProbeEvent
from workbench.core.probes.wording import shortened, to_json

EVENTS_CHARACTERS = RESULT_LIMIT - 5000
SHARED_EVENT_CHARACTERS = 4000
COUNTS_CHARACTERS = 3000


def digest(buffer: ProbeBuffer, filters: dict[str, Any]) -> dict[str, Any]:
    """`filters` are the arguments of `ProbeBuffer.read`."""
    reading = buffer.read(**filters)
    forward = filters.get("since_seq") is not None
    alone = len(reading.events) == 1
    shown, cut = _fit(
        reading.events if forward else reading.events[::-1],
        EVENTS_CHARACTERS
        if alone
        else max(SHARED_EVENT_CHARACTERS, EVENTS_CHARACTERS // (len(reading.events) + 1)),
    )
    shown.sort(key=lambda event: event.seq)
    notes = []
    if (left := reading.matched - len(shown)) and shown:
        notes.append(
            f"{count(left, 'later event')} also matched: repeat with sinceSeq={shown[-1].seq}."
            if forward
            else f"{count(left, 'earlier event')} also matched: page from sinceSeq=0, or filter."
        )
    if cut and alone:
        whole = msgspec.json.format(to_json(reading.events[0]))
        notes.append(f"Its values are cut. In full: {clip(whole, 100)}")
    elif cut:
        notes.append(f"Long values are cut. For one event whole: sinceSeq={cut[0] - 1}, limit=1.")
    if reading.dropped and not filters.get("level"):
        notes.append("A level filter still reaches dropped error and assert events.")
    return {
        "events": msgspec.to_builtins(shown),
        "lastSeq": reading.last_seq,
        "dropped": reading.dropped,
        "counts": _counts(buffer),
    } | ({"note": " ".join(notes)} if notes else {})


def _fit(events: list[ProbeEvent], each: int) -> tuple[list[ProbeEvent], list[int]]:
    """As many as there is room for, and the numbers of those that had to be cut."""
    shown: list[ProbeEvent] = []
    cut = []
    room = EVENTS_CHARACTERS
    for event in events:
        small = _within(event, each)
        room -= len(to_json(small)) + 1
        if room < 0 and shown:
            break
        shown.append(small)
        if small is not event:
            cut.append(event.seq)
    return shown, cut


def _within(event: ProbeEvent, characters: int) -> ProbeEvent:
    small = event
    for bounds in ((characters // 2, 100, 8), (300, 20, 4), (80, 6, 2), (20, 3, 1)):
        if len(to_json(small)) <= characters:
            break
        small = msgspec.structs.replace(
            event,
            vals=shortened(event.vals, *bounds),
            loc=shortened(event.loc, 300, 0),
            raw=shortened(event.raw, bounds[0], 0),
        )
    return small


def _counts(buffer: ProbeBuffer) -> dict[str, int]:
    """The commonest labels, evicted events included."""
    counts = {}
    room = COUNTS_CHARACTERS
    for label, tally in heapq.nlargest(50, buffer.labels.items(), key=lambda item: item[1].count):
        if (room := room - len(to_json(label)) - 10) < 0:
            break
        counts[label] = tally.count
    return counts
