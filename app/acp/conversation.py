"""One conversation as an editor holds it: prompts and answers in, updates and permission requests out."""

import asyncio
import contextlib
import logging
import os
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, Literal

import acp
from acp import schema

from workbench.app.acp import updates
from workbench.app.acp.buffers import Buffers
from workbench.app.acp.prompts import submission_of
from workbench.app.runtime import Runtime
from workbench.core import events
from workbench.core.config.settings import McpServer
from workbench.core.errors import UsageError, WorkbenchError
from workbench.core.setup.library import Library
from workbench.tools.mcp.servers import McpServers

StopReason = Literal["end_turn", "max_turn_requests", "cancelled"]

MODES = {
    "ask": ("Ask", "Asks before each change and command"),
    "edits": ("Edits", "Changes files, and asks before commands"),
    "auto": ("Auto", "Changes files, and runs commands in the sandbox"),
    "plan": ("Plan", "Only reads, and presents a plan"),
    "all": ("All", "Asks nothing"),
}
_STOP_REASONS: dict[str, StopReason] = {
    "done": "end_turn",
    "step_limit": "max_turn_requests",
    "interrupted": "cancelled",
}

# The calls that this task is inside. The bus is synchronous, so a question is heard in the task that asks it.
_calls: ContextVar[tuple[events.ToolStarted, ...]] = ContextVar("calls", default=())

log = logging.getLogger(__name__)


class EditorConversation:
    def __init__(self, runtime: Runtime, client: acp.Client, files: schema.FileSystemCapabilities) -> None:
        self._runtime, self._session, self._client = runtime, runtime.session, client
        self.bench, self.id = runtime.bench, runtime.session.conversation.id
        self._buffers = Buffers(self.bench, client, self.id, files)
        self._outbox: asyncio.Queue[Any] = asyncio.Queue()
        self._sending: asyncio.Task[None] | None = None
        self._prompting: asyncio.Task[events.TurnFinished] | None = None
        self._asking: dict[int, asyncio.Task[None]] = {}
        self._mode, self._failure = self.bench.settings.approval, ""
        self._has_programs = False

    async def start(self, servers: dict[str, McpServer]) -> None:
        self.bench.bus.subscribe(events.Event, self._hear)
        self.bench.questions.attended = True
        self.bench.service(McpServers).from_editor = servers
        for warning in await self._runtime.start():
            self._outbox.put_nowait(updates.notice(warning))
        library = Library.of(self.bench)
        self._outbox.put_nowait(updates.commands(await asyncio.to_thread(lambda: library.invocable)))
        self._sending = asyncio.create_task(self._send_updates())

    def modes(self) -> schema.SessionModeState:
        modes = [
            schema.SessionMode(id=key, name=name, description=text) for key, (name, text) in MODES.items()
        ]
        return schema.SessionModeState(current_mode_id=self._mode, available_modes=modes)

    async def replay(self) -> None:
        for update in updates.history(self._session.conversation.entries, self.bench.roots):
            self._outbox.put_nowait(update)
        await self._outbox.join()

    async def prompt(self, blocks: Sequence[Any]) -> StopReason:
        if self._prompting:
            raise UsageError("The agent is still working on the last prompt. Cancel that first.")
        self._failure = ""
        self._prompting = turn = asyncio.create_task(self._turn(blocks))
        try:
            await asyncio.wait([turn])
        except asyncio.CancelledError:
            self.cancel()
            await asyncio.wait([turn])
        finally:
            self._prompting = None
        await self._outbox.join()
        reason = "interrupted" if turn.cancelled() else turn.result().reason
        if reason == "error":
            raise WorkbenchError(self._failure)
        return _STOP_REASONS[reason]

    async def _turn(self, blocks: Sequence[Any]) -> events.TurnFinished:
        if not self._has_programs:
            # This may ask for trust, and an editor cannot show a question before it knows the session.
            for warning in await self._runtime.start_project_programs(wait=True):
                self._outbox.put_nowait(updates.notice(warning))
            self._has_programs = True
        with self._buffers.in_use():
            submission = await submission_of(blocks, self._session)
            word, _, focus = submission.text.partition(" ")
            return await (
                self._session.compact(focus) if word == "/compact" else self._session.submit(submission)
            )

    def cancel(self) -> None:
        if self._session.busy:
            self._session.interrupt()
        elif self._prompting:
            self._prompting.cancel()

    def _hear(self, event: events.Event) -> None:
        match event:
            case events.ToolStarted():
                _calls.set((*_calls.get(), event))
            case events.ToolFinished():
                _calls.set(_calls.get()[:-1])
            case events.Asked():
                self._asking[event.id] = asyncio.create_task(self._ask(event))
            case events.Answered(number):
                self._asking.pop(number).cancel()
            case events.Failed(message):
                self._failure = message
                if self._session.busy:
                    # The turn's own failure is the answer to the prompt, and need not be shown twice.
                    asyncio.get_running_loop().call_soon(self._show_failure, message)
                    return
            case events.SettingChanged() if self._mode != self.bench.settings.approval:
                self._mode = self.bench.settings.approval
                self._outbox.put_nowait(schema.CurrentModeUpdate(current_mode_id=self._mode))
        for update in updates.of_event(event, self.bench.roots):
            self._outbox.put_nowait(update)

    def _show_failure(self, message: str) -> None:
        if self._session.busy:
            self._outbox.put_nowait(updates.notice(message))

    async def _ask(self, asked: events.Asked) -> None:
        call_id = _calls.get()[-1].id if _calls.get() else f"question_{os.urandom(6).hex()}"
        if not _calls.get():
            self._outbox.put_nowait(
                schema.ToolCallStart(tool_call_id=call_id, title=asked.title, kind="other")
            )
        await self._outbox.join()
        options = updates.options(asked)
        try:
            shown = updates.question(call_id, asked, self.bench.roots)
            outcome = (await self._client.request_permission(self.id, shown, options)).outcome
        except (acp.RequestError, ValueError, ConnectionError):
            log.exception("The editor did not answer a permission request")
            outcome = schema.DeniedOutcome()
        chosen = outcome.option_id if isinstance(outcome, schema.AllowedOutcome) else None
        if chosen not in [option.option_id for option in options]:
            # No answer was given, so none may be recorded.
            self.cancel()
            return
        if _calls.get():
            title = updates.title(_calls.get()[-1])
            after = schema.ToolCallProgress(tool_call_id=call_id, title=title, status="in_progress")
        else:
            after = schema.ToolCallProgress(tool_call_id=call_id, status="completed")
        self._outbox.put_nowait(after)
        self.bench.questions.answer(asked.id, chosen or "")

    async def _send_updates(self) -> None:
        # An editor drops updates for a session until it has the answer that names it.
        await asyncio.sleep(0.05)
        while True:
            update = await self._outbox.get()
            try:
                with contextlib.suppress(ConnectionError):
                    await self._client.session_update(self.id, update)
            except Exception:
                log.exception("An update was not sent")
            finally:
                self._outbox.task_done()

    async def aclose(self) -> None:
        self.cancel()
        try:
            await self._runtime.aclose()
            if self._sending:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._outbox.join(), 1)
        finally:
            if self._sending:
                self._sending.cancel()
            while not self._outbox.empty():
                self._outbox.get_nowait()
                self._outbox.task_done()
