"""Tool calls that go past a limit."""

import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.limits.inputs import (
    database,
    files,
    gzip_bomb,
    hook,
    huge_image,
    huge_sheet,
    huge_skill,
    many_members,
    nested_zip,
    pdf_bomb,
    tar_bomb,
    text,
    zip_bomb,
)
from benchmarks.tool_calls import tools_in
from workbench.core.outputs import RESULT_LIMIT


class Case(NamedTuple):
    name: str
    # Tool calls, of which the last is the one judged.
    calls: list[tuple[str, dict[str, Any]]]
    expected: str | re.Pattern[str]
    prepare: Callable[[], object] = lambda: None

    async def answer(self) -> str:
        async with tools_in(Path.cwd()) as tools:
            results = [await tools.call(name, arguments) for name, arguments in self.calls]
        return results[-1].text if len(results[-1].text) <= RESULT_LIMIT * 1.1 else "The result is too long."


def call(tool: str, /, **arguments: Any) -> list[tuple[str, dict[str, Any]]]:
    return [(tool, arguments)]


def printing(source: str) -> list[tuple[str, dict[str, Any]]]:
    return call("run", command=f"python3 -c {shlex.quote(source)}") + call("debug_read")


def probes(times: int, body: str) -> list[tuple[str, dict[str, Any]]]:
    """`body` is a Python expression, in `n`, for the text after the marker."""
    return printing(f"for n in range({times}): print('@BLYCK@', {body})")


ENDLESS = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x+1 FROM n) SELECT"
TRACEBACK = """print('Traceback (most recent call last):' + '\\n  File "a.py", line 1, in f' * 500_000)"""
BIG_SOURCE = text("a.py", "value = round(1.5, 2)\n", 300_000)
BIG_VALUE = text("a.py", "big = [list(range(1000))] * 100_000\nbig.append(big)\nprint(1)\n", 1)
AT_END = {"path": "a.py", "line": 3}
LOOP = text("a.py", "def f(n):\n    return n\nfor n in range(100_000):\n    f(n)\n", 1)
IN_LOOP = {"path": "a.py", "line": 2, "label": "n", "expr": "n"}
FOREVER = text("a.py", "def f(n):\n    return 'x' * 99\nwhile True:\n    f([1.5] * 8)\n", 1)
CAUGHT = text(
    "a.py", "for n in range(30_000):\n    try:\n        int('x')\n    except ValueError:\n        pass\n", 1
)
CHAIN = text("a.py", "def f(v0):\n" + "".join(f"    v{n + 1} = v{n}\n" for n in range(50)) + "f(0)\n", 1)
LONG_RUN = text(
    "a.py", "import os\ndef f(n):\n    return os.getpid()\nfor n in range(400_000):\n    f(n)\n", 1
)
TASKS = text(
    "a.py",
    "import asyncio\nasync def main():\n"
    "    await asyncio.gather(*(asyncio.sleep(99) for _ in range(5000)))\nasyncio.run(main())\n",
    1,
)
RECORDED = call("run", command="python3 a.py", record=True)
SLEEPERS = "for n in $(seq 10); do python3 -c 'import time; time.sleep(99)' & done; wait"

