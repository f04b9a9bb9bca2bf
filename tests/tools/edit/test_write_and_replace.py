import codecs
import json
import os

import pytest


async def test_write_makes_folders_and_shows_a_diff(tool, project):
    result = await tool("write", path="new/deep/a.txt", content="one\n")
    assert (project / "new/deep/a.txt").read_text() == "one\n"
    assert (result.summary, result.views[0].files[0].hunks) == ("+1 −0", "@@ -0,0 +1,1 @@\n+one")


async def test_write_overwrites_only_what_was_read_and_is_unchanged(tool, project):
    (project / "a.txt").write_text("mine\n")
    assert "have not read it" in (await tool("write", path="a.txt", content="x")).text
    await tool("read", path="a.txt")
    (project / "a.txt").write_text("mine too\n")
    assert "changed since you read it" in (await tool("write", path="a.txt", content="x")).text
    assert (project / "a.txt").read_text() == "mine too\n"
    await tool("read", path="a.txt")
    assert not (await tool("write", path="a.txt", content="x")).is_error


async def test_write_refuses_a_file_that_was_read_in_part(tool, opened):
    await opened("a.txt", "a\nb\nc\n", ":1")
    assert "a.txt:2-3" in (await tool("write", path="a.txt", content="x")).text


@pytest.mark.parametrize(
    ("encoding", "bom"), [("utf-8", codecs.BOM_UTF8), ("utf-16-le", codecs.BOM_UTF16_LE), ("cp1252", b"")]
)
async def test_encoding_bom_and_line_ends_are_kept(tool, opened, project, encoding, bom):
    await opened("a.txt", bom + "café\r\ntwo\r\n".encode(encoding))
    await tool("replace", path="a.txt", old="café\ntwo", new="thé\n2\n3")
    assert (project / "a.txt").read_bytes() == bom + "thé\r\n2\r\n3\r\n".encode(encoding)
    await tool("write", path="a.txt", content="été\n")
    assert (project / "a.txt").read_bytes() == bom + "été\r\n".encode(encoding)


async def test_replace_wants_one_match_or_all(tool, opened, project):
    await opened("a.txt", "x = 1\ny = 1\n")
    assert "matches 2 places" in (await tool("replace", path="a.txt", old="1", new="2")).text
    await tool("replace", path="a.txt", old="1", new=r"\1", all=True)
    assert (project / "a.txt").read_text() == "x = \\1\ny = \\1\n"


@pytest.mark.parametrize("unit", ["\t", "    ", "  "])
async def test_replace_ignores_white_space_and_indents_as_the_file_does(tool, opened, project, unit):
    await opened("a.txt", f"def f():\n{unit}if a:  \n{unit * 2}b()\n")
    await tool("replace", path="a.txt", old="if a:\n    b()", new="if a:\n    c()\n    d()")
    assert (project / "a.txt").read_text() == f"def f():\n{unit}if a:  \n{unit * 2}c()\n{unit * 2}d()\n"


async def test_replace_shows_near_misses(tool, opened):
    await opened("a.txt", "alpha\ntotal = price * quantity\nomega\n")
    result = await tool("replace", path="a.txt", old="total = price * qty", new="x")
    assert result.is_error and "2:total = price * quantity" in result.text


@pytest.mark.parametrize("path", ["../outside/a.txt", "link/a.txt", "file-link", "{outside}/a.txt"])
async def test_no_write_leaves_the_roots(tool, project, path):
    outside = project.parent / "outside"
    outside.mkdir()
    (outside / "a.txt").write_text("safe\n")
    (project / "link").symlink_to(outside)
    (project / "file-link").symlink_to(outside / "a.txt")
    await assert_every_writer_refuses(tool, path.format(outside=outside), "outside the project")
    assert (outside / "a.txt").read_text() == "safe\n"


async def test_no_write_enters_a_read_only_root(tool, opened, project, bench):
    header = await opened("mine.txt", "x\n")
    await opened("vendor/a.txt", "safe\n")
    bench.roots.add("vendor", read_only=True)
    await assert_every_writer_refuses(tool, "vendor/a.txt", "read-only")
    assert "read-only" in (await tool("edit", patch=f"{header}\nMV vendor/b.txt")).text
    assert [path.read_text() for path in (project / "vendor").iterdir()] == ["safe\n"]


async def assert_every_writer_refuses(tool, path, cause):
    header = (await tool("read", path=path)).text.split("\n")[0]
    for result in (
        await tool("write", path=path, content="x"),
        await tool("replace", path=path, old="safe", new="x"),
        await tool("edit", patch=f"{header}\nCUT 1"),
        await tool("edit", patch=f"{header}\nMV here.txt"),
    ):
        assert result.is_error and cause in result.text


async def test_special_binary_and_huge_files_are_refused_by_name(tool, project):
    os.mkfifo(project / "pipe")
    (project / "blob").write_bytes(bytes(range(256)))
    with (project / "huge").open("wb") as file:
        file.truncate(10**9)
    for path, cause in (("pipe", "FIFO"), ("blob", "binary"), ("huge", "too large"), (".", "a folder")):
        assert cause in (await tool("replace", path=path, old="a", new="b")).text
        assert cause in (await tool("write", path=path, content="b")).text


async def test_a_new_notebook_can_be_written_as_cells(tool, project):
    await tool("write", path="n.ipynb", content="# %% [code]\nprint(1)\n")
    assert json.loads((project / "n.ipynb").read_text())["cells"][0]["source"] == ["print(1)"]


async def test_the_schemas_are_small(tool):
    assert len(json.dumps(tool.dispatcher.definitions())) <= 4000


async def test_white_space_inside_a_string_is_not_ignored(tool, project):
    (project / "a.txt").write_text("sep  = 'a  b'\n")
    result = await tool("replace", path="a.txt", old="sep = 'a b'", new="gap = 'a b'")
    assert result.is_error and "1:sep  = 'a  b'" in result.text
    await tool("replace", path="a.txt", old="sep = 'a  b'", new="gap = 'a  b'")
    assert (project / "a.txt").read_text() == "gap = 'a  b'\n"


@pytest.mark.parametrize(
    ("text", "old", "new", "wanted"),
    [
        ("We’re “open” to six", 'We\'re "open" to six', "We're \"shut\" at 'ten'", "We’re “shut” at ‘ten’"),
        ('a = "it’s"', 'a = "it\'s"', 'b = "it\'s" + "x"', 'b = "it’s" + "x"'),
        ('say("hi")', "say(“hi”)", "say(“hi”, “ho”)", 'say("hi", "ho")'),
        ("it’s it's", "it's", "it is", "it’s it is"),
    ],
)
async def test_replace_matches_across_quotes_and_keeps_the_files_own(tool, project, text, old, new, wanted):
    (project / "a.txt").write_text(text)
    await tool("replace", path="a.txt", old=old, new=new)
    assert (project / "a.txt").read_text() == wanted
