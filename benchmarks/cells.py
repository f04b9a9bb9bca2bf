"""A warm empty cell, as a whole `eval` call, beside the same cell in ipykernel.

python -m venv /tmp/ipy && /tmp/ipy/bin/pip install ipykernel
python -m benchmarks.cells /tmp/ipy/bin/python
"""

import asyncio
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.tool_calls import seconds, tools_in

ROUNDS = 300
# Times one cell for each line that it reads, through Jupyter's own client.
JUPYTER = """
import sys, time
from jupyter_client.manager import KernelManager
manager = KernelManager(transport="ipc")
manager.start_kernel()
client = manager.blocking_client()
client.start_channels()
client.wait_for_ready()
for _ in sys.stdin:
    start = time.perf_counter()
    assert client.execute_interactive("pass")["content"]["status"] == "ok"
    print(time.perf_counter() - start, flush=True)
manager.shutdown_kernel(now=True)
"""


async def main(python: str, folder: Path) -> None:
    pipe = subprocess.PIPE
    with subprocess.Popen([python, "-c", JUPYTER], cwd=folder, stdin=pipe, stdout=pipe, text=True) as peer:

        def theirs() -> float:
            assert peer.stdin and peer.stdout
            print(file=peer.stdin, flush=True)
            return float(peer.stdout.readline())

        async with tools_in(folder) as tools:
            for language, code in (("python", "pass"), ("js", ";")):
                ours = partial(tools.call, "eval", {"language": language, "code": code})
                assert not (await ours()).is_error and theirs()
                rounds = [(await seconds(ours), theirs()) for _ in range(ROUNDS)]
                cell, ipykernel = (median(times) * 1e3 for times in zip(*rounds, strict=True))
                print(f"{language:7}{cell:6.2f} ms / ipykernel {ipykernel:5.2f} ms = {cell / ipykernel:.2f}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(sys.argv[1], Path(scratch).resolve()))
