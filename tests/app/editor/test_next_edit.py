import contextlib
import subprocess
import threading
from pathlib import Path

import pytest

from tests.app.editor.test_editor import CODE, open_file
from tests.support.model import Scripted
from tests.support.next_edit import part, rewriting
from tests.support.programs import need, until
from workbench.app.editor.language_features import identifiers
from workbench.core.config.settings import user_file
from workbench.core.next_edit.recordings import read_cases
from workbench.core.next_edit.text import Snapshot


@pytest.fixture
def editor(screen, bench, model, project):
    (project / "cart.txt").write_text(CODE)
    model.otherwise = rewriting()

    @contextlib.asynccontextmanager
    async def opened(place="cart.txt:2:99", enabled=True):
        if enabled:
            bench.change_setting("next_edit.enabled", True)
        async with screen() as app:
            await open_file(app, place)
            yield app

    return opened


async def request_with(model, text):
    return await until(lambda: next((each for each in model.requests if text in str(each["messages"])), None))


async def test_it_is_off_until_switched_on(editor, model):
    async with editor(enabled=False) as app:
        await app.sees("Ctrl+N switches on")
        await app.press("1")
        await app.pilot.pause(0.6)
        assert model.requests == []
        await app.press("ctrl+n", "2")
        await request_with(model, "012<|cursor|>")
        await app.loses("Ctrl+N switches on")
        await app.press("ctrl+n", "ctrl+s")
        await app.sees("suggestions are off")
        await app.loses("cart.txt •")


async def test_the_offer_is_not_made_again(editor):
    async with editor(enabled=False) as app:
        await app.sees("Ctrl+N switches on")
    async with editor(enabled=False) as app:
        await app.press("1")
        await app.sees("amount = 01")
        assert "Ctrl+N switches on" not in app.text
    assert not user_file().exists()


async def test_ghost_text_is_typed_through_accepted_undone_and_paid_for(editor, model, project):
    model.otherwise = rewriting("0 +¦", "0 + sum(items)\n    log(amount)")
    async with editor() as app:
        await app.press(*" +")
        await app.sees("amount = 0 + sum(items)", "log(amount)", "Tab accepts")
        await app.press(*" su")
        await app.sees("amount = 0 + sum(items)", "2:20")
        await app.press("tab", "ctrl+s")
        await until(lambda: "sum(items)\n    log(amount)\n    return" in (project / "cart.txt").read_text())
        await app.press("ctrl+z")
        await app.loses("log(amount)")
        assert "amount = 0 + su " in app.text
        await app.press("f4")
        await app.send("/cost")
        await app.sees("next edit:")


async def test_a_replacement_shows_as_a_diff_and_tab_asks_for_the_next(editor, model):
    model.script(rewriting("return amount", "return total"), rewriting("(items)", "(items, tax)"))
    async with editor() as app:
        await app.press("0")
        await app.sees("- 3      return amount", "+        return total")
        await app.press("tab")
        await app.sees("  3      return total", "def total(items, tax):", "Tab accepts")
        assert "+    return total" in part(model.requests[1], "edit_history")


async def test_a_dismissed_suggestion_does_not_come_back(editor, model):
    model.script(rewriting("0.¦", "0.125"), rewriting("0.1¦", "0.125"))
    async with editor() as app:
        await app.press(".")
        await app.sees("0.125")
        await app.press("escape", "1")
        await until(lambda: len(app.app.session.conversation.charges) == 2)
        await app.sees("amount = 0.1 ")
        assert "Tab accepts" not in app.text


@pytest.mark.parametrize("key", ["x", "left", "f4"])
async def test_a_key_closes_the_connection_at_once(editor, model, key):
    model.script(rewriting("¦", "STALE", break_after=2, resume=threading.Event()))
    async with editor() as app:
        await app.press("1")
        await until(lambda: model.requests)
        await app.press(key)
        await until(lambda: model.server.abandoned == 1, timeout=10)
        assert "STALE" not in app.text


async def test_a_failing_service_is_mentioned_quietly_and_typing_goes_on(editor, model):
    model.otherwise = Scripted(status=429, message="Slow down", headers={"retry-after": "60"})
    async with editor() as app:
        await app.press("1")
        await app.sees("Suggestions paused: Rate limited")
        await app.press(*"23")
        await app.sees("amount = 0123")
        assert len(model.requests) == 1 and app.text.count("Rate limited") == 1


async def test_edits_in_a_secret_file_reach_no_later_request(editor, model, project):
    (project / "production").write_text("TOKEN=hunter2\n")
    (project / ".env").symlink_to("production")
    async with editor() as app:
        await app.press("f4")
        await app.send("/open .env")
        await app.sees("never sent")
        await app.press("x", "ctrl+pageup", "1")
        await request_with(model, "01<|cursor|>")
        assert "hunter2" not in str(model.requests)


async def test_a_reload_is_not_history_and_a_checkout_clears_it(editor, model, project):
    git = [need("git"), "-C", project, "-c", "user.name=a", "-c", "user.email=a@b"]
    for command in (["init"], ["commit", "--allow-empty", "-m", "one"]):
        subprocess.run(git + command, check=True, capture_output=True)
    async with editor() as app:
        await app.press("1", "ctrl+s")
        await until(lambda: "01" in (project / "cart.txt").read_text())
        (project / "cart.txt").write_text(CODE.replace("0", "01") + "# theirs\n")
        await app.sees("# theirs")
        await app.press("2")
        history = part(await request_with(model, "012<|cursor|>"), "edit_history")
        assert "+    amount = 01\n" in history and "theirs" not in history
        subprocess.run([*git, "checkout", "-b", "other"], check=True, capture_output=True)
        await app.press("3")
        assert part(await request_with(model, "0123<|cursor|>"), "edit_history") == ""


async def test_a_request_holds_definitions_diagnostics_and_probe_values(editor, model, project, bench):
    (project / "pyproject.toml").write_text("")
    (project / "money.py").write_text("def taxed(amount):\n    return amount * 2\n\n\nUNUSED = 1\n")
    (project / "main.py").write_text("from money import taxed\n\ntaxed(taxed(nothing))\n")
    bench.probes.add("p", {"due": 42}, loc="main.py:3", source="log", session_id="one")
    async with editor("main.py:4") as app:
        await app.sees("● 3")
        for asked in range(20):
            await app.press("#")
            await until(lambda asked=asked: len(model.requests) > asked)
            if context := part(model.requests[-1], "additional_context"):
                break
        assert context == "money.py:1\ndef taxed(amount):\n    return amount * 2"
        observed = part(model.requests[-1], "observations")
        assert "line 3: probe: due=42" in observed and "line 3: error: Name `nothing`" in observed


def test_without_semantic_tokens_the_syntax_tree_gives_the_names():
    line = 'const é = total("text", cart.items); // remark'
    names = identifiers(Snapshot(Path("a.ts"), ("", line), (1, 0)))
    assert [(row, line[start:stop]) for row, start, stop in names] == [
        (1, word) for word in ("é", "total", "cart", "items")
    ]


async def test_a_users_own_edits_can_be_recorded_for_the_eval(editor, project):
    async with editor("cart.txt:1", enabled=False) as app:
        await app.press(*"async ", "ctrl+end", *"total([])", "f4")
        await app.send("/next-edit record mine.jsonl")
        await app.sees("Recorded 2 steps")
    ((snapshot, history, expected),) = read_cases(project / "mine.jsonl")
    assert (snapshot.cursor, history[0].new) == ((3, 0), ("async def total(items):",))
    assert "\n".join(expected) == f"async {CODE}total([])"
