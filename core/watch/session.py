"""One watched run: its folder in the cache, and the thread that reads its processes' reports."""

import contextlib
import json
import logging
import os
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from workbench.core.config.locations import cache_dir
from workbench.core.errors import explain
from workbench.core.recording.storage.pruning import keep_within_caps, make_room
from workbench.core.recording.storage.secrets import remove_provider_keys
from workbench.core.recording.storage.streams import Store
from workbench.core.watch import environment, escapes, reports
from workbench.core.watch.findings import Findings
from workbench.core.watch.plan import Profile, make_plan
from workbench.core.watch.points import Point
from workbench.core.workspace.roots import Roots

log = logging.getLogger(__name__)

READ_BYTES = 1 << 18
LINE_BYTES = 8 << 20
# Node waits for each answer, so the reports are read eagerly while questions come.
EAGER_SECONDS, IDLE_SECONDS = 0.001, 0.02
CHORE_SECONDS = 0.5


class Watch:
    """Making one reads the project's files, so do it in a thread. `deliver` is called from any thread."""

    def __init__(
        self,
        roots: Roots,
        points: Sequence[Point],
        deliver: Callable[[list[reports.Event]], None],
        *,
        record: bool = False,
        profile: Profile | None = None,
        debugger: dict[str, Any] | None = None,
        node_locals: bool = True,
    ) -> None:
        self.record, self.profile = record, profile
        self.findings = Findings(points, roots)
        # The session that the command's processes belong to, once it is known.
        self.leader = 0
        self._deliver = deliver
        self._plan = make_plan(points, roots.paths, record, profile, debugger, node_locals)
        # Each is given every report but the events, in the reading thread.
        self.listeners: list[Callable[[reports.Report], None]] = []
        make_room(cache_dir("watched"))
        self.folder = Path(tempfile.mkdtemp(prefix=f"{os.getpid()}-", dir=cache_dir("watched")))
        for name in ("questions", "answers", "steps", "sources", "profiles"):
            (self.folder / name).mkdir()
        (self.folder / "plan.json").write_text(json.dumps(self._plan))
        (self.folder / "reports").touch()
        self.store = Store(self.folder)
        self._reports = (self.folder / "reports").open("rb", buffering=0)
        self._unread = b""
        self._answered: set[str] = set()
        self._asked_at = 0.0
        self._reading = threading.Lock()
        self._closed = threading.Event()
        self._threads = [
            threading.Thread(target=work, daemon=True) for work in (self._follow, self._do_chores)
        ]
        for thread in self._threads:
            thread.start()

    @property
    def closed(self) -> bool:
        return self._closed.is_set()

    def variables(self, command: str, cwd: Path, inherited: Mapping[str, str]) -> dict[str, str]:
        for escape in escapes.in_command(command):
            self.findings.note(escape)
        return environment.variables(self.folder, command, cwd, inherited)

    def catch_up(self) -> None:
        """Read all that has been reported until now."""
        with self._reading:
            end = 0 if self._reports.closed else os.fstat(self._reports.fileno()).st_size
            while not self._reports.closed and self._reports.tell() < end and self._read():
                pass

    def close(self) -> None:
        """Only a recording or a profile keeps its folder."""
        self._closed.set()
        for thread in self._threads:
            thread.join()
        self.catch_up()
        with self._reading, contextlib.suppress(OSError):
            self._reports.close()
            (self.folder / "closed").touch()
            for name in ("plan.json", "reports"):
                (self.folder / name).unlink(missing_ok=True)
        kept = self.record or self.profile
        for name in ("questions", "answers", "bin") if kept else (".",):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        if self.record:
            with contextlib.suppress(OSError):
                remove_provider_keys(self.store)
            keep_within_caps(self.store, finished=True)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _follow(self) -> None:
        while not self.closed:
            with self._reading:
                busy = self._read()
            eager = busy or time.monotonic() - self._asked_at < 1
            time.sleep(EAGER_SECONDS if eager else IDLE_SECONDS)

    def _do_chores(self) -> None:
        while not self._closed.wait(CHORE_SECONDS):
            if self.record:
                keep_within_caps(self.store, finished=False)
                with contextlib.suppress(OSError):
                    self.store.index_ahead(CHORE_SECONDS, finished=False)
            if self.leader:
                watched = {pid for pids in list(self.findings.started.values()) for pid in list(pids)}
                for escape in escapes.running(self.leader, watched):
                    self.findings.note(escape)

    def _read(self) -> bool:
        data = self._reports.read(READ_BYTES)
        *lines, rest = (self._unread + data).split(b"\n")
        self._unread = rest if len(rest) < LINE_BYTES else b""
        events = []
        for line in lines:
            try:
                report = _decoded(line)
                self.findings.note(report)
            except (ValueError, LookupError, RecursionError, msgspec.MsgspecError):
                # The program can write here too.
                continue
            if isinstance(report, reports.Event):
                events.append(report)
            elif isinstance(report, reports.Question) and re.fullmatch(r"[0-9a-f]{40}[.\d]+", report.name):
                with contextlib.suppress(OSError):
                    self._answer(report)
            else:
                for listener in self.listeners:
                    listener(report)
        if events:
            self._deliver(events)
        return bool(data)

    def _answer(self, question: reports.Question) -> None:
        from workbench.core.watch.javascript.answers import Answer

        name, asked = question.name.partition(".")[0], self.folder / "questions" / question.name
        self._asked_at = time.monotonic()
        if name not in self._answered:
            self._answered.add(name)
            text = asked.read_bytes().decode(errors="replace")
            answer = Answer(self._plan, Path(question.path), self.findings.note)
            try:
                answer.work_out(text)
            except Exception as error:
                log.exception("The watcher failed on %s", question.path)
                answer = Answer(self._plan, Path(question.path), self.findings.note)
                answer.refuse(text, f"the watcher failed on it ({explain(error)})")
            for file_id, source in answer.sources.items():
                self.store.save(f"sources/{file_id}", msgspec.json.encode(source))
            self.store.save(f"answers/{name}", json.dumps(answer.as_json()).encode())
        asked.unlink()


def _decoded(line: bytes) -> reports.Report:
    try:
        report: reports.Report = reports.decode(line)
    except msgspec.DecodeError:
        # Python strings may hold lone surrogates, which strict JSON cannot.
        report = reports.decode(json.dumps(json.loads(line), ensure_ascii=False).encode(errors="replace"))
    return report
