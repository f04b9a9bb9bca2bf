"""The latest probe value of each line."""

import contextlib
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from workbench.core.agent.investigator import locate
from workbench.core.bench import Bench
from workbench.core.plaintext import one_line
from workbench.core.probes.buffer import ALARM_LEVELS
from workbench.core.probes.event import ProbeEvent
from workbench.core.probes.wording import describe_values
from workbench.core.workspace.alignment import differences, row_now
from workbench.widgets.editor.rows import Mark
from workbench.widgets.editor.text import EditorText

KEPT_PLACES = 5000
VALUE_CHARACTERS = 160

# A `loc`, whether its event is an alarm, and for a probe of the debugger or the watcher, its label.
Key = tuple[str | None, bool, str]
# From the path, line and label that a probe reported, to its line in the file as it is saved now.
LineNow = Callable[[Path, int, str], int]


class LiveValues:
    """Shows probe values beside their lines, updated a few times a second."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._latest: dict[Key, ProbeEvent] = {}
        self._fresh: set[Key] = set()
        self._withdrawn: set[Mark] = set()
        self._runs: set[str] = set()
        self._cleared = False
        self._followed: dict[str, LineNow] = {}
        self._dropped: set[str] = set()
        earlier = [*bench.probes.read(level=list(ALARM_LEVELS)).events, *bench.probes.read().events]
        self._take(sorted(earlier, key=lambda event: event.seq))
        self.close = bench.probes.watch(self._take)

    def follow(self, run_id: str, line_now: LineNow) -> None:
        """Keep the values of the person's latest run beside their statements, if they edit while it runs."""
        self._followed = {run_id: line_now}

    def drop_followed(self) -> None:
        """Before that run is repeated. Its last values may still be on their way."""
        self._dropped.update(self._followed)

    def _take(self, events: Sequence[ProbeEvent]) -> None:
        if not events or len(self._latest) > KEPT_PLACES:
            self._latest, self._fresh, self._cleared = {}, set(), not events
            # After a clear was undone, the buffer is full again.
            events = events or self._bench.probes.read().events
        for event in {
            (event.loc, event.level, event.label, event.session_id): event for event in events
        }.values():
            if event.session_id not in self._runs:
                self._begin_run(event.session_id)
            alarm = event.level in ALARM_LEVELS
            key = (event.loc, alarm, event.label if event.source == "debugger" and not alarm else "")
            if key not in self._latest or self._latest[key].seq < event.seq:
                self._latest[key] = event
                self._fresh.add(key)

    def _begin_run(self, session_id: str) -> None:
        """Clear a command's failed assertions when it runs again, as one that holds prints nothing."""
        self._runs.add(session_id)
        command = self._command(session_id)
        for key, event in list(self._latest.items()):
            if key[1] and command and self._command(event.session_id) == command:
                self._withdrawn.add(_mark(self._latest.pop(key)))

    def _command(self, session_id: str) -> str:
        run = self._bench.probes.run_info(session_id)
        return run.command if run else ""

    def show_all(self, text: EditorText) -> None:
        self._show(self._latest, [text])

    def show_new(self, texts: Collection[EditorText]) -> None:
        for text in texts if self._cleared or self._withdrawn else ():
            endings = tuple(mark.text for mark in self._withdrawn)
            kept = {row: mark for row, mark in text.values.items() if not mark.text.endswith(endings)}
            text.values = {} if self._cleared else kept
            text.announce_state()
        fresh, self._fresh, self._withdrawn, self._cleared = self._fresh, set(), set(), False
        self._show(fresh, texts)

    def _show(self, keys: Iterable[Key], texts: Collection[EditorText]) -> None:
        names = [text.path.name for text in texts]
        places = {key[0] for key in keys if any(name in (key[0] or "") for name in names)}
        by_place: dict[str | None, list[ProbeEvent]] = {}
        for key, event in self._latest.items() if places else ():
            if key[0] in places and (key[1] or event.session_id not in self._dropped):
                by_place.setdefault(key[0], []).append(event)
        events = [max(each, key=lambda event: event.seq) for each in by_place.values()]
        found: dict[Path, dict[int, Mark]] = {}
        for event in sorted(events, key=lambda event: event.seq):
            if (place := locate(self._bench, event)) and not _was_edited_after(place[0], event):
                # Within one run, a broken assertion outranks a later value from its line.
                same_run = [
                    each
                    for each in by_place[event.loc]
                    if each.session_id == event.session_id and not _was_edited_after(place[0], each)
                ]
                alarms = [each for each in same_run if each.level in ALARM_LEVELS]
                # What was probed by request is shown even so, and first.
                asked = [each for each in same_run if each.source == "debugger" and each not in alarms]
                shown = [*asked, *alarms] if alarms else same_run
                words = one_line(" ".join(_mark(each).text for each in shown), VALUE_CHARACTERS)
                mark = Mark("assertion" if alarms else "value", words)
                path, line = place[:2]
                if line_now := self._followed.get(event.session_id):
                    line = line_now(path, line, event.label)
                found.setdefault(path, {})[line - 1] = mark
        for text in texts:
            if marks := found.get(text.path):
                unsaved = differences(text.saved_lines, text.lines) if text.dirty else []
                text.values |= {row_now(row, unsaved): mark for row, mark in marks.items()}
                text.announce_state()


def _was_edited_after(path: Path, event: ProbeEvent) -> bool:
    """Its line may then be another. A value that is already shown follows the edit instead."""
    with contextlib.suppress(OSError):
        return event.ts < path.stat().st_mtime_ns // 1_000_000 <= time.time() * 1000
    return False


def _mark(event: ProbeEvent) -> Mark:
    values = describe_values(event, VALUE_CHARACTERS)
    if event.label == "crash" and event.vals.keys() >= {"message", "test"}:
        # Beside a line there is seldom room for both.
        values = f"{event.vals['message']} ({event.vals['test']})"
    if event.level in ALARM_LEVELS:
        return Mark("assertion", one_line(f"{event.level.upper()} {event.label} {values}", VALUE_CHARACTERS))
    return Mark("value", values or one_line(event.label))
