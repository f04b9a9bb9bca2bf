import pytest

from tests.support.model import say
from tests.support.programs import need, until
from workbench.core.bench import Bench

BREAK = """printf '%s {"label":"total-ok","level":"assert","vals":{"got":23.49}}\\n' @BLYCK@"""


@pytest.mark.parametrize("key", ["f2", "ctrl+shift+d", "ctrl+shift+D", "ctrl+D", "ctrl+d"])
async def test_every_spelling_toggles_the_probe_panel(screen, key):
    async with screen() as app:
        await app.sees("@BLYCK@ live")
        await app.press(key)
        await app.loses("@BLYCK@ live")
        await app.press(key)
        await app.sees("@BLYCK@ live")


async def test_a_narrow_window_shows_side_panes_on_demand(screen):
    async with screen(size=(80, 24)) as app:
        assert "@BLYCK@ live" not in app.text and "auto-investigate off" in app.text
        await app.press("f3", *"echo $((6*7))", "enter", "f3", "x")
        await app.sees("│42")
        assert app.app.prompt.text == "x"
        await app.pilot.resize_terminal(100, 30)
        await app.sees("@BLYCK@ live")


@pytest.mark.parametrize("size", [(1, 1), (12, 4), (30, 8)])
async def test_a_tiny_window_says_so_and_recovers(screen, model, size):
    model.otherwise = say("# Hello\n\n| a | b |\n|-|-|\n| 1 | 2 |")
    async with screen() as app:
        await app.pilot.resize_terminal(*size)
        await app.press("f2", "f2", "f3", "f3", "f1", "escape")
        if size[0] > 10:
            await app.sees("small")
        await app.pilot.resize_terminal(120, 40)
        await app.send("hi")
        await app.sees("Hello")


async def test_keys_in_the_terminal_are_the_programs(screen):
    async with screen() as app:
        await app.press("f3", *"stty raw -echo; echo ON$?; dd bs=1 count=11 2>&- | od -An -tx1", "enter")
        await app.sees("ON0")
        await app.press(
            "ctrl+c", "ctrl+d", "ctrl+p", "escape", "tab", "shift+tab", "ctrl+right_square_bracket", "f2"
        )
        await app.sees("03 04 10 1b 09 1b 5b 5a 1b 4f 51", "@BLYCK@ live")


async def test_vim_top_and_ctrl_c_work(screen, project):
    need("vim"), need("top")
    async with screen() as app:
        await app.press("f3", *"vim -u NONE note.txt", "enter")
        await app.sees("│~")
        await app.press(*"i漢字 ok", "escape", *":wq", "enter")
        await until(lambda: (project / "note.txt").exists() and app.app.terminal.pane.runs.at_prompt)
        await app.send("top")
        await app.sees("PID")
        await app.press("ctrl+c")
        await until(lambda: app.app.terminal.pane.runs.at_prompt)
    assert (project / "note.txt").read_text() == "漢字 ok\n"


async def test_panes_resize_and_maximise_and_the_program_is_told(screen):
    async with screen() as app:
        terminal, before = app.app.terminal, app.app.terminal.size.width
        await app.press("alt+shift+left")
        await until(lambda: terminal.size.width > before)
        edge = terminal.region.x
        await app.pilot.mouse_down(offset=(edge, 25))
        await app.pilot.hover(offset=(edge + 10, 25))
        await app.pilot.mouse_up(offset=(edge + 10, 25))
        await until(lambda: abs(terminal.region.x - edge - 10) <= 1)
        await app.press("f7")
        await app.loses("@BLYCK@ live")
        await app.send("stty size")
        await app.sees("37 118")
        await app.press("f3")
        await app.sees("@BLYCK@ live", "Ask anything")


async def test_a_bang_command_runs_in_the_shell_and_a_busy_shell_gets_a_neighbour(screen, bench):
    async with screen() as app:
        await app.send("!echo $((6*7)); sleep 100")
        await app.sees("│42")
        await app.send("!echo $((6*8))")
        await app.sees("│48")
        assert len(bench.panes.all) == 2 and app.app.focused is app.app.prompt


async def test_a_broken_assertion_in_the_shell_calls_the_agent_once_f8_is_on(screen, model, project):
    model.script(say("I see the total."))
    async with screen() as app:
        await app.press("f3", *BREAK, "enter")
        await app.sees("got=23.49", "auto-investigate is off")
        await app.press("f8", "up", "enter")
        await app.sees("auto-investigate on", "automatic ·", "I see the total.")
    assert "23.49" in model.requests[0]["messages"][0]["content"][-1]["text"]
    assert Bench(project).settings.probes.auto_investigate


async def test_one_key_hands_an_event_to_the_chat(screen, model):
    model.script(say("Seen."))
    async with screen() as app:
        await app.send(f"!{BREAK}")
        await app.click("got=23.49")
        await app.press("a")
        await app.sees("[probe event 1]")
        await app.send("why?")
        await app.sees("Seen.")
    assert "23.49" in model.requests[0]["messages"][0]["content"][-1]["text"]


async def test_keys_can_be_rebound(screen, bench):
    async with screen() as app:
        bench.change_setting("keys.toggle_investigate", "f2")
        await app.press("f2")
        await app.sees("auto-investigate on", "@BLYCK@ live")


async def test_tab_reaches_the_chat_and_never_lands_in_the_terminal(screen):
    async with screen() as app:
        await app.press("tab")
        await app.sees("⏎ show")
        await app.press("tab")
        await app.sees("y copy")
        await app.press("tab", "x")
        await until(lambda: app.app.prompt.text == "x")


@pytest.mark.parametrize("used", [False, True])
async def test_a_terminal_shown_for_a_slow_command_goes_again_unless_it_was_used(screen, project, used):
    async with screen(size=(80, 24)) as app:
        await app.send("!until test -e stop; do sleep 0.1; done")
        await app.sees("shell: until")
        if used:
            await app.press("f3")
            await app.sees("F3 back")
            await app.press("f3")
        (project / "stop").touch()
        await app.sees("exit 0")
        assert app.app.terminal.display == used


@pytest.mark.parametrize(
    ("word", "first"),
    [("break", "Set or remove a breakpoint"), ("probe", "Probe the name"), ("record", "Record a")],
)
async def test_the_palette_leads_with_the_instrument_that_was_typed(screen, word, first):
    async with screen() as app:
        await app.press("ctrl+p", *word)
        await app.loses("Keys and commands")
        await until(lambda: first in app.text.split("\n")[5])


async def test_hints_name_the_keys_as_they_are_bound(screen, bench):
    for name, key in (("focus_terminal", "ctrl+b"), ("help", "f11"), ("focus_editor", "")):
        bench.change_setting(f"keys.{name}", key)
    async with screen() as app:
        await app.press("ctrl+b")
        await app.sees("Ctrl+B  your shell", "Ctrl+B back to the prompt", "F11 help")
        assert not any(key in app.text for key in ("F1 ", "F3", "F4", "the editor"))
