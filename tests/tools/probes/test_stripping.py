# ruff: noqa: E501  (the tables read best with one case a line)
import json
import subprocess
import sys

import pytest

from tests.support.programs import WORKBENCH, need
from tests.tools.probes.samples import SAMPLES
from tests.tools.probes.toolchains import call
from workbench.tools.probes.languages import known

M = "@BLYCK@"

# A file's name, its text with § for the marker, and what stripping leaves.
REMOVED = [
    ("a.py", 'x = 1\nprint(\n    "§ " + dumps({\n        "label": "a"}),\n    flush=True)\ny = 2\n', "x = 1\ny = 2\n"),
    ("a.py", 'if x:\n    print(f"§ {a}")\n    print("§", b, file=sys.stderr)\n', "if x:\n    pass\n"),
    ("a.py", 'if x: print("§ {}".format(a))\n', "if x: pass\n"),
    ("a.py", 'a(); print("§ %s" % b); c()\nd(); print("§ {}")\n', "a(); c()\nd()\n"),
    ("a.py", 'print("§ {}")  # why\n', "# why\n"),
    ("a.py", 'x = 1\r\nlogging.info("§ %s", a)\r\ny = 2', "x = 1\r\ny = 2"),
    ("a.js", "if (a)\n  console.log(`§ ${b}`);\nelse c();\n", "if (a)\n  {}\nelse c();\n"),
    ("a.js", "f(() => { console.error('§', JSON.stringify({\n a })); });\n", "f(() => { });\n"),
    ("a.js", "let y = 1\nconsole.log('§ {}')\n;[1].map(f)\n", "let y = 1\n;[1].map(f)\n"),
    ("a.js", "let y = 1\nconsole.log('§ {}');\nconsole.log('§ {}');\n(f)()\n", "let y = 1\n;\n(f)()\n"),
    ("a.js", "let y = 1;\nconsole.log('§ {}');\n(f)()\n", "let y = 1;\n(f)()\n"),
    ("a.cpp", 'namespace a {\nvoid f() {\n  printf("§ {}");\n}\n}\n', "namespace a {\nvoid f() {\n}\n}\n"),
    ("a.vue", '<p>a</p>\r\n<script lang="ts">\r\nlet a: B\r\nconsole.log("§ {}")\r\n</script>\r\n', '<p>a</p>\r\n<script lang="ts">\r\nlet a: B\r\n</script>\r\n'),
    ("a.tsx", 'console.log("[app] § " + j);\nconst a = <b />;\n', "const a = <b />;\n"),
    ("a.sh", "if a; then\n  echo '§ {}' >&2\nfi\nprintf '§ %s\\n' \\\n  \"$b\"\n", "if a; then\n  :\nfi\n"),
    ("a.sh", "f() { echo '§ {}'; }\n", "f() { :; }\n"),
    (
        "a.go",
        'package a\n\nimport (\n\t"fmt"\n\t"os"\n)\n\nfunc f() {\n\tfmt.Fprintln(os.Stderr, `§ {}`)\n\tos.Exit(1)\n}\n',
        'package a\n\nimport (\n\t"os"\n)\n\nfunc f() {\n\tos.Exit(1)\n}\n',
    ),
    ("a.rs", 'fn f() {\n    #[cfg(test)]\n    eprintln!("§ {}", a);\n    g();\n}\n', "fn f() {\n    g();\n}\n"),
    ("A.java", 'class A { void f() {\n  if (a) System.err.println("§ " + b);\n} }\n', "class A { void f() {\n  if (a) {}\n} }\n"),
    ("a.cs", 'class A { void F() {\n  Console.WriteLine($"§ {b}");\n} }\n', "class A { void F() {\n} }\n"),
    ("a.dart", "f(a) {\n  switch (a) {\n    case 1:\n      print('§ $a');\n    case 2: g();\n  }\n}\n", "f(a) {\n  switch (a) {\n    case 1:\n      break;\n    case 2: g();\n  }\n}\n"),
    ("a.kt", 'fun f() {\n  println("§ $a")\n  if (a) println("§ $a")\n  g()\n}\n', "fun f() {\n  if (a) {}\n  g()\n}\n"),
    ("a.swift", 'switch a {\ncase 1: print("§ \\(a)")\ndefault: g()\n}\n', "switch a {\ncase 1: break\ndefault: g()\n}\n"),
    ("a.c", 'void f(void) {\n  fprintf(stderr, "§ %d\\n",\n    a);\n}\n', "void f(void) {\n}\n"),
]  # fmt: skip
KEPT = [
    ("a.py", '# print("§ {}")\nMARK = "§ "\nblyck_dbg("§ {}")\n"""\nprint("§ {}")\nexec(1)  # §:probe\n"""\n'),
    ("a.py", 'print("Lines with § are probes")\nprint(a.count("§"))\nprint("§" in a)\nprint("§ {}", file=log)\n'),
    ("a.py", 'pay()  # §:probe\nprint("a")  # § {}\nx = print("§ {}")\nprint("§ {}") or pay()\n'),
    ("a.py", 'def blyck_dbg(label):\n    print("§ " + label)\n'),
    ("a.js", 'const s = `\nconsole.log("§ {}");\n`;\nconsole.log(() => { return "§ {}"; });\na && console.log("§ {}");\n'),
    ("a.sh", "x=$(echo '§ {}')\necho '§ {}' | cat\necho '§ {}' > file\ncat <<E\necho '§ {}'\nE\n"),
    ("notes.md", 'print("§ {}")\n'),
]  # fmt: skip


