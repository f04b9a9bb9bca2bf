"""How probe events read as one line each: in the stream, and summed up by label."""

from collections.abc import Sequence
from typing import Any

from workbench.core.plaintext import one_line
from workbench.core.probes.buffer import LabelTally
from workbench.core.probes.event import ProbeEvent
from workbench.core.probes.wording import describe_values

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


def event_row(event: ProbeEvent, seq_width: int, width: int) -> list[Piece]:
    word, tone = _LEVELS[event.level]
    pieces = [(f"{event.seq:>{seq_width}} ", "muted")]
    # In a narrow panel the values matter more than the word "debug".
    if width >= 56:
        pieces.append((f"{word:<7}", tone))
    elif event.level != "debug":
        pieces.append((f"{word} ", tone))
    pieces += [(one_line(event.label, 32) + " ", "label"), (describe_values(event, width), "")]
    if event.loc:
        pieces.append(("  " + one_line(event.loc, width), "muted"))
    return pieces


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
