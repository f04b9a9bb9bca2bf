"""Messages and requests that belong to no provider. Blocks are stored in the log as they are here."""

from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct

from workbench.core.views import ImageView

Json = dict[str, Any]


class _Block(Struct, frozen=True, tag_field="type", omit_defaults=True, kw_only=True):
    # Fields that the service sent with the block and wants back. No other provider gets them.
    echo: Json = {}

    def __getitem__(self, name: str) -> Any:
        """Programs written for version 0.1 read a block as a dict."""
        return self.__struct_config__.tag if name == "type" else getattr(self, name)


class Text(_Block, frozen=True, tag="text"):
    text: str


class ImageSource(Struct, frozen=True, tag_field="type", tag="base64"):
    media_type: str
    data: str


class Image(_Block, frozen=True, tag="image"):
    source: ImageSource

    @classmethod
    def of(cls, view: ImageView) -> "Image":
        return cls(ImageSource(view.media_type, view.data))

    @property
    def url(self) -> str:
        return f"data:{self.source.media_type};base64,{self.source.data}"


class Thinking(_Block, frozen=True, tag="thinking"):
    thinking: str
    signature: str = ""


class RedactedThinking(_Block, frozen=True, tag="redacted_thinking"):
    data: str


class ToolUse(_Block, frozen=True, tag="tool_use"):
    id: str
    name: str
    input: Json


class ToolResult(_Block, frozen=True, tag="tool_result"):
    call_id: str
    text: str
    images: tuple[Image, ...] = ()
    is_error: bool = False


Attachment = Text | Image
Reasoning = Thinking | RedactedThinking
ReplyBlock = Text | Reasoning | ToolUse
Block = ReplyBlock | Image | ToolResult


@dataclass
class Message:
    role: Literal["user", "assistant"]
    content: list[Block]


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    schema: Json


@dataclass(frozen=True)
class Request:
    model: str
    system: str
    messages: list[Message]
    tools: tuple[ToolSpec, ...] = ()
    max_tokens: int = 1024
    effort: str = "default"
    # One short question in plain text, to be answered without thinking.
    quick: bool = False


def text_of(blocks: "tuple[Block, ...] | list[Block] | list[ReplyBlock]", separator: str = "\n\n") -> str:
    return separator.join(block.text for block in blocks if isinstance(block, Text))
