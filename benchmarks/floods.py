"""The app on a real PTY: a 100 MB log beside tmux, probes beside a bare loop, and typing meanwhile."""

import shutil
import subprocess
import time
from pathlib import Path

from benchmarks.probe_capture import PLAIN_LINE, PROBES, bare_loop
from benchmarks.rig import key_times, p95, private_home, report, settled_app
from tests.support.model import StrictModel, say
from tests.support.window import Window

ROUNDS = 5
F3 = "\x1bOR"
PROBE = '@BLYCK@ {"label":"after-add","vals":{"qty":%d,"total":23.49},"level":"debug","loc":"cart.js:42"}\n'
REPLY = "Some **words** about `code`, for a line or two.\n\n```python\nprint(1 + 2)\n```\n\n- a point\n\n"


def write_logs(project: Path) -> None:
    block = "".join(PLAIN_LINE.replace("\r", "") % (number % 60, number) for number in range(10_000)).encode()
    (project / "plain.log").write_bytes((block * (100_000_000 // len(block) + 1))[:100_000_000] + b"\n")
    coloured = block.replace(b"\n", b"\x1b[0m\n\x1b[32m")
    (project / "coloured.log").write_bytes(
        (coloured * (20_000_000 // len(coloured) + 1))[:20_000_000] + b"\n\x1b[0m\n"
    )
    (project / "probes.log").write_text("".join(PROBE % number for number in range(PROBES)))


def seconds_to_cat(window: Window, name: str) -> float:
    window.send("clear\r")
    window.pause(0.5)
    start = time.perf_counter()
    window.send(f"cat {name}; echo END$?\r")
    return window.sees("END0", timeout=200) - start


def throughput(project: Path) -> None:
    ours, tmux, probes, bare, ours_coloured, tmux_coloured = [], [], [], [], [], []
    for _ in range(ROUNDS):
        with settled_app(project) as window:
            window.send(F3)
            ours.append(100 / seconds_to_cat(window, "plain.log"))
            ours_coloured.append(20 / seconds_to_cat(window, "coloured.log"))
            probes.append(PROBES / seconds_to_cat(window, "probes.log"))
            window.sees(f"{PROBES} after-add")
        bare.append(PROBES / bare_loop(project / "probes.log"))
        if shutil.which("tmux"):
            command = ["tmux", "-S", str(project / "tmux.socket"), "-f", "/dev/null"]
            with Window([*command, "new", "bash"], project) as window:
                window.sees("$")
                tmux.append(100 / seconds_to_cat(window, "plain.log"))
                tmux_coloured.append(20 / seconds_to_cat(window, "coloured.log"))
                subprocess.run([*command, "kill-server"], check=True)
    report("A 20 MB coloured log through the terminal", "MB/s", workbench=ours_coloured, tmux=tmux_coloured)
    report("A 100 MB log through the terminal", "MB/s", workbench=ours, tmux=tmux)
    report("Probe capture with the panel open, none missed", "events/s", workbench=probes, bare_loop=bare)


def typing(project: Path, model: StrictModel) -> None:
    times: dict[str, list[float]] = {"idle": [], "plain.log": [], "probes.log": [], "reply": []}
    for _ in range(ROUNDS):
        with settled_app(project) as window:
            times["idle"].append(p95(key_times(window)) * 1000)
            for name in ("plain.log", "probes.log"):
                window.send(f"{F3}while cat {name}; do :; done\r{F3}")
                window.pause(1)
                times[name].append(p95(key_times(window)) * 1000)
                window.send(f"{F3}\x03{F3}")
                window.pause(1)
            model.script(say(REPLY * 2000, piece_length=12, seconds_per_piece=0.02))
            window.send("go\r")
            window.sees("a point")
            times["reply"].append(p95(key_times(window)) * 1000)
    for name, load in (
        ("plain.log", "a log flood"),
        ("probes.log", "a probe flood"),
        ("reply", "a streaming reply"),
    ):
        report(f"Key to screen during {load}, 95th percentile", "ms", loaded=times[name], idle=times["idle"])


def main() -> None:
    with private_home() as (project, model):
        write_logs(project)
        throughput(project)
        typing(project, model)


if __name__ == "__main__":
    main()
