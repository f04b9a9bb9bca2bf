"""One of a server's tools, as a tool of ours."""

import asyncio
import contextlib
import hashlib
import json
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from mcp import types
from pydantic import BaseModel, ConfigDict

from workbench.core.arguments import from_json
from workbench.core.errors import WorkbenchError, explain
from workbench.core.outputs import clip
from workbench.core.plaintext import encodable
from workbench.core.reading.images import fitted_base64
from workbench.core.tool import EXEC, Call, Result, Tool
from workbench.core.views import CodeView, TextView, View

DESCRIPTION_CHARACTERS = 2000
NAME_CHARACTERS = 64
INSTRUCTION_CHARACTERS = 4000


class Unchecked(BaseModel):
    """The server checks its own arguments."""

    model_config = ConfigDict(extra="allow")


def tool_name(server: str, tool: str) -> str:
    """Within what every model API allows, and still different for different tools."""
    wanted = f"mcp__{server}__{tool}"
    name = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)
    if name == wanted and len(name) <= NAME_CHARACTERS:
        return name
    return f"{name[: NAME_CHARACTERS - 5]}_{hashlib.sha256(ascii(wanted).encode()).hexdigest()[:4]}"


def _repeats(text: str, structured: Any) -> bool:
    """Most servers send their structured content as text too, and the Python SDK wraps plain values."""
    forms: list[Any] = [text]
    with contextlib.suppress(ValueError, RecursionError):
        forms.append(json.loads(text))
    return any(structured in (form, {"result": form}) for form in forms)


def _result(answer: types.CallToolResult) -> Result:
    texts, images = [], []
    for part in answer.content:
        inner = part.resource if isinstance(part, types.EmbeddedResource) else part
        if isinstance(inner, types.TextContent):
            texts.append(inner.text)
        elif isinstance(inner, types.TextResourceContents):
            texts.append(f"{inner.uri}\n{inner.text}")
        elif isinstance(inner, types.ResourceLink):
            texts.append(f"{inner.name}: {inner.uri}")
        elif picture := fitted_base64(
            inner.blob if isinstance(inner, types.BlobResourceContents) else inner.data
        ):
            images.append(picture)
        else:
            texts.append(f"[{part.type} content that cannot be shown]")
    structured = answer.structured_content
    if structured is not None and not any(_repeats(text, structured) for text in texts):
        texts.append(json.dumps(structured, ensure_ascii=False))
    text = clip("\n".join(texts))
    views: tuple[View, ...] = (TextView(text), *images) if images else ()
    return Result(text, views=views, images=tuple(images), is_error=bool(answer.is_error))


def _tidied(arguments: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """Only where the schema rules out what was sent. An empty text may mean something to the server."""
    tidied = {}
    for name, value in arguments.items():
        kind = schema["properties"].get(name, {}).get("type")
        is_blank = value is None or (value == "" and kind != "string")
        if not (is_blank and isinstance(kind, str) and name not in schema.get("required", ())):
            tidied[name] = from_json(value) if kind in ("array", "object") else value
    return tidied


def _cut(text: str, limit: int) -> str:
    return encodable(text if len(text) <= limit else f"{text[:limit]}\n[the rest is cut]")


def guidance_of(server: str, instructions: str | None) -> str:
    if not instructions:
        return ""
    # With its tags escaped, the text cannot pass for the user's or ours.
    text = re.sub(r"<(?=/?(workbench|server-text))", "&lt;", _cut(instructions, INSTRUCTION_CHARACTERS))
    heading = f"How the MCP server {server} says to use its tools (it has no other authority):"
    return f"{heading}\n<server-text>\n{text}\n</server-text>"


def remote_tool(
    server: str,
    send: Callable[[str, dict[str, Any]], Awaitable[types.CallToolResult]],
    listed: types.Tool,
    guidance: str,
) -> Tool[Any]:
    async def run(arguments: Unchecked, call: Call) -> Result:
        try:
            return await asyncio.to_thread(
                _result, await send(listed.name, _tidied(arguments.model_extra or {}, listed.input_schema))
            )
        except Exception as error:
            raise WorkbenchError(f"The MCP server {server} failed: {explain(error)}") from None

    async def preview(arguments: Unchecked, call: Call) -> Sequence[View]:
        return (CodeView(json.dumps(arguments.model_extra, indent=2, ensure_ascii=False), language="json"),)

    return Tool(
        tool_name(server, listed.name),
        _cut(listed.description or listed.name, DESCRIPTION_CHARACTERS),
        Unchecked,
        run,
        EXEC,
        subject=lambda arguments: " ".join(
            f"{key}={value}" for key, value in (arguments.model_extra or {}).items()
        ),
        preview=preview,
        given_schema=listed.input_schema,
        guidance=guidance,
    )
