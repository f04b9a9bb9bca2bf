"""The open connections to providers, and what has been learned of their models."""

import asyncio
import logging
import re
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from workbench.core.bench import Bench
from workbench.core.config.providers import Endpoint
from workbench.core.errors import WorkbenchError
from workbench.core.model import access, prices
from workbench.core.model.errors import ModelError, TemporaryFailure
from workbench.core.model.messages import Request
from workbench.core.model.provider import Abilities, Provider
from workbench.core.model.reply import Reply
from workbench.core.processes.launch import SECRET_VARIABLES
from workbench.core.system.importing import import_large

PROVIDERS = {
    "messages": ("messages_api", "MessagesProvider"),
    "chat": ("chat_api", "ChatProvider"),
    "responses": ("responses_api", "ResponsesProvider"),
}
# After a description that timed out, requests do not wait for another for this long.
DESCRIBE_PAUSE_SECONDS = 60

_OUTPUT_CAP = re.compile(
    r"max_tokens: \d+ > (\d+)|at most (\d+) completion tokens|range of max_tokens is \[1, (\d+)\]"
    r"|max_\w*tokens.*(?:<=|less than or equal to) `?(\d+)"
)
_BAD_TOOL = re.compile(
    r"^tools\.(\d+)\.\S*input_schema|function_declarations\[(\d+)\]|tools\[(\d+)\]"
    r"|schema for function '([\w-]+)'"
)

log = logging.getLogger(__name__)


class Connection:
    def __init__(self, endpoint: Endpoint, key: str) -> None:
        """Imports an SDK, so make it in a thread."""
        from workbench.core.system.network import http_client

        module, name = PROVIDERS[endpoint.api]
        # The certificates load on another core meanwhile.
        with ThreadPoolExecutor(1) as pool:
            http = pool.submit(http_client, follow_redirects=True)
            kind = getattr(import_large(f"workbench.core.model.providers.{module}"), name)
        self.provider: Provider = kind(endpoint, key, http.result())
        self._abilities: dict[str, Abilities] = {}
        # For each model whose description failed, when to ask again.
        self._undescribed: dict[str, float] = {}

    def known_abilities(self, model: str) -> Abilities:
        if model not in self._abilities:
            self._abilities[model] = Abilities(prices.listed_window(model))
            self._undescribed[model] = 0
        return self._abilities[model]

    async def abilities(self, model: str, *, retry: bool = False) -> Abilities:
        """Asks the service the first time, and with `retry` again if that failed."""
        is_new, abilities, now = model not in self._abilities, self.known_abilities(model), time.monotonic()
        if (is_new or retry) and self._undescribed.get(model, float("inf")) <= now:
            try:
                await self.provider.describe(model, abilities)
            except TemporaryFailure as error:
                log.info("%s was not described: %s", model, error)
                if time.monotonic() - now > 1:
                    self._undescribed[model] = now + DESCRIBE_PAUSE_SECONDS
                return abilities
            except (ModelError, AttributeError, KeyError, TypeError, ValueError):
                log.info("The service does not describe %s", model)
            self._undescribed.pop(model, None)
        return abilities

    async def stream(self, request: Request, reply: Reply) -> None:
        """One attempt, without what the server has refused before."""
        abilities = self.known_abilities(request.model)
        try:
            await self.provider.stream(_within(request, abilities), abilities, reply)
        except Exception as error:
            reply.received.append(repr(error.__cause__ or error))
            raise

    def adapt(self, request: Request, error: ModelError) -> str | None:
        """Give up what the server complained of. Returns what to tell the user, or None if nothing helps."""
        abilities, complaint = self.known_abilities(request.model), error.complaint
        if cap := _OUTPUT_CAP.search(complaint):
            before, abilities.output = abilities.output, int(cap[cap.lastindex or 0])
            return "" if abilities.output < before else None
        for feature, sign in self.provider.optional_features.items():
            about_history = "messages." in complaint and feature != "cache"
            if feature not in abilities.rejected and re.search(sign, complaint) and not about_history:
                abilities.rejected.add(feature)
                is_visible = feature in ("effort", "thinking")
                return f"This model takes no {feature} setting; going on without." if is_visible else ""
        # One MCP server's faulty schema would otherwise fail every request.
        blamed = {group for found in _BAD_TOOL.findall(complaint)[-1:] for group in found}
        for number, tool in enumerate(_within(request, abilities).tools):
            if blamed & {str(number), tool.name}:
                abilities.rejected_tools.add(tool.name)
                return f"Going on without {tool.name}, which the service refused: {complaint}"
        return None


def _within(request: Request, abilities: Abilities) -> Request:
    tools = tuple(tool for tool in request.tools if tool.name not in abilities.rejected_tools)
    return replace(request, tools=tools, max_tokens=min(request.max_tokens, abilities.output))


class Connections:
    scope = "process"

    def __init__(self, bench: Bench) -> None:
        self._open: dict[tuple[str, ...], asyncio.Task[Connection]] = {}
        # The latest attempts, for /debug.
        self.exchanges: deque[Reply] = deque(maxlen=5)

    async def to(self, endpoint: Endpoint) -> Connection:
        access.check_address(endpoint)
        if lack := access.missing_key(endpoint):
            raise WorkbenchError(lack)
        key = access.key_of(endpoint)
        if endpoint.key_env:
            SECRET_VARIABLES.add(endpoint.key_env)
        identity = (endpoint.name, endpoint.api, endpoint.base_url, key)
        if identity not in self._open:
            self._open[identity] = asyncio.create_task(asyncio.to_thread(Connection, endpoint, key))
        try:
            return await asyncio.shield(self._open[identity])
        except Exception as error:
            self._open.pop(identity, None)
            raise WorkbenchError(f"Cannot connect to {endpoint.name}: {error}") from error

    async def aclose(self) -> None:
        for opening in self._open.values():
            if not opening.cancel() and not opening.cancelled() and not opening.exception():
                await opening.result().provider.aclose()
