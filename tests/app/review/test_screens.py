import json

import pytest

from tests.support.files import commit_all, fill
from tests.support.model import say, use
from tests.support.programs import until

LINES = [f"value_{number} = {number}\n" for number in range(1, 31)]


@pytest.fixture
async def app(screen, model, project):
    """After one turn that changed two places of a.py, and made b.txt."""
    fill(project, {"a.py": "".join(LINES)})
    commit_all(project)
    command = "sed -i.bak -e 's/= 2$/= 222/' -e 's/= 25$/= 555/' a.py; rm a.py.bak; echo new > b.txt"
    model.script(say(use("run", command=command)), say("All done."))
    return screen


async def change(app):
    await app.send("change it")
    await app.sees("2 files +3 −2", "2 changed")


async def test_a_hunk_or_a_file_is_taken_back_and_brought_back(app, project):
    async with app() as app:
        await change(app)
        await app.send("/diff")
        await app.sees("changed 2 files", "value_25 = 555", "Changed during `sed")
        await app.press("right", "u")
        await app.sees("Took back the change at a.py:25")
        assert (project / "a.py").read_text() == "".join(LINES).replace("= 2\n", "= 222\n")
        await app.press("down", "U")
        await app.sees("changed 1 file ")
        assert not (project / "b.txt").exists()
        await app.press("r")
        await app.sees("Brought back b.txt")
        await app.press("escape")
        await app.send("/undo")
        await app.sees("Undo “change it”?", "1 restored, 1 deleted")
        await app.press("space")
        await app.sees("1 restored, 1 kept")
        await app.press("enter")
        await app.sees("Restored a.py.")
        assert (project / "a.py").read_text() == "".join(LINES) and (project / "b.txt").exists()


async def test_a_hunk_opens_in_the_editor_or_goes_to_the_agent_with_a_remark(app, model):
    async with app(size=(80, 24)) as app:
        await change(app)
        await app.send("/diff turn")
        await app.sees("“change it” changed 2 files")
        await app.press("right", "c")
        await app.sees("Tell the agent about a.py:25")
        model.script(say("Because."))
        await app.press(*"why", "enter")
        await app.sees("Because.")
        request = json.dumps(model.requests[-1]["messages"][-1])
        assert "On a.py:25: why" in request and "+value_25 = 555" in request and "222" not in request
        await app.send("/diff")
        await app.sees("changed 2 files")
        await app.press("right", "e")
        await until(
            lambda: app.app.editing.current and app.app.editing.current.text.cursor_location == (24, 0)
        )


async def test_a_hunk_and_a_file_are_chosen_by_clicks(app, project):
    async with app() as app:
        await change(app)
        await app.send("/diff")
        await app.click("value_25 = 555")
        await app.click("u undo hunk")
        await app.sees("Took back the change at a.py:25")
        await app.click("A b.txt")
        await app.sees("1 + new")
        await app.press("tab")
        await app.sees("Tab: whole conversation")


async def test_a_moved_file_shows_its_own_edits_and_goes_back_as_one(screen, model, project):
    fill(project, {"a.py": "".join(LINES)})
    command = "sed -e 's/= 2$/= 222/' -e 's/= 25$/= 555/' a.py > 0.py; rm a.py"
    model.script(say(use("run", command=command)), say("All done."))
    async with screen() as app:
        await app.send("move it")
        await app.sees("2 changed")
        await app.send("/diff")
        await app.sees("R 0.py", "+2 −2", "Moved from a.py")
        await app.press("u")
        await app.sees("Took back the change at 0.py:2")
        assert (project / "0.py").read_text() == "".join(LINES).replace("= 25\n", "= 555\n")
        await app.press("U")
        await app.sees("Took back the move of a.py to 0.py")
        assert (project / "a.py").read_text() == "".join(LINES) and not (project / "0.py").exists()


async def test_what_the_persons_own_command_may_have_made_is_kept(screen, model, project):
    waiting = "touch up; until [ -e mine ]; do sleep 0.05; done"
    model.script(say(use("run", command=waiting)), say("All done."))
    async with screen() as app:
        await app.send("wait")
        await until((project / "up").exists)
        await app.send("!sleep 0.2; touch mine")
        await app.sees("All done.", "2 changed")
        await app.send("/undo")
        await app.sees("2 kept", "your own `sleep")
