import threading

import pytest

from tests.support.files import fill
from tests.support.model import say, think, use
from tests.support.programs import until
from workbench.tools.lsp import after_write
from workbench.widgets.prompt import activity


@pytest.fixture(autouse=True)
def patient_checks(monkeypatch):
    monkeypatch.setattr(after_write, "WAIT_SECONDS", 60)
    monkeypatch.setattr(after_write, "FIRST_WAIT_SECONDS", 60)


async def test_bad_news_is_in_sight(screen, model):
    model.script(
        say(
            use("run", command="seq 1000 1020; exit 1"),
            use("write", path="a.py", content="print(nowhere)\n"),
            use("write", path="a.gleam", content="\n"),
        ),
        say("Done."),
    )
    async with screen(size=(90, 44)) as app:
        await app.send("go")
        await app.sees("Done.", "│ 1020", "! write a.py", "a.py:1: error", "Not checked for errors")
        assert "1001" not in app.text


async def test_bad_news_from_inside_a_subagent_or_a_cell_is_in_sight_and_outlives_a_resume(screen, model):
    model.script(
        say(use("task", kind="general", prompt="work")),
        say(use("write", path="a.py", content="print(nowhere)\n")),
        say(use("write", path="b.py", content="print(mended)\n")),
        say(use("replace", path="b.py", old="mended", new="1")),
        say("The report."),
        say(use("eval", language="python", code="await tool.write(path='c.py', content='print(lost)')")),
        say("Done."),
    )
    news = (
        "! task",
        "changed a.py, b.py",
        "a.py:1: error",
        "b.py (changed again since)",
        "! eval",
        "c.py:1: error",
    )
    async with screen(size=(90, 44)) as app:
        await app.send("go")
        for step in ("! task", "! eval", "3 files"):
            await app.sees(step)
        await until(lambda: not app.app.session.busy)
        await app.sees(*news)
        assert "a.py (changed" not in app.text and "c.py (changed" not in app.text
        earlier = app.app.session.conversation.id
        await app.send("/new")
        await app.loses("! task")
        await app.send(f"/resume {earlier}")
        await app.sees(*news)


async def test_the_list_is_pinned_once_and_notes_and_attachments_are_exported(screen, model, project):
    def todo(status):
        return use("todo", items=[{"text": "Look", "status": status}, {"text": "Mend it"}])

    (project / "notes.txt").write_text("It fails on Mondays.\n")
    model.script(say(think("Look first."), todo("doing")), say(todo("done")), say("Done."))
    async with screen() as app:
        await app.send("go by @notes.txt")
        await app.sees("Done.", "Look first.", "● Look")
        assert app.text.count("Mend it") == 1
        await app.send("/export out.md")
        await app.sees("Exported")
        await app.send("/new")
        await app.loses("Mend it")
    exported = (project / "out.md").read_text()
    assert "> Look first." in exported and "It fails on Mondays." in exported


async def test_a_place_in_a_reply_opens_by_a_click_or_by_enter(screen, model, project):
    fill(project, {"src/cart.py": "\n" * 9, "b.py": "\n" * 9})
    model.script(say("See `cart.py:4`, and b.py:7."))
    async with screen() as app:
        editing = app.app.editing
        await app.send("go")
        await app.click("cart.py:4")
        await until(lambda: editing.current and editing.current.text.cursor_location == (3, 0))
        await app.press("f4", "tab")
        await app.sees("⏎ show")
        await app.press("tab", "enter")
        await app.sees("Open which?")
        await app.press("down", "enter")
        await until(lambda: (editing.current.name, editing.current.text.cursor_location) == ("b.py", (6, 0)))


async def test_a_silent_service_is_shown_as_silent(screen, model, monkeypatch):
    monkeypatch.setattr(activity, "SILENT_SECONDS", 0.5)
    model.script(say("Thinking aloud " * 5, break_after=3, resume=(go_on := threading.Event())))
    async with screen() as app:
        await app.send("go")
        await app.sees("Thinking aloud", "the service has been silent for")
        go_on.set()
        await app.loses("silent")


async def test_a_narrow_window_has_a_ticker_whose_failures_are_mended(screen, project):
    (project / "a.py").write_text("assert 1 == 2\n")
    async with screen(size=(80, 24)) as app:
        await app.send("!python3 a.py")
        await app.sees("✗ 1 failure", "AssertionError", "a.py:1", "exit 1")
        (project / "a.py").write_text("")
        await app.send("!python3 a.py")
        await app.sees("exit 0", "◆ mended crash")
        await app.click("F2 events")
        await app.sees("run-", "1 event")
