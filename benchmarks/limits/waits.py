"""Waits that run out, and what is dropped for its age or size."""

import asyncio
import fcntl
import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

from benchmarks.limits.inputs import files
from benchmarks.limits.scene import Scene
from benchmarks.limits.servers import mcp_server
from benchmarks.limits.tools import Case, call
from benchmarks.limits.turns import Turn, configured, headless, running
from benchmarks.rig import private_home
from benchmarks.tool_calls import tools_in
from tests.support.model import Scripted, blocks_of, say, use
from workbench.core.checkpoints.entries import Reverted
from workbench.core.checkpoints.reversal import plan_undo
from workbench.core.config.locations import cache_dir, state_dir
from workbench.core.errors import WorkbenchError

SLOW_LISTER = """
import json, pathlib, sys, time
names = ["early"]
for request in map(json.loads, sys.stdin):
    answer = {"error": {"code": -32601, "message": "Unknown method"}}
    if request["method"] == "initialize":
        about = {"protocolVersion": "2024-11-05", "serverInfo": {"name": "slow", "version": "1"}}
        answer = {"result": about | {"capabilities": {"tools": {}}}}
    elif request["method"] == "tools/list":
        if not names:
            pathlib.Path("asked").touch()
            time.sleep(9)
        tool = {"name": names.pop() if names else "late", "inputSchema": {"type": "object"}}
        answer = {"result": {"tools": [tool]}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer), flush=True)
"""


def once_asked_again(request: dict[str, Any]) -> Scripted:
    if not os.path.exists("asked"):
        return say(use("run", command="sleep 1"))
    names = [each["name"] for each in request["tools"] if each["name"].startswith("mcp__")]
    return say(f"Sent after {time.time() - os.path.getmtime('asked'):.0f} s with {names}.")


def measured_history(request: dict[str, Any]) -> Scripted:
    history = blocks_of(request["messages"][0])[0]["text"]
    start, _, end = history.partition("the middle is left out")
    longest = max(map(len, re.findall(r"(?s)```\n(\[many/.*?)\n```", end)))
    ends = "many/f0.txt" in start and "many/f299.txt" in end and "many/f100.txt" not in history
    return say(f"{round(len(history), -3):,} characters, {round(longest, -1):,} a result, only ends: {ends}")


async def slow_description() -> str:
    """A reply may take a quarter of the window, so each request shows which window was assumed."""
    asked: list[float] = []
    with private_home() as (_, model):

        class SlowAtFirst(model.server.RequestHandlerClass):
            def do_GET(self) -> None:
                asked.append(time.monotonic())
                time.sleep(4 if len(asked) == 1 else 0)
                super().do_GET()

        model.server.RequestHandlerClass = SlowAtFirst
        model.server.model_info = {"max_input_tokens": 100_000}
        model.script(*running("sleep 50"), *running("sleep 11"))
        await headless("all", "go")
    return f"Asked {len(asked)} times. Replies of {[each['max_tokens'] for each in model.requests]}"


async def unused_folders() -> str:
    with private_home() as (_, model):
        caches, profiles = cache_dir("baselines"), state_dir("browser")
        for parent, days in ((caches, 29), (caches, 31), (profiles, 89), (profiles, 91)):
            (folder := parent / f"aged-{days}").mkdir()
            (folder / "a").touch()
            for path in (folder / "a", folder):
                os.utime(path, (time.time() - days * 86_400,) * 2)
        model.script(*running("sleep 1"))
        await headless("all", "go")
        return f"Left: {[each.name for parent in (caches, profiles) for each in parent.glob('aged-*')]}"


def linked(content: bytes, times: int) -> None:
    """Hard links, so that much to read takes little disk."""
    Path("many").mkdir()
    Path("many/0.txt").write_bytes(content)
    for number in range(1, times):
        os.link("many/0.txt", f"many/{number}.txt")


def ignored_terabyte() -> None:
    Path(".ignore").write_text("many/\n")
    linked(b"@BLYC K@\n" * 4_000_000, 30_000)


def legacy_files() -> None:
    linked(("needle, иголка\n" + "Съешь ещё этих мягких французских булок.\n" * 9000).encode("cp1251"), 4000)


