"""Breakpoints, steps and replay in commands as they are really started."""

import sys

import pytest

from tests.support.programs import need, until
from tests.support.watching import free_port, use_node, use_python, write
from tests.tools.debugger.conftest import at, probe
from workbench.tools.debugger.service import Debugger

TILL = "def change(paid):\n    owed = paid - 3\n    return owed\n"
TILL_TEST = "from till import change\ndef test_change():\n    assert change(10) == 7\n"
POOL = """
    import multiprocessing, sys
    from till import change
    if __name__ == "__main__":
        with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
            print("sum", sum(pool.map(change, [10, 10, 10], 1)))
"""
CART = """
    interface Item {
      price: number;
      meta?: { qty: number };
    }
    export function lineTotal(item: Item): number {
      const price: number = item.price;
      return price * item.meta!.qty;
    }
"""
CART_TESTS = """
    import { lineTotal } from "./cart";
    test("passes", async () => {
      expect(lineTotal({ price: 2, meta: { qty: 3 } })).toBe(6);
      expect(() => lineTotal({ price: 3 })).toThrow();
      await expect((async () => { await null; lineTotal({ price: 4 }); })()).rejects.toThrow();
    });
    test("fails", () => {
      lineTotal({ price: 5 });
    });
"""


@pytest.fixture
def cart(project, monkeypatch):
    use_node(monkeypatch, project)
    monkeypatch.setenv("npm_config_update_notifier", "false")
    write(
        project,
        {
            "cart.ts": CART,
            "cart.test.ts": CART_TESTS,
            "main.ts": 'import { lineTotal } from "./cart";\nlineTotal({ price: 2, meta: { qty: 3 } });\n'
            "console.log();\n",
            "package.json": '{"scripts": {"test": "vitest run --globals"}}',
            "jest.config.js": 'exports.transform = { ts$: ["ts-jest", { isolatedModules: true }] };',
        },
    )


@pytest.mark.parametrize(
    ("python", "options", "process"),
    [
        ("oldest", "--cov=till --cov-fail-under=99", "pytest"),
        ("newest", "-n 2 --cov=till", "pytest worker gw"),
    ],
)
async def test_pytest_with_coverage_or_workers(debug, project, monkeypatch, python, options, process):
    use_python(monkeypatch, python)
    write(
        project, {"till.py": TILL, "test_till.py": TILL_TEST, "pytest.ini": f"[pytest]\naddopts = {options}"}
    )
    text = await debug("launch", program="pytest", breakpoints=[at("till.py", 3)], timeout_s=90)
    assert "owed = 7" in text and process in text.splitlines()[1]
    assert "at test_till.py:3" in await debug("step_out")
    assert "Exited with code 0" in await debug("continue")


@pytest.mark.parametrize("method", ["fork", "spawn"])
async def test_each_workers_stop_is_shown_and_none_hangs_the_run(debug, project, method):
    write(
        project, {"till.py": TILL, "pool.py": POOL, "Makefile": f"all:\n\t{sys.executable} pool.py {method}"}
    )
    need("make")
    text = await debug(
        "launch", program="make", breakpoints=[at("till.py", 3), at("pool.py", 4)], timeout_s=90
    )
    assert "at pool.py:4" in text
    parent = text.splitlines()[1]
    await debug("unbreak", breakpoints=[at("pool.py", 4)])
    for _ in range(2):
        text = await debug("continue", timeout_s=90)
        assert "owed = 7" in text and text.splitlines()[1] != parent
    await debug("unbreak")
    text = await debug("continue")
    assert "Exited with code 0" in text and "sum 21" in text
    await debug.leaves_no_process()


@pytest.mark.parametrize("runner", ["pytest", "python3 -m unittest"])
async def test_a_python_test_stops_only_at_its_real_failure(debug, project, monkeypatch, runner):
    use_python(monkeypatch, "own")
    source = """
        import unittest
        class Registry:
            def __getattr__(self, name):
                raise AttributeError(name)
        R = Registry()
        def parse(text):
            raise ValueError(text)
        class Tests(unittest.TestCase):
            def test_a(self):
                self.assertRaises(ValueError, parse, "expected")
            @unittest.expectedFailure
            def test_b(self):
                parse("known")
            def test_c(self):
                parse("real")
    """
    write(project, {"test_it.py": source})
    text = await debug("launch", program=runner)
    assert "(exception) at test_it.py:7 in parse: ValueError: real" in text and "text = 'real'" in text
    assert "REAL" in await debug("evaluate", expr="text.upper()")
    assert "Exited with code 1" in await debug("continue")


