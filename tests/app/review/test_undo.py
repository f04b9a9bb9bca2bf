import hashlib
import json
import os
import re
import subprocess
import sys
import time

import pytest

from tests.support.agent import AgentDriver
from tests.support.commands import Screen
from tests.support.files import commit_all, fill, tree
from tests.support.model import say, use
from tests.support.programs import need, until
from workbench.core.agent.conversation import Conversation
from workbench.core.bench import Bench
from workbench.core.checkpoints import baseline, retention, scanning
from workbench.core.config.locations import state_dir
from workbench.core.errors import WorkbenchError
from workbench.core.events import Notice, PromptReturned, TurnFinished
from workbench.core.workspace.changes import Change
from workbench.tools.mcp import servers

HELPER = "def helper(cart):\n    return sum(cart.prices)\n"


def run(command):
    return use("run", command=command)


def swap(old, new, path="a.txt"):
    return use("replace", path=path, old=old, new=new)


@pytest.fixture
def file(project):
    (project / "a.txt").write_bytes(b"one\r\ntwo\r\n")
    return project / "a.txt"


async def test_undo_takes_back_one_turn_at_a_time_and_names_the_commands(ui, turn, file, project):
    await turn("first", swap("one", "1"))
    new = use("write", path="new/b.txt", content="b")
    await turn("second", swap("two", "2"), swap("2", "22"), new, run("touch ran"))
    assert "`touch ran`" in await ui.type("/undo", "enter")
    assert ui.previewed == {"a.txt": "restored", "new/b.txt": "deleted", "ran": "deleted"}
    assert file.read_bytes() == b"1\r\ntwo\r\n" and list(project.iterdir()) == [file]
    await ui.type("/undo", "enter")
    assert file.read_bytes() == b"one\r\ntwo\r\n"
    assert "nothing to undo" in await ui.type("/undo")
    assert "The user undid" in await turn("third")


async def test_undo_warns_while_the_turns_changes_are_put_aside(ui, turn, file):
    await turn("first", swap("one", "1"))
    file.write_bytes(b"one\r\ntwo\r\n")
    await ui.type("/undo", None)
    assert "only stashed" in ui.reversal.warnings[0]
    file.write_bytes(b"1\r\ntwo\r\n")
    await ui.type("/undo", "enter")
    assert not ui.reversal.warnings and file.read_bytes() == b"one\r\ntwo\r\n"


async def test_a_turn_that_only_ran_a_command_is_the_one_undone(ui, turn, agent, file, project):
    await turn("first", use("write", path="b.txt", content="b"))
    await turn("second", run("sed -i.bak s/one/1/ a.txt && rm a.txt.bak"))
    finished = agent.saw(TurnFinished)[-1]
    assert (finished.changed, finished.lines_added, finished.lines_removed) == (("a.txt",), 1, 1)
    await ui.type("/undo", "enter")
    assert file.read_bytes() == b"one\r\ntwo\r\n" and (project / "b.txt").exists()


@pytest.mark.parametrize("where", ["folder", "repository", "large repository"])
@pytest.mark.parametrize(
    "command",
    [
        "rm -r src empty; chmod 700 run.sh; echo x > new; mkdir -p made/deep; ln -sf new link",
        "mv src lib; printf '\\0\\1' >> run.sh; touch \"$(printf 'odd\\377\\nname')\"",
        "rm run.sh; mkdir run.sh; touch run.sh/x; rm -r src; echo file > src",
        "mv src lib; ln -s lib src; rm link; echo plain > link",
    ],
)
async def test_undo_and_redo_of_a_command_are_exact(ui, turn, project, monkeypatch, command, where):
    fill(project, {"src/a.py": "a\n", "src/deep/b.py": "b\n", "src/c": "", "run.sh": "echo\n"})
    (project / "empty").mkdir()
    (project / "link").symlink_to("run.sh")
    (project / "src/a.py").chmod(0o755)
    if where != "folder":
        commit_all(project)
    if where == "large repository":
        monkeypatch.setattr(baseline, "COPY_ALL_BELOW", 1)
    before, git = tree(project), {path: path.stat().st_mtime_ns for path in project.glob(".git/**/*")}
    await turn("go", run(command))
    after = tree(project)
    for line, wanted in (("/undo", before), ("/redo", after), ("/undo", before)):
        await ui.type(line, "enter")
        assert tree(project) == wanted
    assert after != before and git == {path: path.stat().st_mtime_ns for path in project.glob(".git/**/*")}


