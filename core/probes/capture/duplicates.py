"""Drops the second copy of an event that comes from both a followed log and a pane (`tail -f`, `tee`)."""

import time
from collections import Counter
from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:
    from workbench.core.probes.capture.wire import Probe

# An event waits at least this long for its duplicate, and at most twice as long.
WAIT_SECONDS = 2.0


class DuplicateFilter:
    def __init__(self) -> None:
        # Events that have had no duplicate yet, by whether a log brought them and by their content.
        self._newer: Counter[tuple[bool, int]] = Counter()
        self._older: Counter[tuple[bool, int]] = Counter()
        self._period = 0

    def first_seen(self, probes: "list[Probe]", *, from_log: bool) -> "list[Probe]":
        if (period := int(time.monotonic() / WAIT_SECONDS)) != self._period:
            self._older = self._newer if period == self._period + 1 else Counter()
            self._newer, self._period = Counter(), period
        fresh = []
        for probe in probes:
            content = hash(msgspec.json.encode((probe.label, probe.level, probe.vals, probe.loc, probe.raw)))
            duplicate = (not from_log, content)
            if self._older[duplicate]:
                self._older[duplicate] -= 1
            elif self._newer[duplicate]:
                self._newer[duplicate] -= 1
            else:
                self._newer[from_log, content] += 1
                fresh.append(probe)
        return fresh
