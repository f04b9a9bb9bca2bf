"""Auto-investigate: a broken assertion or a crash starts a turn, within four guards."""

import asyncio
import json
import re
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from workbench.core.agent.session import Session, Submission
from workbench.core.agent.system_prompt import prompt_file
from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.events import InvestigationSkipped, ProbeCaptured
from workbench.core.model.messages import Text
from workbench.core.permissions.book import RuleBook
from workbench.core.plaintext import encodable
from workbench.core.probes.event import ProbeEvent
from workbench.core.secrets.masks import Masks
from workbench.core.workspace import textfile
from workbench.core.workspace.closed_paths import closing

MOST_IN_A_WINDOW = 3
WINDOW_SECONDS = 60
SAME_EVENT_SECONDS = 120
EARLIER_EVENTS = 20
SOURCE_LINES = 12
EVENT_CHARACTERS = 2000


class Investigator:
    def __init__(self, session: Session, clock: Callable[[], float] = time.monotonic) -> None:
        self._session, self._bench, self._clock = session, session.bench, clock
        self._recent: deque[float] = deque(maxlen=MOST_IN_A_WINDOW)
        self._last_seen: dict[tuple[str, str | None], float] = {}
        self._starting: asyncio.Task[None] | None = None
        self._bench.bus.subscribe(ProbeCaptured, lambda captured: self._consider(captured.event))

    def _consider(self, event: ProbeEvent) -> None:
        if reason := self._reason_to_skip(event):
            self._bench.bus.publish(InvestigationSkipped(event.seq, reason))
            return
        now = self._clock()
        self._recent.append(now)
        self._last_seen = {key: at for key, at in self._last_seen.items() if now - at < SAME_EVENT_SECONDS}
        self._last_seen[event.label, event.loc] = now
        self._starting = asyncio.create_task(self._investigate(event))

    def _reason_to_skip(self, event: ProbeEvent) -> str:
        now = self._clock()
        if not self._bench.settings.probes.auto_investigate:
            return "auto-investigate is off"
        if self._session.busy or (self._starting and not self._starting.done()):
            return "the agent is busy"
        last = self._last_seen.get((event.label, event.loc))
        if last is not None and now - last < SAME_EVENT_SECONDS:
            return f"the same one was investigated {now - last:.0f} s ago"
        if len(self._recent) == MOST_IN_A_WINDOW and now - self._recent[0] < WINDOW_SECONDS:
            return f"already {MOST_IN_A_WINDOW} in {WINDOW_SECONDS} s"
        return ""

    async def _investigate(self, event: ProbeEvent) -> None:
        evidence = await quoted_evidence(self._bench, event)
        if self._session.busy:
            self._bench.bus.publish(InvestigationSkipped(event.seq, "the agent is busy"))
            return
        # The label and loc are the program's own text, so they stand only inside the quoted data.
        blocks = (Text(prompt_file("investigate")), evidence)
        self._session.submit(
            Submission(f"Investigate probe event {event.seq} ({event.level}).", blocks, True)
        )


async def quoted_evidence(bench: Bench, event: ProbeEvent) -> Text:
    """A content block with the event, those before it, its source and its command, as JSON."""
    same_run = bench.probes.read(session_id=event.session_id, limit=bench.settings.probes.buffer_size).events
    if len(same_run) < 2:
        same_run = bench.probes.read(limit=EARLIER_EVENTS * 5).events
    before = [other for other in same_run if other.seq < event.seq][-EARLIER_EVENTS:]
    data: dict[str, Any] = {"event": _bounded(event, 4 * EVENT_CHARACTERS)}
    data["before"] = [_bounded(other, EVENT_CHARACTERS) for other in before]
    run = bench.probes.run_info(event.session_id)
    if run and run.command:
        data |= {"command": run.command, "cwd": str(run.cwd)}
    if place := locate(bench, event):
        with closing(bench.service(RuleBook).closed_paths()):
            data["source"] = await asyncio.to_thread(_source_around, bench, *place)
    masks = bench.service(Masks)
    await asyncio.to_thread(masks.refresh, place[:1] if place else ())
    # With `<` escaped, nothing in the data can close the tag around it.
    text = masks.hide(encodable(json.dumps(data, ensure_ascii=False, indent=1))).replace("<", "\\u003c")
    return Text(f"<captured-data>\n{text}\n</captured-data>")


def locate(bench: Bench, event: ProbeEvent) -> tuple[Path, int] | None:
    """The file and line that an event's `loc` names, if that is inside the roots."""
    found = re.fullmatch(r"(?:file://|https?://[^/]+/)?([^\0]{1,1000}?):(\d{1,9})(?::\d+)?", event.loc or "")
    if not found:
        return None
    run = bench.probes.run_info(event.session_id)
    for folder in [*([run.cwd] if run and run.cwd else []), *bench.roots.paths]:
        path = bench.roots.resolve(Path(folder) / found[1])
        try:
            if bench.roots.root_of(path) and path.is_file():
                return path, int(found[2])
        except OSError:
            continue
    return None


def _bounded(event: ProbeEvent, characters: int) -> Any:
    text = msgspec.json.encode(event).decode()
    return json.loads(text) if len(text) <= characters else f"{text[:characters]}… (cut; see debug_read)"


def _source_around(bench: Bench, path: Path, line: int) -> dict[str, Any] | None:
    try:
        lines = textfile.load(path).lines
    except (WorkbenchError, OSError):
        return None
    numbers = range(max(1, line - SOURCE_LINES), min(len(lines), line + SOURCE_LINES) + 1)
    return {"path": bench.roots.show(path), "lines": [f"{n}:{lines[n - 1].rstrip()[:300]}" for n in numbers]}