async def silent_git() -> str:
    """Git answers in the first turn, and hangs in the second."""
    git = shutil.which("git")
    subprocess.run("git init -q; git -c user.name=a -c user.email=a@b commit -qm a --allow-empty", shell=True)
    Path(".git/bin").mkdir()
    Path(".git/bin/git").write_text(f'#!/bin/sh\ncase "$*" in *HEAD) exec sleep 99;; esac\nexec {git} "$@"')
    os.environ["PATH"] = f"{Path.cwd()}/.git/bin:{os.environ['PATH']}"
    said = []
    async with tools_in(Path.cwd()) as tools:
        checkpoints = tools.bench.writer.checkpoints
        for turn in (1, 2):
            checkpoints.begin_turn(turn)
            start = time.monotonic()
            await tools.call("write", {"path": f"a{turn}", "content": "x"})
            (head,) = checkpoints.history().heads(turn).values()
            written = Path(f"a{turn}").read_text()
            said.append(f"Wrote {written} in {time.monotonic() - start:.0f} s at HEAD '{head[:7]}'.")
            Path(".git/bin/git").chmod(0o755)
    return " ".join(said)


async def later_edits() -> str:
    """A command changes each file's first line, and then the person changes its last."""
    lines = "A\n" + "-\n" * 20 + "Y\n"
    contents = {"binary": b"\0\n" + lines.encode(), "plain": lines.encode(), "wide": lines.encode("utf-16")}
    for name, content in contents.items():
        Path(name).write_bytes(content)
    said = []
    async with tools_in(Path.cwd()) as tools:
        writer, roots = tools.bench.writer, tools.bench.roots
        writer.checkpoints.begin_turn(1)
        await tools.call("run", {"command": "LC_ALL=C sed -i s/A/B/ binary plain wide"})
        for item in (plan := plan_undo(writer.checkpoints, roots, 1)).items:
            try:
                plan.without_hunk(item, 0)
            except WorkbenchError as error:
                said.append(f"{item.path.name}: {error}")
            item.path.write_bytes(item.path.read_bytes().replace(b"Y", b"Z"))
        plan = plan_undo(writer.checkpoints, roots, 1)
        await writer.take_back(plan, plan.chosen, Reverted(title="Undo", turn=1, files=()))
    return " ".join([*said, *(re.sub(b"[^A-Z]", b"", Path(name).read_bytes()).decode() for name in contents)])


async def locked_folder() -> str:
    async with tools_in(Path.cwd()) as tools:
        fcntl.flock(os.open(".", os.O_RDONLY), fcntl.LOCK_EX)
        start = time.monotonic()
        result = await asyncio.wait_for(tools.call("write", {"path": "a", "content": "x"}), 60)
        return f"After {time.monotonic() - start:.0f} s, files {os.listdir()}. {result.text}"


READ_ALL = [say(*(use("read", path=f"many/f{n}.txt") for n in range(300))), measured_history]
LONG_FILES = files(300, ".txt", ("word " * 30 + "\n") * 80)
WHOLE = "This file can only be taken back whole."

CASES = (
    Turn(
        "summary: past 150,000 tokens",
        READ_ALL,
        "450,000 characters, 2,000 a result, only ends: True",
        LONG_FILES,
    ),
    Turn(
        "summary: past half the window",
        READ_ALL,
        "300,000 characters, 2,000 a result, only ends: True",
        configured("context_window = 200_000", LONG_FILES),
    ),
    Scene(
        "model: a description that takes 4 s",
        slow_description,
        "Asked 2 times. Replies of [250000, 250000, 25000]",
        configured('model = "claude-sonnet-5-5"\nmax_output_tokens = 500_000'),
        in_child=True,
    ),
    Turn(
        "mcp: a list of tools that takes 9 s",
        [once_asked_again] * 30,
        re.compile(r"Sent after [12] s with \['mcp__own__early'\]"),
        mcp_server(SLOW_LISTER),
    ),
    Case(
        "search: 4,000 files to decode",
        call("search", pattern="needle"),
        re.compile(r"(?s)needle, \ufffd.*No time was left to decode"),
        legacy_files,
    ),
    Case(
        "debug_release_check: 1 TB ignored",
        call("debug_release_check"),
        "not all ignored files of . could be searched in time",
        ignored_terabyte,
    ),
    Scene("undo: a git that hangs", silent_git, re.compile(r"HEAD '\w{7}'. Wrote x in 3[0-2] s at HEAD ''")),
    Scene("undo: later edits, not in lines", later_edits, f"binary: {WHOLE} wide: {WHOLE} BZ AZ BZ"),
    Scene("write: a folder that stays locked", locked_folder, re.compile(r"1[01] s, files \[\].*locked")),
    Scene("caches: unused for months", unused_folders, "Left: ['aged-29', 'aged-89']", in_child=True),
)
