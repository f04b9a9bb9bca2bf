"""Giving a turn what its commands change, so that /undo covers them."""

import contextlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any

from workbench.core.bench import Bench
from workbench.core.tool import Access, Tier, Tool

if TYPE_CHECKING:
    from workbench.core.terminal.pane import Pane


@contextlib.asynccontextmanager
async def tracked(bench: Bench, tool: Tool[Any], access: Access, subject: str) -> AsyncIterator[None]:
    """Covers the call, and the programs that it leaves running. A call that runs no code needs no scan."""
    if access.tier is not Tier.EXEC or not tool.runs_code:
        yield
        return
    panes, started = bench.panes.all, list["Pane"]()
    earlier, command = set(panes), access.command or f"{tool.name} {subject}"
    async with bench.writer.tracking(command, lambda: any(pane.exit_code is None for pane in started)):
        try:
            yield
        finally:
            started += [pane for name, pane in panes.items() if name not in earlier and pane.owner == "agent"]
