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

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

from workbench.core.errors import WorkbenchError
from workbench.tools.debugger.backend import REQUEST_SECONDS, Target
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


class InspectorWire:
    """`on_event` is given each event, and last the made-up event `closed`."""

    def __init__(self, on_event: Callable[[str, Json], None]) -> None:
        self._on_event = on_event
        self._replies = Replies("Node")
        self._sending: set[asyncio.Task[None]] = set()
        self._reading: asyncio.Task[None] | None = None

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
            self._closed()
        else:
            self._reading = asyncio.create_task(self._read())

    async def ask(self, method: str, **params: Any) -> Json:
        number = self._replies.number()
        if not self._replies.closed:
            # Sent by a task, so that the wait has begun before any reply can come.
            text = json.dumps({"id": number, "method": method, "params": params})
            self._sending.add(task := asyncio.create_task(self._send(text)))
            task.add_done_callback(self._sending.discard)
        return await self._replies.wait(number, method, REQUEST_SECONDS)

    async def _send(self, text: str) -> None:
        with contextlib.suppress(WebSocketException):
            await self._socket.send(text)

    async def _read(self) -> None:
        try:
            with contextlib.suppress(ValueError, WebSocketException):
                async for text in self._socket:
                    self._take(json.loads(text))
        finally:
            self._closed()

    def _closed(self) -> None:
        self._replies.close()
        self._on_event("closed", {})

    def _take(self, message: Json) -> None:
        if "id" in message:
            refusal = message.get("error", {}).get("message", "")
            self._replies.answer(message["id"], message.get("result", {}), refusal)
        else:
            self._on_event(message["method"], message.get("params", {}))

    def close(self) -> None:
        self._replies.close()
        if self._reading:
            self._reading.cancel()
            self._socket.transport.close()


async def find_inspector(target: Target) -> tuple[int, str]:
    """The port and path of a running program's inspector, which is opened first if need be."""
    port = target.port or await _open_inspector(target.pid)
    with contextlib.suppress(OSError, TimeoutError):
        async with asyncio.timeout(OPENING_SECONDS):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            with contextlib.closing(writer):
                writer.write(b"GET /json/list HTTP/1.1\r\nHost: 127.0.0.1:%d\r\n\r\n" % port)
                reply = b""
                while len(reply) < 1 << 16 and (data := await reader.read(1 << 16)):
                    reply += data
                    if found := ADDRESS.search(reply.decode(errors="replace")):
                        return port, found[2]
    raise WorkbenchError(
        f"No Node inspector answers on port {port}. Start the program with --inspect={port}."
    )


async def _open_inspector(pid: int) -> int:
    import psutil

    from workbench.tools.debugger.launching.attaching import kind_of, listening_ports

    # The signal that opens the inspector would end any other program.
    if await asyncio.to_thread(kind_of, pid) != "node":
        raise WorkbenchError(f"Process {pid} is not Node.")
    before = await asyncio.to_thread(listening_ports, pid)
    flag = re.search(r"--inspect[\w-]*=(?:\S+:)?(\d+)", " ".join(psutil.Process(pid).cmdline()))
    expected = int(flag[1]) if flag else DEFAULT_PORT
    if expected in before:
        return expected
    os.kill(pid, signal.SIGUSR1)
    for _ in range(OPENING_SECONDS * 20):
        if opened := await asyncio.to_thread(listening_ports, pid) - before:
            return opened.pop()
        await asyncio.sleep(0.05)
    raise WorkbenchError(
        f"Process {pid} opened no inspector. Port {expected} may be taken; if it has one, attach by port."
    )
