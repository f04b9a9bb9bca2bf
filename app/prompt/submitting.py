"""What is typed at the prompt: a request for the agent, a /command or a !command."""

import asyncio
import difflib
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from workbench.app.commands.command import Command, CommandUi
from workbench.app.interface import Window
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

SHELL_START_SECONDS = 5
# What fingers trained on other agents type.
ALIASES = {"clear": "new", "exit": "quit", "config": "settings", "usage": "cost", "continue": "resume"}


class PromptWindow(Window, CommandUi, Protocol):
    # Set once prompts can be taken.
    started: asyncio.Event


class Prompting:
    def __init__(self, app: PromptWindow) -> None:
        self._app = app
        self._in_order = asyncio.Lock()
        # Probe events handed over from the panel, by the token that stands for each in the prompt.
        self._handed: dict[str, Attachment] = {}

    @cached_property
    def _history(self) -> "History":
        from workbench.app.prompt.history import History

        return History(self._app.bench.roots.cwd)

    def history(self) -> Sequence[str]:
        return self._history.prompts

    def commands(self) -> dict[str, Command]:
        from workbench.app.commands.custom import every_command

        return every_command(self._app.bench)

    def complete(self, before_cursor: str) -> Sequence[Completion]:
        if "@" not in before_cursor and not before_cursor.startswith("/"):
            return ()
        from workbench.app.prompt.completions import completions

        return completions(self._app, self.commands, before_cursor)

    def take(self, text: str) -> None:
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
                await self.ask(text)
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
            self._app.session.submit(Submission(text, files + events + attached))

    async def hand_over(self, event: ProbeEvent) -> None:
        from workbench.core.agent.investigator import quoted_evidence

        self._handed[token := f"[probe event {event.seq}]"] = await quoted_evidence(self._app.bench, event)
        self._app.go_to(self._app.prompt)
        self._app.prompt.type(f"{token} ")

    async def _run_in_shell(self, command: str) -> None:
        """Run a command in an idle shell of the user's, or else in a new one."""
        from workbench.core.terminal.keys import encode_paste

        if not command:
            raise WorkbenchError("Put a command after the !, as in `!git status`.")
        app, panes = self._app, self._app.bench.panes
        async with self._in_order:
            here = app.bench.roots.cwd
            free = [
                pane
                for pane in panes.all.values()
                if pane.owner == "user" and pane.alive and pane.runs.free
                # After /move, a shell that was left in the old project is not the place.
                if here in (pane.started_in, pane.runs.cwd)
            ]
            shell = free[-1] if free else await panes.open_shell()
            for _ in range(SHELL_START_SECONDS * 20):
                if shell.runs.at_prompt or not shell.alive:
                    break
                await asyncio.sleep(0.05)
            app.panes.set_shown(app.terminal, True)
            app.terminal.show(shell)
            shell.write(encode_paste(command, shell.emulator) + b"\r")
