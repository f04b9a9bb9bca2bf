"""Reaching one MCP server, over HTTP or through a child's standard input and output."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Any

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from workbench.core.config.settings import McpServer
from workbench.core.system.network import http_client
from workbench.tools.mcp.config import LONGEST_MESSAGE
from workbench.tools.mcp.mending import parse_line


def _sse_http_client(headers: Any = None, timeout: Any = None, auth: Any = None) -> httpx2.AsyncClient:
    return http_client(headers=headers, timeout=timeout, auth=auth)


@contextlib.asynccontextmanager
async def over_http(server: McpServer, refused: Callable[[str], None]) -> AsyncIterator[Any]:
    async def notice_refusal(response: httpx2.Response) -> None:
        # The SDK words every HTTP failure alike.
        if response.status_code in (401, 403) and response.request.method == "POST":
            refused(f"HTTP {response.status_code}: it wants a valid token in `headers`")

    if server.type == "sse":
        async with sse_client(server.url, server.headers, httpx_client_factory=_sse_http_client) as streams:
            yield streams
        return
    async with (
        http_client(
            headers=server.headers,
            timeout=httpx2.Timeout(10, read=None),
            event_hooks={"response": [notice_refusal]},
        ) as http,
        streamable_http_client(server.url, http_client=http) as streams,
    ):
        yield streams


@contextlib.asynccontextmanager
async def over_stdio(child: asyncio.subprocess.Process, ended: Callable[[str], None]) -> AsyncIterator[Any]:
    """The SDK has a transport like this, but it starts the child itself, out of reach of `Processes`."""
    to_client, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, from_client = anyio.create_memory_object_stream[SessionMessage]()

    async def last_words() -> str:
        tail = b""
        while child.stderr and (chunk := await child.stderr.read(1 << 16)):
            tail = (tail + chunk)[-2000:]
        return tail.decode(errors="replace").strip().rpartition("\n")[2]

    async def read() -> None:
        async with to_client:
            try:
                while child.stdout and (line := await child.stdout.readline()):
                    if message := parse_line(line):
                        await to_client.send(message)
            except ValueError:
                ended(f"it sent a message of over {LONGEST_MESSAGE >> 20} MiB")
                return
            except anyio.BrokenResourceError:
                pass
            await asyncio.wait([complaint], timeout=0.5)
            ended(complaint.result() if complaint.done() else "")

    async def write() -> None:
        with contextlib.suppress(OSError):
            async for each in from_client:
                assert child.stdin
                child.stdin.write(
                    each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n"
                )
                await child.stdin.drain()

    complaint = asyncio.create_task(last_words())
    pumps = [complaint, asyncio.create_task(read()), asyncio.create_task(write())]
    try:
        yield incoming, outgoing
    finally:
        for pump in pumps:
            pump.cancel()
        if child.stdin:
            child.stdin.close()
