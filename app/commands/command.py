"""What a slash command is, and what it may ask of the screen."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workbench.app.screen.app import WorkbenchApp


@dataclass(frozen=True)
class Command:
    """`/name argument`. Raise `WorkbenchError` to refuse; the person sees its message.

    `run` is given the app, which offers `bench`, `session`, and these ways to talk to the person:

        app.say(text, level="info")                  one line in the chat
        app.show(title, view)                        a card that holds any view of core/views.py
        await app.choose(title, [Option(...), ...])  a searchable list; gives the option's value, or None
        await app.confirm(question, view=None)       yes or no
        await app.ask_text(title, initial="")        a line of text, or None
    """

    name: str
    summary: str
    run: Callable[[WorkbenchApp, str], Awaitable[None]]
    usage: str = ""
    # Given what was typed after the name, the whole arguments that it could become.
    complete: Callable[[WorkbenchApp, str], Sequence[str]] | None = None


@dataclass(frozen=True)
class Option:
    value: str
    label: str
    detail: str = ""
