"""The process that owns the language servers, so that several workbenches can share them.

Its standard input is the listening socket. A server ends with its last user, and the broker with its last
connection.
"""

import asyncio
import contextlib
import logging
import os
import signal
import socket
import sys
from typing import Any

from workbench.core.errors import WorkbenchError, explain
from workbench.core.logs import start_logging
from workbench.core.plaintext import encodable, one_line
from workbench.core.processes.channel import MAX_MESSAGE_BYTES, Channel
from workbench.core.system.tasks import BackgroundTasks
from workbench.tools.lsp.broker import wire
from workbench.tools.lsp.broker.client import ServerDied
from workbench.tools.lsp.broker.connection import ServerConnection
from workbench.tools.lsp.documents import Declined

log = logging.getLogger("workbench.lsp")

Question = wire.Ask | wire.Diagnose | wire.Capabilities


class SharedServer:
    """One launch, its users, and whichever process serves it now."""

    def __init__(self, launch: wire.ServerLaunch) -> None:
        self.launch = launch
        self.users: set[object] = set()
        self.session: ServerConnection | None = None
        self._starts = 0
        # One question at a time, as each may put its own text in a file's place.
        self._turn = asyncio.Lock()
        self._stopping = BackgroundTasks()

    async def answer(self, order: Question) -> Any:
        async with self._turn:
            was_running = bool(self.session and self.session.capabilities and not self.session.spent)
            try:
                return await self._attempt(order)
            except ServerDied:
                if not was_running or not self.users:
                    raise
                return await self._attempt(order)

    async def _attempt(self, order: Question) -> Any:
        if self.session is None or self.session.spent:
            self._retire()
            self.session = ServerConnection(self.launch)
            self._starts += 1
        session = self.session
        try:
            async with asyncio.timeout(self.launch.server.timeout):
                await session.ready()
                if isinstance(order, wire.Ask):
                    return await session.ask(order)
                return (
                    await session.diagnose(order)
                    if isinstance(order, wire.Diagnose)
                    else session.capabilities
                )
        except TimeoutError:
            raise self._too_slow(session) from None

    def _too_slow(self, session: ServerConnection) -> WorkbenchError:
        name, seconds = self.launch.server.name, self.launch.server.timeout
        if session.capabilities and session.loading:
            return WorkbenchError(
                f"{name} is still loading the project after {seconds:g} s, and would give a partial answer. "
                "Try again shortly."
            )
        printed = f" It printed: {stray}" if (stray := session.client.stray_output) else ""
        session.client.fail(f"{name} did not answer in {seconds:g} s.{printed}")
        self._stopping.start(session.stop())
        return WorkbenchError(f"{session.client.fault} It was stopped, and starts afresh on the next call.")

    def _retire(self) -> None:
        if self.session:
            self._stopping.start(self.session.stop())
        self.session = None

    async def stop(self) -> None:
        self._retire()
        await self._stopping.wait()

    def describe(self) -> wire.Running | None:
        if (session := self.session) is None:
            return None
        state = "loading" if session.loading or not session.capabilities else "running"
        detail = session.client.fault or session.complaint or ", ".join(session.progress.values())
        return wire.Running(
            self.launch.server.name,
            self.launch.root,
            "failed" if session.client.fault else state,
            session.client.pid,
            len(self.users),
            self._starts,
            one_line(detail),
        )


class Broker:
    def __init__(self, path: str) -> None:
        self._path = path
        self._shared: dict[str, SharedServer] = {}
        self._users: set[object] = set()
        self._finished = asyncio.Event()

    async def run(self, listener: socket.socket) -> None:
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self._finish)
        server = await asyncio.start_unix_server(self._serve, sock=listener, limit=MAX_MESSAGE_BYTES)
        await self._finished.wait()
        server.close()
        await asyncio.gather(*(shared.stop() for shared in self._shared.values()))

    def _finish(self) -> None:
        if not self._finished.is_set():
            with contextlib.suppress(OSError):
                os.unlink(self._path)
            self._finished.set()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        user = Channel[wire.Order](reader, writer, wire.Order)
        self._users.add(user)
        tasks: dict[int, asyncio.Task[None]] = {}
        farewell = 0
        with contextlib.suppress(OSError, ValueError):
            while not farewell and not self._finished.is_set() and (order := await user.receive()):
                if isinstance(order, wire.Register):
                    self._shared.setdefault(order.launch.key, SharedServer(order.launch)).users.add(user)
                elif isinstance(order, wire.Leave):
                    farewell = order.id
                elif isinstance(order, wire.Release):
                    await self._release(user)
                elif isinstance(order, wire.Cancel):
                    if order.id in tasks:
                        tasks[order.id].cancel()
                else:
                    tasks = {number: task for number, task in tasks.items() if not task.done()}
                    tasks[order.id] = asyncio.create_task(self._reply(order, user))
        for task in tasks.values():
            task.cancel()
        await self._release(user)
        self._users.discard(user)
        if farewell:
            user.send(wire.Reply(farewell, 0 if self._users else os.getpid()))
        user.close()
        if not self._users:
            self._finish()

    async def _release(self, user: object) -> None:
        for shared in self._shared.values():
            shared.users.discard(user)
        unused = [self._shared.pop(key) for key, shared in list(self._shared.items()) if not shared.users]
        await asyncio.gather(*(shared.stop() for shared in unused))

    async def _reply(self, order: Question | wire.Status | wire.Restart, user: Channel[wire.Order]) -> None:
        try:
            user.send(wire.Reply(order.id, await self._carry_out(order, user)))
        except Exception as error:
            if not isinstance(error, WorkbenchError):
                log.exception("A language server request failed")
            user.send(wire.Reply(order.id, None, encodable(explain(error)), isinstance(error, Declined)))

    async def _carry_out(self, order: Question | wire.Status | wire.Restart, user: object) -> Any:
        if isinstance(order, wire.Status):
            return [state for shared in self._shared.values() if (state := shared.describe())]
        if isinstance(order, wire.Restart):
            return await asyncio.gather(
                *(each.stop() for each in self._shared.values() if user in each.users)
            )
        return await self._shared[order.key].answer(order)


def main() -> None:
    os.chdir("/")
    start_logging()
    # It warns of every notification that we have no use for.
    logging.getLogger("pygls").setLevel(logging.ERROR)
    # Each server gets the environment of the workbench that asked for it, not that of the first one.
    for name in set(os.environ) - {"PATH", "HOME", "TMPDIR"}:
        del os.environ[name]
    asyncio.run(Broker(sys.argv[1]).run(socket.socket(fileno=0)))


if __name__ == "__main__":
    main()
    # Unloading the protocol's thousand classes would only keep a quitting workbench waiting.
    os._exit(0)
