"""An approval request or a question, above the prompt. Typing can never answer it by accident."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from textual import events, on
from textual.app import ComposeResult
from textual.content import Content
from textual.style import Style
from textual.widget import Widget
from textual.widgets import Input, Static

from workbench.core.events import Asked
from workbench.core.plaintext import one_line, printable
from workbench.core.views import CodeView, TextView, View
from workbench.widgets.hints import Hint, hint_row
from workbench.widgets.rows.scroll import ViewScroll

if TYPE_CHECKING:
    from workbench.core.questions import Questions

IGNORE_KEYS_SECONDS = 0.5
SHORT_CHARACTERS = 100
CHOOSING_KEYS = {"left": -1, "up": -1, "right": 1, "down": 1}
# The share of the window's height that a request's diff or plan may take beside the chat.
INLINE_SHARE = 0.4
# Past this share it opens on the full screen, which hides what the agent has just said.
LONG_SHARE = 0.7


def _repeats(view: View, question: str) -> bool:
    """Whether it is a short command or prompt that the question ends with."""
    text = view.code if isinstance(view, CodeView) else view.text if isinstance(view, TextView) else ""
    return 0 < len(text) <= SHORT_CHARACTERS and question.endswith(f" {text}?")


class Request(Widget, can_focus=True):
    DEFAULT_CSS = """
    Request {
        height: auto;
        padding: 0 1;
        border: round $warning 50%;
        border-title-color: $warning;
        border-subtitle-color: $text-muted;
        &:focus-within { border: round $warning; }
        & > ViewScroll { max-height: 40vh; }
        & > .question { text-style: bold; max-height: 30vh; }
        &.full {
            height: 1fr;
            & > ViewScroll { height: 1fr; max-height: 100vh; }
        }
    }
    """

    def __init__(
        self,
        asked: Asked,
        questions: "Questions",
        to_prompt: Callable[[str], None],
        fill_screen: Callable[[bool], None],
        answer_key: str,
    ) -> None:
        """`to_prompt` takes text that was meant for the prompt. `answer_key` leads here from anywhere."""
        super().__init__()
        self.asked, self._questions, self._to_prompt = asked, questions, to_prompt
        self._fill_screen, self._answer_key = fill_screen, answer_key
        self._ignore_keys_until = time.monotonic() + IGNORE_KEYS_SECONDS
        self._ignored = self._typing_for = ""
        self._own_words = {"": "", "other": "o"}.get(asked.reason_for, "r")
        self._options = [(choice.key, one_line(choice.label, 300)) for choice in asked.choices]
        if self._own_words:
            words = "something else" if self._own_words == "o" else "no, and say why"
            self._options.append((self._own_words, words))
        self._current = 0
        # None until the person chooses.
        self._wants_full_screen: bool | None = None
        self._choices = Static(classes="choices")
        self._scroll = ViewScroll([view for view in asked.views if not _repeats(view, asked.title)])
        self._scroll.can_focus = False

    def compose(self) -> ComposeResult:
        yield Static(Content(printable(self.asked.title[:2000])), classes="question")
        yield self._scroll
        yield self._choices

    def name_place(self, number: int, total: int, subagent: str) -> None:
        parts = [f"{number} of {total}" if total > 1 else "", f"subagent “{subagent}”" if subagent else ""]
        title = " · ".join(filter(None, ["" if subagent else "waiting for you", *parts]))
        self.border_title = Content(one_line(title, max(20, self.size.width - 2)))

    @property
    def _overflows(self) -> bool:
        return self._scroll.line_count > int(self.app.size.height * INLINE_SHARE)

    @property
    def _is_focused(self) -> bool:
        return self.screen.focused in self.walk_children(with_self=True)

    @on(events.Mount)
    @on(events.Resize)
    @on(events.Focus)
    @on(events.Blur)
    @on(events.DescendantBlur)
    def _draw(self) -> None:
        if not self.is_attached:
            return
        is_long = self.has_class("full") or self._scroll.line_count > self.app.size.height * LONG_SHARE
        full = self._is_focused and (is_long if self._wants_full_screen is None else self._wants_full_screen)
        if full != self.has_class("full"):
            self.set_class(full, "full")
            self._fill_screen(full)
        self._choices.update(self._packed(self.size.width or self.app.size.width))
        self.border_subtitle = hint_row(self._hints(), self.size.width - 2)

    def _hints(self) -> list[Hint]:
        if not self._is_focused:
            return [(self._answer_key or "Click", "to answer", "")]
        if self.screen.focused is not self:
            return []
        if self.has_class("full"):
            return [
                ("←→", "choose", ""),
                ("⏎", "answer", ""),
                ("↑↓", "scroll", ""),
                ("Esc", "shrink", "shrink"),
            ]
        more = [("v", "full screen", "grow")] if self._overflows else []
        return [("←→", "choose", ""), ("⏎", "answer", ""), *more]

    def _packed(self, width: int) -> Content:
        """The choices, packed into rows. Numbered choices get a row each."""
        rows: list[Content] = []
        for number, (key, label) in enumerate(self._options):
            current = number == self._current and self._is_focused
            part = Content.assemble("›" if current else " ", (f"[{key}]", "bold $primary"), f" {label} ")
            part = part.stylize(Style.from_meta({"choice": key})).stylize(
                "on $primary 30%" if current else ""
            )
            if rows and self._options[0][0] != "1" and rows[-1].cell_length + 1 + part.cell_length <= width:
                rows[-1] = Content(" ").join((rows[-1], part))
            else:
                rows.append(part)
        return Content("\n").join(rows)

    def _editable(self, key: str) -> str | None:
        return next((choice.draft for choice in self.asked.choices if choice.key == key), None)

    def _resize(self, *, full: bool) -> None:
        self._wants_full_screen = full
        self._draw()

    def ignore_keys(self) -> None:
        self._ignore_keys_until = time.monotonic() + IGNORE_KEYS_SECONDS

    @property
    def _is_ignoring(self) -> bool:
        return time.monotonic() < self._ignore_keys_until

    async def on_click(self, event: events.Click) -> None:
        if hint := event.style.meta.get("hint"):
            self._resize(full=hint == "grow")
        elif (key := event.style.meta.get("choice")) and not self._is_ignoring:
            await self._choose(key)

    def focus_on_click(self) -> bool:
        """A choice must not move away between the press of the button and its release."""
        x, y = self.app.mouse_position
        return not self._choices.region.contains(x, y)

    async def on_key(self, event: events.Key) -> None:
        if event.key == "escape" and (reasons := self.query(Input)):
            event.stop()
            self.focus()
            await reasons.remove()

    async def press_at_once(self, key: events.Key) -> bool:
        """True if the key was used. The app calls this at once, so that no later key can overtake it."""
        full, page = self.has_class("full"), max(1, self._scroll.size.height - 2)
        scrolling = {"pageup": -page, "pagedown": page} | ({"up": -1, "down": 1} if full else {})
        if key.key in scrolling:
            self._scroll.scroll_relative(y=scrolling[key.key], animate=False, immediate=True)
        elif key.key in CHOOSING_KEYS:
            self._current = (self._current + CHOOSING_KEYS[key.key]) % len(self._options)
            self._draw()
        elif key.key == "enter":
            if not self._is_ignoring:
                await self._choose(self._options[self._current][0])
        elif key.key == "escape" and full:
            self._resize(full=False)
        elif key.key == "v" and self._overflows and not (full or self._is_ignoring):
            self._resize(full=True)
        elif key.is_printable and key.character:
            await self._take(key.character)
        else:
            return False
        return True

    async def _take(self, character: str) -> None:
        ignoring = self._is_ignoring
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
