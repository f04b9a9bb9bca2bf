"""Keeping a long conversation inside the model's context: trim old results, then summarise."""

from workbench.core.agent.context import CHARACTERS_PER_TOKEN, context_tokens, since_summary
from workbench.core.agent.conversation import Conversation
from workbench.core.agent.dispatcher import Dispatcher
from workbench.core.agent.entries import Outcome, Summary, SystemPrompt, Trimmed
from workbench.core.agent.system_prompt import prompt_file
from workbench.core.agent.transcript import sections
from workbench.core.errors import WorkbenchError
from workbench.core.events import Notice
from workbench.core.model.client import ModelClient
from workbench.core.model.errors import PromptTooLong
from workbench.core.model.messages import Message, Text, text_of

FULL = 0.8
TRIMMING_IS_ENOUGH = 0.55
STEPS_KEPT_WHOLE = 3
SUMMARY_INPUT_TOKENS = 150_000


def _ends(text: str, characters: int) -> str:
    """The start holds the task and the end the present state, so it is the middle that goes."""
    if len(text) <= characters:
        return text
    return f"{text[: characters // 4]}\n[… the middle is left out …]\n{text[-characters * 3 // 4 :]}"


class Compactor:
    def __init__(
        self, conversation: Conversation, dispatcher: Dispatcher, model: ModelClient, parent: str
    ) -> None:
        self._conversation, self._model, self._parent = conversation, model, parent
        self._bench, self._tools = dispatcher.bench, dispatcher.tools

    async def make_room(self, fixed_tokens: int) -> bool:
        """Shrink the conversation if it is nearly full. True if the model lost sight of anything."""
        window, entries = await self._model.window(), self._conversation.entries
        provider = self._model.provider
        nothing_to_shed = sum(not isinstance(each, SystemPrompt) for each in since_summary(entries)) <= 2
        if nothing_to_shed or context_tokens(entries, fixed_tokens, provider) < FULL * window:
            return False
        trim = Trimmed(STEPS_KEPT_WHOLE)
        if context_tokens([*entries, trim], fixed_tokens, provider) < TRIMMING_IS_ENOUGH * window:
            self._conversation.append(trim)
            self._bench.bus.publish(Notice("Trimmed old tool results to make room.", parent=self._parent))
        else:
            await self.summarise()
        return True

    async def summarise(self, focus: str = "") -> None:
        entries = since_summary(self._conversation.entries)
        if all(isinstance(entry, Summary | SystemPrompt) for entry in entries):
            raise WorkbenchError("There is nothing to compact.")
        self._bench.bus.publish(Notice("Summarising the conversation…", parent=self._parent))
        history = "\n\n".join(sections(entries, longest_result=2000))
        room = min(await self._model.window() // 2, SUMMARY_INPUT_TOKENS) * CHARACTERS_PER_TOKEN
        try:
            summary = await self._ask(_ends(history, room), focus)
        except PromptTooLong:
            room = min(room, len(history), await self._model.window() * CHARACTERS_PER_TOKEN) // 3
            summary = await self._ask(_ends(history, room), focus)
        opening = "The conversation so far was summarised to make room. Carry on from here."
        self._conversation.append(Summary("\n\n".join((opening, summary, *self._facts(room // 6)))))
        self._bench.bus.publish(Notice("Summarised. The full log stays on disk.", parent=self._parent))

    async def _ask(self, history: str, focus: str) -> str:
        text = f"<transcript>\n{history}\n</transcript>\n\nWrite the summary now. {focus}".strip()
        reply = await self._model.stream(
            prompt_file("summarise"), [Message("user", [Text(text)])], (), "compaction"
        )
        summary = text_of(reply.content(), "\n")
        # Small models sometimes answer with nothing, and the conversation must shrink all the same.
        return (
            summary
            or f"No summary could be made. The start and the end of it:\n{_ends(history, len(history) // 4)}"
        )

    def _facts(self, room: int) -> list[str]:
        """What must survive however the model summarises."""
        prompts = self._conversation.prompts()
        asked = [prompt for prompt in prompts if not prompt.automatic]
        facts = [f"The user's first request:\n{_ends(prompt.text, room)}" for prompt in asked[:1]]
        facts += [f"The user's latest request:\n{_ends(prompt.text, room)}" for prompt in asked[1:][-1:]]
        if changed := self._bench.writer.checkpoints.changed_paths():
            facts.append(_ends("Files changed: " + ", ".join(map(self._bench.roots.show, changed)), room))
        facts += [fact for reminder in self._bench.reminders if (fact := reminder())]
        latest: dict[str, str] = {}
        for entry in self._conversation.entries:
            tool = self._tools.get(entry.started.name) if isinstance(entry, Outcome) else None
            if isinstance(entry, Outcome) and tool and tool.survives_summary_as:
                latest[tool.survives_summary_as] = entry.finished.output
        return [*facts, *(f"{title}:\n{output}" for title, output in latest.items())]
