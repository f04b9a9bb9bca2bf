"""Putting new lines in place of old ones, each with the line end that belongs there."""

from collections.abc import Sequence
from typing import NamedTuple

from workbench.core.workspace.textfile import TextFile, line_end


class Splice(NamedTuple):
    """`lines`, which have no ends, take the place of the file's `lines[start:stop]`."""

    start: int
    stop: int
    lines: Sequence[str]
    # An insertion that belongs with the line after it, and not with the one before.
    leans_forward: bool = False


def spliced(file: TextFile, splices: Sequence[Splice]) -> str:
    """The splices must not overlap. Insertions at one place keep their order."""
    old = file.lines
    pieces: list[str] = []
    at, ends_in_new_text = 0, False
    for start, stop, lines, forward in sorted(
        splices, key=lambda each: (each.start, each.stop, each.leans_forward)
    ):
        _extend(pieces, old[at:start], file, new=False)
        ends = file.ends_for(start, stop + forward, len(lines))
        for line, end in zip(lines, ends, strict=True):
            _extend(pieces, [line + end], file, new=True)
        ends_in_new_text = bool(lines) or (ends_in_new_text and at == start)
        at = stop
    _extend(pieces, old[at:], file, new=False)
    if ends_in_new_text and old and at == len(old) and not line_end(old[-1]):
        # An empty last line exists only through its end.
        pieces[-1] = pieces[-1].rstrip("\r\n") or pieces[-1]
    return "".join(pieces)


def _extend(pieces: list[str], lines: list[str], file: TextFile, *, new: bool) -> None:
    if pieces and lines:
        if not line_end(pieces[-1]):
            pieces[-1] += file.ends_for(len(file.lines), len(file.lines), 1)[0]
        # A lone CR and the LF of an empty line would read as one CRLF, and lose that line.
        if pieces[-1].endswith("\r") and lines[0] == "\n":
            if new:
                lines = ["\r\n"]
            else:
                pieces[-1] += "\n"
    pieces += lines
