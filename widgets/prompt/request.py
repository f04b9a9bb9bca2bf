"""An approval request or a question, above the prompt. Typing can never answer it by accident."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.content import Content
from textual.style import Style
from textual.widget import Widget
from textual.widgets import Input, Static

from workbench.core.events import Asked
from workbench.core.plaintext import one_line, printable
from workbench.widgets.rows.scroll import ViewScroll

if TYPE_CHECKING:
    from workbench.core.questions import Questions

IGNORE_KEYS_SECONDS = 0.5
SCROLL_KEYS = {"up": -1, "down": 1, "pageup": -8, "pagedown": 8}


class Request(Widget, can_focus=True):
    DEFAULT_CSS = """
    Request {
        height: auto;
        padding: 0 1;
        border: round $warning 50%;
        border-title-color: $warning;
        border-subtitle-color: $warning;
        &:focus-within { border: round $warning; }
        & > ViewScroll { max-height: 40vh; }
        & > .question { text-style: bold; max-height: 30vh; }
    }
    """

    def __init__(self, asked: Asked, questions: "Questions", to_prompt: Callable[[str], None]) -> None:
        """`to_prompt` takes text that was meant for the prompt."""
        super().__init__()
        self.asked, self._questions, self._to_prompt = asked, questions, to_prompt
        self._ignore_keys_until = time.monotonic() + IGNORE_KEYS_SECONDS
        self._ignored = self._typing_for = ""
        self._own_words = {"": "", "other": "o"}.get(asked.reason_for, "r")
        self.border_title = "waiting for you"
        self.border_subtitle = "Tab to answer"

    def compose(self) -> ComposeResult:
        yield Static(Content(printable(self.asked.title[:2000])), classes="question")
        if self.asked.views:
            scroll = ViewScroll(self.asked.views)
            scroll.can_focus = False
            yield scroll
        yield Static(self._choices(self.app.size.width), classes="choices")

    def _choices(self, width: int) -> Content:
        """The choices, packed into rows. Numbered choices get a row each."""
        options = [(choice.key, one_line(choice.label, 300)) for choice in self.asked.choices]
        if self._own_words:
            options.append(
                (self._own_words, "something else" if self._own_words == "o" else "no, and say why")
            )
        rows: list[Content] = []
        for key, label in options:
            part = Content.assemble((f"[{key}]", "bold $primary"), f" {label}")
            part = part.stylize(Style.from_meta({"choice": key}))
            if rows and options[0][0] != "1" and rows[-1].cell_length + 3 + part.cell_length <= width:
                rows[-1] = Content("   ").join((rows[-1], part))
            else:
                rows.append(part)
        return Content("\n").join(rows)

    def _editable(self, key: str) -> str | None:
        return next((choice.draft for choice in self.asked.choices if choice.key == key), None)

    def on_resize(self) -> None:
        self.query_one(".choices", Static).update(self._choices(self.size.width))
        self.call_after_refresh(self._hint)

    def _hint(self) -> None:
        if self.has_focus:
            scrolls = any(each.max_scroll_y for each in self.query(ViewScroll))
            self.border_subtitle = "↑↓ scroll" if scrolls else ""

    def ignore_keys(self) -> None:
        self._ignore_keys_until = time.monotonic() + IGNORE_KEYS_SECONDS

    def on_focus(self) -> None:
        self._hint()

    def on_blur(self) -> None:
        self.border_subtitle = "" if self.query(Input) else "Tab to answer"

    async def on_click(self, event: events.Click) -> None:
        if (key := event.style.meta.get("choice")) and time.monotonic() >= self._ignore_keys_until:
            await self._choose(key)

    async def on_key(self, event: events.Key) -> None:
        if event.key == "escape" and (reasons := self.query(Input)):
            event.stop()
            self.focus()
            await reasons.remove()

    async def press_at_once(self, key: events.Key) -> bool:
        """True if the key was used. The app calls this at once, so that no later key can overtake it."""
        if key.key in SCROLL_KEYS:
            for scroll in self.query(ViewScroll):
                scroll.scroll_relative(y=SCROLL_KEYS[key.key], animate=False)
        elif key.is_printable and key.character:
            await self._take(key.character)
        else:
            return False
        return True

    async def _take(self, character: str) -> None:
        ignoring = time.monotonic() < self._ignore_keys_until
        if character.lower() not in (self._own_words, *(choice.key for choice in self.asked.choices)):
            self._to_prompt(self._ignored + character if ignoring else character)
            self._ignored = ""
        elif ignoring:
            # It may be the start of a word, which the next key will show.
            self._ignored += character
            self.ignore_keys()
        else:
            await self._choose(character.lower())

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        self._to_prompt(event.text)

    async def _choose(self, key: str) -> None:
        draft = self._editable(key)
        if key != self._own_words and draft is None:
            self._questions.answer(self.asked.id, key)
        elif not self.query(Input):
            self._typing_for = self.asked.reason_for if draft is None else key
            field = Input(
                draft or "", placeholder="Enter sends it, Esc goes back", compact=True, select_on_focus=False
            )
            await self.mount(field)
            self.screen.set_focus(field)

    def on_input_submitted(self, submitted: Input.Submitted) -> None:
        submitted.stop()
        self._questions.answer(self.asked.id, self._typing_for, submitted.value.strip())
