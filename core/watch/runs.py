"""Watched runs in a workspace: their events go to the probe buffer, and their recordings can be asked."""

import asyncio
import contextlib
import math
import os
import re
import shutil
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count
from workbench.core.probes.capture.wire import Probe
from workbench.core.processes.project_environment import project_variables
from workbench.core.processes.sessions import sandbox_pid
from workbench.core.recording.reader import Recording
from workbench.core.secrets.masks import Masks
from workbench.core.secrets.summaries import hiding
from workbench.core.watch import environment, reports
from workbench.core.watch.delivery import add_events, probe_numbers
from workbench.core.watch.failures import Failures
from workbench.core.watch.plan import Profile
from workbench.core.watch.points import Point
from workbench.core.watch.session import Watch

if TYPE_CHECKING:
    from workbench.core.bench import Bench
    from workbench.core.terminal.pane import Pane
    from workbench.core.watch.profiles import Costs

KEPT_RECORDINGS = 20
# Node dies with these words at some stack overflows, under any debugger that pauses on exceptions.
_V8_FAULT = re.compile(r"# (?:Check failed: Allow|Invoke in Disallow)JavascriptExecution")


class WatchedRun:
    """Make it with `Watches.prepare`, start the command with its `variables`, then `attach` the pane."""

    def __init__(self, watches: "Watches", bench: "Bench", command: str, cwd: Path) -> None:
        self._watches, self._bench, self.command, self.cwd = watches, bench, command, cwd
        self._loop = asyncio.get_running_loop()
        self.watch: Watch
        self.pane: Pane | None = None
        self.run_id = ""
        self.recording: Recording | None = None
        self.failures = Failures(
            bench.roots, bench.service(Masks), takes_node_locals=watches.takes_node_locals
        )
        # Points that the debugger was told to remove. Code that has loaded goes on reporting them.
        self.muted: set[Point] = set()
        self._waiting: list[list[reports.Event]] = []
        self._closing: asyncio.Task[None] | None = None
        # What the model has been told.
        self._told_remarks: set[str] = set()
        self._told_ending = self._told_fault = False

    def variables(self, given: dict[str, str] | None = None) -> dict[str, str]:
        return self.watch.variables(
            self.command, self.cwd, {**os.environ, **project_variables(self.cwd), **(given or {})}
        )

    def attach(self, pane: "Pane") -> None:
        if pane.runs.capture is None:
            pane.runs.capture = self._bench.probes.begin_run(
                source="terminal", pane_id=pane.id, command=self.command, cwd=self.cwd
            )
        self.pane, self.run_id, self.watch.leader = pane, pane.runs.capture.session_id, pane.pty.pid
        if self.watch.record:
            self.recording = Recording(self.watch.store, self._bench.roots, self.run_id, self.command)
            self._watches.keep(self.recording)
        pane.runs.capture.complete_crash = self._with_locals
        pane.watchers.append(self._pane_changed)
        self._take_events()

    def _with_locals(self, crash: Probe) -> Probe:
        self.watch.catch_up()
        self._take_events()
        return self.failures.added_to(crash, is_recorded=self.watch.record)

    def deliver(self, events: list[reports.Event]) -> None:
        self._waiting.append(events)
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._take_events)

    def _take_events(self) -> None:
        while self._waiting and self.pane and (run := self._bench.probes.run_info(self.run_id)):
            points = self.watch.findings.points
            events = [each for each in self._waiting.pop(0) if points[each.point] not in self.muted]
            add_events(self._bench, run, self.pane.id, events, probe_numbers(points))

    def _pane_changed(self) -> None:
        if self.pane and not self.pane.alive:
            self.close_soon()

    def close_soon(self) -> "asyncio.Task[None]":
        self._closing = self._closing or asyncio.create_task(self._close())
        return self._closing

    async def _close(self) -> None:
        await asyncio.to_thread(self.watch.close)
        self._take_events()
        self._update_recording()
        self._watches.live.discard(self)

    def _update_recording(self) -> None:
        if self.recording and self.pane:
            self.recording.running = not self.watch.closed
            self.recording.cut_short = self.pane.cut_short or self.pane.exit_code in (124, 137, 143)
            self.recording.blind_spots = self.watch.findings.unseen()
            self.recording.exit_code = self.pane.exit_code

    async def catch_up(self) -> bool:
        """Take in all that has been reported. True while any of the command's processes still runs."""
        pane = self.pane
        running = (
            pane is not None and pane.alive and (pane.exit_code is None or bool(await pane.left_behind()))
        )
        if running:
            await asyncio.to_thread(self.watch.catch_up)
            self._take_events()
            self._update_recording()
        else:
            await asyncio.shield(self.close_soon())
        return running

    async def signal_pythons(self) -> dict[int, int]:
        """Has each watched Python report its stacks. Gives our number for each, by the one that it knows."""
        if self.pane is None or not self.pane.alive:
            return {}
        await asyncio.to_thread(self.watch.catch_up)
        watched = self.watch.findings.started["python"]
        numbers = {sandbox_pid(pid) or pid: pid for pid in await self.pane.left_behind()}
        asked = {own: ours for own, ours in numbers.items() if own in watched}
        for pid in asked.values():
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGURG)
        return asked

    async def forget(self) -> None:
        """End the run, and drop its recording."""
        if self.pane:
            await self.pane.stop()
        await asyncio.shield(self.close_soon())
        self._watches.recordings.pop(self.run_id, None)
        await asyncio.to_thread(self.watch.discard)

    def remarks(self, *, running: bool) -> list[str]:
        """What has not been said yet about the probes and traces."""
        fresh = [
            each for each in self.watch.findings.remarks(running=running) if each not in self._told_remarks
        ]
        self._told_remarks.update(fresh)
        return fresh

    def own_fault(self) -> list[str]:
        """Once: that our watching ended the program, and how the next run avoids that."""
        pane = self.pane
        if (
            not pane
            or self._told_fault
            or not _V8_FAULT.search(pane.text(max(0, pane.transcript.size - 65_536)))
        ):
            return []
        self._told_fault, self._watches.takes_node_locals = True, False
        return [
            "V8's fatal error is ours: the program overflowed its stack (a RangeError), and Node cannot "
            "survive that while exceptions are watched. Run it again: `run` now leaves out the locals of "
            'Node\'s crashes, and `debug` needs exceptions "none".'
        ]

    async def news(self, used: int = 0) -> str:
        """Points that gave nothing, a digest and a profile. `used` is the room that the events took."""
        lines = self.remarks(running=await self.catch_up()) + self.own_fault()
        ended = self.pane is not None and self.pane.exit_code is not None
        if ended and not self._told_ending:
            self._told_ending = True
            lines += await asyncio.to_thread(self._ending, used + len("\n".join(lines).encode()))
        elif self.recording and not ended:
            lines.append(
                f"{self.run_id} is being recorded: `recording` answers about it now, "
                "and a digest comes when it ends."
            )
        return "\n".join(lines)

    def _ending(self, used: int) -> list[str]:
        from workbench.core.recording.digest import DIGEST_BYTES, digest
        from workbench.core.watch import profiles

        lines = []
        if kind := self.watch.profile:
            costs, damaged = profiles.read(self.watch.folder, self._bench.roots)
            key = self.command, self.cwd, kind
            lines += profiles.table(costs, self._watches.profiles.get(key), kind)
            lines += [f"Not profiled: {cause}." for cause in self.watch.findings.unseen()[:3]]
            if damaged:
                lines.append(f"Not profiled: {count(damaged, 'process', 'processes')} saved only a part.")
            if costs:
                self._watches.profiles[key] = costs
            if self.watch.closed and not self.recording:
                self.watch.discard()
        if self.recording and self.pane:
            with contextlib.suppress(OSError):
                self.watch.store.index_ahead(math.inf, finished=self.watch.closed)
            lines.append(digest(self.recording, max(DIGEST_BYTES - used, 4000)))
        return lines


