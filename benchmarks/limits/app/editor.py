"""The editor past its limits, worked by its keys."""

import re
from functools import partial
from pathlib import Path

from benchmarks.limits.app.driver import command, line_with, open_file, opened
from benchmarks.limits.inputs import files, text
from benchmarks.limits.scene import Scene
from tests.support.programs import until


async def refusal() -> str:
    async with opened() as (screen, _):
        await command(screen, "/open a.py")
        return await line_with(screen, "MB")


async def typing_at_the_end() -> str:
    async with opened("a.py") as (screen, _):
        before = Path("a.py").stat().st_size
        await screen.press("ctrl+end", *"end", "ctrl+s")
        await until(lambda: Path("a.py").stat().st_size != before, 60)
    return f"Saved {Path('a.py').stat().st_size:,} bytes."


async def ten_tabs() -> str:
    """The first has unsaved text, and the second is used again."""
    async with opened("many/f0.txt") as (screen, _):
        await screen.press("x")
        for number in (*range(1, 8), 1, 8, 9):
            await open_file(screen, f"many/f{number}.txt")
        await until(lambda: len(screen.app.editing.pane.texts) <= 8)
        return f"Open: {' '.join(sorted(each.path.stem for each in screen.app.editing.pane.texts))}."


async def undoing_all() -> str:
    async with opened("a.txt:1:2") as (screen, _):
        for key in ("enter", "ctrl+z"):
            for _ in range(101):
                await screen.press(*[key] * 10)
        await screen.press("ctrl+s")
        await until(lambda: Path("a.txt").read_text() != "x", 60)
    return f"{Path('a.txt').read_text().count(chr(10))} steps stay."


async def colours() -> str:
    """Only a syntax tree knows that line 200 is inside a string."""
    async with opened("a.py:200") as (screen, _):
        await screen.sees("200  while inside")
        syntax = screen.app.editing.current.text.syntax
    spans = syntax.colours(range(199, 200))[199]
    return f"Coloured as {'a string' if [span[:2] for span in spans] == [(0, 12)] else 'code'}: {spans}"


def long_string(after: str) -> object:
    return Path("a.py").write_text('"""\n' + "while inside\n" * 400 + f'"""\n{after}')


async def old_command(chores: int) -> str:
    async with opened() as (screen, _):
        for number, line in enumerate(["sh a.py", *["echo >> done"] * chores]):
            await screen.send(f"!{line}")
            await until(lambda count=number + 1: Path("done").stat().st_size == count)
            # A command sent while the shell is busy would get another, with a history of its own.
            await until(lambda: all(pane.runs.free for pane in screen.app.bench.panes.all.values()))
        await open_file(screen, "a.py")
        await screen.press("f9", "f5")
        await until(lambda: "Which command" in screen.text or Path("done").stat().st_size > chores + 1)
        return await line_with(screen, "Which command") if "Which command" in screen.text else "It ran again."


def script() -> None:
    Path("done").touch()
    Path("a.py").write_text("echo >> done\n")


async def many_places() -> str:
    async with opened("a.txt") as (screen, _):
        add = partial(screen.app.bench.probes.add, "p", source="log", session_id="one")
        add({"early": 1}, loc="a.txt:1")
        await screen.sees("◂ early=1")
        for line in range(50_000):
            add({"n": line}, loc=f"other.txt:{line}")
        add({"late": 2}, loc="a.txt:2")
        await screen.sees("◂ late=2")
        remembered = len(screen.app.editing.values._latest)
        return f"{remembered} places remembered. {await line_with(screen, 'early=1')}"


async def long_recording() -> str:
    async with opened("a.txt") as (screen, _):
        for _ in range(210):
            await screen.press("y", "down", "down", "down")
        await command(screen, "/next-edit record a.jsonl")
        return await line_with(screen, "Recorded")


CASES = (
    Scene("editor: a 1 GB file", refusal, "4 MB", text("a.py", "x" * 1000, 1_000_000)),
    Scene("editor: 4,000,001 bytes", refusal, "4 MB", text("a.py", "x", 4_000_001)),
    Scene("editor: 4 MB in 1 line", typing_at_the_end, "4,000,003 bytes", text("a.py", "x", 4_000_000)),
    Scene("editor: 2 million lines", typing_at_the_end, "4,000,003 bytes", text("a.py", "x\n", 2_000_000)),
    Scene("editor: 10 tabs", ten_tabs, "Open: f0 f1 f4 f5 f6 f7 f8 f9.", files(10, ".txt", "")),
    Scene("editor: undoing 1,010 steps", undoing_all, re.compile("^10 steps stay"), text("a.txt", "x", 1)),
    Scene("editor: colours in 0.9 MB", colours, "as a string", partial(long_string, "value = 1\n" * 90_000)),
    Scene(
        "editor: colours in 1.2 MB",
        colours,
        "as code: [Span(0, 5,",
        partial(long_string, "value = 1\n" * 120_000),
    ),
    Scene(
        "editor: colours with a long line",
        colours,
        "as code: [Span(0, 5,",
        partial(long_string, "#" * 10_001),
    ),
    Scene("editor: F5 after 19 chores", partial(old_command, 19), "It ran again", script),
    Scene("editor: F5 after 20 chores", partial(old_command, 20), "Which command should run?", script),
    Scene(
        "editor: 50,000 places", many_places, re.compile(r"^[1-4]?\d{1,3} places"), text("a.txt", "x\n", 2)
    ),
    Scene("editor: recording 210 steps", long_recording, "Recorded 200 steps", text("a.txt", "x\n", 700)),
)
