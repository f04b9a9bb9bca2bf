"""Answering a query from a bench's own probe buffer."""

from typing import TYPE_CHECKING, Any

from workbench.core.errors import WorkbenchError
from workbench.core.probes.comparison import compare
from workbench.core.probes.digest import digest

if TYPE_CHECKING:
    from workbench.core.bench import Bench


async def answer(bench: "Bench", query: str, arguments: dict[str, Any]) -> Any:
    if query == "read":
        return digest(bench.probes, arguments)
    if query == "diff":
        return await compare(bench.probes, **arguments)
    raise WorkbenchError(f"The open workbench does not know the query {query!r}. Restart it.")