class Watches:
    scope = "workspace"

    def __init__(self, bench: "Bench") -> None:
        self._bench = bench
        self.live: set[WatchedRun] = set()
        self.takes_node_locals = True
        self.recordings: dict[str, Recording] = {}
        # The last profile of each command, by its folder and kind.
        self.profiles: dict[tuple[str, Path, Profile], Costs] = {}

    async def prepare(
        self,
        command: str,
        cwd: Path,
        points: Sequence[Point],
        *,
        record: bool = False,
        profile: Profile | None = None,
        debugger: dict[str, Any] | None = None,
    ) -> WatchedRun:
        run = WatchedRun(self, self._bench, command, cwd)
        run.watch = await asyncio.to_thread(
            Watch,
            self._bench.roots,
            points,
            run.deliver,
            record=record,
            profile=profile,
            debugger=debugger,
            node_locals=self.takes_node_locals,
        )
        run.watch.listeners.append(run.failures.note)
        self.live.add(run)
        return run

    async def start(
        self,
        bench: "Bench",
        command: str,
        cwd: Path,
        points: Sequence[Point],
        *,
        record: bool = False,
        profile: Profile | None = None,
        env: dict[str, str] | None = None,
    ) -> WatchedRun:
        """Run a shell line in a pane of the conversation that `bench` belongs to."""
        run = await self.prepare(command, cwd, points, record=record, profile=profile)
        try:
            line = environment.keeping_watcher(command)
            pane = await bench.panes.run(
                line, cwd, env=(env or {}) | run.variables(env), writable=[run.watch.folder], shown=command
            )
        except BaseException:
            await asyncio.shield(run.close_soon())
            run.watch.discard()
            raise
        run.attach(pane)
        pane.watched = run
        return run

    def keep(self, recording: Recording) -> None:
        recording.hide = hiding(self._bench.service(Masks))
        self.recordings[recording.run_id] = recording
        while len(self.recordings) > KEPT_RECORDINGS:
            _delete(self.recordings.pop(next(iter(self.recordings))))

    async def recording(self, run_id: str | None) -> Recording:
        """By default, the last."""
        name = run_id or next(reversed(self.recordings), "")
        if name not in self.recordings:
            kept = f"{count(len(self.recordings), 'run')} recorded: {', '.join(self.recordings)}."
            problem = (
                f"There is no recording of {run_id!r}."
                if run_id
                else "Nothing has been recorded since Workbench started."
            )
            raise WorkbenchError(f"{problem} {kept if self.recordings else 'Use `run` with `record`.'}")
        for run in [each for each in self.live if each.run_id == name]:
            await run.catch_up()
        return self.recordings[name]

    async def aclose(self) -> None:
        await asyncio.gather(*(run.close_soon() for run in list(self.live)))
        while self.recordings:
            await asyncio.to_thread(_delete, self.recordings.popitem()[1])


def _delete(recording: Recording) -> None:
    """One that nobody can ask any more. A running program still writes its own."""
    if not recording.running:
        shutil.rmtree(recording.store.folder, ignore_errors=True)
