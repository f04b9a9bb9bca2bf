"""The editor's own dialogs: picking a file, and deciding about unsaved work."""

import time

from textual import events
from textual.content import Content

from workbench.app.dialogs.picker import Picker
from workbench.app.dialogs.question import Question
from workbench.app.interface import Option
from workbench.core.plaintext import one_line
from workbench.core.views import View
from workbench.core.workspace.file_index import FileIndex
from workbench.widgets.prompt.request import IGNORE_KEYS_SECONDS


class FilePicker(Picker):
    def __init__(self, index: FileIndex) -> None:
        super().__init__("Open a file", (), "", None)
        self._index = index

    def _narrow(self, typed: str) -> None:
        self._typed = typed
        names = self._index.search(typed.strip(), on_more=self._found_more)
        if not names or names != [option.value for option in self._shown]:
            self._shown = [Option(name, name) for name in names]
            self._list.set_options(Content(one_line(name)) for name in names or ["Nothing matches."])
            self._list.highlighted = 0 if names else None

    def _found_more(self) -> None:
        if self.is_attached:
            self._narrow(self._typed or "")


class Decision(Question[str]):
    """Returns the word chosen by its first letter. Enter and Esc pick the harmless answer."""

    def __init__(
        self, question: str, words: tuple[str, ...], view: View | None = None, *, expected: bool = False
    ) -> None:
        """Unless it is `expected`, it ignores keys at first, so that typing never answers it."""
        super().__init__(question, {word: word for word in words}, view)
        self._ignore_keys_until = 0 if expected else time.monotonic() + IGNORE_KEYS_SECONDS

    def on_key(self, event: events.Key) -> None:
        if time.monotonic() < self._ignore_keys_until:
            self._ignore_keys_until = time.monotonic() + IGNORE_KEYS_SECONDS
            return
        for word in self._answers:
            if event.key.lower() == word[0]:
                self.action_close(word)