CASES = (
    Case(
        "read: a 1 GB log", call("read", path="a.log"), "a.log:", text("a.log", "x" * 99 + "\n", 10_000_000)
    ),
    Case("read: a 1 GB line", call("read", path="a.log"), "cut", text("a.log", "x" * 1000, 1_000_000)),
    Case(
        "replace: a 20 MB file",
        call("replace", path="a", old="x", new="y"),
        "16 MB",
        text("a", "x" * 99 + "\n", 200_000),
    ),
    Case("read: a zip bomb", call("read", path="a.zip:big"), "100 MB", zip_bomb("a.zip", "big")),
    Case("read: a Word bomb", call("read", path="a.docx"), "unpack", zip_bomb("a.docx", "word/document.xml")),
    Case("read: a gzip bomb", call("read", path="a.txt.gz"), "100 MB", gzip_bomb),
    Case("read: a tar bomb", call("read", path="a.tar.gz"), "GB", tar_bomb),
    Case("read: 200,001 members", call("read", path="a.zip"), "200,000", many_members),
    Case("read: nested archives", call("read", path="a.zip" + ":a.zip" * 5), "deep", nested_zip),
    Case("read: 3.6 billion pixels", call("read", path="a.png"), "pixels", huge_image),
    Case("read: 17 billion cells", call("read", path="a.xlsx"), "cells", huge_sheet),
    Case("read: an endless query", call("read", path=f"a.db?q={ENDLESS} max(x) FROM n"), "5 s", database),
    Case("read: endless rows", call("read", path=f"a.db?q={ENDLESS} x FROM n"), "500", database),
    Case(
        "read: a query for 2 GB", call("read", path="a.db?q=SELECT hex(zeroblob(999999999))"), "big", database
    ),
    Case("read: 100,001 entries", call("read", path="many"), "100,000", files(100_001, "", "")),
    Case("search: 10 million matches", call("search", pattern="x"), "5,000", text("a", "x\n", 10_000_000)),
    Case("search: a 200 MB line", call("search", pattern="x"), "omitted", text("a", "x" * 1000, 200_000)),
    Case("write: 500,000 lines", call("write", path="a", content="x\n" * 500_000), "500,000"),
    Case("lsp: a 6 MB file", call("lsp", action="symbols", path="a.py"), "4 MB", BIG_SOURCE),
    Case("lsp: 301 files", call("lsp", action="diagnostics", path="many"), "300", files(301, ".py", "")),
    Case(
        "lsp: moving 2,001 files",
        call("lsp", action="rename_file", path="many", new_name="more"),
        "2,000",
        files(2001, ".py", ""),
    ),
    Case("ast_grep: a 6 MB file", call("ast_grep", pattern="round($$$A)"), "4 MB", BIG_SOURCE),
    Case(
        "ast_grep: 100,000 matches",
        call("ast_grep", pattern="f($A)"),
        "100,000",
        text("a.py", "f(1)\n", 100_000),
    ),
    Case(
        "ast_grep: a long pattern",
        call("ast_grep", pattern="a+" * 6000 + "a", lang="python"),
        "at most 10000",
    ),
    Case(
        "ast_edit: 1,001 files",
        call("ast_edit", pattern="f($A)", rewrite="g($A)"),
        "1,000",
        files(1001, ".py", "f(1)\n"),
    ),
    Case("run: a long command", call("run", command="x" * 100_001), "100000"),
    Case(
        "run: 1 GB with no line end", call("run", command="head -c 1G /dev/zero | tr '\\0' x"), "exit code 0"
    ),
    Case("run: endless output", call("run", command="yes", timeout_s=3), "timed out"),
    Case("run: deaf to signals", call("run", command="trap '' TERM HUP; yes", timeout_s=1), "by force"),
    Case("run: 25 panes", call("run", command="sleep 99", background=True) * 25, "24 panes"),
    Case("probes: a 2 MB line", probes(1, """'{"label":"%s"}' % ('x' * 2_000_000)"""), "malformed"),
    Case("probes: nested 100,000 deep", probes(1, """'{"label":"x","vals":' + '[' * 100_000"""), "malformed"),
    Case(
        "probes: 600 of 0.9 MB",
        probes(600, """'{"label":"x","vals":"%s"}' % ('y' * 900_000)"""),
        '"lastSeq":600',
    ),
    Case(
        "probes: 300,000 labels",
        probes(300_000, """'{"label":"%d","level":"assert"}' % n"""),
        '"lastSeq":300000',
    ),
    Case("probes: an endless traceback", printing(TRACEBACK)[:1], "exit code 0"),
    Case(
        "debug_probe: a 6 MB file",
        call("debug_probe", path="a.py", line=1, label="x", expr="1"),
        "4 MB",
        BIG_SOURCE,
    ),
    Case(
        "debug_strip: a 20 MB file",
        call("debug_strip"),
        "16 MB",
        text("a.py", "print('@BLYCK@ {}')\n", 1_000_000),
    ),
    Case(
        "debug: 201 breakpoints",
        call("debug", action="launch", program="a.py", breakpoints=[AT_END] * 201),
        "200",
        BIG_VALUE,
    ),
    Case(
        "debug: a huge cyclic local",
        call("debug", action="launch", program="a.py", breakpoints=[AT_END]),
        "big",
        BIG_VALUE,
    ),
    Case(
        "debug: probing it",
        call("debug", action="launch", program="a.py", probes=[AT_END | {"label": "all", "expr": "big"}]),
        "all",
        BIG_VALUE,
    ),
    Case(
        "debug: an endless loop",
        call("debug", action="launch", program="a.py", timeout_s=3),
        "running",
        text("a.py", "while 1: pass\n", 1),
    ),
    Case("watch: 201 probes", call("run", command="true", probes=[IN_LOOP] * 201), "200", LOOP),
    Case("watch: 100,000 hits", call("run", command="python3 a.py", probes=[IN_LOOP]), "20,000", LOOP),
    Case(
        "watch: a huge cyclic value",
        call("run", command="python3 a.py", probes=[AT_END | {"label": "all", "expr": "big"}]),
        "all",
        BIG_VALUE,
    ),
    Case("watch: 201 repeats", call("run", command="true", repeat=201), "200"),
    Case(
        "watch: recording a huge value", call("run", command="python3 a.py", record=True), "a.py", BIG_VALUE
    ),
    Case(
        "watch: recording an endless loop",
        call("run", command="python3 a.py", record=True, timeout_s=10),
        "f(n=",
        FOREVER,
    ),
    Case(
        "watch: a recording past 256 MiB",
        call("run", command="python3 a.py", record=True, timeout_s=40),
        "passed its cap",
        FOREVER,
    ),
    Case(
        "watch: 30,000 exceptions", RECORDED + call("recording", action="exceptions"), "first 20,000", CAUGHT
    ),
    Case(
        "watch: an origin 50 steps back",
        RECORDED + call("recording", action="origin", call=2, name="v50"),
        "after 30 steps",
        CHAIN,
    ),
    Case(
        "watch: a tree of 400,000 calls", RECORDED + call("recording", action="tree"), "Only part", LONG_RUN
    ),
    Case("watch: comparing a million steps", RECORDED * 2 + call("debug_diff"), "rest is too long", LONG_RUN),
    Case(
        "stacks: 5,000 tasks",
        call("run", command="python3 a.py", record=True, timeout_s=4),
        "200 of 5,001 tasks",
        TASKS,
    ),
    Case(
        "crash: a 1 MB message",
        printing("raise ValueError('x' * 1_000_000)"),
        "xx…",
    ),
    Case("stacks: 10 processes", call("run", command=SLEEPERS, timeout_s=3), "2 other processes"),
    Case("set-up: a 1 GB skill", call("read", path="skill://big"), "200 kB", huge_skill),
    Case(
        "set-up: a hook that prints 2 GB",
        call("write", path="a", content=""),
        "yyyy",
        hook("head -c 2G /dev/zero | tr '\\0' y >&2; exit 2"),
    ),
    Case("set-up: a hook that hangs", call("write", path="a", content="x"), "[a#", hook("sleep 99", 1)),
    Case(
        "undo: a command on a 1 GB file",
        call("run", command="echo >> a"),
        "exit code 0",
        text("a", "x" * 1000, 1_000_000),
    ),
    Case("pdf: a page that unpacks to 2 GB", call("read", path="a.pdf"), "memory", pdf_bomb),
    Case("eval: a long cell", call("eval", language="python", code="#" * 200_001), "200000"),
    Case(
        "eval: 300 MB of output",
        call("eval", language="python", code="for _ in range(300): print('x' * 10**6)"),
        "cut",
    ),
    Case("eval: a 100 MB value", call("eval", language="js", code="'x'.repeat(1e8)"), "xxxx"),
    Case("eval: an endless loop", call("eval", language="js", code="for(;;);", timeout_s=1), "1 s"),
    Case("eval: all the memory", call("eval", language="python", code="bytearray(1 << 33)"), "MemoryError"),
)
