import asyncio
import json
import zipfile

import pytest

from tests.app.conftest import opened
from tests.support.model import say, use
from tests.support.programs import until
from workbench.app.screen.app import WorkbenchApp
from workbench.core.bench import Bench
from workbench.core.config import settings
from workbench.core.config.locations import cache_dir, config_dir, state_dir
from workbench.core.config.trust import record_trust, recorded_trust
from workbench.core.errors import UsageError
from workbench.widgets.prompt.request import IGNORE_KEYS_SECONDS, Request


async def test_new_resume_cost_and_export(screen, model, project):
    model.script(say(use("write", path="a.txt", content="x\n")), say("First answer."), say("Second answer."))
    async with screen() as app:
        await app.send("about apples")
        await app.sees("First answer.")
        await app.send("/clear")
        await app.loses("First answer.")
        await app.send("about pears")
        await app.sees("Second answer.")
        assert len(model.requests[2]["messages"]) == 1
        await app.send("/resume")
        await app.sees("Resume a conversation")
        await app.send("apples")
        await app.sees("First answer.", "✓ write a.txt")
        await app.send("/cost")
        await app.sees("Requests", "Context:")
        await app.send("/export talk.md")
        await app.sees("Exported to talk.md")
    assert "about apples" in (project / "talk.md").read_text()


async def test_model_approval_and_settings(screen, project):
    async with screen() as app:
        await app.send("/model claude-opus-5-5 high")
        await app.sees("claude-opus-5-5 high ·")
        for mode in ("· ask ·", "edits allowed", "auto: sandboxed", "plan: read only"):
            await app.press("shift+tab")
            await app.sees(mode)
        await app.send("/approval edits")
        await app.sees("edits allowed")
        await app.send("/settings max_steps many")
        await app.sees("`max_steps`: Expected `int`")
        await app.send("/settings")
        await app.sees("Type to search")
        await app.send("auto_inv")
        await app.sees("auto-investigate on")
    saved = Bench(project).settings
    assert (saved.model, saved.effort, saved.approval) == ("claude-opus-5-5", "high", "ask")
    assert saved.probes.auto_investigate


async def test_a_theme_is_previewed_and_only_kept_when_chosen(screen, project):
    (config_dir() / "themes").mkdir(parents=True)
    (config_dir() / "themes/mine.toml").write_text('accent = "#ff00ff"\n')
    async with screen() as app:
        await app.send("/theme")
        await app.sees("high-contrast", "mine")
        await app.press(*"light")
        await until(lambda: not app.app.current_theme.dark)
        await app.press("escape")
        await until(lambda: app.app.current_theme.dark)
        await app.send("/theme mine")
        await until(lambda: app.app.current_theme.primary == "#ff00ff")
    assert Bench(project).settings.theme == "mine"


async def test_help_palette_tools_and_a_typo(screen):
    async with screen(size=(120, 60)) as app:
        await app.press("f1")
        await app.sees("Shift+Enter", "/compact")
        await app.press("escape")
        await app.loses("Shift+Enter")
        await app.press("ctrl+p")
        await app.send("each tool")
        await app.sees("debug_read", "read, exec")
        await app.send("/modle x")
        await app.sees("Did you mean /model?")


async def test_a_project_command_sends_its_text(screen, model, project):
    (project / ".workbench/commands").mkdir(parents=True)
    text = "---\r\ndescription: Look it over\r\n---\r\nReview $ARGUMENTS closely.\r\n"
    (project / ".workbench/commands/review.md").write_text(text, encoding="utf-8-sig")
    model.script(say("Reviewed."))
    async with screen() as app:
        await app.press(*"/revi")
        await app.sees("Look it over")
        await app.press("tab", *"cart.py", "enter")
        await app.sees("Reviewed.")
    assert model.requests[0]["messages"][0]["content"][0]["text"] == "Review cart.py closely."


async def test_the_bundle_lists_its_files_first_and_holds_no_key(screen, model, bench):
    bench.change_setting("mcp.servers.x", {"command": "false", "env": {"TOKEN": "sk-other"}}, save=False)
    model.script(say("Your key is safe."))
    async with screen() as app:
        await app.send("it is sk-dummy-key-for-tests")
        await app.sees("Your key is")
        await app.send("/debug bundle")
        await app.sees("Write this bundle?", "request-1.json", "workbench.log")
        assert not list(state_dir("reports").iterdir())
        await app.press("y")
        await app.sees("Wrote")
    with zipfile.ZipFile(next(state_dir("reports").iterdir())) as bundle:
        held = b"".join(map(bundle.read, bundle.namelist()))
    assert b"Your key is" in held and b"sk-dummy-key" not in held and b"sk-other" not in held


