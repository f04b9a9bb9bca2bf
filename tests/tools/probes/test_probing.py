import json
import re
import shlex
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.programs import need, until
from tests.tools.probes.samples import SAMPLES
from tests.tools.probes.toolchains import build, call, printed, to_build
from workbench.core.events import BadgeChanged
from workbench.tools.probes.inserting.insertion import plan_probe
from workbench.tools.probes.inserting.inventory import InsertedProbes
from workbench.tools.probes.stripping.leftovers import survey_files

LABEL = "a \"b\" 'c'\n\\u000a $d `e` */ ??/ é😀 «expr»"


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


async def probe(tool, path, line, expr, label="p"):
    result = await tool("debug_probe", path=path, line=line, label=label, expr=expr)
    assert not result.is_error, result.text
    return result


@pytest.mark.timeout(300)
@pytest.mark.parametrize("lang", to_build(SAMPLES))
async def test_probes_on_every_line_report_and_change_nothing_else(lang, tool, project):
    sample = SAMPLES[lang]
    (project / sample.name).write_text(sample.code)
    expected = build(lang, project)().stdout
    for line in range(sample.code.count("\n"), 0, -1):
        shifted = line_now(project / sample.name, line)
        if line == sample.line:
            await probe(tool, sample.name, shifted, "total", LABEL)
            if sample.throwing:
                await probe(
                    tool, sample.name, line_now(project / sample.name, line), sample.throwing, "throws"
                )
        else:
            await probe(tool, sample.name, shifted, "1", f"line-{line}")

    debug = build(lang, project)()
    assert debug.stdout == expected
    events = {event["label"]: event for event in printed(debug.stderr)}
    assert all("@BLYCK@ {" in line for line in debug.stderr.splitlines())
    assert (events[LABEL]["vals"], events[LABEL]["level"]) == ({"total": 6}, "debug")
    name, _, number = events[LABEL]["loc"].partition(":")
    assert name == sample.name
    assert "expr" in (project / name).read_text().split("\n")[int(number) - 1].partition("`e`")[2]
    if sample.throwing:
        assert events["throws"]["level"] == "warn" and events["throws"]["vals"]["error"]
    release = build(lang, project, release=True)()
    assert (release.stdout, release.stderr) == (expected, "")

    assert not (await tool("debug_strip", path=sample.name)).is_error
    assert (project / sample.name).read_text() == sample.code
    assert [
        path.name for path in project.iterdir() if path.suffix != ".class" and "blyck" in path.name.lower()
    ] == []


def line_now(path, original):
    own = [number for number, text in enumerate(path.read_text().split("\n"), 1) if "@BLYCK@" not in text]
    return own[original - 1]


@settings(max_examples=150)
@given(
    lang=st.sampled_from(sorted(SAMPLES)),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ends=st.lists(st.sampled_from(["\n", "\r\n", "\r"]), min_size=1, max_size=3),
    final_end=st.booleans(),
    probes=st.lists(st.tuples(st.floats(0, 1), st.text(min_size=1, max_size=8)), min_size=1, max_size=3),
)
def test_probe_then_strip_gives_back_the_same_bytes(
    tmp_path_factory, lang, encoding, ends, final_end, probes
):
    folder, sample = tmp_path_factory.mktemp("round"), SAMPLES[lang]
    path = folder / sample.name
    lines = sample.code.splitlines()
    text = "".join(line + ends[number % len(ends)] for number, line in enumerate(lines))
    path.write_bytes((text if final_end else text.rstrip()).encode(encoding))
    before = files(folder)
    for share, label in probes:
        for change in plan_probe(path, path.name, 1 + int(share * (len(lines) - 6)), label, "1").changes:
            change.path.write_bytes(change.after)
    assert files(folder) != before
    for change in survey_files(folder.iterdir(), str).changes:
        change.path.unlink() if change.after is None else change.path.write_bytes(change.after)
    assert files(folder) == before


@pytest.mark.parametrize("code", ['def f():\n    "Only this."', '"Only this."', "x = 1\r\n# end"])
async def test_a_probe_at_the_end_of_a_file_with_no_line_end_leaves_no_trace(code, tool, project):
    (project / "a.py").write_bytes(code.encode())
    await probe(tool, "a.py", code.count("\n") + 1, "1")
    compile((project / "a.py").read_text(), "a.py", "exec")
    await tool("debug_strip")
    assert (project / "a.py").read_bytes() == code.encode()


