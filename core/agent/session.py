"""The main agent as the app and the headless mode see it: prompts in, one turn at a time, events out."""

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from workbench.core.agent.context import context_tokens, since_summary
from workbench.core.agent.conversation import Conversation
from workbench.core.agent.entries import Charge, Entry, Note, Prompt, Rewound, RootsSet
from workbench.core.agent.turn_report import TurnReport
from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError, explain
from workbench.core.events import (
    ConversationReplaced,
    EndReason,
    Failed,
    Notice,
    PromptQueued,
    PromptReturned,
    PromptSent,
    ReplyFinished,
    RootsChanged,
    Spent,
    TurnFinished,
    TurnStarted,
    Usage,
    UsageChanged,
)
from workbench.core.logs import record_crash, redact
from workbench.core.model.messages import Attachment
from workbench.core.plaintext import count, encodable
from workbench.core.workspace.roots import Root

if TYPE_CHECKING:
    from workbench.core.agent.controller import Controller
    from workbench.core.agent.dispatcher import Dispatcher
    from workbench.core.hooks.turns import TurnHooks
    from workbench.core.tool import Tool

ToolLoader = Callable[[Bench], Awaitable[dict[str, "Tool[Any]"]]]


@dataclass(frozen=True)
class Submission:
    text: str
    attachments: tuple[Attachment, ...] = ()
    automatic: bool = False


