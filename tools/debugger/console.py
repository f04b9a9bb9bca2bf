"""The terminal pane of a debugged program."""

import asyncio
import contextlib
import os
import re
import socket
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from workbench.core.bench import Bench
from workbench.core.processes.project_environment import using
from workbench.core.processes.sessions import family
from workbench.core.sandbox.current import current_sandbox, inside
from workbench.core.terminal.input_detection import looks_like_waiting, processor_seconds, reads_terminal
from workbench.core.terminal.outcomes import GUESS_AFTER_SECONDS
from workbench.core.terminal.pane import Pane
from workbench.core.terminal.transcript import Transcript
from workbench.core.watch.environment import keeping_watcher
from workbench.core.watch.runs import WatchedRun
from workbench.tools.debugger.backend import Target
from workbench.tools.debugger.launching.lead_in import LeadIn

LAST_WORDS_SECONDS = 2
IDLE_PROCESSOR_SECONDS = 0.03
_CHATTER = re.compile(
    r"^[#ℹ ]*(?:Debugger (?:listening on|attached\.|ending on)|For help, see: https://nodejs"
    r"|DAP server listening at|Waiting for the debugger to disconnect"
    r"|(?:&\")?warning: GDB: Failed to set controlling terminal).*\n?",
    re.MULTILINE,
)


