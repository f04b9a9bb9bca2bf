"""Streaming requests through the Anthropic SDK, with retries, for any server that speaks the Messages API."""

import asyncio
import contextlib
import logging
import random
import re
import sys
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import anthropic

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.events import Notice, ReplyFinished, Retrying, Spent
from workbench.core.model import faults, prices
from workbench.core.model.access import NO_KEY, check_address
from workbench.core.model.reply import Block, Reply

ATTEMPTS = 8
FIRST_WAIT_SECONDS = 1.0
SILENCE_SECONDS = 600
KEPT_EXCHANGES = 5

log = logging.getLogger(__name__)


@dataclass
class Abilities:
    """What a model accepts: from the Models API where there is one, and corrected by each rejection."""

    window: int
    output: int = sys.maxsize
    adaptive_thinking: bool = False
    rejected: set[str] = field(default_factory=set)
    rejected_tools: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Request:
    system: str
    messages: list[Block]
    tools: list[Block]
    purpose: str = "agent"
    parent: str = ""
    # Whether the screen hears the reply as it streams.
    shown: bool = True


def connect(base_url: str = "") -> anthropic.AsyncAnthropic:
    """The SDK's client, reading its usual variables. A server of the user's own needs no key."""
    timeout = anthropic.Timeout(SILENCE_SECONDS, connect=10)
    check_address(base_url)
    client = anthropic.AsyncAnthropic(base_url=base_url or None, max_retries=0, timeout=timeout)
    if client.api_key or client.auth_token or client.credentials:
        return client
    if client.base_url.host == "api.anthropic.com":
        raise WorkbenchError(NO_KEY)
    return client.with_options(api_key="none")


