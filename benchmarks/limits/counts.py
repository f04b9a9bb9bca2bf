"""Tool calls that pile up more than is kept or shown."""

import re
from pathlib import Path

from benchmarks.limits.inputs import files, picture, text
from benchmarks.limits.scene import Scene
from benchmarks.limits.tools import Case, call, probes
from benchmarks.tool_calls import tools_in
from workbench.core.views import TableView


async def oldest_output() -> str:
    async with tools_in(Path.cwd()) as tools:
        found = [(await tools.call("find", {"glob": "*.txt"})).text for _ in range(201)]
        first, second = (re.findall(r"output://\w+", each)[0] for each in found[:2])
        return " ".join([(await tools.call("read", {"path": f"{each}:1"})).text for each in (second, first)])


async def forgotten_version() -> str:
    """A patch of a file that has changed since, after 150 MB of other files were read."""
    async with tools_in(Path.cwd()) as tools:
        Path("a").write_text("one\ntwo\n")
        heading = (await tools.call("read", {"path": "a"})).text.split("\n")[0]
        for number in range(10):
            text(f"b{number}", "x" * 999 + "\n", 15_000)()
            await tools.call("read", {"path": f"b{number}:1"})
        Path("a").write_text("zero\none\ntwo\n")
        return (await tools.call("edit", {"patch": f"{heading}\nCUT 2"})).text


async def displaying(code: str) -> str:
    async with tools_in(Path.cwd()) as tools:
        result = await tools.call("eval", {"language": "python", "code": code})
    sizes = [(len(view.rows), len(view.columns)) for view in result.views if isinstance(view, TableView)]
    return f"{len(result.images)} images, {len(sizes)} tables of {set(sizes)}. {result.text[:200]}"


PICTURES = "for _ in range(9): display(open('a.png', 'rb').read())"
TABLES = "for _ in range(9): display([dict.fromkeys(range(40), 1)] * 1000)"
AT_ONCE = """
import asyncio
await asyncio.gather(*(tool.run(command="echo + >> a; sleep 8; echo - >> a") for _ in range(20)))
marks = "".join(open("a").read().split())
print(marks.count("+"), "ran,", marks.index("-"), "at once")
"""
FUNCTIONS = "".join(f"def name{number}(): pass\n" for number in range(300))
RECURSION = "import sys\nsys.setrecursionlimit(9999)\ndef f(n):\n    if n: f(n - 1)\n    return n\nf(5000)\n"
LAUNCH = call("debug", action="launch", program="a.py", breakpoints=[{"path": "a.py", "line": 5}])
ONE_PROBE = probes(1, """'{"label":"x"}'""")[:1]

CASES = (
    Case("read: 2,001 lines", call("read", path="a"), "read a:2001", text("a", "x\n", 2001)),
    Case(
        "read: a 65 MB notebook",
        call("read", path="a.ipynb"),
        "too large to edit, so no tag",
        text("a.ipynb", " " * 1000, 65_000),
    ),
    Case(
        "read: 3 MB to fold",
        call("read", path="a.py"),
        "3:    x = 1\n",
        text("a.py", "def f():\n" + "    x = 1\n" * 29, 10_000),
    ),
    Case("read: 98 million pixels", call("read", path="a.png"), "shown scaled down", picture(9900)),
    Scene(
        "find: 201 long results", oldest_output, re.compile(r"(?s)many/.*last 200"), files(2000, ".txt", "")
    ),
    Scene(
        "edit: a version 150 MB ago",
        forgotten_version,
        re.compile(r"(?s)not applied.*still remembered.*It now reads.*1:zero"),
    ),
    Case(
        "lsp: 300 symbols",
        call("lsp", action="symbols", query="name"),
        "first 200",
        lambda: (Path("pyproject.toml").touch(), Path("a.py").write_text(FUNCTIONS)),
    ),
    Case(
        "ast_edit: 21 proposals",
        call("ast_edit", pattern="f($A)", rewrite="g($A)") * 21
        + call("resolve", action="apply", reason="Right", proposal="p1"),
        "no proposal p1",
        text("a.py", "f(1)\n", 1),
    ),
    Case("probes: a long label", probes(1, """'{"label":"%s"}' % ('x' * 300)"""), f'"{"x" * 200}"'),
    Case(
        "probes: comparing 9 runs",
        ONE_PROBE * 9 + call("debug_diff", a="run-1"),
        "no record of a run 'run-1'",
    ),
    Case(
        "probes: comparing runs of 45 MB",
        probes(50, """'{"label":"x","vals":"%s"}' % ('y' * 900_000)""")[:1] * 2 + call("debug_diff"),
        "incomplete",
    ),
    Case(
        "debug_release_check: 5,000 markers",
        call("debug_release_check"),
        "the last 4,000 markers of a.txt",
        text("a.txt", "@BLYCK@ {}\n", 5000),
    ),
    Case(
        "probes: 300 errors, then a flood",
        probes(2300, """'{"label":"x","level":"%s"}' % ('error' if n < 300 else 'info')""")[:1]
        + call("debug_read", level="error", sinceSeq=1),
        '{"events":[{"seq":101,',
    ),
    Case(
        "run: 12 finished panes",
        call("run", command="true") * 12 + call("terminal", action="list"),
        re.compile(r"\Aagent-[34] "),
    ),
    Case("debug: a second program", LAUNCH * 2, "already", text("a.py", RECURSION, 1)),
    Case(
        "debug: 5,000 frames", LAUNCH + call("debug", action="stack"), "start=100", text("a.py", RECURSION, 1)
    ),
    Scene(
        "eval: 9 images",
        lambda: displaying(PICTURES),
        re.compile("^8 images.*Only the first 8"),
        picture(9),
    ),
    Scene("eval: 9 large tables", lambda: displaying(TABLES), "8 tables of {(100, 30)}"),
    Case(
        "eval: 20 tool calls at once",
        call("eval", language="python", code=AT_ONCE),
        "20 ran, 16 at once",
    ),
    Case(
        "eval: a 70 MB tool call",
        call("eval", language="python", code="await tool.write(path='a', content='x' * 70_000_000)"),
        "over 64 MB ended the process",
    ),
)
