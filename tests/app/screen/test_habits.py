import json

import pytest
from PIL import Image
from textual import events

from tests.support.model import say, use
from tests.support.programs import WORKBENCH, until
from tests.support.window import Window
from workbench.app.cli.launch import parse_flags
from workbench.app.prompt.dropped import pasted


def test_a_prompt_as_an_argument_and_new_lines_as_terminals_send_them(project, model):
    model.script(say("First."), say("Second."))
    with Window([WORKBENCH, "fix the bug"], project) as window:
        window.sees("First.")
        window.send("a\x1b\rb\\\rc\r")
        window.sees("Second.")
    assert [each["messages"][-1]["content"][0]["text"] for each in model.requests] == [
        "fix the bug",
        "a\nb\nc",
    ]


@pytest.mark.parametrize(
    ("argv", "folder", "opening", "prompt"),
    [
        (["word"], "word", "", None),
        (["my folder"], "my folder", "", None),
        (["my folder", "--trust", "go"], "my folder", "go", None),
        (["fix it", "my folder"], "my folder", "fix it", None),
        (["-p", "--approval", "all", "fix it"], ".", "fix it", "fix it"),
        (["-p", "--trust", "go"], ".", "go", "go"),
        (["-p", "--trust", "my folder"], "my folder", "", ""),
        (["-p", "go", "my folder"], "my folder", "", "go"),
    ],
)
def test_a_folder_is_told_from_a_prompt(project, monkeypatch, argv, folder, opening, prompt):
    (project / "my folder").mkdir()
    monkeypatch.chdir(project)
    flags = parse_flags(argv)
    assert (flags.dir, flags.opening, flags.prompt) == (folder, opening, prompt)


async def test_a_shell_command_gets_a_card_and_reaches_the_model_masked(screen, model, project):
    (project / ".env").write_text("DB_PASSWORD=hunter2hunter2\n")
    model.script(say("Ok."))
    async with screen(size=(90, 30)) as app:
        await app.send("!echo $((6*7)); cat .env")
        await app.sees("✓ ! echo", "│ 42", "exit 0")
        assert model.requests == []
        await app.send("why?")
        await app.sees("Ok.")
        app.app.feed.restore(app.app.session.conversation.entries)
        await app.sees("│ 42")
    sent = json.dumps(model.requests[0]["messages"])
    assert "42\\nDB_PASSWORD=[masked" in sent and "hunter2" not in sent


async def test_a_running_shell_command_shows_only_its_own_output(screen, model):
    async with screen(size=(200, 50)) as app:
        await app.send("!echo $((6*7))")
        await app.sees("│ 42", "exit 0")
        await app.send("!echo $((7*7)); sleep 60")
        await app.sees("│ 49")
        assert app.text.count("│ 42") == 1


LISTEN = "python3 -c 'import select; select.select([0], [], [])'"


async def test_a_shell_command_that_only_listens_leaves_the_prompt_its_keys(screen, model):
    async with screen() as app:
        await app.send(f"!echo Watching; {LISTEN}")
        await app.sees("To type to it, press F3.")
        assert app.app.focused is app.app.prompt


@pytest.mark.parametrize("asking", ["read -sp Word: w", "w=$(head -1)", f"printf Word:; {LISTEN}; read w"])
async def test_a_shell_command_that_asks_gets_the_keys_and_gives_them_back(screen, model, asking):
    async with screen() as app:
        await app.send(f"!{asking}; echo got ${{#w}}")
        await until(lambda: app.app.terminal.has_focus)
        await app.press(*"abcde", "enter")
        await app.sees("got 5", "exit 0")
        await until(lambda: app.app.focused is app.app.prompt)
    assert model.requests == []


async def test_ctrl_c_interrupts_a_shell_command(screen, model):
    async with screen() as app:
        await app.send("!sh -c 'echo $((6*7)); exec sleep 100'")
        await app.sees("│ 42")
        await app.press("ctrl+c")
        await app.sees("exit 130")


async def test_running_tabs_that_do_not_fit_are_counted(screen, model, bench, project):
    async with screen(size=(120, 40)) as app:
        for number in range(4):
            await bench.panes.run(f"sleep 10{number} # and a long remark", project)
        await app.sees(" more │ +")


async def test_init_copy_and_the_history(screen, model, project):
    model.script(say(use("write", path="AGENTS.md", content="# Shop\n")), say("**Written.**"))
    async with screen() as app:
        await app.send("/init briefly")
        await app.sees("Written.")
        await app.send("/copy")
        await until(lambda: app.app.clipboard == "**Written.**")
        await app.press("ctrl+r")
        await app.sees("Earlier prompts")
        await app.send("brief")
        await until(lambda: app.app.prompt.text == "/init briefly")
    assert "Invent nothing" in json.dumps(model.requests[0]["messages"]) and (project / "AGENTS.md").exists()


@pytest.fixture
def picture(tmp_path):
    Image.new("RGB", (4, 4)).save(path := tmp_path / "my shot.png")
    return str(path)


def test_each_way_that_terminals_write_a_dropped_path(picture):
    escaped, address = picture.replace(" ", "\\ "), "file://" + picture.replace(" ", "%20")
    for text in (picture, f"'{picture}' ", escaped, f"{address}\n"):
        assert pasted(text) == f'@"{picture}" '
    for text in (f"{escaped}x.png", f"saved {escaped}\nmore"):
        assert pasted(text) == text


async def test_a_pasted_or_typed_image_path_is_attached(screen, model, picture):
    model.script(say("One."), say("Two."))
    async with screen() as app:
        app.app.post_message(events.Paste(picture))
        await app.send("what is it?")
        await app.sees("One.")
        await app.send(f"and '{picture}'")
        await app.sees("Two.")
    assert [each["messages"][-1]["content"][-1]["type"] for each in model.requests] == ["image", "image"]


async def test_an_unsent_prompt_is_in_the_history_after_quitting(screen):
    async with screen() as app:
        await app.press(*"draft", "ctrl+q")
    async with screen() as app:
        await app.press("up")
        assert app.app.prompt.text == "draft"
