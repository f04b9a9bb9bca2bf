"""Launch to first stop beside a minimal DAP client, and the cost of a probe's hit and of a traced call.

python -m benchmarks.debugger
"""

import asyncio
import itertools
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from workbench.core.agent.approvals import Approvals
from workbench.core.agent.dispatcher import Dispatcher
from workbench.core.bench import Bench
from workbench.core.processes.sessions import end_sessions
from workbench.tools.debugger.launching.adapters import Unavailable, known_adapters, locate
from workbench.tools.debugger.tools import TOOLS

ROUNDS = 9
# In each, line 3 is inside `twice`, which runs as often as the first argument says.
SOURCES = {
    "main.py": "import sys\ndef twice(n):\n    return n * 2\n"
    "for i in range(int(sys.argv[1])):\n    twice(i)\n",
    "main.js": "\nfunction twice(n) {\n  return n * 2;\n}\n"
    "for (let i = 0; i < process.argv[2]; i++) twice(i);\n",
    "main.c": "#include <stdlib.h>\nint twice(int n) {\n  return n * 2;\n}\n"
    "int main(int c, char **v) { for (int i = 0; i < atoi(v[1]); i++) twice(i); }\n",
    "go/main.go": 'package main; import ("os"; "strconv")\nfunc twice(n int) int {\n  return n * 2\n}\n'
    "func main() { c, _ := strconv.Atoi(os.Args[1]); for i := 0; i < c; i++ { twice(i) } }\n",
    "go/go.mod": "module example\ngo 1.21\n",
}
# The adapter, the program, its source, and how many hits to time.
CASES = (
    ("debugpy", "main.py", "main.py", 20_000),
    ("node", "main.js", "main.js", 1000),
    ("gdb", "app", "main.c", 300),
    ("lldb-dap", "app", "main.c", 300),
    ("delve", "go", "go/main.go", 300),
)


def bare_launch(adapter: str, executable: str, folder: Path, program: str, source: str) -> float:
    """Seconds from starting the adapter to its `stopped` event, asking for nothing else."""
    launch: dict[str, Any] = {"program": str(folder / program), "args": ["1"], "cwd": str(folder)}
    (folder / "built").unlink(missing_ok=True)
    started = time.perf_counter()
    if adapter == "delve":
        launch |= {"mode": "debug", "output": str(folder / "built")}
        with socket.create_server(("127.0.0.1", 0)) as server:
            argv = [executable, "dap", f"--client-addr=127.0.0.1:{server.getsockname()[1]}"]
            process = subprocess.Popen(argv, cwd=folder / program, start_new_session=True)
            reader = writer = server.accept()[0].makefile("rwb")
    else:
        flags = {"debugpy": ["-m", "debugpy.adapter"], "gdb": ["-q", "-i=dap"]}.get(adapter, [])
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([executable, *flags], start_new_session=True, **pipes)
        reader, writer = process.stdout, process.stdin

    def send(command: str, **arguments: Any) -> None:
        data = json.dumps(
            {"seq": next(numbers), "type": "request", "command": command, "arguments": arguments}
        )
        writer.write(f"Content-Length: {len(data)}\r\n\r\n{data}".encode())
        writer.flush()

    def wait_for(name: str) -> None:
        while True:
            size = int(reader.readline().split(b":")[1])
            reader.readline()
            message = json.loads(reader.read(size))
            if name in (message.get("event"), message.get("command")):
                return

    numbers = itertools.count(1)
    try:
        send("initialize", adapterID=adapter, linesStartAt1=True, columnsStartAt1=True, pathFormat="path")
        wait_for("initialize")
        send("launch", **launch)
        wait_for("initialized")
        send("setBreakpoints", source={"path": str(folder / source)}, breakpoints=[{"line": 3}])
        send("configurationDone")
        wait_for("stopped")
        return time.perf_counter() - started
    finally:
        end_sessions({process.pid: 0})
        process.wait()


async def launch(tools: Dispatcher, expected: str, **arguments: Any) -> float:
    started = time.perf_counter()
    result = await tools.call("debug", {"action": "launch", "timeout_s": 300, **arguments})
    seconds = time.perf_counter() - started
    assert expected in result.text, result.text
    await tools.call("debug", {"action": "stop"})
    return seconds


async def measure(tools: Dispatcher, folder: Path, adapter: str, program: str, source: str, hits: int) -> str:
    executable = await locate(tools.bench, known_adapters(tools.bench)[adapter])
    target = {"adapter": adapter, "program": program}
    place = {"path": source, "line": 3}
    ours, bare = [], []
    for _ in range(ROUNDS + 1):
        ours.append(await launch(tools, "n = 0", **target, args=["1"], breakpoints=[place]))
        if adapter != "node":
            bare.append(await asyncio.to_thread(bare_launch, adapter, executable, folder, program, source))
    line = f"{adapter:9} first stop {median(ours[1:]):.2f} s"
    if bare:
        line += f", minimal client {median(bare[1:]):.2f} s ({median(ours[1:]) / median(bare[1:]):.2f}×)"
    costs: dict[str, Any] = {"probe hit": {"probes": [place | {"label": "n", "expr": "n"}]}}
    if adapter in ("debugpy", "node"):
        costs["traced call"] = {"trace": ["twice"]}
    for name, watch in costs.items():
        events = hits * (2 if "trace" in watch else 1)
        few = await launch(tools, "new event", **target, args=["1"], **watch)
        many = await launch(tools, f"{events:,} new events", **target, args=[str(hits)], **watch)
        line += f"; {name} {(many - few) / hits * 1000:.2f} ms"
    return line


async def main() -> None:
    os.environ["VIRTUAL_ENV"] = sys.prefix
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        (folder / "go").mkdir()
        for file, text in SOURCES.items():
            (folder / file).write_text(text)
        subprocess.run(["cc", "-g", "main.c", "-o", "app"], cwd=folder, check=True)
        bench = Bench(folder, {"approval": "all"})
        tools = Dispatcher(bench, {tool.name: tool for tool in TOOLS}, Approvals(bench))
        try:
            for case in CASES:
                try:
                    print(await measure(tools, folder, *case), flush=True)
                except Unavailable as lack:
                    print(f"{case[0]:9} skipped: {lack}")
        finally:
            await bench.aclose()


if __name__ == "__main__":
    asyncio.run(main())
