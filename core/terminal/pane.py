"""One terminal pane: a program, its emulated screen, and the capture of its probes."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.events import PanesChanged
from workbench.core.processes.launch import Launch
from workbench.core.processes.sessions import programs
from workbench.core.terminal.emulation.emulator import emulator_class
from workbench.core.terminal.marks import Mark, MarkSplitter
from workbench.core.terminal.probe_lines import ProbeLines, with_marks
from workbench.core.terminal.pty import Pty
from workbench.core.terminal.runs import Runs
from workbench.core.terminal.transcript import Transcript

if TYPE_CHECKING:
    from workbench.core.sandbox.service import Sandbox

QUIET_SECONDS = 0.3
# How long the start of a probe's line is kept off the screen, in case its end follows.
HOLD_SECONDS = 0.05

Owner = Literal["user", "agent"]


class Watched(Protocol):
    """The watcher's side of a pane's command."""

    @property
    def recording(self) -> object: ...

    async def catch_up(self) -> bool: ...

    async def news(self, used: int = 0) -> str: ...


class Pane:
    def __init__(
        self, bench: Bench, pane_id: str, owner: Owner, command: str, cwd: Path, size: tuple[int, int]
    ) -> None:
        self._bench = bench
        self.id, self.owner, self.command, self.size = pane_id, owner, command, size
        self.started_in = cwd
        # What the command redraws can be replayed only on a screen as large as any that it had.
        self._largest = size
        # The word before the command in its tab.
        self.caption = "agent"
        self.sandbox: Sandbox | None = None
        self.emulator = emulator_class()(*size, lambda reply: self.pty.write(reply))
        self.emulator.rewrite = lambda data: data if self._shows_raw else with_marks(data)
        self.runs = Runs(bench.probes, pane_id, command, cwd)
        self.transcript = Transcript()
        # Set when the command ends. Children that it left behind keep the pane `alive`.
        self.exit_code: int | None = None
        self.alive = True
        # Whether we ended the command, which is then no failure of its own.
        self.cut_short = False
        # Whether something in it was still there when its time to tidy up had passed.
        self.forced = False
        self.last_output = time.monotonic()
        self.output_bytes = 0
        self.watchers: list[Callable[[], None]] = []
        # Each gets all output, with the shell's marks in their places.
        self.followers: list[Callable[[bytes | Mark], None]] = []
        self._probe_lines = ProbeLines()
        self._hold_timer: asyncio.TimerHandle | None = None
        # How much of the transcript the model has been told of.
        self.reported_bytes = self.bytes_at_last_input = 0
        self.watched: Watched | None = None
        self._changed = asyncio.Event()
        self._looking = asyncio.Lock()
        self._is_empty = False
        self._quiet_timer: asyncio.TimerHandle | None = None

    def start(self, launch: Launch, secret: str) -> None:
        self._splitter, self._holders = MarkSplitter(secret), launch.holders
        try:
            self.pty = Pty(launch, self.size, self._output, self._exited)
        except WorkbenchError:
            if launch.on_end:
                launch.on_end()
            raise
        self._bench.processes.adopt(self.pty.pid, launch)

    def _output(self, data: bytes) -> None:
        for piece in self._splitter.split(data):
            for follower in self.followers:
                follower(piece)
            if isinstance(piece, bytes):
                if self.owner == "agent" and not self.runs.full_screen:
                    self.transcript.add(piece)
                self.runs.output(piece)
            elif self.owner == "agent" and piece.kind == "end":
                self._command_ended(int(piece.value or 0))
            else:
                self.runs.mark(piece)
                if piece.kind == "start" and self.owner == "user" and self.runs.command:
                    self._bench.writer.note_persons_command(self.runs.command)
                if piece.kind in ("start", "end"):
                    self._bench.bus.publish(PanesChanged())
        self._emulate(data)
        self.output_bytes += len(data)
        self.last_output = time.monotonic()
        if self._quiet_timer is None:
            self._quiet_timer = asyncio.get_running_loop().call_later(QUIET_SECONDS, self._check_quiet)
        self._notify()

    @property
    def _shows_raw(self) -> bool:
        return self.runs.full_screen or self._bench.settings.probes.raw_in_terminal

    def _emulate(self, data: bytes) -> None:
        if self._shows_raw:
            self.emulator.feed(self._probe_lines.release() + data)
            return
        self.emulator.feed(self._probe_lines.whole(data))
        if self._probe_lines.held and self._hold_timer is None:
            self._hold_timer = asyncio.get_running_loop().call_later(HOLD_SECONDS, self._show_held)

    def _show_held(self) -> None:
        self._hold_timer = None
        if time.monotonic() - self.last_output < HOLD_SECONDS * 0.9:
            self._emulate(b"")
        else:
            self.emulator.feed(self._probe_lines.release())
            self._notify()

    def _check_quiet(self) -> None:
        remaining = self.last_output + QUIET_SECONDS - time.monotonic()
        self._quiet_timer = None
        if remaining > 0:
            self._quiet_timer = asyncio.get_running_loop().call_later(remaining, self._check_quiet)
        else:
            self.runs.flush()

    def _command_ended(self, code: int) -> None:
        self.exit_code = code
        self.runs.end_run(None if self.cut_short else code)
        self._bench.bus.publish(PanesChanged())
        self._settling = asyncio.create_task(self._end_when_empty())

    async def _end_when_empty(self) -> None:
        while self.alive and await self.left_behind():
            await asyncio.sleep(2)
        await self.stop()

    async def left_behind(self) -> set[int]:
        """Processes still running in the pane, apart from those that hold it open."""
        # Several callers ask as a command ends. Once nothing is left, nothing can start.
        async with self._looking:
            if self._is_empty or not self.alive:
                return set()
            has_ended = self.exit_code is not None
            left = await asyncio.to_thread(programs, self.pty.pid, self._holders)
            self._is_empty = has_ended and not left
            return left

    def _exited(self, code: int) -> None:
        if self.exit_code is None:
            self.exit_code = code
        self._stopping = asyncio.create_task(self.stop())

    def _notify(self) -> None:
        self._changed.set()
        for watcher in self.watchers:
            watcher()

    async def changed(self, timeout: float) -> None:
        """Returns at the next output or exit, or after `timeout`."""
        self._changed.clear()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._changed.wait()

    def write(self, data: bytes) -> None:
        self.runs.typed(data)
        self.bytes_at_last_input = self.transcript.size
        self.pty.write(data)

    def resize(self, columns: int, rows: int) -> None:
        size = (max(columns, 2), max(rows, 1))
        if size != self.size:
            self.size = size
            if self.exit_code is None:
                self._largest = max(size[0], self._largest[0]), max(size[1], self._largest[1])
            self.emulator.resize(*size)
            self.pty.resize(*size)

    def text(self, since: int = 0) -> str:
        """Clean output from a transcript position on; the screen, for a shell or a full-screen program."""
        if self.runs.full_screen:
            return self.emulator.screen_text()
        return (
            self.transcript.text(self._largest, since) if self.owner == "agent" else self.emulator.contents()
        )

    def begin_to_end(self) -> None:
        """From now on, nothing that the command prints is a crash of its own."""
        if self.exit_code is None:
            self.cut_short = True
            self.runs.ignore_crashes()

    async def stop(self) -> None:
        """End everything that runs in the pane. Its screen stays readable."""
        if not self.alive:
            return
        self.begin_to_end()
        if not await self._bench.processes.end(self.pty.pid):
            self.forced = True
        if self.alive:
            self.alive = False
            self.pty.drain()
            self.pty.close()
            self.runs.end_run()
            if self.exit_code is None:
                self.exit_code = 129
            self._bench.bus.publish(PanesChanged())
            self._notify()
