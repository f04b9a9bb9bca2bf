"""What an agent is told besides the conversation: its system prompt, and instructions that come up later."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from workbench.core.agent.context import since_summary
from workbench.core.agent.conversation import Conversation
from workbench.core.agent.dispatcher import Dispatcher
from workbench.core.agent.entries import Note, SystemPrompt
from workbench.core.agent.system_prompt import build_system_prompt
from workbench.core.permissions.book import RuleBook
from workbench.core.plaintext import encodable
from workbench.core.secrets.masks import Masks
from workbench.core.setup.instructions import Instructions
from workbench.core.setup.library import Library
from workbench.core.setup.places import Project

CHANGED = "This is new or has changed, and replaces any earlier version:\n\n"


class Briefing:
    """A change to the system prompt would void the service's cache and signed thinking, so news is a note."""

    def __init__(self, conversation: Conversation, dispatcher: Dispatcher, role: str) -> None:
        self._conversation, self._dispatcher, self._role = conversation, dispatcher, role
        self._bench = dispatcher.bench

    async def system_prompt(self) -> str:
        """The one in the log, until the roots change or a summary starts the conversation afresh."""
        roots, entries = self._bench.roots.all, since_summary(self._conversation.entries)
        logged = next((entry for entry in reversed(entries) if isinstance(entry, SystemPrompt)), None)
        if logged is None or logged.roots != roots:
            uses = self._bench.settings.project_environment
            text = await asyncio.to_thread(
                lambda: build_system_prompt(roots, self._role, self._set_up(), environment=uses)
            )
            self._conversation.append(logged := SystemPrompt(text, roots))
        return logged.text

    async def catch_up(self, *, new_turn: bool) -> None:
        """Add notes for what the model has not been told yet."""
        was_briefed = any(
            isinstance(each, SystemPrompt) for each in since_summary(self._conversation.entries)
        )
        system = await self.system_prompt()
        if new_turn and was_briefed:
            self._tell(await asyncio.to_thread(self._set_up), system, CHANGED)
        touched, self._dispatcher.touched = self._dispatcher.touched, []
        if touched:
            self._tell(await asyncio.to_thread(self._instructions_for, touched), system)
        self._tell([tool.guidance for tool in self._dispatcher.offered() if tool.guidance], system)

    def _tell(self, sections: Sequence[str], system: str, opening: str = "") -> None:
        """A section's first line names it, and only its latest version counts as told."""
        for section in dict.fromkeys(sections):
            notes = [
                each.text for each in since_summary(self._conversation.entries) if isinstance(each, Note)
            ]
            heading = section.partition("\n")[0]
            if section not in next((text for text in (*reversed(notes), system) if heading in text), ""):
                self._conversation.append(Note(opening + section))

    def _projects(self) -> list[Project]:
        return [Project(path, self._bench.is_trusted(path)) for path in self._bench.roots.paths]

    def _set_up(self) -> list[str]:
        instructions = Instructions()
        instructions.add_personal()
        for project in self._projects():
            instructions.add_project(project)
        listings = Library.of(self._bench).sections(with_subagents=not self._role)
        return self._masked(instructions) + list(map(encodable, listings))

    def _instructions_for(self, touched: Sequence[Path]) -> list[str]:
        instructions = Instructions()
        for project in self._projects():
            for path in dict.fromkeys(touched):
                if path.is_relative_to(project.root):
                    instructions.add_for(project, path)
        return self._masked(instructions)

    def _masked(self, instructions: Instructions) -> list[str]:
        """An import obeys the rules and masks that `read` does."""
        masks, is_closed = self._bench.service(Masks), self._bench.service(RuleBook).closed_paths()
        masks.refresh(tuple(instructions.sections))
        open_ones = (
            text for path, text in instructions.sections.items() if not (is_closed and is_closed(path))
        )
        return [masks.hide(encodable(text)) for text in open_ones]
