"""A file that is there is found."""

import os
import unicodedata

import pytest

from tests.support.commands import Screen
from tests.support.files import commit_all, fill
from tests.support.model import results, say, use
from workbench.app.prompt.attachments import submission_for
from workbench.core.errors import WorkbenchError
from workbench.core.workspace.listing import short_tree

DECOMPOSED = unicodedata.normalize("NFD", "café/é.txt")


@pytest.fixture
def found(tool):
    """What `find` lists for a glob, which must be where `search` looks too."""

    async def listed(glob, **arguments):
        names = [
            each
            for each in (await tool("find", glob=glob, **arguments)).text.split("\n")
            if "No file" not in each
        ]
        hits = (await tool("search", pattern="hit", glob=glob, **arguments)).text.split("\n")
        assert [each.removesuffix(":1:hit") for each in hits if "No matches" not in each] == names
        return names

    return listed


def make(project, *names):
    fill(project, dict.fromkeys(names, "hit\n"))


@pytest.mark.parametrize("is_repository", [True, False])
async def test_a_folder_above_that_ignores_everything_hides_nothing(found, project, is_repository):
    make(project, "src/a.py", "src/out/b.py")
    fill(project, {".gitignore": "out/\n", "../.gitignore": "*\n"})
    if is_repository:
        commit_all(project)
    assert await found("*.py") == ["src/a.py"] and "src/a.py" in short_tree(project)


async def test_a_glob_that_spells_out_a_path_finds_it(found, project, tmp_path):
    routes = ("web/[id]/a.ts", "web/i/a.ts", "web/[user-id]/a.ts", "web/(shop)/[[...all]]/a.ts")
    make(project, *routes, "out/b.js", "local.ini", "../outside/c.ts")
    fill(project, {".gitignore": "out/\nlocal.ini\n"})
    (project / "link").symlink_to("web/i")
    (project / "away").symlink_to(tmp_path / "outside")
    for glob, wanted in {
        **{route: [route] for route in routes},
        "web/[id]/*.ts": ["web/[id]/a.ts"],
        "**/[user-id]/*.ts": ["web/[user-id]/a.ts"],
        "web/[hi]/*.ts": ["web/i/a.ts"],
        "link/*.ts": ["link/a.ts"],
        "away/*.ts": [],
        "out/**/*.js": ["out/b.js"],
        f"{project}/out/b.js": ["out/b.js"],
        "local.ini": ["local.ini"],
        "*.{js,ini}": [],
    }.items():
        assert await found(glob) == wanted, glob


async def test_a_path_may_lead_into_installed_packages(found, project):
    make(project, "env/lib/p/a.py", "node_modules/p/dist/a.js", "node_modules/p/node_modules/q/a.js")
    fill(project, {"env/.gitignore": "# Made by venv\n*\n", ".gitignore": "dist/\nnode_modules\n"})
    assert await found("*.{py,js}") == []
    for path in ("env", "env/lib/p"):
        assert await found("*.py", path=path) == ["env/lib/p/a.py"]
    assert len(await found("*.js", path="node_modules/p")) == 2


async def test_a_denied_file_stays_hidden_when_it_is_spelled_out(found, bench, project):
    make(project, "keys/a", "keys/b")
    bench.change_setting("permissions.deny", ["Read(./keys/a)"])
    assert (await found("keys/a"), await found("keys/*")) == ([], ["keys/b"])


@pytest.mark.parametrize(
    ("stored", "asked"), [(DECOMPOSED, "café/é.txt"), ("at 9\u202fAM.txt", "at 9 AM.txt"), ("~root", "~root")]
)
async def test_a_name_that_only_looks_the_same_opens(tool, project, stored, asked):
    make(project, stored)
    assert (await tool("read", path=f"{asked}:1")).text.endswith("1:hit")
    await tool("replace", path=asked, old="hit", new="changed")
    assert (project / stored).read_text() == "changed\n"


async def test_two_look_alikes_are_not_guessed_between(tool, project):
    make(project, "a\u00a0b", "a\u202fb")
    assert "does not exist" in (await tool("read", path="a b")).text


@pytest.mark.parametrize(
    ("prompt", "names"),
    [
        ("これ@a.txtと@日本.txtを直して", ["a.txt", "日本.txt"]),
        ("@a.txt:1，多少", ["a.txt:1"]),
        ("(see @a.txt:1). And @a.txt.", ["a.txt:1", "a.txt"]),
        ("me@a.txt @a.txtx @a.txt.bak", []),
    ],
)
async def test_a_mention_needs_no_spaces(agent, project, prompt, names):
    make(project, "a.txt", "日本.txt")
    attached = (await submission_for(prompt, agent.session)).attachments
    assert [each.text.split("\n")[0].rpartition(" ")[2] for each in attached] == names


POLISH, JAPANESE = "Zażółć gęślą jaźń, będzie święto w Łodzi", "これは日本語の文章です。価格は三百円です。"


