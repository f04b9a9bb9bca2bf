import asyncio
import json
import os
import time
from functools import partial

import pytest

from tests.support.model import say
from tests.support.programs import need, until
from workbench.widgets.editor.points import name_at, row_with_value

SOURCE = """\
import os


def total(price):
    rate = int(os.environ["RATE"])
    cost = price * rate
    if cost < 0:
        return price
    return cost


print(total(7))
"""


@pytest.fixture
def source(project):
    (path := project / "a.py").write_text(SOURCE)
    return path


async def ran_then_opened(app, command, place):
    await app.send("!export RATE=3")
    await app.sees("exit 0")
    await app.send(f"!{command}")
    await app.send("!ls")
    await until(lambda: app.text.count("exit 0") == 3)
    await app.send(f"/open {place}")
    await app.sees(f"F5 run {command}", "def total")


async def click_gutter(app, line, button=1):
    text = app.app.editing.current.text
    await app.pilot.click(text, offset=(2, line - 1 - text.scroll_offset.y), button=button)


async def test_a_value_on_a_long_line_is_whole_or_shown_as_cut(screen, source):
    source.write_text(f"total = cost{' + 1' * 80}\n" + "pass\n" * 80)
    async with screen() as app:
        await app.send("/open a.py:1:9")
        await app.sees("total = cost")
        await app.press("ctrl+l")
        await app.sees("1◆")
        for value, shown in ((123.456, "… ◂ cost=123.456"), (10**70, "000…")):
            app.app.bench.probes.add("cost", {"cost": value}, loc="a.py:1", source="debugger", session_id="r")
            await until(lambda: any("1◆" in row and shown in row for row in app.text.splitlines()))  # noqa: B023


async def test_probes_follow_edits_and_show_values_from_the_persons_own_command(screen, source, tool):
    async with screen() as app:
        await ran_then_opened(app, "python3 a.py", "a.py:6:5")
        await app.press("ctrl+l")
        await app.sees("7◆")
        await click_gutter(app, 8, button=3)
        await app.sees("8◆")
        assert source.read_text() == SOURCE
        await tool("replace", path="a.py", old="import os\n", new="import os\nimport sys\n")
        await app.sees("9◆")
        await app.press("f5")
        await app.sees("if cost < 0:  ◂ cost=21", "return price  ◂ price: not reached", "gave 1 value")
        await app.press("ctrl+w")
        await app.loses("cost < 0")
        source.write_text(f"# moved\n{source.read_text()}")
        await app.send("/open a.py")
        await app.sees("9◆", "10◆")
        await app.press("f4", "ctrl+p")
        await app.send("remove all break")
        await app.sees("Removed 2")
        await app.loses("9◆")


async def test_a_breakpoint_stops_there_and_the_stop_can_be_questioned(screen, source, model):
    model.script(say("Because."))
    async with screen() as app:
        await ran_then_opened(app, "python3 a.py", "a.py")
        await click_gutter(app, 6)
        await app.sees("6■")
        await app.press("f5")
        await app.sees("6■▶", "debugger · breakpoint", "4  def total(price):", "rate = 3")
        await app.press("f10", "n")
        await app.sees(" 7 ▶")
        await app.press("e", *"cost * 2", "enter")
        await app.sees("cost * 2 = 42")
        await app.press("a")
        await app.sees("[stop at a.py:7]")
        await app.send("why")
        await app.sees("Because.")
        await click_gutter(app, 9)
        await app.sees("9■")
        await app.press("f5")
        await app.sees("9■▶")
        await app.press("f5")
        await app.sees("Exited with code 0")
        await app.loses("▶")
    sent = json.dumps(model.requests[0]["messages"])
    assert "cost = 21" in sent and "evaluated: cost * 2 = 42" in sent and source.read_text() == SOURCE


async def test_an_alias_runs_again_but_not_a_chore_behind_one_and_a_function_is_explained(screen, source):
    async with screen() as app:
        await app.send("!export RATE=3; alias go='python3 a.py' mark='touch marked'; own() { python3 a.py; }")
        await app.sees("exit 0")
        await app.send("!go")
        await until(lambda: app.text.count("exit 0") == 2)
        await app.send("!mark")
        await until(lambda: app.text.count("exit 0") == 3)
        await app.send("/open a.py:9:12")
        await app.sees("F5 run python3 a.py", "return cost")
        await app.press("ctrl+l", "f5")
        await app.sees("◂ cost=21", "gave 1 value")
        await app.press("f4")
        await app.send("!export RATE=4")
        await app.sees("✓ ! export RATE=4")
        await app.send("!own")
        await app.sees("│ 28")
        await app.press("f4", "f5")
        await app.sees("Only your shell has the function own")
        await app.send("go")
        await app.sees("◂ cost=28")


async def test_a_server_that_still_runs_is_interrupted_after_asking(screen, project):
    (project / "a.py").write_text(
        "import time\nport = 8000\nprint('up', port, flush=True)\ntime.sleep(600)\n"
    )
    async with screen() as app:
        await app.send("!python3 a.py")
        await app.sees("up 8000")
        await app.send("/open a.py:3:13")
        await app.sees("F5 run python3 a.py", "3:13")
        await app.press("ctrl+l", "f5")
        await app.sees("still runs in your shell")
        await app.press("y")
        await app.sees("◂ port=8000", "exit 130")
        await app.press("f4", "ctrl+p")
        await app.send("list your")
        await app.sees("probe port")


