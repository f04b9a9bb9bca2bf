"""One MCP server: starting it, holding its session, and keeping its tools up to date."""

import asyncio
import contextlib
import re
from asyncio.subprocess import Process
from importlib import import_module
from typing import TYPE_CHECKING, Any

from workbench.core.bench import Bench
from workbench.core.config.settings import McpServer
from workbench.core.errors import WorkbenchError, explain
from workbench.core.events import Notice
from workbench.core.plaintext import count, one_line
from workbench.tools.mcp.config import LONGEST_MESSAGE, expanded

if TYPE_CHECKING:
    from mcp.client import Client
    from mcp.types import CallToolResult

    from workbench.core.tool import Tool

START_SECONDS = 60
REFRESH_SECONDS = 1
CALL_SECONDS = 600
LEAVE_SECONDS = 0.5
MOST_TOOLS = 500


class Connection:
    def __init__(self, name: str, server: McpServer, bench: Bench, tools: "dict[str, Tool[Any]]") -> None:
        self.name, self.state, self.detail = name, "starting", ""
        self.settled = asyncio.Event()
        self.server, self.folder = server, bench.roots.cwd
        self._bench, self._tools = bench, tools
        self._session: Client | None = None
        self._own: list[str] = []
        self._changed, self._listed = asyncio.Event(), asyncio.Event()
        self._last_words: str | None = None
        self._refusal = ""
        self._malformed: set[str] = set()
        # A program on an older SDK exits or hangs at the newest greeting, so it gets the old one first.
        self._mode = "auto" if server.url else "legacy"
        self.task = asyncio.create_task(self._serve())

    async def _serve(self) -> None:
        try:
            server = expanded(self.server)
            try:
                await self._run(server)
            except Exception as error:
                gave_up = isinstance(error, TimeoutError) or self._last_words is not None
                if self.state != "starting" or self._mode == "auto" or gave_up:
                    raise
                self._mode = "auto"
                await self._run(server)
            reason = "it ended"
        except TimeoutError:
            reason = f"no answer in {START_SECONDS} s"
        except Exception as error:
            reason = self._refusal or (explain(error) if self._last_words is None else "it ended")
        finally:
            was_connected = self.state == "connected"
            self.settled.set()
        self.state = "ended" if was_connected else "failed"
        self.detail = one_line(f"{reason}: {self._last_words}" if self._last_words else reason)
        if was_connected:
            notice = f"The MCP server {self.name} stopped ({self.detail}). The next call starts it again."
        else:
            notice = f"The MCP server {self.name} is not available: {self.detail}"
            self.offer([])
        self._bench.bus.publish(Notice(notice))

    async def _run(self, server: McpServer) -> None:
        # It boots while we import the SDK.
        child = None if server.url else await self._spawn(server)
        try:
            await asyncio.to_thread(import_module, "workbench.tools.mcp.transports")
            while self._last_words is None:
                await self._hold_session(server, child)
        finally:
            had_session, self._session = bool(self._session), None
            if child:
                await asyncio.shield(self._end(child, LEAVE_SECONDS if had_session else 0))

    async def _revive(self) -> None:
        """Start the server again if it has ended, and wait until it is up or has failed."""
        if self._last_words is not None:
            await asyncio.wait([self.task])
        if self.state == "ended":
            self.state, self._last_words = "starting", None
            self.settled.clear()
            self.task = asyncio.create_task(self._serve())
        await self.settled.wait()

    async def _end(self, child: Process, seconds: float) -> None:
        """Give the server a moment to exit now that its input is closed, then end it."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(child.wait(), seconds)
        await self._bench.processes.end(child.pid)

    async def _hold_session(self, server: McpServer, child: Process | None) -> None:
        """Until the server ends, or forgets the session."""
        async with asyncio.timeout(START_SECONDS) as starting, self._client(server, child) as client:
            self._session = client
            listening = asyncio.create_task(self._listen(client))
            try:
                while self._last_words is None and self._session is client:
                    self._changed.clear()
                    await self._list_tools(client)
                    starting.reschedule(None)
                    self._listed.set()
                    self.settled.set()
                    await self._changed.wait()
            finally:
                listening.cancel()

    async def _listen(self, client: "Client") -> None:
        """Since protocol 2026-07-28, only a client that subscribes hears of changed tools."""
        tools = client.server_capabilities.tools
        if tools and tools.list_changed:
            # An older server refuses this, and tells us unasked.
            with contextlib.suppress(Exception):
                async with client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self._changed.set()

    async def refresh(self) -> None:
        """Ask for the tools again, if the server would not say that they changed.

        One on the newest SDK does not tell a client that greeted it the old way.
        """
        tools = self._session.server_capabilities.tools if self._session else None
        if self._mode == "legacy" and tools and not tools.list_changed and self._listed.is_set():
            self._listed.clear()
            self._changed.set()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._listed.wait(), REFRESH_SECONDS)

    async def _call(self, name: str, arguments: dict[str, Any], *, again: bool = True) -> "CallToolResult":
        from mcp.shared.exceptions import MCPError

        await self._revive()
        if not (client := self._session):
            raise WorkbenchError(self.detail)
        try:
            result = await client.call_tool(name, arguments, read_timeout_seconds=CALL_SECONDS)
            await self.refresh()
            return result
        except MCPError as error:
            if self._last_words:
                raise WorkbenchError(f"it ended: {one_line(self._last_words)}") from None
            # A server that was restarted turns the call away unrun, and a new session must begin.
            if not (
                again and self.server.url and re.search("(?i)session (terminated|not found)", str(error))
            ):
                raise
        if self._session is client:
            self._session = None
            self.settled.clear()
            self._changed.set()
        return await self._call(name, arguments, again=False)

    async def _spawn(self, server: McpServer) -> Process:
        if not server.command:
            raise WorkbenchError("it needs a `command` or a `url`")
        argv, folder = [server.command, *server.args], self.folder
        return await self._bench.processes.spawn(argv, cwd=folder, env=server.env, limit=LONGEST_MESSAGE)

    def _client(self, server: McpServer, child: Process | None) -> "Client":
        from mcp.client import Client
        from mcp.types import ToolListChangedNotification

        from workbench.tools.mcp.mending import mended
        from workbench.tools.mcp.transports import over_http, over_stdio

        async def hear(message: object) -> None:
            if isinstance(message, ToolListChangedNotification):
                self._changed.set()

        def ended(last_words: str) -> None:
            self._last_words = last_words
            self._changed.set()

        def refused(reason: str) -> None:
            self._refusal = reason

        def left_out(tool: str) -> None:
            if tool not in self._malformed:
                self._malformed.add(tool)
                name = f"{one_line(tool, 60)} of the MCP server {self.name}"
                self._bench.bus.publish(Notice(f"The tool {name} is malformed, and is left out."))

        transport = over_stdio(child, ended) if child else over_http(server, refused)
        return Client(mended(transport, left_out), message_handler=hear, cache=None, mode=self._mode)

    async def _list_tools(self, client: "Client") -> None:
        from workbench.tools.mcp.remote_tool import guidance_of, remote_tool

        listed, cursor = [], None
        for _ in range(MOST_TOOLS if client.server_capabilities.tools else 0):
            page = await client.list_tools(cursor=cursor)
            listed += page.tools
            if not (cursor := page.next_cursor):
                break
        listed = listed[:MOST_TOOLS]
        guidance = guidance_of(self.name, client.instructions)
        self.offer([remote_tool(self.name, self._call, tool, guidance) for tool in listed])
        names = ", ".join(tool.name for tool in listed)
        self.state, self.detail = "connected", one_line(f"{count(len(listed), 'tool')}: {names}")

    def offer(self, tools: "list[Tool[Any]]") -> None:
        # Those that stay keep their place, since a new order would empty the model service's cache.
        for name in set(self._own) - {tool.name for tool in tools}:
            self._tools.pop(name, None)
        self._own = [tool.name for tool in tools]
        self._tools.update(zip(self._own, tools, strict=True))
