"""The one buffer of probe events that the agent reads and the person watches."""

import itertools
import logging
import re
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from workbench.core.bus import Bus
from workbench.core.events import ProbeCaptured
from workbench.core.probes.event import ProbeEvent, Source
from workbench.core.probes.failures import Failures
from workbench.core.probes.runs import KEPT_RUNS, Run
from workbench.core.workspace.roots import Roots

if TYPE_CHECKING:
    from workbench.core.probes.capture.duplicates import DuplicateFilter
    from workbench.core.probes.capture.scanner import Scanner
    from workbench.core.probes.capture.wire import Probe

log = logging.getLogger(__name__)

ALARM_LEVELS = frozenset({"error", "assert"})
KEPT_ALARMS = 200
ALARMS_PER_SECOND = 50
SAME_ALARMS_PER_SECOND = 10
COUNTED_LABELS = 500
LABEL_HISTORY = 24
REMEMBERED_RUNS = 1000
# Huge events leave the ring early, once they take this much memory.
RING_BYTES = 64 << 20
HEAVY_EVENT_BYTES = 1 << 10
# What Python needs for a value beyond its JSON, roughly.
BYTES_PER_ITEM = 50
BYTES_PER_CONTAINER = 200
DROPPED_VALUES = {"…": "the values were dropped to save memory"}
OTHER_LABELS = "(other labels)"
_LONE_CR = re.compile(rb"\r(?=[^\r\n])")

Watcher = Callable[[Sequence[ProbeEvent]], object]


class Reading(NamedTuple):
    events: list[ProbeEvent]
    last_seq: int
    dropped: int
    # How many matched before `limit` applied.
    matched: int


class _Batch(NamedTuple):
    seqs: range
    labels: set[str]
    size: int


class LabelTally:
    __slots__ = ("count", "recent")

    def __init__(self) -> None:
        self.count = 0
        self.recent: deque[ProbeEvent] = deque(maxlen=LABEL_HISTORY)

    def snapshot(self) -> "LabelTally":
        copy = LabelTally()
        copy.count, copy.recent = self.count, self.recent.copy()
        return copy


class _Cleared(NamedTuple):
    ring: list[ProbeEvent]
    alarms: list[ProbeEvent]
    labels: dict[str, LabelTally]
    cleared_seq: int


class Capture:
    """Takes one run's raw output."""

    def __init__(self, buffer: "ProbeBuffer", run: Run, source: Source, pane_id: str) -> None:
        self.session_id = run.session_id
        self._buffer = buffer
        self._run = run
        self._source = source
        self.pane_id = pane_id
        self._scanners: dict[int, Scanner] = {}
        self._after_cr = False
        # Set once we begin to end the program, which may then print anything.
        self.ignores_crashes = False
        # In a watched run, adds to a crash what only the watcher knows.
        self.complete_crash: Callable[[Probe], Probe] | None = None

    @property
    def count(self) -> int:
        return self._run.count

    def feed(self, data: bytes, stream: int = 0) -> None:
        """Streams that are read apart (stdout, stderr) need their own numbers, or their lines mix."""
        if self._source == "log":
            # In a file, a lone CR ends a line. One at the very end may yet be followed by LF.
            data, self._after_cr = _LONE_CR.sub(b"\n", b"\r" * self._after_cr + data), data.endswith(b"\r")
            data = data.removesuffix(b"\r")
        self._scanner(stream).feed(data)

    def _scanner(self, stream: int) -> "Scanner":
        if stream not in self._scanners:
            from workbench.core.probes.capture.project_frames import ProjectFrames
            from workbench.core.probes.capture.scanner import Scanner

            self._scanners[stream] = Scanner(
                self._deliver, ProjectFrames(self._buffer.roots, self._run.cwd, self._run.command)
            )
        return self._scanners[stream]

    def flush(self) -> None:
        """Take a last line with no line end, and a pending crash report, if they are whole."""
        for scanner in self._scanners.values():
            scanner.flush()

    def end_reports(self) -> None:
        for scanner in self._scanners.values():
            scanner.end_report()

    def close(self, exit_code: int | None = None) -> None:
        """`exit_code` is the shell's, in which a signal that ended the program shows."""
        if exit_code:
            self._scanner(0)
        while self._scanners:
            stream, scanner = self._scanners.popitem()
            scanner.close(None if stream else exit_code)
        self._run.running = False

    def _deliver(self, probes: "list[Probe]", size: int) -> None:
        if self.ignores_crashes:
            probes = [each for each in probes if each.label != "crash"]
        if complete := self.complete_crash:
            probes = [complete(each) if each.label == "crash" else each for each in probes]
        if duplicates := self._buffer.duplicates:
            probes = duplicates.first_seen(probes, from_log=self._source == "log")
        if probes:
            self._buffer.append(probes, self._run, self._source, self.pane_id, size)


