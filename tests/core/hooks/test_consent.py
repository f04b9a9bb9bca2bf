import json
import subprocess
import sys

import pytest

from tests.core.agent.test_approvals import answering
from tests.core.hooks.conftest import answer, group
from tests.support.files import fill
from tests.support.model import results, say, use
from tests.support.programs import WORKBENCH
from tests.tools.mcp.test_servers import SAMPLE
from workbench.core.agent.session import Submission
from workbench.core.bench import Bench
from workbench.core.config import settings
from workbench.core.events import Notice
from workbench.core.setup.consent import Consent
from workbench.tools.mcp import servers

pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture
async def bench(project):
    bench = Bench(project)
    yield bench
    await bench.aclose()


def claude_settings(folder, **given):
    fill(folder, {".claude/settings.json": json.dumps(given)})


@pytest.mark.parametrize("reply", ["y", "n"])
async def test_their_hooks_rules_and_servers_need_one_yes(
    agent, model, bench, home, project, reply, monkeypatch
):
    claude_settings(home, hooks={"Stop": [group("touch ran")]}, permissions={"deny": ["Read(a)"]})
    server = {"type": "stdio", "command": sys.executable, "args": [SAMPLE]}
    fill(home, {".claude.json": json.dumps({"projects": {str(project): {"mcpServers": {"calc": server}}}})})
    fill(project, {"a": "x"})
    asked = answering(bench, reply)
    model.script(say(use("read", path="a")), say("Done."), say("Again."))
    await agent.ask("go")
    await agent.ask("again")
    monkeypatch.setattr(servers, "WAIT_SECONDS", 60)
    await bench.service(servers.McpServers).start(tools := {}, wait=True)
    effects = (
        (project / "ran").exists(),
        "denies" in results(model.requests[1])[0],
        "mcp__calc__add" in tools,
    )
    assert effects == (reply == "y",) * 3 and len(asked) == 1
    assert settings.read_layer(settings.user_file())["claude_setup"] is (reply == "y")


@pytest.mark.parametrize(
    ("setup", "flags", "ran"),
    [(None, ["--trust"], set()), (True, [], {"mine"}), (True, ["--trust"], {"mine", "theirs"})],
)
def test_a_script_gets_only_what_was_agreed(model, home, project, setup, flags, ran):
    claude_settings(home, hooks={"Stop": [group("touch mine")]})
    claude_settings(project, hooks={"Stop": [group("touch theirs")]})
    fill(project, {".workbench/config.toml": "claude_setup = true"})
    if setup:
        settings.save("claude_setup", True)
    model.script(say("Done."))
    subprocess.run([WORKBENCH, "-p", "go", *flags], cwd=project, input=b"", check=True)
    assert {path.name for path in project.glob("[a-z]*")} == ran


async def test_a_projects_hooks_are_shown_and_again_when_they_or_their_script_change(
    agent, model, bench, project
):
    settings.save(
        "hooks", {"Stop": [group('sh "$CLAUDE_PROJECT_DIR"/check.sh')]}, settings.project_file(project)
    )
    fill(project, {"check.sh": "echo 1 >> log"})
    asked, model.otherwise = answering(bench, "y", "y", "n", "y"), say("Done.")
    for _ in range(2):
        await agent.ask("go")
    assert [each.title[:5] for each in asked] == ["Trust", "This "] and "check.sh" in asked[1].views[0].text
    fill(project, {"check.sh": "echo 2 >> log"})
    for _ in range(2):
        await agent.ask("go")
    settings.save("hooks", {"Stop": [group("echo 3 >> log")]}, settings.project_file(project))
    await agent.ask("go")
    assert (project / "log").read_text().split() == ["1", "1", "3"] and len(asked) == 4


async def test_an_untrusted_projects_rules_can_only_restrict(bench, tool, project):
    claude_settings(project, permissions={"allow": ["Bash"], "deny": ["Read(/a)"]})
    fill(project, {"a": "x"})
    bench.change_setting("claude_setup", True)
    await bench.service(Consent).refresh()
    assert "needs approval" in (await tool("run", command="true")).text
    assert "denies" in (await tool("read", path="a")).text


@pytest.mark.parametrize("automatic", [False, True])
async def test_an_automatic_turn_gets_no_imported_rule_or_hooks_allow(
    agent, model, bench, home, project, automatic
):
    allowing = group(answer(permissionDecision="allow"), "Write")
    claude_settings(home, permissions={"allow": ["Bash(touch *)"]}, hooks={"PreToolUse": [allowing]})
    bench.change_setting("claude_setup", True)
    model.script(say(use("run", command="touch a"), use("write", path="b", content="")), say("Done."))
    await agent.session.submit(Submission("go", automatic=automatic))
    assert [(project / name).exists() for name in "ab"] == [not automatic] * 2


async def test_one_faulty_hook_costs_no_other(agent, model, bench, home, project):
    claude_settings(home, hooks={"Stop": [group("true", "("), {"hooks": 3}, group("touch ran")]})
    fill(project, {".claude/settings.local.json": "{ oops"})
    bench.change_setting("claude_setup", True)
    model.script(say("Done."))
    await agent.ask("go")
    assert (project / "ran").exists() and len(agent.saw(Notice)) == 3


@pytest.mark.parametrize(
    ("written", "fault"),
    [
        ({"permissions": {"deny": "Read(a)"}}, "`permissions.deny` must be a list"),
        ({"permissions": ["Read(a)"]}, "`permissions` must be an object"),
        ([{"permissions": {}}], "must hold an object"),
    ],
)
async def test_rules_in_the_wrong_shape_do_not_lapse_in_silence(agent, bench, home, written, fault):
    fill(home, {".claude/settings.json": json.dumps(written)})
    bench.change_setting("claude_setup", True)
    await bench.service(Consent).refresh()
    assert fault in agent.saw(Notice)[0].message
