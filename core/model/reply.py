"""Putting a reply together from the pieces of its stream."""

import json
import os
from collections.abc import Callable, Hashable
from typing import Any, Literal

from msgspec.structs import replace

from workbench.core.events import Event, TextStreamed, ThinkingStreamed, ToolInputStreamed, Usage
from workbench.core.model.messages import Json, ReplyBlock, Text, Thinking, ToolUse
from workbench.core.plaintext import encodable

StopReason = Literal["done", "output_limit", "context_full", "paused", "refusal", "malformed", "other"]


class Reply:
    """The SDKs' own accumulators guess at cut-off JSON, and a tool must never run on a guess."""

    def __init__(self, publish: Callable[[Event], None] = lambda event: None, parent: str = "") -> None:
        self._publish, self._parent = publish, parent
        self.blocks: dict[Hashable, ReplyBlock] = {}
        self._pieces: dict[Hashable, list[str]] = {}
        self._finished: set[Hashable] = set()
        self.usage = Usage()
        # Dollars, if the service itself says what the request cost.
        self.cost: float | None = None
        self.stop_reason: StopReason | None = None
        self.refusal_explanation = ""
        # The ids of calls whose input did not arrive as whole JSON.
        self.broken_calls: set[str] = set()
        # The request and the answer as they travelled, for /debug.
        self.sent: Json = {}
        self.received: list[object] = []

    def begin(self, key: Hashable, block: ReplyBlock) -> None:
        """Open a block. Its text, or a call's JSON, follows through `extend`."""
        if isinstance(block, ToolUse):
            taken = {other.id for other in self.blocks.values() if isinstance(other, ToolUse)}
            if not block.id or block.id in taken:
                block = replace(block, id=f"toolu_{os.urandom(8).hex()}")
        self.blocks[key], self._pieces[key] = block, []
        self.extend(key, "")

    def extend(self, key: Hashable, piece: str) -> None:
        block, piece = self.blocks[key], encodable(piece)
        self._pieces[key].append(piece)
        if isinstance(block, ToolUse):
            self._publish(ToolInputStreamed(block.id, block.name, piece, parent=self._parent))
        elif piece:
            kind = TextStreamed if isinstance(block, Text) else ThinkingStreamed
            self._publish(kind(piece, parent=self._parent))

    def amend(self, key: Hashable, **fields: Any) -> None:
        self.blocks[key] = replace(self.blocks[key], **fields)

    def finish(self, key: Hashable) -> None:
        self._finished.add(key)

    def text_at(self, key: Hashable) -> str:
        return "".join(self._pieces[key])

    def content(self, *, calls: bool = True) -> list[ReplyBlock]:
        """The blocks that the service will accept back."""
        content: list[ReplyBlock] = []
        for key, block in self.blocks.items():
            text = self.text_at(key)
            if isinstance(block, Text):
                if text.strip():
                    content.append(replace(block, text=text))
            elif isinstance(block, Thinking):
                if key in self._finished:
                    content.append(replace(block, thinking=text))
            elif not isinstance(block, ToolUse):
                content.append(block)
            elif calls:
                content.append(replace(block, input=self._input(key, block, text)))
        return content

    def _input(self, key: Hashable, call: ToolUse, text: str) -> Json:
        cut_short = self.stop_reason != "done" and key == next(reversed(self.blocks))
        try:
            parsed = json.loads(text) if text or cut_short else call.input
            # NaN and lone surrogates parse here, but could never be sent back.
            json.dumps(parsed, ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, RecursionError):
            parsed = None
        if not isinstance(parsed, dict):
            self.broken_calls.add(call.id)
            return {}
        return parsed
