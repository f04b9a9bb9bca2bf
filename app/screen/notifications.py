"""Calling the person back through their terminal. Only fixed words enter these escape sequences."""

import os
import time
from collections.abc import Callable

from workbench.core import events
from workbench.core.bench import Bench

LONG_TURN_SECONDS = 10


def sequence(message: str) -> str:
    """A desktop notification in the dialect of this terminal, then a bell for those that have none."""
    speaks_777 = "VTE_VERSION" in os.environ or os.environ.get("TERM", "").startswith(("foot", "rxvt"))
    notice = f"\x1b]777;notify;Workbench;{message}\a" if speaks_777 else f"\x1b]9;Workbench: {message}\a"
    if "TMUX" in os.environ:
        notice = f"\x1bPtmux;\x1b{notice}\x1b\\"
    return notice + "\a"


class Notifications:
    def __init__(self, bench: Bench, write: Callable[[str], None]) -> None:
        self._bench, self._write = bench, write
        self._turn_started = 0.0
        bench.bus.subscribe(events.TurnStarted, self._started)
        bench.bus.subscribe(events.TurnFinished, self._finished)
        bench.bus.subscribe(events.Asked, lambda _: self._send("waiting for your answer"))

    def _started(self, turn: events.TurnStarted) -> None:
        self._turn_started = time.monotonic()
        if turn.automatic:
            self._send("investigating a failure")

    def _finished(self, turn: events.TurnFinished) -> None:
        if turn.reason != "interrupted" and time.monotonic() - self._turn_started >= LONG_TURN_SECONDS:
            self._send("the turn has ended")

    def _send(self, message: str) -> None:
        if self._bench.settings.notifications:
            self._write(sequence(message))
