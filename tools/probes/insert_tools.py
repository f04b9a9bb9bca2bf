"""`debug_shim` and `debug_probe`."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from workbench.core.bench import Bench
from workbench.core.plaintext import count
from workbench.core.tool import READ, Arguments, Call, Result, Tier, Tool, write_access
from workbench.core.views import CodeView, View
from workbench.tools.probes.inserting.folding import folded

if TYPE_CHECKING:
    from workbench.tools.probes.inserting.insertion import Insertion


class ShimArguments(Arguments):
    lang: str = Field(description="js ts python bash go rust java csharp dart kotlin swift c")


class ProbeArguments(Arguments):
    path: str
    line: int
    label: str = Field(min_length=1, max_length=200)
    expr: str = Field(min_length=1, max_length=2000)


async def debug_shim(arguments: ShimArguments, call: Call) -> Result:
    from workbench.tools.probes.languages import named

    language = named(arguments.lang)
    source = language.shim_source()
    return Result(source, language.shim, (CodeView(source, language.shim),))


async def _plan(arguments: ProbeArguments, bench: Bench) -> "Insertion":
    def plan() -> "Insertion":
        from workbench.tools.probes.inserting.insertion import plan_probe

        path = bench.roots.resolve(arguments.path)
        return plan_probe(path, bench.roots.show(path), arguments.line, arguments.label, arguments.expr)

    return await asyncio.to_thread(plan)


async def _preview(arguments: ProbeArguments, call: Call) -> Sequence[View]:
    diff = call.bench.writer.preview((await _plan(arguments, call.bench)).changes)
    return (folded(diff, arguments.label, arguments.expr),)


async def debug_probe(arguments: ProbeArguments, call: Call) -> Result:
    from workbench.tools.probes.inserting.inventory import InsertedProbes

    bench = call.bench
    insertion = await _plan(arguments, bench)
    written = await bench.writer.apply(insertion.changes, observed=False)
    probed, *companions = (change.path for change in insertion.changes)
    await bench.service(InsertedProbes).recount(probed)
    facts = [f"Added the probe at {bench.roots.show(probed)}:{insertion.line}."]
    if insertion.before_line != arguments.line:
        facts.append(
            f"None can stand at line {arguments.line}, so it moved to before line {insertion.before_line}."
        )
    if insertion.added_lines:
        facts.append(f"Lines below it are now {count(insertion.added_lines, 'line')} further down.")
    facts += [f"Added {bench.roots.show(path)}, which the build must include." for path in companions]
    return Result(" ".join(facts), written.summary, (folded(written.diff, arguments.label, arguments.expr),))


DEBUG_SHIM = Tool(
    "debug_shim",
    "Source of the blyckDbg and blyckAssert helpers, for writing probes by hand.",
    ShimArguments,
    debug_shim,
    READ,
    subject=lambda arguments: arguments.lang,
    served=True,
)
DEBUG_PROBE = Tool(
    "debug_probe",
    "Edit in a removable probe that reports expr just before the line runs: for Go, Rust, Java, C, Dart, "
    "bash, or remote or lasting JS and Python (else use run's probes). It shifts lines, so work bottom up.",
    ProbeArguments,
    debug_probe,
    lambda arguments, bench: write_access(bench, [bench.roots.resolve(arguments.path)]),
    subject=lambda arguments: f"{arguments.path}:{arguments.line} {arguments.expr}",
    preview=_preview,
    tiers=(Tier.WRITE, Tier.EXEC),
    served=True,
)
