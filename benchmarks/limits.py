"""Goes past each size limit of the tools, under a cap on memory: `python -m benchmarks.limits [WORDS]`.

Each case runs in a process of its own, whose cap its children inherit. It exits 1 on a wrong answer.
"""

import asyncio
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.limit_cases import CASES, Case
from benchmarks.tool_calls import tools_in
from workbench.core.outputs import RESULT_LIMIT
from workbench.core.plaintext import one_line

CAP_BYTES = 1 << 30


async def answer(case: Case) -> tuple[str, float]:
    async with tools_in(Path.cwd()) as tools:
        start = time.perf_counter()
        results = [await tools.call(name, arguments) for name, arguments in case.calls]
        return results[-1].text, time.perf_counter() - start


def attempt(case: Case) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
    text, seconds = asyncio.run(answer(case))
    held = case.expected in text and len(text) <= RESULT_LIMIT * 1.1
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    shown = text if len(text) < 200 else f"{text[:40]} … {text[-120:]}"
    print(
        f"{'ok  ' if held else 'FAIL'} {case.name:<32}{seconds:6.1f} s {peak:4} MiB  {one_line(shown)}",
        flush=True,
    )
    sys.exit(not held)


def main(wanted: str = "") -> int:
    failures, fork = 0, multiprocessing.get_context("fork")
    for case in (case for case in CASES if wanted in case.name):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            for step in (fork.Process(target=case.prepare), fork.Process(target=attempt, args=(case,))):
                step.start()
                step.join()
                failures += bool(step.exitcode)
    print(f"{failures} failed")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
