"""Putting a reply together from the events of its stream."""

import json
import os
from typing import Any

from workbench.core.events import Event, TextStreamed, ThinkingStreamed, ToolInputStreamed, Usage
from workbench.core.plaintext import encodable

Block = dict[str, Any]

_FIELDS = {
    "text": ("text",),
    "thinking": ("thinking", "signature"),
    "redacted_thinking": ("data",),
    "tool_use": ("id", "name", "input"),
}


class Reply:
    """The SDK's own accumulator guesses at cut-off JSON, and a tool must never run on a guess."""

    def __init__(self, parent: str = "") -> None:
        self._parent = parent
        self._blocks: dict[int, Block] = {}
        self._pieces: dict[int, list[str]] = {}
        self._finished: set[int] = set()
        self._usage: dict[str, int] = {}
        self.stop_reason: str | None = None
        self.refusal_explanation = ""
        # The ids of calls whose input did not arrive as whole JSON.
        self.broken_calls: set[str] = set()

    @property
    def usage(self) -> Usage:
        return Usage(**self._usage)

    @property
    def begun(self) -> bool:
        return bool(self._blocks)

    def take(self, event: Any) -> Event | None:
        """Absorb one of the SDK's stream events, and give what the screen should hear of it."""
        match event.type:
            case "message_start":
                self._count(getattr(event.message, "usage", None))
            case "message_delta":
                self._count(getattr(event, "usage", None))
                self.stop_reason = event.delta.stop_reason or self.stop_reason
                details = getattr(event.delta, "stop_details", None)
                self.refusal_explanation = getattr(details, "explanation", "") or ""
            case "content_block_start" if event.content_block.type in _FIELDS:
                return self._begin(event.index, event.content_block)
            case "content_block_delta" if event.index in self._blocks:
                delta = event.delta
                if delta.type == "signature_delta":
                    self._blocks[event.index]["signature"] = delta.signature
                elif delta.type in ("text_delta", "thinking_delta", "input_json_delta"):
                    field = {"input_json_delta": "partial_json"}.get(delta.type) or delta.type[:-6]
                    return self._extend(event.index, getattr(delta, field))
            case "content_block_stop":
                self._finished.add(event.index)
        return None

    def _count(self, usage: Any) -> None:
        for name in Usage.__struct_fields__:
            if isinstance(tokens := getattr(usage, name, None), int):
                self._usage[name] = tokens

    def _begin(self, index: int, source: Any) -> Event | None:
        block = {"type": source.type} | {
            name: getattr(source, name, "") or "" for name in _FIELDS[source.type]
        }
        if source.type == "tool_use":
            taken = {other.get("id") for other in self._blocks.values()}
            if not block["id"] or block["id"] in taken:
                block["id"] = f"toolu_{os.urandom(8).hex()}"
        self._blocks[index], self._pieces[index] = block, []
        return self._extend(index, block.get("text") or block.get("thinking") or "")

    def _extend(self, index: int, piece: str) -> Event | None:
        block, piece = self._blocks[index], encodable(piece or "")
        self._pieces[index].append(piece)
        if block["type"] == "tool_use":
            return ToolInputStreamed(block["id"], block["name"], piece, parent=self._parent)
        if not piece:
            return None
        return (TextStreamed if block["type"] == "text" else ThinkingStreamed)(piece, parent=self._parent)

    def content(self, *, calls: bool = True) -> list[Block]:
        """The blocks that the service will accept back."""
        content = []
        for index, block in self._blocks.items():
            kind, text = block["type"], "".join(self._pieces[index])
            if kind == "text" and text.strip():
                content.append(block | {"text": text})
            elif kind == "thinking" and index in self._finished:
                content.append(block | {"thinking": text})
            elif kind == "redacted_thinking":
                content.append(block)
            elif kind == "tool_use" and calls:
                content.append(block | {"input": self._input(index, block, text)})
        return content

    def _input(self, index: int, block: Block, text: str) -> dict[str, Any]:
        cut_short = self.stop_reason not in ("tool_use", "end_turn") and index == max(self._blocks)
        try:
            parsed = json.loads(text) if text or cut_short else block["input"] or {}
            # NaN and lone surrogates parse here, but could never be sent back.
            json.dumps(parsed, ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, RecursionError):
            parsed = None
        if not isinstance(parsed, dict):
            self.broken_calls.add(block["id"])
            return {}
        return parsed
