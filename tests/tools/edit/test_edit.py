import errno
import hashlib
import itertools
import json
import os

import pytest

from workbench.core.checkpoints import transaction

TEN = "".join(f"line {number}\n" for number in range(1, 11))


def header_of(result):
    assert not result.is_error, result.text
    return result.text.split("\n")[0]


async def test_every_number_refers_to_the_tagged_version(tool, opened, project):
    header = await opened("a.txt", "a\nb\nc\nd\ne\n")
    header_of(await tool("edit", patch=f"{header}\nPUT <1\n+top\n+\nCUT 2\nPUT 3-4\n+CD\nPUT >5\n+end"))
    assert (project / "a.txt").read_text() == "top\n\na\nCD\ne\nend\n"


async def test_one_patch_moves_lines_across_files_and_moves_and_removes_files(tool, opened, project):
    cart, money = await opened("cart.txt", "a\nb\nc\n"), await opened("money.txt", "x\ny\n")
    old, unused = await opened("old.sh", "run\n"), await opened("unused.txt", "gone\n")
    (project / "old.sh").chmod(0o755)
    patch = (
        f"{money}\nPUT >1 @kept\n{cart}\nCUT 2-3 @kept\n{old}\nPUT 1\n+ran\nMV legacy/old.sh\n{unused}\nREM"
    )
    header_of(await tool("edit", patch=patch))
    files = {str(path.relative_to(project)): path.read_text() for path in project.rglob("*.*")}
    assert files == {"cart.txt": "a\n", "money.txt": "x\nb\nc\ny\n", "legacy/old.sh": "ran\n"}
    assert (project / "legacy/old.sh").stat().st_mode & 0o777 == 0o755


async def test_the_result_is_enough_for_the_next_edit(tool, opened, project):
    first = await tool("edit", patch=f"{await opened('a.txt', TEN)}\nPUT 2\n+two\n+more")
    assert "2:two\n3:more\n4:line 3" in first.text
    header_of(await tool("edit", patch=f"{header_of(first)}\nPUT 11\n+last"))
    assert (project / "a.txt").read_text().endswith("line 9\nlast\n")


async def test_a_fault_in_one_file_leaves_every_file_alone(tool, opened, project):
    a, b = await opened("a.txt", TEN), await opened("b.txt", "one\n")
    result = await tool("edit", patch=f"{a}\nCUT 1\n{b}\nPUT 5\n+x")
    assert result.is_error and "b.txt has 1 line" in result.text
    assert (project / "a.txt").read_text() == TEN


async def test_a_write_that_fails_midway_is_rolled_back(tool, opened, project, bench, monkeypatch):
    a, b, c = [await opened(name, TEN) for name in ("a.txt", "b.txt", "c.txt")]
    real = transaction.replace_file

    def full_disk(path, data, **options):
        if path.name == "c.txt":
            raise OSError(errno.ENOSPC, "No space left on device")
        real(path, data, **options)

    monkeypatch.setattr(transaction, "replace_file", full_disk)
    result = await tool("edit", patch=f"{a}\nCUT 1\n{b}\nMV new/b.txt\n{c}\nCUT 1")
    assert result.is_error and "c.txt: No space left on device. No file was changed" in result.text
    assert {path.name: path.read_text() for path in project.iterdir()} == dict.fromkeys(
        ("a.txt", "b.txt", "c.txt"), TEN
    )
    assert bench.writer.checkpoints.last_turn() is None


async def test_unseen_lines_are_shown_instead_of_edited(tool, opened, project):
    patch = f"{await opened('a.txt', TEN, ':1-3')}\nPUT 3-5\n+x"
    refused = await tool("edit", patch=patch)
    assert refused.is_error and "4:line 4\n5:line 5" in refused.text
    assert (project / "a.txt").read_text() == TEN
    header_of(await tool("edit", patch=patch))


async def test_folded_lines_count_as_unseen(tool, opened):
    source = "".join(f"def f{n}():\n    a = {n}\n    b = a\n    return b\n\n" for n in range(80))
    refused = await tool("edit", patch=f"{await opened('long.py', source)}\nPUT 2\n+    a = 9")
    assert refused.is_error and "2:    a = 0" in refused.text


async def test_a_stale_tag_applies_where_its_lines_have_only_moved(tool, opened, project):
    header = await opened("a.txt", TEN)
    (project / "a.txt").write_text("new\n" + TEN)
    header_of(await tool("edit", patch=f"{header}\nPUT 7\n+seven"))
    assert (project / "a.txt").read_text() == "new\n" + TEN.replace("line 7", "seven")


