import re

import pytest

from tests.support.programs import need
from tests.support.watching import use_node

CHECKS = """\
function check(holds, label) {
  if (!holds) console.error("@BLYCK" + "@", JSON.stringify({ label, level: "assert", loc: "a.js:5" }));
}
function visit(n) {
  check(n !== Number(process.env.BAD), "in-range");
}
for (let n = 0; n < 6; n++) visit(n);
"""


async def replay_last(debug, tool, command, **filters):
    await tool("run", command=command)
    return await debug("launch", replay=debug.bench.probes.read(**filters).events[-1].seq)


async def test_a_check_in_a_loop_stops_on_the_pass_that_failed(debug, tool):
    need("node")
    debug.write("a.js", CHECKS)
    text = await replay_last(debug, tool, "BAD=3 node a.js 2>&1 | cat", level="assert")
    assert "(failed check) at a.js:5" in text and "  n = 3" in text
    assert "Exited with code 0" in await debug("continue")


async def test_an_assert_stops_at_its_loc(debug, tool):
    debug.copy_example("shop")
    text = await replay_last(debug, tool, "python3 main.py", level="assert")
    assert "at shop/checkout.py:9" in text and "goods = 40.5" in text


@pytest.mark.parametrize("runner", ["pytest", "vitest"])
async def test_of_a_tables_failed_cases_the_events_own_is_replayed(runner, debug, tool, project, monkeypatch):
    if runner == "vitest":
        use_node(monkeypatch, project)
    cases = '["a", "a/", "a//"]'
    table = f"import pytest\n@pytest.mark.parametrize('path', {cases})\n"
    debug.write("test_it.py", f"{table}def test_it(path):\n    assert not path\n")
    debug.write("a.test.js", f"test.each({cases})('%s', (path) => {{\n  expect(path).toBe('');\n}});")
    await tool("run", command="python3 -m pytest -q" if runner == "pytest" else "vitest run --globals")
    text = await debug("launch", replay=debug.bench.probes.read(label="crash").events[1].seq)
    assert re.search(r"""  path = ['"]a/['"]""", text), text


async def test_a_tap_check_that_throws_nothing_is_stopped_before(debug, tool):
    need("node")
    printed = "not ok 1 adds\\n  ---\\n    operator: equal\\n    at: a.js:2:1\\n  ..."
    debug.write("a.js", f'const sum = 6;\nif (sum !== 7) console.log("{printed}");\n')
    text = await replay_last(debug, tool, "node a.js", label="crash")
    assert "(breakpoint) at a.js:2" in text and "This check throws nothing" in text


async def test_go_replays_only_the_test_that_failed(debug, tool):
    need("dlv")
    debug.write("go.mod", "module shop\ngo 1.21\n")
    tests = """package shop
        import "testing"
        func check(t *testing.T, n int) { t.Errorf("got %d", n) }
        func TestA(t *testing.T) { check(t, 1) }
        func TestB(t *testing.T) { t.Run("x (y)", func(t *testing.T) { check(t, 2) }) }
    """
    debug.write("a_test.go", tests)
    assert "  n = 2" in await replay_last(debug, tool, "go test -run 'A|B' ./...", label="crash")


async def test_a_crash_in_pytest_skips_the_failures_before_it(debug, tool):
    import sys

    debug.write("lib.py", "def share(total, people):\n    return total / people\n")
    tests = "def test_a():\n    assert 0\ndef test_b():\n    for n in (2, 0):\n        share(10, n)\n"
    debug.write("test_it.py", f"from lib import share\n{tests}")
    text = await replay_last(debug, tool, f"{sys.executable} -m pytest -q", label="crash", loc="lib.py")
    assert "at lib.py:2 in share: ZeroDivisionError" in text and "people = 0" in text


async def test_a_failed_node_test_is_found_through_npm_among_several_files(debug, tool):
    need("npm")
    debug.copy_example("js-shop")
    debug.write("test/a.test.js", 'import { test } from "node:test";\ntest("fine", () => {});\n')
    text = await replay_last(
        debug, tool, "NO_UPDATE_NOTIFIER=1 npm_config_update_notifier=false npm test", label="crash"
    )
    assert "(exception) at test/checkout.test.js:21" in text


async def test_an_event_with_no_command_is_refused(debug, bench):
    event = bench.probes.add("x", {}, level="assert", source="preview", session_id="page")
    assert "from a page" in await debug.refused("launch", replay=event.seq)
    event = bench.probes.add("x", {}, level="assert", source="log", session_id="log")
    assert "no known command" in await debug.refused("launch", replay=event.seq)
    assert "not in the buffer" in await debug.refused("launch", replay=99)


async def test_a_script_is_replayed_with_its_whole_line(debug, tool):
    debug.write("app/a.py", "import sys\nn = int(input()) + int(sys.argv[1])\n1 / n\n")
    text = await replay_last(debug, tool, "cd app && echo 2 | python3 a.py $(expr 0 - 2)", label="crash")
    assert "at app/a.py:3" in text and "n = 0" in text


@pytest.mark.parametrize("packages", ["./...", "./sums ./other"])
async def test_a_failed_go_test_stops_where_it_reported(debug, tool, packages):
    need("dlv")
    debug.write("go.mod", "module example\ngo 1.21\n")
    test = 'import "testing"\nfunc TestSum(t *testing.T) {\n\tgot := 6\n\tt.Errorf("got %d", got)\n}\n'
    debug.write("sums/sum_test.go", f"package sums\n{test}")
    debug.write("other/a_test.go", "package other\n")
    text = await replay_last(debug, tool, f"go test {packages}", label="crash")
    assert "at sums/sum_test.go:5" in text and "got = 6" in text


async def test_a_sanitizers_report_stops_at_the_bad_write(debug, tool):
    need("gdb")
    debug.write("a.c", "#include <stdlib.h>\nint main() { int *p = malloc(8), i = 2;\n  p[i] = 1;\n}\n")
    text = await replay_last(debug, tool, "cc -g -fsanitize=address a.c -o a && ./a", label="crash")
    assert "at a.c:3 in main" in text and "i = 2" in text
