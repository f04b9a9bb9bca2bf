"""`!command`: it runs in the person's shell and gets a card. The model hears of it with the next prompt."""

import asyncio
import os
import time
from typing import TYPE_CHECKING, Protocol

from workbench.app.interface import Window
from workbench.core.agent.entries import Note, Outcome
from workbench.core.agent.transcript import fenced
from workbench.core.events import ToolFinished, ToolProgress, ToolStarted
from workbench.core.logs import redact
from workbench.core.outputs import clip
from workbench.core.plaintext import encodable, one_line
from workbench.core.secrets.masks import Masks
from workbench.core.terminal.input_detection import Interest
from workbench.core.terminal.typed_commands import TypedCommand, run_typed
from workbench.core.views import TerminalView, TextView

if TYPE_CHECKING:
    from workbench.widgets.chat.feed import ChatFeed

OUTPUT_CHARACTERS = 16_000
# One that takes longer may want input, so a hidden terminal is shown.
QUICK_SECONDS = 1
PROGRESS_SECONDS = 0.3


class ShellWindow(Window, Protocol):
    feed: "ChatFeed"


class ShellCommands:
    def __init__(self, app: ShellWindow) -> None:
        self._app = app
        self._running: list[TypedCommand] = []

    async def start(self, command: str) -> None:
        app = self._app
        self._running.append(typed := await run_typed(app.bench, command))
        app.terminal.show(typed.pane)
        app.attempt(self._follow(typed))

    async def _follow(self, typed: TypedCommand) -> None:
        app, since, pane = self._app, time.monotonic(), typed.pane
        conversation = app.session.conversation
        started = ToolStarted(f"shell_{os.urandom(6).hex()}", "!", {}, one_line(redact(typed.command)))
        app.feed.show_command(started)
        showing = asyncio.create_task(self._show_progress(started.id, typed))
        was_hidden = not app.panes.is_wanted(app.terminal)
        revealing = asyncio.get_running_loop().call_later(QUICK_SECONDS, app.panes.offer, app.terminal)
        try:
            code = await typed.exit_code()
        finally:
            revealing.cancel()
            showing.cancel()
        if was_hidden and self._running == [typed] and app.panes.is_offered(app.terminal):
            app.panes.set_shown(app.terminal, False)
        seconds = round(time.monotonic() - since, 3)
        note, output = await self._note(typed, f"It exited with code {code}")
        self._running.remove(typed)
        views = (TerminalView(pane.id, output),)
        finished = ToolFinished(started.id, "", False, f"exit {code}", views, seconds, bool(code))
        app.feed.show_command(finished)
        if conversation is app.session.conversation:
            conversation.append(Note(note, Outcome(started, finished)))

    async def _show_progress(self, card: str, typed: TypedCommand) -> None:
        """Not from the shell's screen, which holds earlier commands too."""
        app, was_given_keys = self._app, False
        try:
            while True:
                await asyncio.sleep(PROGRESS_SECONDS)
                interest, text = await typed.interest(), typed.latest.rstrip()
                # An answer typed at the prompt, a password even, would go to the model.
                is_idle = app.focused is app.prompt and not app.prompt.text
                if interest is Interest.READS and is_idle and not was_given_keys:
                    was_given_keys = True
                    app.terminal.show(typed.pane)
                    app.go_to(app.terminal)
                if interest is not Interest.NONE and not app.terminal.has_focus:
                    text += f"\nTo type to it, press {app.label_of_key('focus_terminal')}."
                app.feed.show_command(ToolProgress(card, (TextView(text.lstrip("\n")),)))
        finally:
            if was_given_keys and app.terminal.has_focus:
                app.prompt.focus()

    def interrupt(self) -> bool:
        """Send Ctrl+C to the latest that still runs, if any does."""
        if self._running:
            self._running[-1].pane.write(b"\x03")
        return bool(self._running)

    async def tell_of_running(self) -> None:
        for typed in list(self._running):
            self._app.session.tell((await self._note(typed, "It is still running"))[0])

    async def _note(self, typed: TypedCommand, state: str) -> tuple[str, str]:
        """What the model is told, and the output in it."""
        masks = self._app.bench.service(Masks)
        await asyncio.to_thread(masks.refresh)
        command, output = (
            clip(masks.hide(redact(encodable(text))), OUTPUT_CHARACTERS)
            for text in (typed.command, typed.text)
        )
        printed = f"Its output, as data:\n{fenced(output)}" if output else "It printed nothing."
        return f"The user ran this in their shell:\n{fenced(command, 'sh')}\n{state}. {printed}", output
