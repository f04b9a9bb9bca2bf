import asyncio
import subprocess

import pytest

from tests.support.files import commit_all, fill
from tests.support.model import say, use
from workbench.core.checkpoints import scanning
from workbench.core.checkpoints.baseline import folder_for
from workbench.core.events import TurnFinished


async def changed_by(command, agent, model):
    model.script(say(use("run", command=command)), say("Done."))
    await agent.ask("go")
    return agent.saw(TurnFinished)[-1].changed


async def test_gits_own_excludes_hide_a_file_unless_it_is_tracked(agent, model, project):
    fill(project, {"kept.log": "a\n"})
    commit_all(project)
    fill(project, {".git/info/exclude": "*.log\n", "../ignore": "*.tmp\n"})
    subprocess.run(["git", "config", "core.excludesFile", project.parent / "ignore"], cwd=project, check=True)
    command = "for name in kept.log new.log new.tmp new.txt; do echo b >> $name; done"
    assert await changed_by(command, agent, model) == ("kept.log", "new.txt")


async def test_a_damaged_copy_of_the_project_is_made_anew(agent, model, project):
    fill(project, {"a.txt": "a\n"})
    fill(folder_for(project.resolve()), {"1.sqlite": "no database" * 100})
    assert await changed_by("rm a.txt", agent, model) == ("a.txt",)


@pytest.mark.parametrize(
    ("command", "changed"),
    [
        ("true", ()),
        ("printf B 1<> src/deep/b.txt", ("src/deep/b.txt",)),
        ("chmod +x caf*/c.txt", ("café/c.txt",)),
        ("rm -r src; touch new", ("new", "src/a.txt", "src/deep/b.txt")),
        ("mv src/deep moved; ln -s ../moved src/deep", ("moved/b.txt", "src/deep", "src/deep/b.txt")),
    ],
)
async def test_a_scan_that_is_shared_out_skips_only_unchanged_folders(
    agent, model, project, monkeypatch, command, changed
):
    fill(project, {"src/a.txt": "a\n", "src/deep/b.txt": "b\n", "café/c.txt": "c\n", "still/d.txt": "d\n"})
    # A stamp counts only once the file system's clock has moved on.
    await asyncio.sleep(0.05)
    skipped, unchanged_of = set(), scanning.Scanner._unchanged_of

    def noting(scanner, paths):
        skipped.update(unchanged := unchanged_of(scanner, paths))
        return unchanged

    monkeypatch.setattr(scanning, "SHARED_FROM_FILES", 1)
    monkeypatch.setattr(scanning.Scanner, "_unchanged_of", noting)
    assert await changed_by(command, agent, model) == changed
    assert str(project.resolve() / "still") in skipped
