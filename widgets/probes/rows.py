"""How probe events read as one line each: in the stream, and summed up by label."""

import time
from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len

from workbench.core.plaintext import one_line
from workbench.core.probes.buffer import LabelTally
from workbench.core.probes.event import ProbeEvent
from workbench.core.probes.wording import describe_values
from workbench.widgets.rows.lines import elided

# Without the full block, which would run into the row above.
BARS = "▁▂▃▄▅▆▇"
SPARK_WIDTH = 8

# Text, and the name of its style in the list.
Piece = tuple[str, str]

_LEVELS = {
    "debug": ("debug", "muted"),
    "info": ("info", "muted"),
    "warn": ("warn", "warning"),
    "error": ("ERROR", "error"),
    "assert": ("ASSERT", "error"),
}


def its_test(event: ProbeEvent) -> str:
    """The watcher names the running test on any event, and a runner's report names it among the values."""
    return event.test or (str(event.vals.get("test") or "") if event.label == "crash" else "")


def _values(event: ProbeEvent, width: int) -> str:
    """A failed test's name is in the heading, which leaves the row to its message."""
    message = event.vals.get("message") if event.label == "crash" else None
    return one_line(message, width) if isinstance(message, str) else describe_values(event, width)


def event_row(
    event: ProbeEvent, seq_width: int, width: int, times: int = 1, *, mended: bool = False
) -> list[Piece]:
    """The place stands at the right, and it is the values that give way to it."""
    word, tone = ("mended", "") if mended else _LEVELS[event.level]
    pieces = [(f"{event.seq:>{seq_width}} ", "muted")] if seq_width else []
    # In a narrow panel the values matter more than the word "debug".
    if width >= 72:
        pieces.append((f"{word:<6} ", tone))
    elif event.level != "debug":
        pieces.append((f"{word} ", tone))
    place = _place(event.loc or "", width // 3, width // 2)
    counted = f"×{times:,} " if times > 1 else ""
    room = width - sum(cell_len(text) for text, _ in pieces) - len(counted) - cell_len(place) - bool(place)
    # A probe from the editor is named for its expression.
    label = (
        "" if [event.label] == [*event.vals] else elided(one_line(event.label, 32), max(1, room - 1)) + " "
    )
    room -= cell_len(label)
    values = elided(_values(event, width), room) if room > 1 else ""
    gap = " " * max(0, room - cell_len(values) + bool(place))
    pieces += [(label, "label"), (counted, "accent"), (values + gap, ""), (place, "muted")]
    return [(text, "faded") for text, _ in pieces] if mended else pieces


def _place(loc: str, roomy: int, most: int) -> str:
    """Past `roomy` it loses its folders, and past `most` the start of its name."""
    place = one_line(loc[-400:], 400)
    place = place if cell_len(place) <= roomy else place.rpartition("/")[2]
    return place if len(place) <= most else "…" + place[1 - max(most, 2) :]


def run_heading(event: ProbeEvent, command: str, width: int) -> list[Piece]:
    clock = time.strftime(" %H:%M:%S", time.localtime(event.ts / 1000)) if width >= 40 else ""
    title = elided(one_line(f"{event.session_id} · {command or event.source}"), width - len(clock) - 4)
    return [
        ("─ ", "rule"),
        (title, "muted"),
        (" " + "─" * (width - cell_len(title + clock) - 3), "rule"),
        (clock, "muted"),
    ]


def heading_of_test(event: ProbeEvent, width: int) -> list[Piece]:
    name = one_line(its_test(event), 400)
    # A test's own name comes last.
    name = name if len(name) <= width - 3 else "…" + name[4 - width :]
    # Only the watcher can tell which test is running.
    nameless = "outside any test" if event.source == "debugger" else "in the output"
    return [(f"in {name}" if name else nameless, "muted")]


def label_row(label: str, tally: LabelTally, label_width: int, count_width: int, width: int) -> list[Piece]:
    last = tally.recent[-1]
    tone = _LEVELS[last.level][1]
    flag = {"error": "! ", "warning": "? "}.get(tone, "")
    line = sparkline(_series(tally.recent)[-(SPARK_WIDTH if width < 56 else 2 * SPARK_WIDTH) :])
    # Where there is room, the values line up.
    line = line.ljust(2 * SPARK_WIDTH if width >= 72 else 0)
    return [
        (one_line(flag + label, label_width).ljust(label_width), tone if flag else "label"),
        (f" ×{tally.count:,}".ljust(count_width + 3), "muted"),
        (line and line + " ", "accent"),
        (describe_values(last, width), ""),
    ]


def sparkline(numbers: Sequence[float]) -> str:
    if len(numbers) < 2:
        return ""
    low, high = min(numbers), max(numbers)
    # Halved, so that the span of two huge numbers is still finite.
    span = high / 2 - low / 2
    return "".join(
        BARS[round((number / 2 - low / 2) / span * (len(BARS) - 1)) if span else 0] for number in numbers
    )


def _is_number(value: Any) -> bool:
    return type(value) is float or (type(value) is int and value.bit_length() < 1000)


def _series(events: Sequence[ProbeEvent]) -> list[float]:
    """The first number in the latest event, followed back through the earlier ones."""
    name = next((name for name, value in events[-1].vals.items() if _is_number(value)), None)
    return [event.vals[name] for event in events if name is not None and _is_number(event.vals.get(name))]