class ModelClient:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._sdk: anthropic.AsyncAnthropic | None = None
        self._abilities: dict[str, Abilities] = {}
        # The latest requests, each with its raw answer, for /debug.
        self.exchanges: deque[tuple[dict[str, Any], list[object]]] = deque(maxlen=KEPT_EXCHANGES)

    async def sdk(self) -> anthropic.AsyncAnthropic:
        if self._sdk is None:
            self._sdk = await asyncio.to_thread(connect)
        return self._sdk

    async def abilities(self) -> Abilities:
        model = self._bench.settings.model
        if model not in self._abilities:
            found = Abilities(prices.listed_window(model))
            sdk = await self.sdk()
            with contextlib.suppress(anthropic.AnthropicError, AttributeError, ValueError):
                info = await sdk.models.retrieve(model, timeout=3)
                found.window = info.max_input_tokens or found.window
                found.output = info.max_tokens or found.output
                if info.capabilities:
                    found.adaptive_thinking = info.capabilities.thinking.types.adaptive.supported
            self._abilities[model] = found
        return self._abilities[model]

    async def window(self) -> int:
        return self._bench.settings.context_window or (await self.abilities()).window

    async def stream(self, request: Request, on_attempt: Callable[[Reply], None] | None = None) -> Reply:
        """One whole reply. `on_attempt` gets each as it starts, so that an interrupt can keep its text."""
        abilities, model = await self.abilities(), self._bench.settings.model
        attempt = 0
        while True:
            reply = Reply(request.parent)
            if on_attempt:
                on_attempt(reply)
            body = self._body(request, model, abilities)
            try:
                await self._attempt(body, request, reply)
                return reply
            except Exception as error:
                log.info("A request failed: %r", error)
                if reply.begun and request.shown:
                    self._bench.bus.publish(ReplyFinished(discarded=True, parent=request.parent))
                if on_attempt:
                    on_attempt(Reply())
                if not self._adapt(abilities, faults.rejection(error), body):
                    attempt += 1
                    await self._wait_to_retry(error, attempt, abilities, request.parent)

    async def _wait_to_retry(self, error: Exception, attempt: int, abilities: Abilities, parent: str) -> None:
        reason = faults.retry_reason(error)
        if reason is None:
            plain = faults.as_plain_error(error, self._bench.settings.model)
            if isinstance(plain, faults.PromptTooLong) and plain.limit:
                abilities.window = min(abilities.window, plain.limit)
            raise plain from None
        if attempt >= ATTEMPTS:
            raise WorkbenchError(f"{reason}. Gave up after {ATTEMPTS} tries.") from None
        wait = faults.retry_after(error)
        if wait is None:
            wait = min(FIRST_WAIT_SECONDS * 2 ** (attempt - 1), 20) * random.uniform(0.75, 1)
        self._bench.bus.publish(Retrying(reason, round(wait, 1), attempt, parent=parent))
        await asyncio.sleep(wait)

    def _adapt(self, abilities: Abilities, complaint: str, body: dict[str, Any]) -> bool:
        """Give up an optional feature that the server named in a 400. True if that changes the request."""
        if cap := re.search(r"max_tokens: \d+ > (\d+)", complaint):
            abilities.output, before = int(cap[1]), abilities.output
            return abilities.output < before
        # One MCP server's faulty schema would otherwise fail every request.
        blamed = re.match(r"tools\.(\d+)\.\S*input_schema", complaint)
        if blamed and int(blamed[1]) < len(body.get("tools", ())):
            abilities.rejected_tools.add(name := body["tools"][int(blamed[1])]["name"])
            self._bench.bus.publish(
                Notice(f"Going on without {name}, which the service refused: {complaint}")
            )
            return True
        for feature, sign in (("effort", "effort|output_config"), ("thinking", "adaptive|thinking\\.")):
            if (
                re.search(sign, complaint)
                and feature not in abilities.rejected
                and "messages." not in complaint
            ):
                abilities.rejected.add(feature)
                self._bench.bus.publish(Notice(f"This model takes no {feature} setting; going on without."))
                return True
        if "cache_control" in complaint and "cache" not in abilities.rejected:
            abilities.rejected.add("cache")
            return True
        return False

    def _body(self, request: Request, model: str, abilities: Abilities) -> dict[str, Any]:
        system: list[Block] = [{"type": "text", "text": request.system}]
        messages = request.messages
        if "cache" not in abilities.rejected and request.tools:
            system, messages = _marked(system), _with_cache_marks(messages)
        settings = self._bench.settings
        # A small model that rambles would otherwise fill its whole context with one reply.
        output = min(
            settings.max_output_tokens,
            abilities.output,
            max(1024, (settings.context_window or abilities.window) // 4),
        )
        body = {"model": model, "max_tokens": output, "system": system, "messages": messages}
        if tools := [tool for tool in request.tools if tool["name"] not in abilities.rejected_tools]:
            body["tools"] = tools
        if abilities.adaptive_thinking and "thinking" not in abilities.rejected:
            body["thinking"] = {"type": "adaptive", "display": "summarized"}
        if (effort := settings.effort) != "default" and "effort" not in abilities.rejected:
            body["output_config"] = {"effort": effort}
        return body

    async def _attempt(self, body: dict[str, Any], request: Request, reply: Reply) -> None:
        raw: list[object] = []
        self.exchanges.append((body, raw))
        try:
            async with await (await self.sdk()).messages.create(**body, stream=True) as events:
                async for event in events:
                    raw.append(event)
                    try:
                        news = reply.take(event)
                    except (AttributeError, TypeError) as error:
                        raise faults.BrokenStream from error
                    if news and request.shown:
                        self._bench.bus.publish(news)
                        # Events that are already buffered would otherwise keep the screen waiting.
                        await asyncio.sleep(0)
            if not raw and "event-stream" not in events.response.headers.get("content-type", ""):
                raise faults.no_messages_api(events.response.url)
            if reply.stop_reason is None:
                raise faults.BrokenStream
        except Exception as error:
            raw.append(repr(error))
            raise
        finally:
            if reply.stop_reason or reply.usage.prompt_tokens:
                cost = prices.cost(body["model"], reply.usage, self._bench.settings)
                self._bench.bus.publish(Spent(body["model"], request.purpose, reply.usage, cost))

    async def aclose(self) -> None:
        if self._sdk:
            await self._sdk.close()


def _marked(blocks: list[Block]) -> list[Block]:
    return [*blocks[:-1], blocks[-1] | {"cache_control": {"type": "ephemeral"}}]


def _with_cache_marks(messages: list[Block]) -> list[Block]:
    """Marks on the last two user messages: the older one is exactly where the last request's cache ends."""
    marked = list(messages)
    for index in [i for i in range(len(marked))[-4:] if marked[i]["role"] == "user"][-2:]:
        marked[index] = marked[index] | {"content": _marked(marked[index]["content"])}
    return marked
