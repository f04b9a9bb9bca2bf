import asyncio
import threading

import pytest
from textual import events as input_events

from tests.support.model import Scripted, results, say, think, use
from tests.support.programs import until
from workbench.core.agent.entries import Outcome, Said
from workbench.core.events import ToolFinished, ToolStarted
from workbench.widgets.prompt import request


def last_prompt(model):
    return [block.get("text", block["type"]) for block in model.requests[-1]["messages"][-1]["content"]]


async def test_a_turn_shows_markdown_cards_and_folded_thinking(screen, model, project):
    (project / "a.py").write_text("limit = 1\n")
    model.script(
        say(
            think("first thought\n" + "more\n" * 9 + "last thought"),
            use("read", path="a.py"),
            use("run", command="echo $((6*7))"),
        ),
        say(use("replace", path="a.py", old="1", new="2")),
        say("It is **done**."),
    )
    async with screen() as app:
        await app.send("raise the limit")
        await app.sees("› raise the limit", "✓ read a.py", "✓ run echo", "limit = 2", "It is done.", "tokens")
        assert "first thought" in app.text and "last thought" not in app.text
        await app.click("… more")
        await app.sees("last thought")
        await app.click("✓ run")
        await app.sees("│   42")


async def test_outside_text_stays_text(screen, model, project):
    hostile = "[bold]x[/] [@click=app.quit]\x1b[2J\x1b]0;t\x07"
    (project / "[red].txt").write_text(hostile)
    model.script(say(hostile, use("read", path="[red].txt")), Scripted(status=400, message="[/oops]"))
    async with screen() as app:
        await app.send("[/b] go")
        await app.sees("› [/b] go", "[bold]x[/]", "read [red].txt", "[/oops]")
        await app.click("✓ read")
        await until(lambda: app.text.count("␛[2J") == 2)
        assert "\x1b" not in app.text


@pytest.mark.parametrize("key", ["escape", "ctrl+c"])
async def test_interrupting_hands_queued_text_back(screen, model, key):
    model.script(say("Thinking aloud " * 5, break_after=3, resume=threading.Event()))
    async with screen() as app:
        await app.send("go")
        await app.sees("Thinking aloud", "Esc stops")
        await app.send("and this")
        await app.sees("queued · and this")
        await app.press(key)
        await app.sees("Interrupted.")
        assert app.app.prompt.text == "and this"


async def test_up_takes_back_what_is_queued(screen, model):
    model.script(say("Thinking aloud " * 5, break_after=3, resume=(go_on := threading.Event())))
    async with screen() as app:
        await app.send("go")
        await app.sees("Thinking aloud")
        await app.send("a typo")
        await app.sees("queued · a typo")
        await app.press("up")
        await app.loses("queued")
        go_on.set()
        await app.loses("Esc stops")
        assert (app.app.prompt.text, len(model.requests)) == ("a typo", 1)


async def test_opened_cards_tell_the_whole_story_once(screen, model):
    model.script(
        say(use("task", prompt="look"), use("run", command="true first\ntrue " + "long " * 50 + "LAST")),
        say(use("find", glob="*")),
        say("The report."),
        say("Done."),
    )
    async with screen(size=(90, 40)) as app:
        await app.send("go")
        await app.sees("Done.")
        await app.press("tab", "enter")
        await app.sees("LAST")
        await app.click("✓ task")
        await app.sees("✓ find")
        assert app.text.count("The report.") == 1
        await app.press(*"hello")
        assert app.app.prompt.text == "hello"


async def test_resumed_cards_stand_in_the_order_of_the_calls(screen):
    calls = use("read", path="slow"), use("read", path="quick")
    outcomes = [
        Outcome(
            ToolStarted(call["id"], "read", {}, call["input"]["path"]), ToolFinished(call["id"], "", False)
        )
        for call in reversed(calls)
    ]
    async with screen() as app:
        app.app.feed.restore([Said(calls), *outcomes])
        await app.sees("slow", "quick")
        assert app.text.index("slow") < app.text.index("quick")


async def test_ctrl_c_clears_the_prompt_and_then_says_how_to_quit(screen):
    async with screen() as app:
        await app.press(*"draft", "ctrl+c")
        assert app.app.prompt.text == ""
        await app.press("ctrl+c")
        await app.sees("Ctrl+Q to quit")


async def test_a_retry_counts_down(screen, model):
    model.script(Scripted(status=429, headers={"retry-after": "30"}))
    async with screen() as app:
        await app.send("go")
        await app.sees("Rate limited: retrying in 2")


