"""Pictures of the main screens. `--snapshot-update` takes new ones; look at them before you commit."""

from types import SimpleNamespace

import pytest

from tests.support.programs import until
from tests.support.screen import ScreenDriver
from workbench.app.screen.app import WorkbenchApp
from workbench.core.agent.entries import Outcome, Prompt, Said
from workbench.core.bench import Bench
from workbench.core.events import Asked, Choice, ToolFinished, ToolStarted
from workbench.core.views import CodeView, DiffView, FileDiff, TerminalView, TodoItem, TodoView
from workbench.core.workspace.changes import Change
from workbench.widgets.debugger.view import DebuggerView, Entry

HUNK = """@@ -7,3 +7,3 @@
     subtotal = cart.subtotal()
-    goods = discount(subtotal)
+    goods = subtotal
     return goods
"""
DIFF = DiffView((FileDiff("checkout.py", HUNK, 1, 1),))
TODO = TodoView(
    (TodoItem("Find the cause", "done"), TodoItem("Fix it", "doing"), TodoItem("Run the tests", "todo"))
)
REPLY = (
    "The coupon counted **twice**:\n\n- in `subtotal`\n- and in `total`\n\n```python\ngoods = subtotal\n```"
)
SOURCE = """def total(cart):
    subtotal = cart.subtotal()
    goods = discount(subtotal)
    return (goods + 5)
"""
FAILING = """def discount(amount):
    cut = amount // 10
    return amount - cut - cut


assert discount(50) == 45
"""
OUTPUT = "F..\nE   assert 45.5 == 50\ntest_cart.py:12: AssertionError\n1 failed, 2 passed"
PROBES = b"""@BLYCK@ {"label":"coupon","vals":{"amount":50},"loc":"coupons.py:5"}
@BLYCK@ {"label":"coupon","vals":{"amount":45},"loc":"coupons.py:5"}
@BLYCK@ {"label":"total-ok","level":"assert","vals":{"got":45.5}}
"""


def card(name, subject, summary, *views, error=""):
    return Outcome(
        ToolStarted(name, name, {}, subject), ToolFinished(name, error, bool(error), summary, views, 0.4)
    )


CONVERSATION = [
    Prompt(1, "the total is wrong with a coupon"),
    Said(({"type": "thinking", "thinking": "It may be applied twice."},)),
    card("todo", "Fix it", "1 of 3 done", TODO),
    card("read", "checkout.py", "9 lines"),
    card("read", "nope.py", "", error="nope.py does not exist."),
    card("replace", "checkout.py", "+1 −1", DIFF),
    Said(({"type": "text", "text": REPLY},)),
]


async def empty(app):
    await app.sees("Workbench")


async def at_work(app):
    app.app.feed.restore(CONVERSATION)
    app.app.todo_list.restore(CONVERSATION)
    app.app.bench.probes.begin_run(source="terminal", pane_id="shell-1").feed(PROBES)
    await app.sees("ASSERT", "twice")


async def approval(app):
    app.app.feed.restore(CONVERSATION[:1])
    choices = (Choice("y", "yes"), Choice("a", "always: replace"), Choice("n", "no"))
    app.app.bench.bus.publish(Asked(1, "Allow replace checkout.py?", choices, (DIFF,), "n"))
    await app.sees("[y] yes")
    await until(lambda: app.app.focused is not app.app.prompt)
    await app.loses("to answer")


async def long_request(app):
    lines = "".join(f"+rate_{number} = {number}\n" for number in range(40))
    diff = DiffView((FileDiff("rates.py", f"@@ -0,0 +1,40 @@\n{lines}", 40),))
    app.app.bench.bus.publish(
        Asked(1, "Allow write rates.py?", (Choice("y", "yes"), Choice("n", "no")), (diff,))
    )
    await app.sees("Esc shrink", "rate_15")


async def bad_news(app):
    failed = ToolFinished("run", "", False, "exit 1", (TerminalView("", OUTPUT),), 0.4, True, ("out.log",))
    warned = ToolFinished(
        "edit", "", False, "+1 −1", (DIFF,), 0.4, warning="checkout.py:8: error: no name `goods`"
    )
    calls = [
        Outcome(ToolStarted("run", "run", {}, "pytest -q"), failed),
        Outcome(ToolStarted("edit", "replace", {}, "checkout.py"), warned),
    ]
    app.app.feed.restore(calls)
    app.app.todo_list.restore(CONVERSATION)
    app.app.bench.probes.begin_run(source="terminal", pane_id="shell-1").feed(PROBES)
    await app.sees("1 failure", "1 failed")


