import asyncio
import contextlib
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.core.next_edit.predictor import Predictor
from workbench.core.next_edit.text import Edit, Snapshot


class Typist:
    """One line of text, and a model that remembers what each suggestion was meant to lead to."""

    def __init__(self, delays, stubborn):
        self.line, self.column, self.shown = "", 0, 0
        self.delays, self.stubborn = list(delays), stubborn
        self.requests, self.promised, self.faults = [], {}, []
        self.predictor = Predictor(self.look, self.ask, self.show, debounce=0)

    def look(self):
        return Snapshot(Path("a.py"), (self.line,), (0, self.column))

    async def ask(self, snapshot):
        self.requests.append(asyncio.current_task())
        if sum(not (task.done() or task.cancelling()) for task in self.requests) > 1:
            self.faults.append("two requests in flight")
        with contextlib.suppress(*[asyncio.CancelledError] * self.stubborn):
            await turns(self.delays.pop() if self.delays else 0)
        edit = Edit(snapshot.cursor, snapshot.cursor, f"aa<{len(self.requests)}>")
        self.promised[edit.text[2:]] = edit.applied(snapshot.lines)
        return edit

    def show(self, edit):
        self.shown += edit is not None
        self.check()

    def check(self):
        edit = self.predictor.suggestion
        if edit and edit.applied([self.line]) != self.promised[edit.text.lstrip("a")]:
            self.faults.append(f"{edit} does not fit {self.line!r}")

    def press(self, key):
        here = (0, self.column)
        if key == "left":
            self.column = max(0, self.column - 1)
        else:
            edit = Edit((0, max(0, self.column - 1)), here, "") if key == "back" else Edit(here, here, key)
            (self.line,), self.column = edit.applied([self.line]), edit.new_end[1]
            self.predictor.edited(edit)
        self.predictor.moved((0, self.column))
        self.check()
        assert self.predictor.suggestion is None or self.predictor.suggestion.start == (0, self.column)


async def turns(count):
    for _ in range(count):
        await asyncio.sleep(0)


@settings(max_examples=300)
@given(
    st.lists(st.tuples(st.sampled_from(["a", "b", "left", "back"]), st.integers(0, 8)), max_size=30),
    st.lists(st.integers(0, 8), max_size=30),
    st.booleans(),
)
def test_no_suggestion_is_ever_shown_for_text_that_has_gone(keys, delays, answers_despite_cancelling):
    async def session():
        typist = Typist(delays, answers_despite_cancelling)
        for key, pause in [*keys, ("b", 20)]:
            typist.press(key)
            await turns(pause)
        assert typist.faults == []
        assert typist.predictor.suggestion is not None

    asyncio.run(session())


async def test_typing_the_start_of_a_suggestion_keeps_the_rest_with_no_request():
    typist = Typist([], False)
    typist.press("b")
    await turns(10)
    whole = typist.predictor.suggestion.text
    for letter in whole[:2]:
        typist.press(letter)
        await turns(10)
    assert (typist.predictor.suggestion.text, len(typist.requests)) == (whole[2:], 1)
