"""Ten times as much must not feel slower: 5,000 cards beside 500, and 100,000 files beside 10,000."""

import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.rig import READY, key_times, private_home, report, settle, settled_app
from tests.support.programs import WORKBENCH
from tests.support.window import Window
from workbench.core.agent.conversation import Conversation
from workbench.core.agent.entries import Outcome, Prompt, Said
from workbench.core.bus import Bus
from workbench.core.events import ToolFinished, ToolStarted
from workbench.core.model.messages import Text, ToolUse
from workbench.core.views import CodeView

ROUNDS = 5
PAGE_UP = "\x1b[5~"
SOURCE = "".join(f"value_{number} = compute({number})\n" for number in range(20))


def conversation_of(cards: int, project: Path) -> str:
    conversation = Conversation.new(project, Bus())
    for number in range(cards):
        if number % 10 == 0:
            conversation.append(Prompt(number + 1, f"Request {number}"))
        call, arguments = f"toolu_{number}", {"path": f"file_{number}.py"}
        use = ToolUse(call, "read", arguments)
        conversation.append(Said((Text(f"Step **{number}**."), use), "m", 1000))
        finished = ToolFinished(call, SOURCE, False, "20 lines", (CodeView(SOURCE, arguments["path"]),), 0.01)
        conversation.append(Outcome(ToolStarted(call, "read", arguments, arguments["path"]), finished))
    conversation.append(Said((Text("The very end."),), "m", 1000))
    conversation.close()
    return conversation.id


def page_times(window: Window) -> list[float]:
    times = []
    for _ in range(20):
        before, start = window.text, time.perf_counter()
        window.send(PAGE_UP)
        times.append(window.until(lambda before=before: window.text != before) - start)
        window.pause(0.05)
    return times


def cards(project: Path) -> None:
    saved = {f"{size:,}_cards": conversation_of(size, project) for size in (5000, 500)}
    resume, keys, pages = defaultdict(list), defaultdict(list), defaultdict(list)
    for _ in range(ROUNDS):
        for name, conversation in saved.items():
            with Window([WORKBENCH, "--resume", conversation], project) as window:
                resume[name].append((window.sees("The very end.") - window.started) * 1000)
                settle(window)
                keys[name].append(median(key_times(window, 30)) * 1000)
                pages[name].append(median(page_times(window)) * 1000)
    report("Launch to a resumed conversation", "ms", **resume)
    report("Key to screen", "ms", **keys)
    report("Scrolling a page", "ms", **pages)


def repository_of(files: int, parent: Path) -> Path:
    root = parent / f"files-{files}"
    for number in range(files):
        folder = root / f"package_{number // 2000}" / f"module_{number // 50}"
        if number % 50 == 0:
            folder.mkdir(parents=True)
        (folder / f"source_{number}.py").touch()
    (folder / "zebra_crossing.py").touch()
    return root


def files(project: Path) -> None:
    roots = {f"{size:,}_files": repository_of(size, project) for size in (100_000, 10_000)}
    first, completion = defaultdict(list), defaultdict(list)
    for _ in range(ROUNDS):
        for name, root in roots.items():
            with Window([WORKBENCH], root) as window:
                first[name].append((window.sees(READY) - window.started) * 1000)
            with settled_app(root) as window:
                for _ in range(5):
                    start = time.perf_counter()
                    window.send("@zebra")
                    completion[name].append((window.sees("zebra_crossing.py") - start) * 1000)
                    window.send("\x15")
                    window.sees(READY)
                    window.pause(0.1)
    report("First usable screen", "ms", **first)
    report("Completing @file to the last file of the project", "ms", **completion)


def main() -> None:
    with private_home() as (project, _):
        cards(project)
        files(project)


if __name__ == "__main__":
    main()
