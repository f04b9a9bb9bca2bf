"""Whole turns that go past a limit, in a `workbench` process that talks to a scripted model."""

import asyncio
import json
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from subprocess import PIPE, STDOUT
from typing import Any, NamedTuple

from benchmarks.limits.inputs import files, text
from benchmarks.rig import private_home
from tests.support.model import Scripted, say, use
from tests.support.programs import WORKBENCH


class Turn(NamedTuple):
    name: str
    steps: Sequence[Scripted]
    # Looked for in what the process printed, and in the last request that it sent.
    expected: str | re.Pattern[str]
    prepare: Callable[[], object] = lambda: None
    approval: str = "all"
    over_acp: bool = False
    prompt: str = "go"

    async def answer(self) -> str:
        with private_home() as (_, model):
            model.script(*self.steps)
            printed = await (_behind_an_editor() if self.over_acp else headless(self.approval, self.prompt))
        return printed + json.dumps(
            [[each.get("tools"), each["system"], each["messages"]] for each in model.requests[-1:]],
            ensure_ascii=False,
        )


async def headless(approval: str, prompt: str) -> str:
    """A file named `stdin` is its input."""
    flags = ("-p", prompt, "--trust", "--approval", approval)
    with open("stdin" if os.path.exists("stdin") else os.devnull) as piped:
        process = await asyncio.create_subprocess_exec(
            WORKBENCH, *flags, stdin=piped, stdout=PIPE, stderr=STDOUT
        )
    return f"{(await process.communicate())[0].decode()}[exit {process.returncode}]"


async def _behind_an_editor() -> str:
    """An editor that offers its unsaved text, and then never sends it."""
    process = await asyncio.create_subprocess_exec(WORKBENCH, "acp", stdin=PIPE, stdout=PIPE, limit=1 << 24)
    assert process.stdin and process.stdout
    write, heard, places = process.stdin.write, process.stdout, [0]

    async def ask(method: str, **params: object) -> Any:
        write(
            json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}).encode() + b"\n"
        )
        while (message := json.loads(await heard.readline())).get("id") != method:
            places.append(len(message["params"].get("update", {}).get("locations") or ()))
        return message["result"]

    await ask("initialize", protocolVersion=1, clientCapabilities={"fs": {"readTextFile": True}})
    session = (await ask("session/new", cwd=os.getcwd(), mcpServers=[]))["sessionId"]
    await ask("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "go"}])
    process.stdin.close()
    await process.wait()
    return f"At most {max(places)} places."


def configured(settings: str, also: Callable[[], object] = lambda: None) -> Callable[[], None]:
    def write() -> None:
        Path(".workbench").mkdir()
        Path(".workbench/config.toml").write_text(settings)
        also()

    return write


def folders(count: int, holding: dict[str, str] | None = None, under: str = "many") -> Callable[[], None]:
    def write() -> None:
        for number in range(count):
            (
                folder := Path(under, str(number // 500), str(number))
                if holding is None
                else Path(under, f"n{number}")
            ).mkdir(parents=True)
            for name, content in (holding or {}).items():
                (folder / name).write_text(content)

    return write


def running(command: str) -> list[Scripted]:
    return [say(use("run", command=command))]


CASES = (
    Turn("model: a 50 MB reply", [say("x" * 50_000_000 + " The end.", piece_length=10_000)], "The end."),
    Turn("model: a reply that never ends", [say("More", stop_reason="max_tokens")] * 9, "keeps breaking off"),
    Turn(
        "model: a service that is always busy",
        [Scripted(status=529, message="Busy", headers={"retry-after": "0.1"})] * 9,
        "8 tries",
    ),
    Turn(
        "model: a history past the window",
        [say(*(use("read", path=f"many/f{n}.txt") for n in range(150)))],
        "Summarised",
        files(150, ".txt", ("word " * 30 + "\n") * 180),
    ),
    Turn("model: 41 steps", [say(use("find", glob=f"{n}")) for n in range(41)], "[exit 3]"),
    Turn("prompt: 1 GB of input", [], "over 2 MB", text("stdin", "x" * 1000, 1_000_000)),
    Turn(
        "prompt: 21 files",
        [],
        "Only the first 20 files",
        files(21, "", "x"),
        prompt=" ".join(f"@many/f{n}" for n in range(21)),
    ),
    Turn("set-up: 500 kB of instructions", [], "[cut; read", text("AGENTS.md", "word\n", 100_000)),
    Turn(
        "set-up: 1 GB of instructions", [], "too large to include", text("AGENTS.md", "x" * 1000, 1_000_000)
    ),
    Turn(
        "set-up: 500 files of instructions",
        [],
        "past 100 files",
        folders(500, {"a.md": "Be brief."}, ".claude/rules"),
    ),
    Turn(
        "set-up: 300 long descriptions",
        [],
        "dddd…",
        folders(300, {"SKILL.md": f"---\ndescription: {'d' * 10_000}\n---\n"}, ".claude/skills"),
    ),
    Turn(
        "set-up: a Stop hook that never agrees",
        [],
        "8 times",
        configured('[[hooks.Stop]]\nhooks = [{ command = "exit 2" }]'),
    ),
    Turn(
        "acp: an editor that is silent",
        [say(use("read", path="a"))],
        "within 10 s",
        text("a", "x", 1),
        over_acp=True,
    ),
    Turn(
        "acp: 5,000 places",
        [say(use("search", pattern="x"))],
        "At most 50 places",
        text("a", "x\n", 5000),
        over_acp=True,
    ),
    Turn(
        "rules: 10,000 nested shells",
        running("eval " * 10_000 + "true"),
        "4 shells",
        configured('permissions.deny = ["Bash(rm *)"]'),
    ),
    Turn(
        "secrets: a 1 GB .env",
        running("echo done"),
        "exit code 0",
        text(".env", "API_TOKEN=" + "x" * 989 + "\n", 1_000_000),
    ),
    Turn(
        "sandbox: a rule over 51,000 folders",
        running("true"),
        "50,000 folders",
        configured('permissions.deny = ["Read(**/*.pem)"]', folders(51_000)),
        "auto",
    ),
    Turn(
        "sandbox: endless output", [say(use("run", command="yes", timeout_s=3))], "timed out", approval="auto"
    ),
    Turn("undo: 300,001 files", running("echo > a"), "300,000", files(300_001, "", "")),
    Turn("undo: a command that makes 5,000 files", running("touch {1..5000}"), "exit code 0"),
)
