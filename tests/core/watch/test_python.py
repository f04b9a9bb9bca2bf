import sys

import pytest

from tests.support.programs import need, until
from tests.support.watching import free_port, probe, seen, use_python, write

SHOP = {
    "shop.py": '''
        """Prices."""
        def total(price, qty):
            amount = price * qty
            return amount
    ''',
    "test_shop.py": """
        import unittest
        from shop import total

        class Prices(unittest.TestCase):
            def test_total(self):
                found = total(2, 3)
                assert found == 6
    """,
    "main.py": "import shop\nif __name__ == '__main__':\n    print(shop.total(2, 3))\n",
}
AMOUNT = probe("shop.py", 4, "amount")
POOL = """
    import multiprocessing, shop
    if __name__ == "__main__":
        with multiprocessing.get_context("%s").Pool(1) as pool:
            print(pool.apply(shop.total, (2, 3)))
"""
STARTERS = {
    "fork.py": POOL % "fork",
    "spawn.py": POOL % "spawn",
    "child.py": "import subprocess, sys\nsubprocess.run([sys.executable, 'main.py'], env={}, check=True)\n",
    "thread.py": "import shop, threading\nthreading.Thread(target=shop.total, args=(2, 3)).start()\n",
    "task.py": "import asyncio, shop\nasync def go():\n    shop.total(2, 3)\nasyncio.run(go())\n",
    "tool": "#!/usr/bin/env python3\nimport sys\nfrom shop import total\nsys.exit(total(2, 3) - 6)\n",
    "Makefile": "test:\n\tPYTHONPATH=. pytest -q\n",
}


@pytest.fixture(params=["oldest", "own", "newest"])
def python(request, monkeypatch, project):
    use_python(monkeypatch, request.param)
    write(project, SHOP | STARTERS)
    return request.param


@pytest.fixture
def own(monkeypatch, project):
    use_python(monkeypatch, "own")
    write(project, SHOP)


@pytest.mark.parametrize(
    "command",
    [
        "python3 main.py",
        "python3 -m main",
        "python3 -m unittest",
        "PYTHONPATH=. pytest -q",
        "make test",
        "chmod +x tool && ./tool",
        *(f"python3 {name}" for name in STARTERS if name.endswith(".py")),
    ],
)
async def test_a_probe_and_a_trace_reach_the_code(tool, bench, python, command):
    result = await tool("run", command=command, probes=[AMOUNT], trace=["total"])
    assert "exit code 0" in result.text and '{"amount": 6}' in result.text
    assert [(event.label, event.vals, event.loc, event.source) for event in bench.probes.read().events] == [
        ("total:call", {"price": 2, "qty": 3}, "shop.py:2", "debugger"),
        ("p", {"amount": 6}, "shop.py:4", "debugger"),
        ("total:return", {"return": 6}, "shop.py:4", "debugger"),
    ]


@pytest.mark.parametrize("version", ["oldest", "newest"])
async def test_under_xdist_with_coverage_events_name_their_test(tool, bench, project, monkeypatch, version):
    use_python(monkeypatch, version)
    write(
        project, SHOP | {"pytest.ini": "[pytest]\naddopts = --cov=shop --cov-branch --cov-fail-under=100\n"}
    )
    result = await tool("run", command="pytest -q -n 2", probes=[AMOUNT, probe("test_shop.py", 7, "found")])
    assert "exit code 0" in result.text, result.text
    assert [(event.vals, event.test) for event in bench.probes.read().events] == [
        ({"amount": 6}, "test_shop.py::Prices::test_total"),
        ({"found": 6}, "test_shop.py::Prices::test_total"),
    ]


