"""Which of the person's commands the editor runs again."""

import asyncio
import re
import time

from workbench.app.interface import Ui
from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import one_line
from workbench.core.terminal.pane import Pane
from workbench.core.terminal.shell_state import ShellCommand, ShellState

STOP_SECONDS = 5
# These run none of the project's code, and some would do harm if they ran twice.
_CHORES = re.compile(
    r"\s*(?:cd|pushd|popd|ls|ll|la|tree|pwd|clear|history|cat|bat|less|more|head|tail|grep|rg|find|which|man|echo"
    r"|export|unset|source|\.|git|gh|rm|mv|cp|mkdir|touch|chmod|kill|vim?|nvim|nano|emacs|code|curl|sudo|ssh"
    r"|pip3?|(?:npm|pnpm|yarn|uv) (?:install|i|add|remove|publish|pip|sync))(?:\s|$)"
)


def _is_chore(line: str) -> bool:
    return all(_CHORES.match(part) for part in re.split(r"&&|\|\||;", line) if part.strip())


class LastCommand:
    def __init__(self, ui: Ui) -> None:
        self._ui = ui
        # What the person typed when asked, for want of a command in their shell.
        self._given: list[ShellCommand] = []

    def find(self) -> ShellCommand | None:
        typed = (each for pane in self._ui.bench.panes.all.values() for each in pane.runs.history)
        found = [*self._given, *(each for each in typed if not _is_chore(each.line))]
        return max(found, key=lambda each: each.started, default=None)

    async def ready_to_run(self) -> ShellCommand | None:
        """Asks for another if there is none that can run, and before it ends one that still does."""
        if (command := self.find()) is None:
            question = "Your shell has no recent command to repeat. Which command should run?"
            return await self._ask(question, ShellCommand("", self._ui.bench.roots.cwd, 0, ShellState()))
        if function := command.shell.function_in(command.line):
            question = f"Only your shell has the function {one_line(function, 12)}. What should run instead?"
            return await self._ask(question, command)
        for pane in list(self._ui.bench.panes.all.values()):
            if pane.owner == "user" and pane.alive and pane.runs.command == command.line:
                return command if await self._interrupt(pane) else None
        return command

    async def _ask(self, question: str, like: ShellCommand) -> ShellCommand | None:
        if not (line := await self._ui.ask_text(question)):
            return None
        self._given = [like._replace(line=like.shell.without_aliases(line), started=time.monotonic())]
        return self._given[0]

    async def _interrupt(self, shell: Pane) -> bool:
        question = f"`{one_line(shell.runs.command, 60)}` still runs in your shell. Interrupt it?"
        if not await self._ui.confirm(question):
            return False
        shell.write(b"\x03")
        try:
            async with asyncio.timeout(STOP_SECONDS):
                while shell.alive and not shell.runs.at_prompt:
                    await shell.changed(0.1)
        except TimeoutError:
            raise WorkbenchError("It did not stop at Ctrl+C. End it in your shell, and try again.") from None
        return True
