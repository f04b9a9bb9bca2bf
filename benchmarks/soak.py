"""A seeded soak of the whole app on a real PTY: `python -m benchmarks.soak [TURNS] [SEED]`.

Turns mix tools, watched and recorded runs and hooks with service faults, interrupts, resizes and floods.
Between turns it undoes and redoes, and changes the provider's protocol and the approval mode. It exits 1 on
an invalid request, a logged crash, a wrong result or a lost write, or if something keeps growing.
"""

import itertools
import os
import random
import sys
import threading
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.rig import private_home, settled_app
from tests.support.model import Scripted, StrictModel, say, think, use
from tests.support.openai_apis import OpenAiModel
from tests.support.window import Window
from workbench.app.cli.demo.server import Json
from workbench.core.agent.entries import Outcome
from workbench.core.agent.logfile import parse
from workbench.core.config import settings
from workbench.core.config.locations import cache_dir, state_dir
from workbench.core.config.providers import named_providers
from workbench.core.logs import log_file

SIZES = ((120, 40), (80, 24), (200, 50), (100, 30))
# A conversation keeps its cards, so some growth is the product's job.
MEGABYTES_A_TURN = 0.06
STORED_KILOBYTES_A_TURN = 20
SOURCE = "def total(items):\n    return round(sum(items), 2)\n\n\nprint(total([1, 2]))\n"
SCRIPT = "function total(items) {\n  return items[0] + items[1];\n}\nconsole.log(total([1, 2]));\n"
TEST = """import unittest
from app import total
class Total(unittest.TestCase):
    def test_right(self): self.assertEqual(total([1]), 1)
    def test_wrong(self): self.assertEqual(total([1, 2]), 4)
"""
# A sandboxed command sees only its own processes.
WHERE = f"test -d /proc/{os.getpid()} && echo outside || echo sandboxed"
HOOKS = {
    "PreToolUse": ("Write", "if grep -q refused.txt; then echo Not that one >&2; exit 2; fi"),
    "PostToolUse": ("Write", "echo >> hooks.log"),
    "Stop": ("", "cat > /dev/null"),
}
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
        (3, use("run", command=f"echo {turn} >> out/ledger.txt")),
        (2, use("run", command=WHERE)),
        (1, use("write", path="refused.txt", content="")),
        (1, use("run", command="python3 app.py", probes=[probe], trace=["total"])),
        (1, use("run", command="node app.js", probes=[probe | {"path": "app.js"}], trace=["total"])),
        (1, use("run", command="python3 -m unittest", record=True)),
        (1, use("run", command="node app.js", record=True)),
        (1, use("recording", action="find", name="total")),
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


def command(window: Window, line: str, answer: str) -> None:
    window.send(f"{line}\r")
    window.sees(answer)


def written(project: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in (project / "out").iterdir()}


def undo_and_redo(turn: int, window: Window, project: Path, before: dict[Path, bytes]) -> int:
    """How many of the two left other bytes than they should."""
    wrong = 0
    window.until(lambda: "/diff to review" in window.text.rpartition(f"turn {turn}")[2])
    for line, report, expected in (("/undo", "Undid", before), ("/redo", "Brought back", written(project))):
        command(window, line, "go ahead")
        command(window, "", f"{report} “turn {turn}”")
        window.until(lambda: "go ahead" not in window.text)
        wrong += written(project) != expected
    return wrong


def finished_calls() -> list[Outcome]:
    (log,) = state_dir("conversations").iterdir()
    return [entry for entry in parse(log.read_bytes(), log.name)[0] if isinstance(entry, Outcome)]


def kind_of(call: Outcome) -> tuple[str, str]:
    """For a call whose result is checked, what it stands for and the words that the result must hold."""
    given = call.started.input
    if given.get("record"):
        return "recorded runs", "total(items=[1, 2])"
    if given.get("trace"):
        return "watched runs", "total:return"
    if given.get("path") == "refused.txt":
        return "writes that a hook refused", "Not that one"
    return "", ""


def count_faults(project: Path, done: Counter[str]) -> dict[str, int]:
    calls, wrong = finished_calls(), []
    for call in calls:
        kind, expected = kind_of(call)
        done[kind] += 1
        done["commands seen to be sandboxed"] += call.finished.output.startswith("sandboxed")
        wrong += [call] * (expected not in call.finished.output)
    print(*(call.finished.output for call in wrong[:3]), sep="\n")
    writes = [
        call.started.input for call in calls if call.started.name == "write" and not call.finished.is_error
    ]
    done["writes"], files = len(writes), written(project)
    return {
        "wrong results": len(wrong),
        "writes lost": sum(files.get(project / each["path"]) != each["content"].encode() for each in writes),
        "hooks missed or repeated": abs(len(writes) - (project / "hooks.log").stat().st_size),
    }


