"""/help, /init, /tools, /mcp and /quit."""

from __future__ import annotations

from pathlib import Path

from workbench.app.commands.command import Command, CommandUi
from workbench.core.errors import WorkbenchError
from workbench.core.views import TableView


async def show_help(app: CommandUi, argument: str) -> None:
    app.perform("help")


async def quit_app(app: CommandUi, argument: str) -> None:
    app.perform("quit")


async def init(app: CommandUi, wishes: str) -> None:
    brief = Path(__file__).with_name("init.md").read_text(encoding="utf-8")
    await app.send_remark(f"Write an AGENTS.md for this project. {wishes}".strip(), brief)


async def tools(app: CommandUi, argument: str) -> None:
    rows = []
    for tool in (await app.session.dispatcher()).tools.values():
        lack = tool.missing(app.bench) if tool.missing else None
        state = lack or ("off" if tool.enabled and not tool.enabled(app.bench) else "ready")
        rows.append((tool.name, ", ".join(tool.possible_tiers), state))
    app.show("Tools", TableView(("Tool", "Tier", "Here"), tuple(rows)))


async def mcp(app: CommandUi, argument: str) -> None:
    from workbench.tools.mcp.servers import McpServers

    servers = app.bench.service(McpServers)
    if argument == "restart":
        await servers.aclose()
        app.bench.reload_settings()
        await servers.start((await app.session.dispatcher()).tools, wait=True)
    elif argument:
        raise WorkbenchError("Say /mcp to see the servers, or /mcp restart.")
    if rows := servers.states():
        app.show("MCP servers", TableView(("Server", "State", "Detail"), rows))
    else:
        app.say("No MCP servers. Add them under mcp.servers in the settings, or in the project's .mcp.json.")


COMMANDS = (
    Command("help", "Keys and commands", show_help),
    Command("init", "Have the agent write an AGENTS.md for this project", init, "[WISHES]"),
    Command("tools", "Each tool's tier, and whether it can run here", tools),
    Command("mcp", "MCP servers and their tools", mcp, "[restart]", lambda app, typed: ["restart"]),
    Command("quit", "Leave Workbench", quit_app),
)
