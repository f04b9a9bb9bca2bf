"""A kernel's process and its three pipes: orders in, replies out, and whatever it prints."""

import asyncio
import contextlib
import json
import os
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.processes.children import find_program, project_python

INSIDE = Path(__file__).resolve().parent / "inside"
PIPE_BYTES = 1 << 20
REPLY_BYTES = 64 << 20
# Without BLYCK_TTY, probes go to standard error, which is read here.
ENVIRONMENT = {"BLYCK_TTY": "", "PYTHONIOENCODING": "utf-8:backslashreplace", "MPLBACKEND": "Agg"}

Message = dict[str, Any]


def command_for(language: str, folder: Path) -> list[str]:
    if language == "python":
        return [project_python(folder), "-u", str(INSIDE / "kernel.py")]
    if node := find_program("node"):
        return [node, str(INSIDE / "kernel.cjs")]
    raise WorkbenchError(
        "JavaScript cells need Node.js, and `node` is not on PATH. Install it from nodejs.org."
    )


class KernelProcess:
    """After its last reply it gives one of kind `ended`, whose `how` says why."""

    def __init__(
        self, bench: Bench, on_output: Callable[[bytes], None], on_reply: Callable[[Message], None]
    ) -> None:
        self.folder = bench.roots.cwd
        self._processes, self._on_output, self._on_reply = bench.processes, on_output, on_reply
        self._loop = asyncio.get_running_loop()
        self._partial = bytearray()

    async def start(self, language: str) -> None:
        command = command_for(language, self.folder)
        (their_orders, orders), (replies, their_replies), (output, their_output) = (
            os.pipe() for _ in range(3)
        )
        with contextlib.ExitStack() as theirs, contextlib.ExitStack() as ours:
            for pipe in (their_orders, their_replies, their_output):
                theirs.callback(os.close, pipe)
            for pipe in (replies, output):
                ours.callback(os.close, pipe)
            order_file = ours.enter_context(os.fdopen(orders, "wb", 0))
            self._orders, _ = await self._loop.connect_write_pipe(asyncio.Protocol, order_file)
            ours.callback(self._close_orders)
            self._process = await self._processes.spawn(
                [*command, str(their_orders), str(their_replies)],
                cwd=self.folder,
                env=ENVIRONMENT,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=their_output,
                stderr=their_output,
                pass_fds=(their_orders, their_replies),
            )
            ours.pop_all()
        self._replies, self._output = replies, output
        for pipe, reader in ((replies, self._read_replies), (output, self._read_output)):
            os.set_blocking(pipe, False)
            self._loop.add_reader(pipe, reader)
        self._watching = asyncio.create_task(self._watch())

    def send(self, **order: Any) -> None:
        if not self._orders.is_closing():
            self._orders.write(json.dumps(order).encode() + b"\n")

    def signal(self, number: int) -> None:
        """To the kernel and the programs that it started."""
        if self._process.returncode is None:
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, number)

    async def end(self) -> None:
        await self._processes.end(self._process.pid)
        await asyncio.shield(self._watching)

    async def _watch(self) -> None:
        code = await self._process.wait()
        self._read_replies()
        self._read_output()
        for pipe in (self._replies, self._output):
            self._loop.remove_reader(pipe)
            os.close(pipe)
        self._close_orders()
        self._on_reply(
            {"kind": "ended", "how": f"exit code {code}" if code >= 0 else signal.strsignal(-code)}
        )
        await self._processes.end(self._process.pid)

    def _close_orders(self) -> None:
        if not self._orders.is_closing():
            self._orders.abort()

    def _read(self, pipe: int) -> bytes:
        try:
            data = os.read(pipe, PIPE_BYTES)
        except BlockingIOError:
            return b""
        if not data:
            self._loop.remove_reader(pipe)
        return data

    def _read_output(self) -> None:
        if data := self._read(self._output):
            self._on_output(data)

    def _read_replies(self) -> None:
        first, *lines = self._read(self._replies).split(b"\n")
        self._partial += first
        if len(self._partial) > REPLY_BYTES:
            self._partial.clear()
            self._on_output(
                f"\n[A value or call of over {REPLY_BYTES >> 20} MB ended the process.]\n".encode()
            )
            self.signal(signal.SIGKILL)
        if not lines:
            return
        whole, self._partial = [bytes(self._partial), *lines[:-1]], bytearray(lines[-1])
        # What was printed before a reply is in its pipe by now, and one read empties a pipe.
        self._read_output()
        for line in filter(None, whole):
            try:
                reply = json.loads(line)
            except ValueError:
                continue
            self._on_reply(reply)
