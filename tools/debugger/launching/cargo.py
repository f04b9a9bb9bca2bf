"""From `cargo run` or `cargo test` to the executable that it would start."""

import dataclasses
import json
import os
from collections.abc import Collection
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
TRIAL_SECONDS = 60
_TAKE_A_VALUE = (
    *("-p", "--package", "--bin", "--test", "--example", "--bench", "-F", "--features", "--profile"),
    *("--target", "--target-dir", "--manifest-path", "-j", "--jobs", "--exclude", "--config", "--color"),
)


async def built(bench: Bench, target: Target, files: Collection[Path]) -> Target:
    """`files` are those that hold a breakpoint or a probe."""

    async def run(*argv: str, within: Target = target, seconds: float = BUILD_SECONDS) -> Finished:
        launch = await confined(Launch(argv, within.cwd, within.env))
        return await bench.processes.complete(launch, timeout=seconds)

    async def fails(artifact: dict[str, Any]) -> bool:
        one = _executable(target, artifact, arguments)
        try:
            return bool((await run(one.program, *one.args, within=one, seconds=TRIAL_SECONDS)).code)
        except WorkbenchError:
            return True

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
    if len(found) == 1:
        return _executable(target, found[0], arguments)
    choices = ", ".join(f"`{_flag(each)}`" for each in found)
    too_many = f"The debugger takes one executable, and `{target.command}` has {len(found)}"
    if not found:
        raise WorkbenchError(f"{too_many} to run.")
    if not target.is_test:
        raise WorkbenchError(f"{too_many}. Choose with {choices}.")

    def chosen(artifact: dict[str, Any], why: str) -> Target:
        remark = f"{too_many}. This is `{_flag(artifact)}`, {why}. The choices are {choices}."
        return dataclasses.replace(
            _executable(target, artifact, arguments), remark=f"{target.remark}\n{remark}".strip()
        )

    found.sort(key=_flag)
    for artifact in found:
        if artifact["target"]["kind"] == ["test"] and Path(artifact["target"]["src_path"]).resolve() in files:
            return chosen(artifact, "which holds the breakpoint")
    for artifact in found:
        if await fails(artifact):
            return chosen(artifact, f"the first that failed or took {TRIAL_SECONDS} s in a run of its own")
    raise WorkbenchError(f"{too_many}, all of which pass. Choose with {choices}, or name a test.")


def _executable(target: Target, artifact: dict[str, Any], arguments: list[str]) -> Target:
    package = os.path.dirname(artifact["manifest_path"])
    return dataclasses.replace(
        target,
        kind="native",
        program=artifact["executable"],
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
