"""What commands, the editor and the prompt may ask of the screen. `WorkbenchApp` provides it."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

if TYPE_CHECKING:
    import asyncio

    from textual.screen import Screen
    from textual.widget import Widget

    from workbench.core.agent.session import Session
    from workbench.core.bench import Bench
    from workbench.core.views import View
    from workbench.widgets.chat.pane import Chat
    from workbench.widgets.layout import PaneLayout
    from workbench.widgets.prompt.text_box import Prompt
    from workbench.widgets.terminal.pane import TerminalPane

T = TypeVar("T")


@dataclass(frozen=True)
class Option:
    value: str
    label: str
    detail: str = ""


class Ui(Protocol):
    """The conversation, and the ways to talk to the person."""

    bench: Bench
    session: Session

    def say(self, text: str, level: str = "info") -> None:
        """One line in the chat."""

    def show(self, title: str, *views: View) -> None:
        """A card in the chat."""

    def report(self, error: Exception) -> None:
        """Say what went wrong."""

    async def view(self, title: str, *views: View) -> None:
        """A window to read and close."""

    async def choose(
        self,
        title: str,
        options: Sequence[Option],
        *,
        current: str = "",
        preview: Callable[[str], None] | None = None,
    ) -> str | None:
        """A searchable list. Gives the chosen option's value."""

    async def confirm(self, question: str, view: View | None = None) -> bool: ...

    async def ask_text(self, title: str, initial: str = "") -> str | None: ...

    async def dialog(self, screen: Screen[T]) -> T | None: ...

    def attempt(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[None]:
        """Run something in the background. If it fails, the chat says why and the app carries on."""


class Window(Ui, Protocol):
    """The same, with the panes."""

    chat: Chat
    prompt: Prompt
    terminal: TerminalPane
    panes: PaneLayout

    @property
    def focused(self) -> Widget | None: ...

    def label_of_key(self, name: str) -> str:
        """The key of an action of the keymap as it is shown, or "" if it has none."""

    def go_to(self, widget: Widget) -> None:
        """Show a widget's pane and focus it now, so that the very next key reaches it."""

    def notify(self, message: str, *, timeout: float | None = None, markup: bool = True) -> None: ...
