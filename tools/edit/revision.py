"""One file's planned change, and what the model is told once it is made."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count
from workbench.core.reading.lines import Excerpt, HeldLines
from workbench.core.reading.page import PAGE_CHARACTERS
from workbench.core.reading.seen import Clip, Seen
from workbench.core.reading.selectors import Span, merge
from workbench.core.reading.source import Source, source_from
from workbench.core.tool import Call, Result
from workbench.core.workspace.alignment import differences
from workbench.core.workspace.changes import Change, ShownDiffs
from workbench.tools.edit.relocation import kept_lines

REPORT_CHARACTERS = 20_000


@dataclass(frozen=True)
class Revision:
    path: Path
    before: Source | None
    after: Source | None
    # The lines of `before` that the model has seen. None when it wrote all of `after` itself.
    seen: set[int] | None
    moved_to: Path | None = None
    note: str = ""

    def changes(self) -> list[Change]:
        before, after = (source.data if source else None for source in (self.before, self.after))
        if self.moved_to:
            return [Change(self.moved_to, None, after, moved_from=self.path), Change(self.path, before, None)]
        return [Change(self.path, before, after)]


@dataclass(frozen=True)
class Plan:
    revisions: list[Revision]
    clips: dict[str, Clip] = field(default_factory=dict)

    def changes(self) -> list[Change]:
        return [change for revision in self.revisions for change in revision.changes()]

    async def carry_out(self, call: Call) -> Result:
        approved = call.remembered(ShownDiffs).pop(call.id, None)
        written = await call.bench.writer.apply(self.changes(), approved=approved)
        seen = call.remembered(Seen)
        seen.clips |= self.clips
        budget = REPORT_CHARACTERS // len(self.revisions)
        reports = await asyncio.to_thread(lambda: [_report(each, seen, budget) for each in self.revisions])
        views = (written.diff,) if written.diff.files else ()
        return Result("\n".join(filter(None, [*reports, written.notes])), written.summary, views)


def revised(source: Source, text: str, name: str = "") -> Source:
    """The file as it will read once it holds `text`."""
    if "\0" in text and "\0" not in source.text and not source.cells:
        raise WorkbenchError(f"A NUL character would make {source.name} a binary file. Use an escape.")
    return source_from(source.encode(text), name or source.name, raw=not source.cells)


def show(
    seen: Seen, path: Path, source: Source, spans: Sequence[Span], budget: int, *, wide: bool = False
) -> str:
    """Lines under their tag, which the model may edit from now on."""
    version = seen.version(path, source)
    excerpt = Excerpt(source.name, HeldLines(source.lines), budget=budget)
    if wide:
        excerpt.width = PAGE_CHARACTERS
    excerpt.add(merge((max(first, 1), min(last, len(source.lines))) for first, last in spans))
    version.seen |= excerpt.whole
    return f"{version.heading(source.name)}\n{excerpt.text}".rstrip("\n")


def _report(revision: Revision, seen: Seen, budget: int) -> str:
    before, after, path = revision.before, revision.after, revision.moved_to or revision.path
    if after is None:
        return f"Deleted {before.name if before else path}."
    version = seen.version(path, after)
    if before is None or revision.seen is None:
        version.seen = set(range(1, len(after.lines) + 1))
        verb = "Wrote" if before else "Created"
        return f"{version.heading(after.name)}\n{verb} {count(len(after.lines), 'line')}."
    old, new = ([line.rstrip("\r\n") for line in source.lines] for source in (before, after))
    version.seen |= {to + 1 for at, to in kept_lines(old, new).items() if at + 1 in revision.seen}
    around = [(each.new_start, each.new_stop + 1) for each in differences(old, new)]
    parts = [show(seen, path, after, around, budget)]
    if revision.moved_to:
        parts.append(f"Moved from {before.name}.")
    elif before.data == after.data:
        parts.append("No change.")
    if len(old) != len(new):
        parts.append(f"[Now {count(len(new), 'line')}, was {len(old):,}]")
    return "\n".join(filter(None, [*parts, revision.note]))
