"""The prompt: several lines, history, completion and paste."""

import re
import time
from collections.abc import Callable, Sequence

from textual import events
from textual.widgets import TextArea

from workbench.core.plaintext import count, printable
from workbench.widgets.prompt.completion_menu import Completion, CompletionMenu

IDLE_SECONDS = 1.0
FOLDED_LINES = 15
FOLDED_CHARACTERS = 2000

_FOLDED = re.compile(r"\[paste #\d+: [^\]]*\]")


class Prompt(TextArea):
    DEFAULT_CSS = """
    Prompt {
        height: auto;
        max-height: 35vh;
        padding: 0 1;
        background: transparent;
        border: round $border-blurred;
        border-title-color: $text-muted;
        scrollbar-size-vertical: 1;
        &:focus { border: round $primary; }
        & .text-area--placeholder { color: $text-muted; }
    }
    """

    def __init__(
        self,
        menu: CompletionMenu,
        complete: Callable[[str], Sequence[Completion]],
        history: Callable[[], Sequence[str]],
        submit: Callable[[str], object],
    ) -> None:
        """`complete` gets the text before the cursor. `history` gives earlier prompts, oldest first."""
        super().__init__(placeholder="Ask anything.  @ file  / command  ! shell", highlight_cursor_line=False)
        self.cursor_blink = False
        self.menu, self._complete, self._history, self._submit = menu, complete, history, submit
        self._pastes: dict[str, str] = {}
        self._steps_back = 0
        self._draft = ""
        self._menu_closed_on: str | None = None
        self._last_key = 0.0

    @property
    def idle(self) -> bool:
        return time.monotonic() - self._last_key >= IDLE_SECONDS

    @property
    def full_text(self) -> str:
        return _FOLDED.sub(lambda token: self._pastes.get(token[0], token[0]), self.text)

    def set_text(self, text: str) -> None:
        """Replace the text as one undo step."""
        self.replace(self._shown(text), (0, 0), self.document.end)
        self.move_cursor(self.document.end)
        self._menu_closed_on = self.text
        self.menu.show(())

    def type(self, text: str) -> None:
        self._last_key = time.monotonic()
        self.move_cursor(self.replace(self._shown(text), *self.selection).end_location)
        self.offer_completions()

    def _shown(self, text: str) -> str:
        """Long text is folded into a token, and so is text with control characters, which are kept."""
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        lines = text.rstrip("\n").count("\n") + 1
        if lines <= FOLDED_LINES and len(text) <= FOLDED_CHARACTERS and printable(text) == text:
            return text
        size = count(lines, "line") if lines > 1 else count(len(text), "character")
        self._pastes[token := f"[paste #{len(self._pastes) + 1}: {size}]"] = text
        return token

    def offer_completions(self) -> None:
        closed = self.text == self._menu_closed_on or not self.has_focus
        self.menu.show(() if closed else self._complete(self.get_text_range((0, 0), self.cursor_location)))

    def on_text_area_selection_changed(self, changed: TextArea.SelectionChanged) -> None:
        changed.stop()
        self.offer_completions()

    def on_text_area_changed(self, changed: TextArea.Changed) -> None:
        changed.stop()
        self.offer_completions()

    def on_blur(self) -> None:
        self.menu.show(())

    def accept_completion(self) -> None:
        if chosen := self.menu.current:
            line, column = self.cursor_location
            self.move_cursor(
                self.replace(chosen.text, (line, column - chosen.typed), (line, column)).end_location
            )
            self.offer_completions()

    async def press_at_once(self, key: events.Key) -> bool:
        """True if the key was used. The app calls this directly, so that keys act in the order typed."""
        self._last_key = time.monotonic()
        if key.is_printable and key.character:
            self.type(key.character)
            return True
        if self._handle(key.key):
            return True
        bindings = self._bindings.key_to_bindings.get(key.key, [])
        if bindings:
            await self.run_action(bindings[0].action)
        return bool(bindings)

    def _handle(self, key: str) -> bool:
        # Keys can arrive faster than the messages that keep the menu in step.
        self.offer_completions()
        chosen = self.menu.current
        line, column = self.cursor_location
        if key == "enter" and self.document[line][:column].endswith("\\"):
            self.move_cursor(self.replace("\n", (line, column - 1), (line, column)).end_location)
        elif key == "enter":
            self._enter(chosen)
        elif key in ("shift+enter", "ctrl+j", "alt+enter"):
            self.type("\n")
        elif chosen and key == "tab":
            self.accept_completion()
        elif chosen and key == "escape":
            self._menu_closed_on = self.text
            self.menu.show(())
        elif chosen and key in ("up", "down"):
            self.menu.move(-1 if key == "up" else 1)
        elif key == "up" and self.navigator.is_first_wrapped_line(self.cursor_location):
            self._recall(1)
        elif key == "down" and self._steps_back and self.navigator.is_last_wrapped_line(self.cursor_location):
            self._recall(-1)
        else:
            return False
        return True

    def _enter(self, chosen: Completion | None) -> None:
        if chosen and (chosen.eager or self.menu.moved):
            self.accept_completion()
            if not chosen.sends:
                return
        if text := self.full_text.strip():
            self._steps_back, self._last_key = 0, 0.0
            self.set_text("")
            self._submit(text)

    def _recall(self, step: int) -> None:
        earlier = self._history()
        if self._steps_back + step <= len(earlier):
            if not self._steps_back:
                self._draft = self.full_text
            self._steps_back += step
            self.set_text(earlier[-self._steps_back] if self._steps_back else self._draft)
