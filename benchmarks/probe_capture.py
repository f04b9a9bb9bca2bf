"""Probe capture with the panel open, against a bare loop that reads the PTY and calls json.loads."""

import asyncio
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from textual.app import App, ComposeResult

from workbench.core.bench import Bench
from workbench.widgets.probes.panel import ProbePanel

PROBES = 400_000
ROUNDS = 5
CHUNK_BYTES = 128 * 1024
PLAIN_LINE = (
    "2026-03-01 12:00:%02d INFO [worker-3] GET /api/items/%d 200 in 12 ms user='sam@example.com' size=512\r\n"
)


def bare_loop(log: Path) -> float:
    ours, theirs = os.openpty()
    start = time.perf_counter()
    child = subprocess.Popen(["cat", log], stdout=theirs)
    seen, rest = 0, b""
    while seen < PROBES:
        *lines, rest = (rest + os.read(ours, 1 << 16)).split(b"\n")
        for line in lines:
            json.loads(line[line.index(b"@BLYCK@") + 8 :])
        seen += len(lines)
    seconds = time.perf_counter() - start
    child.wait()
    os.close(ours)
    os.close(theirs)
    return seconds


async def through_a_pane(bench: Bench, log: Path) -> float:
    before = bench.probes.last_seq
    start = time.perf_counter()
    pane = await bench.panes.run(f"cat {log.name}", log.parent)
    while pane.exit_code is None:
        await asyncio.sleep(0.01)
    seconds = time.perf_counter() - start
    assert bench.probes.last_seq - before == PROBES, "probes were missed"
    await pane.stop()
    return seconds


def plain_megabytes_a_second(bench: Bench) -> float:
    data = "".join(PLAIN_LINE % (number % 60, number) for number in range(500_000)).encode()
    capture = bench.probes.begin_run(source="terminal", pane_id="plain")
    start = time.perf_counter()
    for at in range(0, len(data), CHUNK_BYTES):
        capture.feed(data[at : at + CHUNK_BYTES])
    return len(data) / 1e6 / (time.perf_counter() - start)


async def main(folder: Path) -> None:
    log = folder / "probes.log"
    line = (
        '@BLYCK@ {"label":"after-add","vals":{"qty":%d,"total":23.49},"level":"debug","loc":"cart.js:42"}\n'
    )
    log.write_text("".join(line % number for number in range(PROBES)))
    bench = Bench(folder)

    class Screen(App[None]):
        def compose(self) -> ComposeResult:
            yield ProbePanel(bench)

    try:
        async with Screen().run_test(size=(60, 20)):
            rounds = [(bare_loop(log), await through_a_pane(bench, log)) for _ in range(ROUNDS)]
        plain = statistics.median(plain_megabytes_a_second(bench) for _ in range(ROUNDS))
    finally:
        await bench.aclose()
    bare, ours = (PROBES / statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"bare loop     {bare:9,.0f} probes/s")
    print(f"panel open    {ours:9,.0f} probes/s  ({ours / bare:.2f}x, none missed)")
    print(f"plain output  {plain:9,.0f} MB/s scanned")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        asyncio.run(main(Path(name)))