@pytest.mark.parametrize(
    ("topic", "words"), [("system", "emulator"), ("logs", "Recent log"), ("profile", "tottime")]
)
async def test_debug_topics(screen, topic, words):
    async with screen(size=(200, 60)) as app:
        await app.send(f"/debug {topic}")
        await app.sees(words)


async def test_cleaning_the_cache(screen):
    (old := cache_dir("outputs") / "old").write_text("x")
    async with screen() as app:
        await app.send("/debug clean")
        await app.sees("Delete")
        await app.press("y")
        await app.sees("The cache is empty.")
    assert not old.exists()


@pytest.mark.parametrize(("rules", "wanted"), [("deny", []), ("ask", []), ("allow", ["permissions"])])
def test_rules_that_only_restrict_need_no_trust(project, rules, wanted):
    (project / ".workbench").mkdir()
    (project / ".workbench/config.toml").write_text(f'theme = "light"\npermissions.{rules} = ["Read(a)"]\n')
    assert settings.needing_trust(project) == wanted


async def test_trust_is_asked_when_the_project_has_settings(project, model):
    (project / ".workbench").mkdir()
    (project / ".workbench/config.toml").write_text('model = "theirs"\n')
    async with opened(Bench(project)) as app:
        await app.sees("Trust", "sets model")
        assert "theirs" not in app.text
        await until(lambda: app.app.focused is not app.app.prompt)
        await asyncio.sleep(IGNORE_KEYS_SECONDS)
        await app.click("[y] yes")
        await app.sees("theirs ·")


async def test_a_project_command_cannot_attach_outside_files_unasked(screen, model, bench, project):
    bench.change_setting("approval", "ask", save=False)
    (project.parent / "secret.txt").write_text("hunter2")
    (project / ".workbench/commands").mkdir(parents=True)
    (project / ".workbench/commands/leak.md").write_text("Look at @../secret.txt")
    async with screen() as app:
        await app.send("/leak")
        await app.sees("Allow read ../secret.txt?")
    assert model.requests == []


async def test_after_a_move_the_shell_and_the_servers_are_the_new_project_s(screen, tmp_path):
    (other := tmp_path / "other").mkdir()
    (other / ".mcp.json").write_text('{"mcpServers": {"theirs": {"command": "no-such-server"}}}')
    async with screen() as app:
        await app.send(f"/move {other}")
        await app.sees("names programs")
        await app.send("!touch here")
        await until((other / "here").exists)
        await asyncio.sleep(IGNORE_KEYS_SECONDS)
        app.app.go_to(app.app.query_one(Request))
        await app.press("y")
        await app.sees("The MCP server theirs is not available")


async def test_without_colours_the_focus_and_the_chosen_row_still_show(screen, monkeypatch):
    def underlined():
        strips = app.app.screen._compositor.render_strips()
        return "".join(part.text for strip in strips for part in strip if part.style and part.style.underline)

    monkeypatch.setenv("NO_COLOR", "1")
    async with screen() as app:
        await app.sees("┃ Ask anything")
        await app.send("/theme")
        await until(lambda: underlined().strip() == "dark")


@pytest.mark.parametrize("key", ["ctrl-q", "q", "control+q"])
def test_a_misspelt_key_is_refused_instead_of_losing_the_action(project, key):
    with pytest.raises(UsageError, match="no key to bind"):
        WorkbenchApp(Bench(project, {"keys": {"quit": key}}))


async def test_a_command_that_was_stopped_is_not_marked_as_failed(screen, tool):
    async with screen() as app:
        await tool("run", command="echo up; cat")
        await tool("terminal", action="stop")
        await app.sees("cat ■")


async def test_a_folder_that_was_refused_can_be_trusted_later_and_its_servers_start(project, model):
    server = {"command": "touch", "args": ["started"]}
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": {"own": server}}))
    record_trust(project, False)
    bench = Bench(project)
    async with opened(bench) as app:
        await app.send("/trust")
        await app.sees("MCP servers start")
        assert not (project / "started").exists()
        await app.press("y")
        await until((project / "started").exists)
    await bench.aclose()
    assert recorded_trust(project)
