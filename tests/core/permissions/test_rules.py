import json

import pytest

from tests.core.agent.test_approvals import answering, is_allowed, suggested
from tests.support.agent import ToolRunner
from tests.support.files import fill
from tests.support.model import say
from workbench.core.bench import Bench
from workbench.core.config import settings
from workbench.core.errors import UsageError
from workbench.core.permissions.book import RuleBook
from workbench.core.permissions.matching import restricting
from workbench.core.permissions.rules import Rule
from workbench.core.tool import Access, Tier


def set_rules(bench, **lists):
    for verdict, rules in lists.items():
        bench.change_setting(f"permissions.{verdict}", rules, save=False)


@pytest.mark.parametrize("rule", ["Bash(git push *)", "Bash(git push:*)"])
@pytest.mark.parametrize(
    ("line", "matches"),
    [
        *((line, True) for line in ("git push", "a && git push -f", "A=1 timeout 5 nice git push")),
        *((line, True) for line in ("echo $(git push)", "(git  'push' x) > f", "bash -c 'a; git push'")),
        *((line, True) for line in ("/usr/bin/git push", "git -C a push", "if a; then git push; fi")),
        *((line, False) for line in ("git pushy", "echo git push", "git commit -m 'git push'")),
    ],
)
async def test_a_deny_rule_sees_each_command_of_a_line(bench, rule, line, matches):
    assert bool(restricting([Rule(rule)], "run", Access(Tier.EXEC, command=line), bench.roots)) == matches


async def test_shells_nested_too_deep_for_a_rule_to_see_through_are_refused(bench, tool, project):
    command = "eval " * 5 + "touch made"
    set_rules(bench, deny=["Bash(touch *)"])
    assert "more than 4 shells" in (await tool("run", command=command)).text
    assert not (project / "made").exists()


@pytest.mark.parametrize(
    ("line", "allowed"),
    [
        *((line, True) for line in ("npm test", "timeout 60 npm test -- a", "cd . && npm test")),
        *((line, False) for line in ("npm test; rm a", "sudo npm test", "npm test > a", "cd / && npm test")),
        *((line, False) for line in ("cd && npm test", "cd ~ && npm test", "A=1 npm test", "npm tests")),
    ],
)
def test_an_allow_rule_must_cover_the_whole_line(line, allowed):
    assert is_allowed(line, rules=["Bash(npm test *)", "Bash(cd *)"]) == allowed


@pytest.mark.parametrize(
    ("granted", "other"),
    [
        ("timeout 60 true", "timeout 5 rm -rf src"),
        ("sed -n 1p a", "sed -i 1d a"),
        ("rm -rf build", "rm -rf build src"),
        ("rm *.pyc", "rm -rf src a.pyc"),
        ("rm '*'", "rm *"),
        ("cd .. && make", "cd .. && rm a"),
        ("cat a | sh", "sh"),
    ],
)
def test_always_grants_no_more_than_it_shows(granted, other):
    assert is_allowed(granted, rules=[suggested(granted)])
    assert not is_allowed(other, rules=[suggested(granted)])


async def test_always_in_another_folder_covers_that_command_alone(bench, tool):
    bench.change_setting("approval", "ask", save=False)
    asked = answering(bench, "a", "n")
    results = [await tool("run", command=command, cwd="..") for command in ("true", "true", "false")]
    assert [each.is_error for each in results] == [False, False, True] and len(asked) == 2


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("./secrets/**", "secrets/a/b", "app/secrets/b"),
        ("/secrets", "secrets/b", "secrets2"),
        (".env", "app/.env", ".envy"),
        ("./.env", ".env", "app/.env"),
        ("src/*.key", "src/a.key", "src/a/b.key"),
        ("//**/*.pem", "a/b.pem", "a/b.pe"),
        ("keys/", "app/keys/a", "keys.py"),
    ],
)
def test_paths_are_gitignore_patterns(project, pattern, inside, outside):
    rule = Rule(f"Read({pattern})")
    assert rule.matches_path(project / inside, project) and not rule.matches_path(project / outside, project)


async def test_deny_beats_ask_beats_allow_in_every_mode(bench, tool):
    set_rules(bench, deny=["Bash(echo a)", "Agent(explore)"], ask=["Bash(echo *)"], allow=["Bash"])
    asked = answering(bench, "y")
    assert "rule Bash(echo a) denies" in (await tool("run", command="echo a")).text
    assert "denies" in (await tool("task", kind="explore", prompt="look")).text
    assert not (await tool("run", command="echo b")).is_error
    assert [choice.key for choice in asked[0].choices] == ["y", "n"]


async def test_edit_rules(bench, tool, project):
    bench.change_setting("approval", "ask", save=False)
    set_rules(bench, deny=["Edit(migrations/**)"], allow=["Edit"])
    for name in ("a", "migrations/1", ".git/config", ".claude/settings.json"):
        await tool("write", path=name, content="")
    assert [path.name for path in project.iterdir()] == ["a"]


