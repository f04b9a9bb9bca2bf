import json
import os
import subprocess

import pytest

from tests.support.programs import need, until
from tests.support.watching import probe, seen, use_node, write
from workbench.core.watch.points import Point
from workbench.core.watch.session import Watch

CART = """
    // The types move the lines below when they are compiled.
    export interface Item {
      price: number;
    }
    const item = "outer";

    export function total(item: Item, qty: number): number {
      const amount: number = item.price * qty;
      return amount;
    }
    export const unused = () => item;
"""
PLAIN = "\n" * 6 + "function total(item, qty) {\n  const amount = item.price * qty;\n  return amount;\n}\n"
CALL = "total({ price: 2 }, 3);"
TEST = f'describe("cart", () => {{ it("adds", () => {{ {CALL} }}); }});'
SCRIPTS = {"test": "vitest run", "jest": "NODE_OPTIONS=--no-warnings jest"}
FILES = {
    "package.json": json.dumps({"name": "shop", "scripts": SCRIPTS}),
    "tsconfig.json": json.dumps(
        {
            "compilerOptions": {
                "target": "es2016",
                "module": "commonjs",
                "sourceMap": True,
                "outDir": "dist",
                "types": [],
                "isolatedModules": True,
            },
            "include": ["src"],
        }
    ),
    "vitest.config.mjs": 'export default { test: { globals: true, include: ["test/*.vi.ts"] } };',
    "jest.config.js": 'module.exports = { preset: "ts-jest", testMatch: ["**/*.jest.ts"] };',
    "src/cart.ts": CART,
    "src/main.ts": f'import {{ total }} from "./cart";\n{CALL}',
    "esm/package.json": '{"type": "module"}',
    "esm/cart.ts": CART,
    "esm/main.ts": f'import {{ total }} from "./cart.ts";\n{CALL}',
    "test/cart.vi.ts": f'import {{ total }} from "../src/cart";\n{TEST}',
    "test/cart.jest.ts": f'import {{ total }} from "../src/cart";\n{TEST}',
    "cart.cjs": PLAIN + "exports.total = total;",
    "cart.mjs": PLAIN + "export { total };",
    "main.cjs": f'const {{ total }} = require("./cart.cjs");\n{CALL}',
    "main.mjs": f'import {{ total }} from "./cart.mjs";\n{CALL}',
    "mocha.cjs": f'const {{ total }} = require("./cart.cjs");\n{TEST}',
    "node.test.mjs": (
        f'import {{ describe, it }} from "node:test";\nimport {{ total }} from "./cart.mjs";\n{TEST}'
    ),
    "worker.cjs": 'new (require("worker_threads").Worker)("./main.mjs");',
    "child.cjs": 'require("child_process").execFileSync(process.execPath, ["main.cjs"], { env: {} });',
    "lib.js": PLAIN + CALL,
    "vm.cjs": (
        'const file = __dirname + "/lib.js";\nrequire("vm").runInNewContext(require("fs").readFileSync(file, '
        '"utf8"), {}, file);'
    ),
}
RUNS = [
    ("npm test", "src/cart.ts", "test/cart.vi.ts > cart > adds"),
    ("npx vitest run --pool threads", "src/cart.ts", "test/cart.vi.ts > cart > adds"),
    ("npm run jest", "src/cart.ts", "test/cart.jest.ts > cart > adds"),
    ("npx jest --testRunner jest-jasmine2", "src/cart.ts", "test/cart.jest.ts > cart adds"),
    ("npx mocha mocha.cjs", "cart.cjs", "cart > adds"),
    ("node --test node.test.mjs", "cart.mjs", "cart > adds"),
    ("npx tsx src/main.ts", "src/cart.ts", None),
    ("npx tsx esm/main.ts", "esm/cart.ts", None),
    ("npx tsc && node dist/main.js", "src/cart.ts", None),
    ("NODE_OPTIONS=--no-warnings node main.mjs", "cart.mjs", None),
    ("node worker.cjs", "cart.mjs", None),
    ("node child.cjs", "cart.cjs", None),
    ("node vm.cjs", "lib.js", None),
]


@pytest.fixture
def node(project, monkeypatch):
    use_node(monkeypatch, project)
    write(project, FILES)
    for name in ("cart.cjs", "cart.mjs", "lib.js"):
        (project / name).write_text(FILES[name])


