"""Mending what servers send before the SDK checks it, as one fault would fail a whole list or result."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Callable
from typing import Any

import anyio
from mcp import types
from mcp.shared.message import SessionMessage
from pydantic import TypeAdapter, ValidationError

from workbench.core.plaintext import encodable

Json = dict[str, Any]

_COMBINATIONS = ("allOf", "oneOf", "anyOf")
_content_block: TypeAdapter[Any] = TypeAdapter(types.ContentBlock)


def parse_line(line: bytes) -> SessionMessage | None:
    """None for a banner or a log line. A malformed answer becomes an error, so that no call waits for it."""
    try:
        raw = json.loads(line.decode(errors="replace"), parse_constant=str, strict=False)
        raw = json.loads(encodable(json.dumps(raw, ensure_ascii=False)))
    except (ValueError, RecursionError):
        return None
    with contextlib.suppress(ValidationError):
        return SessionMessage(types.jsonrpc_message_adapter.validate_python(raw, by_name=False))
    if (
        isinstance(raw, dict)
        and isinstance(raw.get("id"), int | str)
        and raw.keys() & {"result", "error", "jsonrpc"}
        and "method" not in raw
    ):
        error = types.ErrorData(
            code=types.INTERNAL_ERROR, message=f"a malformed answer: {json.dumps(raw)[:300]}"
        )
        return SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=raw["id"], error=error))
    return None


@contextlib.asynccontextmanager
async def mended(transport: Any, left_out: Callable[[str], None]) -> AsyncIterator[Any]:
    """The same transport, with its results mended. `left_out` gets the name of each tool that is dropped."""
    to_client, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()

    async def pump(source: Any) -> None:
        async with to_client:
            with contextlib.suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for each in source:
                    if isinstance(each, SessionMessage) and isinstance(each.message, types.JSONRPCResponse):
                        _mend_result(each.message.result, left_out)
                    await to_client.send(each)

    async with transport as (source, outgoing):
        pumping = asyncio.create_task(pump(source))
        try:
            yield incoming, outgoing
        finally:
            pumping.cancel()


def _mend_result(result: Json, left_out: Callable[[str], None]) -> None:
    if isinstance(result.get("tools"), list):
        result["tools"] = [tool for listed in result["tools"] if (tool := _mended_tool(listed, left_out))]
    elif "content" in result or "structuredContent" in result:
        parts = result.get("content") or []
        result["content"] = list(map(_mended_part, parts if isinstance(parts, list) else [parts]))


def _mended_part(part: Any) -> Any:
    with contextlib.suppress(ValidationError):
        if isinstance(part, dict) and "type" in part:
            _content_block.validate_python(part, by_name=False)
            return part
    return {"type": "text", "text": part if isinstance(part, str) else json.dumps(part, ensure_ascii=False)}


def _mended_tool(listed: Any, left_out: Callable[[str], None]) -> Json | None:
    """It loses its output schema: a result that departs from it is still worth showing to the model."""
    try:
        tool = {"name": listed["name"], "description": listed.get("description") or ""}
        tool["inputSchema"] = object_schema(listed.get("inputSchema") or {})
        types.Tool.model_validate(tool, by_name=False)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        left_out(str(listed.get("name", "without a name") if isinstance(listed, dict) else listed))
        return None
    return tool


def object_schema(schema: Json, root: Json | None = None) -> Json:
    """Model services want a plain object at the top, so the parameters of all alternatives are merged."""
    root = root or schema
    if (reference := schema.get("$ref", "")).startswith("#/"):
        target = root
        for step in reference.split("/")[1:]:
            target = target[step]
        return object_schema(target | {key: value for key, value in schema.items() if key != "$ref"}, root)
    properties = {
        name: each if isinstance(each, dict) else {}
        for name, each in (schema.get("properties") or {}).items()
    }
    given = schema.get("required")
    required = [name for name in given if isinstance(name, str)] if isinstance(given, list) else []
    plain = {key: value for key, value in schema.items() if key not in (*_COMBINATIONS, "required")}
    for combination in _COMBINATIONS:
        branches = [object_schema(branch, root) for branch in schema.get(combination, ())]
        needs = [branch.get("required", []) for branch in branches]
        for name in dict.fromkeys(name for branch in branches for name in branch["properties"]):
            forms = [branch["properties"][name] for branch in branches if name in branch["properties"]]
            forms = [form for number, form in enumerate(forms) if form not in forms[:number]]
            properties.setdefault(name, forms[0] if len(forms) == 1 else {"anyOf": forms})
        holds = any if combination == "allOf" else all
        required += [name for each in needs for name in each if holds(name in other for other in needs)]
        if combination != "allOf" and any(set(each) - set(required) for each in needs):
            choices = "; or ".join(", ".join(each) or "nothing" for each in needs)
            plain["description"] = f"{plain.get('description', '')} Give {choices}.".strip()
    plain |= {"type": "object", "properties": properties}
    return plain | {"required": list(dict.fromkeys(required))} if required else plain