@pytest.mark.parametrize(
    "command",
    [
        "npm test",
        "npx vitest run --globals --pool=threads",
        "jest",
        "npx tsx main.ts",
        "tsc --sourceMap --types node --skipLibCheck --outDir dist main.ts && node dist/main.js",
    ],
)
async def test_typescript_stops_and_steps_in_its_source(debug, cart, command):
    text = await debug("launch", program=command, breakpoints=[at("cart.ts", 6)], timeout_s=90)
    assert "(breakpoint) at cart.ts:6 in lineTotal" in text and "\nIn " in text
    text = await debug("step_over")
    assert "(step) at cart.ts:7" in text and "* price = 2" in text
    assert "(step) at cart.ts" not in await debug("step_out")
    assert "= 20" in await debug("evaluate", expr="lineTotal({ price: 4, meta: { qty: 5 } })")
    await debug("stop")
    await debug.leaves_no_process()


@pytest.mark.parametrize("command", ["npm test", "jest"])
async def test_a_node_test_replays_to_its_real_failure(debug, tool, bench, cart, command):
    await tool("run", command=command)
    [event] = bench.probes.read(label="crash").events
    text = await debug("launch", replay=event.seq, timeout_s=90)
    assert "(exception) at cart.ts:7 in lineTotal: TypeError" in text and "price = 5" in text
    assert "= 10" in await debug("evaluate", expr="item.price * 2")
    assert "Exited with code 1" in await debug("continue")


async def test_mocha_imports_a_file_that_holds_a_breakpoint(debug, project, monkeypatch):
    use_node(monkeypatch, project)
    write(project, {"test/a.js": "it('runs', () => {\n  const n = 4;\n  return n;\n});\n"})
    assert "n = 4" in await debug("launch", program="mocha", breakpoints=[at("test/a.js", 3)])
    assert "1 passing" in await debug("continue")


async def test_points_added_in_the_middle_of_a_run_follow_the_source_map(debug, cart):
    await debug("launch", program="main.ts", breakpoints=[at("main.ts", 2)])
    probes = [probe("cart.ts", 7, "price") | {"condition": "price > 1"}]
    await debug("break", probes=probes, trace=["lineTotal"])
    assert "Exited with code 0" in await debug("continue")
    assert debug.events() == [
        ("lineTotal:call", {"item": {"price": 2, "meta": {"qty": 3}}}),
        ("seen", {"price": 2}),
        ("lineTotal:return", {"return": 6}),
    ]


@pytest.mark.parametrize("python", ["own", "newest"])
async def test_generated_frames_and_libraries(debug, project, monkeypatch, python):
    use_python(monkeypatch, python)
    source = """
        import dataclasses, textwrap
        @dataclasses.dataclass
        class P:
            x: int
            def __post_init__(self):
                self.x += 1
        def main():
            p = P(1)
            textwrap.dedent("a")
            textwrap.dedent("b")
        main()
    """
    write(project, {"a.py": source})
    text = await debug("launch", program="a.py", breakpoints=[at("a.py", 6)])
    assert "#1 __init__ (no source)\n  #2 main a.py:8" in text
    assert "(step) at a.py:9 in main" in await debug("step_out")
    assert "(step) at a.py:10" in await debug("step_in")
    text = await debug("step_in", libraries=True)
    assert "textwrap.py" in text.splitlines()[0] and "text = 'b'" in text


async def test_a_node_library_is_entered_only_on_request(debug, project):
    library = "module.exports = (n) => {\n  return n + 1;\n};\n"
    write(
        project,
        {"node_modules/inc/index.js": library, "a.js": "const inc = require('inc');\ninc(1);\ninc(2);\n"},
    )
    await debug("launch", program="a.js", breakpoints=[at("a.js", 2)])
    assert "(step) at a.js:3" in await debug("step_in")
    assert "at node_modules/inc/index.js:2" in await debug("step_in", libraries=True)


async def test_pause_shows_threads_and_tasks_that_are_blocked(debug, project):
    source = """
        import asyncio, threading
        lock = threading.Lock()
        def twice(name):
            with lock, lock: pass
        async def take(queue, number):
            await queue.get()
        async def main():
            threading.Thread(target=twice, args=["ab"]).start()
            print("up")
            await asyncio.gather(take(asyncio.Queue(), 1), take(asyncio.Queue(), 2))
        asyncio.run(main())
    """
    write(project, {"a.py": source})
    assert "The output matched" in await debug("launch", program="a.py", pattern="^up")
    text = await debug("pause")
    assert 'twice a.py:4  name="ab"' in text and "main a.py:10" in text
    assert text.count("take a.py:6") == 2 and "number=2" in text and "other" not in text


