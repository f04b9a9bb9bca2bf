"""Crashes, stacks, recordings and probed values that hold more than is read or kept."""

import json
import os
import re
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from benchmarks.limits.inputs import text
from benchmarks.limits.scene import Scene
from benchmarks.limits.tools import Case, call
from benchmarks.limits.turns import folders
from benchmarks.tool_calls import tools_in
from workbench.core.config.locations import cache_dir
from workbench.core.probes.event import ProbeEvent

JAVA_STACK = "java.lang.IllegalStateException: far off\n{}\tat shop.{}.adds({}.java:3)\n"
JUNIT_TITLE = "1) adds(shop.CartTest)\n"
GRADLE = "{0} > adds() FAILED\n    java.lang.IllegalStateException at {0}.java:3\n\n"
WAITING = """
import asyncio
async def wait():
    await asyncio.sleep(0)
async def main():
    waiting = [wait() for _ in range(1_000_000)]
    for each in waiting:
        each.send(None)
    print("up")
    await asyncio.sleep(999)
asyncio.run(main())
"""
MANY_VALUES = "import time\ndef f(a, b, c, d, e, f, g, h):\n    time.sleep(99)\nf(['x' * 50] * 3, *range(7))"
# The interpreter runs no signal handler until this `sum` returns.
DEEP_IN_C = "def spin(n):\n    print('up')\n    sum(range(n))\nspin(10**12)\n"
GO_SLEEPER = 'package main\nimport "time"\nfunc main() { println("up"); time.Sleep(time.Hour) }\n'
STRUCTURES = """\
struct node { int n; struct node *next; } f = {6}, e = {5, &f}, d = {4, &e}, c = {3, &d}, b = {2, &c};
struct node deep = {1, &b};
struct { int n; } many[60];
int wide[150];
int main(void) {
    return 0;
}
"""


async def events_of(*commands: str) -> list[list[ProbeEvent]]:
    found = []
    async with tools_in(Path.cwd()) as tools:
        for command in commands:
            tools.bench.probes.clear()
            await tools.call("run", {"command": command})
            found.append(list(tools.bench.probes.read().events))
    return found


def printed(output: str) -> str:
    """A command that prints this."""
    Path(name := f"output{len(os.listdir())}").write_text(output)
    return f"cat {name}"


async def long_messages() -> str:
    """Each pair has a message within a limit, and one past it.

    How far past 32 KB a message is still found depends on how the output arrives, up to twice that.
    """

    def node(verb: str, lines: int, width: int = 1) -> str:
        return f"""node -e '{verb}(new Error(Array({lines}).fill("x".repeat({width})).join("\\n")))'"""

    def java(title: str, lines: int, width: int = 1) -> str:
        return printed(title + JAVA_STACK.format(("x" * width + "\n") * (lines - 1), "A", "A"))

    pairs = {
        "uncaught": (node("throw", 390), node("throw", 401)),
        "wide": (node("throw", 100, 300), node("throw", 100, 700)),
        "logged": (node("console.log", 40), node("console.log", 41)),
        "JUnit": (java(JUNIT_TITLE, 390), java(JUNIT_TITLE, 401)),
        "wide JUnit": (java(JUNIT_TITLE, 100, 300), java(JUNIT_TITLE, 100, 700)),
        "Java": (java("", 10), java("", 11)),
    }
    return ", ".join([f"{name} {list(map(len, await events_of(*pair)))}" for name, pair in pairs.items()])


async def gradle_results() -> str:
    (folder := Path("build/test-results/test")).mkdir(parents=True)
    for name, size in (("Small", 4_000_000), ("Large", 4_200_000)):
        case = f'<testcase name="adds()"><failure>{JAVA_STACK.format("", name, name)}</failure></testcase>'
        (folder / f"TEST-shop.{name}.xml").write_text(f"<testsuite>{case}{' ' * size}</testsuite>")
    ending = f"> See the report at: file://{Path.cwd()}/build/reports/tests/test/index.html\nBUILD FAILED\n"
    (events,) = await events_of(printed(GRADLE.format("Small") + GRADLE.format("Large") + ending))
    return " ".join(f"{each.vals['test']}: {each.vals['message']}" for each in events)


async def mapped_scripts() -> str:
    Path("a.ts").write_text("\n\nthrow new Error('x');\n")
    Path("a.map").write_text(json.dumps({"version": 3, "sources": ["a.ts"], "mappings": "AAEA"}))
    for name, size in (("small.js", 1_000_000), ("large.js", 1_100_000)):
        Path(name).write_text(f"throw new Error('x');\n//{'x' * size}\n//# sourceMappingURL=a.map\n")
    return str([event.loc for (event,) in await events_of("node small.js", "node large.js")])


async def far_file() -> str:
    walked = [folder for folder, _, _ in os.walk(".")]
    for name, index in (("Near", 19_999), ("Far", 20_000)):
        Path(walked[index], f"{name}.java").touch()
    commands = (printed(JAVA_STACK.format("", name, name).replace("shop.", "")) for name in ("Near", "Far"))
    return str([event.loc for (event,) in await events_of(*commands)])


async def mended_runs() -> str:
    """The same command fails 101 times, and then passes."""
    Path("a.sh").write_text("""echo '@BLYCK@ {"label":"x","level":"error"}'; exit 1""")
    async with tools_in(Path.cwd()) as tools:
        for _ in range(101):
            await tools.call("run", {"command": "sh a.sh"})
        Path("a.sh").write_text("true")
        await tools.call("run", {"command": "sh a.sh"})
        probes = tools.bench.probes
        faded = [probes.failures.is_mended(each) for each in probes.read(limit=200).events]
    return f"{sum(faded)} of {len(faded)} faded. The oldest: {faded[0]}"


