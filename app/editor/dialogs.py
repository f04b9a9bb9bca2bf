"""The editor's own dialogs: picking a file, and deciding about unsaved work."""

import time

from textual import events
from textual.content import Content

from workbench.app.commands.command import Option
from workbench.app.dialogs.picker import Picker
from workbench.app.dialogs.question import Question
from workbench.core.plaintext import one_line
from workbench.core.views import View
from workbench.core.workspace.file_index import FileIndex

DEAF_SECONDS = 0.5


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
    """Gives the chosen word, whose key is its first letter. Nothing is lost by Enter or Esc."""

    def __init__(
        self, question: str, words: tuple[str, ...], view: View | None = None, *, expected: bool = False
    ) -> None:
        """Unless it is `expected`, it ignores keys at first, so that typing never answers it."""
        super().__init__(question, {word: word for word in words}, view)
        self._deaf_until = 0 if expected else time.monotonic() + DEAF_SECONDS

    def on_key(self, event: events.Key) -> None:
        if time.monotonic() < self._deaf_until:
            self._deaf_until = time.monotonic() + DEAF_SECONDS
            return
        for word in self._answers:
            if event.key.lower() == word[0]:
                self.action_close(word)
