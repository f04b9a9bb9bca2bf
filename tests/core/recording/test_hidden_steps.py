"""Exceptions that no handler sees, and writes that are no statement of the call's own."""

import re

import pytest

from tests.core.recording.conftest import number
from tests.support.watching import use_node, use_python, write

EXITS = """\
    import contextlib
    @contextlib.contextmanager
    def quiet():
        try:
            yield [1][0]
        except LookupError:
            pass
    @contextlib.contextmanager
    def idle():
        yield [1][0]
    class Translating:
        def __enter__(self): pass
        def __exit__(self, *error): raise OSError("other")
    def deep():
        raise KeyError("deep")
    def main():
        with contextlib.suppress(KeyError):
            {}["a"]
        with contextlib.suppress(OSError), open("absent"):
            pass
        for _ in range(2):
            with quiet():
                deep()
        with contextlib.suppress(OSError):
            with idle(), Translating():
                int("b")
        with quiet():
            [][0]
    main()
"""


@pytest.mark.parametrize("python", ["oldest", "newest"])
async def test_an_exception_that_a_with_ends_is_shown_where_it_ends(tool, project, ask, monkeypatch, python):
    use_python(monkeypatch, python)
    write(project, {"main.py": EXITS})
    assert "exit code 0" in (await tool("run", command="python3 main.py", record=True)).text
    ways = re.findall(
        r"(\w+Error).*raised in .*?:(\d+); caught in \S+ main main.py:(\d+)", await ask("exceptions")
    )
    assert sorted(ways) == [
        ("FileNotFoundError", "19", "19"),
        ("IndexError", "28", "27"),
        ("KeyError", "15", "22"),
        ("KeyError", "18", "17"),
        ("OSError", "13", "24"),
        ("ValueError", "26", "25"),
    ]
    for line in (18, 19, 23, 26):
        assert "#2 main()" in await ask("find", path="main.py", line=line)
    assert "not reached" in await ask("find", path="main.py", line=20)
    assert "caught KeyError: 'a', from line 18" in await ask("call", call=2)


async def test_a_finally_catches_only_what_it_drops(record, ask, language):
    await record(
        """\
        def drops():
            try:
                int("a")
            finally:
                return 7
        def passes_on():
            try:
                int("b")
            except KeyError: pass
            finally:
                print("tidy")
        print(drops())
        passes_on()
        """,
        """\
        function drops() {
          try {
            BigInt("a");
          } finally {
            return 7; } }
        function passes_on() {
          try {
            BigInt("b");
          } catch (error) { throw error
          } finally {
            console.log("tidy") } }
        console.log(drops());
        passes_on();
        """,
    )
    dropped, passed = (await ask("exceptions")).splitlines()[1:]
    assert re.search(r"raised in #2 drops \S+:3; caught in #2", dropped)
    assert re.search(r"raised in #3 passes_on \S+:8; not caught", passed)
    assert "#2 drops() → 7" in await ask("find", path=f"main.{language}", line=3)


async def test_blocks_too_deep_to_watch_still_run_and_are_named(tool, project):
    opening = "".join(f"{' ' * depth}with open('main.py'):\n" for depth in range(1, 15))
    write(project, {"main.py": f"def deep():\n{opening}{' ' * 15}return 6 * 7\nprint(deep())\n"})
    text = (await tool("run", command="python3 main.py", record=True, trace=["deep"])).text
    assert "deep() → 42" in text and "whose blocks nest too deeply" in text


async def test_a_line_that_never_ended_is_not_called_unreached(record, ask, language):
    await record(
        "import os\ndef leave():\n    os._exit(0)\nleave()",
        "//\nasync function leave() {\n  await new Promise(Boolean);\n}\nleave();",
    )
    assert "#2 leave() (no end recorded) may stand at" in await ask("find", path=f"main.{language}", line=3)


async def test_origin_passes_over_writes_after_the_call(record, ask):
    await record(
        "class Box:\n def get(self):\n  return self.n + 1\nb = Box()\nb.n, c = 1, 0\nb.get()\nb.n = 99",
        "class Box {\n get() {\n  return this.n + 1 } }\nconst b = new Box();\nb.n = 1;\nb.get();\nb.n = 99;",
    )
    trail = await ask("origin", call=2, name="self.n")
    assert "b.n = 1" in trail and "99" not in trail


