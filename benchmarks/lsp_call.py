"""A warm `lsp` call beside the same request sent straight to a second ty, on mypy's source.

python -m benchmarks.lsp_call
"""

import asyncio
import itertools
import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.tool_calls import copy_of_mypy, seconds, tools_in
from workbench.tools.lsp.broker.capabilities import initialize_params
from workbench.tools.lsp.broker.wire import ServerLaunch
from workbench.tools.lsp.service import LanguageServers

ROUNDS = 21
QUESTIONS = (
    ("references", "mypy/types.py", "def get_proper_type(typ: Type | None)", "get_proper_type"),
    ("references", "mypy/subtypes.py", "def is_subtype(", "is_subtype"),
    ("references", "mypy/join.py", "def join_type_list(", "join_type_list"),
    ("definition", "mypy/checker.py", "= get_proper_type(", "get_proper_type"),
    ("hover", "mypy/checker.py", "= get_proper_type(", "get_proper_type"),
)


class BareServer:
    def __init__(self, launch: ServerLaunch) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            launch.server.command,
            cwd=launch.root,
            env=launch.env,
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.DEVNULL,
        )
        self._ids = itertools.count(1)

    def send(self, **message: Any) -> None:
        assert self.process.stdin
        data = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(data), data))
        self.process.stdin.flush()

    async def ask(self, method: str, params: Any) -> Any:
        output = self.process.stdout
        assert output
        self.send(id=next(self._ids), method=method, params=params)
        while True:
            length = int(output.readline().partition(b":")[2])
            while output.readline().strip():
                pass
            message = json.loads(output.read(length))
            if "method" not in message:
                return message["result"]
            if "id" in message:
                self.send(id=message["id"], result=[{} for _ in message["params"].get("items", ())] or None)


async def main(folder: Path) -> None:
    print(f"{copy_of_mypy(folder):,} lines of Python")
    async with tools_in(folder) as tools:
        launch = (await tools.bench.service(LanguageServers).handle_for(folder / "mypy/types.py")).launch
        bare = BareServer(launch)
        try:
            await bare.ask("initialize", initialize_params(launch))
            bare.send(method="initialized", params={})
            for name in {question[1] for question in QUESTIONS}:
                opened = {"uri": (folder / name).as_uri(), "text": (folder / name).read_text()}
                opened_as = opened | {"languageId": "python", "version": 1}
                bare.send(method="textDocument/didOpen", params={"textDocument": opened_as})
                # Open files are quicker to search, so both servers get the same ones.
                await tools.call("lsp", {"action": "symbols", "path": name})
            for action, name, marker, symbol in QUESTIONS:
                lines = (folder / name).read_text().split("\n")
                line = next(number for number, text in enumerate(lines) if marker in text)
                params = {
                    "textDocument": {"uri": (folder / name).as_uri()},
                    "position": {"line": line, "character": lines[line].index(symbol)},
                    "context": {"includeDeclaration": True},
                }
                theirs = partial(bare.ask, f"textDocument/{action}", params)
                ours = partial(
                    tools.call, "lsp", {"action": action, "path": name, "line": line + 1, "symbol": symbol}
                )
                result = await ours()
                assert await theirs() and not result.is_error, result.text
                rounds = [(await seconds(ours), await seconds(theirs)) for _ in range(ROUNDS)]
                tool, server = (median(times) * 1e3 for times in zip(*rounds, strict=True))
                found = result.summary if action == "references" else ""
                print(
                    f"{action:11}{symbol:16}{tool:7.1f} ms /{server:7.1f} ms = {tool / server:5.2f}  {found}"
                )
        finally:
            bare.process.kill()
            bare.process.wait()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch).resolve()))