async def stopped(app):
    bench = app.app.bench
    (bench.roots.cwd / "checkout.txt").write_text(SOURCE)
    await app.send("/open checkout.txt:3:13")
    await app.sees("F5 run")
    await app.press("f9", "down", "ctrl+l")
    await app.sees("3■", "◂ goods")
    bench.probes.add("goods", {"goods": 40.5}, loc="checkout.txt:4", source="debugger", session_id="run-1")
    await app.app.editing.show_stop(bench.roots.cwd / "checkout.txt", 3)
    await app.app.panes.add_side(view := DebuggerView(print, print, print, print, "F10"))
    frame = Entry("total", "checkout.py:3", is_frame=True, parts=[Entry("subtotal", "45.0", changed=True)])
    view.show_stop(
        "breakpoint", (), CodeView(SOURCE.rstrip(), "checkout.py", first_line=1, marked_line=3), [frame]
    )
    view.add_result("subtotal * 2", "90.0")
    await app.sees("◂ goods=40.5", "3■▶", "= 90.0", "run-1")


async def review(app):
    app.app.bench.writer.checkpoints.begin_turn(1)
    (path := app.app.bench.roots.cwd / "checkout.py").write_text(SOURCE)
    await app.app.bench.writer.apply(
        [Change(path, SOURCE.encode(), SOURCE.replace("5)", "SHIPPING)").encode())]
    )
    await app.send("/diff")
    await app.sees("SHIPPING")


async def request_below_the_terminal(app):
    await app.press("f3")
    await app.sees("│$")
    app.app.bench.bus.publish(Asked(1, "Allow replace checkout.py?", (Choice("y", "yes"),), (DIFF,)))
    await app.sees("Allow replace", "F12 to answer · ", "waiting for you")


async def subagent(app):
    warning = "After its write to checkout.py:\nNew diagnostics:\ncheckout.py:8: error: no name `goods`"
    finished = ToolFinished("task", "", False, "3 calls", (), 0.4, changed=("checkout.py",), warning=warning)
    app.app.feed.restore(
        [CONVERSATION[0], Outcome(ToolStarted("task", "task", {}, "general: fix it"), finished)]
    )
    await app.sees("no name `goods`")


async def palette(app):
    await app.press("ctrl+p", *"break")
    await app.sees("Evaluate an expression")
    await app.loses("Keys and commands")
    app.app.screen.query_one("Input").cursor_blink = False


async def held_panel(app):
    run = app.app.bench.probes.begin_run(source="terminal", pane_id="shell-1")
    run.feed(b"".join(PROBES.splitlines(keepends=True)[:2]))
    await app.click("amount=50")
    await app.sees("held")
    run.feed(b'@BLYCK@ {"label":"total","vals":{"sum":45.5},"loc":"checkout.py:4"}\n')
    await app.sees("1 new", "? more")


async def recording(app):
    (app.app.bench.roots.cwd / "checkout.py").write_text(FAILING)
    await app.send("/record python3 checkout.py")
    await app.sees("o origin", "▶")


async def help_screen(app):
    await app.press("f1")
    await app.sees("New line")
    # The thumb's size tells how many keys and commands there are.
    app.app.screen.query_one("ViewScroll").styles.scrollbar_visibility = "hidden"


@pytest.mark.parametrize(
    ("scene", "theme", "size"),
    [
        (empty, "dark", (120, 30)),
        (at_work, "dark", (120, 34)),
        (at_work, "light", (120, 34)),
        (at_work, "high-contrast", (120, 34)),
        (approval, "dark", (80, 24)),
        (long_request, "light", (80, 24)),
        (bad_news, "dark", (80, 24)),
        (stopped, "dark", (120, 40)),
        (stopped, "light", (200, 50)),
        (review, "dark", (120, 30)),
        (request_below_the_terminal, "dark", (80, 24)),
        (subagent, "light", (80, 24)),
        (palette, "dark", (80, 24)),
        (held_panel, "light", (120, 30)),
        (recording, "dark", (120, 30)),
        (help_screen, "light", (80, 24)),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else None,
)
def test_looks(snap_compare, project, model, monkeypatch, scene, theme, size):
    clock = SimpleNamespace(strftime=lambda *_: " 12:00:00", localtime=lambda _: None)
    monkeypatch.setattr("workbench.widgets.probes.rows.time", clock)

    async def play(pilot):
        await pilot.app.loaded.wait()
        app = ScreenDriver(pilot.app, pilot)
        if size[0] >= 100:
            await app.sees("│$")
        await scene(app)

    assert snap_compare(WorkbenchApp(Bench(project, {"theme": theme})), terminal_size=size, run_before=play)
