"""/lsp: the state of each language server that the workspace calls for."""

from __future__ import annotations

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from workbench.app.commands.command import Command

if TYPE_CHECKING:
    from workbench.app.screen.app import WorkbenchApp


async def lsp(app: WorkbenchApp, _: str) -> None:
    status = await asyncio.to_thread(import_module, "workbench.tools.lsp.servers.status")
    if states := await status.server_states(app.bench):
        app.show("Language servers", status.as_table(states))
    else:
        app.say("No file in the workspace has a known language server. Add one in lsp.json.")


COMMANDS = (Command("lsp", "Show the language servers, and how to install missing ones", lsp),)