@pytest.mark.parametrize("verdict", ["deny", "ask"])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        (
            "lsp",
            {"action": "rename", "path": "a.py", "line": 1, "symbol": "x", "new_name": "y", "apply": True},
        ),
        ("lsp", {"action": "rename_file", "path": "a.py", "new_name": "locked/c.py", "apply": True}),
        ("debug_strip", {}),
    ],
)
async def test_an_edit_rule_covers_files_that_a_call_does_not_name(
    bench, tool, project, verdict, name, arguments
):
    files = {"a.py": "x = 1\n", "locked/b.py": "from a import x\nprint('@BLYCK@ {}', x)\n"}
    fill(project, files)
    set_rules(bench, **{verdict: ["Edit(locked/**)"]})
    assert "Edit(locked/**)" in (await tool(name, **arguments)).text
    assert {each: (project / each).read_text() for each in files} == files
    if verdict == "ask":
        asked = answering(bench, "y")
        assert not (await tool(name, **arguments)).is_error and len(asked) == 1


async def test_a_denied_path_is_closed_to_every_tool(bench, tool, agent, model, project):
    (project / "secrets").mkdir()
    (project / "secrets/keys.py").write_text("from a import total\nprint(total, 'sesame')\n")
    (project / "a.py").write_text("total = 1\n")
    (project / "link.py").symlink_to("secrets/keys.py")
    set_rules(bench, deny=["Read(./secrets/**)"])
    refused = [
        *[await tool("read", path=path) for path in ("secrets/keys.py:1-2", "link.py", "secrets")],
        await tool("search", pattern="ses", path="secrets"),
        await tool("replace", path="secrets/keys.py", old="print", new="repr"),
        await tool("lsp", action="symbols", path="secrets/keys.py"),
        await tool("run", command="cat secrets/keys.py"),
    ]
    assert all("Read(./secrets/**)" in each.text for each in refused), refused
    filtered = [
        await tool("search", pattern="total"),
        await tool("find", glob="*.py"),
        await tool("ast_grep", pattern="total"),
        await tool("lsp", action="references", path="a.py", line=1, symbol="total"),
    ]
    assert all("a.py" in each.text and "sesame" not in each.text for each in filtered), filtered
    model.script(say("Ok."))
    await agent.ask("go")
    assert "sesame" not in json.dumps(model.requests)


async def test_a_rule_can_be_edited_saved_for_the_project_and_removed(bench, tool, project):
    bench.change_setting("approval", "ask", save=False)
    asked = answering(bench, "e (", "e Bash(echo *)", "p")
    await tool("run", command="echo a")
    assert "is not a rule" in asked[1].views[-1].text and asked[2].choices[1].label == "always: echo *"
    assert list(project.iterdir()) == []
    later, elsewhere = Bench(project), Bench(project.parent)
    assert not (await ToolRunner(later)("run", command="echo b")).is_error
    assert (await ToolRunner(elsewhere)("run", command="echo b")).is_error
    [entry] = later.service(RuleBook).entries()
    later.service(RuleBook).remove(entry)
    assert (await ToolRunner(later)("run", command="echo b")).is_error
    await later.aclose()


async def test_lists_add_up_and_an_untrusted_project_can_only_restrict(project):
    settings.save("permissions.deny", ["Bash(a)"])
    (project / ".workbench").mkdir()
    settings.project_file(project).write_text('[permissions]\ndeny = ["Bash(b)"]\nallow = ["Bash"]\n')
    assert Bench(project).settings.permissions == settings.Permissions(deny=("Bash(a)", "Bash(b)"))


async def test_a_malformed_rule_is_named_with_its_line(project):
    settings.save("permissions.deny", ["Bash(rm"])
    with pytest.raises(UsageError, match=r"line 2.*'Bash\(rm' is not a rule"):
        Bench(project)


async def test_a_probe_that_is_code_is_not_covered_by_its_commands_rule(project):
    (project / "a.py").write_text("x = 1\nprint(x)\n")
    bench = Bench(project, {"approval": "ask"}, trust=True)
    set_rules(bench, allow=["Bash(python3 *)"], deny=["Bash(python3 -O *)"])

    async def run(command, expr):
        probes = [{"path": "a.py", "line": 2, "label": "x", "expr": expr}]
        return (await ToolRunner(bench)("run", command=command, probes=probes)).text

    assert '{"x": 1}' in await run("python3 a.py", "x")
    assert "needs approval" in await run("python3 a.py", "abs(x)")
    bench.change_setting("approval", "all", save=False)
    assert "denies this" in await run("python3 -O a.py", "abs(x)")
    await bench.aclose()
