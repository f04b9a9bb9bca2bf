"""Typing a command into one of the person's shells, and taking what it prints."""

import asyncio
import time

from workbench.core.bench import Bench
from workbench.core.events import PanesChanged
from workbench.core.terminal.input_detection import Interest, interest_in_terminal, looks_like_waiting
from workbench.core.terminal.keys import encode_paste
from workbench.core.terminal.marks import Mark
from workbench.core.terminal.pane import Pane
from workbench.core.terminal.transcript import Transcript

SHELL_START_SECONDS = 5
LATEST_BYTES = 8000
SILENT_SECONDS = 0.2


class TypedCommand:
    def __init__(self, pane: Pane, command: str) -> None:
        self.pane, self.command = pane, command
        self._transcript = Transcript()
        self._started = False
        self._exit_code: int | None = None
        pane.followers.append(self._hear)

    def _hear(self, piece: bytes | Mark) -> None:
        if self._exit_code is not None:
            return
        if isinstance(piece, bytes):
            if not self.pane.runs.full_screen:
                self._transcript.add(piece)
        elif piece.kind == "start" and not self._started:
            # Until now it was the echo. A line that the shell cannot parse never starts.
            self._started, self._transcript = True, Transcript()
        elif piece.kind == "end":
            self._exit_code = int(piece.value or 0)

    @property
    def text(self) -> str:
        return self._transcript.text(self.pane.size).rstrip().strip("\n")

    @property
    def latest(self) -> str:
        return self._transcript.text(self.pane.size, max(0, self._transcript.size - LATEST_BYTES))

    async def interest(self) -> Interest:
        """Whether it waits for input: surely, maybe or not."""
        pane, is_shell = self.pane, self.pane.owner == "user"
        if time.monotonic() - pane.last_output < SILENT_SECONDS or (is_shell and not self._started):
            return Interest.NONE
        found = await asyncio.to_thread(interest_in_terminal, pane.pty.pid, is_shell=is_shell)
        last_line = self.latest.rpartition("\n")[2]
        if found is Interest.UNKNOWN:
            seems_to = pane.alive and looks_like_waiting(pane.pty.fd, last_line)
            found = Interest.LISTENS if seems_to else Interest.NONE
        # A watcher listens for keys all along, and only a question leaves its line open.
        return Interest.READS if found is Interest.LISTENS and last_line.strip() else found

    async def exit_code(self) -> int | None:
        try:
            while self.pane.alive and self._exit_code is None:
                await self.pane.changed(1)
        finally:
            self.pane.followers.remove(self._hear)
        return self.pane.exit_code if self._exit_code is None else self._exit_code


async def run_typed(bench: Bench, command: str) -> TypedCommand:
    """Start it in a shell of the person's in which nothing runs or is typed, or else in a new one."""
    free = [
        pane
        for pane in bench.panes.all.values()
        if pane.owner == "user" and pane.alive and pane.runs.free
        # After /move, a shell that was left in the old project is not the place.
        if bench.roots.cwd in (pane.started_in, pane.runs.cwd)
    ]
    shell = free[-1] if free else await bench.panes.open_shell()
    deadline = shell.last_output + SHELL_START_SECONDS
    while shell.alive and not shell.runs.at_prompt and time.monotonic() < deadline:
        await shell.changed(0.1)
    if not shell.runs.at_prompt:
        # This shell does not mark its commands, so nothing would tell where the output ends.
        pane = await bench.panes.run(command, bench.roots.cwd)
        pane.caption = "yours"
        return TypedCommand(pane, command)
    # Showing it may resize it, and a shell that is resized as it echoes a line garbles that line.
    bench.bus.publish(PanesChanged(show=shell.id))
    typed = TypedCommand(shell, command)
    shell.write(encode_paste(command, shell.emulator) + b"\r")
    return typed
