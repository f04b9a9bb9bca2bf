"""Keeping busy panes out of the way of typing."""

import asyncio
import time
from collections.abc import Callable

TYPING_SECONDS = 0.25
# Time for a key's own frame to go out.
AFTER_KEY_SECONDS = 0.008


class Pacer:
    """Schedules one pane's next frame.

    A whole pane takes longer to draw than a key may wait. So while someone types, a frame is held until just
    after the next key has shown, when the one after it is furthest off.
    """

    _last_key = 0.0
    _held: "set[Pacer]" = set()

    def __init__(self, draw: Callable[[], None]) -> None:
        self._draw = draw
        self._timer: asyncio.TimerHandle | None = None

    @classmethod
    def key_pressed(cls) -> None:
        cls._last_key = time.monotonic()
        for pacer in list(cls._held):
            pacer.cancel()
            pacer._timer = asyncio.get_running_loop().call_later(AFTER_KEY_SECONDS, pacer._run)

    def request(self, wait: float, *, gives_way: bool = True) -> None:
        """Draw once, after at least `wait` seconds."""
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(wait, self._due if gives_way else self._run)

    def cancel(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None
        self._held.discard(self)

    def _due(self) -> None:
        typing_for = self._last_key + TYPING_SECONDS - time.monotonic()
        if typing_for > 0:
            self._held.add(self)
            self._timer = asyncio.get_running_loop().call_later(typing_for, self._run)
        else:
            self._run()

    def _run(self) -> None:
        self.cancel()
        self._draw()
