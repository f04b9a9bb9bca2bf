"""Pictures of the main screens. `--snapshot-update` takes new ones; look at them before you commit."""

import pytest

from tests.support.programs import until
from tests.support.screen import ScreenDriver
from workbench.app.screen.app import WorkbenchApp
from workbench.core.agent.entries import Outcome, Prompt, Said
from workbench.core.bench import Bench
from workbench.core.events import Asked, Choice, ToolFinished, ToolStarted
from workbench.core.views import DiffView, FileDiff, TodoItem, TodoView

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
    app.app.bench.probes.begin_run(source="terminal", pane_id="shell-1").feed(PROBES)
    await app.sees("ASSERT", "twice")


async def approval(app):
    app.app.feed.restore(CONVERSATION[:1])
    choices = (Choice("y", "yes"), Choice("a", "always: replace"), Choice("n", "no"))
    app.app.bench.bus.publish(Asked(1, "Allow replace checkout.py?", choices, (DIFF,), "n"))
    await app.sees("[y] yes")
    await until(lambda: app.app.focused is not app.app.prompt)
    await app.loses("Tab to answer")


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
        (help_screen, "light", (80, 24)),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else None,
)
def test_looks(snap_compare, project, model, scene, theme, size):
    async def play(pilot):
        await pilot.app.loaded.wait()
        app = ScreenDriver(pilot.app, pilot)
        if size[0] >= 100:
            await app.sees("│$")
        await scene(app)

    assert snap_compare(WorkbenchApp(Bench(project, {"theme": theme})), terminal_size=size, run_before=play)
