"""Proposed rewrites: `ast_edit` makes one, and `resolve` applies or rejects it."""

import asyncio
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.events import ConversationReplaced
from workbench.core.outputs import clip
from workbench.core.plaintext import count
from workbench.core.tool import Result, write_access
from workbench.core.views import DiffView, TextView, View
from workbench.core.workspace import textfile
from workbench.core.workspace.changes import Change
from workbench.tools.structural.pattern import METAVARIABLE, variables
from workbench.tools.structural.rewriting import Rewritten, named_rewrite
from workbench.tools.structural.scanning import scan

MAX_PROPOSALS = 20
MAX_CHANGED_FILES = 1000


@dataclass
class Proposal:
    name: str
    changes: list[Change]
    diff: DiffView
    summary: str
    # "applied" or "rejected", once it is.
    verdict: str = ""


class Proposals:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._kept: list[Proposal] = []
        self._made = 0
        self._unsubscribe = bench.bus.subscribe(ConversationReplaced, lambda _: self._kept.clear())
        bench.reminders.append(self._reminder)

    async def aclose(self) -> None:
        self._unsubscribe()

    def _reminder(self) -> str:
        waiting = [f"{each.name} ({each.summary})" for each in self._kept if not each.verdict]
        return f"Proposals that wait for resolve: {', '.join(waiting)}." if waiting else ""

    async def propose(self, rules: Sequence[tuple[str, str]], path: str | None, lang: str | None) -> Result:
        visit = partial(named_rewrite, [_template(*rule) for rule in rules])
        patterns = [pattern for pattern, _ in rules]
        result = await scan(self._bench, patterns, path, lang, visit, tuple[str, Rewritten])
        if not result.found:
            return Result(result.nothing_found(), "no matches", (TextView(result.nothing_found()),))
        changes, notes = self._sort_out(result.found)
        notes += result.notes
        if not changes:
            raise WorkbenchError("\n".join(["The pattern matches, but nothing would change.", *notes]))
        if len(changes) > MAX_CHANGED_FILES:
            raise WorkbenchError(f"Over {MAX_CHANGED_FILES:,} files would change. Give a narrower path.")
        diff = await asyncio.to_thread(self._bench.writer.preview, [each for each, _ in changes])
        counts = [number for _, number in changes]
        files = (
            replace(file, note="; ".join(filter(None, (count(number, "change"), file.note))))
            for file, number in zip(diff.files, counts, strict=True)
        )
        summary = f"{count(sum(counts), 'change')} in {count(len(changes), 'file')}"
        if collisions := sum(len(outcome.collisions) for _, outcome in result.found):
            summary += f", {count(collisions, 'collision')}"
        self._made += 1
        proposal = Proposal(f"p{self._made}", [each for each, _ in changes], DiffView(tuple(files)), summary)
        self._kept[:] = [*self._kept, proposal][-MAX_PROPOSALS:]
        heading = f"Proposal {proposal.name}: {summary}. Nothing is written until you resolve it."
        hunks = (f"--- {file.path} ({file.note})\n{file.hunks}" for file in proposal.diff.files)
        return Result(
            clip("\n".join([heading, *notes, *hunks])),
            f"proposal {proposal.name}: {summary}",
            (*map(TextView, notes), proposal.diff),
        )

    def _sort_out(self, found: Sequence[tuple[str, Rewritten]]) -> tuple[list[tuple[Change, int]], list[str]]:
        changes, collisions, left = [], [], []
        for name, outcome in found:
            collisions += [f"{name}:{line}: {text}" for line, text in outcome.collisions]
            left += [f"{name}:{line}: {text}" for line, text in outcome.left_alone]
            if outcome.change and outcome.change.before != outcome.change.after:
                try:
                    write_access(self._bench, [outcome.change.path])
                    changes.append((outcome.change, outcome.edits))
                except WorkbenchError as error:
                    left.append(str(error))
        sections = {"Collisions, not rewritten (run it again afterwards):": collisions, "Left alone:": left}
        return changes, [clip("\n".join([title, *lines]), 6000) for title, lines in sections.items() if lines]

    def waiting(self, name: str | int | None) -> Proposal:
        wanted = f"p{str(name).strip().lstrip('pP#')}"
        found = [each for each in self._kept if not name or each.name == wanted]
        if not found:
            absent = f"There is no proposal {name}." if name else "There is no proposal."
            raise WorkbenchError(f"{absent} {self._reminder() or 'Make one with ast_edit.'}")
        if found[-1].verdict:
            raise WorkbenchError(
                f"Proposal {found[-1].name} was already {found[-1].verdict}. {self._reminder()}".strip()
            )
        return found[-1]

    async def require_current(self, proposal: Proposal) -> None:
        stale = await asyncio.to_thread(lambda: list(filter(_has_moved_on, proposal.changes)))
        if stale:
            names = ", ".join(self._bench.roots.show(change.path) for change in stale[:10])
            raise WorkbenchError(
                f"{names} changed since proposal {proposal.name} was made, so nothing was written. "
                "Run ast_edit again."
            )

    async def resolve(self, name: str | int | None, apply: bool, reason: str) -> Result:
        proposal, notes = self.waiting(name), ""
        if apply:
            await self.require_current(proposal)
            notes = (await self._bench.writer.apply(proposal.changes)).notes
        proposal.verdict, proposal.changes = "applied" if apply else "rejected", []
        verdict = f"{proposal.verdict.capitalize()} {proposal.name}"
        views: tuple[View, ...] = (TextView(f"{verdict}: {reason}"), *([proposal.diff] if apply else []))
        return Result(
            f"{verdict} ({proposal.summary}): {reason}\n{notes}".strip(),
            f"{proposal.verdict} {proposal.name}: {proposal.summary}",
            (*views, TextView(notes)) if notes else views,
        )


def _template(pattern: str, template: str) -> str:
    """The rewrite, with each metavariable spelled as its pattern does. Refuses one that nothing captures."""
    known = variables(pattern)
    if unknown := [spelling for name, spelling in variables(template).items() if name not in known]:
        has = f"It has {', '.join(known.values())}." if known else "It has no metavariable."
        raise WorkbenchError(
            f"The rewrite uses {', '.join(unknown)}, which the pattern does not capture. {has}"
        )
    template = textwrap.dedent(textfile.with_lf(template)).strip()
    return METAVARIABLE.sub(lambda found: known.get(found[1] or found[2], found[0]), template)


def _has_moved_on(change: Change) -> bool:
    try:
        return textfile.read_bytes(change.path) != change.before
    except (WorkbenchError, OSError):
        return True
