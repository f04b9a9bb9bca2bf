import json

import pytest

from tests.core.recording.conftest import SHOP
from tests.support.model import say
from tests.support.watching import use_python, write


@pytest.fixture
def app(screen, project, monkeypatch):
    use_python(monkeypatch, "own")
    write(project, SHOP)
    return screen


async def test_one_key_on_a_failure_records_it_and_steps_go_both_ways(app, model):
    async with app(size=(140, 40)) as app:
        await app.send("!pytest -q")
        await app.click("ERROR")
        await app.press("R")
        await app.sees("test_shop.py::test_capital", "shop.py:6", "return 0  ⇒ returns 0", "⇒ tier = 'Gold'")
        await app.press("up")
        await app.sees("▶     except KeyError:  ⇒ caught KeyError: 'Gold'")
        assert "returns 0" not in app.text
        await app.press("left")
        await app.sees("Cart.total", "⇒ amount = 100 (pass 50)", "▶         rate = rate_for(self.tier)")
        await app.press("down", "down", "right", "end")
        await app.sees("cut = amount * share  ⇒ cut = 0")
        await app.press("down")
        await app.sees("▶         return discounted(amount, rate)  ⇒ returns 100")
        model.script(say("Seen."))
        await app.press("a")
        await app.sees("Ask the agent about")
        await app.press("enter")
        await app.sees("Seen.")
        assert app.app.focused is app.app.prompt


async def test_a_value_is_followed_to_its_origin_and_the_call_goes_to_the_chat(app, model):
    async with app(size=(80, 24)) as app:
        await app.send("/record pytest -q")
        await app.sees("⇒ returns 0")
        await app.press("home")
        await app.click("o origin")
        await app.sees("Where tier came from")
        await app.press("enter")
        await app.sees("test_shop.py:10", 'It was made there, by `"Gold"`')
        await app.press("backspace", "a")
        await app.sees("Ask the agent about rate_for")
        model.script(say("The tier has a capital."))
        await app.press("enter")
        await app.sees("The tier has a capital.")
        assert "caught KeyError" in json.dumps(model.requests[-1]["messages"][-1])
        await app.send("/record")
        await app.sees("⇒ returns 0")


async def test_a_command_that_ran_none_of_the_projects_code_says_so(app):
    async with app() as app:
        await app.send("/record")
        await app.sees("Nothing has been recorded yet")
        await app.send("/record true")
        await app.sees("None of the project's Python or Node code")


async def test_the_colours_of_a_failure_message_are_left_out(app, project):
    write(project, {"test_text.py": "def test_text():\n    assert 'one'.upper() == 'one'\n"})
    async with app() as app:
        await app.send("/record pytest -q --color=yes test_text.py")
        await app.sees("o origin", "assert 'ONE' == 'one'", "+ ONE")
        assert "x1b" not in app.text


async def test_clicks_and_keys_move_among_calls_and_open_the_editor(app):
    async with app(size=(140, 40)) as app:
        await app.send("/record pytest -q")
        await app.sees("⇒ returns 0")
        await app.click("discounted(")
        await app.sees("▶     return amount - cut")
        await app.click("cut = amount * share")
        await app.sees("▶     cut = amount * share")
        await app.press("s")
        await app.sees("Suspect ")
        await app.click("⌫ undo jump")
        await app.sees("▶     cut = amount * share")
        await app.click("e edit")
        await app.sees("F9 break")
        text = app.app.editing.current.text
        assert "cut = amount" in text.lines[text.cursor_location[0]]
