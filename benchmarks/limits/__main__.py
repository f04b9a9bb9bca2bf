"""Goes past the limits of docs/limits.md under a cap on memory: `python -m benchmarks.limits [WORDS]`.

Each case runs in a process of its own, whose cap its children inherit, Chromium too.
It exits 1 on a wrong answer.
"""

import asyncio
import multiprocessing
import os
import re
import resource
import sys
import tempfile
import time

from benchmarks.limits import browser, counts, desktop, evidence, servers, tools, turns, waits, web
from benchmarks.limits.app import editor, prompt, suggestions
from benchmarks.limits.scene import Scene
from workbench.core.plaintext import one_line

CAP_BYTES = 1 << 30
GROUPS = (tools, counts, turns, servers, waits, evidence, web, browser, desktop, prompt, editor, suggestions)


def attempt(case: tools.Case | turns.Turn | Scene) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
    start = time.perf_counter()
    text = asyncio.run(case.answer())
    seconds = time.perf_counter() - start
    match = re.search(re.escape(case.expected) if isinstance(case.expected, str) else case.expected, text)
    found = match.start() if match else -1
    in_child = isinstance(case, turns.Turn) or (isinstance(case, Scene) and case.in_child)
    workbench = resource.RUSAGE_CHILDREN if in_child else resource.RUSAGE_SELF
    peak = resource.getrusage(workbench).ru_maxrss >> 10
    shown = one_line(text[max(found - 60, 0) :], 160) if found >= 0 else f"{text[:600]} … {text[-600:]}"
    print(
        f"{'FAIL' if found < 0 else 'ok  '} {case.name:<40}{seconds:6.1f} s {peak:4} MiB  {shown}", flush=True
    )
    sys.exit(found < 0)


def main(wanted: str = "") -> int:
    failures, fork = 0, multiprocessing.get_context("fork")
    cases = [case for group in GROUPS for case in group.CASES if wanted in case.name]
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            for step in (fork.Process(target=case.prepare), fork.Process(target=attempt, args=(case,))):
                step.start()
                step.join()
                failures += bool(step.exitcode)
    print(f"{failures} of {len(cases)} failed")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
