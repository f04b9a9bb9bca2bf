"""A workspace's private network, and the ports that join it to the host's loopback."""

import asyncio
import contextlib
import errno
import ipaddress
import socket
import sys
import weakref
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.processes.children import start_detached
from workbench.core.processes.launch import Launch
from workbench.core.sandbox import bubblewrap, holder
from workbench.core.system.tasks import BackgroundTasks

POLL_SECONDS = 0.3
LOOPBACK = ("127.0.0.1", "::1")
_LISTENING = "0A"

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


def listeners(pid: int | str) -> dict[int, str]:
    """The TCP ports that listen in a process's network, each with an address that reaches it."""
    found = {}
    for table in ("tcp6", "tcp"):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/net/{table}") as rows:
            next(rows)
            for row in rows:
                _, local, _, state = row.split()[:4]
                if state != _LISTENING:
                    # The kernel lists the listening sockets first.
                    break
                packed, port = local.split(":")
                words = (int(packed[at : at + 8], 16) for at in range(0, len(packed), 8))
                address = ipaddress.ip_address(b"".join(word.to_bytes(4, sys.byteorder) for word in words))
                loopback = LOOPBACK[0] if address.version == 4 else LOOPBACK[1]
                found[int(port, 16)] = loopback if address.is_unspecified else str(address)
    return found


async def splice(near: Streams, connect: Callable[[], Awaitable[Streams]]) -> None:
    """Copy between a connection and the one that `connect` makes, until both sides are done."""

    async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
        writer.write_eof()

    with contextlib.suppress(OSError, WorkbenchError), contextlib.closing(near[1]):
        far = await connect()
        with contextlib.closing(far[1]):
            await asyncio.gather(copy(near[0], far[1]), copy(far[0], near[1]))


class Holder:
    """Our side of the process in holder.py. Starting it blocks briefly."""

    def __init__(self, tmp: Path) -> None:
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        python = [sys.executable, "-I", "-S", holder.__file__, str(tmp)]
        namespaces = ["--unshare-user", "--unshare-net", "--dev-bind", "/", "/"]
        with theirs:
            launch = Launch([bubblewrap.program("bwrap"), *namespaces, *python], Path("/"))
            self._process = start_detached(launch, theirs.fileno())
        self._socket.settimeout(10)
        try:
            self.pid = int(self._socket.recv(32))
        except (OSError, ValueError):
            self._socket.close()
            raise WorkbenchError("The sandbox's network did not start.") from None

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def remove_later(self, placeholders: Iterable[Path]) -> None:
        for path in placeholders:
            self._socket.send(b"p" + bytes(path))

    def new_socket(self, address: str) -> socket.socket:
        """A socket stays in the network where it was made, whoever then uses it."""
        self._socket.send(b"6" if ":" in address else b"4")
        descriptors = socket.recv_fds(self._socket, 1, 1)[1]
        if not descriptors:
            raise OSError(errno.EAFNOSUPPORT, f"The sandbox cannot use {address}")
        made = socket.socket(fileno=descriptors[0])
        made.set_inheritable(False)
        made.setblocking(False)
        return made

    def close(self) -> None:
        self._socket.close()


