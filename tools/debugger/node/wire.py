"""Reaching the inspector of Node over its WebSocket."""

import asyncio
import contextlib
import json
import os
import re
import signal
import socket
from collections.abc import Callable
from typing import Any

import psutil
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

from workbench.core.errors import WorkbenchError
from workbench.core.sandbox.network import Network
from workbench.tools.debugger.backend import REQUEST_SECONDS, Target
from workbench.tools.debugger.launching.attaching import kind_of, listening_ports
from workbench.tools.debugger.replies import Json, Replies

ADDRESS = re.compile(r"ws://[\w.]+:(\d+)(/[0-9a-f-]{36})")
DEFAULT_PORT = 9229
OPENING_SECONDS = 5


class _QuickConnection(ClientConnection):
    def data_received(self, data: bytes) -> None:
        # Node holds a small message back until the last is acknowledged, which Linux delays by 40 ms.
        if hasattr(socket, "TCP_QUICKACK"):
            self.transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        super().data_received(data)


class Inspector:
    """One thread's inspector. `on_event` is given each event, and last the made-up event `closed`."""

    def __init__(self) -> None:
        self.on_event: Callable[[str, Json], None] = lambda event, body: None
        self._replies = Replies("Node")
        self._sending: set[asyncio.Task[None]] = set()

    async def ask(self, method: str, **params: Any) -> Json:
        number = self._replies.number()
        if not self._replies.closed:
            # Sent by a task, so that the wait has begun before any reply can come.
            text = json.dumps({"id": number, "method": method, "params": params})
            self._sending.add(task := asyncio.create_task(self._send(text)))
            task.add_done_callback(self._sending.discard)
        return await self._replies.wait(number, method, REQUEST_SECONDS)

    async def _send(self, text: str) -> None:
        raise NotImplementedError

    def take(self, text: str | bytes) -> None:
        message = json.loads(text)
        if "id" in message:
            refusal = message.get("error", {}).get("message", "")
            self._replies.answer(message["id"], message.get("result", {}), refusal)
        else:
            self.on_event(message["method"], message.get("params", {}))

    def close(self) -> None:
        self._replies.close()
        self.on_event("closed", {})


class InspectorWire(Inspector):
    _reading: asyncio.Task[None] | None = None

    async def connect(self, port: int, path: str, connected: socket.socket | None = None) -> None:
        try:
            self._socket = await connect(
                f"ws://127.0.0.1:{port}{path}",
                sock=connected,
                proxy=None,
                compression=None,
                ping_interval=None,
                max_size=None,
                create_connection=_QuickConnection,
            )
        except WebSocketException:
            self.close()
        else:
            self._reading = asyncio.create_task(self._read())

    async def _send(self, text: str) -> None:
        with contextlib.suppress(WebSocketException):
            await self._socket.send(text)

    async def _read(self) -> None:
        try:
            with contextlib.suppress(ValueError, WebSocketException):
                async for text in self._socket:
                    self.take(text)
        finally:
            super().close()

    def close(self) -> None:
        super().close()
        if self._reading:
            self._reading.cancel()
            self._socket.transport.close()


class WorkerWire(Inspector):
    """A worker is reached through its process's main thread."""

    def __init__(self, main: Inspector, session: str) -> None:
        super().__init__()
        self._main, self._session = main, session

    async def _send(self, text: str) -> None:
        with contextlib.suppress(WorkbenchError):
            await self._main.ask("NodeWorker.sendMessageToWorker", sessionId=self._session, message=text)


async def find_inspector(target: Target, network: Network | None = None) -> tuple[int, str, bool]:
    """The port and path of a running program's inspector, and whether it had to be opened first."""
    port, opened = (target.port, False) if target.port else await _open_inspector(target.pid, network)
    with contextlib.suppress(OSError, TimeoutError):
        async with asyncio.timeout(OPENING_SECONDS):
            reader, writer = await (
                network.connect(port) if network else asyncio.open_connection("127.0.0.1", port)
            )
            with contextlib.closing(writer):
                writer.write(b"GET /json/list HTTP/1.1\r\nHost: 127.0.0.1:%d\r\n\r\n" % port)
                reply = b""
                while len(reply) < 1 << 16 and (data := await reader.read(1 << 16)):
                    reply += data
                    if found := ADDRESS.search(reply.decode(errors="replace")):
                        return port, found[2], opened
    raise WorkbenchError(
        f"No Node inspector answers on port {port}. Start the program with --inspect={port}."
    )


async def _open_inspector(pid: int, network: Network | None) -> tuple[int, bool]:
    async def ports() -> set[int]:
        return set(network.own_ports()) if network else await asyncio.to_thread(listening_ports, pid)

    # The signal that opens the inspector would end any other program.
    if await asyncio.to_thread(kind_of, pid) != "node":
        raise WorkbenchError(f"Process {pid} is not Node.")
    before = await ports()
    flag = re.search(r"--inspect[\w-]*=(?:\S+:)?(\d+)", " ".join(psutil.Process(pid).cmdline()))
    expected = int(flag[1]) if flag else DEFAULT_PORT
    # In a sandbox we know the ports, and not whose they are.
    if expected in before and (flag or not network):
        return expected, False
    os.kill(pid, signal.SIGUSR1)
    for _ in range(OPENING_SECONDS * 20):
        if opened := await ports() - before:
            return expected if expected in opened else opened.pop(), True
        await asyncio.sleep(0.05)
    raise WorkbenchError(
        f"Process {pid} opened no inspector. It may be in a blocking call such as execSync, "
        f"or port {expected} may be taken. If it has an inspector, attach by port."
    )
