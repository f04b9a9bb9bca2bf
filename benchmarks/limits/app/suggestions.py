"""The editor's next-edit suggestions past their limits."""

import contextlib
import re
import threading
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from benchmarks.limits.app.driver import line_with, opened
from benchmarks.limits.inputs import text
from benchmarks.limits.scene import Scene
from tests.support.model import StrictModel
from tests.support.next_edit import part, rewriting
from tests.support.programs import until


@contextlib.asynccontextmanager
async def suggesting(place: str) -> AsyncIterator[tuple[Any, StrictModel]]:
    async with opened(place) as (screen, model):
        model.otherwise = rewriting()
        await screen.press("ctrl+n")
        await screen.sees("suggestions are on")
        yield screen, model


async def answered(screen: Any, model: StrictModel, *keys: str) -> dict[str, Any]:
    """The request that follows those keys, once its answer has been read."""
    charges = screen.app.session.conversation.charges
    before = len(charges)
    await screen.press(*keys)
    await until(lambda: len(charges) > before)
    await screen.pilot.pause(0)
    return dict(model.requests[-1])


async def wide_region() -> str:
    """The first key leaves 3,000 characters, the second 3,001, and the third takes both away."""
    async with suggesting("a.txt") as (screen, model):
        await answered(screen, model, "y")
        await screen.press("y")
        await screen.pilot.pause(2)
        await answered(screen, model, "backspace", "backspace")
    regions = (part(each, "editable_region").replace("<|cursor|>", "") for each in model.requests)
    return f"Sent regions of {list(map(len, regions))}."


async def large_request() -> str:
    async with suggesting("a.txt:500") as (screen, model):
        request = await answered(screen, model, *["shift+down"] * 100, "y")
    sizes = [len(part(request, name)) for name in ("prefix", "suffix", "edit_history")]
    lines = len(part(request, "editable_region").split("\n"))
    return f"{lines} lines, parts of {sizes}, {request['max_tokens']} tokens."


async def many_definitions() -> str:
    async with suggesting("a.py:6") as (screen, model):
        counts = []
        while len(counts) < 40 and counts[-3:] != [8] * 3:
            context = part(await answered(screen, model, "#"), "additional_context")
            counts.append(len(found := re.split(r"b\.py:\d+\n", context)[1:]))
    return f"At most {max(counts)} definitions of {max(len(each.strip()) for each in found)} characters."


def long_functions() -> None:
    Path("pyproject.toml").touch()
    body = "    print('a long line of this function')\n" * 100
    Path("b.py").write_text("".join(f"def f{number:02}():\n{body}" for number in range(30)))
    calls = ", ".join(f"b.f{number:02}()" for number in range(30))
    Path("a.py").write_text(f"import b\n\n\n\n{calls}\n")


async def stalled_answer() -> str:
    async with suggesting("a.txt") as (screen, model):
        model.script(rewriting("¦", "LATE", break_after=2, resume=threading.Event()))
        await screen.press("y")
        await until(lambda: model.requests)
        start = time.monotonic()
        said = await line_with(screen, "Suggestions paused")
        return f"After {time.monotonic() - start:.0f} s, shown: {'LATE' in screen.text}. {said.strip()}"


async def cut_answer() -> str:
    async with suggesting("a.txt") as (screen, model):
        shown = []
        for reason in ("max_tokens", "end_turn"):
            model.script(rewriting("¦", "LONG", stop_reason=reason))
            await answered(screen, model, "y")
            await screen.pilot.pause(1)
            shown.append("LONG" in screen.text)
    return f"Shown when cut, and when whole: {shown}"


async def many_dismissals() -> str:
    async with suggesting("a.txt:1:2") as (screen, model):

        async def offer(number: int) -> None:
            model.script(rewriting("¦", f"idea{number}."))
            await answered(screen, model, "y", "backspace")

        for number in range(101):
            await offer(number)
            await screen.sees(f"idea{number}.")
            await screen.press("escape")
        back = []
        for number in (1, 0):
            await offer(number)
            await screen.pilot.pause(1)
            back.append(f"idea{number}." in screen.text)
    return f"The second and the first return: {back}"


SHORT = text("a.txt", "x", 1)

CASES = (
    Scene("suggestions: a wide region", wide_region, "[3000, 2999]", text("a.txt", "x", 2999)),
    Scene(
        "suggestions: a large request",
        large_request,
        "11 lines, parts of [3000, 1500, 1500], 1500 tokens",
        text("a.txt", "word " * 20 + "\n", 1000),
    ),
    Scene("suggestions: 30 long definitions", many_definitions, "8 definitions of 2000", long_functions),
    Scene(
        "suggestions: an answer that stalls",
        stalled_answer,
        re.compile(r"After 1[4-7] s, shown: False.*No answer in 15 s"),
        SHORT,
    ),
    Scene("suggestions: an answer that is cut", cut_answer, "[False, True]", SHORT),
    Scene("suggestions: 101 dismissals", many_dismissals, "[False, True]", SHORT),
)