class Network:
    def __init__(self, holder: Holder) -> None:
        self.holder = holder
        # From a port inside to the host's port for it, which is the same unless that was taken.
        self.forwarded: dict[int, int] = {}
        # Ports of the host that can be reached from inside.
        self.opened: set[int] = set()
        # Where the workbench itself listens inside.
        self._ours: weakref.WeakSet[socket.socket] = weakref.WeakSet()
        self._servers: dict[int, list[asyncio.Server]] = {}
        self._connections = BackgroundTasks()
        self._updating = asyncio.Lock()
        self._polling = asyncio.create_task(self._poll())

    def own_ports(self) -> dict[int, str]:
        """Where sandboxed programs listen right now."""
        ours = self.opened | {each.getsockname()[1] for each in self._ours if each.fileno() >= 0}
        return {port: address for port, address in listeners(self.holder.pid).items() if port not in ours}

    def listen(self) -> socket.socket:
        """A port for sandboxed programs to reach the workbench on. It is not forwarded."""
        made = self.holder.new_socket(LOOPBACK[0])
        made.bind((LOOPBACK[0], 0))
        made.listen()
        self._ours.add(made)
        return made

    async def dial(self, port: int) -> socket.socket:
        """Connect to a sandboxed program."""
        if (address := self.own_ports().get(port)) is None:
            raise ConnectionRefusedError(errno.ECONNREFUSED, f"Nothing listens on port {port} in the sandbox")
        made = self.holder.new_socket(address)
        try:
            await asyncio.get_running_loop().sock_connect(made, (address, port))
        except BaseException:
            made.close()
            raise
        return made

    async def connect(self, port: int) -> Streams:
        return await asyncio.open_connection(sock=await self.dial(port))

    async def open_host_ports(self, ports: set[int]) -> None:
        """Afterwards exactly these ports of the host's loopback can be reached from inside."""
        async with self._updating:
            for port in self.opened - ports:
                self._stop(port)
            for port in ports - self.opened - self.forwarded.keys():
                # A sandboxed program that already listens there keeps the port.
                if sockets := _bound(port, self.holder.new_socket):
                    self.opened.add(port)
                    await self._serve(port, sockets, _connect_to_host)

    async def update(self) -> None:
        """Forward what has begun to listen, and drop what has stopped."""
        async with self._updating:
            ports = self.own_ports() if self._has_sockets() else {}
            for port in self.forwarded.keys() - ports.keys():
                self._stop(port)
            for port in ports.keys() - self.forwarded.keys():
                if sockets := _bound(port, _host_socket) or _bound(0, _host_socket):
                    self.forwarded[port] = sockets[0].getsockname()[1]
                    await self._serve(port, sockets, self.connect)

    async def _poll(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            with contextlib.suppress(OSError):
                await self.update()

    def _has_sockets(self) -> bool:
        """The counts take microseconds to read, and the table of sockets over ten milliseconds."""
        counts = [Path(f"/proc/{self.holder.pid}/net/{name}") for name in ("sockstat", "sockstat6")]
        rows = [row for path in counts if path.exists() for row in path.read_text().splitlines()]
        return any(row.startswith("TCP") and row.split()[2] != "0" for row in rows)

    async def _serve(
        self, port: int, sockets: list[socket.socket], connect: Callable[[int], Awaitable[Streams]]
    ) -> None:
        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            self._connections.start(splice((reader, writer), lambda: connect(port)))

        self._servers[port] = [await asyncio.start_server(accept, sock=each) for each in sockets]

    def _stop(self, port: int) -> None:
        self.forwarded.pop(port, None)
        self.opened.discard(port)
        for server in self._servers.pop(port):
            server.close()

    def close(self) -> None:
        self._polling.cancel()
        self._connections.cancel()
        for port in list(self._servers):
            self._stop(port)


def _host_socket(address: str) -> socket.socket:
    return socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)


def _bound(port: int, new_socket: Callable[[str], socket.socket]) -> list[socket.socket]:
    """A socket on each loopback address that the network has, or none if the port is taken on either."""
    sockets: list[socket.socket] = []
    for address in LOOPBACK:
        made = None
        try:
            made = new_socket(address)
            made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            made.bind((address, sockets[0].getsockname()[1] if sockets else port))
            sockets.append(made)
        except OSError as error:
            if made:
                made.close()
            if error.errno in (errno.EADDRINUSE, errno.EACCES):
                for each in sockets:
                    each.close()
                return []
    return sockets


async def _connect_to_host(port: int) -> Streams:
    try:
        return await asyncio.open_connection(LOOPBACK[0], port)
    except OSError:
        return await asyncio.open_connection(LOOPBACK[1], port)
