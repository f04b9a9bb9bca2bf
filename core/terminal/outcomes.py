"""Waiting on a pane until there is something to tell the model, and telling it."""

import asyncio
import time
from collections.abc import Callable
from typing import Literal

from pydantic_core import SchemaError, SchemaValidator, core_schema

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count
from workbench.core.probes.news import take_news
from workbench.core.processes.sessions import GRACE_SECONDS
from workbench.core.sandbox.advice import with_advice
from workbench.core.terminal.cutting import for_model
from workbench.core.terminal.input_detection import (
    Interest,
    interest_in_terminal,
    looks_like_waiting,
    processor_seconds,
)
from workbench.core.terminal.pane import Pane
from workbench.core.tool import Call, Result
from workbench.core.views import TerminalView, TextView

OUTPUT_LIMIT = 16_000
SURE_AFTER_SECONDS = 0.4
GUESS_AFTER_SECONDS = 2
SETTLING_SECONDS = 0.05

Outcome = Literal["exited", "input", "matched", "quiet", "timeout"]


def matcher(pattern: str) -> Callable[[str], bool]:
    """On pydantic's Rust engine, whose time is linear: Python's own could hang the app on one pattern."""
    try:
        regex = SchemaValidator(core_schema.str_schema(pattern=f"(?m){pattern}"))
    except SchemaError as error:
        raise WorkbenchError(
            f"The pattern is no valid regex ({str(error).splitlines()[-1].strip()})."
        ) from None
    return lambda text: pattern in text or regex.isinstance_python(text)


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


async def report(
    pane: Pane, call: Call, state: str = "", *, whole: bool = False, output: str | None = None
) -> Result:
    """What the pane printed since the last report, and how things stand, unless these are given."""
    await _let_others_finish(pane, call)
    if pane.watched:
        await pane.watched.catch_up()
    events = take_news(call, pane.runs.run_id, 2500 if pane.watched and pane.watched.recording else 5000)
    news = "\n".join(events.lines)
    if pane.watched:
        news = f"{news}\n{await pane.watched.news(len(news.encode()))}".strip("\n")
    output = pane.text(0 if whole else pane.reported_bytes) if output is None else output
    text, pane.reported_bytes = for_model(output, OUTPUT_LIMIT), pane.transcript.size
    facts = [state or ("still running" if pane.exit_code is None else f"exit code {pane.exit_code}")]
    summary = facts[0].replace("exit code", "exit").partition(":")[0]
    if pane.watched and pane.watched.recording:
        summary += " · /record opens it"
    if pane.exit_code is not None and (left := await pane.left_behind()):
        facts.append(f"{count(len(left), 'process', 'processes')} left running until you stop the pane")
    if pane.forced:
        facts.append(f"ended by force {GRACE_SECONDS:g} s after SIGTERM, so it may not have tidied up")
    facts += [f"pane {pane.id}", count(events.own, "new probe event")]
    if pane.sandbox:
        text = await with_advice(pane.sandbox, text, failed=bool(pane.exit_code))
    return Result(
        f"{text}\n[{'; '.join(facts)}]\n{news}".strip("\n"),
        summary + (f" · {count(events.own, 'event')}" if events.own else ""),
        (TerminalView(pane.id, text), *([TextView(news)] if news else [])),
        failed=bool(pane.exit_code) and state != "stopped",
    )


def _is_busy(pane: Pane) -> bool:
    return pane.runs.capture is not None and not pane.runs.at_prompt


async def _let_others_finish(pane: Pane, call: Call) -> None:
    """A server may print its crash just after it has answered the request that caused it."""
    others = [each for each in call.bench.panes.all.values() if each is not pane and _is_busy(each)]
    since = time.monotonic()
    while others and time.monotonic() - since < 6 * SETTLING_SECONDS:
        await asyncio.sleep(SETTLING_SECONDS)
        if all(time.monotonic() - each.last_output >= SETTLING_SECONDS for each in others):
            break
    for each in (pane, *others):
        each.runs.flush()


WAITING = "waiting for input: answer with terminal send, or use terminal wait or stop"
