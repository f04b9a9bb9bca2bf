"""Start-up, memory, step time and prompt size, beside a bare Textual app, mistral-vibe and opencode.

A peer that is not on PATH (as `vibe` or `opencode`) is left out.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from statistics import median

from benchmarks.rig import BARE, READY, family, private_home, processor_seconds, report, settle
from tests.support.model import say, use
from tests.support.programs import WORKBENCH
from tests.support.window import Window
from workbench.app.cli.demo.server import Json, Scripted, ScriptedServer

ROUNDS = 5
CLOSE_ROUNDS = 25
STEPS = 20
IDLE_SECONDS = 10
# The least that any program on this SDK does before its first request.
BARE_SDK = """
import gc; gc.disable()
import anthropic
tool = {"name": "read", "input_schema": {"properties": {"path": {}}}}
question = {"role": "user", "content": "go"}
anthropic.Anthropic().messages.create(
    model="m", max_tokens=9, system="s", messages=[question], tools=[tool], stream=True
)
"""
VIBE_CONFIG = """
active_model = "scripted"
enable_telemetry = false
enable_update_checks = false
enable_auto_update = false
enable_connectors = false
[experiments]
enable = false
[[providers]]
name = "loopback"
api_base = "URL"
api_key_env_var = "ANTHROPIC_API_KEY"
api_style = "anthropic"
[[models]]
name = "claude-sonnet-4-5"
provider = "loopback"
alias = "scripted"
"""


class Model:
    """Has the agent read a file `steps` times, and notes when each request came."""

    def __init__(self, project: Path) -> None:
        self.file = project / "notes.txt"
        self.file.write_text("one\ntwo\n")
        self.steps, self.times, self.fixed_bytes = 0, list[float](), 0
        self.url = ScriptedServer(self._answer).url

    def _answer(self, request: Json) -> Scripted:
        tools = {tool["name"]: tool for tool in request.get("tools", ())}
        if not tools:
            return say("A title")
        self.times.append(time.perf_counter())
        self.fixed_bytes = len(json.dumps([request["system"], request["tools"]]).encode())
        if len(self.times) > self.steps:
            return say("All done.")
        argument = "filePath" if "filePath" in tools["read"]["input_schema"]["properties"] else "path"
        # Different files, since opencode stops a model that repeats itself.
        (file := self.file.with_stem(f"notes{len(self.times)}")).write_text("one\ntwo\n")
        return say(use("read", **{argument: str(file)}), piece_length=1000)


def configure(url: str) -> None:
    (vibe := Path.home() / ".vibe").mkdir()
    (vibe / "config.toml").write_text(VIBE_CONFIG.replace("URL", url))
    provider = {"anthropic": {"options": {"baseURL": f"{url}/v1", "apiKey": "dummy"}}}
    config = {
        "provider": provider,
        "model": "anthropic/claude-sonnet-4-5",
        "autoupdate": False,
        "share": "disabled",
    }
    os.environ.update(ANTHROPIC_BASE_URL=url, OPENCODE_CONFIG_CONTENT=json.dumps(config))
    for feature in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"):
        os.environ[f"OPENCODE_DISABLE_{feature}"] = "1"


def screens(project: Path, model: Model) -> None:
    programs = {"workbench": ([WORKBENCH], READY), "bare_Textual": (BARE, READY)}
    if shutil.which("vibe"):
        programs["mistral_vibe"] = (["vibe", "--trust"], "\n>")
    if shutil.which("opencode"):
        programs["opencode"] = (["opencode"], "Ask anything")
    first, memory, idle = defaultdict(list), defaultdict(list), defaultdict(list)
    # The first round only fills caches.
    for number in range(ROUNDS + 1):
        for name, (command, ready) in programs.items():
            # Clearing up after the last program would slow this one's start.
            time.sleep(2)
            with Window(command, project) as window:
                if name == "mistral_vibe":
                    # It shows a splash long before its prompt.
                    painted = window.until(lambda: window.text.strip(), 90)
                    first["mistral_vibe's_splash"] += [(painted - window.started) * 1000] * bool(number)
                first[name] += [(window.sees(ready, timeout=90) - window.started) * 1000] * bool(number)
                if number not in (1, 2, 3):
                    continue
                settle(window)
                if name != "bare_Textual":
                    window.send("hello")
                    window.sees("hello")
                    window.send("\r")
                    window.sees("All done.", timeout=90)
                    settle(window)
                    memory[name].append(
                        sum(each.memory_info().rss for each in family(window.process)) / 2**20
                    )
                if name in ("workbench", "bare_Textual"):
                    before = processor_seconds(window.process)
                    window.pause(IDLE_SECONDS)
                    idle[name].append((processor_seconds(window.process) - before) / IDLE_SECONDS * 100)
    report("First usable screen", "ms", **first)
    report("Memory when idle after one turn, with children", "MiB", **memory)
    report("Processor use when idle", "% of a core", **idle)


def beside_bare_textual(project: Path) -> None:
    """The two are too close for five rounds to tell apart."""
    first = defaultdict(list)
    for _ in range(CLOSE_ROUNDS):
        for name, command in (("workbench", [WORKBENCH]), ("bare_Textual", BARE)):
            with Window(command, project) as window:
                first[name].append((window.sees(READY) - window.started) * 1000)
    report(f"First usable screen, in {CLOSE_ROUNDS} rounds", "ms", **first)


def headless(project: Path, model: Model) -> None:
    programs = {"workbench": [WORKBENCH, "-p", "go"]}
    if shutil.which("opencode"):
        programs["opencode"] = ["opencode", "run", "go"]
    launch, step, size = defaultdict(list), defaultdict(list), defaultdict(list)
    model.steps = STEPS
    programs["bare_SDK"] = [sys.executable, "-c", BARE_SDK]
    for _ in range(CLOSE_ROUNDS):
        for name, command in programs.items():
            model.times, start = [], time.perf_counter()
            environment = os.environ | {"PWD": str(project)}
            subprocess.run(
                command,
                cwd=project,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=True,
            )
            launch[name].append((model.times[0] - start) * 1000)
            if name == "bare_SDK":
                continue
            assert len(model.times) == STEPS + 1, f"{name} made {len(model.times)} requests"
            step[name].append(median(later - earlier for earlier, later in pairwise(model.times)) * 1000)
            size[name].append(model.fixed_bytes / 1000)
    report("Launch to first request", "ms", **launch)
    report("One tool step, from request to request", "ms", **step)
    report("System prompt and tool schemas", "kB", **size)


def main() -> None:
    with private_home() as (project, _):
        model = Model(project)
        configure(model.url)
        screens(project, model)
        beside_bare_textual(project)
        headless(project, model)


if __name__ == "__main__":
    main()
