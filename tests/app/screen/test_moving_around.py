"""Scrolling, copying and choosing in the chat, the prompt and the terminal, by keys and by mouse."""

from textual import events

from tests.support.model import say, think, use
from tests.support.programs import until

LONG_REPLY = "\n\n".join(f"Paragraph {number}." for number in range(40))


def wheel(widget, kind):
    x, y = widget.region.x + 2, widget.region.y + 2
    widget.app.post_message(kind(None, x, y, 0, 0, 0, False, False, False))


async def test_the_chat_scrolls_and_its_cursor_opens_and_copies_a_card(screen, model, project):
    (project / "a.txt").write_text("inside\n")
    model.script(say(use("read", path="a.txt")), say(LONG_REPLY))
    async with screen(size=(80, 24)) as app:
        await app.send("go")
        await app.sees("Paragraph 39.")
        wheel(app.app.chat, events.MouseScrollUp)
        await app.sees("more below")
        await app.press("pagedown")
        await app.loses("more below")
        await app.press("tab", "home")
        await app.sees("Describe a bug")
        await app.press("down", "down", "enter")
        await app.sees("inside")
        await app.press("y")
        await until(lambda: "inside" in app.app.clipboard)
        await app.press("end")
        await app.sees("Paragraph 39.")
        await app.press(*"hi")
        await until(lambda: app.app.prompt.text == "hi")


async def test_a_click_opens_a_long_note_and_the_whole_to_do_list(screen, model):
    items = [{"text": f"Step {number}."} for number in range(6)]
    note = "\n".join(f"Thought {number}." for number in range(12))
    model.script(say(think(note), use("todo", items=items)), say("Done."))
    async with screen(size=(80, 30)) as app:
        await app.send("go")
        await app.sees("Done.", "○ Step 1.")
        assert "Step 5." not in app.text and "Thought 11." not in app.text
        await app.click("○ Step 1.")
        await app.sees("Step 5.")
        await app.click("… more")
        await app.sees("Thought 6.")


async def test_a_completion_is_chosen_by_arrows_or_a_click_and_esc_closes_the_menu(screen):
    async with screen() as app:
        await app.press(*"/approval ")
        await app.sees(" edits")
        await app.press("down", "down", "tab")
        await until(lambda: app.app.prompt.text == "/approval edits")
        await app.press("ctrl+c", *"/the")
        await app.click("/theme [NAME]")
        await app.sees("high-contrast")
        await app.press("escape")
        await app.loses("high-contrast")
        assert app.app.prompt.text == "/theme "


async def test_the_terminal_scrolls_back_copies_by_dragging_and_switches_tabs(screen):
    async with screen() as app:
        terminal = app.app.terminal
        await app.press("f3", *"seq 1000 1099", "enter")
        await app.sees("│1099")
        wheel(terminal, events.MouseScrollUp)
        await app.sees("3 lines back")
        await app.press(*"clear; echo $((6*7))", "enter")
        await until(lambda: terminal.render_line(0).text.startswith("42"))
        await app.pilot.mouse_down(terminal, offset=(1, 1))
        await app.pilot.hover(terminal, offset=(2, 1))
        await app.pilot.mouse_up(terminal, offset=(2, 1))
        await until(lambda: app.app.clipboard == "42")
        await app.click("+ ─")
        await app.sees("shell │ shell")
        await app.loses("│42")
        await app.click("shell │ shell")
        await app.sees("│42")