@pytest.mark.parametrize(
    "now",
    [TEN.replace("line 7", "mine"), TEN + TEN, TEN.replace("line 7\n", ""), TEN.replace("7\n", "7\nmine\n")],
    ids=["changed", "doubled", "removed", "split"],
)
async def test_a_stale_tag_is_refused_where_there_is_doubt(tool, opened, project, now):
    header = await opened("a.txt", TEN)
    (project / "a.txt").write_text(now)
    result = await tool("edit", patch=f"{header}\nPUT 7-8\n+x")
    assert result.is_error and "changed since you read it" in result.text and "6:line 6" in result.text
    assert (project / "a.txt").read_text() == now


async def test_a_version_that_was_forgotten_is_not_called_unread(tool, opened, project, monkeypatch):
    monkeypatch.setattr("workbench.core.reading.seen.REMEMBERED_BYTES", len(TEN))
    header = await opened("a.txt", TEN)
    await opened("b.txt", TEN)
    (project / "a.txt").write_text("new\n" + TEN)
    result = await tool("edit", patch=f"{header}\nPUT 7\n+seven")
    assert result.is_error and "still remembered" in result.text


async def test_a_colliding_tag_lets_no_wrong_edit_through(tool, opened, project):
    header = await opened("a.txt", "original\n")
    texts = (f"other {number}\n" for number in itertools.count())
    twin = next(text for text in texts if hashlib.sha256(text.encode()).hexdigest()[:4] == header[-5:-1])
    (project / "a.txt").write_text(twin)
    for _ in range(2):
        assert (await tool("edit", patch=f"{header}\nPUT 1\n+x")).is_error
    assert (project / "a.txt").read_text() == twin
    assert header_of(await tool("read", path="a.txt")) != header


async def test_a_changed_file_is_not_removed(tool, opened, project):
    header = await opened("a.txt", TEN)
    (project / "a.txt").write_text(TEN + "mine\n")
    assert (await tool("edit", patch=f"{header}\nREM")).is_error
    assert (project / "a.txt").exists()


async def test_links_and_modes_are_kept(tool, opened, project):
    await opened("real.sh", "a\n")
    (project / "real.sh").chmod(0o750)
    (project / "soft").symlink_to("real.sh")
    os.link(project / "real.sh", project / "hard")
    header_of(await tool("edit", patch=f"{header_of(await tool('read', path='soft'))}\nPUT 1\n+b"))
    assert (project / "soft").is_symlink() and (project / "hard").read_text() == "b\n"
    assert (project / "real.sh").stat().st_mode & 0o777 == 0o750


async def test_text_that_the_encoding_cannot_hold_is_refused(tool, opened, project):
    result = await tool("edit", patch=f"{await opened('a.txt', 'café'.encode('cp1252'))}\nPUT >1\n+→")
    assert result.is_error and "cp1252" in result.text and "U+2192" in result.text
    assert (project / "a.txt").read_bytes() == b"caf\xe9"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("PUT 2-4\n+x\nCUT 4-5", "overlap"),
        ("PUT 4-2\n+x", "smaller number comes first"),
        ("PUT 2", "use CUT"),
        ("PUT >1 @nothing", "no CUT has kept"),
        ("PUT 1\nno plus", "Line 3 of the patch"),
        ("MV taken.txt", "already exists"),
        ("MV ../out.txt", "outside the project"),
        ("", "no operation"),
    ],
)
async def test_a_bad_patch_names_its_fault(tool, opened, project, body, cause):
    (project / "taken.txt").write_text("mine")
    result = await tool("edit", patch=f"{await opened('a.txt', TEN)}\n{body}")
    assert result.is_error and cause in result.text
    assert (project / "a.txt").read_text() == TEN


async def test_a_notebook_is_edited_as_cells_and_keeps_the_rest(tool, opened, project):
    output = {"output_type": "stream", "name": "stdout", "text": ["1\n"]}
    code = {"cell_type": "code", "execution_count": 3, "id": "c1", "metadata": {"tags": ["x"]}}
    code |= {"outputs": [output], "source": ["a = 1\n", "print(a)"]}
    book = {"cells": [code], "metadata": {"kernelspec": {"name": "é"}}, "nbformat": 4, "nbformat_minor": 5}
    saved = json.dumps(book, indent=1) + "\n"
    first = await tool("edit", patch=f"{await opened('n.ipynb', saved)}\nPUT 2\n+a = 2")
    assert (project / "n.ipynb").read_text() == saved.replace("a = 1", "a = 2")
    header_of(await tool("edit", patch=f"{header_of(first)}\nPUT >3\n+# %% [markdown]\n+# End"))
    kept, added = json.loads((project / "n.ipynb").read_text())["cells"]
    assert kept["outputs"] == [output]
    assert (added["cell_type"], added["source"]) == ("markdown", ["# End"]) and added["id"]
