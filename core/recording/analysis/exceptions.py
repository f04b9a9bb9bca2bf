"""Each exception's way from where it was raised to where it was caught."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from workbench.core.recording import wording
from workbench.core.recording.analysis import statements
from workbench.core.recording.calls import Step
from workbench.core.recording.reader import Recording
from workbench.core.recording.storage.streams import Stretch

MOST_READ = 20_000

_THROW = re.compile(r"\b(?:raise|throw)\b")
_LINE = re.compile(rb"\n([xh](\d+)\t[^\n]*)")


@dataclass
class Flight:
    """`steps` are the calls that it left and the handlers that it met, each with the call's local number."""

    stretch: Stretch
    steps: list[tuple[int, Step]]

    @property
    def caught(self) -> bool:
        return self.steps[-1][1].kind == "h"

    @property
    def start(self) -> tuple[int, Step]:
        """A generator that it is thrown into reports before the older call that raised it."""
        local, first = self.steps[0]
        older = (
            each
            for each in self.steps
            if first.was_thrown_in and each[0] < local and not each[1].was_thrown_in
        )
        return next(older, self.steps[0])

    @property
    def error(self) -> str:
        return self.steps[0][1].error


def flights(recording: Recording, stretches: Sequence[Stretch]) -> Iterator[Flight]:
    for stretch in stretches:
        # Threads and tasks interleave, so several can be under way.
        open_flights: dict[str, Flight] = {}
        for base, data in stretch.stream.chunks(stretch.start, stretch.end):
            for found in _LINE.finditer(data):
                if (step := recording.parse_step(found[1], base + found.start())) is None:
                    continue
                local, identity = int(found[2]), step.text.partition("\t")[2]
                flight = open_flights.get(identity)
                if flight is not None and not _goes_on(flight, local, step):
                    yield open_flights.pop(identity)
                open_flights.setdefault(identity, Flight(stretch, [])).steps.append((local, step))
                if len(open_flights) > 8:
                    yield open_flights.pop(next(iter(open_flights)))
        yield from open_flights.values()


def _goes_on(flight: Flight, local: int, step: Step) -> bool:
    """A new exception may lie at the address of one that has been freed, and one may be thrown twice."""
    last_local, last = flight.steps[-1]
    file = step.place.file
    if step.was_thrown_in and local != last_local:
        return last.kind == "x" or last.was_thrown_in
    if last.kind == "x":
        # A later call meets it when it takes from a generator or a promise.
        return local < last_local or not (
            step.place is last.place or _THROW.search(file.line(step.raised_at))
        )
    if local != last_local:
        thrown_into = [each for each, met in flight.steps if met.was_thrown_in]
        return bool(thrown_into) and local < min(thrown_into) <= last_local
    if step.place is last.place or last.place.site.kind == "exit":
        return False
    return step.raised_at == last.raised_at or step.raised_at in statements.handler_lines(file, last.line)


def describe(recording: Recording, flight: Flight, width: int = 200) -> str:
    def call(local: int, step: Step, line: int | str) -> str:
        number = recording.store.number(flight.stretch.stream, local)
        return f"#{number} {step.place.name} {step.place.file.shown}:{line}"

    first, last = flight.start, flight.steps[-1]
    raised_at = first[1].raised_at or first[1].line
    text = f"{wording.short(flight.error, width)}; raised in {call(*first, raised_at)}"
    if flight.caught:
        return f"{text}; caught in {call(*last, last[1].line)}"
    # A promise's handler is an ordinary call to the recording.
    text += "; not caught by " + (
        "recorded code" if last[1].place.file.is_python else "a recorded `catch` block"
    )
    return text if last is first else f"{text}, and left {call(*last, last[1].line)}"
