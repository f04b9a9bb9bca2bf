"""A followed log that a pane shows too (`tail -f`, `tee`) brings each event twice. This keeps the first."""

import time
from collections import Counter
from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:
    from workbench.core.probes.capture.wire import Probe

# An event waits at least this long for its twin, and at most twice as long.
WAIT_SECONDS = 2.0


class Twins:
    def __init__(self) -> None:
        # Events that have had no twin yet, by whether a log brought them and by their content.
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
            twin = (not from_log, content)
            if self._older[twin]:
                self._older[twin] -= 1
            elif self._newer[twin]:
                self._newer[twin] -= 1
            else:
                self._newer[from_log, content] += 1
                fresh.append(probe)
        return fresh
