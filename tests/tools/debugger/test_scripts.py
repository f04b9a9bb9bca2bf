"""Python and Node, which must behave alike."""

import asyncio
import re
import socket
import subprocess
import sys
import venv

import pytest

from tests.support.programs import children_with, need, until
from tests.tools.debugger.conftest import at, probe

# Line for line the same program.
WALK = {
    "py": """\
def double(n):
    result = n * 2
    return result

total = 0
for i in range(4):
    total += double(i)
    print("total", total)
loop = {"name": "x" * 5000, "many": list(range(100000))}; loop["self"] = loop
print("done")
raise ValueError("too late")
""",
    "js": """\
function double(n) {
  const result = n * 2;
  return result; }

let total = 0;
for (let i = 0; i < 4; i++) {
  total += double(i);
  console.log("total", total); }
const loop = { name: "x".repeat(5000), many: Array.from({ length: 100000 }, (_, n) => n) }; loop.self = loop;
console.log("done");
throw new Error("too late");
""",
}
WALK["mjs"] = WALK["js"]
CALLS = {
    "py": """\
import asyncio
class Bank:
    def take(self, n):
        if n > 5:
            raise ValueError("too much")
        return n
class Other:
    def take(self, n): return n
def outer(n):
    return Bank().take(n)
def careful(n):
    try:
        return outer(n)
    except ValueError:
        return None
async def later(n):
    await asyncio.sleep(0)
    return n + 1
def fact(n):
    return n * fact(n - 1) if n > 1 else 1
def drain(n):
    while n: n -= 1
    return n
careful(9); Other().take(1); fact(2); drain(3); asyncio.run(later(1))
""",
    "js": """\
class Bank {
  take(n) {
    if (n > 5) throw new RangeError("too much");
    return n;
  }
}
class Other { take(n) { return n; } }
const outer = (n) => new Bank().take(n);
function careful(n) {
  try { return outer(n); } catch { return null; }
}
async function later(n) { await null; return n + 1; }
function fact(n) { return n > 1 ? n * fact(n - 1) : 1; }
function drain(n) { while (n) n -= 1; return n; }
careful(9); new Other().take(1); fact(2); drain(3); later(1);
""",
}
TICKER = {
    "py": "import time\nn = 0\nprint('up', flush=True)\nwhile True:\n    n += 1\n    time.sleep(0.02)\n",
    "js": "let n = 0;\nconsole.log('up');\n\nsetInterval(() => {\n  n += 1;\n}, 20);\n",
}
both = pytest.mark.parametrize("language", ["py", "js"])


@pytest.fixture(autouse=True)
def node():
    need("node")


@pytest.mark.parametrize("language", WALK)
async def test_conditions_steps_and_huge_values_up_to_an_uncaught_exception(debug, language):
    name = debug.write(f"odd földer (1)/walk.{language}", WALK[language])
    points = [at(name, 7, condition="i == 2"), at(name, 99), at("absent.py", 1)]

    text = await debug("launch", program=name, breakpoints=points, probes=[probe(name, 3, "result")])
    assert "  i = 2" in text and "total 2" in text
    assert "could not be set: the file has 11 lines" in text and "there is no such file" in text

    assert f"(step) at {name}:8" in await debug("step_over")
    assert [vals["result"] for _, vals in debug.events()] == [0, 2, 4]

    await debug("break", breakpoints=[{"function": "double"}], probes=[probe(name, 10, "loop", "loop")])
    text = await debug("continue")
    assert "in double" in text and "n = 3" in text
    assert "3" in await debug("evaluate", expr="i", frame=1)
    assert "in double" not in await debug("step_out")
    assert "double" not in await debug("unbreak", breakpoints=[{"function": "double"}])

    text = await debug("continue")
    assert f"(exception) at {name}:11" in text and "too late" in text and len(text) < 4000
    [(_, vals)] = debug.events("loop")
    assert vals["loop"]["self"] == "[cycle]" and vals["loop"]["many"][-1] == "… 99900 more"
    ref = re.search(r"loop = .*\[ref (\d+)\]", text)[1]
    assert "many" in await debug("variables", ref=int(ref))
    many = await debug("variables", expr="loop['many']")
    assert "more" in many and len(many) < 15000
    assert "x" * 5000 in await debug("evaluate", expr="loop['name']")
    assert "Exited with code 1" in await debug("continue")


