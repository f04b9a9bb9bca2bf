"""Everything that travels on the bus. Each event's tag is its `type` in `stream-json` output."""

from typing import Any, Literal

from msgspec import Struct

from workbench.core.probes.event import ProbeEvent
from workbench.core.views import View

EndReason = Literal["done", "step_limit", "interrupted", "error"]


class Usage(Struct, frozen=True):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(getattr(self, name) + getattr(other, name) for name in self.__struct_fields__))

    @property
    def prompt_tokens(self) -> int:
        return self.input_tokens + self.cache_read_input_tokens + self.cache_creation_input_tokens


class Event(Struct, frozen=True, tag_field="type", omit_defaults=True, kw_only=True):
    # The id of the tool call this happens inside: a subagent's `task`, or a cell's `eval`.
    parent: str = ""


class TurnStarted(Event, frozen=True, tag="turn_started"):
    conversation: str
    automatic: bool = False


class Refusal(Struct, frozen=True):
    name: str
    input: dict[str, Any]


class TurnFinished(Event, frozen=True, tag="turn_finished"):
    reason: EndReason
    usage: Usage
    cost_usd: float | None
    # The session always sets these two, so that JSON output has them even when they are empty.
    changed: tuple[str, ...] | None = None
    refused: tuple[Refusal, ...] | None = None
    lines_added: int = 0
    lines_removed: int = 0


class PromptQueued(Event, frozen=True, tag="prompt_queued"):
    waiting: tuple[str, ...]


class PromptReturned(Event, frozen=True, tag="prompt_returned"):
    """Text that was typed but never reached the model, handed back for the user to edit."""

    text: str


class PromptSent(Event, frozen=True, tag="prompt"):
    text: str
    automatic: bool = False


class ModelAsked(Event, frozen=True, tag="model_asked"):
    """A request whose reply will be streamed is on its way."""


class TextStreamed(Event, frozen=True, tag="text"):
    text: str


class ThinkingStreamed(Event, frozen=True, tag="thinking"):
    text: str


class ToolInputStreamed(Event, frozen=True, tag="tool_input"):
    id: str
    name: str
    partial_json: str


class ReplyFinished(Event, frozen=True, tag="reply_finished"):
    """With `discarded`, the stream broke and what it had sent is not part of the conversation."""

    discarded: bool = False


class Retrying(Event, frozen=True, tag="retrying"):
    reason: str
    seconds: float
    attempt: int


class Spent(Event, frozen=True, tag="spent"):
    """What one request used. A price that is not known is None."""

    model: str
    purpose: str
    usage: Usage
    cost_usd: float | None


class UsageChanged(Event, frozen=True, tag="usage"):
    """The conversation's totals, and how full the model's context is."""

    usage: Usage
    cost_usd: float | None
    context_tokens: int
    context_limit: int


class ToolStarted(Event, frozen=True, tag="tool_started"):
    id: str
    name: str
    input: dict[str, Any]
    subject: str = ""


class ToolProgress(Event, frozen=True, tag="tool_progress"):
    id: str
    views: tuple[View, ...]


class ToolFinished(Event, frozen=True, tag="tool_finished"):
    id: str
    output: str
    is_error: bool
    summary: str = ""
    views: tuple[View, ...] = ()
    seconds: float = 0.0
    failed: bool = False
    # The files that it changed, with those of the calls inside it.
    changed: tuple[str, ...] = ()
    warning: str = ""


class Choice(Struct, frozen=True, omit_defaults=True):
    key: str
    label: str
    # Text that the person edits after choosing it, and that comes back with the answer.
    draft: str | None = None


class Asked(Event, frozen=True, tag="asked"):
    """A question or an approval request. `reason_for` is the choice that can carry free text."""

    id: int
    title: str
    choices: tuple[Choice, ...]
    views: tuple[View, ...] = ()
    reason_for: str = ""
    # The id of the tool call that asks.
    call: str = ""


class Answered(Event, frozen=True, tag="answered"):
    id: int


class Notice(Event, frozen=True, tag="notice"):
    message: str


class Failed(Event, frozen=True, tag="error"):
    message: str


class ConversationReplaced(Event, frozen=True, tag="conversation_replaced"):
    """After /new, a resume or a rewind: whatever shows the conversation must start over."""

    conversation: str


class ProbeCaptured(Event, frozen=True, tag="probe"):
    """Sent for `error` and `assert` events only. For the rest, which can flood, watch the buffer."""

    event: ProbeEvent


class InvestigationSkipped(Event, frozen=True, tag="investigation_skipped"):
    seq: int
    reason: str


class FilesWritten(Event, frozen=True, tag="files_written"):
    paths: tuple[str, ...]


class RootsChanged(Event, frozen=True, tag="roots_changed"):
    pass


class SettingChanged(Event, frozen=True, tag="setting_changed"):
    key: str


class PanesChanged(Event, frozen=True, tag="panes_changed"):
    """A terminal pane opened, closed or changed its title. `show` names one to bring forward."""

    show: str = ""


class BadgeChanged(Event, frozen=True, tag="badge_changed"):
    """A short fact for the status line, such as "2 probes". Empty text removes it."""

    name: str
    text: str


class DebuggerChanged(Event, frozen=True, tag="debugger_changed"):
    state: Literal["running", "stopped", "ended"]
