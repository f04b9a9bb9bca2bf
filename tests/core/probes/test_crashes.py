# ruff: noqa: E501  (the tables read best with one case a line)
"""Real programs crash in a real pane. What they printed is then split, prefixed and mangled."""

import os
import random
import shlex
import sys

import pytest

from tests.core.probes.test_scanner import in_pieces
from tests.support.programs import need
from tests.tools.probes.toolchains import GO_CACHE

PYTHON = shlex.quote(sys.executable)
PYTEST = "def f():\n    raise KeyError('boom')\ndef test_a():\n    f()\ndef test_b():\n    pass\n"
NODE_TEST = "const { test } = require('node:test');\ntest('a', () => {\n  throw new Error('boom');\n});\ntest('b', () => {});\n"

# The program needed, a file, its text, the command, part of the message, and the line to blame.
CRASHES = {
    "python": ("sh", "a.py", "import json\ndef f():\n    json.loads('x')\nf()\n", f"{PYTHON} a.py", "Expecting value", 3),
    "python chain": ("sh", "a.py", "try:\n    1 / 0\nexcept Exception:\n    raise KeyError('boom')\n", f"{PYTHON} a.py", "boom", 4),
    "python group": ("sh", "a.py", "x = 1\nraise ExceptionGroup('boom', [KeyError(1)])\n", f"{PYTHON} a.py", "boom", 2),
    "python syntax": ("sh", "a.py", "x = 1\nx = (\n", f"{PYTHON} a.py", "SyntaxError", 2),
    "pytest": ("sh", "test_a.py", PYTEST, f"{PYTHON} -m pytest -q", "boom", 2),
    "pytest short": ("sh", "test_a.py", PYTEST, f"{PYTHON} -m pytest --tb=short | cat", "boom", 2),
    "node": ("node", "a.js", "function f() {\n  JSON.parse('x');\n}\nf();\n", "node a.js", "SyntaxError", 2),
    "node module": ("node", "a.mjs", "await 1;\nthrow new TypeError('boom');\n", "node a.mjs", "boom", 2),
    "node test": ("node", "a.test.js", NODE_TEST, "node --test", "boom", 3),
    "node tap": ("node", "a.test.js", NODE_TEST, "node --test --test-reporter=tap", "boom", 3),
    "go": ("go", "a.go", "package main\nfunc main() {\n\tvar m map[int]int\n\tm[1] = 1\n}\n", f"GOCACHE={GO_CACHE} go run a.go", "nil map", 4),
    "rust": ("rustc", "a.rs", 'fn main() {\n    panic!("boom");\n}\n', "rustc a.rs && ./a", "boom", 2),
    "java": ("java", "A.java", 'class A { public static void main(String[] a) {\n  Integer.parseInt("x");\n} }\n', "java A.java", "NumberFormat", 2),
    "address": ("gcc", "a.c", "#include <stdlib.h>\nint main(void) { char *p = malloc(1); free(p);\n  return *p; }\n", "gcc -g -fsanitize=address a.c && ./a.out", "heap-use-after-free", 3),
    "undefined": ("gcc", "a.c", "int main(int n, char **v) {\n  return 2147483647 + n; }\n", "gcc -fsanitize=undefined a.c && ./a.out", "overflow", 2),
    "c assertion": ("gcc", "a.c", "#include <assert.h>\nint main(int n, char **v) {\n  assert(n == 5); }\n", "gcc a.c && ./a.out; exit", "n == 5", 3),
    "python fault": ("sh", "a.py", "import os\nos.kill(os.getpid(), 11)\n", f"{PYTHON} a.py", "Segmentation fault", 2),
    "pytest line": ("sh", "test_a.py", PYTEST, f"{PYTHON} -m pytest -q --tb=line", "boom", 2),
}  # fmt: skip


@pytest.mark.parametrize("case", CRASHES)
async def test_a_crash_becomes_one_event_at_the_projects_deepest_frame(case, tool, bench, project, scan):
    program, name, code, command, message, line = CRASHES[case]
    need(program)
    (project / name).write_text(code)
    await tool("run", command=command)
    (event,) = bench.probes.read().events
    assert (event.label, event.level, event.loc) == ("crash", "error", f"{name}:{line}")
    assert message in event.vals["message"]

    (pane,) = bench.panes.all.values()
    output = pane.text().encode() + b"\n"
    chance = random.Random(case)
    prefixed = b"".join(b"web-1  | " + each for each in output.splitlines(keepends=True))
    for data in (output, prefixed) * 15:
        if b"\t" in data or case not in ("go", "java"):
            assert [each.loc for each in scan(*in_pieces(data, chance))] == [event.loc], data.decode()
    for _ in range(150):
        lines = output.splitlines(keepends=True)
        for _ in range(3):
            at = chance.randrange(len(lines))
            cut = chance.randint(0, len(lines[at]))
            lines[at] = lines[at][:cut] + chance.choice(
                [b"", b"\n", b"\xff\0", b"9" * 40, chance.choice(lines)]
            )
        assert all(each.vals["message"] for each in scan(*in_pieces(b"".join(lines), chance)))


