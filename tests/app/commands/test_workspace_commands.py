"""The commands for roots and undo, on a real session. Only the screen is a stand-in."""

import pytest

from tests.app.conftest import opened
from tests.app.review.test_undo import swap
from tests.support.commands import Screen
from tests.support.model import say, use
from tests.support.programs import until
from workbench.app.commands import checkpoints, workspace
from workbench.app.commands.tools import lsp
from workbench.core.errors import WorkbenchError

COMMANDS = {each.name: each for module in (workspace, checkpoints, lsp) for each in module.COMMANDS}


@pytest.fixture
def screen(agent):
    return Screen(agent.session)


@pytest.fixture
def file(project):
    (project / "a.txt").write_bytes(b"one\r\ntwo\r\n")
    return project / "a.txt"


async def test_an_added_root_reaches_the_system_prompt_until_it_is_removed(screen, turn, project):
    (data := project.parent / "my data").mkdir()
    (data / "AGENTS.md").write_text("Weights are in stones.")
    assert "stones" not in await turn("before")
    await screen.type("/add-dir --read-only '../my data'")
    await screen.type("/dirs")
    assert screen.shown.rows == ((str(project), "working directory"), (str(data), "read-only"))
    assert "stones" in await turn("during")
    await screen.type("/remove-dir ../my data")
    assert "stones" not in await turn("after")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("/add-dir nowhere", "does not exist"),
        ("/add-dir a.txt", "is a file"),
        ("/add-dir --read-only", "Name a folder"),
        ("/remove-dir .", "Use /move"),
        ("/remove-dir ..", "not one of"),
        ("/move a.txt", "is a file"),
        ("/rewind", "no prompt"),
    ],
)
async def test_a_refused_command_changes_nothing(screen, file, project, line, cause):
    with pytest.raises(WorkbenchError, match=cause):
        await screen.type(line)
    assert screen.bench.roots.paths == [project]


async def test_add_dir_completes_folders_alone(screen, project, file):
    for name in ("api/v1", "assets", ".hidden"):
        (project / name).mkdir(parents=True)
    complete = COMMANDS["add-dir"].complete
    assert complete(screen, "") == complete(screen, "a") == ["api/", "assets/"]
    assert complete(screen, "--read-only api/") == ["--read-only api/v1/"]
    assert complete(screen, "nowhere/") == []


async def test_move_changes_where_relative_paths_start(screen, turn, project):
    (other := project.parent / "other").mkdir()
    await screen.type("/move ../other")
    await turn("write", use("write", path="a.txt", content="x"))
    assert (other / "a.txt").exists() and screen.bench.roots.paths == [other]


async def test_lsp_shows_states_and_install_commands(screen, project):
    (project / "a.py").touch()
    (project / "a.nim").touch()
    await screen.type("/lsp")
    assert screen.shown.rows == (
        ("ty", ".", "ready", "starts on first use"),
        ("nimlangserver", ".", "missing", "nimble install nimlangserver"),
    )


async def test_the_commands_work_on_the_real_screen(bench, model, file, project):
    (project / "data").mkdir()
    async with opened(bench) as app:
        await app.send("/add-dir --read-only data/")
        await app.sees("read-only.")
        await app.send("/dirs")
        await app.sees("working directory")
        model.script(say("Editing.", swap("one", "1")), say("All done."))
        await app.send("number it")
        await app.sees("All done.")
        await until(lambda: not app.app.session.busy)
        await app.send("/diff")
        await app.sees("changed 1 file", "+1 −1")
        await app.press("escape")
        file.write_text("mine")
        await app.send("/undo")
        await app.sees("something else has changed it")
        await app.press("space", "enter")
        await app.sees("Restored a.txt.")
        assert file.read_bytes() == b"one\r\ntwo\r\n"
        await app.send("/rewind")
        await app.sees("1. number it")
        await app.press("enter")
        await app.sees("Rewind to before “number it”?")
        await app.press("enter")
        await app.sees("Rewound to before")
        assert "All done." not in app.text and app.app.prompt.full_text == "number it"
