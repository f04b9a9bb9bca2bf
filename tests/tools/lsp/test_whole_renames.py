"""Renames that a server alone would leave partial or wrong."""

import subprocess
import sys

import pytest

from tests.support.programs import need, until
from tests.tools.lsp.projects import write
from workbench.core.errors import WorkbenchError
from workbench.tools.lsp.broker import connection
from workbench.tools.lsp.refactoring.draft import Draft
from workbench.tools.lsp.service import LanguageServers

CLASSES = {
    "base.py": "class Item:\n    def cost(self): ...\n",
    "middle.py": "from base import Item\nclass Box(Item): ...\n",
    "kinds.py": "import middle\nclass Big(middle.Box):\n"
    "    def cost(self):\n        return super().cost()\nBig().cost()\n",
    "cousin.py": "from base import Item as Thing\nclass Small(Thing):\n    def cost(self): ...\n",
}
STRANGER = "class Other:\n    def cost(self): ...\nOther().cost()\n"


@pytest.mark.parametrize(("path", "line"), [("base.py", 2), ("kinds.py", 5)])
async def test_a_python_method_is_renamed_with_its_overrides(path, line, tool, project):
    write(project, CLASSES | {"other.py": STRANGER})
    await tool("lsp", action="rename", path=path, line=line, symbol="cost", new_name="price", apply=True)
    for name, text in CLASSES.items():
        assert (project / name).read_text() == text.replace("cost", "price")
    assert (project / "other.py").read_text() == STRANGER


async def test_a_rename_that_would_break_python_is_refused(tool, project):
    code = "import threading\nclass Job(threading.Thread):\n    def run(self, a, b): ...\n"
    write(project, {"a.py": code + "def one(): ...\ndef two(c):\n    return one(c)\n"})
    for line, old, new, says in [
        (3, "run", "go", "defined outside the project"),
        (3, "a", "b", "already uses b"),
        (4, "one", "two", "already uses two"),
        (4, "one", "c", "already uses c"),
    ]:
        result = await tool(
            "lsp", action="rename", path="a.py", line=line, symbol=old, new_name=new, apply=True
        )
        assert result.is_error and says in result.text, result.text


PACKAGE = {
    "inv/__init__.py": "from . import model\n",
    "inv/rates.py": "RATE = 2\n",
    "inv/model.py": "from .rates import RATE\nfrom . import rates\ndef price(): return RATE + rates.RATE\n",
    "inv/use.py": "from . import (\n    model,  # ours\n    rates,\n)\n"
    "from .model import price\nprint('é', model.price(), price())\n",
    "util.py": "def one(): return 1\n",
    "main.py": (
        "import inv.model, inv.use, util\nimport inv.model as m\n"
        "from inv import model\nfrom util import one\n"
        "def f(model): return model\n"
        "print(inv.model.price(), m.price(), f(model).price(), util.one(), one())\n"
    ),
    "tools/util.py": "def two(): return 2\n",
    "tools/own.py": "import util\nprint(util.two())\n",
}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("inv/model.py", "inv/core.py"),
        ("inv/model.py", "inv/deep/core.py"),
        ("inv/model.py", "./pricing.py"),
        ("inv/model.py", "inv/model/__init__.py"),
        ("util.py", "lib/numbers.py"),
        ("util.py", "inv/util.py"),
        ("inv", "shop/stock"),
    ],
)
async def test_a_python_program_runs_as_before_once_a_module_has_moved(old, new, tool, bench, project):
    def run():
        scripts = ("main.py", "tools/own.py")
        return [subprocess.check_output([sys.executable, "-BS", each], cwd=project) for each in scripts]

    write(project, PACKAGE)
    bench.writer.observers.clear()
    before = run()
    result = await tool("lsp", action="rename_file", path=old, new_name=new, apply=True)
    assert not result.is_error and not (project / old).exists(), result.text
    assert run() == before
    assert any("# ours" in path.read_text() for path in project.rglob("use.py"))


