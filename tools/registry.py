"""Every built-in tool. A module listed here has a `TOOLS` tuple."""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING, Any

from workbench.core.bench import Bench

if TYPE_CHECKING:
    from workbench.core.tool import Tool

MODULES = (
    "read.tools",
    "search",
    "find",
    "edit.edit_tool",
    "edit.replace_tool",
    "edit.write_tool",
    "run",
    "terminal",
    "recording",
    "probes.tools",
    "debugger.tools",
    "lsp.tools",
    "structural.tools",
    "cells.tools",
    "task",
    "browser.tools",
    "computer.tools",
    "todo",
    "ask",
    "plan",
)


def import_tools() -> "list[Tool[Any]]":
    """Slow the first time, and safe to call from a thread."""
    return [tool for name in MODULES for tool in import_module(f"workbench.tools.{name}").TOOLS]


def load_tools(bench: Bench) -> "dict[str, Tool[Any]]":
    tools = import_tools()
    for tool in tools:
        if tool.attach:
            tool.attach(bench)
    return {tool.name: tool for tool in tools}


async def load_tools_gently(bench: Bench) -> "dict[str, Tool[Any]]":
    """The same, with the imports kept off the event loop."""
    await asyncio.to_thread(import_tools)
    return load_tools(bench)