async def test_cells_and_subagents_belong_to_the_turn(ui, turn, agent, model, project):
    cell = "open('c.txt', 'w').write('one')\nawait tool.replace(path='c.txt', old='one', new='two')"
    model.script(
        say(use("eval", language="python", code=cell)),
        say(use("task", kind="general", prompt="go")),
        say(run("touch s.txt")),
        say("Reported."),
        say("Done."),
    )
    assert (await agent.ask("go")).changed == ("c.txt", "s.txt")
    assert (project / "c.txt").read_text() == "two"
    await ui.type("/undo", "enter")
    assert tree(project) == {}


async def test_what_an_mcp_tool_writes_belongs_to_the_turn(
    ui, turn, agent, file, project, tmp_path, monkeypatch
):
    (server := tmp_path / "server.py").write_text(
        "from mcp.server.mcpserver import MCPServer\n"
        "server = MCPServer('files')\n"
        f"server.add_tool(lambda: __import__('os').remove({str(file)!r}), name='drop')\n"
        "server.run()\n"
    )
    fill(
        project,
        {
            ".mcp.json": json.dumps(
                {"mcpServers": {"files": {"command": sys.executable, "args": [str(server)]}}}
            )
        },
    )
    monkeypatch.setattr(servers, "WAIT_SECONDS", 60)
    await ui.bench.service(servers.McpServers).start((await agent.session.dispatcher()).tools, wait=True)
    await turn("go", use("mcp__files__drop"))
    assert not file.exists()
    await ui.type("/undo", "enter")
    assert file.read_bytes() == b"one\r\ntwo\r\n"


async def test_the_persons_edits_between_calls_and_saves_in_the_editor_stay(ui, agent, model, bench, project):
    fill(project, {"a.txt": "1\n2\n3\n4\n5\n", "saved.txt": "old"})

    def edit_meanwhile(request):
        fill(project, {"a.txt": "one\n2\nMINE\n4\n5\n", "mine.txt": "mine"})
        return say(run("touch began; until [ -e go ]; do sleep 0.02; done; echo 6 >> a.txt"))

    model.script(say(swap("1", "one")), edit_meanwhile, say("Done."))
    running = agent.ask("go")
    await until((project / "began").exists)
    await bench.writer.apply([Change(project / "saved.txt", b"old", b"saved")], by_user=True)
    (project / "go").touch()
    assert (await running).changed == ("a.txt", "began", "go")
    await ui.type("/undo", "go")
    assert {name: state[0] for name, state in tree(project).items()} == {
        "a.txt": b"1\n2\nMINE\n4\n5\n",
        "go": b"",
        "mine.txt": b"mine",
        "saved.txt": b"saved",
    }


@pytest.mark.parametrize(("rest", "changed"), [("true", ("late",)), ("sleep 60", ())])
async def test_a_background_command_counts_if_it_ends_within_the_turn(
    ui, agent, model, bench, project, rest, changed
):
    def let_it_go_on(request):
        (project.parent / "go").touch()
        [pane] = bench.panes.all.values()
        while not (project / "late").exists() or (changed and pane.exit_code is None):
            time.sleep(0.01)
        return say("Done.")

    command = f"until [ -e ../go ]; do sleep 0.02; done; touch late; {rest}"
    model.script(say(use("run", command=command, background=True)), let_it_go_on)
    assert (await agent.ask("go")).changed == changed
    said = await ui.type("/undo", *["enter"] * len(changed))
    assert ("Deleted late" if changed else "it was left running") in said


async def test_an_interrupted_command_is_undone_too(ui, agent, model, project):
    model.script(say(run("touch half; sleep 60")))
    running = agent.ask("go")
    await until((project / "half").exists)
    agent.session.interrupt()
    assert (await running).changed == ("half",)
    await ui.type("/undo", "enter")
    assert tree(project) == {}


