"""What the whole-program benchmarks share: a private home, a scripted model and a way to print figures."""

import contextlib
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil

from tests.support.model import StrictModel, say
from tests.support.programs import WORKBENCH
from tests.support.window import Window

READY = "Ask anything"
BARE_APP = """
from textual.app import App
from textual.widgets import Input
class Bare(App):
    def compose(self):
        yield Input(placeholder="Ask anything")
Bare().run()
"""
BARE = [sys.executable, "-c", BARE_APP]


@contextlib.contextmanager
def private_home() -> Iterator[tuple[Path, StrictModel]]:
    """An empty project and a scripted model. Nothing inside sees the user's key, settings or state."""
    before = dict(os.environ)
    model = StrictModel()
    model.otherwise = say("All done.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        home = Path(name).resolve()
        (home / ".bashrc").write_text("PS1='$ '\n")
        (home / "project").mkdir()
        for variable in before:
            if (
                variable.startswith(("ANTHROPIC_", "XDG_", "MISTRAL_"))
                or variable == "PYTHONDONTWRITEBYTECODE"
            ):
                del os.environ[variable]
        os.environ.update(
            HOME=str(home), SHELL="bash", ANTHROPIC_BASE_URL=model.url, ANTHROPIC_API_KEY="dummy"
        )
        try:
            yield home / "project", model
        finally:
            model.server.close()
            os.environ.clear()
            os.environ.update(before)


def family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


def processor_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def settle(window: Window) -> None:
    """Wait until the program has stopped loading in the background."""
    for _ in range(60):
        before = processor_seconds(window.process)
        window.pause(0.5)
        if processor_seconds(window.process) - before < 0.035:
            return


@contextlib.contextmanager
def settled_app(project: Path, *flags: str) -> Iterator[Window]:
    with Window([WORKBENCH, "--approval", "all", *flags], project) as window:
        window.sees(READY)
        settle(window)
        yield window


def key_times(window: Window, keys: int = 120) -> list[float]:
    """Seconds from each key to its letter in the prompt, typing about twenty keys a second."""
    times, typed = [], ""
    for number in range(keys):
        if number % 40 == 0:
            window.send("\x15")
            window.sees(READY)
            typed = ""
        typed += (letter := "qzjx"[number % 4])
        start = time.perf_counter()
        window.send(letter)
        times.append(window.sees(f"│ {typed}") - start)
        window.pause(0.03 + number % 7 / 200)
    window.send("\x15")
    return times


def p95(times: Sequence[float]) -> float:
    return statistics.quantiles(times, n=20)[-1]


def report(measure: str, unit: str, **samples: Sequence[float]) -> None:
    """Medians. Each after the first comes with the ratio of the first to it."""
    medians = {
        name.replace("_", " "): statistics.median(values) for name, values in samples.items() if values
    }
    ours = next(iter(medians.values()))
    print(measure)
    for number, (name, value) in enumerate(medians.items()):
        ratio = f"   ratio {ours / value:.2f}" if number and value else ""
        print(f"  {name:<24}{value:>10,.2f} {unit}{ratio}", flush=True)
