"""Asking the model for the next edit."""

import asyncio
import logging
import os
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError, explain
from workbench.core.events import Spent
from workbench.core.model import prices
from workbench.core.model.reply import Reply
from workbench.core.next_edit.answer import suggested_edit
from workbench.core.next_edit.definitions import Definitions
from workbench.core.next_edit.history import Step
from workbench.core.next_edit.prompt import build_prompt, instructions, may_send
from workbench.core.next_edit.text import Edit, Snapshot

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic

DEFAULT_URL = "https://api.anthropic.com"
OUTPUT_TOKENS = 1500
ANSWER_SECONDS = 15
FIRST_BACKOFF_SECONDS = 2.0
LONGEST_BACKOFF_SECONDS = 60.0

log = logging.getLogger(__name__)


def _connect(base_url: str) -> "AsyncAnthropic":
    import anthropic

    from workbench.core.model.client import connect

    if base_url.rstrip("/") in ("", os.environ.get("ANTHROPIC_BASE_URL", DEFAULT_URL).rstrip("/")):
        sdk = connect()
    else:
        # The agent's key and headers are for the agent's server alone.
        lines = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").split("\n")
        names = (line.partition(":")[0].strip() for line in lines if ":" in line)
        key = os.environ.get("WORKBENCH_NEXT_EDIT_API_KEY") or "none"
        headers: dict[str, Any] = {
            name: key if name.lower() == "x-api-key" else anthropic.omit for name in names
        }
        sdk = anthropic.AsyncAnthropic(base_url=base_url, api_key=key, max_retries=0, default_headers=headers)
    # The SDK imports this on first use, which must not happen between two keys.
    _ = sdk.messages
    return sdk


class NextEditModel:
    def __init__(self, bench: Bench, definitions: Definitions | None = None) -> None:
        self._bench, self._definitions = bench, definitions
        self._connections: dict[str, asyncio.Task[AsyncAnthropic]] = {}
        self._asking = asyncio.Lock()
        self.recover()

    def recover(self) -> None:
        # Why the last request failed, until one succeeds.
        self.trouble = ""
        self._backoff = self._resume_at = 0.0

    async def suggest(self, snapshot: Snapshot, steps: Sequence[Step]) -> Edit | None:
        """Like `predict`, but a failure only makes it rest, for longer each time."""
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
        if not may_send(snapshot):
            return None
        async with self._asking:
            self._bench.check_spending()
            sdk = await self._sdk()
            definitions = await self._definitions.used_by(snapshot) if self._definitions else ()
            reply = await self._ask(sdk, build_prompt(snapshot, steps, definitions, self._bench.roots.show))
        if reply.stop_reason != "end_turn":
            return None
        return suggested_edit(snapshot, "".join(block.get("text", "") for block in reply.content()))

    async def _sdk(self) -> "AsyncAnthropic":
        url = self._bench.settings.next_edit.base_url
        if url not in self._connections:
            self._connections[url] = asyncio.create_task(asyncio.to_thread(_connect, url))
        return await asyncio.shield(self._connections[url])

    async def _ask(self, sdk: "AsyncAnthropic", prompt: str) -> Reply:
        from workbench.core.model import faults

        model, reply = self._bench.settings.next_edit.model, Reply()
        try:
            async with (
                asyncio.timeout(ANSWER_SECONDS),
                await sdk.messages.create(
                    model=model,
                    max_tokens=OUTPUT_TOKENS,
                    system=instructions(),
                    messages=[{"role": "user", "content": prompt}],
                    stream=True,
                ) as events,
            ):
                async for event in events:
                    reply.take(event)
            if reply.stop_reason is None:
                raise faults.BrokenStream
        except TimeoutError:
            raise WorkbenchError(f"No answer in {ANSWER_SECONDS} s") from None
        except Exception as error:
            self._resume_at = time.monotonic() + (faults.retry_after(error) or 0)
            if getattr(error, "status_code", 0) == 404:
                raise WorkbenchError(f"The service has no model {model}: set next_edit.model.") from None
            reason = faults.retry_reason(error)
            raise (WorkbenchError(reason) if reason else faults.as_plain_error(error, model)) from None
        finally:
            if reply.stop_reason or reply.usage.prompt_tokens:
                cost = prices.cost(model, reply.usage, self._bench.settings)
                self._bench.bus.publish(Spent(model, "next edit", reply.usage, cost))
        return reply

    async def aclose(self) -> None:
        if self._definitions:
            self._definitions.close()
        for connection in self._connections.values():
            if not connection.cancel() and not connection.cancelled() and not connection.exception():
                await connection.result().close()
