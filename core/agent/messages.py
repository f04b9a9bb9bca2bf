"""What the model is sent, derived from the log. Whatever the log lost, each call has its result."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from workbench.core.agent.entries import (
    Entry,
    ImagesDropped,
    Note,
    Outcome,
    Prompt,
    Said,
    Summary,
    ThinkingDropped,
    Trimmed,
)

Block = dict[str, Any]

NO_RESULT = "Interrupted before it finished. It may have partly run."
NO_IMAGE = "[an image that the service would not take]"
TRIMMED_CHARACTERS = 400
IMAGE_TOKENS = 1600
CHARACTERS_PER_TOKEN = 3


def text_block(text: str) -> Block:
    return {"type": "text", "text": text}


def image_block(media_type: str, data: str) -> Block:
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


def since_summary(entries: Sequence[Entry]) -> Sequence[Entry]:
    start = max((index for index, entry in enumerate(entries) if isinstance(entry, Summary)), default=0)
    return entries[start:]


def _trimmed_before(entries: Sequence[Entry]) -> int:
    """The index before which calls are sent in short."""
    replies: list[int] = []
    boundary = 0
    for index, entry in enumerate(entries):
        if isinstance(entry, Said):
            replies.append(index)
        elif isinstance(entry, Trimmed):
            boundary = ([0] * entry.keep + replies)[-entry.keep] if entry.keep > 0 else index
    return boundary


def _shorten(text: str) -> str:
    if len(text) <= TRIMMED_CHARACTERS:
        return text
    return f"{text[:TRIMMED_CHARACTERS]}\n[the rest was trimmed to save space; fetch it again if you need it]"


def _result(call_id: str, outcome: Outcome | None, *, short: bool) -> Block:
    result: Block = {"type": "tool_result", "tool_use_id": call_id}
    if outcome is None:
        return result | {"content": NO_RESULT, "is_error": True}
    text = outcome.finished.output
    result["content"] = _shorten(text) if short else text
    if outcome.finished.is_error:
        return result | {"is_error": True}
    if outcome.images and not short:
        result["content"] = [text_block(text), *(image_block(i.media_type, i.data) for i in outcome.images)]
    return result


def _user_blocks(entry: Entry, *, short: bool) -> list[Block]:
    match entry:
        case Prompt(_, text, attachments):
            if short:
                attachments = tuple(text_block(_shorten(a.get("text", "[an image]"))) for a in attachments)
            return [text_block(text if text.strip() else "(empty)"), *attachments]
        case Note(text):
            return [text_block(f"<workbench>{text}</workbench>")]
        case Summary(text):
            return [text_block(text)]
    return []


def _without_dropped_images(entries: Sequence[Entry]) -> Sequence[Entry]:
    end = max((index for index, entry in enumerate(entries) if type(entry) is ImagesDropped), default=0)
    kept = list(entries)
    for index, entry in enumerate(entries[:end]):
        if isinstance(entry, Prompt):
            blocks = tuple(text_block(NO_IMAGE) if b["type"] == "image" else b for b in entry.attachments)
            kept[index] = replace(entry, attachments=blocks)
        elif isinstance(entry, Outcome) and entry.images:
            finished = replace(entry.finished, output=f"{entry.finished.output}\n{NO_IMAGE}")
            kept[index] = Outcome(entry.started, finished)
    return kept


def derive(entries: Sequence[Entry]) -> list[Block]:
    entries = _without_dropped_images(since_summary(entries))
    trimmed = _trimmed_before(entries)
    unsigned = max((i for i, entry in enumerate(entries) if isinstance(entry, ThinkingDropped)), default=-1)
    messages: list[Block] = []
    used_ids: set[str] = set()
    # The last reply's calls: where each one's result stands in the next message.
    awaited: dict[str, int] = {}

    def add(role: str, blocks: list[Block]) -> None:
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        elif blocks:
            messages.append({"role": role, "content": blocks})

    for index, entry in enumerate(entries):
        if isinstance(entry, Said):
            content = [b for b in entry.content if index > unsigned or "thinking" not in b["type"]]
            while content and "thinking" in content[-1]["type"]:
                content.pop()
            if not content:
                continue
            if not messages:
                add("user", [text_block("(The start of this conversation was lost.)")])
            awaited = {}
            results: list[Block] = []
            for position, block in enumerate(content):
                if block["type"] == "tool_use":
                    # Some servers number their calls anew in each reply; the Messages API wants each id once.
                    call_id = re.sub(r"[^\w-]", "_", block["id"], flags=re.ASCII)
                    call_id += f"_{index}_{position}" * (call_id in used_ids)
                    used_ids.add(call_id)
                    content[position] = block | {"id": call_id}
                    awaited[block["id"]] = len(results)
                    results.append(_result(call_id, None, short=False))
            add("assistant", content)
            add("user", results)
        elif isinstance(entry, Outcome):
            if not entry.started.parent and (slot := awaited.pop(entry.started.id, None)) is not None:
                results = messages[-1]["content"]
                results[slot] = _result(results[slot]["tool_use_id"], entry, short=index < trimmed)
        else:
            add("user", _user_blocks(entry, short=index < trimmed))
    if messages and (last := messages[-1]["content"][-1]).get("text") and messages[-1]["role"] == "assistant":
        # A paused turn goes back as it is, and the service refuses white space at its end.
        messages[-1]["content"][-1] = last | {"text": last["text"].rstrip()}
    return messages


def estimate_tokens(value: object) -> int:
    """A rough count, on the high side, for what the service has not counted yet."""
    if isinstance(value, str):
        return len(value if value.isascii() else value.encode(errors="replace")) // CHARACTERS_PER_TOKEN + 1
    if isinstance(value, dict):
        if value.get("type") == "image":
            return IMAGE_TOKENS
        return sum(estimate_tokens(item) for key, item in value.items() if key != "signature")
    return sum(map(estimate_tokens, value)) if isinstance(value, list | tuple) else 1


def context_tokens(entries: Sequence[Entry], fixed: int = 0) -> int:
    """The service's last count, plus an estimate of what came since. `fixed` is the prompt and the tools."""
    added = 0
    for entry in reversed(entries):
        if isinstance(entry, Summary | Trimmed):
            break
        if isinstance(entry, Said):
            if not entry.context_tokens:
                break
            return entry.context_tokens + added
        if not isinstance(entry, Outcome):
            added += estimate_tokens(_user_blocks(entry, short=False))
        elif not entry.started.parent:
            added += estimate_tokens(_result("", entry, short=False))
    return fixed + estimate_tokens(derive(entries)) if entries else 0
