"""An MCP server on the official SDK: over stdio, or on the port and transport given."""

import os
import signal
import sys

from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("sample")


@server.tool()
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


@server.tool(name="env.get")
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(add, name="sum")
    await context.notify_tools_changed()
    return "grown"


@server.tool()
def pid() -> int:
    return os.getpid()


@server.tool()
def die() -> str:
    print("out of cheese", file=sys.stderr, flush=True)
    os._exit(1)


def grow_unasked(*_):
    server.add_tool(add, name="plus")
    open("grown", "w").close()


signal.signal(signal.SIGUSR1, grow_unasked)

if sys.argv[1:]:
    server.run(sys.argv[2], host="127.0.0.1", port=int(sys.argv[1]))
else:
    print("A banner that is no JSON", flush=True)
    server.run()
