"""The Chat Completions API, which most services and local servers speak."""

import json
from collections.abc import Hashable
from typing import Any

import httpx2

from workbench.core.config.providers import Endpoint
from workbench.core.model.errors import TemporaryFailure
from workbench.core.model.messages import Json, Message, Request, Text, Thinking, ToolUse, text_of
from workbench.core.model.provider import Abilities
from workbench.core.model.providers.openai_sdk import OpenAiProvider, split_results, usage_of
from workbench.core.model.reply import Reply, StopReason

_STOP_REASONS: dict[str, StopReason] = {
    "stop": "done",
    "tool_calls": "done",
    "length": "output_limit",
    "content_filter": "refusal",
}
_FAILURES = ("error", "insufficient_system_resource")
_REASONING_FIELDS = ("reasoning_content", "reasoning")


class ChatProvider(OpenAiProvider):
    optional_features = {
        "effort": r"(?i)reasoning.effort|thinking.level|not support thinking",
        "no thinking": r"(?i)reasoning is mandatory",
        "cache": r"cache_control",
        "usage": r"stream_options",
        "max_tokens": r"max_completion_tokens'? instead",
    }

    def __init__(self, endpoint: Endpoint, key: str, http: httpx2.AsyncClient) -> None:
        super().__init__(endpoint, key, http)
        # The SDK imports this on first use, which must not happen on the event loop.
        self._completions = self._client.chat.completions

    async def stream(self, request: Request, abilities: Abilities, reply: Reply) -> None:
        reply.sent = self._body(request, abilities)
        opening = self._completions.create(
            model=request.model, messages=[], stream=True, extra_body=reply.sent
        )
        await self._faults.consume(opening, _Chunks(reply).take, reply, request.model)

    def _body(self, request: Request, abilities: Abilities) -> Json:
        rejected = abilities.rejected
        messages = [{"role": "system", "content": request.system}]
        for message in request.messages:
            messages += _from_user(message) if message.role == "user" else [self._from_model(message)]
        limit = "max_completion_tokens" if "max_tokens" in rejected else "max_tokens"
        body: Json = {"model": request.model, "messages": messages, limit: request.max_tokens}
        if "usage" not in rejected:
            body["stream_options"] = {"include_usage": True}
        if request.tools:
            functions = (
                {"name": tool.name, "description": tool.description, "parameters": tool.schema}
                for tool in request.tools
            )
            body["tools"] = [{"type": "function", "function": function} for function in functions]
            if "cache" not in rejected:
                body |= self._endpoint.caching
        if effort := self._effort(request, abilities):
            body["reasoning_effort"] = effort
        return body | self._no_thinking(request, abilities)

    def _from_model(self, message: Message) -> Json:
        wire: Json = {"role": "assistant", "content": text_of(message.content)}
        if field := self._endpoint.reasoning_field:
            wire[field] = ""
        calls: list[Json] = []
        for block in message.content:
            if isinstance(block, Thinking):
                if details := block.echo.get("reasoning_details"):
                    wire["reasoning_details"] = details
                elif field := block.echo.get("field", ""):
                    wire[field] = block.thinking
            elif isinstance(block, ToolUse):
                function = {"name": block.name, "arguments": json.dumps(block.input, ensure_ascii=False)}
                calls.append({"id": block.id, "type": "function", "function": function} | block.echo)
        if calls:
            calls[0] = self._endpoint.unsigned_call | calls[0]
            wire["tool_calls"] = calls
            wire["content"] = wire["content"] or None
        return wire


def _from_user(message: Message) -> list[Json]:
    results, rest = split_results(message)
    wire: list[Json] = [
        {"role": "tool", "tool_call_id": call_id, "content": text} for call_id, text in results
    ]
    if any(not isinstance(block, Text) for block in rest):
        parts = [
            {"type": "text", "text": block.text}
            if isinstance(block, Text)
            else {"type": "image_url", "image_url": {"url": block.url}}
            for block in rest
        ]
        wire.append({"role": "user", "content": parts})
    elif rest:
        wire.append({"role": "user", "content": text_of(tuple(rest))})
    return wire


class _Chunks:
    """Reads one stream. A reply has at most one text and one piece of reasoning."""

    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        # For each index, the id that the server gave the latest call there, and that call's key in the reply.
        self._calls: dict[int | None, tuple[str, Hashable]] = {}

    def take(self, event: Any) -> None:
        chunk, reply = event.to_dict(warnings=False), self._reply
        if usage := chunk.get("usage"):
            self._count(usage)
        for choice in (chunk.get("choices") or ())[:1]:
            delta = choice.get("delta") or {}
            self._take_reasoning(delta)
            if text := delta.get("content"):
                if "text" not in reply.blocks:
                    reply.begin("text", Text(""))
                reply.extend("text", text)
            reply.refusal_explanation += delta.get("refusal") or ""
            for call in delta.get("tool_calls") or ():
                self._take_call(call)
            if (reason := choice.get("finish_reason")) in _FAILURES:
                raise TemporaryFailure(f"The service failed ({reason})")
            if reason:
                reply.stop_reason = (
                    "refusal" if reply.refusal_explanation else _STOP_REASONS.get(reason, "other")
                )
                reply.finish("reasoning")

    def _take_reasoning(self, delta: Json) -> None:
        field = next((name for name in _REASONING_FIELDS if delta.get(name)), "")
        details = delta.get("reasoning_details") or ()
        if not (field or details):
            return
        if "reasoning" not in self._reply.blocks:
            self._reply.begin("reasoning", Thinking("", echo={"field": field}))
        if field:
            self._reply.extend("reasoning", delta[field])
        for piece in details:
            _add_detail(self._reply.blocks["reasoning"].echo.setdefault("reasoning_details", []), piece)

    def _take_call(self, call: Json) -> None:
        index, call_id, function = call.get("index"), call.get("id") or "", call.get("function") or {}
        # Some servers give every call the same index, or none, and only a new id sets them apart.
        is_new = index not in self._calls or (
            function.get("name") and call_id not in ("", self._calls[index][0])
        )
        if is_new:
            self._calls[index] = (call_id, len(self._reply.blocks))
            self._reply.begin(self._calls[index][1], ToolUse(call_id, function.get("name") or "", {}))
        key = self._calls[index][1]
        if extra := call.get("extra_content"):
            self._reply.amend(key, echo={"extra_content": extra})
        if arguments := function.get("arguments"):
            self._reply.extend(key, arguments if isinstance(arguments, str) else json.dumps(arguments))

    def _count(self, usage: Json) -> None:
        prompt = usage.get("prompt_tokens") or 0
        # Gemini counts thinking in the total alone.
        output = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - prompt)
        details = usage.get("prompt_tokens_details") or {
            "cached_tokens": usage.get("prompt_cache_hit_tokens")
        }
        self._reply.usage = usage_of(prompt, output, details)
        if isinstance(cost := usage.get("cost"), int | float):
            self._reply.cost = cost


def _add_detail(details: list[Json], piece: Json) -> None:
    """OpenRouter streams one block of reasoning as many pieces, and wants it back whole."""
    field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
    last = details[-1] if details else {}
    if field and (last.get("type"), last.get("index")) == (piece["type"], piece.get("index")):
        joined = (last.get(field) or "") + (piece.get(field) or "")
        last |= {name: value for name, value in piece.items() if value} | {field: joined}
    else:
        details.append(dict(piece))
