"""What the model is sent, derived from the log. Whatever the log lost, each call has its result."""

import hashlib
import re
from collections.abc import Sequence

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
from workbench.core.model.messages import (
    Attachment,
    Block,
    Image,
    Message,
    Reasoning,
    ReplyBlock,
    Text,
    Thinking,
    ToolResult,
    ToolSpec,
    ToolUse,
)

NO_RESULT = "Interrupted before it finished. It may have partly run."
NO_IMAGE = "[an image that the service would not take]"
TRIMMED_CHARACTERS = 400
IMAGE_TOKENS = 1600
CHARACTERS_PER_TOKEN = 3
LONGEST_CALL_ID = 40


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
            if entry.keep <= 0:
                boundary = index
            elif entry.keep <= len(replies):
                boundary = replies[-entry.keep]
    return boundary


def _shorten(text: str) -> str:
    if len(text) <= TRIMMED_CHARACTERS:
        return text
    return f"{text[:TRIMMED_CHARACTERS]}\n[the rest was trimmed to save space; fetch it again if you need it]"


def _result(call_id: str, outcome: Outcome, *, short: bool) -> ToolResult:
    text, is_error = outcome.finished.output, outcome.finished.is_error
    images = () if short or is_error else tuple(map(Image.of, outcome.images))
    return ToolResult(call_id, _shorten(text) if short else text, images, is_error)


def _user_blocks(entry: Entry, *, short: bool) -> list[Block]:
    match entry:
        case Prompt(_, text, attachments):
            if short:
                attachments = tuple(Text(_shorten(_text_for(each, "[an image]"))) for each in attachments)
            return [Text(text if text.strip() else "(empty)"), *attachments]
        case Note(text):
            return [Text(f"<workbench>{text}</workbench>")]
        case Summary(text):
            return [Text(text)]
    return []


def _text_for(attachment: Attachment, instead_of_image: str) -> str:
    return attachment.text if isinstance(attachment, Text) else instead_of_image


def _has_images(entry: Entry) -> bool:
    if isinstance(entry, Prompt):
        return any(isinstance(block, Image) for block in entry.attachments)
    return isinstance(entry, Outcome) and bool(entry.images)


def _without_dropped_images(entries: Sequence[Entry]) -> Sequence[Entry]:
    kept = list(entries)
    with_images: list[int] = []
    for index, entry in enumerate(entries):
        if _has_images(entry):
            with_images.append(index)
        while isinstance(entry, ImagesDropped) and len(with_images) > entry.keep:
            old = kept[position := with_images.pop(0)]
            if isinstance(old, Prompt):
                texts = tuple(Text(_text_for(each, NO_IMAGE)) for each in old.attachments)
                kept[position] = replace(old, attachments=texts)
            elif isinstance(old, Outcome):
                finished = replace(old.finished, output=f"{old.finished.output}\n{NO_IMAGE}")
                kept[position] = Outcome(old.started, finished)
    return kept


def entries_with_images(entries: Sequence[Entry]) -> int:
    """How many prompts and results still send their images."""
    return sum(map(_has_images, _without_dropped_images(since_summary(entries))))


def _reply_blocks(said: Said, *, keep_reasoning: bool) -> list[ReplyBlock]:
    content = list(said.content)
    if not keep_reasoning:
        content = [replace(block, echo={}) for block in content if not isinstance(block, Reasoning)]
    while content and isinstance(content[-1], Reasoning):
        content.pop()
    return content


def _portable_id(given: str, used: set[str], place: str, *, foreign: bool) -> str:
    """Some servers number their calls anew in each reply, and others want each id once, and short."""
    call_id = re.sub(r"[^\w-]", "_", given, flags=re.ASCII)
    if call_id in used:
        call_id += place
    if foreign and len(call_id) > LONGEST_CALL_ID:
        call_id = f"call_{hashlib.sha256((call_id + place).encode()).hexdigest()[:24]}"
    used.add(call_id)
    return call_id


def derive(entries: Sequence[Entry], provider: str = "anthropic") -> list[Message]:
    """The messages for one provider. Reasoning goes back only to the provider that it came from."""
    entries = _without_dropped_images(since_summary(entries))
    trimmed = _trimmed_before(entries)
    unsigned = max((i for i, entry in enumerate(entries) if isinstance(entry, ThinkingDropped)), default=-1)
    messages: list[Message] = []
    used_ids: set[str] = set()
    # The last reply's calls: the id that is sent, and where the result stands in the next message.
    awaited: dict[str, tuple[str, int]] = {}

    def add(message: Message) -> None:
        if messages and messages[-1].role == message.role:
            messages[-1].content += message.content
        elif message.content:
            messages.append(message)

    for index, entry in enumerate(entries):
        if isinstance(entry, Said):
            foreign = entry.provider != provider
            content = _reply_blocks(entry, keep_reasoning=index > unsigned and not foreign)
            if not content:
                continue
            if not messages:
                add(Message("user", [Text("(The start of this conversation was lost.)")]))
            awaited = {}
            results: list[Block] = []
            for position, block in enumerate(content):
                if isinstance(block, ToolUse):
                    call_id = _portable_id(block.id, used_ids, f"_{index}_{position}", foreign=foreign)
                    content[position] = replace(block, id=call_id)
                    awaited[block.id] = (call_id, len(results))
                    results.append(ToolResult(call_id, NO_RESULT, is_error=True))
            add(Message("assistant", [*content]))
            add(Message("user", results))
        elif isinstance(entry, Outcome):
            if not entry.started.parent and entry.started.id in awaited:
                call_id, slot = awaited.pop(entry.started.id)
                messages[-1].content[slot] = _result(call_id, entry, short=index < trimmed)
        else:
            add(Message("user", _user_blocks(entry, short=index < trimmed)))
    return messages


def estimate_tokens(value: object) -> int:
    """A rough count, on the high side, for what the service has not counted yet."""
    match value:
        case str():
            size = len(value if value.isascii() else value.encode(errors="replace"))
            return size // CHARACTERS_PER_TOKEN + 1
        case Image():
            return IMAGE_TOKENS
        case Text(inner) | Thinking(inner) | Message(_, inner):
            return estimate_tokens(inner)
        case ToolUse(name, more, detail) | ToolResult(name, more, detail) | ToolSpec(name, more, detail):
            return estimate_tokens((name, more, detail))
        case dict():
            return sum(map(estimate_tokens, value.values()))
        case list() | tuple():
            return sum(map(estimate_tokens, value))
    return 1


def context_tokens(entries: Sequence[Entry], fixed: int = 0, provider: str = "anthropic") -> int:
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
    return fixed + estimate_tokens(derive(entries, provider)) if entries else 0
