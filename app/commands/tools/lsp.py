"""/lsp: the state of each language server that the workspace calls for."""

from __future__ import annotations

import asyncio
from importlib import import_module

from workbench.app.commands.command import Command, CommandUi


async def lsp(app: CommandUi, _: str) -> None:
    status = await asyncio.to_thread(import_module, "workbench.tools.lsp.servers.status")
    if states := await status.server_states(app.bench):
        app.show("Language servers", status.as_table(states))
    else:
        app.say("No file in the workspace has a known language server. Add one in lsp.json.")


COMMANDS = (Command("lsp", "Show the language servers, and how to install missing ones", lsp),)