@pytest.mark.parametrize(
    ("text", "following"),
    [
        ("It goes on", "import functools"),
        ("About sums", "total = sum("),
        ("n for n in", "total = sum("),
        ("elif total", "if total > 100:"),
        ("else:", "total = total + \\"),
        ("def sum(self)", "total = sum("),
    ],
)
async def test_a_probe_that_cannot_stand_at_a_line_moves_and_says_so(text, following, tool, project):
    code = SAMPLES["python"].code
    (project / "a.py").write_text(code)
    result = await probe(tool, "a.py", code[: code.index(text)].count("\n") + 1, "1")
    assert "moved" in result.text
    assert (project / "a.py").read_text().rpartition("@BLYCK@:probe\n")[2].lstrip().startswith(following)


@pytest.mark.parametrize("lang", SAMPLES)
async def test_bad_input_never_damages_a_file(lang, tool, project):
    sample = SAMPLES[lang]
    (project / sample.name).write_text(sample.code)
    broken = (
        ['a"; b; "', "$(a", "a\nb", " "]
        if lang == "bash"
        else ["a +", "a); b(", "a) + (b", "a\nb", " ", "a # // b"]
    )
    cases = [
        (999, "1", "no line 999"),
        (0, "1", "no line 0"),
        *((sample.line, each, "not parse") for each in broken),
    ]
    for line, expr, complaint in cases:
        result = await tool("debug_probe", path=sample.name, line=line, label="p", expr=expr)
        assert result.is_error and complaint in result.text, expr
    assert files(project) == {sample.name: sample.code.encode()}


async def test_a_python_probe_sees_closures_private_names_and_class_bodies(tool, project):
    code = "def f(a):\n    class C:\n        b = 2\n"
    code += "        def g(self):\n            self.__c = 3\n            pass\n    C().g()\nf(1)\n"
    (project / "main.py").write_text(code)
    for text, expr in (("pass", "[a, self.__c]"), ("b = 2", "a"), ("def g", "__qualname__")):
        lines = [line.strip() for line in (project / "main.py").read_text().split("\n")]
        at = next(number for number, line in enumerate(lines, 1) if line.startswith(text))
        await probe(tool, "main.py", at, expr)
    values = [list(event["vals"].values()) for event in printed(build("python", project)().stderr)]
    assert values == [[1], ["f.<locals>.C"], [[1, 3]]]


async def test_a_shell_probe_runs_under_plain_sh_and_errexit(tool, project):
    (project / "job").write_text('#!/bin/sh\nset -e\nname="a \\"b\\""\nfalse && true\necho "$?"\n')
    await probe(tool, "job", 5, "$name/$?")
    done = call(project, "sh", "job")
    assert (done.stdout, printed(done.stderr)[0]["vals"]) == ("1\n", {"$name/$?": 'a "b"/1'})


@pytest.mark.parametrize("runner", ["pytest", "node"])
async def test_a_probe_is_seen_once_through_a_test_runner(runner, tool, project):
    if runner == "pytest":
        name, command = "test_a.py", f"{shlex.quote(sys.executable)} -m pytest -q -p no:cacheprovider"
        (project / name).write_text("def test_a():\n    total = 5\n    assert total == 6\n")
    else:
        name, command = "a.test.mjs", f"{need('node')} --test"
        (project / name).write_text(
            'import test from "node:test"; import assert from "node:assert";\n'
            'test("a", () => { const total = 5;\n  assert.equal(total, 6);\n});\n'
        )
    line = int(re.search(r":(\d+)\.", (await probe(tool, name, 3, "total")).text)[1])
    await tool("run", command=command)
    events = json.loads((await tool("debug_read")).text)["events"]
    assert [(event["label"], event["loc"]) for event in events] == [
        ("p", f"{name}:{line}"),
        ("crash", f"{name}:{line + 1}"),
    ]
    assert events[0]["vals"] == {"total": 5}


async def test_the_agents_probes_are_counted_through_edits(tool, bench, project):
    def badges():
        return [
            event.text for event in tool.events if isinstance(event, BadgeChanged) and event.name == "probes"
        ]

    (project / ".gitignore").write_text("b.ts\n")
    (project / "a.py").write_text("x = 1\n")
    (project / "b.ts").write_text("let x = 1;\n")
    await probe(tool, "a.py", 1, "1")
    await probe(tool, "b.ts", 1, "1")
    assert any("a.py:2, b.ts:2" in remind() for remind in bench.reminders)
    await tool("read", path="a.py")
    await tool("write", path="a.py", content="x = 2\n")
    await until(lambda: len(badges()) == 3)
    await tool("debug_strip", path=".")
    assert badges() == ["1 probe", "2 probes", "1 probe", ""]
    assert (project / "b.ts").read_text() == "let x = 1;\n"
    assert not any("probes" in remind() for remind in bench.reminders)