async def test_origin_sees_a_closures_write_but_not_its_own_variable(record, ask):
    await record(
        """\
        def outer():
            n = 0
            def add(step):
                nonlocal n
                n += step
            def shadow():
                n = 77
            def peek():
                return n + 1
            add(5), shadow(), peek()
            return n * 10
        outer()
        """,
        """\
        function outer() {
          let n = [].reduce((sum) => sum, 0);
          const add = (step) => n += step;
          function shadow() {
            let n;
            n = 77;
          }
          const peek = () => n + 1;
          add(5), shadow(), peek();
          return n * 10;
        }
        outer();
        """,
    )
    for function in ("outer(", "outer.peek("):
        call = number(await ask("tree"), function)
        assert "Last recorded before it: n = 5 (matched by name)." in await ask(
            "origin", call=call, name="return"
        )


async def test_a_write_inside_an_expression_is_recorded(record, ask):
    await record(
        "def six(): return 6\ndef main():\n z = 0\n if not (z := six()): pass\n return z\nmain()",
        "const six = () => 6;\nfunction main() {\n let z = 0;\n if (!(z = six())) {}\n return z }\nmain()",
    )
    assert re.findall(r":(\d) ", await ask("origin", call=2, name="return")) == ["5", "4", "1"]


COUNTING = """\
    class Tally {
      #seen = 0;
      #rows = [];
      #got = 0;
      get #hidden() { console.log("read"); return this.#got }
      set #hidden(value) { this.#got = value }
      add(first = (this.#got = 0)) {
        let index = 0, big = 1n, a, b
        this.#seen++
        this.#rows.push(index++, --big)
        this.#hidden += 2
        a = b = index++
        for (let round = 0; round < 1; round++, index++) Math.abs(round)
        return [a, b, index, String(big), this.#rows.length].join()
      }
    }
    console.log(new Tally().add())
"""


@pytest.mark.parametrize("language", ["js"])
async def test_counters_and_private_fields_show_their_new_values(record, ask):
    text = await record("", COUNTING)
    assert text.startswith("read\n1,1,3,0,2\n")
    steps = await ask("call", call=2)
    assert "this=Tally{#…}" in steps
    shown = re.findall("⇒ (.*)", steps)
    wanted = ["this.#seen = 1", "index = 1", "big = 0n", "this.#rows = [0, 0n]", "this.#hidden = 2"]
    assert shown[1:9] == [*wanted, "index = 2", "b = 1", "a = 1"]
    assert "index = 3" in shown


async def test_a_failed_test_that_times_itself_is_doubted(tool, project):
    timed = "import time\ndef test_it():\n    start = time.time()\n    assert time.time() - start < 0\n"
    for source, is_doubted in ((timed, True), ("def test_it():\n    assert 1 < 0\n", False)):
        write(project, {"test_it.py": source})
        text = (await tool("run", command="pytest -q", record=True)).text
        assert ("See if it fails unrecorded" in text) == is_doubted


async def test_an_empty_recording_says_nothing_of_exceptions(tool, ask):
    await tool("run", command="true", record=True)
    assert "None of the project's" in await ask("exceptions")


async def test_an_exception_is_one_flight_through_a_later_call_and_two_if_thrown_twice(record, ask):
    await record(
        """\
        def rows():
            yield 1; raise KeyError("late")
        def use(given):
            try: list(given)
            except KeyError: pass
        def twice(error):
            try: raise error
            except OSError: pass
            try: raise error
            except OSError: pass
        next(started := rows()), use(started), twice(OSError())
        """,
        """\
        async function rows() {
          await null; throw new Error("late") }
        async function use(given) {
          try { await given }
          catch {} }
        function twice(error) {
          try { throw error }
          catch {}
          try { throw error }
          catch {} }
        use(rows()).then(() => twice(new Error()))
        """,
    )
    ways = re.findall(r"raised in .*?:(\d+); (?:caught in .*:(\d+)|not)", await ask("exceptions"))
    assert ways == [("2", "5"), ("7", "8"), ("9", "10")]


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("npx vitest run", "a.test.ts"),
        ("npx jest", "a.test.js"),
        ("npx tsx a.ts", "a.ts"),
        ("node a.js", "a.js"),
    ],
)
async def test_a_modules_own_steps_and_exception_are_recorded(tool, project, ask, monkeypatch, command, path):
    use_node(monkeypatch, project)
    write(
        project,
        {"package.json": "{}", path: "const settings = JSON.parse('null');\nconsole.log(settings.port);"},
    )
    await tool("run", command=command, record=True)
    assert re.search(rf"TypeError.*raised in #1 <module> {path}:2", await ask("exceptions"))
    assert "⇒ settings = null" in await ask("call", call=1)