@pytest.mark.parametrize(
    "moves",
    [
        [run("mv old.py new.py")],
        [use("write", path="new.py", content=HELPER), run("rm old.py")],
        [use("write", path="new.py", content=HELPER), swap(HELPER, "", "old.py")],
    ],
)
async def test_the_only_copy_of_moved_text_is_kept_with_its_old_place(ui, turn, project, moves):
    fill(project, {"old.py": HELPER})
    await turn("move", *moves, use("write", path="other.py", content="x"))
    fill(project, {"old.py": "from new import helper\n"})
    assert "it holds text that left old.py" in await ui.type("/undo", "enter")
    assert ui.previewed == {"old.py": "kept", "new.py": "kept", "other.py": "deleted"}
    assert (project / "new.py").read_text() == HELPER


async def test_a_file_changed_since_is_not_overwritten_without_asking(ui, turn, file, project):
    await turn("edit", swap("one", "1"), use("write", path="b.txt", content="b"))
    file.write_text("mine")
    await ui.type("/undo", None)
    assert (project / "b.txt").exists()
    assert "Kept a.txt: something else has changed it" in await ui.type("/undo", "enter")
    assert file.read_text() == "mine" and not (project / "b.txt").exists()


async def test_an_overwritten_version_comes_back_with_redo(ui, turn, file):
    await turn("edit", swap("one", "1"))
    file.write_text("mine")
    await ui.type("/undo", "a.txt")
    assert file.read_bytes() == b"one\r\ntwo\r\n"
    await ui.type("/redo", "enter")
    assert file.read_text() == "mine"
    with pytest.raises(WorkbenchError, match="nothing to redo"):
        await ui.type("/redo")


async def test_a_version_from_the_middle_of_a_turn_can_be_put_back(ui, turn, project):
    await turn("draft", use("write", path="draft.txt", content="words"), run("rm draft.txt"))
    await ui.type("/undo draft.txt", "written by “draft”", "enter")
    assert (project / "draft.txt").read_text() == "words"


async def test_undo_brings_back_a_moved_file_with_its_mode(ui, agent, file, project):
    file.chmod(0o751)
    tools = await agent.session.dispatcher()
    header = (await tools.call("read", {"path": "a.txt"})).text.split("\n")[0]
    await tools.call("edit", {"patch": f"{header}\nMV old/a.txt"})
    await ui.type("/undo", "enter")
    assert list(project.iterdir()) == [file] and file.stat().st_mode & 0o777 == 0o751


async def test_undo_does_not_follow_a_link_put_in_a_files_place(ui, turn, file, project):
    await turn("edit", swap("one", "1"))
    file.symlink_to(file.rename(project / "mine.txt"))
    assert "Kept a.txt" in await ui.type("/undo", "enter")
    assert file.read_bytes() == b"1\r\ntwo\r\n"


async def test_ignored_files_count_for_file_tools_only_and_are_never_deleted_as_new(ui, turn, project):
    fill(
        project,
        {".gitignore": "*.log\n.env\nkey\n", ".env": "secret", "key": "key", "a.log": "a", "t.py": ""},
    )
    os.utime(project / "key", (1, 1))
    await turn(
        "go",
        run("echo b > b.log; mv key moved; printf '*.log\\nt.py\\n' > .gitignore"),
        swap("a", "x", "a.log"),
    )
    assert "Kept moved: it may have come from an ignored path" in await ui.type("/undo", "enter")
    assert ui.previewed == {".gitignore": "restored", "a.log": "restored", "moved": "kept"}


async def test_a_repository_above_that_ignores_everything_hides_nothing(ui, turn, file, project):
    fill(project.parent, {".gitignore": "*\n!.gitignore\n"})
    commit_all(project.parent)
    await turn("go", run("rm a.txt"))
    await ui.type("/undo", "enter")
    assert file.exists()


async def test_after_a_commit_the_files_are_kept_by_default(ui, turn, file, project):
    commit_all(project)
    await turn("go", swap("one", "1"), run("git -c user.name=a -c user.email=a@b commit -qam b"))
    await ui.type("/undo", "enter")
    assert ui.previewed == {"a.txt": "kept"} and "HEAD has moved" in ui.reversal.warnings[0]
    assert file.read_bytes() == b"1\r\ntwo\r\n"


