"""A kernel's process and its three pipes: orders in, replies out, and whatever it prints."""

import asyncio
import contextlib
import os
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.processes.channel import Channel, MessageTooLong
from workbench.core.processes.children import find_program
from workbench.core.processes.launch import Launch
from workbench.core.processes.project_environment import project_python, project_variables
from workbench.core.sandbox.current import confined, current_sandbox

INSIDE = Path(__file__).resolve().parent / "inside"
PIPE_BYTES = 1 << 20
REPLY_BYTES = 64 << 20
LAST_REPLY_SECONDS = 0.1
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
        self.folder, self.roots = bench.roots.cwd, bench.roots.all
        self.sandbox = current_sandbox()
        self._processes, self._on_output, self._on_reply = bench.processes, on_output, on_reply
        self._loop = asyncio.get_running_loop()

    async def start(self, language: str) -> None:
        command, variables = command_for(language, self.folder), project_variables(self.folder) | ENVIRONMENT
        (their_orders, orders), (replies, their_replies), (output, their_output) = (
            os.pipe() for _ in range(3)
        )
        with contextlib.ExitStack() as theirs, contextlib.ExitStack() as ours:
            for pipe in (their_orders, their_replies, their_output):
                theirs.callback(os.close, pipe)
            ours.callback(os.close, output)
            reader = asyncio.StreamReader(REPLY_BYTES)
            reply_file = ours.enter_context(os.fdopen(replies, "rb", 0))
            self._replies, _ = await self._loop.connect_read_pipe(
                lambda: asyncio.StreamReaderProtocol(reader), reply_file
            )
            ours.callback(self._replies.close)
            order_file = ours.enter_context(os.fdopen(orders, "wb", 0))
            self._orders, _ = await self._loop.connect_write_pipe(asyncio.Protocol, order_file)
            ours.callback(self._close_orders)
            self._process = await self._processes.start(
                await confined(
                    Launch([*command, str(their_orders), str(their_replies)], self.folder, variables)
                ),
                stdin=asyncio.subprocess.DEVNULL,
                stdout=their_output,
                stderr=their_output,
                pass_fds=(their_orders, their_replies),
            )
            ours.pop_all()
        self._channel = Channel[Message](reader, self._orders, Message)
        self._output = output
        os.set_blocking(output, False)
        self._loop.add_reader(output, self._read_output)
        self._watching = asyncio.create_task(self._watch())

    def send(self, **order: Any) -> None:
        self._channel.send(order)

    def signal(self, number: int) -> None:
        """To the kernel and the programs that it started."""
        if self._process.returncode is None:
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, number)

    async def end(self) -> None:
        await self._processes.end(self._process.pid)
        await asyncio.shield(self._watching)

    async def _watch(self) -> None:
        listening = asyncio.create_task(self._listen())
        code = await self._process.wait()
        # A program that the kernel started may hold the pipe open, so its end is not waited for.
        await asyncio.wait([listening], timeout=LAST_REPLY_SECONDS)
        listening.cancel()
        self._replies.close()
        self._read_output()
        self._loop.remove_reader(self._output)
        os.close(self._output)
        self._close_orders()
        self._on_reply(
            {"kind": "ended", "how": f"exit code {code}" if code >= 0 else signal.strsignal(-code)}
        )
        await self._processes.end(self._process.pid)

    def _close_orders(self) -> None:
        if not self._orders.is_closing():
            self._orders.abort()

    def _read_output(self) -> None:
        with contextlib.suppress(BlockingIOError):
            if data := os.read(self._output, PIPE_BYTES):
                self._on_output(data)
            else:
                self._loop.remove_reader(self._output)

    async def _listen(self) -> None:
        while True:
            try:
                reply = await self._channel.receive()
            except MessageTooLong:
                self._on_output(
                    f"\n[A value or call of over {REPLY_BYTES >> 20} MB ended the process.]\n".encode()
                )
                self.signal(signal.SIGKILL)
                return
            except ValueError:
                continue
            if reply is None:
                return
            # What was printed before a reply is in its pipe by now, and one read empties a pipe.
            self._read_output()
            self._on_reply(reply)
