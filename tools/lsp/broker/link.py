"""A workbench's connection to the broker, which it starts if none is there."""

import asyncio
import contextlib
import fcntl
import itertools
import os
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from workbench.core.config.locations import socket_path
from workbench.core.errors import WorkbenchError
from workbench.core.logs import log_file
from workbench.core.processes.channel import MAX_MESSAGE_BYTES, Channel
from workbench.core.processes.children import start_detached
from workbench.core.processes.launch import Launch
from workbench.core.processes.sessions import is_alive
from workbench.core.processes.sockets import dial
from workbench.tools.lsp.broker import wire
from workbench.tools.lsp.documents import Declined

LEAVE_SECONDS = 4.0


class Dropped(WorkbenchError):
    pass


def broker_socket() -> Path:
    """Workbenches of different versions get different brokers."""
    return socket_path("lsp", (sys.executable, os.stat(wire.__file__).st_mtime_ns))


def _connect_or_start() -> tuple[socket.socket, subprocess.Popen[bytes] | None]:
    """The socket listens before the broker exists, so nobody has to poll for it."""
    path = broker_socket()
    lock = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if connection := dial(path):
            return connection, None
        path.unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(path))
            path.chmod(0o600)
            listener.listen()
            connection = dial(path)
            assert connection
            # Other workbenches share it, so it may outlive us. -P keeps the project off its import path.
            command = [sys.executable, "-P", "-m", "workbench.tools.lsp.broker.main", str(path)]
            return connection, start_detached(Launch(command), stdin=listener.fileno())
    finally:
        fcntl.flock(lock, fcntl.LOCK_UN)
        os.close(lock)


class Link:
    def __init__(self) -> None:
        self._channel: Channel[wire.Reply] | None = None
        self._listening: asyncio.Task[None] | None = None
        self._opening: asyncio.Task[None] | None = None
        self._ids = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[wire.Reply | None]] = {}
        self._registered: set[str] = set()
        self._children: list[subprocess.Popen[bytes]] = []
        self._closed = False

    @property
    def connected(self) -> bool:
        return self._channel is not None

    async def send(self, order: wire.Order, launch: wire.ServerLaunch | None = None) -> Any:
        # A dying broker may close our connection before its listening socket, and so take one more.
        for _ in range(2):
            with contextlib.suppress(Dropped):
                return await self._exchange(order, launch)
        return await self._exchange(order, launch)

    async def _exchange(self, order: wire.Order, launch: wire.ServerLaunch | None) -> Any:
        if self._channel is None:
            if self._closed:
                raise WorkbenchError("Workbench is closing.")
            if self._opening is None or self._opening.done():
                self._opening = asyncio.create_task(self._open())
            await asyncio.shield(self._opening)
        if launch and launch.key not in self._registered:
            self._registered.add(launch.key)
            self._write(wire.Register(launch))
        number = next(self._ids)
        self._waiting[number] = asyncio.get_running_loop().create_future()
        try:
            self._write(replace(order, id=number))
            reply = await self._waiting[number] if self._channel else None
        except asyncio.CancelledError:
            self._write(wire.Cancel(id=number))
            raise
        finally:
            del self._waiting[number]
        if reply is None:
            raise Dropped(f"The process that runs the language servers stopped. See {log_file()}.")
        if reply.error:
            raise (Declined if reply.declined else WorkbenchError)(reply.error)
        return reply.result

    def release(self) -> None:
        """Servers that nobody else uses end."""
        self._registered.clear()
        self._write(wire.Release())

    def _write(self, order: wire.Order) -> None:
        if self._channel:
            self._channel.send(order)

    async def _open(self) -> None:
        connection, child = await asyncio.to_thread(_connect_or_start)
        self._children += filter(None, [child])
        reader, writer = await asyncio.open_unix_connection(sock=connection, limit=MAX_MESSAGE_BYTES)
        self._channel = Channel(reader, writer, wire.Reply)
        self._registered.clear()
        self._listening = asyncio.create_task(self._listen(self._channel))

    async def _listen(self, channel: Channel[wire.Reply]) -> None:
        try:
            with contextlib.suppress(ValueError):
                while reply := await channel.receive():
                    if (future := self._waiting.get(reply.id)) and not future.done():
                        future.set_result(reply)
        finally:
            self._channel = None
            channel.close()
            for future in self._waiting.values():
                if not future.done():
                    future.set_result(None)

    async def aclose(self) -> None:
        """Returns once the servers that nobody else uses have ended, and with the last, the broker."""
        self._closed = True
        if self._opening:
            await asyncio.wait([self._opening])
        with contextlib.suppress(TimeoutError, WorkbenchError):
            async with asyncio.timeout(LEAVE_SECONDS):
                leaving = await self._exchange(wire.Leave(), None)
                while leaving and is_alive(leaving):
                    await asyncio.sleep(0.005)
        if self._listening:
            self._listening.cancel()
            await asyncio.wait([self._listening])
        for child in self._children:
            child.poll()
