"""What a slash command is, and what it may ask of the screen."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from workbench.app.interface import Option, Ui

if TYPE_CHECKING:
    from workbench.app.editor.tabs import Editing

__all__ = ["Command", "CommandUi", "Option"]


class CommandUi(Ui, Protocol):
    @property
    def editing(self) -> Editing: ...

    async def send_prompt(self, text: str, *, own_words: bool = True) -> None:
        """Send text to the agent. Without `own_words`, its @mentions may not leave the project."""

    async def send_remark(self, text: str, evidence: str) -> None:
        """Send the person's words, with what they are about attached as data."""

    def perform(self, name: str) -> None:
        """Do what a key of the keymap does."""

    def copy_to_clipboard(self, text: str) -> None: ...

    def use_theme(self, name: str) -> None: ...

    def refresh_completions(self) -> None: ...

    def describe_window(self) -> str: ...


@dataclass(frozen=True)
class Command:
    """`/name argument`. Raise `WorkbenchError` to refuse; the person sees its message."""

    name: str
    summary: str
    run: Callable[[CommandUi, str], Awaitable[None]]
    usage: str = ""
    # Given what was typed after the name, the whole arguments that it could become.
    complete: Callable[[CommandUi, str], Sequence[str]] | None = None