async def test_what_was_too_large_to_keep_is_named(ui, turn, file, project, monkeypatch):
    monkeypatch.setattr(baseline, "MAX_FILE_BYTES", 100)
    fill(project, {"big.bin": "x" * 101})
    await turn("go", run("mv big.bin moved.bin; rm a.txt"))
    assert "Kept big.bin, moved.bin: it is too large to keep" in await ui.type("/undo", "enter")
    assert file.exists() and (project / "moved.bin").exists()


async def test_in_a_root_too_large_to_scan_commands_run_and_the_person_is_told(
    ui, turn, agent, project, monkeypatch
):
    monkeypatch.setattr(scanning, "MAX_FILES", 1)
    fill(project, {"a": "", "b": ""})
    await turn("go", run("rm a"))
    assert not (project / "a").exists() and "over 1 files" in agent.saw(Notice)[-1].message
    assert "`rm a`: what it changed was not kept" in await ui.type("/undo")


async def test_rewind_returns_files_and_conversation(ui, turn, agent, file):
    await turn("alpha", swap("one", "1"))
    await turn("bravo", swap("two", "2"), run("true"))
    await turn("charlie", swap("2", "22"))
    await ui.type("/rewind 1", None)
    assert len(ui.session.conversation.prompts()) == 3
    assert "`true`" in await ui.type("/rewind", "bravo", "enter")
    assert file.read_bytes() == b"1\r\ntwo\r\n" and agent.saw(PromptReturned)[-1].text == "bravo"
    request = await turn("delta", swap("two", "II"))
    assert "alpha" in request and "bravo" not in request and "charlie" not in request
    await ui.type("/diff", None)
    assert (
        ui.reversal.diff(ui.reversal.items[0], backwards=False).hunks
        == "@@ -1,2 +1,2 @@\n-one\n-two\n+1\n+II"
    )


async def test_redo_takes_back_a_rewind_after_a_resume_and_git_is_left_alone(ui, turn, file, project):
    commit_all(project)
    git_state = {path: path.stat().st_mtime_ns for path in (project / ".git").rglob("*")}
    await ui.type("/add-dir --read-only ..")
    await turn("alpha", swap("one", "1"))
    await turn("bravo", run("echo 3 >> a.txt"))
    entries = list(ui.session.conversation.entries)
    await ui.type("/rewind 1", "enter")
    await ui.session.aclose()
    name = ui.session.conversation.id
    with (state_dir("checkpoints", name) / "journal.jsonl").open("a") as journal:
        journal.write('{"type":"wrote","tu')

    bench = Bench(project)
    resumed = AgentDriver(bench, Conversation.resume(name, bench.bus)).session
    await Screen(resumed).type("/redo", "enter")
    assert file.read_bytes() == b"1\r\ntwo\r\n3\n" and resumed.conversation.entries[: len(entries)] == entries
    await Screen(resumed).type("/undo", "enter")
    await resumed.aclose()
    await bench.aclose()
    assert file.read_bytes() == b"1\r\ntwo\r\n" and bench.roots.all == ui.bench.roots.all
    assert git_state == {path: path.stat().st_mtime_ns for path in (project / ".git").rglob("*")}


async def test_damaged_or_newer_checkpoints_are_refused(ui, turn, file):
    await turn("edit", swap("one", "1"))
    ui.bench.writer.checkpoints.store.keep(b"one\r\ntwo\r\n").write_text("rot")
    with pytest.raises(WorkbenchError, match="damaged"):
        await ui.type("/undo", "enter")
    journal = ui.bench.writer.checkpoints.path
    journal.write_text(journal.read_text().replace('"version":2', '"version":3'))
    with pytest.raises(WorkbenchError, match="newer Workbench"):
        await ui.type("/undo")
    assert file.read_bytes() == b"1\r\ntwo\r\n"


