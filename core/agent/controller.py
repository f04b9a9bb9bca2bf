"""The controller owns a turn: request, stream, approve, run tools, repeat."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import groupby, takewhile

from workbench.core.agent.briefing import Briefing
from workbench.core.agent.compaction import Compactor
from workbench.core.agent.context import (
    context_tokens,
    derive,
    entries_with_images,
    estimate_tokens,
)
from workbench.core.agent.conversation import Conversation
from workbench.core.agent.dispatcher import Dispatcher
from workbench.core.agent.entries import ImagesDropped, Note, Prompt, Said, ThinkingDropped
from workbench.core.errors import WorkbenchError
from workbench.core.events import EndReason, Notice, ReplyFinished
from workbench.core.model.client import ModelClient
from workbench.core.model.errors import ImagesRejected, PromptTooLong, RequestTooLarge, ThinkingRejected
from workbench.core.model.messages import ReplyBlock, Text, ToolSpec, ToolUse
from workbench.core.model.reply import Reply
from workbench.core.plaintext import one_line

NOT_RUN = (
    "This call was not run: its input was cut off or was not valid JSON. Send it again, in smaller pieces."
)
MOST_NUDGES = 3
NUDGES = {
    "output_limit": "Your reply was cut off at the output limit. Go on from where it stopped.",
    "malformed": "Your reply did not fit the required form. Try again.",
}


class Controller:
    def __init__(
        self,
        conversation: Conversation,
        dispatcher: Dispatcher,
        before_step: Callable[[], Awaitable[None]],
        *,
        role: str = "",
        parent: str = "",
        model: ModelClient | None = None,
    ) -> None:
        """`before_step` may add to the conversation, or raise to end the turn. A subagent has a `role`."""
        self.conversation, self.dispatcher = conversation, dispatcher
        self._bench, self._before_step, self._role, self._parent = dispatcher.bench, before_step, role, parent
        self.model = model or ModelClient(self._bench, parent)
        self.compactor = Compactor(conversation, dispatcher, self.model, parent)
        self._briefing = Briefing(conversation, dispatcher, role)
        self._streaming = Reply()
        self.fixed_tokens = 0
        dispatcher.record = conversation.append

    async def run_turn(self, has_more: Callable[[], Awaitable[bool]] | None = None) -> EndReason:
        """Answer what the conversation ends with. An interrupt is the task's cancellation."""
        nudges = 0
        for step in range(self._bench.settings.max_steps):
            await self._before_step()
            for refresh in self._bench.tool_refreshers:
                await refresh()
            await self._briefing.catch_up(new_turn=step == 0)
            reply = await self._next_reply()
            calls = [block for block in self._keep(reply) if isinstance(block, ToolUse)]
            if reply.stop_reason == "refusal":
                why = f" ({one_line(reply.refusal_explanation, 400)})" if reply.refusal_explanation else ""
                raise WorkbenchError(
                    f"The model declined to answer{why}. Rephrase the request, or use /rewind."
                )
            await self._run_calls(calls, reply.broken_calls)
            if reply.stop_reason == "context_full":
                await self.compact()
            elif reply.stop_reason in NUDGES and not calls:
                if (nudges := nudges + 1) > MOST_NUDGES:
                    raise WorkbenchError(
                        "The model's reply keeps breaking off. Say “go on”, or ask for less."
                    )
                self.conversation.append(Note(NUDGES[reply.stop_reason]))
            elif not calls and reply.stop_reason != "paused" and not (has_more and await has_more()):
                if not self._has_spoken():
                    self._bench.bus.publish(Notice("The model sent an empty reply.", parent=self._parent))
                return "done"
        return "step_limit"

    def _has_spoken(self) -> bool:
        """Whether any words or calls followed the latest prompt."""
        since = takewhile(lambda entry: not isinstance(entry, Prompt), reversed(self.conversation.entries))
        blocks = (block for entry in since if isinstance(entry, Said) for block in entry.content)
        return any(isinstance(block, Text | ToolUse) for block in blocks)

    async def compact(self, focus: str = "") -> None:
        if self.conversation.entries and not self.fixed_tokens:
            await self._count_fixed_tokens(self.dispatcher.specs())
        await self.compactor.summarise(focus)
        self.dispatcher.memory.clear()

    async def _count_fixed_tokens(self, tools: list[ToolSpec]) -> None:
        self.fixed_tokens = estimate_tokens([await self._briefing.system_prompt(), tools])

    async def _next_reply(self) -> Reply:
        tools = self.dispatcher.specs()
        await self._count_fixed_tokens(tools)
        if await self.compactor.make_room(self.fixed_tokens):
            self.dispatcher.memory.clear()
            await self._briefing.catch_up(new_turn=False)
        # One remedy can call for another: to drop an image changes what later thinking was signed over.
        tried: set[type] = set()
        while True:
            try:
                return await self._stream(tools)
            except (PromptTooLong, ThinkingRejected, ImagesRejected) as error:
                if isinstance(error, RequestTooLarge) and self._drop_old_images():
                    tried.discard(ThinkingRejected)
                    continue
                if type(error) in tried:
                    raise
                tried.add(type(error))
                await self._remedy(error)

    def _drop_old_images(self) -> bool:
        """Stop sending the older half of the images. False if there are none."""
        if not (sent := entries_with_images(self.conversation.entries)):
            return False
        self.conversation.append(ImagesDropped(keep=sent // 2))
        notice = "The request was too large, so the oldest images are no longer sent."
        self._bench.bus.publish(Notice(notice, parent=self._parent))
        return True

    async def _remedy(self, error: WorkbenchError) -> None:
        if isinstance(error, PromptTooLong):
            await self.compact()
        elif isinstance(error, ThinkingRejected):
            self.conversation.append(ThinkingDropped())
        else:
            self.conversation.append(ImagesDropped())
            self._bench.bus.publish(Notice(f"{error} Going on without images.", parent=self._parent))

    async def _stream(self, tools: list[ToolSpec]) -> Reply:
        system, purpose = await self._briefing.system_prompt(), "subagent" if self._role else "agent"
        messages = derive(self.conversation.entries, self.model.provider)
        self._streaming = Reply()
        try:
            return await self.model.stream(
                system, messages, tools, purpose, lambda reply: setattr(self, "_streaming", reply)
            )
        except asyncio.CancelledError:
            self._streaming.stop_reason = None
            self._keep(self._streaming)
            raise

    def _keep(self, reply: Reply) -> list[ReplyBlock]:
        """Add a reply to the conversation. Calls in one that was interrupted or refused are left out."""
        whole = reply.stop_reason not in (None, "refusal")
        content = reply.content(calls=whole)
        if content:
            tokens = reply.usage.prompt_tokens + reply.usage.output_tokens if whole else 0
            self.conversation.append(Said(tuple(content), self.model.model, tokens, self.model.provider))
        self._bench.bus.publish(ReplyFinished(parent=self._parent))
        return content

    async def _run_calls(self, calls: list[ToolUse], broken: set[str]) -> None:
        """In order, except that neighbours which cannot disturb each other run side by side."""
        later = list(calls)
        for together, group in groupby(calls, lambda c: self.dispatcher.can_overlap(c.name, c.input)):
            neighbours = list(group)
            for batch in [neighbours] if together else [[call] for call in neighbours]:
                del later[: len(batch)]
                asking = sum(self.dispatcher.would_ask(call.name, call.input) for call in later)
                with self._bench.questions.expecting(asking):
                    async with asyncio.TaskGroup() as running:
                        for call in batch:
                            fault = NOT_RUN if call.id in broken else ""
                            running.create_task(self.dispatcher.answer(call, self._parent, fault))

    def context_tokens(self) -> int:
        return context_tokens(self.conversation.entries, self.fixed_tokens, self.model.provider)
