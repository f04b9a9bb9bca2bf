"""OpenAI's Responses API, used without state: the service stores nothing, and gets the reasoning back."""

import json
from typing import Any

import httpx2

from workbench.core.config.providers import Endpoint
from workbench.core.model.messages import Json, Message, Request, Text, Thinking, ToolUse
from workbench.core.model.provider import Abilities
from workbench.core.model.providers.faults import stream_failure
from workbench.core.model.providers.openai_sdk import OpenAiProvider, split_results, usage_of
from workbench.core.model.reply import Reply, StopReason

_INCOMPLETE: dict[str, StopReason] = {"max_output_tokens": "output_limit", "content_filter": "refusal"}
_DELTAS = frozenset(
    f"response.{kind}.delta"
    for kind in ("output_text", "reasoning_text", "reasoning_summary_text", "function_call_arguments")
)


class ResponsesProvider(OpenAiProvider):
    optional_features = {
        "effort": r"reasoning.effort|Unsupported value: '(none|low|medium|high|xhigh|max)'",
        "thinking summary": r"reasoning.summar|parameter: 'reasoning'",
        "encrypted thinking": r"(?i)encrypted content is not supported|'include'",
    }

    def __init__(self, endpoint: Endpoint, key: str, http: httpx2.AsyncClient) -> None:
        super().__init__(endpoint, key, http)
        # The SDK imports this on first use, which must not happen on the event loop.
        self._responses = self._client.responses

    async def stream(self, request: Request, abilities: Abilities, reply: Reply) -> None:
        reply.sent = self._body(request, abilities)
        opening = self._responses.create(model=request.model, stream=True, extra_body=reply.sent)
        await self._faults.consume(opening, _Events(reply).take, reply, request.model)

    def _body(self, request: Request, abilities: Abilities) -> Json:
        items: list[Json] = []
        for message in request.messages:
            items += _from_user(message) if message.role == "user" else _from_model(message)
        body: Json = {"model": request.model, "instructions": request.system, "input": items}
        body |= {"max_output_tokens": request.max_tokens, "store": False}
        if request.tools:
            # Strict schemas would make every optional argument required.
            body["tools"] = [
                {"type": "function", "name": tool.name, "description": tool.description}
                | {"parameters": tool.schema, "strict": False}
                for tool in request.tools
            ]
        if request.quick:
            return body | self._no_thinking(request, abilities)
        if "encrypted thinking" not in abilities.rejected:
            body["include"] = ["reasoning.encrypted_content"]
        if "thinking summary" not in abilities.rejected:
            body["reasoning"] = {"summary": "auto"}
        if effort := self._effort(request, abilities):
            body.setdefault("reasoning", {})["effort"] = effort
        return body


def _from_user(message: Message) -> list[Json]:
    results, rest = split_results(message)
    items: list[Json] = [
        {"type": "function_call_output", "call_id": call_id, "output": text} for call_id, text in results
    ]
    parts = [
        {"type": "input_text", "text": block.text}
        if isinstance(block, Text)
        else {"type": "input_image", "image_url": block.url, "detail": "auto"}
        for block in rest
    ]
    return [*items, {"type": "message", "role": "user", "content": parts}] if parts else items


def _from_model(message: Message) -> list[Json]:
    items: list[Json] = []
    for block in message.content:
        if isinstance(block, Text):
            part = {"type": "output_text", "text": block.text, "annotations": []}
            items.append({"type": "message", "role": "assistant", "content": [part]} | block.echo)
        elif isinstance(block, ToolUse):
            arguments = json.dumps(block.input, ensure_ascii=False)
            items.append(
                {"type": "function_call", "call_id": block.id, "name": block.name, "arguments": arguments}
            )
        elif block.echo.get("encrypted_content") or block.echo.get("content"):
            # An id alone would refer to something that the service did not store.
            items.append({"type": "reasoning", "summary": []} | block.echo)
    return items


class _Events:
    """Reads one stream."""

    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        # An item's key in the reply, by its index and its ids. Not every server sends all of them.
        self._keys: dict[object, int] = {}

    def take(self, source: Any) -> None:
        event, reply = source.to_dict(warnings=False), self._reply
        match event.get("type"):
            case "response.output_item.added":
                self._begin(event)
            case kind if kind in _DELTAS:
                if (key := self._key(event)) is not None:
                    reply.extend(key, event["delta"])
            case "response.reasoning_summary_part.added":
                if event.get("summary_index") and (key := self._key(event)) is not None:
                    reply.extend(key, "\n\n")
            case "response.refusal.delta":
                reply.refusal_explanation += event["delta"]
            case "response.output_item.done":
                self._finish(event)
            case "response.completed" | "response.incomplete":
                self._end(event["response"])
            case "response.failed":
                raise stream_failure(event["response"].get("error") or {"code": "server_error"})
            case "error":
                raise stream_failure(event.get("error") or event)

    def _names(self, event: Json) -> list[object]:
        item = event.get("item") or {}
        names = (event.get("output_index"), event.get("item_id"), item.get("id"), item.get("call_id"))
        return [name for name in names if name is not None]

    def _key(self, event: Json) -> int | None:
        return next((self._keys[name] for name in self._names(event) if name in self._keys), None)

    def _begin(self, event: Json) -> int | None:
        item, key = event["item"], len(self._reply.blocks)
        match item["type"]:
            case "message":
                self._reply.begin(key, Text(""))
            case "reasoning":
                self._reply.begin(key, Thinking(""))
            case "function_call":
                self._reply.begin(key, ToolUse(item.get("call_id") or "", item["name"], {}))
            case _:
                return None
        self._keys |= dict.fromkeys(self._names(event), key)
        return key

    def _finish(self, event: Json) -> None:
        item, reply = event["item"], self._reply
        if (key := self._key(event)) is None and (key := self._begin(event)) is None:
            return
        if not reply.text_at(key):
            # The item came whole, without deltas.
            parts = item.get("content") or item.get("summary") or ()
            reply.extend(key, item.get("arguments") or "".join(part.get("text") or "" for part in parts))
        kept = (
            ("id", "summary", "content", "encrypted_content") if item["type"] == "reasoning" else ("phase",)
        )
        reply.amend(key, echo={name: item[name] for name in kept if item.get(name)})
        reply.finish(key)

    def _end(self, response: Json) -> None:
        reply, usage = self._reply, response.get("usage") or {}
        details = usage.get("input_tokens_details") or {}
        reply.usage = usage_of(usage.get("input_tokens") or 0, usage.get("output_tokens") or 0, details)
        if reason := (response.get("incomplete_details") or {}).get("reason"):
            reply.stop_reason = _INCOMPLETE.get(reason, "other")
        else:
            reply.stop_reason = "refusal" if reply.refusal_explanation else "done"
