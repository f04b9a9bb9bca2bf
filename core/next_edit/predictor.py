"""When to ask for a suggestion, and when one still holds."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence

from workbench.core.next_edit.text import Edit, Snapshot, Spot
from workbench.core.workspace.alignment import differences

DEBOUNCE_SECONDS = 0.3
# Soon after an edit, a cursor move may lead to the next one. Later on it is only reading.
MOVE_ASKS_SECONDS = 10
KEPT_DISMISSALS = 100

Ask = Callable[[Snapshot], Awaitable[Edit | None]]


def _outcome(edit: Edit, lines: Sequence[str]) -> object:
    """What a suggestion leads to, which stays the same however much of it has been typed."""
    old, new = edit.old_lines(lines), edit.new_lines(lines)
    found = differences(old, new)
    added = [line for each in found for line in new[each.new_start : each.new_stop]]
    return (
        (True, added) if added else (False, [line for each in found for line in old[each.start : each.stop]])
    )


class Predictor:
    """Follows one text. `look` gives its present state, and `show` hears of each change of suggestion."""

    def __init__(
        self,
        look: Callable[[], Snapshot],
        ask: Ask,
        show: Callable[[Edit | None], None],
        debounce: float = DEBOUNCE_SECONDS,
    ) -> None:
        self.suggestion: Edit | None = None
        self._look, self._ask, self._show, self._debounce = look, ask, show, debounce
        self._request: asyncio.Task[None] | None = None
        self._cursor: Spot | None = None
        self._edited_at = float("-inf")
        self._dismissed: deque[object] = deque(maxlen=KEPT_DISMISSALS)

    def edited(self, edit: Edit) -> None:
        self._cursor, self._edited_at = edit.new_end, time.monotonic()
        ghost = self.suggestion
        follows = ghost and ghost.is_insertion and edit.is_insertion and edit.start == ghost.start
        if ghost and follows and ghost.text.startswith(edit.text) and ghost.text != edit.text:
            self._offer(Edit(edit.new_end, edit.new_end, ghost.text[len(edit.text) :]))
        else:
            self._start(self._debounce)

    def moved(self, cursor: Spot) -> None:
        if cursor != self._cursor:
            self._cursor = cursor
            self.drop()
            if time.monotonic() - self._edited_at < MOVE_ASKS_SECONDS:
                self._start(self._debounce * 2)

    def ask_now(self) -> None:
        self._start(0)

    def dismiss(self) -> None:
        if self.suggestion:
            self._dismissed.append(_outcome(self.suggestion, self._look().lines))
        self.rest()

    def rest(self) -> None:
        """Ask nothing until the next edit."""
        self._edited_at = float("-inf")
        self.drop()

    def drop(self) -> None:
        # A second cancellation would interrupt the closing of its connection.
        if self._request and not self._request.cancelling():
            self._request.cancel()
        self._offer(None)

    def _start(self, delay: float) -> None:
        self.drop()
        self._request = asyncio.create_task(self._predict(delay))

    async def _predict(self, delay: float) -> None:
        await asyncio.sleep(delay)
        asked = self._look()
        edit = await self._ask(asked)
        now = self._look()
        wanted = self._request is asyncio.current_task() and self._request and not self._request.cancelling()
        holds = wanted and (now.lines, now.cursor) == (asked.lines, asked.cursor)
        if edit and holds and _outcome(edit, now.lines) not in self._dismissed:
            self._offer(edit)

    def _offer(self, suggestion: Edit | None) -> None:
        if suggestion != self.suggestion:
            self.suggestion = suggestion
            self._show(suggestion)