@pytest.mark.parametrize(
    ("encoding", "line", "end"),
    [
        ("cp1250", POLISH, "\n"),
        ("cp1251", "Съешь же ещё этих мягких французских булок", "\r\n"),
        ("cp932", JAPANESE, "\n"),
        ("utf-16-le", POLISH, "\n"),
        ("utf-32", JAPANESE, "\n"),
        ("utf-8", POLISH, "\r"),
        ("utf-8", POLISH, "\0\n"),
    ],
)
async def test_search_finds_what_read_shows(tool, project, encoding, line, end):
    (project / "a.txt").write_bytes(f"The first line{end}mark {line}\n{'more words ' * 30}".encode(encoding))
    (project / "b.bin").write_bytes(bytes(range(256)) * 9 + b"mark")
    assert f"2:mark {line}" in (await tool("read", path="a.txt")).text
    for pattern in (line[3:9], "mark", "^(mark|\\.) ", "^mark .*$"):
        assert (await tool("search", pattern=pattern)).text == f"a.txt:2:mark {line}"


@pytest.fixture
def ignoring_case(project, monkeypatch):
    """Makes the project's folder behave as on macOS: any case finds a file, and a new one keeps its own."""
    listdir = os.listdir

    def folded(path):
        if not isinstance(path, str | os.PathLike) or not str(path).startswith(f"{project}/"):
            return path
        found = str(project)
        for name in str(path).removeprefix(f"{project}/").split("/"):
            entries = listdir(found) if os.access(f"{found}/.", os.F_OK) else ()
            found += "/" + next((each for each in entries if each.lower() == name.lower()), name)
        return found

    for name in ("stat", "lstat", "open", "unlink", "link", "replace", "chmod", "mkdir", "rmdir", "scandir"):
        real, paths = getattr(os, name), 2 if name in ("link", "replace") else 1
        monkeypatch.setattr(
            os, name, lambda *a, real=real, n=paths, **k: real(*map(folded, a[:n]), *a[n:], **k)
        )
    monkeypatch.setattr(os, "listdir", lambda path: listdir(folded(path)))


async def test_another_case_does_not_slip_past_a_read_only_root_or_a_rule(
    ignoring_case, tool, bench, project
):
    make(project, "vendor/a.txt", "keys/a.txt")
    bench.roots.add("vendor", read_only=True)
    bench.change_setting("permissions.deny", ["Read(./keys/**)"])
    assert "read-only" in (await tool("write", path="VENDOR/new.txt", content="x")).text
    assert "denies" in (await tool("read", path="Keys/A.txt")).text


async def test_a_file_can_be_renamed_to_another_case_and_back_by_undo(ignoring_case, agent, model, project):
    make(project, "readme.txt")
    model.script(say(use("read", path="readme.txt")))
    model.script(
        lambda request: say(use("edit", patch=results(request)[0].split("\n")[0] + "\nMV README.txt"))
    )
    model.script(say("Done."))
    await agent.ask("rename it")
    assert os.listdir(project) == ["README.txt"], results(model.requests[-1])
    await Screen(agent.session).type("/undo", "enter")
    assert os.listdir(project) == ["readme.txt"] and (project / "readme.txt").read_text() == "hit\n"


async def test_a_folder_can_be_renamed_to_another_case_and_back_by_undo(ignoring_case, agent, model, project):
    files = {"Shop/__init__.py": "", "Shop/parts/cart.py": "x = 1\n", "main.py": "import Shop.parts.cart\n"}
    fill(project, files)
    model.script(
        say(use("lsp", action="rename_file", path="Shop", new_name="shop", apply=True)), say("Done.")
    )
    await agent.ask("rename it")
    assert sorted(os.listdir(project)) == ["main.py", "shop"], results(model.requests[-1])
    assert (project / "main.py").read_text() == "import shop.parts.cart\n"
    assert (project / "shop/parts/cart.py").read_text() == "x = 1\n"
    await Screen(agent.session).type("/undo", "enter")
    assert {name: (project / name).read_text() for name in files} == files


@pytest.mark.parametrize(("old", "new"), [("docs", "Docs"), ("docs/a.txt", "docs/A.txt")])
async def test_undo_takes_back_a_commands_change_of_case(ignoring_case, agent, model, project, old, new):
    make(project, "docs/a.txt")
    model.script(say(use("run", command=f"mv {old} {new}")), say("Done."))
    await agent.ask("rename it")
    await Screen(agent.session).type("/undo", "enter")
    assert (os.listdir(project), os.listdir(project / "docs")) == (["docs"], ["a.txt"])


async def test_undo_does_not_write_over_a_namesake_in_another_case(ignoring_case, agent, model, project):
    make(project, "notes.txt")
    model.script(say(use("run", command="rm notes.txt")), say("Done."))
    await agent.ask("remove it")
    fill(project, {"Notes.txt": "mine\n"})
    with pytest.raises(WorkbenchError, match="already exists"):
        await Screen(agent.session).type("/undo", "enter")
    assert (project / "Notes.txt").read_text() == "mine\n"