async def test_new_lines_paste_and_history(screen, model):
    model.otherwise = say("Ok.")
    log = "\n".join(f"line {number}" for number in range(100))
    async with screen() as app:
        await app.press("a", "ctrl+j", "b", "shift+enter")
        app.app.post_message(input_events.Paste(log))
        await app.sees("[paste #1: 100 lines]")
        await app.press("enter")
        await app.sees("Ok.")
        assert last_prompt(model) == [f"a\nb\n{log}"]
        await app.press("up")
        assert app.app.prompt.full_text == f"a\nb\n{log}"


async def test_a_completed_file_is_attached(screen, model, project):
    (project / "src").mkdir()
    (project / "src/my cart.py").write_text("total = 3\n")
    model.otherwise = say("Ok.")
    async with screen() as app:
        await app.press(*"see @mcrt")
        await app.sees("src/my cart.py")
        await app.press("tab", "enter")
        await app.sees("Ok.")
    assert last_prompt(model)[0] == 'see @"src/my cart.py"' and "total = 3" in last_prompt(model)[1]


async def test_text_can_be_selected_and_copied(screen, model):
    model.script(say("copy these words"))
    async with screen() as app:
        await app.send("go")
        await app.sees("copy these words")
        y = next(y for y, line in enumerate(app.text.split("\n")) if "copy these" in line)
        await app.pilot.mouse_down(offset=(7, y))
        await app.pilot.hover(offset=(11, y))
        await app.pilot.mouse_up(offset=(11, y))
        await app.press("ctrl+c")
        assert app.app.clipboard == "these"


