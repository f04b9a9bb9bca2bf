"""What is typed at the prompt: a request for the agent, a /command or a !command."""

import asyncio
import difflib
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from workbench.app.commands.command import Command, CommandUi
from workbench.app.interface import Option, Window
from workbench.app.prompt.dropped import with_mentions
from workbench.core.agent.session import Submission
from workbench.core.errors import WorkbenchError
from workbench.core.logs import redact
from workbench.core.model.access import why_unusable
from workbench.core.model.messages import Attachment, Text
from workbench.core.plaintext import encodable
from workbench.core.probes.event import ProbeEvent
from workbench.widgets.prompt.completion_menu import Completion

if TYPE_CHECKING:
    from workbench.app.prompt.history import History
    from workbench.app.prompt.shell_commands import ShellCommands
    from workbench.widgets.chat.feed import ChatFeed

# What fingers trained on other agents type.
ALIASES = {"clear": "new", "exit": "quit", "config": "settings", "usage": "cost", "continue": "resume"}


class PromptWindow(Window, CommandUi, Protocol):
    # Set once prompts can be taken.
    started: asyncio.Event
    feed: "ChatFeed"


class Prompting:
    def __init__(self, app: PromptWindow) -> None:
        self._app = app
        self._in_order = asyncio.Lock()
        # Read from disk once for each /command that is typed, and not at every key.
        self._offered: dict[str, Command] = {}
        self._shell_commands: ShellCommands | None = None
        # Probe events and debugger stops that were handed over, by their tokens in the prompt.
        self._handed: dict[str, Attachment] = {}

    @cached_property
    def _history(self) -> "History":
        from workbench.app.prompt.history import History

        return History(self._app.bench.roots.cwd)

    def history(self) -> Sequence[str]:
        return self._history.prompts

    def keep_unsent(self, text: str) -> None:
        """At the next start, Up brings it back."""
        if text.strip():
            self._history.add(text.strip())

    def commands(self) -> dict[str, Command]:
        from workbench.app.commands.custom import every_command

        return every_command(self._app.bench)

    def complete(self, before_cursor: str) -> Sequence[Completion]:
        if not before_cursor.startswith("/"):
            self._offered = {}
        elif not self._offered:
            self._offered = self.commands()
        if not (self._offered or "@" in before_cursor):
            return ()
        from workbench.app.prompt.completions import completions

        return completions(self._app, self._offered, before_cursor)

    def take(self, text: str) -> None:
        self._offered = {}
        self._app.attempt(self._submit(text))

    async def _submit(self, text: str) -> None:
        app = self._app
        app.chat.action_follow()
        self._history.add(text)
        await app.started.wait()
        word, *rest = text.split(maxsplit=1)
        try:
            if text.startswith("!"):
                await self._run_in_shell(text[1:].strip())
            elif word.startswith("/") and "/" not in word[1:]:
                await self._command(word[1:]).run(app, "".join(rest))
            else:
                await self.ask(with_mentions(text))
        except WorkbenchError:
            # A mistyped command is in the history; a request may have taken real thought.
            if not (app.prompt.text or word[0] in "/!"):
                app.prompt.set_text(text)
            raise

    def _command(self, name: str) -> Command:
        commands = self.commands()
        name = name if name in commands else ALIASES.get(name, name)
        if name not in commands:
            near = difflib.get_close_matches(name, commands, 1)
            raise WorkbenchError(
                f"There is no /{name}. " + (f"Did you mean /{near[0]}?" if near else "See /help.")
            )
        return commands[name]

    async def remark(self, text: str, evidence: str) -> None:
        """Send the person's words with something that they point at."""
        await self.ask(text, attached=(Text(redact(encodable(evidence))),))

    async def ask(self, text: str, *, own_words: bool = True, attached: tuple[Attachment, ...] = ()) -> None:
        from workbench.app.prompt.attachments import attach_mentions

        if lack := why_unusable(self._app.bench.settings):
            raise WorkbenchError(lack)
        async with self._in_order:
            events = tuple(block for token, block in self._handed.items() if token in text)
            files = await attach_mentions(text, self._app.session, own_words=own_words)
            if self._shell_commands:
                await self._shell_commands.tell_of_running()
            self._app.session.submit(Submission(text, files + events + attached))

    async def hand_over(self, event: ProbeEvent) -> None:
        from workbench.core.agent.investigator import quoted_evidence

        self.offer(f"[probe event {event.seq}]", await quoted_evidence(self._app.bench, event))

    def offer(self, token: str, evidence: Attachment) -> None:
        """Put `token` in the prompt. The evidence goes with any prompt that holds it."""
        self._handed[token] = evidence
        self._app.go_to(self._app.prompt)
        self._app.prompt.type(f"{token} ")

    async def search_history(self) -> None:
        if not (prompts := self.history()):
            raise WorkbenchError("There is no earlier prompt in this project.")
        options = [Option(text, text) for text in reversed(prompts)]
        if (chosen := await self._app.choose("Earlier prompts", options)) is not None:
            self._app.go_to(self._app.prompt)
            self._app.prompt.set_text(chosen)

    def interrupt_shell_command(self) -> bool:
        return self._shell_commands is not None and self._shell_commands.interrupt()

    async def _run_in_shell(self, command: str) -> None:
        from workbench.app.prompt.shell_commands import ShellCommands

        if not command:
            raise WorkbenchError("Put a command after the !, as in `!git status`.")
        self._shell_commands = self._shell_commands or ShellCommands(self._app)
        async with self._in_order:
            await self._shell_commands.start(command)
