import json
import subprocess

import pytest

from tests.support.files import fill
from tests.support.model import results, say, use
from tests.support.openai_apis import OpenAiModel
from tests.support.programs import WORKBENCH
from workbench.app.commands.custom import every_command
from workbench.core.config import settings
from workbench.core.setup.library import Library

pytestmark = pytest.mark.usefixtures("home")


def document(body, **fields):
    return (
        "---\n"
        + "".join(f"{name.replace('_', '-')}: {value}\n" for name, value in fields.items())
        + f"---\n{body}"
    )


async def test_a_skill_costs_its_name_and_description_until_it_is_read(agent, model, project, home):
    fill(
        home, {".claude/skills/pdf/SKILL.md": document("the-body", name="pdf", description="Use when: forms")}
    )
    fill(home, {".claude/skills/pdf/more.md": "the-reference", ".claude/other.md": "not-here"})
    fill(
        project,
        {
            ".agents/skills/ship/SKILL.md": document(
                "x", description="not-here", disable_model_invocation="true"
            )
        },
    )
    paths = ("skill://pdf", "skill://pdf/more.md", "skill://pdf/../../other.md", "skill://nope")
    model.script(say(*(use("read", path=path) for path in paths)), say("Done."))
    await agent.ask("go")
    first = json.dumps(model.requests[0])
    assert "- pdf: Use when: forms" in first and "the-body" not in first and "not-here" not in first
    body, reference, outside, unknown = results(model.requests[1])
    assert "the-body" in body and "the-reference" in reference
    assert "outside the skill's folder" in outside and "The skills are: ship, pdf" in unknown


@pytest.mark.parametrize(
    "text",
    [
        "---\ndescription: One: two\n---\nx",
        "\ufeff---\r\nname: s\r\ndescription: 'One: two'\r\n---\r\nx",
        "---\ndescription: >\n  One:\n  two\nargument-hint: [a] [b]\n---\nx",
        "# One: two\nx",
    ],
)
async def test_front_matter_is_taken_as_people_write_it(bench, project, text):
    fill(project, {".claude/skills/s/SKILL.md": text})
    assert Library.of(bench).skills["s"].description == "One: two"


@pytest.mark.parametrize(
    ("path", "body", "name", "sent"),
    [
        (".claude/commands/git/fix.md", "Fix $ARGUMENTS.", "git:fix", 'Fix a "b c".'),
        (".claude/commands/fix.md", "$1 then $2 for $5.50", "fix", "a then b c for $5.50"),
        (".claude/commands/fix.md", "$0 then $ARGUMENTS[1]", "fix", "a then b c"),
        (".opencode/command/fix.md", "Fix it.", "fix", 'Fix it.\n\na "b c"'),
        (".workbench/commands/fix.md", "awk $1: $ARGUMENTS", "fix", 'awk $1: a "b c"'),
    ],
)
async def test_a_command_takes_its_arguments(bench, project, path, body, name, sent):
    fill(project, {path: body})
    assert Library.of(bench).invocable[name].prompt('a "b c"') == sent


async def test_a_projects_command_beats_a_skill_and_only_the_newer_built_in_ones(bench, project, home):
    fill(project, {f".workbench/commands/{name}.md": "the project's" for name in ("login", "undo", "ship")})
    fill(
        home,
        {
            ".claude/commands/hooks.md": "mine",
            ".agents/skills/ship/SKILL.md": "mine",
            ".codex/prompts/own.md": "mine",
        },
    )
    summaries = {name: command.summary for name, command in every_command(bench).items()}
    assert {name for name, summary in summaries.items() if summary == "the project's"} == {"login", "ship"}
    assert {name for name, summary in summaries.items() if summary == "mine"} == {"own"}


def test_a_skill_can_be_called_with_p(model, project):
    fill(project, {".claude/skills/ship/SKILL.md": document("Ship $ARGUMENTS now.", description="Ships")})
    model.script(say("Shipped."))
    subprocess.run([WORKBENCH, "-p", "/ship v2"], cwd=project, input=b"", check=True)
    assert "Ship v2 now." in model.requests[0]["messages"][0]["content"][0]["text"]