@both
async def test_a_trace_follows_exceptions_recursion_and_awaits(debug, language):
    name = debug.write(f"calls.{language}", CALLS[language])
    names = ["Bank.take", "outer", "careful", "fact", "drain", "later", "absent"]

    text = await debug("launch", program=name, trace=names)

    error = {"exception": "ValueError: too much" if language == "py" else "RangeError: too much"}
    assert [(label, {key: vals[key] for key in vals if key != "self"}) for label, vals in debug.events()] == [
        ("careful:call", {"n": 9}),
        ("outer:call", {"n": 9}),
        ("Bank.take:call", {"n": 9}),
        ("Bank.take:raise", error),
        ("outer:raise", error),
        ("careful:return", {"return": None}),
        ("fact:call", {"n": 2}),
        ("fact:call", {"n": 1}),
        ("fact:return", {"return": 1}),
        ("fact:return", {"return": 2}),
        ("drain:call", {"n": 3}),
        ("drain:return", {"return": 0}),
        ("later:call", {"n": 1}),
        ("later:return", {"return": 2}),
    ]
    assert "Trace absent: " in text


@both
async def test_a_moved_breakpoint_and_a_broken_probe_are_reported(debug, language):
    name = debug.write(f"walk.{language}", WALK[language].replace("\n", "\r\n"))
    text = await debug("launch", program=name, breakpoints=[at(name, 4)])
    assert re.search(rf"Breakpoint {name}:4: was moved to line \d", text)
    await debug("unbreak")
    await debug("break", probes=[probe(name, 10, "nope")], exceptions="none")
    assert "Exited with code 1" in await debug("continue")
    assert "nope" in debug.events()[0][1]["error"]


@both
async def test_input_then_an_endless_loop(debug, tool, language):
    source = {
        "py": "name = input('Name? ')\nn = 0\nwhile True:\n    n += 1\n",
        "js": "process.stdout.write('Name? ');\nlet n = 0;\n"
        "process.stdin.once('data', (name) => { for (;;) n += name.length; });\n",
    }
    text = await debug("launch", program=debug.write(f"ask.{language}", source[language]))
    assert "waiting for input" in text and "Name?" in text
    await tool("terminal", action="send", pane=re.search(r"agent-\d+", text)[0], text="Ada\n", timeout_s=0.1)
    assert "Still running after 0.3 s" in await debug("continue", timeout_s=0.3)
    assert "running" in await debug.refused("stack")
    text = await debug("pause")
    assert f"(pause) at ask.{language}" in text
    assert "Ada" in await debug("evaluate", expr="String(name)" if language == "js" else "name")
    assert "Ended the program" in await debug("stop")
    await debug.leaves_no_process()


@both
async def test_a_syntax_error_is_shown(debug, language):
    text = await debug("launch", program=debug.write(f"bad.{language}", "x = = 1\n"))
    assert "SyntaxError" in text and "Exited with code 1" in text
    await debug.leaves_no_process()


async def test_a_killed_adapter_is_named_and_its_program_ended(debug):
    name = debug.write("tick.py", TICKER["py"])
    await debug("launch", program=f"python3 -I {name}", breakpoints=[at(name, 5)])
    [adapter] = children_with("debugpy.adapter")
    adapter.kill()
    assert "debugpy itself ended unexpectedly" in await debug.refused("continue")
    await debug.leaves_no_process()


async def test_an_interrupted_launch_leaves_nothing(debug, tool, bench):
    launch = asyncio.create_task(tool("debug", action="launch", program=debug.write("t.js", TICKER["js"])))
    await until(lambda: any("up" in pane.text() for pane in bench.panes.all.values()))
    launch.cancel()
    await asyncio.wait([launch])
    await debug.leaves_no_process()


async def test_python_runs_on_the_projects_own_interpreter_without_debugpy(debug, project):
    venv.create(project / ".venv", symlinks=True)
    debug.write("pkg/__main__.py", "import sys\nprint(sys.prefix, sys.argv[1:])\n")
    text = await debug("launch", module="pkg", args=["a b", "$HOME"])
    assert f"{project}/.venv ['a b', '$HOME']" in text.replace("\n", "")


@pytest.mark.parametrize(
    ("shop", "program", "args", "place"),
    [
        ("shop", "pytest", ["tests/test_checkout.py", "-k", "ten_percent"], ("shop/coupons.py", 5)),
        ("js-shop", "node --test", ["--test-name-pattern", "a coupon"], ("src/coupons.js", 5)),
    ],
)
async def test_a_single_test_runs_alone(debug, shop, program, args, place):
    debug.copy_example(shop)
    text = await debug("launch", program=program, args=args, probes=[probe(*place, "code")])
    assert "Exited with code 1" in text
    assert debug.events() == [("seen", {"code": "SAVE10"})] * 2


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