class Sample(NamedTuple):
    memory_mib: float
    open_files: float
    children: float
    # The conversation and its checkpoints, which grow with each turn.
    stored_kb: float
    other_state_kb: float
    # Without the saved outputs, of which more are kept than a soak makes.
    cache_kb: float


def kilobytes(*folders: Path) -> float:
    return sum(path.lstat().st_size for folder in folders for path in folder.rglob("*")) / 1000


def sample(window: Window) -> Sample:
    window.pause(1)
    app, stored = window.process, kilobytes(state_dir("conversations"), state_dir("checkpoints"))
    counts = app.num_fds(), len(app.children(recursive=True))
    return Sample(
        app.memory_info().rss / 2**20,
        *counts,
        stored,
        kilobytes(state_dir()) - stored,
        kilobytes(cache_dir()) - kilobytes(cache_dir("outputs")),
    )


def grown(samples: Sequence[Sample], turns: int) -> list[str]:
    """From the second sample on, when all has been loaded and the cache holds all the recordings it keeps."""
    span = turns * 0.6
    allowed = Sample(5 + MEGABYTES_A_TURN * span, 5, 2, STORED_KILOBYTES_A_TURN * span, 100, 5000)
    rows = zip(Sample._fields, samples[1], samples[-1], allowed, strict=True)
    return [name for name, second, last, room in rows if last - second > room]


def prepare(project: Path, models: dict[str, StrictModel]) -> None:
    (project / "out").mkdir()
    files = {"app.py": SOURCE, "app.js": SCRIPT, "test_app.py": TEST, ".gitignore": "*.log", "hooks.log": ""}
    for name, text in files.items():
        (project / name).write_text(text)
    settings.save("context_window", 60_000)
    for name in {"chat", "responses", *named_providers()} - {"anthropic"}:
        api = "responses" if name in ("responses", "openai") else "chat"
        settings.save(f"providers.{name}", {"api": api, "base_url": models[api].url})
    for event, (matcher, line) in HOOKS.items():
        settings.save(f"hooks.{event}", [{"matcher": matcher, "hooks": [{"command": line}]}])


def main(turns: int = 1000, seed: int = 1) -> int:
    chance, samples, done, wrong_undos = random.Random(seed), [], Counter[str](), 0
    with private_home() as (project, messages):
        models = {"anthropic": messages, "chat": OpenAiModel("chat"), "responses": OpenAiModel("responses")}
        prepare(project, models)
        providers = itertools.cycle(models)
        modes = itertools.cycle((("all", "never asks"), ("auto", "writes freely")))
        with settled_app(project) as window:
            print("turn", *(f"{name:>15}" for name in Sample._fields))
            for turn in range(1, turns + 1):
                if turn % 7 == 1:
                    provider = next(providers)
                    command(window, f"/settings provider {provider}", f"provider = {provider}")
                if turn % 10 == 1:
                    mode, answer = next(modes)
                    command(window, f"/approval {mode}", answer)
                before = written(project)
                play_turn(turn, window, models[provider], chance)
                done.update((f"turns on {provider}", f"turns in {mode}"))
                for kept in (models[provider].requests, getattr(models[provider], "raw", [])):
                    kept.clear()
                if written(project) != before and chance.random() < 0.2:
                    wrong_undos += undo_and_redo(turn, window, project, before)
                    done["undos, each with its redo"] += 1
                if turn % (turns // 5) == 0:
                    samples.append(sample(window))
                    print(f"{turn:>4}", *(f"{value:>15,.0f}" for value in samples[-1]), flush=True)
            window.send("\x11")
            code = window.exit_code()
        log = log_file().read_text() if log_file().exists() else ""
        faults = count_faults(project, done)
    invalid, grew = [fault for model in models.values() for fault in model.faults], grown(samples, turns)
    faults |= {
        "wrong undos or redos": wrong_undos,
        "invalid requests": len(invalid),
        "crashes": log.count(" ERROR ") + bool(code),
        "measures that grew": len(grew),
    }
    print(*(f"{number} {name}" for name, number in sorted(done.items()) if name), sep=", ")
    print(*(f"{number} {name}" for name, number in faults.items()), *grew, *invalid[:3], sep="\n")
    print(log[log.find(" ERROR ") :][:3000] if " ERROR " in log else "", end="")
    return int(any(faults.values()))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
