"""Each runner's failed tests, as it prints them on a terminal and into a pipe."""

import random
from pathlib import Path

import pytest

from tests.core.probes.test_scanner import in_pieces
from tests.support.programs import need
from tests.support.watching import probe, seen, use_node, use_python, write
from tests.tools.probes.toolchains import GO_CACHE

EXPECTING = """
    describe("cart", () => {
      it("adds", () => { console.log("noise"); expect(6).toBe(7); });
      it("passes", () => {});
      it("throws", () => { throw new Error("one\\ntwo"); });
    });
"""
MOCHA = EXPECTING.replace("expect(6).toBe(7)", "require('assert').strictEqual(6, 7)")
UNITTEST = "import unittest\nclass T(unittest.TestCase):\n def test_a(self): self.assertEqual([6], [7])"
GO = """
    package cart
    import "testing"
    func TestTable(t *testing.T) {
        t.Run("adds", func(t *testing.T) { t.Errorf("one\\ntwo") })
        t.Run("passes", func(t *testing.T) { t.Log("noise") })
    }
    func TestPanics(t *testing.T) { var m map[int]int; m[1] = 1 }
"""
RUST = """
    #[test] fn adds() { println!("noise"); assert_eq!(6, 7, "one\\ntwo"); }
    #[test] #[should_panic] fn passes() { panic!("expected") }
    #[test] fn gives_up() -> Result<(), String> { Err("no stock".into()) }
"""
JAVA = """
    package shop;
    public class CartTest {
      @org.junit.Test public void adds() { org.junit.Assert.assertEquals("one\\ntwo", 7, 6); }
      @org.junit.Test public void passes() {}
    }
"""
JARS = "junit4 hamcrest junit-vintage-engine opentest4j picocli apiguardian-api opentest4j-reporting-events"
JARS += " opentest4j-reporting-schema" + "".join(
    f" junit-platform-{name}" for name in ("commons", "console", "engine", "launcher", "reporting")
)
CLASSES = ":".join(["out", *(f"/usr/share/java/{name}.jar" for name in JARS.split())])
JAVA_FILE = "store/src/test/java/shop/CartTest.java"
JAVAC = f"test -d out || javac -cp {CLASSES} -d out {JAVA_FILE}; java -cp {CLASSES}"
GO_FILES = {"go.mod": "module shop\ngo 1.21", "cart/a_test.go": GO, "other/a_test.go": "package other"}
GO_FAILURES = [
    ("TestTable/adds", "cart/a_test.go:4", "one\ntwo"),
    ("TestPanics", "cart/a_test.go:7", "nil map"),
]

