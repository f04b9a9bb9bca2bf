"""What the Chat Completions and Responses providers share.

Both pass their request as `extra_body`, since it may hold fields that only some services have.
"""

import os
from typing import Any

import httpx2
import openai

from workbench.core.config.providers import Endpoint
from workbench.core.events import Usage
from workbench.core.model.messages import Image, Json, Message, Request, Text, ToolResult
from workbench.core.model.provider import Abilities
from workbench.core.model.providers.faults import DESCRIBE_SECONDS, TIMEOUT, Faults, without_custom_headers

# OpenAI's own list has no window. These are the names that OpenRouter, vLLM and Groq give it.
_WINDOW_FIELDS = ("context_length", "max_model_len", "context_window")


class OpenAiProvider:
    def __init__(self, endpoint: Endpoint, key: str, http: httpx2.AsyncClient) -> None:
        key = key or "none"
        headers: dict[str, Any] = {}
        if endpoint.name != "openai":
            custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "")
            headers = without_custom_headers(custom, openai.omit, {"authorization": f"Bearer {key}"})
            headers |= {"OpenAI-Organization": openai.omit, "OpenAI-Project": openai.omit}
        self._client = openai.AsyncOpenAI(
            base_url=endpoint.base_url,
            api_key=key,
            max_retries=0,
            timeout=TIMEOUT,
            default_headers=headers,
            http_client=http,
        )
        self._endpoint, self._faults = endpoint, Faults(openai, openai.OpenAIError, endpoint)

    async def describe(self, model: str, abilities: Abilities) -> None:
        with self._faults.translated(model):
            listing = await self._client.models.list(timeout=DESCRIBE_SECONDS)
        for listed in listing.data or ():
            if listed.id == model:
                facts = listed.to_dict(warnings=False)
                windows = (facts.get(name) for name in _WINDOW_FIELDS)
                abilities.window = next((n for n in windows if isinstance(n, int) and n), abilities.window)

    def _effort(self, request: Request, abilities: Abilities) -> str | None:
        if request.effort == "default" or "effort" in abilities.rejected:
            return None
        return self._endpoint.efforts.get(request.effort, request.effort)

    def _no_thinking(self, request: Request, abilities: Abilities) -> Json:
        wanted = request.quick and not abilities.rejected & {"effort", "no thinking"}
        return self._endpoint.no_thinking if wanted else {}

    async def aclose(self) -> None:
        await self._client.close()


def split_results(message: Message) -> tuple[list[tuple[str, str]], list[Text | Image]]:
    """A user message's tool results by call id, and the rest. Few servers take an image inside a result."""
    results: list[tuple[str, str]] = []
    rest: list[Text | Image] = []
    for block in message.content:
        if isinstance(block, ToolResult):
            results.append((block.call_id, f"Error: {block.text}" if block.is_error else block.text))
            if block.images:
                rest += [Text(f"The images in the result of {block.call_id}, as data:"), *block.images]
        elif isinstance(block, Text | Image):
            rest.append(block)
    return results, rest


def usage_of(prompt: int, output: int, details: Json) -> Usage:
    """These APIs count cached tokens as part of the prompt, and we count them apart."""
    read, written = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
    return Usage(max(prompt - read - written, 0), output, read, written)
