"""A change to one file, and how changes are shown."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from workbench.core.plaintext import encodable
from workbench.core.views import DiffView, FileDiff
from workbench.core.workspace import textfile
from workbench.core.workspace.alignment import Difference, differences

CONTEXT_LINES = 3
MAX_DIFF_LINES = 5000
MAX_DIFF_LINE_CHARACTERS = 2000


@dataclass(frozen=True)
class Change:
    """None means an absent file. The write is refused unless the disk still holds `before`."""

    path: Path
    before: bytes | None
    after: bytes | None
    # For a new file that is an old one moved. The same batch removes the old one.
    moved_from: Path | None = None
    # For a new file. One that exists keeps its own.
    mode: int | None = None


class ShownDiffs(dict[str, DiffView]):
    """The diff that each waiting call's approval request showed, by the call's id."""


def diff_view(changes: Sequence[Change], show: Callable[[Path], str]) -> DiffView:
    before = {change.path: change.before for change in changes}
    moved = {change.moved_from for change in changes}
    files = []
    for change in changes:
        if change.moved_from:
            note = f"moved from {show(change.moved_from)}"
            files.append(file_diff(show(change.path), before.get(change.moved_from), change.after, note))
        elif change.before != change.after and not (change.path in moved and change.after is None):
            files.append(file_diff(show(change.path), change.before, change.after))
    return DiffView(tuple(files))


def summarise(diff: DiffView) -> str:
    return f"+{sum(file.added for file in diff.files)} −{sum(file.removed for file in diff.files)}"


def changed_lines(diff: DiffView) -> dict[str, tuple[int, int, list[str]]]:
    """What a diff adds and removes in each file, wherever in the file that is."""
    return {
        file.path: (
            file.added,
            file.removed,
            [line for line in file.hunks.split("\n") if line[:1] in ("+", "-")],
        )
        for file in diff.files
    }


def file_diff(name: str, before: bytes | None, after: bytes | None, note: str = "") -> FileDiff:
    name = encodable(name)
    notes = [note, "new file" if before is None else "deleted" if after is None else ""]
    try:
        old, new = (textfile.decode(data or b"").lines for data in (before, after))
    except textfile.NotText:
        old, new = [], []
        notes.append("binary")
    found = differences(old, new)
    lines = list(islice(_unified(old, new, found), MAX_DIFF_LINES + 1))
    if len(lines) > MAX_DIFF_LINES:
        notes.append(f"only the first {MAX_DIFF_LINES:,} lines of the diff are shown")
    return FileDiff(
        name,
        encodable("\n".join(map(_shown, lines[:MAX_DIFF_LINES]))),
        added=sum(each.new_stop - each.new_start for each in found),
        removed=sum(each.stop - each.start for each in found),
        note=encodable("; ".join(filter(None, notes))),
    )


def _shown(line: str) -> str:
    line = line.rstrip("\r\n")
    extra = len(line) - MAX_DIFF_LINE_CHARACTERS
    return f"{line[:MAX_DIFF_LINE_CHARACTERS]}… [{extra:,} more characters]" if extra > 0 else line


def hunks_of(found: list[Difference]) -> list[list[Difference]]:
    """Differences that are close enough to share their context go together."""
    hunks: list[list[Difference]] = []
    for each in found:
        if hunks and each.start - hunks[-1][-1].stop <= 2 * CONTEXT_LINES:
            hunks[-1].append(each)
        else:
            hunks.append([each])
    return hunks


def _unified(old: list[str], new: list[str], found: list[Difference]) -> Iterator[str]:
    for hunk in hunks_of(found):
        first, last = hunk[0], hunk[-1]
        lead, trail = min(CONTEXT_LINES, first.start), min(CONTEXT_LINES, len(old) - last.stop)
        at = first.start - lead
        yield f"@@ -{_span(at, last.stop + trail)} +{_span(first.new_start - lead, last.new_stop + trail)} @@"
        for each in hunk:
            yield from (" " + line for line in old[at : each.start])
            yield from ("-" + line for line in old[each.start : each.stop])
            yield from ("+" + line for line in new[each.new_start : each.new_stop])
            at = each.stop
        yield from (" " + line for line in old[at : at + trail])


def _span(start: int, stop: int) -> str:
    # In a hunk header, an empty range names the line before it.
    first = start + 1 if stop > start else start
    return f"{first},{stop - start}"