async def test_a_java_probe_in_a_package_names_its_path_in_the_project(tool, project):
    path = "src/main/java/shop/Main.java"
    (project / path).parent.mkdir(parents=True)
    (project / path).write_text(
        "package shop;\nclass Main { public static void main(String[] a) {\n  return;\n} }\n"
    )
    await probe(tool, path, 3, "a.length")
    call(project, need("javac"), "-sourcepath", "src/main/java", "-d", "out", path)
    (event,) = printed(call(project, need("java"), "-cp", "out", "shop.Main").stderr)
    assert (event["loc"], event["vals"]) == (f"{path}:3", {"a.length": 0})


@pytest.mark.parametrize(("lang", "runner"), [("go", ["go", "run"]), ("java", ["java"])])
async def test_a_program_that_is_run_as_one_file_needs_no_other(lang, runner, tool, bench, project):
    sample = SAMPLES[lang]
    (project / sample.name).write_text(sample.code)
    await probe(tool, sample.name, sample.line, "total")
    assert (list(files(project)), bench.service(InsertedProbes).total) == ([sample.name], 1)
    events = printed(call(project, need(runner[0]), *runner[1:], sample.name).stderr)
    assert events[-1]["vals"] == {"total": 6}


async def test_go_probes_in_a_programs_two_files_and_a_library_survive_gofmt(tool, bench, project):
    sources = {
        "go.mod": "module shop\ngo 1.21\n",
        "main.go": 'package main\n\nimport "shop/lib"\n\nfunc main() {\n\tlib.F(other())\n}\n',
        "a-b.go": "package main\n\nfunc other() int {\n\treturn 2\n}\n",
        "lib/lib.go": "package lib\n\nfunc F(n int) {\n\t_ = n\n}\n",
    }
    (project / "lib").mkdir()
    for name, code in sources.items():
        (project / name).write_text(code)
    for name, line in (("main.go", 6), ("a-b.go", 4), ("lib/lib.go", 4)):
        await probe(tool, name, line, "1")
    call(project, need("gofmt"), "-w", ".")
    events = printed(call(project, need("go"), "run", ".").stderr)
    assert [event["loc"].partition(":")[0] for event in events] == ["main.go", "a-b.go", "lib/lib.go"]
    await bench.service(InsertedProbes).recount()
    assert bench.service(InsertedProbes).total == 3
    await tool("debug_strip")
    call(project, "gofmt", "-w", ".")
    left = {str(path.relative_to(project)): path.read_text() for path in project.rglob("*.*")}
    assert left == sources


@pytest.mark.parametrize("lang", SAMPLES)
async def test_a_probes_diff_shows_its_label_and_expression_briefly(lang, tool, bench, project):
    async def slow_check(changes):
        return "was checked"

    bench.writer.observers.append(slow_check)
    sample = SAMPLES[lang]
    (project / sample.name).write_text(sample.code)
    result = await probe(tool, sample.name, sample.line, "total + 12345", "the-label")
    (line,) = [line for line in result.views[0].files[0].hunks.split("\n") if "the-label" in line]
    assert "total + 12345" in line and len(line) < 320
    assert "was checked" not in result.text + (await tool("debug_strip")).text


async def test_a_python_probe_gives_a_dataclass_by_field(tool, project):
    code = (
        "from dataclasses import *\n@dataclass\nclass A:\n    n: int\n    secret: str = field(repr=False)\n"
    )
    (project / "main.py").write_text(code + "probe = A(1, 'x')\npass\n")
    await probe(tool, "main.py", 7, "probe")
    assert printed(build("python", project)().stderr)[0]["vals"] == {"probe": {"n": 1}}


async def test_a_probe_fits_before_a_line_that_starts_with_a_semicolon(tool, project):
    code = "let sum = 0\nfor (const x of [1, 2]) sum += x\n;[sum] = [0]\n"
    (project / "a.js").write_text(code)
    await probe(tool, "a.js", 3, "sum")
    assert printed(call(project, need("node"), "a.js").stderr)[0]["vals"] == {"sum": 3}
    await tool("debug_strip")
    assert (project / "a.js").read_text() == code
