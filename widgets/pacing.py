"""Limiting how often a busy pane is drawn."""

import asyncio
from collections.abc import Callable


class Pacer:
    """Schedules one pane's next frame."""

    def __init__(self, draw: Callable[[], None]) -> None:
        self._draw = draw
        self._timer: asyncio.TimerHandle | None = None

    def request(self, wait: float) -> None:
        """Draw once, after `wait` seconds."""
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(wait, self._run)

    def cancel(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None

    def _run(self) -> None:
        self._timer = None
        self._draw()