async def stacks(command: str = f"{sys.executable} a.py", **options: object) -> str:
    async with tools_in(Path.cwd()) as tools:
        await tools.call("run", {"command": command, "background": True, **options})
        await tools.call("terminal", {"action": "wait", "pattern": "up"})
        start = time.monotonic()
        result = await tools.call("terminal", {"action": "stacks"})
        return f"After {time.monotonic() - start:.0f} s: {result.text}"


def go_program() -> None:
    Path("a.go").write_text(GO_SLEEPER)
    subprocess.run(["go", "build", "a.go"], check=True)


async def silent_delve() -> str:
    Path("dlv").write_text("#!/bin/sh\nexec sleep 99\n")
    Path("dlv").chmod(0o755)
    os.environ["PATH"] = f"{Path.cwd()}:{os.environ['PATH']}"
    return await stacks("./a")


async def recordings(runs: int, padding: int = 0) -> str:
    """A sparse file of `padding` bytes makes a recording as large as that of a long run."""
    async with tools_in(Path.cwd()) as tools:
        made: list[Path] = []
        for _ in range(runs):
            await tools.call("run", {"command": "python3 a.py", "record": True})
            (folder,) = set(cache_dir("watched").iterdir()) - set(made)
            made.append(folder)
            with open(folder / "sources/padding", "wb") as file:
                file.truncate(padding)
        gone = [number for number, folder in enumerate(made, 1) if not folder.exists()]
        said = (await tools.call("recording", {"action": "tree", "run": "run-1"})).text
        await tools.bench.aclose()
        return f"Deleted {gone}, and {sum(map(Path.exists, made))} left after quitting. {said}"


async def compiled_values() -> str:
    probes = [{"path": "a.c", "line": 6, "label": name, "expr": name} for name in ("deep", "wide", "many")]
    async with tools_in(Path.cwd()) as tools:
        await tools.call("debug", {"action": "launch", "program": "a.c", "adapter": "gdb", "probes": probes})
        found = {each.label: each.vals[each.label] for each in tools.bench.probes.read().events}
    opened = 1 + sum(isinstance(each, dict) for each in found["many"])
    wide = f"{found['wide'].count(0)} items, then {found['wide'][-1]}"
    return f"{wide}. {opened} structures, then {found['many'][-1]}. {found['deep']}"


def nested_withs(depth: int) -> str:
    opening = "".join(f"{' ' * level}with open('a.py'):\n" for level in range(1, depth + 1))
    return f"def f():\n{opening}{' ' * (depth + 1)}return 6 * 7\nf()\n"


ONE_CALL = text("a.py", "def f():\n    return 1\nf()\n", 1)

CASES = (
    Scene(
        "crash: messages far above the stack",
        long_messages,
        "uncaught [1, 0], wide [1, 0], logged [1, 0], JUnit [1, 0], wide JUnit [1, 0], Java [1, 0]",
    ),
    Scene(
        "crash: 4.2 MB of Gradle's results",
        gradle_results,
        re.compile(r"(?s)Small.*far off.*Large.*Gradle printed no message"),
    ),
    Scene("crash: a mapped script of 1.1 MB", mapped_scripts, "['a.ts:3', 'large.js:1']"),
    Scene("crash: a file 20,001 folders in", far_file, re.compile(r"/Near.java:3', None"), folders(20_001)),
    Scene("probes: 101 runs that failed", mended_runs, "100 of 101 faded. The oldest: False"),
    Scene(
        "stacks: a million coroutines",
        stacks,
        "ended after 5 s: there may be more",
        text("a.py", WAITING, 1),
    ),
    Case(
        "stacks: 8 values, one long",
        call("run", command="python3 a.py", record=True, timeout_s=4),
        re.compile(r"(?m)a.py:3  a=.{97}…, b=0, c=1, d=2, e=3, f=4$"),
        text("a.py", MANY_VALUES, 1),
    ),
    Scene(
        "stacks: a watcher that cannot answer",
        partial(stacks, record=True),
        re.compile(r"(?s)After [3-5] s.*spin a.py:3"),
        text("a.py", DEEP_IN_C, 1),
    ),
    Scene(
        "stacks: a delve that never answers",
        silent_delve,
        re.compile(r"After 2[0-4] s.*not taken. delve could not read it"),
        go_program,
    ),
    Case(
        "recordings: 5 nested withs",
        call("run", command="python3 a.py", record=True),
        "an exception that ends at line 2, whose blocks nest too deeply",
        text("a.py", nested_withs(5), 1),
    ),
    Scene(
        "recordings: 21 runs",
        partial(recordings, 21),
        "Deleted [1], and 0 left after quitting. There is no recording of 'run-1'",
        ONE_CALL,
    ),
    Scene(
        "recordings: 5 of 250 MiB",
        partial(recordings, 5, 250 << 20),
        "Deleted [1], and 0 left after quitting. The recording of run-1 has left the cache",
        ONE_CALL,
    ),
    Scene(
        "debug: large values in C",
        compiled_values,
        re.compile(r"100 items, then … 50 more. 50 structures, then …\. .*'n': 4, 'next': '0x[^{]*$"),
        text("a.c", STRUCTURES, 1),
    ),
    Case(
        "debug: a build that prints 200 MB",
        call("debug", action="launch", program="yes building | head -c 200000000; cc -g a.c && ./a.out"),
        "The steps before the program printed",
        text("a.c", "int main(void) { return 0; }\n", 1),
    ),
)
