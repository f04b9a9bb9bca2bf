"""Anthropic's Messages API."""

import os
from functools import partial
from typing import Any

import anthropic
import httpx2
from msgspec.structs import replace

from workbench.core.config.providers import Endpoint
from workbench.core.events import Usage
from workbench.core.model.messages import (
    Block,
    Image,
    Json,
    Message,
    RedactedThinking,
    Request,
    Text,
    Thinking,
    ToolResult,
    ToolUse,
    text_of,
)
from workbench.core.model.provider import Abilities
from workbench.core.model.providers.faults import DESCRIBE_SECONDS, TIMEOUT, Faults, without_custom_headers
from workbench.core.model.reply import Reply, StopReason

_STOP_REASONS: dict[str, StopReason] = {
    "end_turn": "done",
    "tool_use": "done",
    "max_tokens": "output_limit",
    "model_context_window_exceeded": "context_full",
    "pause_turn": "paused",
    "refusal": "refusal",
    "schema_enforcement_failed": "malformed",
}
_DELTA_FIELDS = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}


def _connect(endpoint: Endpoint, key: str, http: httpx2.AsyncClient) -> anthropic.AsyncAnthropic:
    make = partial(anthropic.AsyncAnthropic, max_retries=0, timeout=TIMEOUT, http_client=http)
    if endpoint.name != "anthropic":
        key = key or "none"
        custom = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "")
        headers = without_custom_headers(custom, anthropic.omit, {"x-api-key": key})
        return make(base_url=endpoint.base_url, api_key=key, default_headers=headers)
    # The SDK also knows tokens and profiles, which may bring their own address.
    given_key = None if key == os.environ.get("ANTHROPIC_API_KEY", "") else key
    client = make(base_url=None if endpoint.url_env else endpoint.base_url, api_key=given_key)
    if client.api_key or client.auth_token or client.credentials:
        return client
    return client.with_options(api_key="none")


class MessagesProvider:
    optional_features = {
        "effort": r"effort|output_config",
        "no thinking": r"thinking.*disabled|^thinking: Extra",
        "thinking": r"adaptive|thinking[.:]",
        "cache": r"cache_control",
        "eager input": r"eager_input_streaming",
    }

    def __init__(self, endpoint: Endpoint, key: str, http: httpx2.AsyncClient) -> None:
        self._client = _connect(endpoint, key, http)
        # The SDK imports this on first use, which must not happen on the event loop.
        self._messages = self._client.messages
        self._faults = Faults(anthropic, anthropic.AnthropicError, endpoint)

    async def describe(self, model: str, abilities: Abilities) -> None:
        with self._faults.translated(model):
            answer = await self._client.models.with_raw_response.retrieve(model, timeout=DESCRIBE_SECONDS)
        # Building the SDK's classes for three fields would hold up the first request.
        info = answer.http_response.json()
        abilities.window = info.get("max_input_tokens") or abilities.window
        abilities.output = info.get("max_tokens") or abilities.output
        if capabilities := info.get("capabilities"):
            abilities.adaptive_thinking = capabilities["thinking"]["types"]["adaptive"]["supported"]

    async def stream(self, request: Request, abilities: Abilities, reply: Reply) -> None:
        reply.sent = _body(request, abilities)
        opening = self._messages.create(**reply.sent, stream=True)
        await self._faults.consume(opening, partial(_take, reply), reply, request.model)

    async def aclose(self) -> None:
        await self._client.close()


def _body(request: Request, abilities: Abilities) -> Json:
    rejected = abilities.rejected
    body: Json = {"model": request.model, "max_tokens": request.max_tokens}
    if request.quick:
        body["system"] = request.system
        body["messages"] = [
            {"role": each.role, "content": text_of(each.content)} for each in request.messages
        ]
        return body if "no thinking" in rejected else body | {"thinking": {"type": "disabled"}}
    body["system"] = [{"type": "text", "text": request.system}]
    body["messages"] = wire_messages(request.messages)
    if request.tools:
        eager = {} if "eager input" in rejected else {"eager_input_streaming": True}
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema} | eager
            for tool in request.tools
        ]
        if "cache" not in rejected:
            _mark_for_cache(body)
    if abilities.adaptive_thinking and "thinking" not in rejected:
        body["thinking"] = {"type": "adaptive", "display": "summarized"}
    if request.effort != "default" and "effort" not in rejected:
        body["output_config"] = {"effort": request.effort}
    return body


def _mark_for_cache(body: Json) -> None:
    """Mark the last two user messages too: the older one is exactly where the last request's cache ends."""
    from_user = [message["content"] for message in body["messages"][-4:] if message["role"] == "user"]
    for blocks in (body["system"], *from_user[-2:]):
        blocks[-1]["cache_control"] = {"type": "ephemeral"}


def wire_messages(messages: list[Message]) -> list[Json]:
    wire: list[Json] = [
        {"role": each.role, "content": list(map(_wire_block, each.content))} for each in messages
    ]
    if wire and wire[-1]["role"] == "assistant" and (last := wire[-1]["content"][-1]).get("text"):
        # A paused turn goes back as it is, and the service refuses white space at its end.
        last["text"] = last["text"].rstrip()
    return wire


def _wire_block(block: Block) -> Json:
    match block:
        case Text(text):
            return {"type": "text", "text": text}
        case Image(source):
            data = {"type": "base64", "media_type": source.media_type, "data": source.data}
            return {"type": "image", "source": data}
        case Thinking(thinking, signature):
            return {"type": "thinking", "thinking": thinking, "signature": signature}
        case RedactedThinking(hidden):
            return {"type": "redacted_thinking", "data": hidden}
        case ToolUse(call_id, name, arguments):
            return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
        case ToolResult(call_id, text, images, is_error):
            result: Json = {"type": "tool_result", "tool_use_id": call_id, "content": text}
            if is_error:
                result["is_error"] = True
            elif images:
                result["content"] = [_wire_block(Text(text)), *map(_wire_block, images)]
            return result


def _take(reply: Reply, event: Any) -> None:
    match event.type:
        case "message_start":
            _count(reply, getattr(event.message, "usage", None))
        case "message_delta":
            _count(reply, getattr(event, "usage", None))
            if reason := event.delta.stop_reason:
                reply.stop_reason = _STOP_REASONS.get(reason, "other")
            details = getattr(event.delta, "stop_details", None)
            reply.refusal_explanation = getattr(details, "explanation", "") or ""
        case "content_block_start":
            _begin(reply, event.index, event.content_block)
        case "content_block_delta" if event.index in reply.blocks:
            if event.delta.type == "signature_delta":
                reply.amend(event.index, signature=event.delta.signature)
            elif field := _DELTA_FIELDS.get(event.delta.type):
                reply.extend(event.index, getattr(event.delta, field) or "")
        case "content_block_stop":
            reply.finish(event.index)


def _begin(reply: Reply, index: int, start: Any) -> None:
    def field(name: str) -> Any:
        return getattr(start, name, "") or ""

    match start.type:
        case "text":
            reply.begin(index, Text(""))
            reply.extend(index, field("text"))
        case "thinking":
            reply.begin(index, Thinking("", field("signature")))
            reply.extend(index, field("thinking"))
        case "redacted_thinking":
            reply.begin(index, RedactedThinking(field("data")))
        case "tool_use":
            reply.begin(index, ToolUse(field("id"), field("name"), field("input") or {}))


def _count(reply: Reply, usage: Any) -> None:
    counts = {name: getattr(usage, name, None) for name in Usage.__struct_fields__}
    reply.usage = replace(reply.usage, **{name: n for name, n in counts.items() if isinstance(n, int)})