# The program needed, the files, the command, and each failure's test, place and part of its message.
RUNNERS = {
    "vitest": (
        "vitest3",
        {"a.test.js": EXPECTING},
        "vitest run --globals",
        [
            ("a.test.js > cart > adds", "a.test.js:2", "- 7\n+ 6"),
            ("a.test.js > cart > throws", "a.test.js:4", "one\ntwo"),
        ],
    ),
    "jest": (
        "vitest3",
        {"a.test.js": EXPECTING, "package.json": "{}"},
        "jest",
        [("cart > adds", "a.test.js:2", "Received: 6"), ("cart > throws", "a.test.js:4", "one\ntwo")],
    ),
    "mocha": (
        "vitest3",
        {"a.js": MOCHA},
        "mocha a.js",
        [("cart > adds", "a.js:2", "6 !== 7"), ("cart > throws", "a.js:4", "one\ntwo")],
    ),
    "mocha's TAP": (
        "vitest3",
        {"a.js": MOCHA},
        "mocha -R tap a.js",
        [("cart adds", "a.js:2", "6 !== 7"), ("cart throws", "a.js:4", "one\ntwo")],
    ),
    "vitest's TAP": (
        "vitest3",
        {"a.test.js": EXPECTING},
        "vitest run --globals --reporter=tap",
        [("adds", "a.test.js:2", "expected 6 to be 7"), ("throws", "a.test.js:4", "one\ntwo")],
    ),
    "Perl's TAP": (
        "prove",
        {"a.t": "use Test::More;\nis(6, 7, 'adds');\nok(1);\ndone_testing;"},
        "perl a.t && exit; prove a.t",
        [("adds", "a.t:2", "expected: '7'")] * 2,
    ),
    "node's dots": (
        "node",
        {"a.test.js": 'const { describe, it } = require("node:test"); ' + MOCHA.lstrip()},
        "node --test --test-reporter=dot",
        [("adds", "a.test.js:2", "equal:\n\n6 !== 7"), ("throws", "a.test.js:4", "one\ntwo")],
    ),
    "unittest": (
        "python3",
        {"test_a.py": UNITTEST},
        "python3 -m unittest",
        [("test_a.T.test_a", "test_a.py:3", "- [6]\n+ [7]")],
    ),
    "go": ("go", GO_FILES, f"GOCACHE={GO_CACHE} go test ./...", GO_FAILURES),
    "go -v": ("go", GO_FILES, f"cd cart && GOCACHE={GO_CACHE} go test -v", GO_FAILURES),
    "go -fullpath": ("go", GO_FILES, f"GOCACHE={GO_CACHE} go test -fullpath ./...", GO_FAILURES),
    "cargo": (
        "cargo",
        {"Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"', "src/lib.rs": RUST},
        "cargo test -- --test-threads=1",
        [("adds", "src/lib.rs:1", "two\n  left: 6\n right: 7"), ("gives_up", None, "no stock")],
    ),
    "JUnit 4": (
        "javac",
        {JAVA_FILE: JAVA},
        f"{JAVAC} org.junit.runner.JUnitCore shop.CartTest",
        [("adds(shop.CartTest)", f"{JAVA_FILE}:3", "one\ntwo expected:<7>")],
    ),
    "JUnit 5": (
        "javac",
        {JAVA_FILE: JAVA},
        f"{JAVAC} org.junit.platform.console.ConsoleLauncher -c shop.CartTest",
        [("CartTest.adds", f"{JAVA_FILE}:3", "one\ntwo expected:<7>")],
    ),
}


def check(events, failures):
    assert [(each.vals.get("test"), each.loc) for each in events] == [each[:2] for each in failures]
    for event, (_, _, said) in zip(events, failures, strict=True):
        assert said in event.vals["message"] and "noise" not in event.vals["message"]


@pytest.mark.parametrize("runner", RUNNERS)
async def test_each_failed_test_is_one_event(runner, tool, bench, project, monkeypatch, scan):
    program, files, command, failures = RUNNERS[runner]
    need(program)
    if program == "vitest3":
        use_node(monkeypatch, project)
    if program == "javac" and not Path("/usr/share/java/junit-platform-console.jar").exists():
        need("junit5")
    monkeypatch.delenv("CI", raising=False)
    write(project, files)
    for line in (command, f"({command}) 2>&1 | tee printed"):
        since = bench.probes.last_seq
        await tool("run", command=line)
        check(bench.probes.read(since_seq=since).events, failures)
    chance, lines = random.Random(runner), (project / "printed").read_bytes().splitlines(keepends=True)
    check(scan(*in_pieces(b"".join(lines), chance)), failures)
    for _ in range(60):
        mangled = [line[: chance.randint(0, 200)] for line in lines if chance.random() > 0.1]
        assert all(each.vals["message"] for each in scan(*in_pieces(b"".join(mangled), chance)))


def test_maven_names_the_test_above_a_message_of_any_length(scan, project):
    write(project, {JAVA_FILE: JAVA})
    message = "java.lang.AssertionError: far off\n" + "".join(f"row {n}\n" for n in range(100))
    titles = {
        "shop.CartTest.adds two": " -- Time elapsed: 0.01 s <<< FAILURE!",
        "adds(shop.CartTest)": "  Time elapsed: 0.01 s  <<< ERROR!",
        "adds": "  Time elapsed: 0.01 s  <<< FAILURE!",
    }
    printed = "".join(
        f"[\x1b[1;31mERROR\x1b[m] {name}{rest}\n{message}\tat shop.CartTest.adds two(CartTest.java:3)\n\n"
        for name, rest in titles.items()
    )
    check(scan(printed.encode()), [(name, f"{JAVA_FILE}:3", message.strip()) for name in titles])


@pytest.mark.parametrize("prefix", ["", "build-1 | "])
def test_gradles_messages_come_from_its_result_files(prefix, scan, project):
    stack = "java.lang.AssertionError: 6 &lt; 7\n  far off\n\tat shop.CartTest.adds(CartTest.java:3)"
    results = f'<testsuite><testcase name="adds()"><failure>{stack}</failure></testcase></testsuite>'
    write(project, {JAVA_FILE: JAVA, "store/build/test-results/test/TEST-shop.CartTest.xml": results})
    status = "\x1b[1m> :test > 2 tests completed\x1b[m\x1b[27D\x1b[1B> IDLE\x1b[3A"
    lines = [
        f"{status}A full cart > adds() \x1b[31mFAILED\x1b[39m",
        f"{status}\x1b[0K",
        f"{status}    java.lang.AssertionError at CartTest.java:3",
        "",
        "CartTest > lost() FAILED",
        "    java.lang.IllegalStateException at CartTest.java:4",
        "",
        f"> See the report at: file://{project}/store/build/reports/tests/test/index.html",
        "BUILD FAILED in 2s",
    ]
    plain = [prefix + line.replace(status, "") for line in lines if "[0K" not in line]
    check(
        scan("".join(f"{line}\r\n" for line in (plain if prefix else lines)).encode()),
        [
            ("A full cart > adds()", f"{JAVA_FILE}:3", "AssertionError: 6 < 7\n  far off"),
            ("CartTest > lost()", f"{JAVA_FILE}:4", "IllegalStateException\n(Gradle printed no message"),
        ],
    )


def test_gradles_full_format_needs_no_result_file(scan, project):
    write(project, {JAVA_FILE: JAVA})
    printed = "CartTest > adds FAILED\n    java.lang.Error: far off\n"
    printed += "        at app//shop.CartTest.adds(CartTest.java:3)\n"
    check(scan(printed.encode()), [("CartTest > adds", f"{JAVA_FILE}:3", "Error: far off")])


def test_under_tape_the_comment_names_the_test(scan):
    case = "not ok {} is equal\n  ---\n    operator: equal\n    expected: 7\n    actual:   '7'\n  ...\n"
    printed = "# adds\n" + "ok 1 fine\n" * 100 + case.format(101) + "# takes\n" + case.format(102)
    said = "expected: 7\nactual: '7'\noperator: equal"
    check(scan(printed.encode()), [("adds > is equal", None, said), ("takes > is equal", None, said)])


def test_a_rust_test_is_named_when_its_output_is_not_captured(scan):
    panic = "\nthread '{}' (7) panicked at src/lib.rs:1:5:\nfar off\n"
    assert scan(f"running 2 tests\n{panic.format('adds')}".encode())[0].vals["test"] == "adds"
    assert "test" not in scan(panic.format("worker").encode())[0].vals


async def test_a_failure_before_a_timeout_is_kept(tool, bench):
    await tool("run", command=r"printf -- '--- FAIL: TestA (0s)\n    far off\n'; sleep 99", timeout_s=2)
    check(bench.probes.read().events, [("TestA", None, "far off")])


def test_a_stack_is_not_given_to_an_error_that_was_logged_long_before(scan):
    assert scan(("Error: old\n" + "served\n" * 100 + "Trace\n    at f (/a.js:1:1)\n").encode()) == []


async def test_a_node_error_with_a_long_message_is_whole(tool, bench, project):
    write(
        project, {"a.js": 'throw new Error(Array.from({ length: 100 }, (_, n) => `row ${n}`).join("\\n"));'}
    )
    await tool("run", command=f"{need('node')} a.js")
    check(bench.probes.read().events, [(None, "a.js:1", "Error: row 0\nrow 1\n")])


@pytest.mark.parametrize(
    "command", ["pytest -q", "python3 test_a.py", "vitest run --globals", "node a.test.js"]
)
async def test_a_watched_crash_carries_its_own_locals(command, tool, bench, project, monkeypatch):
    use_python(monkeypatch, "own")
    use_node(monkeypatch, project)
    python = """
        def share(people, password="hunter2-hunter2"):
            half = people // 2
            raise ValueError("odd")
        def test_a(): share(4)
        def test_b(): share(8)
        if __name__ == "__main__": test_a()
    """
    script = """
        function share(people, password = "hunter2-hunter2") {
          const half = people / 2;
          throw new RangeError("odd");
        }
        if (!globalThis.test) share(4);
        test("a", () => share(4));
        test("b", () => share(8));
    """
    write(project, {"test_a.py": python, "a.test.js": script})
    probes = [probe("test_a.py", 3, "half"), probe("a.test.js", 3, "half")]
    text = (await tool("run", command=command, probes=probes)).text
    frames = [event.vals["locals"]["share"] for event in bench.probes.read(label="crash").events]
    assert [each["half"] for each in frames] == seen(bench) == ([2, 4] if "test " in command else [2])
    assert '"half": 2' in text and all(each["password"].startswith("[masked") for each in frames)


@pytest.mark.parametrize("command", ["cd web && mocha a.js", "npm test --workspace web"])
async def test_a_failure_in_another_folder_is_placed(command, tool, bench, project, monkeypatch):
    use_node(monkeypatch, project)
    monkeypatch.setenv("npm_config_update_notifier", "false")
    package = '{"name": "web", "scripts": {"test": "mocha a.js"}}'
    write(
        project, {"package.json": '{"workspaces": ["web"]}', "web/package.json": package, "web/a.js": MOCHA}
    )
    await tool("run", command=command)
    assert [event.loc for event in bench.probes.read().events] == ["web/a.js:2", "web/a.js:4"]


async def test_a_stack_overflow_that_node_cannot_survive_watched_is_named_as_ours(tool, bench, project):
    write(project, {"a.js": "try { Math.max(...Array(1e6).fill(1)); } catch {}\nconsole.log('on');"})
    watch = {"command": f"{need('node')} a.js", "probes": [probe("a.js", 2, "1")]}
    text = (await tool("run", **watch)).text
    assert "[exit code 0" in text or "V8's fatal error is ours" in text
    assert "[exit code 0" in (await tool("run", **watch)).text and seen(bench)[-1] == 1


async def test_runaway_recursion_can_be_traced(tool, project):
    write(
        project, {"a.js": "const even = (n) => n === 0 || odd(n - 1), odd = (n) => even(n - 1);\neven(-1);"}
    )
    text = (await tool("run", command=f"{need('node')} a.js", trace=["even"])).text
    assert "[exit code 1;" in text and "RangeError: Maximum call stack" in text


async def test_a_node_crash_whose_locals_were_not_taken_says_so(tool, project, monkeypatch):
    use_node(monkeypatch, project)
    write(project, {"a.js": 'for (let n = 0; n < 20; n++)\n  Math.abs(n);\nthrow new Error("late");'})
    text = (await tool("run", command="node a.js", probes=[probe("a.js", 2, "n")])).text
    assert "No locals: Node had spent the little time" in text


async def test_a_failure_with_no_exception_does_not_blame_a_budget(tool, project):
    write(project, {"a.js": 'console.log("not ok 1 adds\\n# at a.js line 1");'})
    text = (await tool("run", command=f"{need('node')} a.js", probes=[probe("a.js", 1, "0")])).text
    assert "No locals: the watcher saw no exception" in text


async def test_locals_that_were_left_out_are_counted(tool, bench, project):
    write(project, {"a.py": "".join(f"v{n} = 0\n" for n in range(23)) + "1 / 0"})
    await tool("run", command=f"{need('python3')} a.py", probes=[probe("a.py", 1, "0")])
    assert bench.probes.read(label="crash").events[0].vals["locals"]["<module>"]["…"] == "3 more"


async def test_an_object_among_the_locals_names_its_class(tool, bench, project):
    source = (
        "class Coin:\n    def __init__(self): self.cents = 1\ndef add(a, b):\n    a + b\nadd(Coin(), {})\n"
    )
    (project / "a.py").write_text(source)
    await tool("run", command="python3 a.py", trace=["add"])
    [crash] = bench.probes.read(label="crash").events
    assert crash.vals["locals"]["add"] == {"a": {"__class__": "Coin", "cents": 1}, "b": {}}