async def test_a_step_shows_only_what_the_programs_own_calls_returned(debug, project):
    write(
        project, {"a.py": "def half(n):\n    return n // 2\ndef main():\n    x = half(4)\n    x += 1\nmain()"}
    )
    await debug("launch", program="a.py", breakpoints=[at("a.py", 4)], probes=[probe("a.py", 4, "1")])
    await debug("step_in")
    text = await debug("step_out")
    assert "(return) half = 2" in text and text.count("(return)") == 1


async def test_a_probed_script_is_on_the_stack_once(debug):
    debug.write("a.py", "import threading\ndef main():\n    threading.Event().wait()\nmain()\n")
    text = await debug("launch", program="a.py", breakpoints=[at("a.py", 3)], probes=[probe("a.py", 1, "1")])
    assert "#0 main a.py:3\n  #1 <module> a.py:4" in text and "#2" not in text
    await debug("continue", timeout_s=0.5)
    assert (await debug("pause")).count("<module>") == 1


async def test_a_request_tells_of_the_stop_and_a_running_server_is_not_replayed(debug, tool, bench, project):
    port = free_port()
    source = f"""
        import http.server
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                people = int(self.path[1:])
                share = 10 / people
        server = http.server.HTTPServer(("127.0.0.1", {port}), Handler)
        print("listening")
        server.serve_forever()
    """
    write(project, {"serve.py": source})
    breakpoint = at("serve.py", 5, condition="people == 2")
    await debug("launch", program="serve.py", breakpoints=[breakpoint], pattern="listening")
    ask = f"{need('curl')} -s --noproxy '*' 127.0.0.1:{port}"
    text = (await tool("run", command=f"{ask}/0")).text
    assert "(agent-1, `python3 serve.py`)" in text and "crash serve.py:5 ZeroDivisionError" in text
    assert '"people": 0' in text
    text = (await tool("run", command=f"{ask}/2", background=True)).text
    await until(lambda: bench.service(Debugger).live.state == "stopped")
    text += (await tool("terminal", action="read")).text
    assert "is waiting. Stopped (breakpoint) at serve.py:5" in text and "ZeroDivisionError" not in text
    assert "people = 2" in await debug("continue")
    await debug("stop")

    await tool("run", command="python3 serve.py", background=True)
    await tool("terminal", action="wait", pattern="listening")
    await tool("run", command=f"{ask}/0")
    said = await debug.refused("launch", replay=bench.probes.read(label="crash").events[-1].seq)
    assert "still running" in said and "breakpoint at serve.py:5" in said


@pytest.mark.parametrize(("name", "other"), [("a.py", "b.py"), ("a.js", "b.js")])
async def test_a_point_that_gave_nothing_says_why(debug, project, name, other):
    source = {
        "a.py": "def f():\n    return 1\nn = 1\n",
        "a.js": "function f() {\n  return 1; }\nlet n = [f];\n",
    }
    write(project, {name: source[name], other: source[name], "a.c": "int n;\n"})
    points = [at(name, 2), at(other, 3), at("a.c", 1), at(name, 3, condition="1 == 2")]
    probes = [probe(name, 2, "1"), probe(name, 3, "1") | {"condition": "1 == 2"}]
    text = await debug("launch", program=name, breakpoints=points, probes=probes)
    assert f"Breakpoint {name}:2: not reached" in text and f"Probe seen at {name}:2: not reached" in text
    assert f"Breakpoint {other}:3: not loaded" in text and "Breakpoint a.c:1: not watched" in text
    assert text.count("condition was never true") == 2


@pytest.mark.parametrize("language", ["py", "js"])
async def test_showing_a_stop_runs_none_of_the_programs_code(debug, project, language):
    source = {
        "py": """
            class Touchy:
                def __init__(self): self.x = 1
                def __repr__(self, *_): print("TOUCHED")
                __str__ = __len__ = __iter__ = __getattr__ = __repr__
                __class__ = lazy = property(__repr__)
            value = [Touchy()]
            end = 1
            end = 2
        """,
        "js": """
            const touch = () => console.log("TOUCHED");
            class Touchy { x = 1; get lazy() { touch(); } toString() { touch(); } }
            const traps = { get: touch, ownKeys: touch, getPrototypeOf: touch };


            const value = [new Touchy(), new Proxy({}, traps), { get lazy() { touch(); } }];
            let end = 1;
            end = 2;
        """,
    }
    name = f"a.{language}"
    write(project, {name: source[language]})
    assert "value = [Touchy" in await debug("launch", program=name, breakpoints=[at(name, 7)])
    assert "x = 1" in await debug("variables", expr="value[0]")
    await debug("scopes")
    await debug("continue", probes=[probe(name, 8, "value")])
    assert debug.events()[0][1]["value"][0] == {"x": 1}
    assert "TOUCHED" not in await debug("output")