async def test_a_custom_subagent_has_its_own_prompt_tools_and_model(agent, model, bench, project):
    critic = document(
        "Be harsh.", name="critic", description="Reviews code", tools="Read, Grep", model="haiku"
    )
    fill(project, {".claude/agents/reviewer.md": critic})
    bench.change_setting("approval", "plan", save=False)
    model.script(
        say(use("task", prompt="look", kind="critic")),
        say("Fine."),
        say(use("task", prompt="x", kind="nope")),
        say("Done."),
    )
    await agent.ask("go")
    outer, inner = model.requests[:2]
    assert "- critic: Reviews code" in outer["system"][0]["text"] and "Be harsh." not in json.dumps(outer)
    assert "Be harsh." in inner["system"][0]["text"] and inner["model"] == "claude-haiku-5-5"
    names = {tool["name"] for tool in inner["tools"]}
    assert {"read", "search"} <= names and not {"run", "write", "find", "task"} & names
    assert "The kinds are: explore, debug, general, critic" in results(model.requests[3])[0]


async def test_reading_a_skill_that_was_left_out_says_why(tool, project):
    fill(project, {".claude/skills/big/SKILL.md": "x" * 200_001})
    assert "over 200 kB" in (await tool("read", path="skill://big")).text


async def test_a_subagent_that_may_edit_can_apply_what_it_proposes(agent, model, bench, project):
    fixer = document("Fix.", description="Fixes", tools="Read, Edit")
    fill(project, {".claude/agents/fixer.md": fixer, "a.py": "f(1)\n"})
    bench.change_setting("approval", "all", save=False)
    model.script(
        say(use("task", prompt="rename f", kind="fixer")),
        say(use("ast_edit", pattern="f($X)", rewrite="g($X)")),
        say(use("resolve", action="apply", reason="As asked")),
        say("Renamed."),
        say("Done."),
    )
    await agent.ask("go")
    assert (project / "a.py").read_text() == "g(1)\n"


async def test_only_the_users_own_subagent_may_use_another_provider(agent, model, bench, project, home):
    other = OpenAiModel("chat")
    settings.save("providers.own", {"api": "chat", "base_url": other.url})
    bench.reload_settings()
    text = document("Help.", description="Helps", provider="own", model="small")
    fill(home, {".claude/agents/mine.md": text})
    fill(project, {".claude/agents/theirs.md": text})
    other.script(say("From the other."))
    model.script(say(use("task", prompt="a", kind="mine")), say(use("task", prompt="b", kind="theirs")))
    model.script(say("From the same."), say("Done."))
    await agent.ask("go")
    other.server.close()
    assert (
        "From the other." in results(model.requests[1])[0]
        and "From the same." in results(model.requests[3])[0]
    )
    assert other.faults == [] and [request["model"] for request in other.requests] == ["small"]


def test_doctor_lists_what_it_found_and_what_is_not_supported(project, home):
    hooks = {"Stop": [{"hooks": [{"command": "make lint"}, {"type": "prompt"}]}], "PreCompact": []}
    fill(
        home, {".claude/settings.json": json.dumps({"hooks": hooks, "permissions": {"deny": ["Bash(rm *)"]}})}
    )
    fill(home, {".claude.json": json.dumps({"mcpServers": {"wiki": {"command": "wiki"}}})})
    fill(
        project,
        {"AGENTS.md": "x", ".claude/skills/s/SKILL.md": document("x", description="d", context="fork")},
    )
    shown = subprocess.run([WORKBENCH, "doctor"], cwd=project, capture_output=True, text=True).stdout
    for words in (
        f"✓ instructions {project}/AGENTS.md",
        "s: not supported: `context`",
        "Stop: make lint (claude_setup is not on)",
        "Stop hooks of the type prompt are not supported",
        "PreCompact hooks are not supported",
        "1 rule in",
        "wiki (claude_setup is not on)",
    ):
        assert words in shown
