"""A program on a pseudo-terminal, read and written without ever blocking the event loop."""

import asyncio
import contextlib
import os
import signal
import termios
import threading
import time
import warnings
from collections.abc import Callable
from typing import Any

import pexpect

from workbench.core.errors import WorkbenchError
from workbench.core.processes.launch import Launch

BATCH_BYTES = 256 * 1024
BATCH_SECONDS = 0.002
SPIN_SECONDS = 0.0003
# How long a flood steps aside for keys and drawing before it is read regardless.
YIELD_SECONDS = 0.03
UNSENT_INPUT_BYTES = 8 << 20


class Pty:
    def __init__(
        self,
        launch: Launch,
        size: tuple[int, int],
        on_output: Callable[[bytes], None],
        on_exit: Callable[[int], None],
    ) -> None:
        argv, env = list(map(str, launch.argv)), launch.environment()

        def prepare_child() -> None:
            env["BLYCK_TTY"] = os.ttyname(0)
            # Ignored signals survive exec, and `yes | head` relies on SIGPIPE.
            for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
                signal.signal(number, signal.SIG_DFL)

        try:
            # Left to fail in the forked child, such an error would have it run on as a copy of us.
            if any(b"\0" in os.fsencode(text) for text in (*argv, *env, *env.values())) or "=" in "".join(
                env
            ):
                raise ValueError("a command cannot hold a NUL character")
            with warnings.catch_warnings():
                # Python warns of fork beside threads; this child does nothing but exec.
                warnings.simplefilter("ignore", DeprecationWarning)
                spawn: Any = pexpect.spawn
                self._child = spawn(
                    argv[0],
                    argv[1:],
                    cwd=launch.cwd,
                    env=env,
                    dimensions=size[::-1],
                    preexec_fn=prepare_child,
                )
        except (pexpect.ExceptionPexpect, OSError, ValueError) as error:
            raise WorkbenchError(f"Cannot start {argv[0]}: {error}") from None
        assert self._child.pid is not None
        self.pid: int = self._child.pid
        self.fd: int = self._child.child_fd
        self._process = self._child.ptyproc
        self._process.delayafterclose = 0
        self._on_output, self._on_exit = on_output, on_exit
        self._loop = asyncio.get_running_loop()
        self._unsent = bytearray()
        self._flooding = False
        self._last_read = 0.0
        self.closed = False
        os.set_blocking(self.fd, False)
        os.set_inheritable(self.fd, False)
        self._loop.add_reader(self.fd, self._readable)
        threading.Thread(target=self._await_exit, name=f"pty-{self.pid}", daemon=True).start()

    def _readable(self) -> None:
        # One key takes many turns of the loop to reach the screen. A batch between each two would add up.
        others_wait = len(getattr(self._loop, "_ready", ())) > 0
        if self._flooding and others_wait and time.monotonic() - self._last_read < YIELD_SECONDS:
            return
        self._read_batch()

    def _read_batch(self) -> bool:
        """The kernel hands over 4 kB at a time; gathering those keeps the cost for each byte low."""
        chunks: list[bytes] = []
        size, last_chunk = 0, 0.0
        deadline = time.monotonic() + BATCH_SECONDS
        while size < BATCH_BYTES and time.monotonic() < deadline:
            try:
                chunk = os.read(self.fd, BATCH_BYTES)
            except BlockingIOError:
                # Asking again at once is far quicker than sleeping until the kernel has the next piece.
                if size and (self._flooding or size > 2000) and time.monotonic() < last_chunk + SPIN_SECONDS:
                    continue
                break
            except OSError:
                chunk = b""
            if not chunk:
                self._loop.remove_reader(self.fd)
                break
            chunks.append(chunk)
            size += len(chunk)
            last_chunk = time.monotonic()
        self._flooding = size > 2000
        if chunks:
            self._on_output(b"".join(chunks))
        self._last_read = time.monotonic()
        return bool(chunks)

    def drain(self) -> None:
        """Take what has been written so far. Bounded, since a child left behind may print for ever."""
        for _ in range(20):
            if self.closed or not self._read_batch():
                break

    def _await_exit(self) -> None:
        with contextlib.suppress(Exception):
            self._process.wait()
        process = self._process
        code = 128 + process.signalstatus if process.signalstatus else process.exitstatus or 0
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._exited, code)

    def _exited(self, code: int) -> None:
        self.drain()
        self._on_exit(code)

    def write(self, data: bytes) -> None:
        if not self.closed and len(self._unsent) < UNSENT_INPUT_BYTES:
            self._unsent += data
            self._send()

    def _send(self) -> None:
        try:
            del self._unsent[: os.write(self.fd, self._unsent[:4096])]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()
        if self._unsent:
            self._loop.add_writer(self.fd, self._send)
        else:
            self._loop.remove_writer(self.fd)

    def resize(self, columns: int, rows: int) -> None:
        if not self.closed:
            with contextlib.suppress(OSError, termios.error):
                self._child.setwinsize(rows, columns)

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._loop.remove_reader(self.fd)
            self._loop.remove_writer(self.fd)
            # Only the file is closed: pexpect's own close would race the thread that reaps the child.
            self._process.fileobj.close()
            self._process.closed = self._child.closed = True
