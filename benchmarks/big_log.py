"""Reading 50 lines of a 1 GB log: time beside `wc -l`, memory, and the longest stall of the event loop.

python -m benchmarks.big_log
"""

import asyncio
import subprocess
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

from benchmarks.tool_calls import seconds, tools_in

LINES = 10_000_000


async def main(folder: Path) -> None:
    with (folder / "big.log").open("wb") as file:
        file.writelines((b"." * 99 + b"\n") * 10_000 for _ in range(LINES // 10_000))
    counting = partial(subprocess.run, ["wc", "-l", "big.log"], cwd=folder, capture_output=True, check=True)
    scan = await seconds(partial(asyncio.to_thread, counting))
    async with tools_in(folder) as tools:
        await tools.call("read", {"path": "big.log:1"})
        for selector in ("1-50", f"{LINES // 2}+50", "-50"):
            tracemalloc.start()
            reading = asyncio.create_task(tools.call("read", {"path": f"big.log:{selector}"}))
            ticks = []
            while not reading.done():
                ticks.append(await seconds(partial(asyncio.wait, [reading], timeout=0.005)))
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            assert reading.result().summary.startswith("50 "), reading.result().text
            print(
                f":{selector:12}{sum(ticks):5.2f} s = {sum(ticks) / scan:5.2f}× wc -l, "
                f"{peak / 1e6:.1f} MB at most, longest stall {max(ticks) * 1e3:.0f} ms"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
