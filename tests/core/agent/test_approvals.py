import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.model import results, say, use
from workbench.core import events
from workbench.core.bench import Bench
from workbench.core.bus import Bus
from workbench.core.permissions.allowlist import simple_commands
from workbench.core.permissions.matching import allows, suggested_rule
from workbench.core.permissions.rules import Rule
from workbench.core.tool import Access, Tier
from workbench.core.views import DiffView
from workbench.core.workspace.roots import Roots


def is_allowed(line, prefixes=(), rules=()):
    access = Access(Tier.EXEC, command=line)
    return allows([*map(Rule, rules)], prefixes, "run", access, Roots(Path(__file__).parent, Bus()))


def suggested(line):
    return suggested_rule("run", Access(Tier.EXEC, command=line))


def answering(bench, *answers):
    """Someone at the screen, who gives these answers in turn. Returns what they were asked."""
    asked, waiting = [], list(answers)

    def hear(question):
        asked.append(question)
        bench.questions.answer(question.id, *waiting.pop(0).split(" ", 1))

    bench.questions.attended = True
    bench.bus.subscribe(events.Asked, hear)
    return asked


@pytest.mark.parametrize(
    ("mode", "refused"),
    [
        ("plan", [False, True, True]),
        ("ask", [False, True, True]),
        ("edits", [False, False, True]),
        ("auto", [False] * 3),
        ("all", [False] * 3),
    ],
)
async def test_each_mode_lets_its_tiers_through(bench, tool, mode, refused):
    bench.change_setting("approval", mode, save=False)
    calls = [
        await tool("find", glob="*"),
        await tool("write", path="a", content=""),
        await tool("run", command=":"),
    ]
    assert [call.is_error and call.text.startswith("Refused") for call in calls] == refused


@pytest.mark.parametrize(
    "path", [".git/hooks/pre-commit", ".workbench/config.toml", ".mcp.json", "sub/.git/config"]
)
async def test_a_write_that_could_run_code_counts_as_exec(bench, tool, project, path):
    bench.change_setting("approval", "edits", save=False)
    assert "exec call needs approval" in (await tool("write", path=path, content="x")).text
    assert not (project / path).exists()


async def test_a_request_shows_the_diff_and_a_refusal_carries_its_reason(bench, agent, model, project):
    bench.change_setting("approval", "ask", save=False)
    asked = answering(bench, "n use b.txt")
    model.script(say(use("write", path="a.txt", content="hello\n")), say("Ok."))
    await agent.ask("go")
    (view,) = asked[0].views
    assert isinstance(view, DiffView) and "+hello" in view.files[0].hunks
    assert "They said: use b.txt" in results(model.requests[1])[0]
    assert not (project / "a.txt").exists()


async def test_always_covers_the_prefix_that_was_shown(bench, tool):
    bench.change_setting("approval", "ask", save=False)
    asked = answering(bench, "a", "n")
    assert not (await tool("run", command="git status -s")).is_error
    assert asked[0].choices[1].label == "always: git status *"
    assert not (await tool("run", command="git status")).is_error
    assert (await tool("run", command="git push")).is_error
    assert len(asked) == 2


async def test_plan_mode_ends_when_the_plan_is_accepted(bench, agent, model, project):
    bench.change_setting("approval", "plan", save=False)
    answering(bench, "a")
    model.script(
        say(use("write", path="early", content="")),
        say(use("plan", plan="1. Write it")),
        say(use("write", path="late", content="")),
        say("Done."),
    )
    await agent.ask("go")
    assert [path.name for path in project.iterdir()] == ["late"]


async def test_a_question_comes_back_with_the_choice(bench, tool):
    answering(bench, "2", "other neither")
    assert "tabs" in (await tool("ask", question="Which?", choices=["spaces", "tabs"])).text
    assert "neither" in (await tool("ask", question="Which?", choices=["spaces", "tabs"])).text