@both
@pytest.mark.parametrize("by", ["port", "pid"])
async def test_an_attached_program_outlives_stop(debug, project, language, by):
    need("gdb")
    name, port = debug.write(f"tick.{language}", TICKER[language]), free_port()
    start = {
        ("py", "port"): [sys.executable, "-m", "debugpy", "--listen", f"127.0.0.1:{port}"],
        ("py", "pid"): [sys.executable],
        ("js", "port"): ["node", f"--inspect=127.0.0.1:{port}"],
        ("js", "pid"): ["node", f"--inspect-port={port}"],
    }[language, by]
    with subprocess.Popen([*start, name], cwd=project, stdout=subprocess.PIPE) as program:
        try:
            await asyncio.to_thread(program.stdout.readline)
            where = {by: port if by == "port" else program.pid}
            text = await debug("attach", **where, breakpoints=[at(name, 5)], probes=[probe(name, 5, "n")])
            assert f"(breakpoint) at {name}:5" in text and debug.events()
            marker = project / "went-on"
            write = {
                "py": f"time.sleep = lambda _: open({str(marker)!r}, 'w').close()",
                "js": "process.nextTick(process.mainModule.require('fs').writeFileSync, 'went-on', '')",
            }
            await debug("evaluate", expr=write[language])
            assert "keeps running" in await debug("stop")
            await until(marker.exists)
            assert program.poll() is None
        finally:
            program.kill()


async def test_an_async_module_stops_only_for_the_rejection_that_ends_it(debug):
    source = """\
async function fail(why) { await null; throw new Error(why); }
async function early(why) { throw new Error(why); }
try { await fail("caught"); } catch {}
await fail("handled").catch(() => {});
early("also handled").catch(() => {});
await fail("fatal");
"""
    text = await debug("launch", program=debug.write("a.mjs", source))
    assert "(exception) at a.mjs:1 in fail: Error: fatal" in text
    assert "Exited with code 1" in await debug("continue")


async def test_coroutines_and_generators_take_breakpoints_and_traces(debug):
    source = """\
import asyncio
async def refuse(n):
    "Always."
    raise KeyError(n)
def count(n):
    while n:
        yield n
        n -= 1
async def main():
    try:
        await refuse(sum(count(2)))
    except KeyError:
        pass
asyncio.run(main())
"""
    name = debug.write("a.py", source)
    text = await debug("launch", program=name, trace=["refuse", "count"], breakpoints=[{"function": "main"}])
    assert "at a.py:10 in main" in text
    assert "Exited with code 0" in await debug("continue")
    assert debug.events() == [
        ("count:call", {"n": 2}),
        ("count:return", {"return": None}),
        ("refuse:call", {"n": 3}),
        ("refuse:raise", {"exception": "KeyError: 3"}),
    ]


async def test_a_result_holds_neither_the_launchers_frames_nor_colour_codes(debug):
    text = await debug("launch", program=debug.write("a.py", "1 / 0\n"), exceptions="none")
    assert 'last):\n  File "' in text and "debugpy" not in text and "runpy" not in text
    code = 'throw new Error("\\x1b[31mred\\x1b[39m");\n'
    assert "Error: red\n" in await debug("launch", program=debug.write("a.js", code))


@pytest.mark.parametrize(
    ("name", "code"), [("a.py", "x = 1\nx += 1\nx += 2\n"), ("a.js", "let x = 1;\nx += 1;\nx += 2;\n")]
)
async def test_breakpoints_and_steps_pass_over_an_inserted_probe(name, code, debug, tool):
    debug.write(name, code)
    await tool("debug_probe", path=name, line=3, label="p", expr="x")
    lines = (debug.project / name).read_text().splitlines()
    last = next(number for number, line in enumerate(lines, 1) if line.startswith("x += 2"))
    text = await debug("launch", program=name, breakpoints=[at(name, last - 1)])
    assert f"at {name}:{last} " in text and f"{last - 1}:(a line added by debug_probe)" in text
    await debug("stop")
    await debug("launch", program=name, breakpoints=[at(name, last - 2)])
    assert f"at {name}:{last} " in await debug("step_in")


@pytest.mark.parametrize("name", ["a.py", "a.js"])
async def test_a_stop_masks_a_secret_local_and_says_when_its_file_has_changed(debug, name):
    body = "password = 'hunter' + '2'\n  n = 1\n  n = 2\n"
    code = f"def f():\n  {body}f()\n" if name == "a.py" else f"function f() {{\n  let {body}}}\nf();\n"
    text = await debug("launch", program=debug.write(name, code), breakpoints=[at(name, 3)])
    assert re.search(r"password = .\[masked:", text) and "hunter2" not in text and "changed since" not in text
    debug.write(name, f"\n{code}")
    assert f"{name} has changed since the launch" in await debug("step_over")


async def test_a_test_that_a_stop_held_past_its_limit_is_explained(debug):
    waiting = "await new Promise((go) => setTimeout(go, 500));"
    code = f"require('node:test')('a', {{ timeout: 50 }}, async () => {{\n  {waiting}\n}});\n"
    await debug("launch", program=debug.write("a.js", code), breakpoints=[at("a.js", 2)])
    text = await debug("continue")
    assert "timed out after 50ms" in text and "Time spent at stops may be why" in text
