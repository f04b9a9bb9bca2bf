"""What a probe and a recording add to a project's own test command, as whole `run` calls taken in turn.

python -m benchmarks.watching DIR "pytest -q" --probe src/a.py:12:total --beside "coverage run -m pytest -q"
"""

import argparse
import asyncio
import re
import resource
import time
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.tool_calls import tools_in

OUTCOME = re.compile(r"\d+ (?:passed|failed|skipped|xfailed|xpassed|errors?)\b")


def processor_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in usages)


async def main(options: argparse.Namespace) -> None:
    ways: dict[str, dict[str, Any]] = {"plain": {"command": options.command}}
    if options.probe:
        path, line, expr = options.probe.split(":", 2)
        ways["probe"] = ways["plain"] | {
            "probes": [{"path": path, "line": int(line), "label": "p", "expr": expr}]
        }
    if not options.no_record:
        ways["record"] = ways["plain"] | {"record": True}
    ways |= {command: {"command": command} for command in options.beside}
    taken: dict[str, list[tuple[float, float]]] = {name: [] for name in ways}
    outcomes: dict[str, set[str]] = {name: set() for name in ways}
    async with tools_in(options.folder.resolve()) as tools:

        async def panes_closed() -> None:
            # A child's processor time counts only once it has been waited for.
            while any(pane.alive for pane in tools.bench.panes.all.values()):
                await asyncio.sleep(0.01)

        await tools.call("run", ways["plain"] | {"timeout_s": 600})
        await panes_closed()
        for _ in range(options.rounds):
            for name, arguments in ways.items():
                began, used = time.perf_counter(), processor_seconds()
                text = (await tools.call("run", arguments | {"timeout_s": 600})).text
                waited = time.perf_counter() - began
                await panes_closed()
                taken[name].append((waited, processor_seconds() - used))
                output, _, digest = text.partition("\nRecorded run-")
                summary = [line for line in output.splitlines() if OUTCOME.search(line)][-1:]
                events = re.findall(r"[\d,]+ new events?", output)
                outcomes[name].add(
                    ", ".join(
                        [
                            *OUTCOME.findall("".join(summary)),
                            *events,
                            *re.findall(r"[\d,]+ calls", digest)[:1],
                        ]
                    )
                )
    plain_time, plain_processor = map(median, zip(*taken["plain"], strict=True))
    for name, rounds in taken.items():
        waited, used = map(median, zip(*rounds, strict=True))
        print(
            f"{waited:7.1f} s {waited / plain_time:6.2f}×, processor {used / plain_processor:6.2f}×  "
            f"{name[:40]}: {' or '.join(sorted(outcomes[name]))}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("command")
    parser.add_argument("--probe", metavar="PATH:LINE:EXPR")
    parser.add_argument("--beside", action="append", default=[], metavar="COMMAND")
    parser.add_argument("--no-record", action="store_true")
    parser.add_argument("--rounds", type=int, default=3)
    asyncio.run(main(parser.parse_args()))
