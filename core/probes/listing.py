"""A run's new events as a tool's result lists them."""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from workbench.core.plaintext import count, one_line, printable
from workbench.core.probes.buffer import ProbeBuffer
from workbench.core.probes.event import ProbeEvent
from workbench.core.probes.wording import shortened

SHOWN_EVENTS = 30
EVENT_CHARACTERS = 300

# An event's seq, label, place and values.
Row = tuple[str, str, str, str]


def same_event(event: ProbeEvent) -> object:
    """Equal for events that say the same thing."""
    return (
        event.label,
        event.level,
        event.loc,
        event.session_id,
        event.test,
        event.raw,
        json.dumps(event.vals),
    )


def runs_of(
    events: Iterable[ProbeEvent], key: Callable[[ProbeEvent], object] = same_event
) -> Iterator[tuple[ProbeEvent, int]]:
    for _, group in itertools.groupby(events, key):
        equal = list(group)
        yield equal[0], len(equal)


def _same_failure(event: ProbeEvent) -> object:
    """Also equal for the cases of one test that fail at one place, with one message."""
    if event.label == "crash" and "test" in event.vals and "locals" not in event.vals:
        return event.loc, str(event.vals.get("message"))
    return same_event(event)


def values_text(event: ProbeEvent, width: int = EVENT_CHARACTERS) -> str:
    """JSON in which a large value leaves room for the next."""
    texts = {name: json.dumps(value, ensure_ascii=False) for name, value in event.vals.items()}
    for left, name in enumerate(sorted(texts, key=lambda name: len(texts[name]))):
        room = max(width // (len(texts) - left) - len(name) - 6, 24)
        for bounds in ((200, 20, 4), (60, 8, 3), (30, 4, 2), (16, 3, 1)):
            if len(texts[name]) > room:
                texts[name] = json.dumps(shortened(event.vals[name], *bounds), ensure_ascii=False)
        texts[name] = one_line(texts[name], room) if len(texts[name]) > room else texts[name]
        width -= len(texts[name]) + len(name) + 6
    pairs = (f"{json.dumps(name, ensure_ascii=False)}: {text}" for name, text in texts.items())
    return printable(f"{{{', '.join(itertools.islice(pairs, 20))}}}")


def _crash_text(event: ProbeEvent, in_output: bool) -> str:
    """Where the result also holds the printed report, a line of it is enough."""
    vals = event.vals
    message = str(vals.get("message", ""))
    parts = [f"{one_line(str(vals['test']), 120)}:"] if "test" in vals else []
    parts.append(
        one_line(message.partition("\n")[0], 120) if in_output else one_line(message, EVENT_CHARACTERS)
    )
    if not in_output and isinstance(stack := vals.get("stack"), list) and len(stack) > 1:
        parts.append(f"(stack: {one_line(', '.join(map(str, stack)), EVENT_CHARACTERS)})")
    if isinstance(frames := vals.get("locals"), dict):
        for name, values in list(frames.items())[:2]:
            if isinstance(values, dict):
                parts.append(f"| in {one_line(name, 60)}: {values_text(replace(event, vals=values), 240)}")
    parts += [one_line(str(vals["note"]))] if "note" in vals else []
    return " ".join(parts) if message else values_text(event)


def listed_events(
    probes: ProbeBuffer, run_id: str, since_seq: int, total: int, room: int = 5000, where: str = ""
) -> tuple[list[str], list[Row]]:
    """The first and the last of `total` new events, in about `room` characters. Equal ones are one line."""
    events = probes.read(session_id=run_id, since_seq=since_seq).events
    if not events:
        return [], []
    folded = list(runs_of(events, same_event if where else _same_failure))
    for most in (SHOWN_EVENTS, 20, 12, 6):
        chosen = folded if len(folded) <= most else folded[: most * 2 // 3] + folded[-(most // 3) :]
        lines, rows = _lines(chosen, most * 2 // 3 if len(folded) > most else -1, not where)
        if sum(map(len, lines)) <= room:
            break
    shown = sum(times for _, times in chosen)
    title = f"{count(total, 'new event')} in {run_id}{where}"
    if total > len(events):
        title += f"; the first {total - len(events):,} have left the buffer"
    title += f"; {shown:,} are shown, and debug_read has more:" if len(events) > shown else ":"
    return [title, *lines], rows


def _lines(chosen: list[tuple[ProbeEvent, int]], gap_at: int, in_output: bool) -> tuple[list[str], list[Row]]:
    lines: list[str] = []
    rows: list[Row] = []
    test = None
    for index, (event, times) in enumerate(chosen):
        if index == gap_at:
            lines.append("  …")
        if event.test != test and event.label != "crash":
            test = event.test
            lines.append(f" in {one_line(test, 200)}:" if test else " outside any test:")
        values = _crash_text(event, in_output) if event.label == "crash" else values_text(event)
        if times > 1 and event.label == "crash" and "test" in event.vals:
            values += f" (and {count(times - 1, 'more failure')} like it)"
        elif times > 1:
            values += f" ×{times:,}"
        rows.append((str(event.seq), one_line(event.label), one_line(event.loc or ""), values))
        lines.append("  " + " ".join(filter(None, rows[-1])))
    return lines, rows
