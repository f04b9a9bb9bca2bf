"""The calls of a stretch as trees. Of a long one, the two ends are read whole and the middle in outline."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from workbench.core.recording.analysis import statements
from workbench.core.recording.calls import Call, Gap
from workbench.core.recording.reader import Recording
from workbench.core.recording.storage.outlines import GAP, Line
from workbench.core.recording.storage.streams import Position, Stream, Stretch, position

WHOLE_BYTES = 8 << 20

_EVERY_LINE = re.compile(rb"\n([^\n]*)")
_NO_STEPS = re.compile(rb"\n([crhxeGK][^\n]*)")


class Forest(NamedTuple):
    roots: list[Call]
    whole: bool


def of_stretch(
    recording: Recording, stretch: Stretch, *, steps: bool = True, room: int = WHOLE_BYTES
) -> Forest:
    return _grow(recording, stretch.stream, _lines(stretch.stream, stretch.start, stretch.end, steps, room))


def below(recording: Recording, call: Call, *, steps: bool = False) -> Forest:
    """A copy of the call, with the calls below it."""
    lines = _lines(call.stream, call.position, recording.settle(call), steps, WHOLE_BYTES // 2)
    roots, whole = _grow(recording, call.stream, lines)
    return Forest(roots[:1], whole)


def _lines(stream: Stream, start: Position, end: Position, steps: bool, room: int) -> Iterator[Line]:
    covered = stream.between(start, end)
    sizes = [high - low for _, low, high in covered]
    before = [0, *itertools.accumulate(sizes)]
    pattern = _EVERY_LINE if steps else _NO_STEPS
    for index, (part, low, high) in enumerate(covered):
        base = position(part.number, 0)
        in_middle = before[index] >= room // 4 and before[-1] - before[index + 1] >= room // 2
        if in_middle and before[-1] > room:
            yield base, GAP
            yield from ((base + offset, line) for offset, line in part.outline().lines)
        else:
            yield from ((base + each.start(), each[1]) for each in pattern.finditer(part.read(), low, high))


def _grow(recording: Recording, stream: Stream, lines: Iterator[Line]) -> Forest:
    calls: dict[bytes, Call] = {}
    # Those that have not ended, and whose last item is not a gap.
    intact: dict[bytes, Call] = {}
    roots: list[Call] = []
    whole = True
    for at, line in lines:
        kind, local = line[:1], line[1 : line.find(b"\t")]
        if kind == b"c":
            if call := recording.parse_call(stream, line, at):
                calls[local] = intact[local] = call
                parent = b"%d" % call.parent
                call.caller = calls.get(parent)
                if call.caller is None:
                    roots.append(call)
                else:
                    call.caller.items.append(call)
                    if not call.caller.ended:
                        intact[parent] = call.caller
        elif kind in (b"G", b"K"):
            whole = False
            while intact:
                intact.popitem()[1].items.append(Gap())
        elif kind.islower() and (call := calls.get(local)):
            if kind == b"e":
                call.ended = True
                intact.pop(local, None)
            elif step := recording.parse_step(line, at):
                call.items.append(step)
                intact[local] = call
                if kind in (b"r", b"x"):
                    call.last = step
                elif kind == b"h" and statements.cancels(step, call.last):
                    call.last = None
    return Forest(roots, whole)
