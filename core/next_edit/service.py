"""Asking the model for the next edit."""

import asyncio
import logging
import time
from collections.abc import Sequence

from workbench.core.bench import Bench
from workbench.core.config.providers import Endpoint
from workbench.core.config.settings import Settings
from workbench.core.errors import WorkbenchError, explain
from workbench.core.model.access import endpoint_of
from workbench.core.model.client import charge
from workbench.core.model.connections import Connection, Connections
from workbench.core.model.errors import ModelError, TemporaryFailure, UnknownModel
from workbench.core.model.messages import Message, Request, Text, text_of
from workbench.core.model.reply import Reply
from workbench.core.next_edit.answer import suggested_edit
from workbench.core.next_edit.definitions import Definitions
from workbench.core.next_edit.history import Step
from workbench.core.next_edit.prompt import build_prompt, instructions, may_send
from workbench.core.next_edit.text import Edit, Snapshot
from workbench.core.permissions.book import RuleBook
from workbench.core.workspace.closed_paths import closing

OUTPUT_TOKENS = 1500
ANSWER_SECONDS = 15
FIRST_BACKOFF_SECONDS = 2.0
LONGEST_BACKOFF_SECONDS = 60.0

log = logging.getLogger(__name__)


def _endpoint(settings: Settings) -> Endpoint:
    own = settings.next_edit
    if own.provider or not own.base_url:
        return endpoint_of(settings, own.provider)
    anthropic = endpoint_of(settings, "anthropic")
    if own.base_url.rstrip("/") == anthropic.base_url.rstrip("/"):
        return anthropic
    # The agent's key and headers are for the agent's server alone.
    return Endpoint("next_edit", "messages", own.base_url, key_env="WORKBENCH_NEXT_EDIT_API_KEY")


class NextEditModel:
    def __init__(self, bench: Bench, definitions: Definitions | None = None) -> None:
        self._bench, self._definitions = bench, definitions
        self._asking = asyncio.Lock()
        self.recover()

    def recover(self) -> None:
        # Why the last request failed, until one succeeds.
        self.trouble = ""
        self._backoff = self._resume_at = 0.0

    async def suggest(self, snapshot: Snapshot, steps: Sequence[Step]) -> Edit | None:
        """Like `predict`, but after a failure it pauses instead of raising, for longer each time."""
        if time.monotonic() < self._resume_at:
            return None
        try:
            edit = await self.predict(snapshot, steps)
        except Exception as error:
            log.info("A next-edit request failed: %r", error)
            self.trouble = explain(error)
            self._backoff = min(max(self._backoff * 2, FIRST_BACKOFF_SECONDS), LONGEST_BACKOFF_SECONDS)
            self._resume_at = max(self._resume_at, time.monotonic() + self._backoff)
            return None
        self.recover()
        return edit

    async def predict(self, snapshot: Snapshot, steps: Sequence[Step]) -> Edit | None:
        """Cancelling this closes the connection."""
        is_closed = self._bench.service(RuleBook).closed_paths()
        if not may_send(snapshot) or (is_closed and is_closed(snapshot.path)):
            return None
        async with self._asking:
            self._bench.check_spending()
            connection = await self._bench.service(Connections).to(_endpoint(self._bench.settings))
            with closing(is_closed):
                definitions = await self._definitions.used_by(snapshot) if self._definitions else ()
            reply = await self._ask(
                connection, build_prompt(snapshot, steps, definitions, self._bench.roots.show)
            )
        if reply.stop_reason != "done":
            return None
        return suggested_edit(snapshot, text_of(reply.content(), ""))

    async def _ask(self, connection: Connection, prompt: str) -> Reply:
        model = self._bench.settings.next_edit.model
        request = Request(
            model, instructions(), [Message("user", [Text(prompt)])], (), OUTPUT_TOKENS, quick=True
        )
        while True:
            reply = Reply()
            try:
                async with asyncio.timeout(ANSWER_SECONDS):
                    await connection.stream(request, reply)
                return reply
            except TimeoutError:
                raise WorkbenchError(f"No answer in {ANSWER_SECONDS} s") from None
            except UnknownModel:
                raise WorkbenchError(f"The service has no model {model}: set next_edit.model.") from None
            except TemporaryFailure as error:
                self._resume_at = time.monotonic() + (error.wait or 0)
                raise
            except ModelError as error:
                if connection.adapt(request, error) is None:
                    raise
            finally:
                charge(self._bench, model, "next edit", reply)

    async def aclose(self) -> None:
        if self._definitions:
            self._definitions.close()
