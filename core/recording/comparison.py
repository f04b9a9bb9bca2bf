"""The first place where two recorded runs part."""

import itertools
import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from workbench.core.plaintext import one_line
from workbench.core.recording import wording
from workbench.core.recording.calls import Place
from workbench.core.recording.reader import Recording, outcome
from workbench.core.recording.storage.streams import Position, Stretch

COMPARED_STEPS = 300_000
SHOWN_VALUES = 3
_LINE = re.compile(rb"\n(([csrhx])(\d+)\t([^\t\n]*)\t([^\n]*)|[GK]\t)")


class _Moment(NamedTuple):
    # What ran, in a form that an edit elsewhere in the file does not change. None for a gap.
    what: object
    values: bytes
    line: bytes
    position: Position


class _Side:
    def __init__(self, recording: Recording, stretch: Stretch) -> None:
        self.recording, self.stretch = recording, stretch
        self._names: dict[bytes, object] = {}

    def moments(self, start: Position) -> Iterator[_Moment]:
        for base, data in self.stretch.stream.chunks(start, self.stretch.end):
            for found in _LINE.finditer(data):
                line, kind, _, token, values = found.groups()
                if kind is None:
                    yield _Moment(None, b"", line, base)
                elif what := self._names.get(token) or self._name(token):
                    skipped = {b"c": 3, b"x": 2, b"h": 2}.get(kind, 0)
                    yield _Moment(
                        (kind, what),
                        values.split(b"\t", skipped)[-1] if skipped else values,
                        line,
                        base + found.start(),
                    )

    def _name(self, token: bytes) -> object:
        place = self.recording.place(token)
        self._names[token] = place and _identity(place)
        return self._names[token]

    def describe(self, moment: _Moment | None) -> str:
        if moment is None:
            return "ends here"
        recording, stream = self.recording, self.stretch.stream
        if moment.line[:1] == b"c" and (call := recording.parse_call(stream, moment.line, moment.position)):
            recording.settle(call)
            return f"{call.place.where} calls {wording.headline(recording, call, 240, receiver=True)}"
        step = recording.parse_step(moment.line, moment.position)
        if step is None:
            return "a step that cannot be read"
        number = recording.store.number(stream, int(moment.line[1 : moment.line.index(b"\t")]))
        return f"#{number} {step.place.name} {step.place.file.shown}:{wording.step_line(step, 200).lstrip()}"


def _identity(place: Place) -> object:
    text = "" if place.site.kind == "function" else place.file.line(place.site.line).strip()
    return place.file.shown, place.name, place.site.kind, text


def compare(a: Recording, b: Recording) -> str:
    """The first line is the verdict."""
    with a.reading(), b.reading():
        notes = [f"a is {a.run_id}, and b is {b.run_id}. Values are compared as far as their summaries go."]
        notes += dict.fromkeys(a.caveats() + b.caveats())
        pairs, unmatched = _pairs(a, b)
        budget, values_only, unfinished = COMPARED_STEPS, list[str](), False
        for left, right in pairs:
            lines, parted, used = _line_up(_Side(a, left), _Side(b, right), budget)
            if parted:
                return "\n".join([*lines, *notes])
            values_only = values_only or lines
            unfinished |= used >= budget or a.has_gap(left) or b.has_gap(right)
            if (budget := budget - used) <= 0:
                break
        where = "in the steps that could be compared" if unfinished else "throughout"
        verdict = (
            f"The runs take the same path {where}, with {'other' if values_only else 'the same'} values."
        )
        if unfinished:
            verdict += " The rest is too long, or was not kept."
        return "\n".join(
            [
                verdict if pairs else "The runs have no test or process in common.",
                *values_only,
                *unmatched,
                *notes,
            ]
        )


def _pairs(a: Recording, b: Recording) -> tuple[list[tuple[Stretch, Stretch]], list[str]]:
    """Tests whose outcomes differ come first."""
    ours, theirs = a.tests(), b.tests()
    names = sorted(
        (name for name in ours if name in theirs),
        key=lambda name: outcome(ours[name]) == outcome(theirs[name]),
    )
    pairs = [pair for name in names for pair in zip(ours[name], theirs[name], strict=False)]
    outside = [
        [each for each in one.store.stretches if not each.test and one.store.sites(each)] for one in (a, b)
    ]
    alone = ours.keys() ^ theirs.keys()
    notes = (
        [f"{len(alone)} tests ran in only one of them, such as {one_line(min(alone), 150)}."] if alone else []
    )
    if not names and len(outside[0]) != len(outside[1]):
        notes.append(f"a has {len(outside[0])} recorded processes, and b has {len(outside[1])}.")
    return pairs or list(zip(*outside, strict=False)), notes


def _past_equal_parts(a: Stretch, b: Stretch) -> tuple[Position, Position]:
    starts = a.start, b.start
    for (left, ours), (right, theirs) in zip(
        a.stream.chunks(a.start, a.end), b.stream.chunks(b.start, b.end), strict=False
    ):
        starts = left, right
        if ours != theirs:
            break
    return starts


def _line_up(a: _Side, b: _Side, budget: int) -> tuple[list[str], bool, int]:
    """What to say, whether the paths part, and how many steps were compared."""
    where = f" in {one_line(a.stretch.test, 200)}" if a.stretch.test else ""
    if a.stretch.outcome != b.stretch.outcome:
        where += f" ({a.stretch.outcome or 'unfinished'} in a, {b.stretch.outcome or 'unfinished'} in b)"
    starts = _past_equal_parts(a.stretch, b.stretch)
    first: list[tuple[_Moment, _Moment]] = []
    latest: deque[tuple[_Moment, _Moment]] = deque(maxlen=SHOWN_VALUES)
    common, used = None, 0

    def differences() -> list[str]:
        lines = []
        for index, (ours, theirs) in enumerate([*first, *latest]):
            lines += [
                "The first value that differs:" if index == 0 else "Later:",
                f"  a: {a.describe(ours)}",
                f"  b: {b.describe(theirs)}",
            ]
        return lines

    for used, (ours, theirs) in enumerate(
        itertools.islice(itertools.zip_longest(a.moments(starts[0]), b.moments(starts[1])), budget), 1
    ):
        if any(each and each.what is None for each in (ours, theirs)):
            break
        if ours is None or theirs is None or ours.what != theirs.what:
            lines = [f"The runs part{where}.", *([f"Last in common: {a.describe(common)}"] if common else [])]
            return (
                [*lines, f"  a: {a.describe(ours)}", f"  b: {b.describe(theirs)}", *differences()],
                True,
                used,
            )
        if ours.values != theirs.values:
            (latest if first else first).append((ours, theirs))
        common = ours
    if a.stretch.outcome != b.stretch.outcome and used < budget:
        return [f"The runs take the same recorded path{where}.", *differences()], True, used
    return differences(), False, used
