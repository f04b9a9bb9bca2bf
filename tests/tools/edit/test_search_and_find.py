import re

import pytest

from workbench.core.workspace.listing import TREE_CHARACTERS, short_tree


@pytest.fixture(autouse=True)
def files(project):
    for name in ("a.py", "src/b.py", "src/c d.txt", "build/out.py", "node_modules/m/i.py", "../other/e.py"):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text("first\nNeedle here\n")
    (project / ".gitignore").write_text("build/\n")


async def test_both_cover_every_root_and_skip_ignored_files(tool, bench):
    other = bench.roots.add("../other")
    assert (await tool("find", glob="*.py")).text == f"{other}/e.py\na.py\nsrc/b.py"
    found = await tool("search", pattern="needle", ignore_case=True, glob="*.py")
    assert found.text.split("\n") == [
        f"{name}:2:Needle here" for name in (f"{other}/e.py", "a.py", "src/b.py")
    ]


async def test_a_path_narrows_and_may_lead_into_an_ignored_folder(tool):
    assert (await tool("search", pattern="Needle", path="src/c d.txt")).text == "src/c d.txt:2:Needle here"
    assert (await tool("find", glob="*", path="build")).text == "build/out.py"
    assert (await tool("find", glob="src/**/*.{py,rs}")).text == "src/b.py"


async def test_ripgrep_is_found_off_the_path(tool, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    assert (await tool("search", pattern="Needle")).summary == "3 matches in 3 files"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
async def test_search_reads_other_encodings_and_crlf(tool, project, encoding):
    (project / "menu.txt").write_bytes("un café\r\nthé\r\n".encode(encoding))
    assert (await tool("search", pattern="^un café$")).text == "menu.txt:1:un café"


async def test_a_pattern_is_never_an_option(tool, project):
    (project / "flags.txt").write_text("use --files here\n")
    assert (await tool("search", pattern="--files")).text == "flags.txt:1:use --files here"


async def test_bad_input_is_an_error_and_not_an_empty_result(tool):
    for result, cause in (
        (await tool("search", pattern="(open"), "unclosed group"),
        (await tool("search", pattern="x", path="nowhere"), "does not exist"),
        (await tool("find", glob="[a"), "glob"),
    ):
        assert result.is_error and cause in result.text


async def test_a_cut_result_says_how_to_get_the_rest(tool, project):
    (project / "many.txt").write_text("".join(f"hit {number}\n" for number in range(6000)))
    text = (await tool("search", pattern="hit")).text
    assert len(text) < 17_000 and "Stopped at 5,000 matches" in text
    assert "many.txt:1000:hit 999" in (await tool("read", path=re.search(r"output://\S+", text)[0])).text


async def test_looking_outside_the_roots_needs_approval(tool, bench):
    bench.change_setting("approval", "edits", save=False)
    for result in (
        await tool("search", pattern="Needle", path="../other"),
        await tool("find", glob="*", path="../other"),
        await tool("read", path="../other/e.py:1"),
    ):
        assert result.summary == "refused"


def test_the_tree_of_a_large_project_stays_short(project):
    for number in range(400):
        (project / "src" / f"module_{number}.py").touch()
    tree = short_tree(project)
    assert "src/ (402 files)" in tree and "build" not in tree and len(tree) <= TREE_CHARACTERS