def workbench(folder, *argv):
    return subprocess.run([WORKBENCH, *argv], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(("name", "before", "after"), REMOVED)
async def test_output_statements_go_and_blocks_stay_valid(name, before, after, tool, project):
    (project / name).write_bytes(before.replace("§", M).encode())
    result = await tool("debug_strip", path=".")
    assert (project / name).read_bytes().decode() == after
    assert result.views[0].files[0].path == name


@pytest.mark.parametrize(("name", "text"), KEPT)
async def test_everything_else_is_listed_and_stays(name, text, tool, project):
    (project / name).write_text(text.replace("§", M))
    listing = (await tool("debug_release_check", path=".")).text
    assert listing.endswith(f"{text.count('§')} marker{'s' * (text.count('§') > 1)}, 0 removable")
    await tool("debug_strip", path=".")
    assert (project / name).read_text() == text.replace("§", M)


async def test_shims_and_files_that_cannot_be_read_whole_are_skipped(tool, project):
    for language in known().values():
        (project / f"helper{language.shim[5:]}").write_text(language.shim_source())
    (project / "huge.py").write_text(f'print("{M} {{}}")\n' + "# padding\n" * 1_700_000)
    before = {path: path.read_bytes() for path in project.iterdir()}
    result = await tool("debug_strip", path=".")
    assert "Nothing to remove" in result.text and "skipped: huge.py is too large" in result.text
    assert {path: path.read_bytes() for path in project.iterdir()} == before


@pytest.mark.parametrize("lang", ["python", "go"])
async def test_a_probe_that_a_formatter_spread_out_is_still_removed(lang, tool, project):
    sample = SAMPLES[lang]
    formatter = [sys.executable, "-m", "ruff", "format", "-n"] if lang == "python" else [need("gofmt"), "-w"]
    (project / sample.name).write_text(sample.code.replace(" // HERE", ""))
    call(project, *formatter, sample.name)
    before = (project / sample.name).read_text()
    line = before[: before.index("return total")].count("\n") + 1
    await tool("debug_probe", path=sample.name, line=line, label="a-long-label" * 9, expr="total")
    call(project, *formatter, sample.name)
    await tool("debug_strip", path=".")
    assert (project / sample.name).read_text() == before


async def test_an_added_shim_stays_until_its_last_probe_goes(tool, project):
    for name in "ab":
        (project / f"{name}.go").write_text(f"package p\n\nfunc {name}() {{\n\treturn\n}}\n")
        await tool("debug_probe", path=f"{name}.go", line=4, label="p", expr="1")
    await tool("debug_strip", path="a.go")
    await tool("debug_strip", path="blyck_probe.go")
    assert (project / "blyck_probe.go").exists()
    await tool("debug_strip", path="b.go")
    assert sorted(path.name for path in project.iterdir()) == ["a.go", "b.go"]


def test_the_commands_suit_ci(project):
    (project / ".gitignore").write_text("build/\n")
    (project / "build").mkdir()
    for name in ("a.py", "build/b.py"):
        (project / name).write_text(f'x = 1\nprint("{M} {{}}")\n')
    check = workbench(project, "release-check")
    assert (
        check.returncode == 1 and check.stdout.startswith("a.py:2: removable") and "b.py:" not in check.stdout
    )
    assert f'-print("{M} {{}}")' in workbench(project, "strip", "--dry-run").stdout
    assert workbench(project, "release-check", "a.py", ".gitignore").returncode == 1
    assert workbench(project, "strip").returncode == 0
    assert (project / "a.py").read_text() == "x = 1\n"
    assert workbench(project, "release-check").returncode == 0
    missing = workbench(project, "release-check", "nowhere")
    assert (missing.returncode, missing.stderr) == (2, "workbench: nowhere does not exist.\n")


@pytest.mark.parametrize(
    "argv", [["release-check"], ["strip"], ["shim", "go"], ["probes", "a.py"], ["run", "true"]]
)
def test_small_commands_import_nothing_heavy(argv, project):
    (project / "a.py").write_text(f'print("{M} {{}}")\n')
    done = subprocess.run(
        [sys.executable, "-X", "importtime", WORKBENCH, *argv], cwd=project, capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "workbench.app.cli" in imported and not imported & {"textual", "anthropic", "mcp", "pydantic"}


def test_the_schemas_keep_to_their_budget():
    from workbench.tools.probes.tools import TOOLS

    assert len(json.dumps([each.definition for each in TOOLS], separators=(",", ":"))) <= 3000


async def test_only_the_running_scripts_of_a_page_are_stripped(tool, project):
    output = f'console.log("{M} {{}}");'
    page = f'<pre>{output}</pre>\n<!-- <script>{output}</script> -->\n<script type="text/plain">{output}</script>\n<script>%s</script>\n'
    (project / "a.html").write_text(page % output)
    assert "a.html:4: removable" in (await tool("debug_release_check")).text
    await tool("debug_strip")
    assert (project / "a.html").read_text() == page % ""


async def test_markers_past_those_listed_are_counted(tool, project):
    (project / "log.txt").write_text("@BLYCK@ {}\n" * 1003)
    assert "the last 3 markers of log.txt" in (await tool("debug_release_check")).text
