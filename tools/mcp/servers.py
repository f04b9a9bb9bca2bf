"""The running MCP servers. Each connects in the background, and its tools appear when it has."""

import asyncio
from typing import TYPE_CHECKING, Any

from workbench.core.bench import Bench
from workbench.core.config.settings import McpServer
from workbench.core.errors import WorkbenchError
from workbench.core.events import Notice
from workbench.core.setup.consent import Consent
from workbench.tools.mcp.config import project_servers
from workbench.tools.mcp.connection import Connection

if TYPE_CHECKING:
    from workbench.core.tool import Tool

WAIT_SECONDS = 5


class McpServers:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._connections: dict[str, Connection] = {}
        self._untrusted: list[str] = []
        # Those that an editor asked for.
        self.from_editor: dict[str, McpServer] = {}
        bench.tool_refreshers.append(self._refresh)

    async def _refresh(self) -> None:
        await asyncio.gather(*(each.refresh() for each in self._connections.values()))

    async def start(self, tools: "dict[str, Tool[Any]]", *, wait: bool = False) -> None:
        """Servers add their tools to `tools`. With `wait`, they get a few seconds to do so."""
        bench, folder = self._bench, self._bench.roots.cwd
        try:
            from_project = project_servers(folder)
        except WorkbenchError as error:
            bench.bus.publish(Notice(str(error)))
            from_project = {}
        self._untrusted = []
        if from_project and not await bench.ask_trust(folder, "Its .mcp.json names programs to start."):
            self._untrusted, from_project = list(from_project), {}
        if folder != bench.roots.cwd:
            # The user moved on while being asked, and one folder's commands must not run in another.
            return
        wanted = bench.service(Consent).servers | from_project | bench.settings.mcp.servers | self.from_editor
        await self._close(
            [
                name
                for name, each in self._connections.items()
                if wanted.get(name) != each.server or (each.folder != folder and not each.server.url)
            ]
        )
        for name, server in wanted.items():
            if name not in self._connections:
                self._connections[name] = Connection(name, server, bench, tools)
        if wait and self._connections:
            waits = [asyncio.create_task(each.settled.wait()) for each in self._connections.values()]
            for late in (await asyncio.wait(waits, timeout=WAIT_SECONDS))[1]:
                late.cancel()

    def states(self) -> tuple[tuple[str, str, str], ...]:
        held = [(name, "not started", "the folder is not trusted; see /trust") for name in self._untrusted]
        return (*((each.name, each.state, each.detail) for each in self._connections.values()), *held)

    async def aclose(self) -> None:
        await self._close(list(self._connections))

    async def _close(self, names: list[str]) -> None:
        closing = [self._connections.pop(name) for name in names]
        for connection in closing:
            connection.offer([])
        tasks = [connection.task for connection in closing]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
