"""The one start-up and shutdown of a conversation, for the screen, `-p`, MCP and ACP.

For several conversations at once, give each a `Bench` on the same `Host`, and a `Runtime` of its own.
"""

import threading
from typing import TYPE_CHECKING

from workbench.core.agent.conversation import Conversation
from workbench.core.agent.session import Session
from workbench.core.bench import Bench
from workbench.core.config import settings
from workbench.core.errors import WorkbenchError
from workbench.core.logs import start_logging
from workbench.tools.registry import load_tools, load_tools_gently

if TYPE_CHECKING:
    from workbench.core.agent.dispatcher import Dispatcher


class Runtime:
    def __init__(self, bench: Bench, conversation: Conversation | None = None) -> None:
        self.bench = bench
        self.session = Session(bench, load_tools_gently, conversation)

    async def start(self, *, on_screen: bool = False) -> list[str]:
        """Make the conversation ready for prompts and tool calls. Returns warnings for the person."""
        from workbench.core.probes.relay.frames import APP, SERVER
        from workbench.core.probes.relay.server import Relay
        from workbench.core.setup.consent import Consent
        from workbench.tools.probes.inserting.inventory import InsertedProbes

        start_logging()
        warnings = self.add_configured_roots()
        self.session.attach()
        warnings += await self._recover()
        await self.bench.service(Consent).refresh(ask=False)
        self.bench.service(InsertedProbes).recall()
        await self.bench.service(Relay).start(APP if on_screen else SERVER)
        return warnings

    async def _recover(self) -> list[str]:
        from workbench.core.checkpoints.retention import clean_by_age

        threading.Thread(target=clean_by_age, daemon=True).start()
        recoveries = await self.bench.writer.recover()
        for recovery in recoveries:
            if recovery.conversation == self.bench.writer.checkpoints.store.name:
                self.session.tell(recovery.message)
        return [recovery.message for recovery in recoveries]

    def add_configured_roots(self) -> list[str]:
        """Add the roots that the settings name. Returns a sentence for each that could not be added."""
        roots, named, problems = self.bench.roots, self.bench.settings.workspace, []
        for folders, read_only in (
            (named.additional_directories, False),
            (named.read_only_directories, True),
        ):
            for folder in folders:
                try:
                    if read_only or roots.resolve(folder) not in roots.paths:
                        roots.add(folder, read_only=read_only)
                except WorkbenchError as error:
                    problems.append(f"A root in the settings was left out: {error}")
        return problems

    async def start_project_programs(self, *, wait: bool = False) -> list[str]:
        """Ask what the project's set-up needs agreed, then start the MCP servers. Returns warnings."""
        from workbench.core.setup.consent import Consent

        bench, folder, warnings = self.bench, self.bench.roots.cwd, []
        wanted = settings.needing_trust(folder)
        reasons = [f"Its .workbench/config.toml sets {', '.join(wanted)}."] if wanted else []
        if (folder / ".mcp.json").is_file():
            reasons.append("Its .mcp.json names programs to start.")
        if reasons and not bench.is_trusted(folder) and await bench.ask_trust(folder, " ".join(reasons)):
            warnings = self.add_configured_roots()
        await bench.service(Consent).refresh()
        await self.connect_servers(wait=wait)
        return warnings

    async def connect_servers(self, *, wait: bool = False) -> None:
        """Add the tools of the MCP servers as they come up. With `wait`, give them a few seconds."""
        from workbench.tools.mcp.servers import McpServers

        dispatcher = await self.session.dispatcher()
        await self.bench.service(McpServers).start(dispatcher.tools, wait=wait)

    def served_tools(self) -> "Dispatcher":
        """The tools that another agent may call. No model is loaded for them."""
        from workbench.core.agent.approvals import Approvals
        from workbench.core.agent.dispatcher import Dispatcher

        served = {name: tool for name, tool in load_tools(self.bench).items() if tool.served}
        return Dispatcher(self.bench, served, Approvals(self.bench))

    async def aclose(self) -> None:
        try:
            await self.session.aclose()
        finally:
            await self.bench.aclose()
