"""From `cargo run` or `cargo test` to the executable that it would start."""

import dataclasses
import json
import os
from pathlib import Path
from typing import Any

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.outputs import clip
from workbench.core.processes.children import Finished
from workbench.core.processes.launch import Launch
from workbench.core.sandbox.current import confined
from workbench.tools.debugger.backend import Target

BUILD_SECONDS = 1800
_TAKE_A_VALUE = (
    *("-p", "--package", "--bin", "--test", "--example", "--bench", "-F", "--features", "--profile"),
    *("--target", "--target-dir", "--manifest-path", "-j", "--jobs", "--exclude", "--config", "--color"),
)


async def built(bench: Bench, target: Target) -> Target:
    async def run(*argv: str, cwd: Path = target.cwd) -> Finished:
        launch = await confined(Launch(argv, cwd, target.env))
        return await bench.processes.complete(launch, timeout=BUILD_SECONDS)

    flags, arguments = _split(list(target.args))
    verb = ("test", "--no-run") if target.is_test else ("build",)
    done = await run("cargo", *verb, "--message-format=json-render-diagnostics", *flags)
    if done.code:
        raise WorkbenchError(f"It does not build:\n{clip(done.stderr.decode(errors='replace'), 6000)}")
    messages = (json.loads(line) for line in done.stdout.splitlines() if line.startswith(b"{"))
    found = [
        each for each in messages if each.get("executable") and each["profile"]["test"] == target.is_test
    ]
    if target.is_test and len(found) > 1:
        lists = [await run(each["executable"], *arguments, "--list") for each in found]
        found = [each for each, listed in zip(found, lists, strict=True) if b": test" in listed.stdout]
    if len(found) != 1:
        choices = ", ".join(f"`{_flag(each)}`" for each in found)
        raise WorkbenchError(
            f"The debugger takes one executable, and `{target.command}` has {len(found)}"
            + (f". Choose with {choices}, or name a test." if found else " to run.")
        )
    package = os.path.dirname(found[0]["manifest_path"])
    return dataclasses.replace(
        target,
        kind="native",
        program=found[0]["executable"],
        args=tuple(arguments),
        # Tests run in their package's folder.
        cwd=Path(package) if target.is_test else target.cwd,
        env={"CARGO_MANIFEST_DIR": package, **target.env},
    )


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    """Cargo's own flags, and the words that it hands on."""
    flags: list[str] = []
    arguments: list[str] = []
    while words and (word := words.pop(0)) != "--":
        if word.startswith("-"):
            flags += [word, *([words.pop(0)] if word in _TAKE_A_VALUE and words else [])]
        else:
            arguments.append(word)
    return flags, arguments + words


def _flag(artifact: dict[str, Any]) -> str:
    kind = artifact["target"]["kind"][0]
    if kind in ("bin", "test", "example", "bench"):
        return f"--{kind} {artifact['target']['name']}"
    return f"-p {artifact['target']['name']} --lib"