@pytest.mark.parametrize("language", ["js"])
async def test_a_module_that_threw_unseen_is_named(record, ask, project):
    write(project, {"bad.js": "null.port"})
    await record("", "eval('try { require(\"./bad.js\") } catch {}')")
    assert "The top level of bad.js never ended" in await ask("exceptions")


async def test_a_match_shows_its_subject_and_each_case_that_it_tried(record, ask, language):
    await record(
        "def f(v):\n match v + 1:\n  case int(n) if n > 5: pass\n  case 3: pass\n  case _: pass\nf(1)",
        "function f(v) {\n switch (v + 1) {\n  case 3: return 2 } }\nf(1)",
    )
    steps = await ask("call", call=2)
    assert "⇒ (v + 1) = 2" in steps
    assert language == "js" or re.findall(r"(\d) case .*⇒ (\w+)", steps) == [
        ("3", "false"),
        ("4", "false"),
        ("5", "true"),
    ]


BOX = "class Box:\n def __init__(self): self.a, self.b, self.__n = 1, 2, 0\n"


@pytest.mark.parametrize(
    ("language", "body", "words"),
    [
        ("js", "let i = 100\nfor (let i = 0; i < 2; i++) {\n}\nreturn i + 1", "before it: i = 100."),
        ("js", "let x = 'outer'\nif (x) {\n let x = 'inner' }\nreturn x", "made there, by `'outer'`"),
        ("js", "let i = 1\nconst j = i++\nreturn j", "by `i++`. Last recorded before it: i = 1."),
        (
            "js",
            "for (let i = 0; i < 9; i++)\n if (i == 2) return i",
            "that loop's counter, which began as `0`",
        ),
        ("js", "class T { get c() {\n return 7 } }\nconst t = new T()\nreturn t.c", "made there, by `7`"),
        ("js", "const twice = (x) => x * 2\nreturn twice(5)", "by `x * 2`. Last recorded before it: x = 5."),
        (
            "js",
            "let k = 0\nwhile (!([k] = [7])) {}\nreturn k",
            "The trail is lost: `k` was last recorded as 0",
        ),
        ("py", "hit = None\n any((hit := x) for x in [2])\n return hit", "The trail is lost: `hit`"),
        ("py", 'cfg = {"tax": 0}\n cfg["tax"] = 3 + 4\n return cfg["tax"]', "made there, by `3 + 4`"),
        ("js", 'const cfg = { tax: 0 }\ncfg["tax"] = 3 + 4\nreturn cfg["tax"]', "made there, by `3 + 4`"),
        (
            "py",
            "row = [0, 1]\n row[0] = 5\n return row[1]",
            "it is an item of `row`, which the rest is about",
        ),
        ("py", "row, k = [0], 0\n row[k] = 5\n return row[0]", "so it could be another item"),
        ("py", "a = 0\n b = 1 - 1\n return a if a else b", "`b` had the same value"),
        ("js", "const a = 0\nconst b = 1 - 1\nreturn a || b", "`b` had the same value"),
        ("py", "def key(): return 0\n return {0: 0}.get(key())", "made there, by `{0: 0}.get(key())`"),
        ("py", "n = Box()\n n.a = 1\n n = self\n return n.a", "could be another object's"),
        ("js", "const given = {}\nconst { page = 1 } = given\nreturn page", "made there, by `{}`"),
        ("py", "x = 10\n z, w = x, (x := 20)\n return z", "made there, by `10`"),
        ("py", "self.a, self.b = self.b, self.a\n return self.b", "made there, by `1`"),
        ("py", "self.a, self.b = divmod(7, 2)\n return self.a", "made there, by `divmod(7, 2)`"),
        ("py", "self.__n += 6\n return self.__n", "⇒ self.__n = 6"),
        ("py", "cur = self\n cur.a, cur = None, Box()\n return self.a", "made there, by `None`"),
    ],
)
async def test_origin_names_the_write_that_was_read(record, ask, body, words):
    method = body.replace("\n", "\n ")
    await record(
        f"{BOX} def main(self):\n  {method}\nBox().main()", f"function main() {{\n{body}\n}}\nmain()"
    )
    assert words in await ask("origin", call=number(await ask("find", name="main"), ""), name="return")


@pytest.mark.parametrize("language", ["js"])
async def test_a_callbacks_result_is_its_own_and_errors_quote_no_code_of_ours(record, ask):
    text = await record(
        "", "function all(items) {\n return items.map((x) => x * 2) }\nlet i = 0\nall([5])[i++]()"
    )
    assert "[(i++)] is not a function" in text
    assert "by `x * 2`" in await ask("origin", call=3, name="return")
