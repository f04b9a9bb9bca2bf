import re

from tests.core.recording.conftest import TESTS
from tests.support.watching import write


def digest_of(text):
    return text[text.index("Recorded run-") :]


async def test_the_digest_names_the_cause_of_the_first_failure(shop, language):
    digest = digest_of(shop)
    assert "tests: 1 failed, 2 passed" in digest
    assert re.search(r"First failure: .*capital", digest)
    assert re.search(rf"1\. rate_for shop\.{language}:2, call #\d+", digest)
    assert re.search(r"rate_for\(tier=.Gold.\) → 0 ◀", digest)
    assert re.search(r"6 return 0;?  ⇒ returns 0", digest)
    assert re.search(rf"shop\.{language}:6 return 0;?  \[1/1 failing, 0/2 passing\]", digest)
    assert re.search(rf"(Key|Type)Error.*rate_for shop\.{language}:4; caught in .*:5", digest)
    assert digest.count("Cart.add") <= 4


async def test_the_digest_of_a_huge_failing_test_stays_within_its_size(tool, project):
    functions = "".join(
        f"def f{n}(text):\n    kept = text * 40\n    return f{n + 1}(kept[:300]) + f{n + 1}(text)\n"
        for n in range(14)
    )
    write(
        project,
        {
            "deep.py": functions + "def f14(text):\n    return 1\n",
            "test_deep.py": "import deep\ndef test_it():\n    assert deep.f0('é' * 200) == 0\n",
        },
    )
    digest = digest_of((await tool("run", command="pytest -q", record=True)).text)
    assert "32,770 calls" in digest
    assert len(digest.encode()) < 8000
    assert "cut to fit" not in digest


async def test_with_no_failure_it_gives_the_top_of_the_tree(record):
    text = await record("def f(n):\n    return n + 1\nf(1)", "const f = (n) => n + 1;\nf(1);")
    assert "No test was seen to fail" in text
    assert "#2 f(n=1) → 2" in text


async def test_a_crash_at_the_top_level_shows_none_of_our_code(record):
    text = await record("a = None\na.b", "const a = null;\na.b;")
    assert re.search(r"Uncaught: (Attribute|Type)Error", text)
    assert re.search(r"1 (const )?a = (None|null;)  ⇒ a = (None|null)", text)
    assert "__workbench" not in text


async def test_runaway_recursion_shows_how_it_began_and_what_repeats(record):
    text = await record(
        "def even(n):\n    return n == 0 or odd(n - 1)\ndef odd(n):\n    return n and even(n - 1)\neven(-1)",
        "const even = (n) => n === 0 || odd(n - 1);\nconst odd = (n) => n && even(n - 1);\neven(-1);",
    )
    assert "What repeats: even → odd" in text
    assert "#2 even(n=-1) raised" in text
    assert "→ undefined" not in text
    assert "_workbench_watcher" not in text


async def test_an_endless_loop_shows_how_it_began_and_what_repeats(record):
    text = await record(
        "def down(n):\n    while n != 0:\n        n -= 2\ndown(4)\ndown(7)",
        "function down(n) {\n  while (n !== 0)\n    n -= 2;\n}\ndown(4);\ndown(7);",
        timeout_s=4,
    )
    assert "The loop is in #3 down(n=7)" in text
    assert "Recording makes code many times slower" in text
    assert re.search(r"How it began:\n.*true\n.*n = 5\n", text)
    assert "What repeats (lines 2, 3)" in text


async def test_a_command_with_no_code_of_the_projects_says_so(tool):
    assert (
        "none of the project's Python or Node code ran"
        in (await tool("run", command="true", record=True)).text
    )


async def test_what_pytest_calls_to_word_a_failure_is_no_suspect(tool, project):
    box = "class Box:\n    def __repr__(self):\n        return 'box'\n    def size(self):\n        return 1"
    write(
        project, {"box.py": box, "test_it.py": "import box\ndef test_it():\n    assert box.Box().size() == 2"}
    )
    digest = (await tool("run", command="pytest -q", record=True)).text
    assert "1. Box.size" in digest
    assert "__repr__" not in digest


async def test_a_value_made_before_the_test_began_is_followed_to_its_maker(tool, project, language):
    write(
        project,
        {
            "shop.py": "def made(n):\n    return n + 1",
            "test_shop.py": "import shop\nbad = shop.made(1)\ndef test_it():\n    assert bad == 1",
            "shop.js": "exports.made = function made(n) {\n  return n + 1;\n};",
            "shop.test.js": """
                const bad = require("./shop.js").made(1);
                require("node:test")("it", () => {
                  require("assert").equal(bad, 1);
                });
            """,
        },
    )
    digest = (await tool("run", command=TESTS[language], record=True)).text
    assert re.search(r"Line by line: #\d+ made\(n=1\) → 2", digest)


async def test_a_function_that_returned_is_not_said_to_have_raised(tool, project):
    write(project, {"shop.py": "def made(n):\n    return n + 1"})
    # Outside the roots, and so not recorded.
    write(project.parent, {"test_it.py": "import shop\ndef test_it():\n    assert shop.made(1) == 1"})
    digest = (await tool("run", command="python3 -m pytest -q ../test_it.py", record=True)).text
    [reason] = re.findall(r"1\. made shop.py:1, call #\d+: (.*)", digest)
    assert "exception" not in reason


async def test_a_raw_string_with_a_windows_path_is_recorded(tool, project):
    write(project, {"a.js": r"const f = (path) => path.length; console.log(f(String.raw`C:\users\xyz`));"})
    digest = (await tool("run", command="node a.js", record=True)).text
    assert digest.startswith("12\n") and r'f(path="C:\\users\\xyz") → 12' in digest


async def test_a_failure_that_an_unknown_runner_caught_is_not_called_uncaught(tool, project):
    write(
        project,
        {
            "node_modules/own.js": """
                exports.test = (f) => setImmediate(() => { try { f() } catch { process.exitCode = 1 } });
            """,
            "a.test.js": 'require("own").test(() => {\n  throw new Error("wrong");\n});',
        },
    )
    digest = (await tool("run", command="node a.test.js", record=True)).text
    assert "does not know this test runner" in digest and "Uncaught" not in digest
