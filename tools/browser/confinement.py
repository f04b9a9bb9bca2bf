"""Keeps the browser to the sandbox's network: a SOCKS5 proxy that reaches sandboxed programs alone."""

import asyncio
import contextlib
import socket
from urllib.parse import urlsplit

from workbench.core.sandbox.network import LOOPBACK, Streams, listeners, splice
from workbench.core.sandbox.service import Sandbox
from workbench.core.system.tasks import BackgroundTasks

_NO_AUTHENTICATION = b"\x05\x00"
_CONNECTED, _NOT_ALLOWED = (b"\x05%c\x00\x01\x00\x00\x00\x00\x00\x00" % code for code in (0, 2))


def is_loopback(host: str) -> bool:
    return host in (*LOOPBACK, "localhost", "0.0.0.0") or host.endswith(".localhost")


def leads_inside(sandbox: Sandbox, url: str) -> bool:
    """Whether a URL means a sandboxed program: one that listens, or a port that nothing has yet."""
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    except (ValueError, KeyError):
        return False
    if not (sandbox.is_private and parts.scheme in ("http", "https") and is_loopback(parts.hostname or "")):
        return False
    network = sandbox.network
    if network and (port in network.own_ports() or port in network.forwarded.values()):
        return True
    return port not in listeners("self")


class Proxy:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._connections = BackgroundTasks()

    async def start(self) -> list[str]:
        """Gives Chromium's flags."""
        self._server = await asyncio.start_server(self._accept, LOOPBACK[0], 0)
        return [
            f"--proxy-server=socks5://{LOOPBACK[0]}:{self._server.sockets[0].getsockname()[1]}",
            "--proxy-bypass-list=<-loopback>",
            # Name look-ups and WebRTC would go around a proxy.
            f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK[0]}",
            "--webrtc-ip-handling-policy=disable_non_proxied_udp",
            "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
        ]

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections.start(self._serve(reader, writer))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def connect() -> Streams:
            network = self._sandbox.network
            try:
                if network is None or not is_loopback(host):
                    raise ConnectionRefusedError
                inner = {outer: own for own, outer in network.forwarded.items()}
                streams = await network.connect(inner.get(port, port))
            except OSError:
                writer.write(_NOT_ALLOWED)
                raise
            writer.write(_CONNECTED)
            return streams

        with contextlib.suppress(OSError, asyncio.IncompleteReadError), contextlib.closing(writer):
            await reader.readexactly((await reader.readexactly(2))[1])
            writer.write(_NO_AUTHENTICATION)
            host, port = await _destination(reader)
            await splice((reader, writer), connect)

    def close(self) -> None:
        self._server.close()
        self._connections.cancel()


async def _destination(reader: asyncio.StreamReader) -> tuple[str, int]:
    """Reads a request of RFC 1928."""
    kind = (await reader.readexactly(4))[3]
    if kind == 3:
        host = (await reader.readexactly((await reader.readexactly(1))[0])).decode(errors="replace")
    elif kind == 1:
        host = socket.inet_ntop(socket.AF_INET, await reader.readexactly(4))
    else:
        host = socket.inet_ntop(socket.AF_INET6, await reader.readexactly(16))
    return host, int.from_bytes(await reader.readexactly(2))
