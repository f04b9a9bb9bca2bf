"""Running a program with its output passed on untouched, and copied to the relay."""

import contextlib
import fcntl
import json
import os
import select
import signal
import socket
import stat
import subprocess
import termios
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import encodable
from workbench.core.probes.relay.frames import HEADER, IN_PANE, Kind, find_relay, frame

CHUNK_BYTES = 1 << 16
RETRY_SECONDS = 1.0
# After the program exits, this much more is read before the rest is taken to be its children's.
DRAIN_CHUNKS = 300

_writing = threading.Lock()


class Uplink:
    """Sends output to whichever workbench is open. One that quits or stalls never stops the program."""

    def __init__(self, command: str) -> None:
        self.in_pane = False
        self.sends_output = True
        self._sending = threading.Lock()
        self._folder = Path.cwd()
        self._begin = {
            "command": encodable(command),
            "cwd": encodable(str(self._folder)),
            "session": os.getsid(0),
        }
        self._socket: socket.socket | None = None
        self._retry_at = 0.0

    def connect(self) -> bool:
        try:
            self._socket = find_relay(self._folder)
            if self._socket:
                self._socket.sendall(frame(Kind.BEGIN, json.dumps(self._begin).encode()))
                self.in_pane = self._socket.recv(HEADER.size + len(IN_PANE)).endswith(IN_PANE)
        except TimeoutError:
            # It is busy, and will read what is sent meanwhile.
            pass
        except (OSError, WorkbenchError):
            self._drop()
        self._retry_at = time.monotonic() + RETRY_SECONDS
        return self._socket is not None

    def send(self, stream: int, data: bytes) -> None:
        if self.sends_output:
            self.send_frame(Kind.OUTPUT, bytes([stream]) + data)

    def send_frame(self, kind: Kind, payload: bytes) -> bool:
        """From any thread. False if no workbench took it."""
        with self._sending:
            if self._socket is None and time.monotonic() >= self._retry_at:
                self.connect()
            try:
                if self._socket:
                    self._socket.sendall(frame(kind, payload))
            except OSError as error:
                self._drop()
                self._retry_at = time.monotonic() + (30 if isinstance(error, TimeoutError) else 0)
            return self._socket is not None

    def close(self) -> None:
        """Waits until the workbench has taken it all."""
        with contextlib.suppress(OSError):
            if self._socket:
                self._socket.shutdown(socket.SHUT_WR)
                self._socket.recv(CHUNK_BYTES)
        self._drop()

    def _drop(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None


class _Line(NamedTuple):
    """The program writes to `theirs`; we read `ours` and write to `target`."""

    ours: int
    theirs: int
    target: int


def _line(target: int, *, terminal: bool) -> _Line:
    if not terminal:
        return _Line(*os.pipe(), target)
    ours, theirs = os.openpty()
    modes = termios.tcgetattr(target if os.isatty(target) else theirs)
    # The real terminal turns LF into CRLF itself.
    modes[1] &= ~termios.OPOST
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    line = _Line(ours, theirs, target)
    _copy_size(line)
    return line


def _copy_size(line: _Line) -> None:
    with contextlib.suppress(OSError):
        fcntl.ioctl(line.ours, termios.TIOCSWINSZ, fcntl.ioctl(line.target, termios.TIOCGWINSZ, bytes(8)))


class _Modes:
    """curses sets a terminal's modes through standard output, and means them for the keyboard too."""

    def __init__(self, lines: list[_Line]) -> None:
        self._known = {line: termios.tcgetattr(line.ours) for line in lines if os.isatty(line.target)}

    def pass_on(self) -> None:
        for line, known in self._known.items():
            with contextlib.suppress(termios.error):
                if (modes := termios.tcgetattr(line.ours)) != known:
                    self._known[line] = list(modes)
                    modes[1] |= termios.OPOST
                    termios.tcsetattr(line.target, termios.TCSANOW, modes)


def _reaches_pane(target: int) -> bool:
    return os.isatty(target) or stat.S_ISFIFO(os.fstat(target).st_mode)


def tap(command: Sequence[str], env: dict[str, str], uplink: Uplink, ended: Callable[[int], None]) -> int:
    """The program keeps our standard input, process group and terminal, so Ctrl+C and Ctrl+Z reach it."""
    # What a pane shows is captured there.
    targets = [target for target in (1, 2) if not (uplink.in_pane and _reaches_pane(target))]
    if len(targets) == 2 and os.path.sameopenfile(1, 2):
        outputs = dict.fromkeys(targets, _line(1, terminal=os.isatty(1)))
    else:
        outputs = {target: _line(target, terminal=os.isatty(target)) for target in targets}
    lines = list(dict.fromkeys(outputs.values()))
    if not uplink.in_pane:
        with contextlib.suppress(OSError):
            if not os.isatty(2):
                lines.append(_line(2, terminal=True))
            env = env | {"BLYCK_TTY": os.ttyname(lines[-1].theirs)}
    stdout, stderr = (outputs[target].theirs if target in outputs else None for target in (1, 2))
    modes = _Modes(lines)
    child = subprocess.Popen(command, env=env, stdout=stdout, stderr=stderr, close_fds=False)
    _pump(child, lines, modes, uplink, ended)
    return child.returncode


def _pass_signals(child: "subprocess.Popen[bytes]", lines: list[_Line]) -> int:
    """Returns a descriptor that becomes readable at each signal."""

    def interrupt(number: int, _: object) -> None:
        with contextlib.suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
            if os.tcgetpgrp(terminal.fileno()) == os.getpgrp():
                # The terminal sent it to the program too.
                return
        child.send_signal(number)

    def resize(number: int, _: object) -> None:
        for line in lines:
            _copy_size(line)
        child.send_signal(number)

    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2):
        signal.signal(number, lambda number, _: child.send_signal(number))
    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGQUIT, interrupt)
    signal.signal(signal.SIGWINCH, resize)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    return woken


def _pump(
    child: "subprocess.Popen[bytes]",
    lines: list[_Line],
    modes: _Modes,
    uplink: Uplink,
    ended: Callable[[int], None],
) -> None:
    woken = _pass_signals(child, lines)
    live = {line.ours: (number, line.target) for number, line in enumerate(lines)}

    def step(timeout: float | None) -> bool:
        ready = select.select([*live, woken], [], [], timeout)[0]
        modes.pass_on()
        for descriptor in ready:
            if descriptor == woken:
                os.read(woken, 512)
            elif not _copy(descriptor, *live[descriptor], uplink):
                del live[descriptor]
                os.close(descriptor)
        return bool(ready)

    while child.poll() is None:
        step(None)
    for line in lines:
        os.close(line.theirs)
    for _ in range(DRAIN_CHUNKS):
        if not (live and step(0.02)):
            break
    ended(child.returncode)
    if not live:
        uplink.close()
    elif os.fork() == 0:
        # Children that it left behind still print. They are served while the shell goes on.
        try:
            for number in (signal.SIGTERM, signal.SIGHUP):
                signal.signal(number, signal.SIG_DFL)
            while live:
                step(None)
        finally:
            os._exit(0)


def _copy(source: int, stream: int, target: int, uplink: Uplink) -> bool:
    """False once either end has closed."""
    try:
        if data := os.read(source, CHUNK_BYTES):
            uplink.send(stream, data)
            write_whole(target, data)
    except OSError:
        return False
    return bool(data)


def write_whole(target: int, data: bytes) -> None:
    """From any thread, so that a probe's line and the program's output do not cut into each other."""
    with _writing:
        while data:
            try:
                data = data[os.write(target, data) :]
            except BlockingIOError:
                select.select([], [target], [])
