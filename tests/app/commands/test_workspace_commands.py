"""The commands for roots and undo, on a real session. Only the screen is a stand-in."""

import json
import subprocess

import pytest

from tests.app.conftest import opened
from tests.support.agent import AgentDriver
from tests.support.model import say, use
from tests.support.programs import need, until
from workbench.app.commands import checkpoints, lsp, workspace
from workbench.core.agent.conversation import Conversation
from workbench.core.bench import Bench
from workbench.core.config.locations import state_dir
from workbench.core.errors import WorkbenchError
from workbench.core.events import PromptReturned

COMMANDS = {each.name: each for module in (workspace, checkpoints, lsp) for each in module.COMMANDS}


class Screen:
    def __init__(self, session):
        self.session, self.bench = session, session.bench

    async def type(self, line, *answers):
        """What the command said. It must ask exactly as many questions as there are answers."""
        self.said, self.shown, self.answers = [], None, list(answers)
        name, _, argument = line[1:].partition(" ")
        await COMMANDS[name].run(self, argument)
        assert not self.answers
        return "\n".join(self.said)

    def say(self, text, level="info"):
        self.said.append(text)

    def show(self, title, view):
        self.shown = view

    async def choose(self, title, options):
        answer = self.answers.pop(0)
        return answer and next(option.value for option in options if answer in option.label)


@pytest.fixture
def screen(agent):
    return Screen(agent.session)


@pytest.fixture
def turn(agent, model):
    async def run(prompt, *calls):
        model.script(*(say("Next.", call) for call in calls), say("Done."))
        assert (await agent.ask(prompt)).reason == "done"
        return json.dumps(model.requests[-1])

    return run


def swap(old, new, path="a.txt"):
    return use("replace", path=path, old=old, new=new)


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


async def test_undo_takes_back_one_turn_at_a_time_and_names_the_commands(screen, turn, file, project):
    await turn("first", swap("one", "1"))
    new = use("write", path="new/b.txt", content="b")
    await turn("second", swap("two", "2"), swap("2", "22"), new, use("run", command="touch ran"))
    assert "`touch ran`" in await screen.type("/undo")
    assert file.read_bytes() == b"1\r\ntwo\r\n" and not (project / "new").exists()
    await screen.type("/undo")
    assert file.read_bytes() == b"one\r\ntwo\r\n"
    assert "nothing to undo" in await screen.type("/undo")
    assert "The user undid" in await turn("third")


async def test_undo_brings_back_a_moved_file_with_its_mode(screen, agent, file, project):
    file.chmod(0o751)
    tools = await agent.session.dispatcher()
    header = (await tools.call("read", {"path": "a.txt"})).text.split("\n")[0]
    await tools.call("edit", {"patch": f"{header}\nMV old/a.txt"})
    await screen.type("/undo")
    assert list(project.iterdir()) == [file] and file.stat().st_mode & 0o777 == 0o751


async def test_a_file_changed_since_is_not_overwritten_without_asking(screen, turn, file, project):
    await turn("edit", swap("one", "1"), use("write", path="b.txt", content="b"))
    file.write_text("mine")
    await screen.type("/undo", None)
    assert (project / "b.txt").exists()
    assert "left that way: a.txt" in await screen.type("/undo", "Keep")
    assert file.read_text() == "mine" and not (project / "b.txt").exists()


async def test_an_overwritten_version_is_kept(screen, turn, file):
    await turn("edit", swap("one", "1"))
    file.write_text("mine")
    said = await screen.type("/undo", "Overwrite")
    assert file.read_bytes() == b"one\r\ntwo\r\n"
    with open(said.rpartition("kept as ")[2]) as copy:
        assert copy.read() == "mine"


async def test_a_change_between_two_turns_is_the_users_too(screen, turn, file):
    await turn("first", swap("one", "1"))
    file.write_bytes(file.read_bytes() + b"mine\r\n")
    await turn("second", swap("two", "2"))
    await screen.type("/diff")
    assert [(each.added, each.removed) for each in screen.shown.files] == [(1, 1), (1, 1)]
    await screen.type("/rewind 1", "Cancel")
    assert file.read_bytes() == b"1\r\n2\r\nmine\r\n" and len(screen.session.conversation.prompts()) == 2


async def test_undo_does_not_follow_a_link_put_in_a_files_place(screen, turn, file, project):
    await turn("edit", swap("one", "1"))
    file.symlink_to(file.rename(project / "mine.txt"))
    assert "left that way: a.txt" in await screen.type("/undo")
    assert file.read_bytes() == b"1\r\ntwo\r\n"


async def test_rewind_returns_files_and_conversation(screen, turn, agent, file):
    await turn("alpha", swap("one", "1"))
    await turn("bravo", swap("two", "2"), use("run", command="true"))
    await turn("charlie", swap("2", "22"))
    assert "`true`" in await screen.type("/rewind", "bravo")
    assert file.read_bytes() == b"1\r\ntwo\r\n" and agent.saw(PromptReturned)[-1].text == "bravo"
    request = await turn("delta", swap("two", "II"))
    assert "alpha" in request and "bravo" not in request and "charlie" not in request
    await screen.type("/diff")
    assert screen.shown.files[0].hunks == "@@ -1,2 +1,2 @@\n-one\n-two\n+1\n+II"


async def test_checkpoints_and_roots_survive_a_resume_and_leave_git_alone(screen, turn, file, project):
    subprocess.run([need("git"), "init", "-q"], cwd=project, check=True)
    git_state = {path: path.stat().st_mtime_ns for path in (project / ".git").rglob("*")}
    await screen.type("/add-dir --read-only ..")
    await turn("edit", swap("one", "1"))
    await screen.session.aclose()
    name = screen.session.conversation.id
    with (state_dir("checkpoints", name) / "journal.jsonl").open("a") as journal:
        journal.write('{"type":"wrote","tu')

    bench = Bench(project)
    resumed = AgentDriver(bench, Conversation.resume(name, bench.bus)).session
    await Screen(resumed).type("/undo")
    await resumed.aclose()
    await bench.aclose()

    assert file.read_bytes() == b"one\r\ntwo\r\n" and bench.roots.all == screen.bench.roots.all
    assert git_state == {path: path.stat().st_mtime_ns for path in (project / ".git").rglob("*")}


async def test_damaged_or_newer_checkpoints_are_refused(screen, turn, file):
    await turn("edit", swap("one", "1"))
    screen.bench.writer.checkpoints.keep(b"one\r\ntwo\r\n").write_text("rot")
    with pytest.raises(WorkbenchError, match="damaged"):
        await screen.type("/undo")
    journal = state_dir("checkpoints", screen.session.conversation.id) / "journal.jsonl"
    journal.write_text(journal.read_text().replace('"version":1', '"version":2'))
    with pytest.raises(WorkbenchError, match="newer Workbench"):
        await screen.type("/undo")
    assert file.read_bytes() == b"1\r\ntwo\r\n"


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
        await app.sees("changed 1 file, +1 −1")
        file.write_text("mine")
        await app.send("/undo")
        await app.sees("Keep them as they are")
        await app.press("down", "enter")
        await app.sees("Restored a.txt.")
        assert file.read_bytes() == b"one\r\ntwo\r\n"
        await app.send("/rewind")
        await app.sees("1. number it")
        await app.press("enter")
        await app.sees("Rewound to before")
        assert "All done." not in app.text and app.app.prompt.full_text == "number it"
