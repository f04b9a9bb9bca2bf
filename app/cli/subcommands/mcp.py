"""`workbench mcp`: serve the tools to another agent, over standard input and output."""

import argparse
import asyncio
import signal
import sys
from importlib.metadata import version
from typing import Any

from workbench.app.cli.flags import add_bench_flags, build_bench
from workbench.app.runtime import Runtime
from workbench.core.plaintext import printable
from workbench.core.probes.queries import Queries
from workbench.core.tool import Tier, Tool

INSTRUCTIONS = (
    "See a program run instead of guessing. For Python and Node, give run the project's own command with "
    "record, then ask recording; or give it probes or trace. None of these edits a file. Elsewhere, add a "
    "probe with debug_probe, run, read the values with debug_read, and clean up with debug_strip."
)
# These need an exec approval to look outside the roots, and still change nothing.
ONLY_LOOK = frozenset({"read", "search", "find", "ast_grep", "ast_edit", "debug_release_check"})
ONLY_ADD = frozenset({"debug_probe"})


def _hints(tool: Tool[Any]) -> dict[str, bool]:
    read_only = tool.name in ONLY_LOOK or set(tool.possible_tiers) == {Tier.READ}
    return {"readOnlyHint": read_only, "destructiveHint": not (read_only or tool.name in ONLY_ADD)}


async def _serve(runtime: Runtime) -> None:
    import mcp_types as types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server
    from mcp.shared.exceptions import MCPError

    queries = runtime.bench.service(Queries)
    for warning in await runtime.start():
        print(f"workbench: {printable(warning)}", file=sys.stderr)
    dispatcher = runtime.served_tools()
    queries.share()

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=tool.name,
                    description=tool.description,
                    input_schema=tool.schema(),
                    annotations=types.ToolAnnotations.model_validate(_hints(tool)),
                )
                for tool in dispatcher.offered()
            ]
        )

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in (names := [tool.name for tool in dispatcher.offered()]):
            raise MCPError(
                types.INVALID_PARAMS, f"Unknown tool {params.name!r}. The tools are: {', '.join(names)}."
            )
        await queries.connect()
        result = await dispatcher.call(params.name, params.arguments or {})
        images = [types.ImageContent(data=image.data, mime_type=image.media_type) for image in result.images]
        return types.CallToolResult(
            content=[types.TextContent(text=result.text), *images], is_error=result.is_error
        )

    server: Server[Any] = Server(
        "workbench",
        version=version("workbench"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def _serve_until_stopped(runtime: Runtime) -> None:
    # Gets a signal's number, or 0 when the client has left.
    endings: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, endings.put_nowait, number)
    serving = asyncio.create_task(_serve(runtime))
    serving.add_done_callback(lambda _: endings.put_nowait(0))
    ending = await endings.get()
    await runtime.aclose()
    if ending:
        # The SDK's thread is blocked reading standard input, and an orderly exit would wait for it.
        signal.signal(ending, signal.SIG_DFL)
        signal.raise_signal(ending)
    await serving


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="workbench mcp", description="Serve the tools to another agent over MCP.", allow_abbrev=False
    )
    add_bench_flags(parser)
    # Asking the user is the client's job.
    parser.set_defaults(approval="all")
    asyncio.run(_serve_until_stopped(Runtime(build_bench(parser.parse_args(argv)))))
    return 0