@pytest.mark.parametrize("python", ["oldest", "own"])
async def test_a_while_with_a_probe_and_a_breakpoint_stops_once_a_round(debug, monkeypatch, python):
    use_python(monkeypatch, python)
    debug.write("a.py", "def f(n):\n    while n:\n        n -= 1\nf(2)\n")
    text = await debug("launch", program="a.py", breakpoints=[at("a.py", 2)], probes=[probe("a.py", 2, "n")])
    for n in (2, 1, 0):
        assert "at a.py:2 in f" in text and f"n = {n}" in text
        text = await debug("continue")
    assert "Exited" in text and [vals["n"] for _, vals in debug.events()] == [2, 1, 0]


async def test_an_isolated_python_still_stops(debug):
    debug.write("a.py", "n = 4\nprint(n)\n")
    assert "n = 4" in await debug("launch", program="python3 -I a.py", breakpoints=[at("a.py", 2)])


@pytest.mark.parametrize("program", ["java -cp out shop.Main", "Main.java", "./gradlew test"])
async def test_java_is_refused_with_what_to_do_instead(debug, program):
    debug.write("Main.java", "")
    assert "no adapter for Java. Use debug_probe" in await debug.refused("launch", program=program)


@pytest.mark.parametrize("node", ["own", "newest"])
@pytest.mark.parametrize("when", ["launch", "later"])
async def test_a_probe_on_the_line_that_throws_fires_once_and_hides_no_stop(
    debug, project, monkeypatch, node, when
):
    use_node(monkeypatch, project, node)
    write(project, {"a.js": "function f(item) {\n  return item.meta.qty;\n}\nf({ n: 1 });\n"})
    points = {"probes": [probe("a.js", 2, "item.n")], "trace": ["f"]}
    await debug("launch", program="a.js", breakpoints=[at("a.js", 4)], **points if when == "launch" else {})
    assert "(exception) at a.js:2" in await debug("continue", **points if when == "later" else {})
    await debug("continue")
    assert sorted(label for label, _ in debug.events()) == ["f:call", "f:raise", "seen"]


async def test_a_crash_in_compiled_typescript_is_placed_and_replayed_in_its_source(
    debug, tool, bench, cart, project
):
    write(project, {"bad.ts": 'import { lineTotal } from "./cart";\nlineTotal({ price: 5 });\n'})
    await tool("run", command="tsc --sourceMap --types node --skipLibCheck --outDir dist bad.ts")
    await tool("run", command="node dist/bad.js")
    [event] = bench.probes.read(label="crash").events
    assert event.vals["stack"] == ["cart.ts:7", "bad.ts:2"]
    assert "(exception) at cart.ts:7" in await debug("launch", replay=event.seq)


async def test_an_isolated_python_gets_its_lines_variables(debug):
    debug.write("a.py", "import os\nn = os.environ.get('N')\nprint(n)\n")
    assert "n = '4'" in await debug("launch", program="N=4 python3 -I a.py", breakpoints=[at("a.py", 3)])


async def test_an_isolated_python_that_needs_a_shell_runs_as_written_and_unwatched(debug):
    debug.write("a.py", "n = input()\nprint(n * 2)\n")
    debug.write("in", "ab\n")
    text = await debug("launch", program="python3 -I a.py < in", breakpoints=[at("a.py", 2)])
    assert "abab" in text and "not watched: Python ignores PYTHONPATH because of -I" in text


@pytest.mark.parametrize("name", ["wrapped", "cart.total", "exports.total", "cart.tax", "shop.users.get"])
async def test_a_node_function_is_found_by_each_of_its_names(debug, name):
    source = """
        const wrapped = ((n) => { return n; });
        exports.total = function (n) { return n; };
        const { total } = exports, shop = { users: { get(n) { return n; } } };
        module.exports = { tax(n) { return n; } };
        [wrapped, total, shop.users.get, module.exports.tax].forEach((each) => each("😀"));
    """
    debug.write("cart.js", source)
    assert 'n = "😀"' in await debug("launch", program="cart.js", breakpoints=[{"function": name}])
