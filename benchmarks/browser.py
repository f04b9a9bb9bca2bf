"""10,000 probes from a page to the buffer, beside Playwright alone counting the same console lines.

python -m benchmarks.browser
"""

import asyncio
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.tool_calls import seconds, tools_in
from workbench.tools.browser.chromium import installed
from workbench.tools.browser.driver import start_driver

PROBES = 10_000
ROUNDS = 3
FLOOD = f"for (let i = 0; i < {PROBES}; i++) console.log('@BLYCK@', JSON.stringify({{label: 'n', vals: i}}))"


async def main(folder: Path) -> None:
    async with tools_in(folder) as tools:
        playwright = await start_driver(lambda: None)
        page = await (await playwright.chromium.launch(executable_path=installed(tools.bench))).new_page()
        heard: list[str] = []
        page.context.on("console", lambda said: heard.append(said.text))
        await tools.call("browser", {"action": "open", "url": "about:blank"})
        ours = partial(tools.call, "browser", {"action": "evaluate", "text": FLOOD, "timeout_s": 60})
        rounds = [(await seconds(ours), await seconds(partial(page.evaluate, FLOOD))) for _ in range(ROUNDS)]
        await playwright.stop()
        assert tools.bench.probes.last_seq == len(heard) == PROBES * ROUNDS
    buffer, alone = (median(times) for times in zip(*rounds, strict=True))
    print(f"{PROBES:,} probes {buffer:.2f} s / Playwright alone {alone:.2f} s = {buffer / alone:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch).resolve()))