async def test_without_a_key_it_says_how_to_set_one_and_keeps_the_text(screen, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    async with screen() as app:
        await app.sees("No API key is set")
        await app.send("hello")
        await until(lambda: app.text.count("No API key") == 2)
        assert app.app.prompt.text == "hello"


class TestRequests:
    @pytest.fixture(autouse=True)
    def asking(self, bench, model):
        bench.change_setting("approval", "ask", save=False)
        model.script(say(use("write", path="a.txt", content="hello\n")))
        model.otherwise = say("Finished.")

    async def listening(self, app):
        await until(lambda: isinstance(app.app.focused, request.Request))
        await asyncio.sleep(request.IGNORE_KEYS_SECONDS)

    async def test_y_allows_what_the_diff_shows(self, screen, project):
        async with screen() as app:
            await app.send("go")
            await app.sees("Allow write a.txt?", "hello")
            await self.listening(app)
            await app.press("y")
            await app.sees("Finished.")
            assert app.app.focused is app.app.prompt and (project / "a.txt").exists()

    async def test_a_refusal_can_carry_a_reason(self, screen, model):
        async with screen() as app:
            await app.send("go")
            await self.listening(app)
            await app.press("r", *"not yet", "enter")
            await app.sees("Finished.")
        assert "They said: not yet" in results(model.requests[1])[0]

    async def test_the_rule_can_be_edited_and_esc_leaves_its_field(self, screen, model, project):
        model.steps = [say(use("run", command="touch a")), say(use("run", command="touch b"))]
        async with screen() as app:
            await app.send("go")
            await self.listening(app)
            await app.press("r")
            await app.sees("Esc goes back")
            await app.press("escape")
            await app.sees("⏎ answer")
            await app.press("e")
            await app.sees("Bash(touch")
            await app.press("ctrl+u")
            await app.loses("Bash(touch")
            await app.send("Bash(touch *)")
            await app.sees("always: touch *")
            await self.listening(app)
            await app.press("a")
            await app.sees("Finished.")
        assert (project / "b").exists()

    async def test_a_long_request_with_its_reason_fits_a_small_window(self, screen, model, bench):
        bench.change_setting("approval", "plan", save=False)
        model.steps = [say(use("plan", plan="- a step\n" * 50))]
        async with screen(size=(80, 24)) as app:
            await app.send("go")
            await app.sees("[r] no, and say why", "↑↓ scroll")
            await self.listening(app)
            await app.press("r", *"shorter")
            await app.sees("shorter", "[y] yes")

    async def test_typing_never_answers(self, screen, project, monkeypatch):
        monkeypatch.setattr(request, "IGNORE_KEYS_SECONDS", 60)
        async with screen() as app:
            await app.send("go")
            await until(lambda: isinstance(app.app.focused, request.Request))
            await app.press(*"yes any day")
            await until(lambda: app.app.prompt.text == "yes any day")
            await app.sees("F12 to answer")
            assert not (project / "a.txt").exists()

    async def test_it_leaves_a_draft_alone_and_esc_stops_the_turn(self, screen, project):
        async with screen() as app:
            await app.press(*"go", "enter", *"draft")
            await app.sees("Allow write")
            await app.press("y")
            assert app.app.prompt.text == "drafty"
            await app.press("tab")
            assert isinstance(app.app.focused, request.Request)
            await app.press("escape")
            await app.loses("Allow write")
            assert not (project / "a.txt").exists()

    async def test_one_key_leads_there_from_the_terminal_and_from_a_dialog(self, screen, project):
        async with screen() as app:
            await app.press(*"go", "enter", "f3")
            await app.sees("F12 to answer")
            await app.press("f12")
            await self.listening(app)
            await app.loses("F12 to answer")
            await app.press("f1")
            await app.sees("New line")
            await app.press("f12", "enter")
            await app.sees("Finished.")
            assert (project / "a.txt").exists()

    async def test_below_a_pane_in_use_it_shows_no_choice_without_its_diff(self, screen, project):
        async with screen(size=(80, 24)) as app:
            await app.press(*"go", "enter", "f3")
            await app.sees("Allow write a.txt?", "F3 back", "Ask anything", "F12 to answer · ")
            await app.loses("Esc stops")
            assert "[y]" not in app.text and "hello" not in app.text
            await app.click("F12 to answer · ")
            await app.sees("hello", "[y] yes", "Esc stops")
            await app.loses("shell │")
            await app.press("f2")
            await app.sees("@BLYCK@ live")
            await app.press("f3")
            await app.sees("F3 back")
            await app.press("f12")
            await self.listening(app)
            await app.press("y")
            await until((project / "a.txt").exists)
            await app.sees("shell │")

    async def test_a_short_command_is_asked_about_once_and_later_calls_do_not_spin(self, screen, model):
        model.steps = [say(use("run", command="touch a"), use("run", command="touch b\ntouch LAST"))]
        async with screen() as app:
            await app.send("go")
            await app.sees("Allow run touch a?", "○ run touch b")
            assert "│ touch a " not in app.text
            await self.listening(app)
            await app.press("n")
            await app.sees("│ touch LAST ")

    async def test_arrows_choose_in_a_series_whose_clocks_stand_still(self, screen, model, project):
        model.steps = [say(*(use("write", path=name, content="") for name in "abc"))]
        async with screen() as app:
            await app.send("go")
            for place, keys in (
                ("1 of 3", ["enter"]),
                ("2 of 3", ["left", "up", "enter"]),
                ("3 of 3", ["y"]),
            ):
                await app.sees(place)
                await self.listening(app)
                await app.press(*keys)
            await app.sees("Finished.")
            refused = [
                each.finished for each in app.app.session.conversation.entries if type(each) is Outcome
            ][1]
        assert sorted(path.name for path in project.iterdir()) == ["a", "c"]
        assert refused.summary == "refused" and refused.seconds < request.IGNORE_KEYS_SECONDS

    async def test_a_long_plan_fills_the_screen_until_esc_or_typing(self, screen, model, bench):
        bench.change_setting("approval", "plan", save=False)
        model.steps = [say(use("plan", plan="".join(f"- step {number}\n" for number in range(60))))]
        async with screen() as app:
            await app.send("go")
            await app.sees("step 30", "Esc shrink")
            await self.listening(app)
            await app.press("escape")
            await app.sees("v full screen", "Ask anything")
            await app.press("v")
            await app.sees("step 30")
            await app.press(*"hm")
            await app.sees("│ hm", "F12 to answer")

    async def test_it_names_the_subagent_whose_card_names_its_files(self, screen, model, bench):
        bench.change_setting("permissions.allow", ["Agent", "Bash(touch *)"], save=False)
        work = use("run", command="touch b.txt"), use("write", path="a.txt", content="")
        model.steps = [say(use("task", kind="general", prompt="tidy")), say(*work)]
        async with screen() as app:
            await app.send("go")
            await app.sees("subagent “general: tidy”", "Allow write a.txt")
            await self.listening(app)
            await app.press("y")
            await app.sees("changed b.txt, a.txt", "2 files")
            name = app.app.session.conversation.id
            await app.send("/new")
            await app.loses("changed b.txt")
            await app.send(f"/resume {name}")
            await app.sees("changed b.txt, a.txt")