async def test_a_compiled_program_is_built_again_before_it_is_probed(screen, project):
    need("cc"), need("gdb")
    (source := project / "a.c").write_text("int main(void) {\n    int total = 1;\n    return 0;\n}\n")
    async with screen() as app:
        await app.send("!cc -g a.c && ./a.out")
        await app.sees("exit 0")
        source.write_text(source.read_text().replace("1", "42"))
        await app.send("/open a.c:2:10")
        await app.sees("int total")
        await app.press("ctrl+l", "f5")
        await app.sees("◂ total=42")


async def test_a_selection_is_probed_in_javascript(screen, project):
    need("node")
    (project / "a.js").write_text("const prices = [2, 5];\nconsole.log(\n  prices.length);\nprices.pop();\n")
    async with screen(size=(80, 24)) as app:
        await app.send("/open a.js:3:3")
        await app.sees("F5 run")
        await app.press(*["shift+right"] * 13, "ctrl+l", "f5")
        await app.sees("Which command")
        await app.send("node a.js")
        await app.sees("◂ prices.length=2")


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("    return cart.to|tal + 1", "cart.total"),
        ("    return ca|rt.total + 1", "cart"),
        ("|    return round(goods, 2)", "goods"),
        ("  const n = items[0].pri|ce;", "items[0].price"),
        ("self.cart.sub|total()", "self.cart"),
        ('log("no name", last)|  # nor this', "last"),
        ("|}", ""),
        ('|    """The start of a docstring', ""),
    ],
)
def test_the_name_at_the_cursor(line, name):
    assert name_at(line.replace("|", ""), line.index("|")) == name


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("x = f(\n    1,\n)\n\n# why\ny = x", 5),
        ("y = x\nz = 1", 0),
        ("if x == 1:\n    y = 1", 0),
        ("f(x=1)\ny = 1", 0),
        ("for x in xs:\n    y = 1", 1),
        ("def f(x):\n    y = 1", 1),
        ("const { x, y } = point;\nuse(x);", 1),
        ("    x += 1\nreturn x", None),
    ],
)
def test_a_probe_waits_until_its_line_has_set_the_name(text, row):
    assert row_with_value(text.split("\n"), 0, "x") == row


async def test_after_an_edit_at_a_stop_points_and_stops_keep_their_statements(screen, source, tool):
    async with screen() as app:
        await ran_then_opened(app, "python3 a.py", "a.py")
        await click_gutter(app, 6)
        await app.press("f5")
        await app.sees("6■▶")
        await tool("replace", path="a.py", old="import os\n", new="import os\nimport re\nimport sys\n")
        await app.sees("8■")
        await click_gutter(app, 11)
        await app.sees("11■")
        await app.press("f5")
        await app.sees("11■▶", "cost* = 21", "Edited since the launch")


async def test_a_value_from_before_an_edit_is_not_put_beside_another_line(screen, source):
    async with screen() as app:
        add = partial(app.app.bench.probes.add, "p", source="log", session_id="one")
        add({"old": 1}, loc="a.py:6")
        os.utime(source, (written := time.time() + 0.002, written))
        await asyncio.sleep(0.01)
        add({"new": 2}, loc="a.py:7")
        await app.send("/open a.py")
        await app.sees("◂ new=2")
        assert "◂ old=1" not in app.text


TICKING = """\
import importlib, os, time, clock
while True:
    if os.path.exists("reload"):
        importlib.reload(clock)
    clock.tick(open("word").read())
    time.sleep(0.1)
"""


@pytest.mark.parametrize("has_breakpoint", [False, True])
async def test_values_keep_their_statement_when_a_running_program_is_edited(
    screen, project, tool, has_breakpoint
):
    def beside(word):
        return [row for row in app.text.splitlines() if f'  ◂ word="{word}"' in row]

    (project / "a.py").write_text(TICKING)
    (project / "clock.py").write_text("def tick(word):\n    len(word)\n\n\ndef unused():\n    pass\n")
    (project / "word").write_text("one")
    async with screen() as app:
        await app.send("/open clock.py:2:9")
        await app.sees("def tick")
        if has_breakpoint:
            await click_gutter(app, 6)
            app.app.editing.current.text.move_cursor((1, 8))
        await app.press("ctrl+l", "f5")
        await app.sees("Which command should run?")
        await app.send("python3 a.py")
        await until(lambda: beside("one"))
        await tool("replace", path="clock.py", old="def tick", new="import os\nimport re\ndef tick")
        await app.sees("4◆")
        for word in ("two",) if has_breakpoint else ("two", "six"):
            (project / "word").write_text(word)
            await until(partial(beside, word))
            assert ["len(word)" in row for row in beside(word)] == [True]
            (project / "reload").touch()


async def test_the_last_values_of_a_run_are_not_shown_once_it_is_repeated(screen, project):
    (project / "a.py").write_text(
        "import os, signal, time\n"
        "def tick(word):\n"
        "    len(word)\n"
        "def leave(*_):\n"
        "    tick('late')\n"
        "    open('left', 'w')\n"
        "    os._exit(0)\n"
        "if os.path.exists('left'):\n"
        "    print('second', 'run')\n"
        "else:\n"
        # A stop sends both, and a second `leave` would exit while the first one's probe is being written.
        "    signal.signal(signal.SIGHUP, signal.SIG_IGN)\n"
        "    signal.signal(signal.SIGTERM, leave)\n"
        "    tick('early')\n"
        "    time.sleep(99)\n"
    )
    async with screen() as app:
        await app.send("/open a.py:3:9")
        await app.sees("def tick")
        await app.press("ctrl+l", "f5")
        await app.sees("Which command should run?")
        await app.send("python3 a.py")
        await app.sees('◂ word="early"')
        await app.press("f5")
        await app.sees("second run")
        assert any(event.vals == {"word": "late"} for event in app.app.bench.probes.read().events)
        editing = app.app.editing
        editing.values.show_all(editing.current.text)
        assert editing.current.text.values == {}
