import json

import pytest

from tests.support.agent import AgentDriver
from tests.support.files import fill
from tests.support.model import say, use
from workbench.app.prompt.attachments import submission_for
from workbench.core.bench import Bench

pytestmark = pytest.mark.usefixtures("home")


async def first_request(model, folder, *, trust=False):
    bench = Bench(folder, trust=trust)
    driver = AgentDriver(bench)
    model.script(say("Hello."))
    await driver.ask("hi")
    await driver.session.aclose()
    await bench.aclose()
    return model.requests[-1]["system"][0]["text"]


async def test_personal_ones_come_first_and_then_the_repository_from_its_top_down(model, project, home):
    fill(home, {".config/x": "", ".codex/AGENTS.md": "mark-1", ".claude/CLAUDE.md": "mark-2"})
    fill(
        project,
        {".git/HEAD": "", "AGENTS.md": "mark-3", ".claude/CLAUDE.md": "mark-4", "b/AGENTS.md": "not-here"},
    )
    fill(
        project, {".claude/rules/style.md": "mark-5", "a/CLAUDE.md": "mark-6", "a/CLAUDE.local.md": "mark-7"}
    )
    fill(project.parent, {"AGENTS.md": "not-here"})
    system = await first_request(model, project / "a")
    places = [system.index(f"mark-{number}") for number in range(1, 8)]
    assert places == sorted(places) and "not-here" not in system


async def test_imports_go_four_deep_each_once_and_not_inside_code(model, project):
    fill(project, {f"d/{n}.md": f"depth-{n} @{n + 1}.md @../CLAUDE.md" for n in range(1, 7)})
    fill(project, {"AGENTS.md": "shared-words", "code.md": "not-here"})
    fill(project, {"CLAUDE.md": "@AGENTS.md\nSee @d/1.md. Not `@code.md` or a@code.md\n```\n@code.md\n```"})
    system = await first_request(model, project)
    assert [system.count(f"depth-{n}") for n in range(1, 7)] == [1, 1, 1, 1, 0, 0]
    assert system.count("shared-words") == 1 and "not-here" not in system


@pytest.mark.parametrize("trust", [False, True])
async def test_only_a_trusted_project_brings_in_a_file_from_outside(model, project, home, trust):
    fill(home, {"a.md": "by-import", "b.md": "by-link", "s/SKILL.md": "---\ndescription: by-skill\n---\nx"})
    fill(project, {"AGENTS.md": "@~/a.md", ".claude/skills/keep": ""})
    (project / "CLAUDE.local.md").symlink_to(home / "b.md")
    (project / ".claude/skills/s").symlink_to(home / "s")
    system = await first_request(model, project, trust=trust)
    assert [word in system for word in ("by-import", "by-link", "by-skill")] == [trust] * 3


async def test_an_import_obeys_deny_rules_and_masks(agent, model, bench, project):
    fill(
        project,
        {"AGENTS.md": "@.env @private.md", ".env": "API_TOKEN=f8a7s6d5f4g3h2j1", "private.md": "not-here"},
    )
    bench.change_setting("permissions.deny", ["Read(./private.md)"])
    model.script(say("Hello."))
    await agent.ask("hi")
    sent = json.dumps(model.requests[0])
    assert "API_TOKEN=[masked" in sent and "f8a7s6" not in sent and "not-here" not in sent


async def test_a_subfolder_and_a_path_rule_speak_once_when_a_file_is_first_touched(agent, model, project):
    fill(project, {"a/AGENTS.md": "of-the-folder", "a/b/x.ts": "1\n", "top.txt": "1\n"})
    fill(project, {".claude/rules/ts.md": '---\npaths:\n  - "**/*.{ts,tsx}"\n---\nof-the-rule'})
    model.script(*(say(use("read", path=path)) for path in ("top.txt", "a/b/x.ts", "a/b/x.ts")), say("Done."))
    await agent.ask("go")
    for words in ("of-the-folder", "of-the-rule"):
        assert [json.dumps(request).count(words) for request in model.requests] == [0, 0, 1, 1]
    assert model.requests[0]["system"] == model.requests[-1]["system"]


async def test_an_attached_file_brings_its_folders_instructions(agent, model, project):
    fill(project, {"a/AGENTS.md": "of-the-folder", "a/x.txt": "1\n"})
    model.script(say("Seen."))
    await agent.session.submit(await submission_for("see @a/x.txt", agent.session))
    assert "of-the-folder" in json.dumps(model.requests[0])


async def test_an_attached_file_obeys_deny_rules_and_masks(agent, bench, project):
    fill(project, {".env": "API_TOKEN=f8a7s6d5f4g3h2j1", "private.md": "x"})
    bench.change_setting("permissions.deny", ["Read(./private.md)"])
    (attached,) = (await submission_for("@.env @private.md", agent.session)).attachments
    assert "API_TOKEN=[masked" in attached.text


async def test_changed_instructions_arrive_without_a_new_system_prompt(agent, model, project):
    model.otherwise = say("Yes.")
    for words in ("first-words", "second-words", "first-words"):
        fill(project, {"AGENTS.md": words})
        await agent.ask("hi")
        assert words in json.dumps(model.requests[-1]["messages"][-1]) or len(model.requests) == 1
    await agent.ask("hi")
    assert "-words" not in json.dumps(model.requests[-1]["messages"][-1])
    assert model.requests[0]["system"] == model.requests[-1]["system"]
