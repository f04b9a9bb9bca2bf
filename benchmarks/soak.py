"""A seeded soak of the whole app on a real PTY: `python -m benchmarks.soak [TURNS] [SEED]`.

Turns mix tools with service faults, interrupts, resizes and floods. It exits 1 on an invalid request, a
logged crash or a lost write, or if memory, open files or children keep growing.
"""

import random
import sys
import threading
from pathlib import Path

from benchmarks.rig import private_home, settled_app
from tests.support.model import Scripted, StrictModel, say, think, use
from tests.support.window import Window
from workbench.app.cli.demo.server import Json
from workbench.core.agent.entries import Outcome
from workbench.core.agent.logfile import parse
from workbench.core.config.locations import config_dir, state_dir
from workbench.core.logs import log_file

SIZES = ((120, 40), (80, 24), (200, 50), (100, 30))
# A conversation keeps its cards, so some growth is the product's job.
MEGABYTES_A_TURN = 0.06
SOURCE = "def total(items):\n    return round(sum(items), 2)\n\n\nprint(total([1, 2]))\n"
PROBES = """for i in $(seq 3000); do echo '@BLYCK@ {"label":"tick","vals":{"i":'$i'}}'; done"""


def call_for(turn: int, chance: random.Random) -> Json:
    probe = {"path": "app.py", "line": 2, "label": "items", "expr": "items"}
    calls = [
        (12, use("write", path=f"out/{turn}-{chance.random()}.txt", content=f"turn {turn}\n")),
        (8, use("read", path="app.py")),
        (4, use("search", pattern="total")),
        (4, use("find", glob="*.py")),
        (6, use("run", command="python3 app.py; echo; false")),
        (1, use("run", command="seq 200000")),
        (1, use("run", command=PROBES)),
        (3, use("debug_read", limit=5)),
        (2, use("ast_grep", pattern="round($X, 2)", path="app.py")),
        (2, use("lsp", action="references", path="app.py", line=1, symbol="total")),
        (2, use("eval", language=chance.choice(["python", "js"]), code="1 + 1")),
        (0.3, use("debug", action="launch", program="app.py", probes=[probe])),
        (2, use("read", nonsense=True)),
    ]
    return chance.choices([call for _, call in calls], [weight for weight, _ in calls])[0]


def fault(chance: random.Random) -> Scripted:
    return chance.choice(
        [
            Scripted(status=chance.choice([429, 500, 529]), headers={"retry-after": "0"}),
            say("Broken off " * 9, use("find", glob="*"), break_after=chance.randrange(1, 9)),
            say(use("write") | {"input": '{"path": "cut'}, stop_reason="max_tokens"),
        ]
    )


def play_turn(turn: int, window: Window, model: StrictModel, chance: random.Random) -> None:
    steps = []
    for _ in range(chance.randrange(3)):
        steps += [fault(chance)] * (chance.random() < 0.06)
        steps.append(
            say(think("Hm."), "A **step**.", *(call_for(turn, chance) for _ in range(chance.randint(1, 3))))
        )
    interrupted = chance.random() < 0.08
    if interrupted:
        hold = say(f"Holding {turn}. " * 9, break_after=3, resume=threading.Event())
        steps.append(chance.choice([hold, say(f"Holding {turn}.", use("run", command="sleep 600"))]))
    else:
        steps.append(say(f"Over {turn}."))
    model.otherwise = lambda request: steps.pop(0) if request.get("tools") else say("A summary.")
    window.send(f"turn {turn}\r")
    if chance.random() < 0.05:
        columns, rows = chance.choice(SIZES)
        window.terminal.resize(columns, rows)
        window.child.setwinsize(rows, columns)
    window.sees(f"Holding {turn}." if interrupted else f"Over {turn}.", timeout=120)
    if interrupted:
        window.pause(chance.random() / 10)
        window.send("\x03")
    window.until(lambda: "Esc stops" not in window.text)


def lost_writes(project: Path) -> tuple[int, int]:
    (log,) = state_dir("conversations").iterdir()
    calls = [entry for entry in parse(log.read_bytes(), log.name)[0] if isinstance(entry, Outcome)]
    writes = [
        call.started.input for call in calls if call.started.name == "write" and not call.finished.is_error
    ]
    files = [(project / write["path"], write["content"]) for write in writes]
    return sum(not path.exists() or path.read_text() != content for path, content in files), len(writes)


def main(turns: int = 1000, seed: int = 1) -> int:
    chance, samples = random.Random(seed), []
    with private_home() as (project, model):
        (project / "app.py").write_text(SOURCE)
        config_dir().mkdir(parents=True)
        (config_dir() / "config.toml").write_text("context_window = 60000\n")
        with settled_app(project) as window:
            print("turn   MiB  open files  children")
            for turn in range(1, turns + 1):
                play_turn(turn, window, model, chance)
                del model.requests[:]
                if turn % (turns // 5) == 0:
                    window.pause(1)
                    app = window.process
                    samples.append(
                        (app.memory_info().rss / 2**20, app.num_fds(), len(app.children(recursive=True)))
                    )
                    print("{:>4} {:>5.0f} {:>11} {:>9}".format(turn, *samples[-1]), flush=True)
            window.send("\x11")
            code = window.exit_code()
        log = log_file().read_text() if log_file().exists() else ""
        lost, writes = lost_writes(project)
    memory, files, children = (last - second for second, last in zip(samples[1], samples[-1], strict=True))
    faults = {
        "invalid requests": len(model.faults),
        "crashes": log.count(" ERROR ") + bool(code),
        f"writes lost, of {writes}": lost,
        "measures that grew": (memory > MEGABYTES_A_TURN * turns * 0.6) + (files > 5) + (children > 2),
    }
    print(*(f"{number} {name}" for name, number in faults.items()), *model.faults[:3], sep="\n")
    print(log[log.find(" ERROR ") :][:3000] if " ERROR " in log else "", end="")
    return int(any(faults.values()))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
