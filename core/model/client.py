"""An agent's requests to its model, with retries and their cost."""

import asyncio
import logging
import random
from collections.abc import Callable, Sequence

from workbench.core.bench import Bench
from workbench.core.config.settings import Settings
from workbench.core.errors import WorkbenchError
from workbench.core.events import ModelAsked, Notice, ReplyFinished, Retrying, Spent
from workbench.core.model import prices
from workbench.core.model.access import endpoint_of
from workbench.core.model.connections import Connection, Connections
from workbench.core.model.errors import ModelError, PromptTooLong, TemporaryFailure
from workbench.core.model.messages import Message, Request, ToolSpec
from workbench.core.model.reply import Reply

ATTEMPTS = 8
FIRST_WAIT_SECONDS = 1.0
HIGH_EFFORT_OUTPUT_TOKENS = 64_000

log = logging.getLogger(__name__)


def charge(bench: Bench, model: str, purpose: str, reply: Reply) -> None:
    if reply.stop_reason or reply.usage.prompt_tokens:
        cost = prices.cost(model, reply.usage, bench.settings) if reply.cost is None else reply.cost
        bench.bus.publish(Spent(model, purpose, reply.usage, cost))


class ModelClient:
    def __init__(self, bench: Bench, parent: str = "", provider: str = "", model: str = "") -> None:
        """Without a `provider` or a `model` of its own, it follows the conversation's settings."""
        self._bench, self._parent, self._provider, self._model = bench, parent, provider, model

    @property
    def provider(self) -> str:
        return self._provider or self._bench.settings.provider

    @property
    def model(self) -> str:
        return self._model or self._bench.settings.model

    async def connection(self) -> Connection:
        return await self._bench.service(Connections).to(endpoint_of(self._bench.settings, self.provider))

    async def window(self) -> int:
        if given := self._bench.settings.context_window:
            return given
        return (await (await self.connection()).abilities(self.model)).window

    def _output_limit(self, window: int) -> int:
        settings = self._bench.settings
        if settings.effort in ("xhigh", "max") and settings.max_output_tokens == Settings().max_output_tokens:
            return min(HIGH_EFFORT_OUTPUT_TOKENS, max(1024, window // 3))
        # A small model that rambles would otherwise fill its whole context with one reply.
        return min(settings.max_output_tokens, max(1024, window // 4))

    async def stream(
        self,
        system: str,
        messages: list[Message],
        tools: Sequence[ToolSpec],
        purpose: str,
        on_attempt: Callable[[Reply], None] | None = None,
    ) -> Reply:
        """One whole reply. It is shown as it streams if `on_attempt` is given, which gets each attempt."""
        bus, model, connection = self._bench.bus, self.model, await self.connection()
        abilities = await connection.abilities(model, retry=True)
        limit = self._output_limit(self._bench.settings.context_window or abilities.window)
        request = Request(model, system, messages, tuple(tools), limit, self._bench.settings.effort)
        failures = 0
        while True:
            reply = Reply(bus.publish, self._parent) if on_attempt else Reply()
            self._bench.service(Connections).exchanges.append(reply)
            if on_attempt:
                on_attempt(reply)
                bus.publish(ModelAsked(parent=self._parent))
            try:
                await connection.stream(request, reply)
                return reply
            except ModelError as caught:
                error = caught
            finally:
                charge(self._bench, model, purpose, reply)
            log.info("A request failed: %r", error.__cause__ or error)
            if on_attempt:
                on_attempt(Reply())
                if reply.blocks:
                    bus.publish(ReplyFinished(discarded=True, parent=self._parent))
            if (notice := connection.adapt(request, error)) is not None:
                if notice:
                    bus.publish(Notice(notice))
            elif isinstance(error, TemporaryFailure):
                failures += 1
                await self._wait_to_retry(error, failures)
            else:
                if isinstance(error, PromptTooLong) and error.limit:
                    abilities.window = min(abilities.window, error.limit)
                raise error

    async def _wait_to_retry(self, error: TemporaryFailure, failures: int) -> None:
        if failures >= ATTEMPTS:
            raise WorkbenchError(f"{error}. Gave up after {ATTEMPTS} tries.")
        wait = error.wait
        if wait is None:
            wait = min(FIRST_WAIT_SECONDS * 2 ** (failures - 1), 20) * random.uniform(0.75, 1)
        self._bench.bus.publish(Retrying(str(error), round(wait, 1), failures, parent=self._parent))
        await asyncio.sleep(wait)
