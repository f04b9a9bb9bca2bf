"""Compares the events of two runs, and finds where they first differ."""

import asyncio
import itertools
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count, one_line
from workbench.core.probes.buffer import ProbeBuffer
from workbench.core.probes.event import ProbeEvent
from workbench.core.probes.runs import KEPT_RUNS, Run
from workbench.core.probes.wording import describe_values, shortened, to_json

SHOWN_VALUES = 12
SHOWN_LABELS = 10

_decode = msgspec.json.Decoder(ProbeEvent).decode
_ABSENT = object()


async def compare(buffer: ProbeBuffer, a: str | None = None, b: str | None = None) -> str:
    """The first line is the verdict. A run that is not named is the latest other one."""
    others = [name for name in buffer.kept_runs if name not in (a, b)]
    b = b or (others.pop() if others else None)
    a = a or (others.pop() if others else None)
    if a is None or b is None:
        raise WorkbenchError(f"Comparing takes two runs that printed probes. {_known(buffer)}")
    runs = _find(buffer, a), _find(buffer, b)
    notes = [_introduce(name, run) for name, run in zip("ab", runs, strict=True)]
    whole = [run.saved == run.count and not run.running for run in runs]
    events = [await asyncio.to_thread(_load, run) for run in runs]
    return "\n".join([*await asyncio.to_thread(_line_up, events[0], events[1], whole), *notes])


def _known(buffer: ProbeBuffer) -> str:
    return f"Runs kept (the last {KEPT_RUNS}): {', '.join(buffer.kept_runs) or 'none'}."


def _find(buffer: ProbeBuffer, session_id: str) -> Run:
    run = buffer.run_info(session_id)
    if run is None or (run.count and session_id not in buffer.kept_runs):
        raise WorkbenchError(f"There is no record of a run {session_id!r}. {_known(buffer)}")
    return run


def _load(run: Run) -> list[ProbeEvent]:
    return list(map(_decode, run.lines()))


def _introduce(name: str, run: Run) -> str:
    text = f"{name} is {run.session_id}, {count(run.count, 'event')}"
    if run.command:
        text += f", from `{one_line(run.command, 100)}`"
    if run.saved < run.count:
        return f"{text}. It is incomplete: only its first {run.saved:,} were kept."
    return text + (". It is incomplete: still running." if run.running else ".")


def _line_up(a: list[ProbeEvent], b: list[ProbeEvent], whole: list[bool]) -> list[str]:
    shared = min(len(a), len(b))
    at = next((index for index in range(shared) if not _same(a[index], b[index])), shared)
    if at == len(a) == len(b) and all(whole):
        return [f"The runs are the same: no difference in {count(at, 'event')}."]
    if any(at == len(events) and not done for events, done in zip((a, b), whole, strict=True)):
        return [f"No difference in the first {count(at, 'event')}; the rest cannot be compared."]
    lines = [f"The runs part at event {at + 1:,}."]
    if at:
        lines.append(f"last in common: {_describe(a[at - 1])}")
    for name, events in (("a", a), ("b", b)):
        lines.append(f"{name}: {_describe(events[at]) if at < len(events) else 'ends here'}")
    if at < shared and a[at].label == b[at].label:
        for path, left, right in itertools.islice(_differences(a[at].vals, b[at].vals, ""), SHOWN_VALUES):
            lines.append(f"  {one_line(path)}: {_value(left)} in a, {_value(right)} in b")
    if all(whole):
        ours, theirs = (Counter(event.label for event in events) for events in (a, b))
        uneven = [label for label in ours | theirs if ours[label] != theirs[label]][:SHOWN_LABELS]
        lines += [
            f"{one_line(label)} fired {ours[label]:,}× in a, {theirs[label]:,}× in b" for label in uneven
        ]
    return lines


def _same(a: ProbeEvent, b: ProbeEvent) -> bool:
    """`loc` is left out, since an edit between two runs moves it."""
    alike = (a.label, a.level, a.raw) == (b.label, b.level, b.raw)
    return alike and next(_differences(a.vals, b.vals, ""), None) is None


def _differences(a: Any, b: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(a, dict) and isinstance(b, dict):
        for key in a | b:
            yield from _differences(
                a.get(key, _ABSENT), b.get(key, _ABSENT), f"{path}.{key}" if path else key
            )
    elif isinstance(a, list) and isinstance(b, list):
        for index, pair in enumerate(itertools.zip_longest(a, b, fillvalue=_ABSENT)):
            yield from _differences(*pair, f"{path}[{index}]")
    elif a != b or isinstance(a, bool) != isinstance(b, bool):
        yield path, a, b


def _value(value: Any) -> str:
    return "absent" if value is _ABSENT else one_line(to_json(shortened(value, 200, 10, 3)), 300)


def _describe(event: ProbeEvent) -> str:
    place = f" at {one_line(event.loc)}" if event.loc else ""
    heading = f"{one_line(event.label)} ({event.level}, seq {event.seq}){place}"
    return f"{heading} {describe_values(event, 300)}".rstrip()
