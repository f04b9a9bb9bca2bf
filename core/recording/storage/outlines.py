"""The few lines of a stream's part that keep the call tree whole when the rest is skipped or dropped."""

import re
from typing import NamedTuple

GAP = b"G\t"

_CALL = re.compile(rb"\nc(\d+)\t([^\t\n]*)\t(\d+)\t")
_END = re.compile(rb"\ne(\d+)\t")
_OWNER = re.compile(rb"\n[srhx](\d+)\t")
_STRUCTURE = re.compile(rb"\n([crxe](\d+)\t[^\n]*)")

# A line, with the offset or position of its leading newline.
Line = tuple[int, bytes]


class Outline(NamedTuple):
    # The calls that began in an earlier part, and take a step or make a call in this one.
    continued: frozenset[bytes]
    # Those of them that end here.
    ended: frozenset[bytes]
    lines: list[Line]


def outline(data: bytes) -> Outline:
    """The start and end of each call that crosses the part's edges, and its first call of each function."""
    calls = _CALL.findall(data)
    parents = {local: parent for local, _, parent in calls}
    ended = set(_END.findall(data))
    continued = {*_OWNER.findall(data), *ended, *parents.values()} - parents.keys()
    crossing = set(continued)
    for local in parents.keys() - ended:
        while local not in crossing:
            crossing.add(local)
            local = parents[local]
    firsts = {(parent, token): local for local, token, parent in reversed(calls) if parent in crossing}
    kept = crossing.union(firsts.values())
    lines = []
    for found in _STRUCTURE.finditer(data):
        if found[2] in kept:
            lines.append((found.start(), found[1]))
            if found[1].startswith(b"c"):
                lines.append((found.start(), GAP))
    return Outline(frozenset(continued), frozenset(continued & ended), lines)
