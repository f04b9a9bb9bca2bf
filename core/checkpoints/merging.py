"""Taking one change out of a file that has others, line by line and without decoding it."""

from workbench.core.workspace.alignment import Difference, differences
from workbench.core.workspace.changes import hunks_of

# A shorter line, such as `return None`, turns up in two files without having moved.
TELLING_BYTES = 16


def _lines(data: bytes) -> list[bytes]:
    return data.splitlines(keepends=True)


def has_lines(*versions: bytes) -> bool:
    """False for binary files, and for UTF-16, which cannot be cut at a newline's byte."""
    return not any(b"\0" in data for data in versions)


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """`base` with the changes of both sides, or None if they touch the same lines."""
    if not has_lines(base, ours, theirs):
        return None
    old = _lines(base)
    edits = {
        (each.start, each.stop, b"".join(new[each.new_start : each.new_stop]))
        for new in (_lines(ours), _lines(theirs))
        for each in differences(old, new)
    }
    parts: list[bytes] = []
    done, last_start = 0, -1
    for start, stop, text in sorted(edits):
        # Of two edits that start at one place, nothing says which goes first.
        if start < done or start == last_start:
            return None
        parts += [*old[done:start], text]
        done, last_start = stop, start
    parts = [part for part in (*parts, *old[done:]) if part]
    if not all(part.endswith((b"\n", b"\r")) for part in parts[:-1]):
        return None
    return b"".join(parts)


def without_hunk(before: bytes, after: bytes, hunk: list[Difference]) -> bytes:
    old, new = _lines(before), _lines(after)
    first, last = hunk[0], hunk[-1]
    return b"".join([*new[: first.new_start], *old[first.start : last.stop], *new[last.new_stop :]])


def hunks_between(before: bytes, after: bytes) -> list[list[Difference]]:
    return hunks_of(differences(_lines(before), _lines(after)))


def lines_only_in(one: bytes | None, other: bytes | None) -> set[bytes]:
    """Indentation aside, as moved code is often indented anew."""
    ours, theirs = ({line.strip() for line in (data or b"").splitlines()} for data in (one, other))
    return ours - theirs - {b""}


def looks_moved(lost: set[bytes], gained: set[bytes]) -> bool:
    """Whether lines that one file lost are what another gained."""
    shared = lost & gained
    return bool(shared) and (2 * len(shared) >= len(lost) or max(map(len, shared)) >= TELLING_BYTES)
