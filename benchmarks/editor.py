"""The editor: key-to-screen time in a 10,000-line file beside a bare TextArea, and requests for 100 keys.

A TextArea measures every line at each key, which makes it slow in a long file, so one with 100 lines is timed
too. All run on a real PTY. The model is scripted, so this says nothing about the quality of suggestions.
"""

import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.support.programs import WORKBENCH
from tests.support.window import Window
from workbench.app.cli.demo.server import Scripted, ScriptedServer, say

LINES = 10_000
ROUNDS = 3
TIMED = "quick_brown_fox_jumps_over_lazy_dogs"
PACED = "total = sum(item.price * item.quantity for item in cart)\r" * 4
# 60 words a minute, with the spread of real typing.
MEAN_SECONDS_PER_KEY = 0.2
SPREAD = 0.5
MODEL_SECONDS = 0.4
MAXIMISE = "\x1b[17~"

BARE = """
import sys
from textual.app import App
from textual.widgets import TextArea

class Bare(App):
    def compose(self):
        lines = open("big.py").readlines()
        self.middle = int(sys.argv[1]) // 2
        yield TextArea("".join(lines[5000 - self.middle : 5000 + self.middle]), soft_wrap=False)

    def on_ready(self):
        self.query_one(TextArea).move_cursor((self.middle - 1, 0), center=True)

Bare().run()
"""


def source() -> str:
    block = 'def step_{0}(items):\n    """Adds {0}."""\n    total = sum(items) + {0}\n    return total\n\n'
    return "".join(block.format(number) for number in range(LINES // 5))


def key_times(window: Window) -> list[float]:
    """At a pace with pauses, so that parsing, diagnostics and requests all run between keys."""
    pace, times = random.Random(1), []
    window.send("zz_")
    window.sees("zz_")
    for count, key in enumerate(TIMED, 1):
        window.pause(gap(pace))
        started = time.perf_counter()
        window.send(key)
        times.append(window.sees("zz_" + TIMED[:count]) - started)
    return times


def gap(pace: random.Random) -> float:
    return MEAN_SECONDS_PER_KEY * pace.lognormvariate(-(SPREAD**2) / 2, SPREAD)


def editor(folder: Path, place: str) -> Window:
    window = Window([WORKBENCH, "--trust"], folder)
    window.sees("Ask anything")
    window.pause(5)
    window.send(f"/open {place}\r")
    window.sees("^S save")
    window.send(MAXIMISE)
    return window


def main() -> None:
    requests = []

    def answer(request: dict[str, object]) -> Scripted:
        requests.append(request)
        time.sleep(MODEL_SECONDS)
        return say("Nothing to suggest.")

    server = ScriptedServer(answer)
    for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
        del os.environ[name]
    os.environ.update(ANTHROPIC_BASE_URL=server.url, ANTHROPIC_API_KEY="sk-dummy-key")
    times: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as home:
        os.environ.update({f"XDG_{kind}_HOME": f"{home}/{kind}" for kind in ("CONFIG", "STATE", "CACHE")})
        Path(home, "CONFIG/workbench").mkdir(parents=True)
        Path(home, "CONFIG/workbench/config.toml").write_text("[next_edit]\nenabled = true\n")

        def project() -> Path:
            folder = Path(tempfile.mkdtemp(dir=home))
            (folder / "pyproject.toml").touch()
            (folder / "big.py").write_text(source())
            (folder / "small.txt").write_text("\n")
            return folder

        contenders = {
            "bare TextArea, no highlighting": lambda: Window(
                [sys.executable, "-c", BARE, str(LINES)], project()
            ),
            "the same with 100 lines": lambda: Window([sys.executable, "-c", BARE, "100"], project()),
            "editor, suggestions on": lambda: editor(project(), "big.py:5000"),
        }
        for _ in range(ROUNDS):
            for name, start in contenders.items():
                with start() as window:
                    window.sees("step_1000")
                    window.pause(2)
                    times.setdefault(name, []).extend(key_times(window))
        # In a short file nothing holds a request back, so it makes the most.
        with editor(project(), "small.txt") as window:
            window.pause(1)
            requests.clear()
            pace = random.Random(2)
            for key in PACED:
                window.send(key)
                window.pause(gap(pace))
            window.pause(1)
    print(f"Key to screen in {LINES:,} lines, {ROUNDS * len(TIMED)} keys each:")
    figures = [(statistics.median(each), statistics.quantiles(each, n=20)[-1]) for each in times.values()]
    for name, (median, slow) in zip(times, figures, strict=True):
        print(f"  {name:<32} median {median * 1000:5.1f} ms   95th percentile {slow * 1000:5.1f} ms")
    bare, short, ours = figures
    print(f"  ratio: median {ours[0] / bare[0]:.2f}, 95th percentile {ours[1] / bare[1]:.2f}")
    print(f"  to 100 lines: median {ours[0] / short[0]:.2f}, 95th percentile {ours[1] / short[1]:.2f}")
    print(f"Requests for each 100 keys at 60 words a minute: {100 * len(requests) / len(PACED):.1f}")


if __name__ == "__main__":
    main()
