import re

import pytest

from tests.core.recording.conftest import number
from tests.support.watching import probe, use_python, write


async def test_tree_lists_tests_then_calls(shop, ask):
    assert re.search(r"3 tests.*\nfailed: .*capital\npassed", await ask("tree"))
    tree = await ask("tree", test="capital")
    assert re.search(r"Cart.total\(\) → 100\n +#\d+ rate_for", tree)
    assert "Cart.add ×46" in tree
    assert "rate_for" not in await ask("tree", test="capital", depth=1)
    assert (await ask("tree", call=f"#{number(tree, 'Cart.total')}")).count("\n") == 2


async def test_call_shows_each_line_and_pages(shop, ask):
    total = number(await ask("find", name="Cart.total", test="capital"), "Cart.total")
    first = await ask("call", call=total)
    assert re.search(r"19 amount \+= price;?  ⇒ amount = 2\n", first)
    start = int(re.search(r"start=(\d+)", first)[1])
    rest = await ask("call", call=total, start=start)
    amounts = re.findall(r"⇒ amount = (\d+)", first.partition("It ends:")[0] + rest)
    assert amounts == [str(each) for each in range(0, 101, 2)]
    assert "⇒ returns 100" in rest


async def test_find_by_name_and_by_line(shop, ask, language):
    found = await ask("find", name="discounted")
    assert re.findall(r"share=([\d.]+)", found) == ["0.2", "0", "0.1"]
    passed = await ask("find", path=f"shop.{language}", line=6)
    assert passed.count("rate_for") == 1
    assert "not reached" in await ask("find", path=f"shop.{language}", line=6, test="silver")
    assert re.search("not loaded.*Near names: discounted", await ask("find", name="discountd"))


async def test_origin_follows_arguments_assignments_and_returns(shop, ask, language):
    call = number(await ask("find", name="discounted", test="capital"), "discounted")
    trail = await ask("origin", call=call, name="share")
    assert re.findall(rf"shop\.{language}:(\d+)", trail) == ["23", "21", "20", "6"]
    assert "It was made there, by `0`" in trail


async def test_origin_follows_an_attribute_to_the_test(shop, ask):
    call = number(await ask("find", name="rate_for", test="capital"), "rate_for")
    trail = await ask("origin", call=call, name="tier")
    assert re.search(r"\.tier = tier", trail)
    assert re.search('made there, by `"Gold"`', trail)


async def test_origin_says_where_it_loses_the_trail(record, ask):
    await record("def key(n):\n    return -n\nsorted([1], key=key)", "const key = (n) => -n;\n[1].map(key);")
    assert "The trail is lost" in await ask("origin", call=2, name="n")


async def test_exceptions_and_suspects(shop, ask, language):
    assert re.search(r"Error.*raised in #\d+ rate_for.*caught in", await ask("exceptions"))
    assert "No exception" in await ask("exceptions", test="silver")
    places = re.findall(r"^shop\.\w+:\d+", await ask("suspects"), re.MULTILINE)
    assert places[:2] == [f"shop.{language}:5", f"shop.{language}:6"]


async def test_a_later_change_never_shows_in_a_value(record, ask):
    await record(
        "def grow(items):\n    items.append(2)\ngrow([1])\ngrow(['x' * 500])",
        "function grow(items) {\n  items.push(2);\n}\ngrow([1]);\ngrow(['x'.repeat(500)]);",
    )
    assert re.search(r"grow\(items=\[1\]\)(.|\n)*items = \[1, 2\]", await ask("call", call=2))
    assert "…+468" in await ask("call", call=3)


async def test_threads_and_tasks_are_named(tool, project, ask):
    script = """
        import asyncio, threading
        def work():
            pass
        async def wait(n):
            await asyncio.sleep(0)
            work()
        async def main():
            await asyncio.gather(*(asyncio.create_task(wait(n), name=f"t{n}") for n in (1, 2)))
        threading.Thread(target=work, name="side").start()
        asyncio.run(main())
    """
    write(project, {"main.py": script})
    await tool("run", command="python3 main.py", record=True)
    tree = await ask("tree")
    assert "work() [thread side]" in tree
    assert re.search(r"wait\(n=1\) \[task t1\] → None\n +#\d+ work\(\)", tree)


async def test_trace_brings_a_library_function_in(tool, project, ask):
    write(project, {"main.py": "import textwrap\ntextwrap.dedent('  a')"})
    await tool("run", command="python3 main.py", record=True, trace=["textwrap.dedent"])
    assert "dedent(text='  a') → 'a'" in await ask("tree")


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ({"action": "call"}, "call needs `call`"),
        ({"action": "call", "call": 99999}, "There is no call #99999"),
        ({"action": "tree", "run": "run-9"}, "There is no recording of 'run-9'"),
        ({"action": "tree", "test": "nothing"}, "No recorded test matches"),
        ({"action": "origin", "call": 2, "name": "zzz"}, "No value of `zzz`"),
    ],
)
@pytest.mark.parametrize("language", ["py"])
async def test_a_bad_question_names_its_fault(shop, tool, question, words):
    result = await tool("recording", **question)
    assert result.is_error
    assert words in result.text


async def test_what_a_probe_calls_is_not_in_the_recording(tool, project, monkeypatch):
    use_python(monkeypatch, "own")
    write(project, {"main.py": "def double(n):\n    return 2 * n\nprint(double(1))\n"})
    ran = await tool(
        "run", command="python3 main.py", record=True, probes=[probe("main.py", 3, "double(77)")]
    )
    calls = (await tool("recording", action="find", name="double")).text
    assert "154" in ran.text and "n=1" in calls and "77" not in calls
