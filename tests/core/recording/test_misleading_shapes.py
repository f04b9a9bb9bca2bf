"""Code whose recording invites a wrong answer."""

import re

import pytest

from tests.support.watching import probe, seen, use_node, write

js_only = pytest.mark.parametrize("language", ["js"])
py_only = pytest.mark.parametrize("language", ["py"])


async def test_a_return_that_an_exception_cancels_is_not_the_result(record, ask, bench, language):
    digest = await record(
        """\
        import contextlib
        class Commit:
            def __enter__(self): pass
            def __exit__(self, *error): raise KeyError
        def lost():
            try:
                with Commit():
                    return "saved"
            except KeyError: pass
            for _ in range(150):
                try: {}[0]
                except KeyError: pass
        def lost_too():
            with contextlib.suppress(KeyError), Commit():
                return "saved"
            return
        def kept():
            try:
                return "saved"
            finally:
                try: {}[0]
                except KeyError: pass
        lost(), lost_too(), kept()
        """,
        """\
        function lost() {
          try {
            try { return "saved" } finally { BigInt("a") }
          } catch {} }
        function lost_too() { try { try { return "saved" } finally { BigInt("a") } } catch { return } }
        function kept() {
          try { return "saved" } finally { try { try { BigInt("a") } finally {} } catch {} } }
        lost(), lost_too(), kept()
        """,
        trace=["lost", "lost_too", "kept"],
    )
    for name in ("lost", "lost_too", "kept"):
        answers = [digest, await ask("find", name=name), await ask("tree")]
        shown = [re.search(rf" {name}\(\).*", each)[0] for each in answers] + seen(bench, f"{name}:return")
        assert ["saved" in str(each) for each in shown] == [name == "kept"] * 4, shown


@js_only
async def test_a_line_that_ran_without_a_step_is_not_called_unreached(record, ask):
    await record("", "try {\n} finally {\n}\nfor (const x of []) {\n  x }\nconst never = () => 1\n")
    assert "holds no statement that is recorded" in await ask("find", path="main.js", line=2)
    assert "The body of the loop at main.js:4: not reached" in await ask("find", path="main.js", line=4)
    assert "The body of never, which starts at main.js:6: not" in await ask("find", path="main.js", line=6)


@js_only
@pytest.mark.parametrize(
    "header", ["; n.value; n = n.next", ";; n = n.next.next", "; n.value, 1; n = null, 0"]
)
async def test_an_exception_in_a_loops_header_is_not_blamed_on_its_body(record, ask, header):
    await record("", f"function walk(n) {{\n for ({header}) {{\n  n.seen = 1\n }} }}\nwalk({{ value: 1 }})\n")
    assert "raised in #2 walk main.js:2" in await ask("exceptions")


@py_only
async def test_an_exception_that_is_saved_and_raised_later_starts_where_it_is_raised(record, ask):
    retry = "def retry():\n try: {}[0]\n except KeyError as e: last = e\n raise last\n"
    await record(f"{retry}try: retry()\nexcept KeyError: pass\n", "")
    assert "raised in #2 retry main.py:4; caught in #1" in await ask("exceptions")


@js_only
async def test_origin_reads_a_name_as_its_line_does(record, ask):
    await record(
        "", "function f() {\n let total = 100\n {\n  let total = 4, own = 5\n }\n return total }\nf()"
    )
    assert "by `100`" in await ask("origin", call=2, name="total", line=6)
    assert "by `100`" in await ask("origin", call=2, name="total")
    assert "by `4`" in await ask("origin", call=2, name="total", line=4)
    assert "by `5`" in await ask("origin", call=2, name="own")


async def test_a_probe_on_a_while_fires_at_each_test(record, bench, language):
    await record(
        "def f(n):\n while n > 0:\n  n -= 1\nf(2)",
        "function f(n) {\n while (n > 0)\n  n -= 1 }\nf(2)",
        probes=[probe(f"main.{language}", 2, "n")],
    )
    assert seen(bench) == [2, 1, 0]


@py_only
async def test_a_traced_generator_says_that_it_was_closed(record, bench):
    await record("def rows():\n yield 1\n return 2\nnext(rows())", "", trace=["rows"])
    assert bench.probes.read(label="rows:return").events[0].vals["closed"] == "before its end"


async def test_a_digest_takes_nothing_from_another_case_or_from_vites_config(tool, project, monkeypatch):
    use_node(monkeypatch, project)
    files = {
        "package.json": "{}",
        "vitest.config.ts": "export default { test: { globals: true } }",
        "lib.js": "export const double = (n) => (n === 2 ? 5 : n * 2)",
        "a.test.js": """
            import { double } from "./lib"
            for (const n of [1, 2, 3]) check(n)
            function check(n) {
              const got = double(n)
              test("case " + n, () => {
                expect(got).toBe(n * 2)
              })
            }
            test("slow", () => new Promise(() => {}), 10)
        """,
    }
    write(project, files)
    digest = (await tool("run", command="npx vitest run", record=True)).text.partition("First failure")[2]
    assert "case 2" in digest and "double(n=3)" not in digest and "build it again" not in digest
    assert "why a.test.js > slow timed out" in digest
