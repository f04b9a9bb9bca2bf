"""One of a server's tools, as a tool of ours."""

import hashlib
import json
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from mcp import types
from pydantic import BaseModel, ConfigDict

from workbench.core.errors import WorkbenchError, explain
from workbench.core.outputs import clip
from workbench.core.plaintext import encodable
from workbench.core.tool import EXEC, Call, Result, Tool
from workbench.core.views import CodeView, ImageView, TextView, View

DESCRIPTION_CHARACTERS = 2000
NAME_CHARACTERS = 64
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
IMAGE_CHARACTERS = 5_000_000


class Unchecked(BaseModel):
    """The server checks its own arguments."""

    model_config = ConfigDict(extra="allow")


def tool_name(server: str, tool: str) -> str:
    """Within what the Messages API allows, and still different for different tools."""
    wanted = f"mcp__{server}__{tool}"
    name = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)
    if name == wanted and len(name) <= NAME_CHARACTERS:
        return name
    return f"{name[: NAME_CHARACTERS - 5]}_{hashlib.sha256(ascii(wanted).encode()).hexdigest()[:4]}"


def _result(answer: types.CallToolResult) -> Result:
    texts, images = [], []
    for part in answer.content:
        if isinstance(part, types.TextContent):
            texts.append(part.text)
        elif (
            isinstance(part, types.ImageContent)
            and part.mime_type in IMAGE_TYPES
            and len(part.data) < IMAGE_CHARACTERS
        ):
            images.append(ImageView(part.mime_type, part.data))
        elif isinstance(part, types.ResourceLink):
            texts.append(f"{part.name}: {part.uri}")
        elif isinstance(part, types.EmbeddedResource) and isinstance(
            part.resource, types.TextResourceContents
        ):
            texts.append(f"{part.resource.uri}\n{part.resource.text}")
        else:
            texts.append(f"[{part.type} content that cannot be shown]")
    if not texts and answer.structured_content is not None:
        texts.append(json.dumps(answer.structured_content, ensure_ascii=False))
    text = clip("\n".join(texts))
    views: tuple[View, ...] = (TextView(text), *images) if images else ()
    return Result(text, views=views, images=tuple(images), is_error=bool(answer.is_error))


def remote_tool(
    server: str, send: Callable[[str, dict[str, Any]], Awaitable[types.CallToolResult]], listed: types.Tool
) -> Tool[Any]:
    async def run(arguments: Unchecked, call: Call) -> Result:
        try:
            return _result(await send(listed.name, arguments.model_extra or {}))
        except Exception as error:
            raise WorkbenchError(f"The MCP server {server} failed: {explain(error)}") from None

    async def preview(arguments: Unchecked, call: Call) -> Sequence[View]:
        return (CodeView(json.dumps(arguments.model_extra, indent=2, ensure_ascii=False), language="json"),)

    # The service refuses every request that holds a schema with one of these at its top.
    schema = {
        key: value for key, value in listed.input_schema.items() if key not in ("oneOf", "anyOf", "allOf")
    }
    return Tool(
        tool_name(server, listed.name),
        encodable(listed.description or listed.name)[:DESCRIPTION_CHARACTERS],
        Unchecked,
        run,
        EXEC,
        subject=lambda arguments: " ".join(
            f"{key}={value}" for key, value in (arguments.model_extra or {}).items()
        ),
        preview=preview,
        given_schema=schema | {"type": "object"},
    )
