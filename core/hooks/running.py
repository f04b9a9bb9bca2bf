"""Running one hook, and reading its answer."""

import asyncio
import contextlib
import json
from dataclasses import dataclass, field
from typing import Any

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError, explain
from workbench.core.events import Notice
from workbench.core.hooks.config import Hook
from workbench.core.plaintext import encodable, one_line
from workbench.core.processes.launch import Launch
from workbench.core.processes.sessions import family
from workbench.core.sandbox.current import confined

OUTPUT_BYTES = 4_000_000
TEXT_CHARACTERS = 10_000
BLOCKING_EXIT_CODE = 2

_DECISIONS = {
    "block": "deny",
    "approve": "allow",
    "deny": "deny",
    "ask": "ask",
    "allow": "allow",
    "defer": "ask",
}


@dataclass
class Answer:
    # `deny`, `ask`, `allow` or nothing. For an event that is not a tool call, `deny` is a block.
    decision: str = ""
    reason: str = ""
    context: list[str] = field(default_factory=list)
    updated_input: dict[str, Any] | None = None
    # Why the hook ended the turn, if it did.
    halt: str = ""


async def run_hook(bench: Bench, hook: Hook, payload: dict[str, Any]) -> Answer:
    """A hook that fails decides nothing, and the user is told."""
    name = f"The {hook.event} hook `{one_line(hook.line, 60)}`"
    try:
        async with asyncio.timeout(hook.timeout):
            code, output, complaint = await _execute(bench, hook, json.dumps(payload).encode())
    except TimeoutError:
        bench.bus.publish(Notice(f"{name} was stopped after {hook.timeout:g} s. Its `timeout` sets that."))
        return Answer()
    except (WorkbenchError, OSError) as error:
        bench.bus.publish(Notice(f"{name} did not start: {explain(error)}"))
        return Answer()
    given = _json_object(output)
    answer = _read(given or {})
    if message := _text((given or {}).get("systemMessage")):
        bench.bus.publish(Notice(message))
    if code == BLOCKING_EXIT_CODE:
        reason = answer.reason if answer.decision == "deny" else ""
        answer.decision, answer.reason = "deny", reason or _text(complaint)
    elif given is None and code:
        last_words = one_line(complaint.strip().rpartition("\n")[2])
        bench.bus.publish(Notice(f"{name} failed with exit code {code}. {last_words}".strip()))
    elif given is None and output.strip() and hook.event in ("SessionStart", "UserPromptSubmit"):
        answer.context.append(_text(output))
    if answer.decision == "deny" and not answer.reason:
        answer.reason = f"{name} gave no reason."
    return answer


def _text(value: object) -> str:
    text = encodable(value).strip() if isinstance(value, str) else ""
    return text if len(text) <= TEXT_CHARACTERS else f"{text[:TEXT_CHARACTERS]}\n[cut]"


def _json_object(output: str) -> dict[str, Any] | None:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(given := json.loads(output), dict):
            return given
    return None


def _read(given: dict[str, Any]) -> Answer:
    specific = given.get("hookSpecificOutput")
    specific = specific if isinstance(specific, dict) else {}
    decision = _DECISIONS.get(_text(specific.get("permissionDecision") or given.get("decision")), "")
    answer = Answer(decision, _text(specific.get("permissionDecisionReason") or given.get("reason")))
    if context := _text(specific.get("additionalContext")):
        answer.context.append(context)
    if isinstance(specific.get("updatedInput"), dict):
        answer.updated_input = specific["updatedInput"]
    if given.get("continue") is False:
        answer.halt = _text(given.get("stopReason")) or "It gave no reason."
    return answer


async def _execute(bench: Bench, hook: Hook, data: bytes) -> tuple[int, str, str]:
    folder = hook.project or bench.roots.cwd
    if hook.args is None:
        argv = ["bash", "-c", hook.command]
    else:
        argv = [word.replace("${CLAUDE_PROJECT_DIR}", str(folder)) for word in (hook.command, *hook.args)]
    launch = await confined(Launch(argv, folder, {"CLAUDE_PROJECT_DIR": str(folder)}))
    child = await bench.processes.start(launch)
    assert child.stdin and child.stdout and child.stderr
    outputs = bytearray(), bytearray()
    readers = [
        asyncio.create_task(_drain(*pair)) for pair in zip((child.stdout, child.stderr), outputs, strict=True)
    ]
    try:
        child.stdin.write(data + b"\n")
        child.stdin.close()
        # Its pipes may never close, if it leaves something running in the background.
        while child.returncode is None:
            await asyncio.sleep(0.005)
        await asyncio.wait(readers, timeout=0.2)
        if launch.on_end:
            # A sandbox ends with its command, though its init may be seen for a moment longer.
            await bench.processes.end(child.pid)
        elif not any(await asyncio.to_thread(family, [child.pid])):
            bench.processes.release(child.pid)
    except BaseException:
        await asyncio.shield(bench.processes.end(child.pid))
        raise
    finally:
        for reader in readers:
            reader.cancel()
    return child.returncode, outputs[0].decode(errors="replace"), outputs[1].decode(errors="replace")


async def _drain(stream: asyncio.StreamReader, kept: bytearray) -> None:
    while chunk := await stream.read(1 << 16):
        kept += chunk[: OUTPUT_BYTES - len(kept)]