def test_talk_of_errors_is_no_crash(scan):
    text = (
        "error: 0 errors found\nERROR could not connect, retrying\nTypeError is raised for bad input\n"
        "we met\n    at 10:30:15\npanic: not really\nnot ok 1 - later # TODO\n3 passed, 0 failed\n"
        "src/a.c:3:1: error: expected ';'\n  File \"a.py\", line 3, in f\n    pass\nDone\n"
    )
    assert scan(text.encode()) == []


@pytest.mark.parametrize("reporter", ["spec", "tap"])
async def test_a_failed_node_test_is_one_event_however_many_stacks_it_shows(reporter, tool, bench, project):
    (project / "a.test.js").write_text(
        "const { test } = require('node:test');\n"
        "test('wraps', () => { try { null.x } catch (e) { throw new Error('failed:\\n' + e.stack) } });\n"
        "test('many', () => { throw new AggregateError([new Error('one'), new Error('two')]) });\n"
    )
    (project / "b.test.js").write_text("\nrequire('./missing');\n")
    await tool("run", command=f"{need('node')} --test --test-reporter={reporter}")
    events = bench.probes.read().events
    assert sorted(event.loc for event in events) == ["a.test.js:2", "a.test.js:3", "b.test.js:2"]
    assert not [frame for event in events for frame in event.vals["stack"] if frame.startswith("node:")]


def test_a_stack_keeps_the_projects_frames_however_deep_the_library_goes(scan, project):
    (project / "a.py").write_text("\n" * 9)
    library = [("/usr/lib/lib.py", line) for line in range(1, 21)]
    frames = [*library, (project / "a.py", 1), *library, (project / "a.py", 2), *library]
    text = "".join(f'  File "{path}", line {line}, in f\n' for path, line in frames)
    (event,) = scan(f"Traceback (most recent call last):\n{text}KeyError: 1\n".encode())
    assert event.vals["stack"] == ["/usr/lib/lib.py:20", "/usr/lib/lib.py:19", "a.py:2", "a.py:1"]


@pytest.mark.parametrize("command", ["./a.out", "./a.out; echo after", "make -s run"])
async def test_a_program_that_a_signal_ends_is_one_crash(command, tool, bench, project):
    need("make")
    (project / "a.c").write_text("int main(void) { return *(volatile int *)0; }")
    (project / "Makefile").write_text("run:\n\t./a.out\n")
    await tool("run", command=f"{need('gcc')} a.c && {command}")
    (event,) = bench.probes.read().events
    assert event.vals["message"].startswith("Ended by SIGSEGV")


async def test_a_program_that_is_asked_to_end_is_no_crash(tool, bench):
    await tool("run", command="echo Aborted; echo 'Killed 3 orcs'; kill -TERM $$")
    await tool("run", command="trap '' TERM HUP; sleep 60", timeout_s=0.1)
    assert bench.probes.read().events == []


def test_a_message_keeps_what_is_indented_less_than_its_stack(scan):
    (event,) = scan(b"      Error: values differ:\n\n6 !== 7\n\n      at f (/a.js:1:1)\n")
    assert event.vals["message"] == "Error: values differ:\n\n6 !== 7"


async def test_a_crash_after_a_rebuild_is_placed_through_the_new_source_map(bench, project):
    (project / "a.ts").write_text("\n" * 5)
    for build, mappings in (("first", "AACA"), ("second", "AAGA")):
        (project / f"{build}.map").write_text(f'{{"version":3,"sources":["a.ts"],"mappings":"{mappings}"}}')
        (project / build).write_text(f"throw new Error('{build}');\n//# sourceMappingURL={build}.map\n")
    capture = bench.probes.begin_run(source="terminal", pane_id="p")
    for build in ("first", "second"):
        (project / build).replace(project / "a.js")
        os.utime(project / "a.js", (len(build), len(build)))
        capture.feed(f"Error: {build}\n    at f ({project}/a.js:1:7)\n\nrestarting\nready\n".encode())
    capture.close()
    assert [event.loc for event in bench.probes.read().events] == ["a.ts:2", "a.ts:4"]
