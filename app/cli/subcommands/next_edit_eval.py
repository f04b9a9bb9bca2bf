"""`workbench next-edit-eval`: how often a model predicts recorded edits exactly."""

import argparse
import asyncio
import statistics
import time
from pathlib import Path

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.events import Spent
from workbench.core.model.prices import dollars
from workbench.core.next_edit.prompt import may_send
from workbench.core.next_edit.recordings import BUNDLED, Case, read_cases
from workbench.core.next_edit.service import NextEditModel
from workbench.core.plaintext import one_line


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="workbench next-edit-eval",
        description="Replay recorded edits against the next-edit model, one request each, and count matches.",
        epilog="To record your own, edit a file in the app and type /next-edit record FILE.",
    )
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="recordings (default: a small built-in set)"
    )
    parser.add_argument("--model", metavar="ID", help="in place of next_edit.model")
    parser.add_argument("--base-url", metavar="URL", help="in place of next_edit.base_url")
    flags = parser.parse_args(argv)
    cases = [case for path in flags.files or [BUNDLED] for case in read_cases(path)]
    chosen = {name: value for name in ("model", "base_url") if (value := getattr(flags, name))}
    asyncio.run(_replay(Bench(Path.cwd(), {"next_edit": chosen}), cases))
    return 0


async def _replay(bench: Bench, cases: list[Case]) -> None:
    model = NextEditModel(bench)
    costs: list[float | None] = []
    bench.bus.subscribe(Spent, lambda spent: costs.append(spent.cost_usd))
    verdicts, seconds = [], []
    try:
        for snapshot, history, expected in cases:
            verdict = "skipped"
            if may_send(snapshot):
                started = time.perf_counter()
                edit = await model.predict(snapshot, history)
                seconds.append(time.perf_counter() - started)
                verdict = (
                    "nothing"
                    if edit is None
                    else "exact"
                    if edit.applied(snapshot.lines) == expected
                    else "other"
                )
            verdicts.append(verdict)
            print(f"{verdict:<8} {one_line(str(snapshot.path))}:{snapshot.cursor[0] + 1}", flush=True)
    finally:
        await model.aclose()
        await bench.aclose()
    if not seconds:
        raise WorkbenchError("Every edit was in a secret file or in lines too long to send.")
    exact, cost = verdicts.count("exact"), None if None in costs else sum(filter(None, costs))
    print(
        f"\n{bench.settings.next_edit.model}: "
        f"{exact} of {len(seconds)} exact matches ({exact / len(seconds):.0%}), "
        f"{verdicts.count('other')} other suggestions, {verdicts.count('nothing')} with none. "
        f"Median {statistics.median(seconds):.2f} s, {dollars(cost)}."
    )