async def test_an_untrusted_folder_changes_only_looks(project):
    (project / ".workbench").mkdir()
    (project / ".workbench/config.toml").write_text(
        'theme = "light"\napproval = "all"\nallow = ["rm"]\n[probes]\ninvestigate_approval = "all"\n'
    )
    bench = Bench(project)
    assert (bench.settings.theme, bench.settings.approval, bench.settings.allow) == ("light", "ask", ())
    asked = answering(bench, "y")
    assert await bench.ask_trust(project, "") and await bench.ask_trust(project, "")
    again = Bench(project).settings
    assert (len(asked), again.approval, again.probes.investigate_approval) == (1, "all", "ask")


@pytest.mark.parametrize(
    "line", ["pytest", "pytest -q", "pytest -k 'a;b' && pytest", "pytest 2>&1", " pytest\n"]
)
def test_allowed_lines(line):
    assert is_allowed(line, ["pytest"])


@pytest.mark.parametrize(
    "line",
    [
        *(
            "pytest; rm x",
            "pytest $(x)",
            "pytest > f",
            "pytestx",
            "pytest `x`",
            "pytest & x",
            "pytest | sh",
            "",
        ),
        *(
            "pytest\nrm x",
            'pytest "$(x)"',
            "A=1 pytest",
            "pytest <(x)",
            "pytest # '\nrm x #'",
            "pytest\rx",
            "(pytest)",
        ),
    ],
)
def test_lines_that_must_be_asked_about(line):
    assert not is_allowed(line, ["pytest"])


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("python -m pytest -q", "Bash(python -m pytest -q)"),
        ("npm run build && ls -l", "Bash(npm run build && ls -l)"),
        ("ls -l", "Bash(ls *)"),
        ("rm *.pyc", r"Bash(rm \*.pyc)"),
    ],
)
def test_suggested_rules(line, rule):
    assert suggested(line) == rule


PIECES = [
    *" \t\n;|&'\"\\$`()<>#{}!=*",
    "ok",
    "ok ",
    " ok",
    "bad",
    "&&",
    "2>&1",
    ">/dev/null",
    "$'",
    "\\\n",
    "\r",
]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=7).map("".join), min_size=40, max_size=40))
def test_bash_runs_nothing_else_for_an_allowed_line(tmp_path_factory, tails):
    folder = tmp_path_factory.mktemp("lines")
    lines = [f"ok {tail}" for tail in tails if is_allowed(f"ok {tail}", ["ok"], ["Bash(ok *)"])]
    script = 'ok() { :; }; command_not_found_handle() { echo "ran $1" >&3; }; PATH=; '
    script += 'for l; do (eval "$l"); done 3>&1'
    ran = subprocess.run(["bash", "-c", script, "bash", *lines], cwd=folder, capture_output=True, text=True)
    assert (ran.stdout, list(folder.iterdir())) == ("", [])


@given(st.text())
def test_any_text_is_judged_without_failing(line):
    assert all(simple_commands(line) or [["none"]])
    assert not line.strip() or is_allowed(line, rules=[suggested(line)])


@pytest.mark.parametrize(
    ("name", "arguments", "shown"),
    [
        (
            "lsp",
            {"action": "rename_file", "path": "a.py", "new_name": "b.py", "apply": True},
            "moved from a.py",
        ),
        ("debug_probe", {"path": "a.py", "line": 2, "label": "seen", "expr": "x"}, "+__blyck__("),
        ("debug_strip", {}, "-print("),
        ("task", {"kind": "general", "prompt": "Count the sheep."}, "Count the sheep."),
    ],
)
async def test_a_request_shows_what_the_call_would_do(bench, tool, project, name, arguments, shown):
    (project / "a.py").write_text(source := "x = 1\nprint('@BLYCK@ {}')\n")
    bench.change_setting("approval", "ask", save=False)
    asked = answering(bench, "n")
    assert (await tool(name, **arguments)).is_error
    assert shown in str(asked[0].views) and (project / "a.py").read_text() == source