class ProbeBuffer:
    def __init__(self, bus: Bus, roots: Roots, size: int, *, keeps_runs: bool = True) -> None:
        self.roots = roots
        self.size = size
        self.last_seq = 0
        self.run_prefix = ""
        # Counts every event since the last clear, evicted or not.
        self.labels: dict[str, LabelTally] = {}
        # Runs that have events, the one heard from last at the end.
        self.kept_runs: dict[str, Run] = {}
        # Set while a log is followed.
        self.duplicates: DuplicateFilter | None = None
        self.failures = Failures()
        self._cleared: _Cleared | None = None
        self._bus = bus
        self._keeps_runs = keeps_runs
        self._ring: deque[ProbeEvent] = deque(maxlen=size)
        self._alarms: deque[ProbeEvent] = deque(maxlen=KEPT_ALARMS)
        self._heavy: deque[_Batch] = deque()
        self._heavy_bytes = 0
        self._cleared_seq = 0
        self._runs: dict[str, Run] = {}
        self._run_numbers = itertools.count(1)
        self._watchers: list[Watcher] = []
        self._alarm_second = 0
        self._announced: Counter[tuple[str, str | None]] = Counter()

    @property
    def fell_out(self) -> int:
        """Events that newer ones pushed out since the last clear."""
        return self.last_seq - self._cleared_seq - len(self._ring)

    @property
    def open_failures(self) -> int:
        return self.failures.count_open(self._alarms)

    @property
    def latest(self) -> ProbeEvent | None:
        return self._ring[-1] if self._ring else None

    def begin_run(
        self, *, source: Source, pane_id: str, command: str = "", cwd: Path | None = None
    ) -> Capture:
        name = f"{self.run_prefix}run-{next(self._run_numbers)}"
        run = self._remember(Run(name, command, cwd, running=True))
        return Capture(self, run, source, pane_id)

    def run_info(self, session_id: str) -> Run | None:
        """That run's `command` and `cwd`."""
        return self.kept_runs.get(session_id) or self._runs.get(session_id)

    def started_at(self, session_id: str) -> int:
        """For sorting runs from the oldest to the newest."""
        return list(self._runs).index(session_id) if session_id in self._runs else -1

    def add(
        self,
        label: str,
        vals: Any,
        *,
        level: str = "debug",
        loc: str | None = None,
        source: Source,
        session_id: str,
        pane_id: str = "",
    ) -> ProbeEvent:
        """An event that arrives ready-made, from a debugger or a page."""
        from workbench.core.probes.capture.wire import from_values

        run = self.run_info(session_id) or self._remember(Run(session_id))
        probe, size = from_values(label, vals, level, loc)
        return self.append([probe], run, source, pane_id, size)[0]

    def adopt(self, events: Sequence[ProbeEvent], command: str, cwd: Path | None, size: int) -> None:
        """Events of one run that another bench captured. They are numbered afresh."""
        first = events[0]
        run = self.run_info(first.session_id) or self._remember(Run(first.session_id, command, cwd))
        self.append(events, run, first.source, first.pane_id, size)

    def append(
        self,
        probes: "Sequence[Probe | ProbeEvent]",
        run: Run,
        source: Source,
        pane_id: str,
        size: int,
        test: str | None = None,
    ) -> list[ProbeEvent]:
        now, session = time.time_ns() // 1_000_000, run.session_id
        events = [
            ProbeEvent(
                seq, now, p.label, p.level, p.vals, source, session, pane_id, p.loc, p.raw, test or p.test
            )
            for seq, p in enumerate(probes, self.last_seq + 1)
        ]
        self.last_seq += len(events)
        self._ring.extend(events)
        self._tally(events)
        if self._keeps_runs:
            self._keep(run, events)
        alarms = [event for event in events if event.level in ALARM_LEVELS]
        if alarms:
            self._alarms.extend(alarms)
            self.failures.note(run, alarms)
        if size > HEAVY_EVENT_BYTES * len(events):
            self._weigh(events)
        self._tell_watchers(events)
        if alarms:
            self._announce(alarms)
        return events

    def read(
        self,
        *,
        label: str | None = None,
        level: str | Sequence[str] | None = None,
        loc: str | None = None,
        source: str | Sequence[str] | None = None,
        session_id: str | None = None,
        pane_id: str | None = None,
        since_ts: float | None = None,
        since_seq: int | None = None,
        limit: int | None = None,
    ) -> Reading:
        left_ring = self.last_seq - len(self._ring)
        after = max(0, since_seq or 0)
        events = list(itertools.islice(self._ring, min(max(0, after - left_ring), len(self._ring)), None))
        if level:
            levels = {level} if isinstance(level, str) else set(level)
            rescued = [event for event in self._alarms if after < event.seq <= left_ring]
            events = [event for event in rescued + events if event.level in levels]
        if source:
            sources = {source} if isinstance(source, str) else set(source)
            events = [event for event in events if event.source in sources]
        if label:
            events = [event for event in events if event.label == label or fnmatchcase(event.label, label)]
        if loc:
            events = [event for event in events if loc in (event.loc or "")]
        if session_id:
            events = [event for event in events if event.session_id == session_id]
        if pane_id:
            events = [event for event in events if event.pane_id == pane_id]
        if since_ts is not None:
            events = [event for event in events if event.ts > since_ts]
        matched = len(events)
        if limit is not None:
            events = events[max(0, matched - limit) :] if since_seq is None else events[:limit]
        return Reading(events, self.last_seq, max(0, left_ring - after), matched)

    def watch(self, callback: Watcher) -> Callable[[], None]:
        """Call `callback` with each new batch, and with an empty one after a clear or its undoing.

        Returns a way to stop."""
        self._watchers = [*self._watchers, callback]

        def unsubscribe() -> None:
            self._watchers = [other for other in self._watchers if other is not callback]

        return unsubscribe

    def clear(self) -> None:
        """Numbering goes on, so a reader's `since_seq` stays good."""
        if self._ring:
            self._cleared = _Cleared([*self._ring], [*self._alarms], self.labels, self._cleared_seq)
        self._ring.clear()
        self._alarms.clear()
        self.labels = {}
        self._cleared_seq = self.last_seq
        self._tell_watchers(())

    def undo_clear(self) -> bool:
        """Put back what the last `clear` took, as far as there is room. False if it took nothing."""
        if (cleared := self._cleared) is None:
            return False
        if not self.fell_out:
            self._ring = deque([*cleared.ring, *self._ring], maxlen=self.size)
        self._alarms = deque([*cleared.alarms, *self._alarms], maxlen=KEPT_ALARMS)
        for label, tally in self.labels.items():
            earlier = cleared.labels.setdefault(label, LabelTally())
            earlier.count += tally.count
            earlier.recent += tally.recent
        self.labels, self._cleared_seq, self._cleared = cleared.labels, cleared.cleared_seq, None
        self._tell_watchers(())
        return True

    def close(self) -> None:
        while self.kept_runs:
            self.kept_runs.popitem()[1].forget()

    def _remember(self, run: Run) -> Run:
        self._runs[run.session_id] = run
        if len(self._runs) > REMEMBERED_RUNS:
            del self._runs[next(iter(self._runs))]
        return run

    def _keep(self, run: Run, events: list[ProbeEvent]) -> None:
        run.record(events)
        self.kept_runs.pop(run.session_id, None)
        self.kept_runs[run.session_id] = run
        if len(self.kept_runs) > KEPT_RUNS:
            self.kept_runs.pop(next(iter(self.kept_runs))).forget()

    def _tally(self, events: list[ProbeEvent]) -> None:
        labels = self.labels
        for event in events:
            try:
                tally = labels[event.label]
            except KeyError:
                name = event.label if len(labels) < COUNTED_LABELS else OTHER_LABELS
                tally = labels.get(name) or labels.setdefault(name, LabelTally())
            tally.count += 1
            tally.recent.append(event)

    def _weigh(self, events: list[ProbeEvent]) -> None:
        text = msgspec.json.encode(events)
        items = (
            text.count(b",") * BYTES_PER_ITEM + (text.count(b"{") + text.count(b"[")) * BYTES_PER_CONTAINER
        )
        size = len(text) * (1 if text.isascii() else 4) + items
        self._heavy.append(
            _Batch(range(events[0].seq, self.last_seq + 1), {each.label for each in events}, size)
        )
        self._heavy_bytes += size
        while self._heavy_bytes > RING_BYTES and len(self._heavy) > 1:
            self._heavy_bytes -= (oldest := self._heavy.popleft()).size
            self._release(oldest)

    def _release(self, batch: "_Batch") -> None:
        """Where its events outlive the ring, they stay without their values."""
        while self._ring and self._ring[0].seq < batch.seqs.stop:
            self._ring.popleft()
        tallies = (
            self.labels[label].recent for label in (*batch.labels, OTHER_LABELS) if label in self.labels
        )
        for kept in (self._alarms, *tallies):
            for at in [at for at, event in enumerate(kept) if event.seq in batch.seqs]:
                kept[at] = msgspec.structs.replace(kept[at], vals=DROPPED_VALUES, raw=None)

    def _tell_watchers(self, events: Sequence[ProbeEvent]) -> None:
        for watcher in self._watchers:
            try:
                watcher(events)
            except Exception:
                log.exception("A probe watcher failed")

    def _announce(self, alarms: list[ProbeEvent]) -> None:
        """One alarm that repeats must neither drown the bus nor hide a different one."""
        if (second := int(time.monotonic())) != self._alarm_second:
            self._alarm_second = second
            self._announced.clear()
        room = ALARMS_PER_SECOND - self._announced.total()
        for event in alarms:
            if room <= 0:
                return
            if self._announced[key := (event.label, event.loc)] < SAME_ALARMS_PER_SECOND:
                self._announced[key] += 1
                room -= 1
                self._bus.publish(ProbeCaptured(event))
