"""What a turn changed and what it was refused, for the event that ends it."""

import asyncio
import logging

from msgspec.structs import replace

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.events import Refusal, ToolFinished, ToolStarted, TurnFinished
from workbench.core.plaintext import encodable

log = logging.getLogger(__name__)


class TurnReport:
    def __init__(self, bench: Bench, first_turn: int) -> None:
        self._bench, self._first_turn = bench, first_turn
        self._running: dict[str, ToolStarted] = {}
        self._refused: list[Refusal] = []
        self._may_have_changed = False
        self._subscriptions = [
            bench.bus.subscribe(ToolStarted, self._started),
            bench.bus.subscribe(ToolFinished, self._finished),
        ]

    def _started(self, call: ToolStarted) -> None:
        self._running[call.id] = call
        self._may_have_changed = True

    def _finished(self, call: ToolFinished) -> None:
        if (started := self._running.pop(call.id, None)) and call.is_error and call.summary == "refused":
            self._refused.append(Refusal(started.name, started.input))

    async def add_to(self, finished: TurnFinished) -> TurnFinished:
        for unsubscribe in self._subscriptions:
            unsubscribe()
        finished = replace(finished, changed=(), refused=tuple(self._refused))
        if not self._may_have_changed:
            return finished
        counting = asyncio.ensure_future(self._settle(finished))
        # The turn is over, so a late Esc has nothing left to stop.
        while not counting.done():
            try:
                await asyncio.wait([counting])
            except asyncio.CancelledError:
                continue
        return counting.result()

    async def _settle(self, finished: TurnFinished) -> TurnFinished:
        await self._bench.writer.end_turn()
        return await asyncio.to_thread(self._count, finished)

    def _count(self, finished: TurnFinished) -> TurnFinished:
        from workbench.core.checkpoints.retention import enforce_cap
        from workbench.core.checkpoints.tally import tally

        try:
            paths, added, removed = tally(self._bench.writer.checkpoints, self._first_turn)
            names = tuple(encodable(self._bench.roots.show(path)) for path in paths)
            finished = replace(finished, changed=names, lines_added=added, lines_removed=removed)
            if paths:
                enforce_cap()
        except (OSError, WorkbenchError):
            log.exception("Could not count the turn's changes")
        return finished
