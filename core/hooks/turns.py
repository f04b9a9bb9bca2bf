"""The hooks around a turn: at the start of a conversation, on each prompt, and when the agent stops."""

from workbench.core.agent.conversation import Conversation
from workbench.core.agent.entries import Note, Said, Summary
from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.events import Notice
from workbench.core.hooks.service import Hooks
from workbench.core.logs import redact
from workbench.core.model.messages import text_of
from workbench.core.plaintext import one_line
from workbench.core.setup.consent import Consent

MOST_BLOCKED_STOPS = 8


class PromptBlocked(WorkbenchError):
    pass


class Halted(WorkbenchError):
    """A hook answered `"continue": false`."""


class TurnHooks:
    def __init__(self, bench: Bench) -> None:
        self._bench, self._hooks = bench, bench.service(Hooks)
        # The conversation that SessionStart last ran for, and how many summaries it had.
        self._started: tuple[str, int] | None = None
        self._blocked_stops = 0

    async def begin_turn(self, conversation: Conversation) -> None:
        await self._bench.service(Consent).refresh()
        self._hooks.conversation = {"session_id": conversation.id, "transcript_path": str(conversation.path)}
        self._hooks.halted, self._blocked_stops = False, 0
        await self.start_session(conversation)

    def check_halted(self) -> None:
        if self._hooks.halted:
            raise Halted("A hook ended the turn.")

    async def start_session(self, conversation: Conversation) -> None:
        """Runs before a conversation's first prompt in this process, and again after each summary."""
        before = self._started
        self._started = conversation.id, sum(isinstance(entry, Summary) for entry in conversation.entries)
        if before == self._started:
            return
        if before and before[0] == conversation.id:
            source = "compact"
        elif conversation.prompts():
            source = "resume"
        else:
            source = "clear" if before else "startup"
        hooks = self._hooks.matching("SessionStart", source)
        answer = await self._hooks.fire(hooks, source=source, model=self._bench.settings.model)
        if answer.decision == "deny":
            self._bench.bus.publish(Notice(f"A SessionStart hook failed: {one_line(answer.reason)}"))
        for text in answer.context:
            conversation.append(_note(text))

    async def check_prompt(self, text: str) -> list[Note]:
        """What the hooks add to a prompt. Raises `PromptBlocked`."""
        answer = await self._hooks.fire(self._hooks.matching("UserPromptSubmit"), prompt=text)
        if answer.decision == "deny" or answer.halt:
            self._hooks.halted = False
            raise PromptBlocked(f"A hook blocked the prompt: {answer.reason or answer.halt}")
        return list(map(_note, answer.context))

    async def keeps_going(self, conversation: Conversation) -> bool:
        """Whether a Stop hook sends the agent back to work. It is told why."""
        if self._hooks.halted or not (hooks := self._hooks.matching("Stop")):
            return False
        last = next(
            (text_of(each.content) for each in reversed(conversation.entries) if isinstance(each, Said)), ""
        )
        answer = await self._hooks.fire(
            hooks, stop_hook_active=self._blocked_stops > 0, last_assistant_message=last
        )
        if answer.decision != "deny" or answer.halt:
            return False
        self._blocked_stops += 1
        if self._blocked_stops > MOST_BLOCKED_STOPS:
            notice = f"A Stop hook blocked {MOST_BLOCKED_STOPS} times in a row, and is overridden"
            self._bench.bus.publish(Notice(f"{notice}: {one_line(answer.reason)}"))
            return False
        self._bench.bus.publish(Notice(f"A Stop hook sent the agent back: {one_line(answer.reason)}"))
        conversation.append(Note(redact(f"The user's Stop hook says that you are not done: {answer.reason}")))
        return True


def _note(text: str) -> Note:
    return Note(redact(f"From the user's hook: {text}"))
