"""What the sandbox adds to a command: a whole `run` call of `true`, with and without it, in turn.

python -m benchmarks.sandbox
"""

import asyncio
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.tool_calls import seconds, tools_in

ROUNDS = 60


async def main(folder: Path) -> None:
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    async with tools_in(folder) as tools:

        async def run() -> None:
            result = await tools.call("run", {"command": "true"})
            assert result.summary == "exit 0", result.text

        times: dict[str, list[float]] = {"all": [], "auto": []}
        for _ in range(ROUNDS):
            for mode, taken in times.items():
                tools.bench.change_setting("approval", mode, save=False)
                taken.append(1000 * await seconds(run))
                # The pane closes after the result, which must not count against the next command.
                while any(pane.alive for pane in tools.bench.panes.all.values()):
                    await asyncio.sleep(0.005)
    bare, sandboxed = median(times["all"]), median(times["auto"])
    print(f"bare {bare:.1f} ms, sandboxed {sandboxed:.1f} ms: it adds {sandboxed - bare:.1f} ms")
    least = min(times["auto"]) - min(times["all"])
    print(f"between the fastest of each, which other load disturbs least: {least:.1f} ms")
    print(f"the first sandboxed command, which also starts the network: {times['auto'][0]:.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