class ProgramTerminal:
    def __init__(self, bench: Bench, target: Target) -> None:
        self._bench, self._target = bench, target
        self.pane: Pane | None = None
        self.lead_in: LeadIn | None = None
        self.sandbox = current_sandbox()
        self.opened = asyncio.Event()
        # The leader of the session that holds the program, when the pane only lends it a terminal.
        self.borrower = 0
        self.tty = ""
        self._session_id = ""
        self.reported_bytes = 0
        self._used = self._busy_at = 0.0

    @property
    def session_id(self) -> str:
        """The run that the debugger's events share with the probes that the program prints."""
        if not self._session_id:
            run = self._bench.probes.begin_run(source="debugger", pane_id="", cwd=self._target.cwd)
            self._session_id = run.session_id
            run.close()
        return self._session_id

    async def run(
        self, argv: Sequence[str], env: Mapping[str, str] | None = None, cwd: Path | None = None
    ) -> Pane:
        return await self._open(argv, self._target.env | dict(env or {}), cwd)

    async def _open(self, argv: Sequence[str], env: Mapping[str, str], cwd: Path | None = None) -> Pane:
        target = self._target
        pane = await self._bench.panes.run_program(argv, cwd or target.cwd, command=target.command, env=env)
        pane.runs.capture = self._bench.probes.begin_run(
            source="terminal", pane_id=pane.id, command=target.command, cwd=target.typed_in or target.cwd
        )
        self.pane, self._session_id = pane, pane.runs.capture.session_id
        self.opened.set()
        return pane

    async def run_watched(self, watched: WatchedRun) -> None:
        target = self._target
        env = dict(target.env)
        # Or each Node process would print its inspector's address.
        env["NODE_OPTIONS"] = f"--inspect-publish-uid=http {os.environ.get('NODE_OPTIONS', '')}".strip()
        self.pane = await self._bench.panes.run(
            keeping_watcher(target.command),
            target.cwd,
            env=env | watched.variables(env),
            writable=[watched.watch.folder],
            shown=target.command,
        )
        watched.attach(self.pane)
        self._session_id = watched.run_id
        self.opened.set()

    async def listen(self) -> socket.socket:
        """A loopback port that the program can reach."""
        if self.sandbox:
            await self.sandbox.start()
        network = self.sandbox.network if self.sandbox else None
        return network.listen() if network else socket.create_server(("127.0.0.1", 0))

    async def lend(self) -> str:
        """Open an idle pane for a program that another process starts. Gives its terminal's path."""
        # It must tell the terminal's name outside the sandbox, so it gets no variable of the project's.
        with inside(None), using("off"):
            pane = await self._open(["/bin/sh", "-c", 'echo "$BLYCK_TTY"; exec sleep 2147483647'], {})
        pane.sandbox = self.sandbox
        while "\n" not in pane.text() and pane.exit_code is None:
            await pane.changed(0.1)
        self.tty = pane.text().strip()
        pane.transcript = Transcript()
        self.clear_screen()
        return self.tty

    async def dial(self, port: int) -> socket.socket | None:
        """A connection to a port of the sandbox's network, or None if the program is not in that."""
        network = self.sandbox.network if self.sandbox else None
        return await network.dial(port) if network else None

    def clear_screen(self) -> None:
        """Wipe what was printed before the program itself began."""
        if self.pane:
            self.catch_up()
            self.pane.emulator.feed(b"\x1b[H\x1b[2J")

    def hide_greeting(self) -> None:
        """Node greets each debugger on standard error."""
        if pane := self.pane:
            self.catch_up()
            if pane.text(max(0, pane.transcript.size - 100)).endswith("Debugger attached.\n"):
                pane.emulator.feed(b"\x1b[A\x1b[2K")

    async def show(self, text: str) -> None:
        """Output that the adapter captured."""
        if self.pane is None:
            await self.lend()
        if self.tty:
            await asyncio.to_thread(self._write, text.encode(errors="replace"))

    def _write(self, data: bytes) -> None:
        with (
            contextlib.suppress(OSError),
            open(os.open(self.tty, os.O_WRONLY | os.O_NOCTTY), "wb") as terminal,
        ):
            terminal.write(data)

    def catch_up(self) -> None:
        if self.pane:
            self.pane.pty.drain()
            self.pane.runs.flush()

    def text(self, *, only_new: bool = False) -> str:
        if self.pane is None:
            return ""
        self.catch_up()
        text = self.pane.text(self.reported_bytes if only_new else 0)
        self.reported_bytes = self.pane.transcript.size
        return _CHATTER.sub("", text).strip("\n")

    async def wants_input(self) -> bool:
        pane = self.pane
        if pane is None or not pane.alive:
            return False
        if await asyncio.to_thread(reads_terminal, pane.pty.pid, *filter(None, [self.borrower])):
            return True
        # Node polls its terminal and never blocks on it. What remains is a guess, as for any command.
        used = await asyncio.to_thread(processor_seconds, self.borrower if self.tty else pane.pty.pid)
        if used - self._used > IDLE_PROCESSOR_SECONDS:
            self._used, self._busy_at = used, time.monotonic()
        if time.monotonic() - max(self._busy_at, pane.last_output) < GUESS_AFTER_SECONDS:
            return False
        last_line = pane.text(max(0, pane.transcript.size - 500)).rpartition("\n")[2]
        return looks_like_waiting(pane.pty.fd, last_line) or await asyncio.to_thread(
            _polls_terminal, pane.pty.pid
        )

    async def exited(self) -> None:
        """Returns once the pane's command has ended."""
        await self.opened.wait()
        while self.pane and self.pane.exit_code is None:
            await self.pane.changed(0.2)

    async def last_words(self) -> int | None:
        """Let a program that is ending finish, and give its exit code."""
        if self.pane is None or self.tty:
            return None
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.exited(), LAST_WORDS_SECONDS)
        return self.pane.exit_code

    async def close(self, exit_code: int | None) -> None:
        if self.pane:
            self.catch_up()
            await self.pane.stop()
            if exit_code is not None:
                self.pane.exit_code = exit_code
        if self.lead_in:
            await self.lead_in.close()


def _polls_terminal(leader: int) -> bool:
    """Whether Linux lists the pane's terminal in the epoll set of one of its processes."""
    with contextlib.suppress(OSError):
        terminal = os.readlink(f"/proc/{leader}/fd/0")
        for pid in family([leader]):
            links = {entry.name: os.readlink(entry) for entry in Path(f"/proc/{pid}/fd").iterdir()}
            for poller in (fd for fd, link in links.items() if "eventpoll" in link):
                polled = re.findall(r"tfd: +(\d+)", Path(f"/proc/{pid}/fdinfo/{poller}").read_text())
                if terminal in map(links.get, polled):
                    return True
    return False