@pytest.mark.parametrize(
    ("version", "command", "path", "test"),
    [
        *((version, *run) for version in ("own", "newest") for run in RUNS),
        ("newest", "node esm/main.ts", "esm/cart.ts", None),
    ],
)
async def test_probes_traces_and_recordings_reach_the_source(
    tool, bench, project, monkeypatch, version, command, path, test
):
    use_node(monkeypatch, project, version)
    for name, text in FILES.items():
        write(project, {name: text}) if name.endswith(".ts") or "/" in name else (project / name).write_text(
            text
        )
    result = await tool(
        "run", command=command, probes=[probe(path, 9, "[item.price, amount]")], trace=["total"], record=True
    )
    assert "exit code 0" in result.text, result.text
    assert [(event.label, event.vals, event.loc, event.test) for event in bench.probes.read().events] == [
        ("total:call", {"item": {"price": 2}, "qty": 3}, f"{path}:7", test),
        ("p", {"[item.price, amount]": [2, 6]}, f"{path}:9", test),
        ("total:return", {"return": 6}, f"{path}:9", test),
    ], result.text
    assert "Not recorded" not in result.text
    assert "total(item={price: 2}, qty=3) → 6" in (await tool("recording", action="find", name="total")).text


@pytest.mark.parametrize("command", ["npm test", "npm run jest", "npx tsx src/main.ts"])
async def test_a_probe_alone_and_one_that_names_an_import(tool, bench, node, command):
    caller = {"npm test": "test/cart.vi.ts", "npm run jest": "test/cart.jest.ts"}.get(command, "src/main.ts")
    await tool(
        "run", command=command, probes=[probe(caller, 2, "total.name"), probe("src/cart.ts", 9, "item")]
    )
    assert [event.vals for event in bench.probes.read().events] == [
        {"total.name": "total"},
        {"item": {"price": 2}},
    ]


@pytest.mark.parametrize("command", ["npx nodemon main.cjs", "node --watch main.cjs"])
async def test_a_program_is_watched_across_a_restart(tool, bench, project, node, command):
    await tool("run", command=command, probes=[probe("cart.cjs", 9, "amount")], background=True)
    await until(lambda: seen(bench) == [6])
    await tool("terminal", action="wait", pattern="waiting for changes|Completed running")
    (project / "cart.cjs").write_text("\n" + FILES["cart.cjs"].replace("*", "+"))
    await until(lambda: 5 in seen(bench))
    assert bench.probes.read().events[-1].loc == "cart.cjs:10"


PLACES = """
    function f(items) {
      // a comment
      for (const item of items) {
        if (item > 5) break;
      }
      return items
        .map((each) => each * 2)
        .filter(Boolean);
    }
    f([1, 2]);
"""


@pytest.mark.parametrize(
    ("line", "expr", "values", "at"),
    [
        (1, "items", [[1, 2]], 3),
        (2, "items", [[1, 2]], 3),
        (3, "item", [1, 2], 4),
        (4, "item", [1, 2], 4),
        (7, "each", [1, 2], 7),
        (8, "items.length", [2], 6),
    ],
)
async def test_a_probe_stands_where_its_names_exist(tool, bench, project, node, line, expr, values, at):
    write(project, {"a.js": PLACES})
    await tool("run", command="node a.js", probes=[probe("a.js", line, expr)])
    assert seen(bench) == values
    assert {event.loc for event in bench.probes.read().events} == {f"a.js:{at}"}


async def test_a_trace_follows_an_async_function_to_its_raise(tool, bench, project, node):
    code = """
        class Shop { async buy(item) { await null; return item.meta.qty; } }
        const pass = async (item) => await new Shop().buy(item);
        pass({}).catch(() => {});
    """
    write(project, {"a.js": code})
    await tool("run", command="node a.js", trace=["Shop.buy", "pa*"])
    events = bench.probes.read().events
    assert [event.label for event in events] == ["pass:call", "Shop.buy:call", "Shop.buy:raise", "pass:raise"]
    assert events[-1].vals == {"exception": "TypeError: Cannot read properties of undefined (reading 'qty')"}


