"""Cutting a pane's output into runs, and passing to probe capture only what programs printed."""

import time
from collections import deque
from pathlib import Path
from urllib.parse import unquote

from workbench.core.probes.buffer import Capture, ProbeBuffer
from workbench.core.terminal.echoes import Echoes
from workbench.core.terminal.marks import Mark
from workbench.core.terminal.shell_state import ShellCommand, ShellState

ECHO_SECONDS = 0.3
PROMPT_LINE_BYTES = 2 << 20
KEPT_COMMANDS = 20


class Runs:
    def __init__(self, probes: ProbeBuffer, pane_id: str, command: str, cwd: Path) -> None:
        self._probes, self._pane_id = probes, pane_id
        self.command, self.cwd = command, cwd
        self.full_screen = False
        self.at_prompt = False
        # Whether nothing has been typed since the shell started or last showed its prompt.
        self.free = True
        self.capture: Capture | None = None
        self.history: deque[ShellCommand] = deque(maxlen=KEPT_COMMANDS)
        self._state = ShellState()
        # A watcher's events may still arrive for the run that has just ended.
        self._ended: Capture | None = None
        self._is_ending = False
        self._prompt_line = b""
        self._entered = 0.0
        self._echoes = Echoes()

    @property
    def run_id(self) -> str:
        """Of the running command, or else of the last one."""
        latest = self.capture or self._ended
        return latest.session_id if latest else ""

    def typed(self, data: bytes) -> None:
        self.free = False
        if not self.at_prompt:
            self._echoes.typed(data)
        if b"\r" in data or b"\n" in data or b"\x03" in data:
            self._entered = time.monotonic()

    def output(self, data: bytes) -> None:
        if self.full_screen:
            return
        if self.at_prompt:
            # A background job's lines count. The command line ends only when the user presses Enter.
            lines, newline, rest = (self._prompt_line + data).rpartition(b"\n")
            self._prompt_line = rest[-PROMPT_LINE_BYTES:]
            data = lines + newline
            if not data or time.monotonic() - self._entered < ECHO_SECONDS:
                return
        self._begin().feed(self._echoes.without(data))

    def _begin(self) -> Capture:
        if self.capture is None:
            self.capture = self._probes.begin_run(
                source="terminal", pane_id=self._pane_id, command=self.command, cwd=self.cwd
            )
        self.capture.ignores_crashes = self._is_ending
        return self.capture

    def mark(self, mark: Mark) -> None:
        if mark.kind == "folder":
            if self.at_prompt:
                self.cwd = Path(unquote(mark.value, errors="surrogateescape"))
        elif mark.kind == "variables":
            self._state = ShellState(mark.value)
        elif mark.kind in ("full_screen", "normal_screen"):
            self.full_screen = mark.kind == "full_screen"
        elif mark.kind == "start" or not self.at_prompt:
            self.end_run(int(mark.value or 0) if mark.kind == "end" else None)
            self.full_screen = False
            self.at_prompt = self.free = mark.kind != "start"
            self.command = "" if self.at_prompt else self._state.without_aliases(mark.value.strip())
            if self.command:
                self.history.append(ShellCommand(self.command, self.cwd, time.monotonic(), self._state))
            self._prompt_line = b""
            self._entered = 0.0
            self._echoes = Echoes()

    def ignore_crashes(self) -> None:
        """A failure that was printed before now still counts, though its report has not ended."""
        self.flush()
        if self.capture:
            self.capture.end_reports()
        self._is_ending = True
        self._begin()

    def flush(self) -> None:
        if self.capture:
            self.capture.flush()

    def end_run(self, exit_code: int | None = None) -> None:
        """With an `exit_code`, the command ended by itself."""
        if exit_code and exit_code > 128:
            self._begin()
        session_id = self.capture.session_id if self.capture else ""
        if self.capture:
            self.capture.close(exit_code)
            self._ended, self.capture = self.capture, None
        if exit_code is not None and self.command:
            self._probes.failures.note_ending(self.command, self.cwd, session_id, exit_code)
