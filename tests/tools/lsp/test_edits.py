import subprocess
import sys

import pytest

from tests.support.programs import need
from tests.tools.lsp.projects import SAMPLES, at, listed, write
from workbench.core.errors import WorkbenchError
from workbench.tools.lsp.handle import Place
from workbench.tools.lsp.service import LanguageServers

PYTHON = SAMPLES["python"]
RENAME = {"action": "rename", "symbol": "total", "new_name": "tally", "apply": True, **at(PYTHON.definition)}


def untouched(project):
    return all((project / name).read_bytes() == text.encode() for name, text in PYTHON.files.items())


async def test_a_preview_counts_the_edits_in_each_file(tool, project):
    PYTHON.create(project)
    result = await tool("lsp", **RENAME | {"apply": False})
    counts = {file.path: file.note for file in result.views[0].files}
    assert counts == {"alias.py": "1 edit", "money.py": "1 edit", "my dir/cart.py": "2 edits"}
    assert "total stays on 2 lines" in result.text and untouched(project)


@pytest.mark.parametrize("obstacle", ["read-only", "unsaved"])
async def test_one_file_that_cannot_be_written_stops_the_whole_rename(obstacle, tool, bench, project):
    def guard(path):
        if path.name == "cart.py":
            raise WorkbenchError("cart.py has unsaved changes.")

    PYTHON.create(project)
    if obstacle == "unsaved":
        bench.writer.guards.append(guard)
    else:
        bench.roots.add(project / "my dir", read_only=True)
    result = await tool("lsp", **RENAME)
    assert result.is_error and obstacle in result.text, result.text
    assert untouched(project)


@pytest.mark.parametrize("language", ["python", "javascript", "javascript 7"])
async def test_moving_a_file_updates_its_importers(language, tool, project):
    (sample := SAMPLES[language]).create(project)
    old = at(sample.definition)["path"]
    new = old.replace("money", "cash")
    result = await tool("lsp", action="rename_file", path=old, new_name=new, apply=True)
    assert not result.is_error and "diagnostics" not in result.text, result.text
    assert not (project / old).exists()
    for name, text in sample.files.items():
        assert (project / name.replace(old, new)).read_bytes() == text.replace("money", "cash").encode()


@pytest.mark.parametrize("language", ["javascript", "javascript 7"])
async def test_a_rename_reaches_through_reexports_and_unopened_packages(language, tool, bench, project):
    bench.writer.observers.clear()
    SAMPLES[language].create(project)
    files = {
        "index.js": 'export { total } from "./money.js";\n',
        "web/package.json": '{"type": "module"}',
        "web/page.js": 'import { total } from "../money.js";\ntotal(1);\n',
        "far.js": 'import { total } from "./index.js";\ntotal(1);\n',
    }
    write(project, files)
    result = await tool("lsp", **RENAME | {"path": "money.js"})
    assert not result.is_error, result.text
    for name, text in files.items():
        assert (project / name).read_text() == text.replace("total", "tally")


async def test_a_code_action_is_listed_previewed_and_applied(tool, project):
    write(project, {"money.py": "def total_cents(): ...\n", "a.py": "total_cents()\n"})
    here = {"action": "code_actions", "path": "a.py", "line": 1}
    assert "money.total_cents" in (await tool("lsp", **here)).text
    assert "+from money import total_cents" in (await tool("lsp", query="import money", **here)).text
    assert (project / "a.py").read_text() == "total_cents()\n"
    await tool("lsp", query="import money", apply=True, **here)
    assert (project / "a.py").read_text().startswith("from money import total_cents\n")


async def test_a_write_reports_only_what_it_introduced_wherever_that_is(tool, project):
    write(project, {"money.py": "def total(a):\n    return old_fault\n", "a.py": "from money import total\n"})
    result = await tool("replace", path="money.py", old="def total", new="x = new_fault\ndef tally")
    assert "money.py:1: error" in result.text and "a.py:1: error" in result.text, result.text
    assert "old_fault" not in result.text.partition("New diagnostics")[2]


async def test_python_uses_the_projects_own_environment(tool, project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    [libraries] = project.glob(".venv/lib/*/site-packages")
    write(project, {libraries / "theirs.py": "def f(): ...\n", "a.py": "import theirs\nimport textual\n"})
    assert listed(await tool("lsp", action="diagnostics", path="a.py")) == {"a.py:2"}


async def test_an_editor_asks_about_unsaved_text_without_misleading_the_agent(tool, bench, project):
    PYTHON.create(project)
    servers, path = bench.service(LanguageServers), project / "alias.py"
    text = 'from money import total\nx = ["🎉", total(absent)]\n'
    [fault] = await servers.diagnostics(path, text, timeout=60)
    assert (fault.line, fault.column, fault.end_column, fault.severity) == (2, 16, 22, "error")
    assert await servers.definition(path, text, 2, 11, timeout=60) == [Place(project / "money.py", 1, 4)]
    tokens = await servers.semantic_tokens(path, text, 2, 2, timeout=60)
    assert (2, 10, 15, "function") in [token[:4] for token in tokens]
    assert await servers.diagnostics(project / "notes.txt", "") is None
    assert (await tool("lsp", action="diagnostics", path="alias.py")).summary == "no problems"


async def test_references_wait_for_a_large_typescript_project_to_load(tool, project):
    need("typescript-language-server")
    users = {
        f"src/{n // 20}/use{n}.ts": 'import { total } from "../../money";\ntotal();\n' for n in range(400)
    }
    write(project, {"tsconfig.json": "{}", "money.ts": "export function total() {}\n", **users})
    result = await tool("lsp", action="references", path="money.ts", line=1, symbol="total")
    assert result.summary == "801 references in 401 files"


async def test_a_rename_follows_a_name_into_the_list_of_exports(tool, project):
    (project / "a.py").write_text('__all__ = ["total"]\n\n\ndef total(): ...\n\n\nlabel = "total"\n')
    result = await tool(
        "lsp", action="rename", path="a.py", line=4, symbol="total", new_name="cost", apply=True
    )
    assert (project / "a.py").read_text() == '__all__ = ["cost"]\n\n\ndef cost(): ...\n\n\nlabel = "total"\n'
    assert "total stays on 1 line" in result.text


async def test_a_line_past_the_end_is_refused_with_the_last_line(tool, project):
    (project / "a.py").write_text("a = 1\nb = 2\n")
    assert "ends at line 2" in (await tool("lsp", action="hover", path="a.py", line=9, symbol="a")).text