class Session:
    def __init__(
        self, bench: Bench, load_tools: ToolLoader, conversation: Conversation | None = None
    ) -> None:
        self.bench, self._load_tools = bench, load_tools
        self.conversation = conversation or Conversation.new(bench.roots.cwd, bench.bus)
        self._loading: asyncio.Task[Dispatcher] | None = None
        self._controller: Controller | None = None
        self._queue: list[Submission] = []
        self._turn: asyncio.Task[TurnFinished] | None = None
        self._window = 0
        self._queue_shown = False
        bench.check_spending = self._check_spending
        bench.bus.subscribe(Spent, lambda spent: self.conversation.append(Charge(spent)))
        bench.bus.subscribe(Spent, lambda _: self.publish_usage())
        bench.bus.subscribe(ReplyFinished, lambda _: self.publish_usage())

    @property
    def busy(self) -> bool:
        return self._turn is not None

    @property
    def _hooks(self) -> "TurnHooks":
        from workbench.core.hooks.turns import TurnHooks

        return self.bench.service(TurnHooks)

    async def dispatcher(self) -> "Dispatcher":
        """The SDK and the tools take seconds to import, so they load in a thread, on first use."""
        if self._loading is None:
            self._loading = asyncio.create_task(self._load())
        return await asyncio.shield(self._loading)

    async def _load(self) -> "Dispatcher":
        await asyncio.to_thread(import_module, "workbench.core.agent.controller")
        from workbench.core.agent.approvals import Approvals
        from workbench.core.agent.dispatcher import Dispatcher
        from workbench.core.model.client import ModelClient

        # The first request reports whatever is wrong here.
        with contextlib.suppress(WorkbenchError):
            await ModelClient(self.bench).connection()
        return Dispatcher(self.bench, await self._load_tools(self.bench), Approvals(self.bench))

    async def controller(self) -> "Controller":
        dispatcher = await self.dispatcher()
        if self._controller is None or self._controller.conversation is not self.conversation:
            from workbench.core.agent.controller import Controller

            dispatcher.memory.clear()
            dispatcher.approvals.forget()
            self._controller = Controller(self.conversation, dispatcher, self._before_step)
        return self._controller

    def attach(self) -> None:
        """Tie the checkpoints and the roots to the conversation. Call once the bench may be used."""
        self.bench.writer.checkpoints.open(self.conversation.id)
        self._restore_roots(extra=self.bench.roots.all[1:])
        self.bench.bus.subscribe(RootsChanged, lambda _: self._save_roots())

    def _restore_roots(self, extra: tuple[Root, ...]) -> None:
        """Take up a resumed conversation's roots. What is read-only now stays so."""
        bench, roots = self.bench, dict[str, Root]()
        locked = {root.path for root in bench.roots.all if root.read_only}
        if self.conversation.roots:
            for root in (*self.conversation.roots, *extra):
                if os.path.isdir(root.path):
                    roots.setdefault(root.path, Root(root.path, root.read_only or root.path in locked))
                else:
                    bench.bus.publish(Notice(f"{root.path} no longer exists, so it is not a root now."))
        if roots and not os.path.isdir(self.conversation.roots[0].path):
            roots = {bench.roots.all[0].path: bench.roots.all[0]} | roots
        if roots and tuple(roots.values()) != bench.roots.all:
            bench.roots.replace(tuple(roots.values()))
        if damaged := self.conversation.damaged_lines:
            bench.bus.publish(
                Notice(f"Skipped {count(damaged, 'damaged line')} in {self.conversation.path}.")
            )
        self._save_roots()

    def _save_roots(self) -> None:
        if self.conversation.roots != self.bench.roots.all:
            self.conversation.append(RootsSet(self.bench.roots.all))

    def submit(self, submission: Submission) -> "asyncio.Task[TurnFinished]":
        """Start a turn, or queue the text for the running turn's next step."""
        self._queue.append(submission)
        if self._turn is None:
            return self._start(self._answer, submission.automatic)
        self._publish_queue()
        return self._turn

    def compact(self, focus: str = "") -> "asyncio.Task[TurnFinished]":
        async def work(controller: "Controller") -> EndReason:
            await controller.compact(focus)
            return "done"

        self.require_idle()
        return self._start(work, automatic=False)

    def interrupt(self) -> None:
        if self._turn and not self._turn.cancelling():
            # A task cancelled before its first step would never say that it finished.
            asyncio.get_running_loop().call_soon(self._turn.cancel)

    def _start(
        self, work: Callable[["Controller"], Coroutine[Any, Any, EndReason]], automatic: bool
    ) -> "asyncio.Task[TurnFinished]":
        opening, self._queue = self._queue, []
        self._turn = asyncio.create_task(self._run(work, opening, automatic))
        return self._turn

    async def _answer(self, controller: "Controller") -> EndReason:
        from workbench.core.hooks.turns import Halted

        async def has_more() -> bool:
            return bool(self._queue) or await self._hooks.keeps_going(self.conversation)

        try:
            return await controller.run_turn(has_more)
        except Halted:
            return "done"

    async def _run(
        self,
        work: Callable[["Controller"], Coroutine[Any, Any, EndReason]],
        opening: list[Submission],
        automatic: bool,
    ) -> TurnFinished:
        bus, first_charge = self.bench.bus, len(self.conversation.charges)
        bus.publish(TurnStarted(self.conversation.id, automatic))
        reason: EndReason = "error"
        report = TurnReport(self.bench, self.conversation.last_turn + 1)
        try:
            await self._hooks.begin_turn(self.conversation)
            await self._send(opening)
            controller = await self.controller()
            controller.dispatcher.approvals.automatic = automatic
            reason = await work(controller)
        except asyncio.CancelledError:
            reason = "interrupted"
            self.tell("The user interrupted you here.")
        except Exception as error:
            message = explain(error) if isinstance(error, WorkbenchError | OSError) else record_crash(error)
            bus.publish(Failed(redact(message)))
        self._queue[:0] = opening
        charges = self.conversation.charges[first_charge:]
        costs = [charge.cost_usd for charge in charges]
        cost = None if None in costs else round(sum(filter(None, costs), 0.0), 6)
        finished = TurnFinished(reason, sum((charge.usage for charge in charges), Usage()), cost)
        finished = await report.add_to(finished)
        self._turn = None
        self.publish_usage()
        bus.publish(finished)
        self._after_turn(reason)
        return finished

    def _after_turn(self, reason: EndReason) -> None:
        if self._queue and reason == "done":
            self._start(self._answer, automatic=False)
        else:
            self.withdraw()

    def withdraw(self) -> bool:
        """Hand back what is queued, for editing. False if nothing was."""
        waiting, self._queue = self._queue, []
        if waiting:
            self.bench.bus.publish(PromptReturned("\n".join(each.text for each in waiting)))
            self._publish_queue()
        return bool(waiting)

    async def _before_step(self) -> None:
        from workbench.core.agent.system_prompt import prompt_file

        self._window = await (await self.controller()).model.window()
        self._hooks.check_halted()
        await self._hooks.start_session(self.conversation)
        await self._send_queued()
        self._check_spending()
        # A note, since a change to the system prompt would empty the service's cache.
        off, on = Note("Plan mode is off."), Note(prompt_file("plan"))
        entries = since_summary(self.conversation.entries)
        told = next((entry for entry in reversed(entries) if type(entry) is Note and entry in (off, on)), off)
        if told != (due := on if self.bench.settings.approval == "plan" else off):
            self.conversation.append(due)

    async def _send_queued(self) -> None:
        """A prompt that a hook blocks goes back to the person, and the running turn goes on."""
        from workbench.core.hooks.turns import PromptBlocked

        waiting, self._queue = self._queue, []
        try:
            await self._send(waiting)
        except PromptBlocked as blocked:
            self.bench.bus.publish(Failed(redact(str(blocked))))
            self.tell("The user's hook held back a message of theirs.")
            self.bench.bus.publish(PromptReturned("\n".join(each.text for each in waiting)))
            waiting.clear()
            self._publish_queue()
        finally:
            self._queue[:0] = waiting

    async def _send(self, waiting: list[Submission]) -> None:
        """Each leaves `waiting` once it is sent, with a number of its own for /rewind to return to."""
        while waiting:
            submission, text = waiting[0], redact(encodable(waiting[0].text))
            notes = [] if submission.automatic else await self._hooks.check_prompt(text)
            del waiting[0]
            turn = self.conversation.last_turn + 1
            self.bench.writer.checkpoints.begin_turn(turn)
            self.conversation.append(Prompt(turn, text, submission.attachments, submission.automatic))
            for note in notes:
                self.conversation.append(note)
            self.bench.bus.publish(PromptSent(text, submission.automatic))
            if self._queue_shown and not waiting:
                self._publish_queue()

    def _publish_queue(self) -> None:
        self._queue_shown = bool(self._queue)
        self.bench.bus.publish(PromptQueued(tuple(waiting.text for waiting in self._queue)))

    def _check_spending(self) -> None:
        limit, conversation = self.bench.settings.spending_limit, self.conversation
        if limit and conversation.unpriced:
            raise WorkbenchError(
                "A spending limit is set, but a model's price is unknown. Add it under `prices` in the "
                "settings and start a /new conversation, or set spending_limit to 0."
            )
        if limit and conversation.known_cost >= limit:
            raise WorkbenchError(
                f"The spending limit of ${limit:g} is reached (${conversation.known_cost:.2f} spent). "
                "Raise spending_limit in /settings to go on."
            )

    def usage(self) -> UsageChanged:
        from workbench.core.model.prices import listed_window

        settings, conversation = self.bench.settings, self.conversation
        tokens = context_tokens(
            conversation.entries, self._controller.fixed_tokens if self._controller else 0, settings.provider
        )
        window = settings.context_window or self._window or listed_window(settings.model)
        return UsageChanged(conversation.usage, conversation.cost, tokens, window)

    def publish_usage(self) -> None:
        self.bench.bus.publish(self.usage())

    def tell(self, text: str) -> None:
        """Leave a note that the model gets with the next request."""
        self.conversation.append(Note(encodable(text)))

    def require_idle(self) -> None:
        if self.busy:
            raise WorkbenchError("The agent is working. Press Esc to stop it first.")

    def rewind(self, turn: int) -> None:
        """Forget the prompt of this turn and everything after it. Files are the checkpoints' business."""
        self.require_idle()
        self._rewrite([Rewound(turn)])

    def reinstate(self, entries: Sequence[Entry]) -> None:
        """Put back what `rewind` dropped."""
        self.require_idle()
        self._rewrite(entries)

    def _rewrite(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            self.conversation.append(entry)
        if self._controller:
            self._controller.dispatcher.memory.clear()
        self._announce()

    def switch_to(self, conversation: Conversation) -> None:
        self.conversation.close()
        self.conversation = conversation
        self.bench.writer.checkpoints.open(conversation.id)
        self._announce()
        self._restore_roots(extra=())

    def _announce(self) -> None:
        self.bench.bus.publish(ConversationReplaced(self.conversation.id))
        self.publish_usage()

    async def aclose(self) -> None:
        if turn := self._turn:
            self._queue.clear()
            self.interrupt()
            await asyncio.wait([turn], timeout=3)
        if self._loading:
            self._loading.cancel()
        self.conversation.close()
