"""Whatever a parser of outside text is given, it answers or refuses. It never breaks."""

import ast
import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.core.probes.conftest import captured
from tests.support.programs import REPOSITORY
from workbench.core.errors import WorkbenchError
from workbench.core.permissions.rules import Rule, exact_rule
from workbench.core.setup.documents import read_document
from workbench.core.syntax.sourcemaps import SourceMap
from workbench.core.watch.javascript.placing import place
from workbench.core.watch.javascript.script import Script, Unwatchable


def soup(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=14).map("".join)


PATTERNS = soup(*"*?[]!#\\()~/. :-^", "**", "//", "../", ":*", "domain:", "src", "git push", "\0", "\n")
KINDS = st.sampled_from(["Bash", "Read", "Edit", "WebFetch", "Task", "mcp__a", ""])


@settings(max_examples=500)
@given(KINDS, PATTERNS, PATTERNS)
def test_a_rule(kind, specifier, subject):
    rule, cwd = Rule(f"{kind}({specifier})"), Path("/nowhere/project")
    with contextlib.suppress(WorkbenchError):
        answers = (
            rule.matches_command(subject),
            rule.matches_host(subject),
            rule.matches_tool("task", subject),
        )
        assert all(isinstance(each, bool) for each in answers)
        if kind in ("Read", "Edit") and rule.matches_path(cwd / "src/a.py", cwd):
            assert (cwd / "src/a.py").is_relative_to(rule.reach(cwd)[0])


@settings(max_examples=300)
@given(PATTERNS.map(str.strip).filter(bool))
def test_an_exact_rule_matches_its_command_and_no_longer_one(command):
    rule = Rule(exact_rule(command))
    assert rule.matches_command(command)
    assert not rule.matches_command(f"{command} x")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzing")


@settings(max_examples=400)
@given(
    soup(
        *"[]{}'\"&*!|>%@`?-:,# \t",
        "\n",
        "\n  ",
        "\nname: ",
        "\ntools:",
        "\n---\n",
        "\r\n",
        "!!int ",
        "<<: ",
        "\\U",
    )
)
def test_front_matter(folder, text):
    path = folder / f"{len(list(folder.iterdir()))}.md"
    path.write_text(f"---\nname: {text}\n---\nBody")
    with contextlib.suppress(WorkbenchError):
        document = read_document(path)
        assert isinstance(document.text("name"), str)
        assert all(isinstance(each, str) for each in document.items("tools"))
        assert document.body.endswith("Body")


NUMBERS = st.integers(-3, 50) | st.integers()
MAPS = st.fixed_dictionaries(
    {
        "sources": st.lists(st.sampled_from(["a.ts", "", None]), max_size=2),
        "mappings": soup(*"ACDEg/,;", "AAAA", "AACA"),
    }
)
SECTIONS = st.fixed_dictionaries(
    {"offset": st.fixed_dictionaries({"line": NUMBERS, "column": NUMBERS}), "map": MAPS}
)


@settings(max_examples=400)
@given(MAPS | st.fixed_dictionaries({"sections": st.lists(SECTIONS, max_size=2)}), st.integers(1, 3))
def test_a_source_map(folder, content, line):
    code = "const a = 1;\nconst f = (b) => a + b;\nf(2);\n"
    (folder / "a.ts").write_text(code)
    with contextlib.suppress(WorkbenchError, Unwatchable):
        source_map = SourceMap(json.dumps(content).encode())
        script = Script(folder / "a.js", code, (source_map, lambda name: folder / name))
        for index in range(len(source_map.sources)):
            for placement in place(script, script.open_source(index), line, "a"):
                assert 0 <= placement.start <= placement.end <= len(code)


REPORTS = [
    node.value.split("\n")
    for name in ("test_crashes.py", "test_failures.py")
    for node in ast.walk(ast.parse((REPOSITORY / "tests/core/probes" / name).read_text()))
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value.count("\n") > 1
]
HEADINGS = [
    *(
        " FAIL  a.test.ts > adds",
        " ❯ a.test.ts:3:9",
        "⎯⎯⎯ Failed Tests 1 ⎯⎯⎯",
        "⎯⎯⎯[1/1]⎯",
        "  ● adds",
        "FAIL a.js",
    ),
    *(
        "  1 failing",
        "  1) adds:",
        "not ok 1 - adds",
        "  ---",
        "  ...",
        "  error: |-",
        "✖ failing tests:",
        "✖ adds (1ms)",
    ),
    *(
        "--- FAIL: TestAdds (0.00s)",
        "    a_test.go:3: no",
        "---- adds stdout ----",
        "thread 'adds' panicked at a.rs:3:9:",
    ),
    *(
        "[ERROR] a.ATest.adds -- Time elapsed: 0 s <<< FAILURE!",
        "ATest > adds() FAILED",
        "1) adds(ATest)",
        "Failures (1):",
    ),
    *("    at f (a.js:1:2)", "\tat a.ATest.adds(ATest.java:3)", ""),
]


@settings(max_examples=300)
@given(st.randoms(use_true_random=True))
def test_a_failure_report_that_is_cut_and_mixed_hides_no_probe(chance):
    lines = [line for _ in range(3) for line in chance.choice(REPORTS)] + chance.choices(HEADINGS, k=12)
    for _ in range(10):
        line = lines.pop(chance.randrange(len(lines)))
        cut = chance.randrange(len(line) + 1)
        lines.insert(
            chance.randrange(len(lines)), chance.choice([line, line[:cut], line[cut:], line + "9" * 5000])
        )
    events = captured(REPOSITORY, "\n".join([*lines, '@BLYCK@ {"label": "last"}\n']).encode())
    assert "last" in [event.label for event in events]