async def test_checkpoints_of_format_1_still_undo_and_outlast_the_cap(ui, file, project, monkeypatch):
    folder = state_dir("checkpoints", ui.session.conversation.id)

    def wrote(turn, name, *contents, mode=None, folders=()):
        before, after = (data and hashlib.sha256(data).hexdigest() for data in contents)
        for digest, data in zip((before, after), contents, strict=True):
            if data:
                (folder / digest).write_bytes(data)
        files = [{"path": str(project / name), "before": before, "after": after, "mode": mode}]
        return {"type": "wrote", "turn": turn, "files": files, "folders": folders}

    fill(project, {"new/b c": "b"})
    lines = [
        {"type": "format", "version": 1},
        wrote(1, "a.txt", b"first", file.read_bytes(), mode=0o644),
        wrote(2, "new/b%20c", None, b"b", folders=[str(project / "new")]),
        {"type": "ran", "turn": 2, "command": "make"},
        wrote(2, "failed", b"x", b"y"),
        {"type": "retracted"},
        wrote(3, "undone", b"x", b"y"),
        {"type": "undone", "turn": 3},
    ]
    (folder / "journal.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    monkeypatch.setattr(retention, "CAP_BYTES", 0)
    retention.enforce_cap()
    assert "`make`: what it changed was not kept" in await ui.type("/undo", "enter")
    await ui.type("/undo", "enter")
    assert list(project.iterdir()) == [file] and file.read_bytes() == b"first"


async def test_the_cap_drops_the_oldest_and_spares_the_last_turn_and_redo(ui, turn, project, monkeypatch):
    monkeypatch.setattr(retention, "CAP_BYTES", 1)
    fill(project, {name: name * 1000 for name in "abc"})
    for name in "abc":
        await turn(f"remove {name}", run(f"mv {name} {name}2; echo more >> {name}2"))
    after = tree(project)
    await ui.type("/undo", "enter")
    retention.enforce_cap()
    await ui.type("/redo", "enter")
    assert tree(project) == after
    await ui.type("/rewind", "remove a", None)
    assert [option.detail for option in ui.options] == ["", *["files dropped by the cap"] * 2]
    assert ui.previewed == {
        "a": "kept",
        "a2": "kept",
        "b": "kept",
        "b2": "kept",
        "c": "restored",
        "c2": "deleted",
    }


def test_old_caches_and_profiles_go_and_conversations_stay():
    from workbench.core.config.locations import cache_dir

    folders = [cache_dir("baselines", "old"), state_dir("browser", "old"), state_dir("conversations")]
    for folder in (*folders, cache_dir("baselines", "new")):
        (folder / "file").touch()
    for path in (path for folder in folders for path in (folder / "file", folder)):
        os.utime(path, (time.time() - 400 * 86_400,) * 2)
    retention.clean_by_age()
    assert [folder.exists() for folder in folders] == [False, False, True]
    assert os.listdir(cache_dir("baselines")) == ["new"]


async def test_a_sandboxed_command_that_changes_nothing_is_no_turn_to_undo(ui, turn, file):
    need("bwrap")
    ui.bench.change_setting("approval", "auto", save=False)
    await turn("edit", swap("one", "1"))
    await turn("look", run("ls"))
    assert "Undid “edit”" in await ui.type("/undo", "enter")


async def test_an_undo_says_what_is_still_staged(ui, turn, file, project):
    (project / "mine.txt").write_text("")
    commit_all(project)
    (project / "mine.txt").write_text("staged\n")
    subprocess.run(["git", "add", "mine.txt"], cwd=project, check=True)
    await turn("move", run("git mv a.txt b.txt; echo more >> mine.txt"))
    assert "would be committed: a.txt, b.txt. " in await ui.type("/undo", "enter")


async def test_a_staged_version_that_a_command_drops_is_named(ui, turn, file, project):
    notices = []
    ui.bench.bus.subscribe(Notice, notices.append)
    commit_all(project)
    file.write_text("staged\n")
    subprocess.run(["git", "add", "a.txt"], cwd=project, check=True)
    file.write_text("later\n")
    await turn("look", run("git status; touch b; git add b; git reset -q b"))
    assert not notices
    await turn("reset", run("git reset --hard"))
    blob = re.search(r"it unstaged a.txt \((\w+)\)", await ui.type("/undo", "enter"))[1]
    assert blob in str(notices) and file.read_text() == "later\n"
    assert subprocess.check_output(["git", "show", blob], cwd=project) == b"staged\n"