async def test_bytecode_is_neither_read_nor_left_for_a_watched_file(tool, bench, project, own, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    probes = [AMOUNT, probe("test_shop.py", 7, "found")]
    for expected in ([6, 6], [6, 6, 6, 6]):
        await tool("run", command="pytest -q && python3 -m compileall -qf .", probes=probes)
        assert "exit code 0" in (await tool("run", command="pytest -q")).text
        assert seen(bench) == expected
    assert not any(
        b"workbench" in path.read_bytes().replace(bytes(project), b"") for path in project.rglob("*.pyc")
    )


async def test_uv_run(tool, bench, project, own):
    need("uv")
    write(project, {"pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n'})
    await tool("run", command=f"uv lock --offline --python {sys.executable}")
    await tool("run", command=f"uv run --frozen --offline --python {sys.executable} main.py", probes=[AMOUNT])
    assert seen(bench) == [6]


SERVERS = {
    "flask --app site_ run --debug --port {port}": """
        import flask, shop
        app = flask.Flask(__name__)
        app.route("/")(lambda: str(shop.total(2, 3)))
    """,
    "uvicorn site_:app --reload --port {port}": """
        import shop
        async def app(scope, receive, send):
            if scope["type"] == "http":
                await send({"type": "http.response.start", "status": 200})
                await send({"type": "http.response.body", "body": b"%d" % shop.total(2, 3)})
    """,
    "python3 -m django runserver {port} --settings site_": """
        import shop
        from django.http import HttpResponse
        from django.urls import path
        DEBUG, SECRET_KEY, ROOT_URLCONF = True, "k", "site_"
        urlpatterns = [path("", lambda request: HttpResponse(str(shop.total(2, 3))))]
    """,
}


@pytest.mark.parametrize("command", SERVERS)
async def test_a_server_is_watched_across_a_reload(tool, bench, project, monkeypatch, command):
    use_python(monkeypatch, "oldest")
    write(project, SHOP | {"site_.py": SERVERS[command]})
    port = free_port()
    await tool("run", command=command.format(port=port), probes=[AMOUNT], background=True)
    pane = next(iter(bench.panes.all))
    fetch = f"until [ \"$(curl -s --noproxy '*' http://127.0.0.1:{port}/)\" = %d ]; do %s; sleep 0.7; done"
    await tool("run", command=fetch % (6, ":"), timeout_s=60)
    (project / "shop.py").write_text("\n\n" + (project / "shop.py").read_text().replace("*", "+"))
    fetched = await tool("run", command=fetch % (5, "touch shop.py; sleep 2"), timeout_s=60)
    await until(lambda: 5 in seen(bench))
    stopped = await tool("terminal", action="stop", pane=pane)
    assert (fetched.text + stopped.text).count('shop.py:6 {"amount": 5}') == 1


async def test_the_programs_own_start_up_keeps_working(tool, bench, project, own, monkeypatch):
    write(project, {"lib/sitecustomize.py": "import builtins\nbuiltins.GREETING = 'hello'\n"})
    write(project, {"show.py": "import os, sys\nprint(GREETING, sys.path[1], __name__, sys.argv)\n"})
    monkeypatch.setenv("PYTHONPATH", str(project / "lib"))
    result = await tool("run", command="python3 show.py a", probes=[probe("show.py", 2, "GREETING")])
    assert f"hello {project / 'lib'} __main__ ['show.py', 'a']" in result.text and seen(bench) == ["hello"]
    plain = await tool("run", command="env | grep -c -e WORKBENCH_WATCH -e watch/inside")
    assert plain.text.startswith("0\n")


async def test_a_crash_in_a_watched_script_reads_as_it_does_plain(tool, project, python):
    write(project, {"crash.py": "def f(x):\n    return 1 / x\nf(0)\n"})
    plain = await tool("run", command="python3 crash.py")
    watched = await tool("run", command="python3 crash.py", trace=["f"], record=True)
    assert watched.text.partition("[exit code 1;")[0] == plain.text.partition("[exit code 1;")[0]
    assert 'f:raise crash.py:2 {"exception": "ZeroDivisionError: division by zero"}' in watched.text


PLACES = """
    def f(items):
        '''Doubles.'''
        for item in items:
            if item > 5:
                break
            elif item == 2:
                # a comment
                pass
        doubled = [
            each * 2
            for each in items
        ]
        return sorted(doubled, key=lambda value: -value)
    f([1, 2])
"""


@pytest.mark.parametrize(
    ("line", "expr", "values", "at"),
    [
        (1, "items", [[1, 2]], 3),
        (2, "items", [[1, 2]], 3),
        (3, "item", [1, 2], 4),
        (6, "item", [1, 2], 6),
        (7, "item", [2], 8),
        (10, "each", [1, 2], 10),
        (11, "len(items)", [2], 9),
        (13, "value", [2, 4], 13),
    ],
)
async def test_a_probe_stands_where_its_names_exist(tool, bench, project, own, line, expr, values, at):
    write(project, {"a.py": PLACES})
    result = await tool("run", command="python3 a.py", probes=[probe("a.py", line, expr)])
    assert seen(bench) == values
    assert {event.loc for event in bench.probes.read().events} == {f"a.py:{at}"}
    assert (f"was moved to line {at}" in result.text) == (line != at)


async def test_conditions_globs_libraries_and_equal_events(tool, bench, project, own):
    code = """
        import json, textwrap
        class Base:
            def save(self): pass
        class Child(Base): pass
        def load_one(): yield 1
        for n in range(10):
            pass
        textwrap.dedent(" a"), json.dumps(1), list(load_one()), Base().save(), Child().save()
    """
    write(project, {"a.py": code})
    result = await tool(
        "run",
        command="python3 a.py",
        probes=[probe("a.py", 7, "n > 0", condition="n % 3 == 1"), probe("a.py", 8, "missing", label="q")],
        trace=["textwrap.dedent", "json.dumps", "load_*", "Child.save"],
    )
    assert '{"n > 0": true} ×3' in result.text and seen(bench) == [True] * 3
    calls = [event.label for event in bench.probes.read(label="*:call").events]
    assert calls == ["textwrap.dedent:call", "json.dumps:call", "load_one:call", "Child.save:call"]
    [failed] = bench.probes.read(label="q").events
    assert (failed.level, failed.vals["error"]) == ("warn", "NameError: name 'missing' is not defined")


@pytest.mark.parametrize(
    ("command", "asked", "words"),
    [
        ("python3 -c 'import shop'", {"probes": [AMOUNT]}, "not reached: its file was loaded"),
        ("python3 -c 'import shop'", {"trace": ["total"]}, "not reached: it was defined"),
        ("python3 -c pass", {"probes": [AMOUNT]}, "not loaded: no process loaded its file"),
        (
            "python3 main.py",
            {"trace": ["totl"]},
            (
                "not loaded: no process defined such a function (1 watched "
                "Python or Node process). Near names: total"
            ),
        ),
        ("python3 -E main.py", {"probes": [AMOUNT]}, "not watched: Python ignores PYTHONPATH because of -E"),
        ("true", {"probes": [AMOUNT]}, "not watched: no Python process loaded the watcher"),
        (
            "python3 main.py",
            {"probes": [probe("shop.py", 4, "a +")]},
            "not watched: `a +` is not a Python expression",
        ),
        ("python3 main.py", {"probes": [probe("shop.py", 40, "a")]}, "not watched: the file has 4 lines"),
        ("python3 main.py", {"probes": [probe("no.py", 1, "a")]}, "not watched: there is no such file"),
        ("python3 main.py", {"probes": [AMOUNT | {"condition": "qty > 9"}]}, "its condition was never true"),
        (
            "mkdir c; cp shop.py main.py c; python3 c/main.py",
            {"probes": [AMOUNT]},
            "Another copy was loaded: c/shop.py",
        ),
    ],
)
async def test_what_gave_nothing_says_why(tool, own, command, asked, words):
    assert words in (await tool("run", command=command, **asked)).text


async def test_what_a_probes_expression_calls_gives_no_event(tool, bench, own):
    probes = [probe("main.py", 3, "shop.total(1, 1)", label="q"), AMOUNT, probe("shop.py", 3, "missing")]
    await tool("run", command="python3 main.py", probes=probes)
    assert seen(bench, "q") == [1] and seen(bench) == [None, 6]


async def test_a_trace_of_a_class_is_pointed_to_its_methods(tool, own):
    result = await tool("run", command="python3 -m unittest", trace=["Prices"])
    assert "If `Prices` is a class, name one of its methods" in result.text


async def test_a_running_program_says_what_it_has_loaded_so_far(tool, bench, own):
    command = "python3 -c 'import shop; print(\"up\"); input(); shop.total(1, 1)'"
    assert "not reached so far" in (await tool("run", command=command, probes=[AMOUNT])).text
    await tool("terminal", action="send", text="\n")
    await until(lambda: seen(bench) == [1])


async def test_a_probe_that_runs_code_needs_approval_even_for_an_allowed_command(tool, bench, own):
    bench.change_setting("approval", "ask", save=False)
    bench.change_setting("allow", ["python3 main.py"], save=False)
    for expr in ("amount", "self.items[0].name", "rows['a'][key]"):
        assert not (await tool("run", command="python3 main.py", probes=[probe("shop.py", 4, expr)])).is_error
    for given in (
        probe("shop.py", 4, "print(1)"),
        probe("shop.py", 4, "a[f()]"),
        AMOUNT | {"condition": "f()"},
    ):
        assert "needs approval" in (await tool("run", command="python3 main.py", probes=[given])).text


@pytest.mark.parametrize(
    ("expr", "condition"), [("amount", "qty"), ("amount", "not qty"), ("str(amount)", "not qty")]
)
async def test_a_debugger_is_told_once_of_a_probed_line(python, tool, project, expr, condition):
    tracing = """
        import shop, sys
        lines = []
        def trace(frame, event, _):
            if event == "line" and frame.f_code.co_name == "total":
                lines.append(frame.f_lineno)
            return trace
        sys.settrace(trace)
        shop.total(2, 3)
        print("lines", lines)
    """
    write(project, {"traced.py": tracing})
    probes = [probe("shop.py", 4, expr, condition=condition)]
    assert "lines [3, 4]" in (await tool("run", command="python3 traced.py", probes=probes)).text
