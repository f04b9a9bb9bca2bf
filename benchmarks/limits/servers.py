"""MCP servers that say or offer too much."""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.limits.turns import Turn
from tests.support.model import Scripted, say, use

WORDY_SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("wordy", instructions="i" * 10_000_000)
server.add_tool(lambda: 1, name="talk", description="d" * 10_000_000)
server.run()
"""
LARGE_SERVER = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("large")
for number in range(501):
    server.add_tool(lambda: "x" * 40_000_000, name=f"t{number}", structured_output=False)
server.run()
"""


def mcp_server(source: str) -> Callable[[], object]:
    server = {"command": sys.executable, "args": ["-c", source]}
    return lambda: Path(".mcp.json").write_text(json.dumps({"mcpServers": {"own": server}}))


def once_connected(tool: str = "") -> list[Any]:
    """Steps that wait for the server's tools, which a busy machine brings late, and then call that one."""

    def step(request: dict[str, Any]) -> Scripted:
        if not any(each["name"].startswith("mcp__") for each in request["tools"]):
            return say(use("run", command="sleep 2"))
        if tool and "Calling." not in json.dumps(request["messages"]):
            return say("Calling.", use(f"mcp__own__{tool}"))
        return say("Done.")

    return [step] * 30


WORDY, LARGE = mcp_server(WORDY_SERVER), mcp_server(LARGE_SERVER)

CASES = (
    Turn("mcp: 10 MB of instructions", once_connected("talk"), "ii\\n[the rest is cut]", WORDY),
    Turn("mcp: a 10 MB description", once_connected(), "dd\\n[the rest is cut]", WORDY),
    Turn("mcp: a 40 MB answer", once_connected("t0"), "a message of over 32 MiB", LARGE),
    Turn("mcp: 501 tools", once_connected("t500"), re.compile("t499.*no tool named 'mcp__own__t500'"), LARGE),
)
