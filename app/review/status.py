"""Keeping the branch and the number of changed files in the status line up to date."""

import asyncio
import contextlib
from collections.abc import Callable

from workbench.core import events
from workbench.core.bench import Bench
from workbench.core.checkpoints import git
from workbench.core.checkpoints.tally import still_changed
from workbench.core.errors import WorkbenchError

PAUSE_SECONDS = 0.3
# A command in the person's own shell may switch the branch at any time.
BRANCH_SECONDS = 5
_CAUSES = (events.TurnFinished, events.FilesWritten, events.ConversationReplaced, events.RootsChanged)


async def follow_changes(bench: Bench, show: Callable[[str, int], None]) -> None:
    due, changed = asyncio.Event(), 0
    due.set()
    for kind in _CAUSES:
        bench.bus.subscribe(kind, lambda _: due.set())
    while True:
        if due.is_set():
            due.clear()
            with contextlib.suppress(WorkbenchError, OSError):
                changed = await asyncio.to_thread(still_changed, bench.writer.checkpoints)
        show(await asyncio.to_thread(git.branch, bench.roots.cwd), changed)
        await asyncio.sleep(PAUSE_SECONDS)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(due.wait(), BRANCH_SECONDS)
