"""The lines of a conversation's log. Old logs must always open: add optional fields and new kinds only."""

from typing import Any

from msgspec import Struct, convert, structs

from workbench.core.events import Spent, ToolFinished, ToolStarted
from workbench.core.model.messages import Attachment, ReplyBlock
from workbench.core.views import ImageView
from workbench.core.workspace.roots import Root

FORMAT_VERSION = 1


class _Entry(Struct, frozen=True, tag_field="type", tag=str.lower, omit_defaults=True):
    pass


def _type_blocks(entry: Struct, field: str, kind: Any) -> None:
    """Programs written for version 0.1 give blocks as dicts."""
    blocks = getattr(entry, field)
    if any(isinstance(block, dict) for block in blocks):
        structs.force_setattr(entry, field, tuple(convert(block, kind) for block in blocks))


class Header(_Entry, frozen=True):
    version: int
    cwd: str
    created: float


class Prompt(_Entry, frozen=True):
    """`text` is what the chat shows. The model gets `attachments` (content blocks) after it."""

    turn: int
    text: str
    attachments: tuple[Attachment, ...] = ()
    automatic: bool = False

    def __post_init__(self) -> None:
        _type_blocks(self, "attachments", Attachment)


class SystemPrompt(_Entry, frozen=True):
    """Kept so that a resumed conversation sends the very same one: its thinking and cache depend on that."""

    text: str
    roots: tuple[Root, ...]


class Note(_Entry, frozen=True):
    """Something the app tells the model, such as that files were put back."""

    text: str
    # For the card, if it tells of the person's own `!command`.
    command: "Outcome | None" = None


class Said(_Entry, frozen=True):
    """A reply's content blocks, and the tokens that the conversation came to with it."""

    content: tuple[ReplyBlock, ...]
    model: str = ""
    context_tokens: int = 0
    provider: str = "anthropic"

    def __post_init__(self) -> None:
        _type_blocks(self, "content", ReplyBlock)


class Outcome(_Entry, frozen=True):
    """A finished call. With `started.parent`, it is a cell's or a subagent's, kept for its card only."""

    started: ToolStarted
    finished: ToolFinished
    images: tuple[ImageView, ...] = ()


class Charge(_Entry, frozen=True):
    spent: Spent


class RootsSet(_Entry, frozen=True):
    roots: tuple[Root, ...]


class Trimmed(_Entry, frozen=True):
    """From here on, the model no longer gets the bulk of earlier calls, but for the last `keep`."""

    keep: int


class ThinkingDropped(_Entry, frozen=True):
    pass


class ImagesDropped(_Entry, frozen=True):
    """Images before this line are no longer sent, except those of the last `keep` entries with any."""

    keep: int = 0


class Summary(_Entry, frozen=True):
    """Stands for everything before it."""

    text: str


class Rewound(_Entry, frozen=True):
    """The prompt of this turn, and all after it, no longer count."""

    turn: int


Entry = (
    Header
    | Prompt
    | SystemPrompt
    | Note
    | Said
    | Outcome
    | Charge
    | RootsSet
    | Trimmed
    | ThinkingDropped
    | ImagesDropped
    | Summary
    | Rewound
)
