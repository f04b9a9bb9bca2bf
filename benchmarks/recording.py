"""Questions on a recording of five million steps, and the speed of a hot function that holds a probe.

python -m benchmarks.recording
"""

import asyncio
import re
import resource
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.tool_calls import tools_in
from workbench.core.watch.runs import Watches

LEDGER = """\
def fee(amount):
    try:
        return 100 // amount
    except ZeroDivisionError:
        return 0

def post(balance, amount):
    charged = fee(amount)
    balance += amount - charged
    return balance

def close(balance):
    return balance

def main():
    balance = 0
    for day in range(715_000):
        amount = day % 1000
        balance = post(balance, amount)
    total = close(balance)
    assert total < 0

main()
"""
QUESTIONS: list[dict[str, Any]] = [
    {"action": "tree"},
    {"action": "tree", "call": 2},
    {"action": "call", "call": 1},
    {"action": "call", "call": 2},
    {"action": "call", "call": 2, "start": 1_500_000},
    {"action": "call", "call": 1_000_001},
    {"action": "find", "name": "close"},
    {"action": "find", "name": "fee", "start": 3000},
    {"action": "find", "path": "ledger.py", "line": 5},
    {"action": "origin", "call": 2, "name": "total"},
    {"action": "origin", "call": 1_000_001, "name": "balance"},
    {"action": "exceptions"},
]
# Each prints the seconds that its loop took. The probe's line, the fifth, runs once.
HOT = {
    "python3 hot.py": (
        "import time\ndef hot(total=0):\n    for n in range(10_000_000):\n        if n == 5:\n"
        "            total += 1\n        total += n\n"
        "began = time.process_time()\nhot()\nprint('took', time.process_time() - began)"
    ),
    "node hot.js": (
        "function hot(total = 0) {\n  const began = process.cpuUsage();\n  for (let n = 0; n < 3e8; n++) {\n"
        "    if (n === 5)\n      total += 1;\n    total += n;\n  }\n"
        "  console.log('took', process.cpuUsage(began).user / 1e6, total);\n}\nhot();"
    ),
}


async def main(folder: Path) -> None:
    (folder / "ledger.py").write_text(LEDGER)
    async with tools_in(folder) as tools:
        began = time.perf_counter()
        await tools.call("run", {"command": "python3 ledger.py", "record": True, "timeout_s": 600})
        store = (await tools.bench.service(Watches).recording(None)).store
        print(f"recorded and digested in {time.perf_counter() - began:.1f} s: {store.size() >> 20} MiB")
        for question in QUESTIONS:
            began, used = time.perf_counter(), time.process_time()
            result = await tools.call("recording", question)
            assert not result.is_error, result.text
            waited = time.perf_counter() - began
            print(f"{waited:6.2f} s (processor {time.process_time() - used:.2f})  {question}")
        steps = sum(len(re.findall(rb"\n[srhx]", data)) for _, data in store.streams[0].chunks())
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        print(f"{steps:,} steps in {store.calls:,} calls; the workbench's peak was {peak} MiB")

        for command, source in HOT.items():
            name = command.split()[1]
            (folder / name).write_text(source)
            probes = [{"path": name, "line": 5, "label": "hot", "expr": "n"}]
            taken: list[list[float]] = [[], []]
            for _ in range(5):
                for times, extra in zip(taken, ({}, {"probes": probes}), strict=True):
                    text = (await tools.call("run", {"command": command, "timeout_s": 600} | extra)).text
                    assert ('"n": 5' in text) == bool(extra), text
                    times.append(float(re.findall(r"took ([\d.]+)", text)[0]))
            print(f"{command}: {median(taken[1]) / median(taken[0]):.2f}× its plain {median(taken[0]):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
