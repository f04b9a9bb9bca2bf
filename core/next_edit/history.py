"""What the person has just been doing, as a few steps."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from workbench.core.workspace.alignment import differences

KEPT_STEPS = 5
PAUSE_SECONDS = 3.0


class Step(Struct, frozen=True):
    """From `row` on, the lines `old` became `new`."""

    path: str
    row: int
    old: tuple[str, ...]
    new: tuple[str, ...]

    def applied(self, lines: Sequence[str]) -> list[str]:
        return [*lines[: self.row], *self.new, *lines[self.row + len(self.old) :]]

    def undone(self, lines: Sequence[str]) -> list[str]:
        return [*lines[: self.row], *self.old, *lines[self.row + len(self.new) :]]

    def joined(self, later: "Step") -> "Step | None":
        """Both as one, if `later` overlaps this step's lines or touches them."""
        end, later_end = self.row + len(self.new), later.row + len(later.old)
        if later.path != self.path or later.row > end or later_end < self.row:
            return None
        old = later.old[: max(0, self.row - later.row)] + self.old + later.old[end - later.row :]
        new = self.new[: max(0, later.row - self.row)] + later.new + self.new[later_end - self.row :]
        return Step(self.path, min(self.row, later.row), old, new)

    def diff(self) -> Iterator[str]:
        yield f"--- {self.path}\n+++ {self.path}"
        yield f"@@ -{self.row + 1},{len(self.old)} +{self.row + 1},{len(self.new)} @@"
        at = 0
        for start, stop, new_start, new_stop in differences(self.old, self.new):
            yield from (f" {line}" for line in self.old[at:start])
            yield from (f"-{line}" for line in self.old[start:stop])
            yield from (f"+{line}" for line in self.new[new_start:new_stop])
            at = stop
        yield from (f" {line}" for line in self.old[at:])


class History:
    def __init__(self, kept: int = KEPT_STEPS, clock: Callable[[], float] = time.monotonic) -> None:
        self._steps: deque[Step] = deque(maxlen=kept)
        self._clock = clock
        self._sealed = True
        self._paused_until = 0.0

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(self._steps)

    def record(self, step: Step) -> None:
        if step.old == step.new or self._clock() < self._paused_until:
            return
        if not self._sealed and (joined := self._steps[-1].joined(step)):
            self._steps.pop()
            step = joined
        self._sealed = step.old == step.new
        if not self._sealed:
            self._steps.append(step)

    def seal(self) -> None:
        """The text changed in some other way, so the last step's rows no longer hold."""
        self._sealed = True

    def forget(self, path: str) -> None:
        self._steps = deque((step for step in self._steps if step.path != path), self._steps.maxlen)
        self.seal()

    def clear_and_pause(self) -> None:
        self._steps.clear()
        self.seal()
        self._paused_until = self._clock() + PAUSE_SECONDS