@pytest.mark.parametrize(
    ("command", "asked", "words"),
    [
        (
            "npx tsx src/main.ts",
            {"probes": [probe("src/cart.ts", 11, "item", condition="false")]},
            "condition was never true",
        ),
        ("node -e 'require(\"./cart.cjs\")'", {"probes": [probe("cart.cjs", 9, "amount")]}, "not reached"),
        ("npx tsx src/main.ts", {"trace": ["unused"]}, "not reached"),
        ("node main.cjs", {"probes": [probe("lib.js", 9, "amount")]}, "not loaded"),
        ("node main.cjs", {"trace": ["totl"]}, "Near names: total"),
        (
            "node main.cjs",
            {"probes": [probe("cart.cjs", 9, "a +")]},
            "not watched: `a +` is not a JavaScript expression",
        ),
        (
            "npx tsc --sourceMap false && node dist/main.js",
            {"probes": [probe("src/cart.ts", 9, "amount")]},
            "not watched: cart.js ran, and has no source map",
        ),
        (
            "npx tsc && touch -d '1 hour ago' dist/* && node dist/main.js",
            {"probes": [probe("src/cart.ts", 9, "amount")]},
            "not watched: cart.js was built from another version",
        ),
        (
            'node -e \'eval(fs.readFileSync("lib.js") + "\\n//# sourceURL=" + path.resolve("lib.js"))\'',
            {"trace": ["total"]},
            "not watched: lib.js: it is loaded in a way",
        ),
    ],
)
async def test_what_gave_nothing_says_why(tool, node, command, asked, words):
    assert words in (await tool("run", command=command, **asked)).text


async def test_the_programs_own_options_keep_working(tool, bench, project, node, monkeypatch):
    write(project, {"pre.cjs": "globalThis.greeting = 'hello';", "a.js": "console.log(greeting);"})
    monkeypatch.setenv("NODE_OPTIONS", "--require ./pre.cjs")
    assert (await tool("run", command="node a.js", probes=[probe("a.js", 1, "greeting")])).text.startswith(
        "hello\n"
    )
    assert seen(bench) == ["hello"]


async def test_a_condition_that_always_fails_is_capped_like_any_hit(tool, bench, project, monkeypatch):
    monkeypatch.setattr("workbench.core.watch.plan.MOST_EVENTS", 3)
    write(project, {"a.js": "for (let n = 0; n < 9; n++) {\n  globalThis.last = n;\n}\n"})
    probes = [probe("a.js", 2, "n", condition="missing"), probe("a.js", 2, "missing", label="q")]
    result = await tool("run", command="node a.js", probes=probes)
    assert seen(bench) == seen(bench, "q") == [None] * 3
    assert result.text.count("only its first") == 2


def test_a_process_that_outlives_the_watch_waits_for_no_answer(bench, project):
    write(project, {"late.js": "function total() {}\n"})
    watch = Watch(bench.roots, [Point("trace", function="total")], lambda events: None)
    env = os.environ | watch.variables("node", project, os.environ)
    argv = [need("node"), "-e", "console.log(); process.stdin.once('data', () => require('./late.js'))"]
    with subprocess.Popen(argv, cwd=project, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as node:
        try:
            node.stdout.readline()
            watch.close()
            node.communicate(b"\n", timeout=20)
        finally:
            node.kill()
    assert node.returncode == 0


async def test_a_traced_library_is_not_taken_for_a_build_of_a_probed_file(tool, project):
    files = {"node_modules/pad/index.js": "exports.pad = function pad(text) { return text }"}
    write(project, files | {"index.cjs": "if (!require('pad').pad('a'))\n  console.log(1);"})
    ran = await tool("run", command="node index.cjs", probes=[probe("index.cjs", 2, "1")], trace=["pad"])
    assert "pad:call" in ran.text and "not reached" in ran.text


async def test_a_dropped_variable_and_private_fields_are_explained(tool, project):
    code = (
        "class Bell { #n = 1; ring(ms) {\n  setTimeout(() => {\n    this.#n++ }, ms) } }\nnew Bell().ring(5)"
    )
    write(project, {"a.js": code})
    probes = [probe("a.js", 3, expr, label=expr) for expr in ("ms", "this")]
    text = (await tool("run", command="node a.js", probes=probes)).text
    assert "ms is not defined. If it belongs to an outer function" in text and "private fields" in text
