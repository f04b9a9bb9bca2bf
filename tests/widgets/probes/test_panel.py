import contextlib
import json

from textual.app import App
from textual.widgets import Input

from tests.core.probes.test_reading import emit, wire
from tests.support.programs import until
from tests.support.screen import ScreenDriver
from workbench.core.config.locations import state_dir
from workbench.core.events import InvestigationSkipped
from workbench.core.probes.capture.wire import from_values
from workbench.widgets.probes.panel import ProbePanel


@contextlib.asynccontextmanager
async def panel(bench, size=(70, 14)):
    class Host(App):
        AUTO_FOCUS = "ProbeList"
        CSS = "ProbePanel { height: 1fr; }"
        handed = []

        def compose(self):
            yield ProbePanel(bench)
            yield Input(compact=True)

        def on_probe_panel_send_to_chat(self, message):
            self.handed.append(("chat", message.event.label))

        def on_probe_panel_open_location(self, message):
            self.handed.append(("open", message.event.loc))

        def on_probe_panel_replay(self, message):
            self.handed.append(("replay", message.event.session_id))

    async with Host().run_test(size=size) as pilot:
        yield ScreenDriver(pilot.app, pilot)


async def test_events_appear_as_plain_text_and_evictions_are_counted(bench):
    async with panel(bench) as screen:
        await screen.sees("@BLYCK@ live", "appear here")
        emit(
            bench, wire("tick") * 1200, wire("[bold]x\x1b[2J", {"[red]": "[/]"}, level="assert", loc="a.py:2")
        )
        await screen.sees("1201 ASSERT [bold]x␛[2J", '[red]="[/]"', "a.py:2", "201 fell out", "tick ×999")
        await screen.press("c")
        await screen.sees("0 events", "appear here")
        assert bench.probes.read().events == []
        await screen.press("u")
        await screen.sees("1201 ASSERT", "201 fell out")


async def test_filters_narrow_the_rows(bench):
    emit(bench, wire("alpha", loc="cart.py:1"), wire("beta", {"who": "Ada"}, level="warn"))
    emit(bench, wire("gamma"), source="log")
    async with panel(bench) as screen:
        for typed, label in (
            ("alp", "alpha"),
            ("ada", "beta"),
            ("level:warn", "beta"),
            ("source:log", "gamma"),
            ("loc:cart", "alpha"),
        ):
            await screen.sees("3 events")
            await screen.press("/")
            await screen.sees("level:  loc:", "keep filter")
            await screen.press(*typed)
            await screen.sees(typed, "1 event ", label)
            await screen.press("escape")


async def test_pausing_holds_the_view_while_capture_goes_on(bench):
    async with panel(bench) as screen:
        await screen.press("p")
        await screen.sees("paused")
        emit(bench, wire("later"))
        await screen.sees("paused, 1 new")
        assert "later" not in screen.text
        await screen.press("p")
        await screen.sees("later")


async def test_the_view_by_label_counts_evicted_events_and_draws_numbers(bench):
    emit(bench, wire("rare"), *(wire("total", {"n": number % 8}) for number in range(1600)))
    async with panel(bench) as screen:
        await screen.press("v")
        await screen.sees("rare", "×1,600", "▁▂▃▄▄▅▆▇ n=7")


async def test_an_event_opens_in_full_and_is_handed_on(bench):
    emit(bench, wire("first", {"text": "x" * 80 + "END"}, loc="a.py:1"), wire("second"))
    async with panel(bench) as screen:
        await screen.sees("second")
        await screen.press("up")
        await screen.sees("›1 ")
        await screen.press("enter")
        await screen.sees("END", "run-1")
        await screen.press("a")
        await screen.loses("END")
        await screen.press("o", "r")
        await until(lambda: len(screen.app.handed) == 3)
        assert screen.app.handed == [("chat", "first"), ("open", "a.py:1"), ("replay", "run-1")]


async def test_export_saves_json_lines(bench):
    emit(bench, wire("a", {"n": 1}), wire("b"))
    async with panel(bench) as screen:
        await screen.press("e")
        await until(lambda: screen.app.clipboard)
    (saved,) = state_dir("exports").iterdir()
    assert [json.loads(line)["label"] for line in saved.read_text().splitlines()] == ["a", "b"]


async def test_the_bell_toggles_and_a_skip_says_why(bench):
    async with panel(bench, size=(40, 8)) as screen:
        await screen.click("off")
        await screen.sees("🔔 on")
        assert bench.settings.probes.auto_investigate
        bench.bus.publish(InvestigationSkipped(4, "the agent is busy"))
        await screen.sees("#4 skipped: the agent is busy")
        await screen.click("🔔")
        await screen.loses("skipped")


async def test_it_counts_what_is_new_while_held_and_follows_when_the_focus_leaves(bench):
    emit(bench, wire("first"), wire("second"))
    async with panel(bench, size=(60, 9)) as screen:
        await screen.click("first")
        emit(bench, *(wire(f"later{number}") for number in range(20)))
        await screen.sees("held", "20 new", "first")
        await screen.press("tab")
        await screen.sees("live", "later19")


async def test_a_failure_stands_under_the_heading_of_its_tests_probes(bench):
    run = bench.probes.run_info(emit(bench))
    bench.probes.append([from_values("n", {}, "debug", None)[0]], run, "debugger", "p", 1, "t.py::A::test_a")
    for test in ("A.test_a", "A.test_b"):
        crash = from_values("crash", {"test": test, "message": "boom"}, "error", None)[0]
        bench.probes.append([crash], run, "terminal", "p", 1)
    async with panel(bench) as screen:
        await screen.sees("in t.py::A::test_a", "in A.test_b")
        assert "in A.test_a" not in screen.text


async def test_runs_and_tests_have_headings_and_a_narrow_row_keeps_its_place(bench):
    emit(bench, wire("total", {"text": "x" * 90}, loc="src/deep/down/cart.py:12"))
    run = bench.probes.run_info(emit(bench))
    for test in ("test_a", "test_a", "test_b"):
        bench.probes.append([from_values("n", {}, "debug", None)[0]], run, "debugger", "p", 1, test)
    async with panel(bench, size=(36, 14)) as screen:
        await screen.sees("cart.py:12")
        rows = [" ".join(row.strip("│ ─").split()) for row in screen.text.split("\n")[4:9]]
        assert rows == ["run-2 · app", "in test_a", "2 n ×2", "in test_b", "›4 n"]
        await screen.press("up", "up")
        await screen.sees("›1 total", "run-1 · app")


async def test_every_key_can_be_clicked_in_a_narrow_panel(bench):
    emit(bench, wire("first", loc="a.py:1"))
    async with panel(bench, size=(64, 14)) as screen:
        await screen.click("⏎ show")
        await screen.sees("y copy")
        await screen.click("⏎ open")
        await until(lambda: screen.app.handed == [("open", "a.py:1")])
        await screen.click("? more")
        await screen.click("c clear")
        await screen.loses("first")
        await screen.click("u brings")
        await screen.sees("first")
