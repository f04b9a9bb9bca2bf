"""Which failures a later run of the same command has mended."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from workbench.core.probes.event import ProbeEvent
from workbench.core.probes.runs import Run

KEPT_RUNS = 100
KEPT_FAILURES = 1000
# A shell reports a command that it could not start, or that a signal ended, from this code on.
NOT_ITS_OWN_ENDING = 126

# A label, a test and a file. Lines move as the code is edited.
Failure = tuple[str, str, str]


def _failure(event: ProbeEvent) -> Failure:
    return event.label, str(event.test or event.vals.get("test", "")), re.sub(r"[:\d]+$", "", event.loc or "")


@dataclass
class _Failed:
    command: tuple[str, Path | None]
    all: set[Failure] = field(default_factory=set)
    mended: set[Failure] = field(default_factory=set)


class Failures:
    def __init__(self) -> None:
        self._runs: dict[str, _Failed] = {}

    def note(self, run: Run, alarms: Iterable[ProbeEvent]) -> None:
        failed = self._runs.setdefault(run.session_id, _Failed((run.command.strip(), run.cwd)))
        if len(failed.all) < KEPT_FAILURES:
            failed.all.update(map(_failure, alarms))
            failed.mended -= set(map(_failure, alarms)) if failed.mended else set()
        if len(self._runs) > KEPT_RUNS:
            del self._runs[next(iter(self._runs))]

    def note_ending(self, command: str, cwd: Path, session_id: str, exit_code: int) -> None:
        """A run that failed in a new way may not have got as far as the old failures, and mends none."""
        now = self._runs[session_id].all if session_id in self._runs else set()
        for name, earlier in self._runs.items():
            if name == session_id:
                break
            fewer = bool(now) and now <= earlier.all and exit_code < NOT_ITS_OWN_ENDING
            if earlier.command == (command.strip(), cwd) and (exit_code == 0 or fewer):
                earlier.mended |= earlier.all - now

    def is_mended(self, event: ProbeEvent) -> bool:
        failed = self._runs.get(event.session_id)
        return failed is not None and bool(failed.mended) and _failure(event) in failed.mended

    def count_open(self, alarms: Iterable[ProbeEvent]) -> int:
        """A failure that came again counts once."""
        return len({_failure(event) for event in alarms if not self.is_mended(event)})
