"""Waiting on a pane until there is something to tell the model, and telling it."""

import asyncio
import time
from collections.abc import Callable
from typing import Literal

from workbench.core.outputs import clip
from workbench.core.plaintext import count
from workbench.core.sandbox.advice import with_advice
from workbench.core.terminal.input_detection import (
    Interest,
    interest_in_terminal,
    looks_like_waiting,
    processor_seconds,
)
from workbench.core.terminal.pane import Pane
from workbench.core.tool import Result
from workbench.core.views import TerminalView, TextView

OUTPUT_LIMIT = 16_000
SURE_AFTER_SECONDS = 0.4
GUESS_AFTER_SECONDS = 2

Outcome = Literal["exited", "input", "matched", "quiet", "timeout"]


async def watch(
    pane: Pane,
    timeout: float,
    *,
    matches: Callable[[str], bool] | None = None,
    quiet: float | None = None,
    guesses: bool = True,
) -> Outcome:
    """Wait for the command to end, ask for input, print a match, or be silent for `quiet` seconds.

    Without `guesses`, only a program that is surely blocked on its input counts as asking.
    """
    started = time.monotonic()
    searched, next_check, used = -1.0, 0.0, -1.0
    while True:
        now = time.monotonic()
        silence = now - max(pane.last_output, started)
        if matches and searched != pane.last_output:
            searched = pane.last_output
            if matches(pane.text(pane.bytes_at_last_input)):
                return "matched"
        # A pattern may be waited for from children that the command left behind.
        if pane.exit_code is not None and not (matches and pane.alive):
            return "exited"
        if silence >= SURE_AFTER_SECONDS and now >= next_check and pane.owner == "agent" and not matches:
            next_check = now + min(1, silence)
            interest = await asyncio.to_thread(interest_in_terminal, pane.pty.pid)
            if interest is Interest.READS:
                return "input"
            before, used = used, await asyncio.to_thread(processor_seconds, pane.pty.pid)
            idle = silence >= GUESS_AFTER_SECONDS and abs(used - before) < 0.03
            if guesses and idle and pane.exit_code is None and _seems_to_wait(pane, interest):
                return "input"
        if quiet is not None and silence >= quiet:
            return "quiet"
        if now - started >= timeout:
            return "timeout"
        # Under a flood, searching after every chunk would cost more than reading it.
        await asyncio.sleep(0.05 if matches else 0.002)
        if pane.exit_code is None or matches:
            await pane.changed(min(0.1, timeout))


def _seems_to_wait(pane: Pane, interest: Interest) -> bool:
    if interest is not Interest.UNKNOWN:
        return interest is Interest.LISTENS
    return looks_like_waiting(pane.pty.fd, pane.text(max(0, pane.transcript.size - 500)).rpartition("\n")[2])


async def report(pane: Pane, state: str = "", *, whole: bool = False) -> Result:
    """What the pane printed since the last report, and how things stand. `state` overrides the latter."""
    pane.runs.flush()
    news = await pane.news() if pane.news else ""
    text = clip(pane.text(0 if whole else pane.reported_bytes).strip("\n"), OUTPUT_LIMIT)
    probes = pane.runs.probe_count - pane.reported_probes
    pane.reported_bytes, pane.reported_probes = pane.transcript.size, pane.runs.probe_count
    facts = [state or ("still running" if pane.exit_code is None else f"exit code {pane.exit_code}")]
    summary = facts[0].replace("exit code", "exit").partition(":")[0]
    if pane.exit_code is not None and (left := await pane.left_behind()):
        facts.append(f"{count(len(left), 'process', 'processes')} left running until you stop the pane")
    facts.append(f"pane {pane.id}")
    if pane.sandbox:
        text = await with_advice(pane.sandbox, text, failed=bool(pane.exit_code))
    facts.append(count(probes, "new probe event") + (" (see debug_read)" if probes and not news else ""))
    return Result(
        f"{text}\n[{'; '.join(facts)}]\n{news}".strip("\n"),
        summary + (f" · {count(probes, 'event')}" if probes else ""),
        (TerminalView(pane.id, text), *([TextView(news)] if news else [])),
        failed=bool(pane.exit_code) and state != "stopped",
    )


WAITING = "waiting for input: answer with terminal send, or use terminal wait or stop"
