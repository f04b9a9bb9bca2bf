"""Answering a query from a bench's own probe buffer."""

import asyncio
from typing import TYPE_CHECKING, Any

from workbench.core.errors import WorkbenchError
from workbench.core.probes.comparison import compare
from workbench.core.probes.digest import digest

if TYPE_CHECKING:
    from workbench.core.bench import Bench


async def _diff(bench: "Bench", a: str | None = None, b: str | None = None) -> str:
    """Two recordings are compared step by step, and any other two runs by their events."""
    from workbench.core.recording import comparison
    from workbench.core.watch.runs import Watches

    watches = bench.service(Watches)
    runs = sorted({*bench.probes.kept_runs, *watches.recordings} - {a, b}, key=bench.probes.started_at)
    second = b or (runs.pop() if runs else "")
    first = a or (runs.pop() if runs else "")
    if first in watches.recordings and second in watches.recordings:
        return await asyncio.to_thread(
            comparison.compare, await watches.recording(first), await watches.recording(second)
        )
    return await compare(bench.probes, a, b)


async def _recording(bench: "Bench", run: str | None = None, **question: Any) -> list[str]:
    from workbench.core.recording import questions
    from workbench.core.watch.runs import Watches

    recording = await bench.service(Watches).recording(run)
    return await asyncio.to_thread(questions.answer, recording, questions.Question(**question))


def is_of_own_recordings(bench: "Bench", query: str, arguments: dict[str, Any]) -> bool:
    """Recordings stay with the bench that made them, while its events go on to the app."""
    from workbench.core.watch.runs import Watches

    own = bench.service(Watches).recordings
    keys = {"recording": ["run"], "diff": ["a", "b"]}.get(query, [])
    return len(own) >= len(keys) > 0 and all(arguments[key] in own for key in keys if key in arguments)


async def answer(bench: "Bench", query: str, arguments: dict[str, Any]) -> Any:
    if query == "read":
        return digest(bench.probes, arguments)
    if query == "recording":
        return await _recording(bench, **arguments)
    if query == "diff":
        return await _diff(bench, **arguments)
    raise WorkbenchError(f"The open workbench does not know the query {query!r}. Restart it.")
