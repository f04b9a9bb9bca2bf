import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.files import fill, tree
from workbench.app.runtime import Runtime
from workbench.core.checkpoints import transaction
from workbench.core.checkpoints.merging import merge
from workbench.core.errors import WorkbenchError
from workbench.core.events import Asked
from workbench.core.workspace.changes import Change

APPENDING = """
import asyncio, sys
from pathlib import Path
from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.workspace.changes import Change

async def main(path, name):
    writer = Bench(path.parent).writer
    for number in range(150):
        before = path.read_bytes()
        try:
            await writer.apply([Change(path, before, before + f"{name}{number}\\n".encode())], by_user=True)
            print(f"{name}{number}")
        except WorkbenchError:
            pass

asyncio.run(main(Path(sys.argv[1]), sys.argv[2]))
"""


def killed(*arguments):
    script = Path(__file__).with_name("killed.py")
    assert subprocess.run([sys.executable, script, *map(str, arguments)], check=False).returncode == -9


async def test_a_save_during_a_long_write_stops_it_and_stays(bench, project, monkeypatch):
    fill(project, dict.fromkeys("abc", "old"))
    real = transaction.replace_file

    def save_meanwhile(path, data, **options):
        if path.name == "c":
            path.write_text("saved")
        real(path, data, **options)

    monkeypatch.setattr(transaction, "replace_file", save_meanwhile)
    with pytest.raises(WorkbenchError, match=r"c changed on disk meanwhile.*No file was changed"):
        await bench.writer.apply([Change(project / name, b"old", b"new") for name in "abc"])
    assert {path.name: path.read_text() for path in project.iterdir()} == {
        "a": "old",
        "b": "old",
        "c": "saved",
    }


def test_two_workbenches_on_one_file_lose_no_edit_that_they_report(project):
    (file := project / "shared").touch()
    both = [
        subprocess.Popen([sys.executable, "-c", APPENDING, file, name], stdout=subprocess.PIPE, text=True)
        for name in "ab"
    ]
    reported = [line for process in both for line in process.communicate()[0].split()]
    assert len(reported) >= 150 and sorted(file.read_text().split()) == sorted(reported)


async def test_the_next_start_reverses_a_killed_write_and_says_so(bench, project):
    fill(project, dict.fromkeys("abcd", "old"))
    killed(project, "earlier", 1, "write", 3, "new/file", *"abcd")
    assert len(list(project.glob(".workbench-*"))) == 1 and (project / "b").read_text() == "killed\n"
    (project / "b").write_text("mine")
    [warning] = await Runtime(bench).start()
    assert "writing 5 files" in warning and "2 files put back" in warning and "left that way: b" in warning
    assert {name: state[0] for name, state in tree(project).items()} == dict.fromkeys("acd", b"old") | {
        "b": b"mine"
    }
    assert await bench.writer.recover() == []


async def test_a_command_that_a_kill_cut_short_keeps_its_changes_for_undo(bench, project):
    fill(project, {"a": "old", "b": "same"})
    killed(project, "earlier", 1, "run", "rm a; touch c")
    await bench.writer.recover()
    bench.writer.checkpoints.open("earlier")
    gone, made = bench.writer.checkpoints.history().transitions(1)
    assert (gone.path.name, made.path.name) == ("a", "c") and "killed" in gone.command
    assert bench.writer.checkpoints.store.load(gone.before.digest, "a") == b"old"


async def test_a_hard_link_into_a_package_store_is_broken(tool, project):
    fill(project.parent, {"store/x.js": "shared"})
    (project / "node_modules").mkdir()
    os.link(project.parent / "store/x.js", project / "node_modules/x.js")
    result = await tool("replace", path="node_modules/x.js", old="shared", new="patched")
    assert "Broke the hard link of node_modules/x.js" in result.text
    assert (project.parent / "store/x.js").read_text() == "shared"


@pytest.mark.skipif(sys.platform != "linux", reason="Python can read them only on Linux")
async def test_extended_attributes_are_kept(tool, project):
    fill(project, {"a.txt": "old"})
    os.setxattr(project / "a.txt", "user.tag", b"red")
    await tool("replace", path="a.txt", old="old", new="new")
    assert ((project / "a.txt").read_text(), os.getxattr(project / "a.txt", "user.tag")) == ("new", b"red")


@pytest.mark.parametrize(("added", "wanted"), [("x = 2\n", "x = 1\nx = 2\n"), ("z\n", "y = 1\nz\n")])
async def test_only_the_approved_lines_are_changed(tool, bench, project, added, wanted):
    fill(project, {"a.txt": "x = 1\n"})
    bench.change_setting("approval", "ask", save=False)
    bench.questions.attended = True

    def edit_then_approve(asked):
        fill(project, {"a.txt": f"x = 1\n{added}"})
        asyncio.get_running_loop().call_soon(bench.questions.answer, asked.id, "y")

    bench.bus.subscribe(Asked, edit_then_approve)
    result = await tool("replace", path="a.txt", old="x", new="y", all=True)
    assert (project / "a.txt").read_text() == wanted and result.is_error == ("x" in added)


@pytest.mark.parametrize(
    ("ours", "theirs", "merged"),
    [
        (b"A\nb\nc\n", b"a\nb\nC\n", b"A\nb\nC\n"),
        (b"A\nb\nc\n", b"A\nb\n", b"A\nb\n"),
        (b"a\nX\nc\n", b"a\nY\nc\n", None),
        (b"a\nb\nc\nX\n", b"a\nb\nc\nY\n", None),
        (b"a\nb\nC", b"a\nb\nc\nd\n", None),
    ],
)
def test_edits_merge_only_where_they_do_not_meet(ours, theirs, merged):
    assert merge(b"a\nb\nc\n", ours, theirs) == merged
