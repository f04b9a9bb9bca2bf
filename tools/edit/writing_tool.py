"""What the three writing tools share: one plan serves both the approval's diff and the write."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from workbench.core.bench import Bench
from workbench.core.reading.seen import Seen
from workbench.core.tool import A, Access, Call, Result, Tier, Tool, write_access
from workbench.core.views import View
from workbench.core.workspace.changes import ShownDiffs
from workbench.core.workspace.roots import Roots

if TYPE_CHECKING:
    from workbench.tools.edit.revision import Plan


def writing_tool(
    name: str,
    description: str,
    arguments: type[A],
    paths: Callable[[A], Sequence[str]],
    plan: Callable[[A, Roots, Seen], "Plan"],
) -> Tool[A]:
    """`paths` names every file that a call would change. `plan` runs in a thread and writes nothing."""

    def access(given: A, bench: Bench) -> Access:
        return write_access(bench, [bench.roots.resolve(path) for path in paths(given)])

    async def planned(given: A, call: Call) -> "Plan":
        return await asyncio.to_thread(plan, given, call.bench.roots, call.remembered(Seen))

    async def preview(given: A, call: Call) -> Sequence[View]:
        diff = await asyncio.to_thread(call.bench.writer.preview, (await planned(given, call)).changes())
        call.remembered(ShownDiffs)[call.id] = diff
        return [diff]

    async def run(given: A, call: Call) -> Result:
        return await (await planned(given, call)).carry_out(call)

    def subject(given: A) -> str:
        return ", ".join(dict.fromkeys(paths(given)))

    return Tool(name, description, arguments, run, access, subject, preview, (Tier.WRITE, Tier.EXEC))