async def test_javascript_with_no_project_file_is_renamed_in_more_files_than_can_be_open(
    tool, bench, project
):
    need("typescript-language-server")
    users = {
        f"use/{n}.mjs": "import { wide } from '../w.mjs';\n"
        for n in range(connection.MAX_OPENED_MENTIONS + 9)
    }
    write(project, {"package.json": "{}", "w.mjs": "export function wide() {}\n", **users})
    here = {"action": "rename", "path": "w.mjs", "line": 1, "symbol": "wide"}
    assert (await tool("lsp", new_name="broad", **here)).summary == "preview: 210 edits in 210 files"
    assert "cannot be a name" in (await tool("lsp", new_name="a-b", **here)).text


async def test_go_files_outside_the_build_stop_a_rename_but_not_diagnostics(tool, bench, project):
    need("gopls")
    tagged = "//go:build slow\n\npackage x\n\nvar n = Sum(1)\n"
    write(
        project,
        {"go.mod": "module x\n", "a.go": "package x\n\nfunc Sum(n int) int { return n }\n", "b.go": tagged},
    )
    await tool("read", path="a.go")
    await until(lambda: bench.service(LanguageServers).link.connected)
    here = {"action": "rename", "path": "a.go", "line": 3, "new_name": "Add"}
    assert "means at b.go:5" in (await tool("lsp", symbol="Sum", **here)).text
    assert (await tool("lsp", symbol="n", **here)).summary == "preview: 2 edits in 1 file"
    assert "a.go:3: error" in (await tool("replace", path="a.go", old="return n", new="return m")).text


@pytest.mark.parametrize("kind", ["create", "rename"])
def test_a_servers_new_file_replaces_an_old_one_only_when_it_says_so(kind, bench, project):
    write(project, {"a.odd": "a", "b.odd": "b"})
    a, b = ((project / name).as_uri() for name in ("a.odd", "b.odd"))

    def outcome(**options):
        draft = Draft(bench.roots, "")
        draft.add(
            {"documentChanges": [{"kind": kind, "uri": b, "oldUri": a, "newUri": b, "options": options}]}
        )
        return {change.path.name: change.after for change in draft.changes()}

    with pytest.raises(WorkbenchError, match="already exists"):
        outcome()
    assert outcome(ignoreIfExists=True) == {}
    assert outcome(overwrite=True, ignoreIfExists=True)["b.odd"] == (b"" if kind == "create" else b"a")


async def test_a_rename_names_the_files_of_other_kinds_that_hold_the_name(tool, project):
    write(project, {"cli.py": "def start(): ...\n", "pyproject.toml": "[project.scripts]\nx = 'cli:start'\n"})
    for arguments in ({"action": "rename", "line": 1, "symbol": "start"}, {"action": "rename_file"}):
        result = await tool(
            "lsp", path="cli.py", new_name="go" if "line" in arguments else "go.py", **arguments
        )
        assert "that ty does not read: pyproject.toml" in result.text


async def test_c_uses_in_a_macro_or_an_inactive_branch_stop_a_rename_until_they_are_edited(tool, project):
    need("clangd")
    hidden = "#define T() total(1)\n#ifdef X\nint n = total(2);\n#endif\n"
    code = "int total(int n) { return n; } // total\n%sint f(int total) { return total; }\n"
    write(project, {"a.c": code % hidden})
    here = {"action": "rename", "path": "a.c", "line": 1, "new_name": "sum"}
    assert "means at a.c:2, a.c:4 (" in (await tool("lsp", symbol="total", **here)).text
    assert (await tool("lsp", symbol="n", **here)).summary == "preview: 2 edits in 1 file"
    write(project, {"a.c": code % hidden.replace("total", "sum")})
    assert (await tool("lsp", symbol="total", **here)).summary == "preview: 1 edit in 1 file"
