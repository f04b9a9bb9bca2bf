"""Keeping count of the probes that the agent added, whatever edits or undoes come after."""

import asyncio
import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.events import BadgeChanged, ConversationReplaced, FilesWritten, TurnFinished
from workbench.core.plaintext import count
from workbench.core.probes.marks import is_probe
from workbench.core.system.tasks import BackgroundTasks
from workbench.core.workspace import textfile
from workbench.core.workspace.listing import run_ripgrep
from workbench.tools.probes.stripping.leftovers import SEARCH, Survey, survey_files


def _probe_lines(path: Path) -> list[int]:
    try:
        lines = textfile.load(path).lines
    except WorkbenchError:
        return []
    # gofmt spreads a supporting declaration out, and leaves its mark after a bracket in the first column.
    closers = ("}", ")") if path.suffix == ".go" else ()
    return [number for number, line in enumerate(lines, 1) if is_probe(line) and not line.startswith(closers)]


class InsertedProbes:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        # A file stays here after its probes have gone, since /undo can bring them back.
        self.lines: dict[Path, list[int]] = {}
        self._announced = 0
        self._recounts = BackgroundTasks()
        self._counting = asyncio.Lock()
        bench.reminders.append(self._reminder)
        bench.bus.subscribe(FilesWritten, lambda written: self._recount_soon(map(Path, written.paths)))
        # A command such as `git checkout` changes files behind the writer's back.
        bench.bus.subscribe(TurnFinished, lambda _: self._recount_soon(self.lines))
        bench.bus.subscribe(ConversationReplaced, lambda _: self.recall())

    @property
    def total(self) -> int:
        return sum(map(len, self.lines.values()))

    async def recount(self, *added: Path) -> None:
        async with self._counting:
            paths = [*self.lines, *added]
            self.lines = await asyncio.to_thread(lambda: {path: _probe_lines(path) for path in paths})
        if self.total != self._announced:
            self._announced = self.total
            self._bench.bus.publish(BadgeChanged("probes", count(self.total, "probe") if self.total else ""))

    def _recount_soon(self, paths: Iterable[Path]) -> None:
        if any(path in self.lines for path in paths):
            self._recounts.start(self.recount())

    def recall(self) -> None:
        """Count the probes in the files that a resumed conversation wrote."""

        def probed() -> list[Path]:
            return [path for path in self._bench.writer.checkpoints.changed_paths() if _probe_lines(path)]

        async def find() -> None:
            await self.recount(*await asyncio.to_thread(probed))

        self._recounts.start(find())

    def _reminder(self) -> str:
        show = self._bench.roots.show
        places = [f"{show(path)}:{line}" for path, lines in self.lines.items() for line in lines]
        if not places:
            return ""
        return f"Your probes still in place (debug_strip removes them): {', '.join(places[:50])}."

    async def survey(self, path: Path) -> Survey:
        """Markers under a path. A file that the agent probed counts even where an ignore file hides it."""
        if not path.exists():
            raise WorkbenchError(f"{self._bench.roots.show(path)} does not exist.")
        paths = [path]
        if path.is_dir():
            paths = [each for each, lines in self.lines.items() if lines and each.is_relative_to(path)]
            async with contextlib.aclosing(run_ripgrep(self._bench, [*SEARCH, "."], path, b"\0")) as batches:
                async for batch in batches:
                    paths += [path / os.fsdecode(name) for name in batch]
        return await asyncio.to_thread(survey_files, paths, self._bench.roots.show)

    async def aclose(self) -> None:
        await self._recounts.wait()
