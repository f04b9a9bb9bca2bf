"""What a tool is: an argument model, a rule from arguments to tier, and one async function."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from workbench.core.arguments import Arguments as Arguments
from workbench.core.errors import WorkbenchError
from workbench.core.events import ToolProgress
from workbench.core.views import ImageView, View

if TYPE_CHECKING:
    from workbench.core.bench import Bench


class Tier(StrEnum):
    READ = "read"
    WRITE = "write"
    EXEC = "exec"


@dataclass(frozen=True)
class Access:
    """What one call needs permission for."""

    tier: Tier
    # What "always" covers, when that is narrower than the tool: a host, a folder, a file.
    scope: str = ""
    # A shell line, to be matched against the allow-list.
    command: str = ""
    # Code that runs beside the command, such as a probe's. No rule that allows the command covers it.
    adds_code: str = ""
    # Ask even under `--approval all`, until the user says "always".
    insist: bool = False
    # For `permissions` rules: the files that it shows and changes, the host that it reaches, a command
    # that only deny and ask rules judge, and what a rule such as `Agent(explore)` compares.
    reads: tuple[Path, ...] = ()
    writes: tuple[Path, ...] = ()
    host: str = ""
    also_runs: str = ""
    detail: str = ""
    # All that it runs goes through `confined`, so under `--approval auto` it needs no asking.
    confinable: bool = False
    # It asks even so, because it opens the sandbox further.
    widens_sandbox: bool = False
    # What the user's hooks decided, `ask` or `allow`, and why it asks.
    hook: str = ""
    hook_reason: str = ""

    @property
    def particulars(self) -> str:
        """What a request shows beside the tool or command, and what "always" is then limited to."""
        return ", ".join(filter(None, (self.scope, self.adds_code and f"with {self.adds_code}")))


READ = Access(Tier.READ)
WRITE = Access(Tier.WRITE)
EXEC = Access(Tier.EXEC)
CONFINABLE = Access(Tier.EXEC, confinable=True)


def read_access(bench: "Bench", path: Path) -> Access:
    if bench.roots.root_of(path):
        return Access(Tier.READ, reads=(path,))
    return Access(Tier.EXEC, scope=str(path), reads=(path,))


def is_guarded(bench: "Bench", path: Path) -> bool:
    """In `auto`, a file tool must not do unasked what the sandbox keeps a command from doing."""
    from workbench.core.sandbox.policy import places

    return bench.roots.is_guarded(path, places()["guarded"] if bench.settings.approval == "auto" else ())


def write_access(bench: "Bench", paths: Sequence[Path]) -> Access:
    """Raises for a path that no approval could make writable."""
    for path in paths:
        bench.roots.require_writable(path)
    guarded = [bench.roots.show(path) for path in paths if is_guarded(bench, path)]
    return Access(Tier.EXEC if guarded else Tier.WRITE, scope=", ".join(guarded), writes=tuple(paths))


@dataclass(frozen=True)
class Result:
    """`text` and `images` go to the model; `summary` ends the card's one line, and `views` fill it."""

    text: str
    summary: str = ""
    views: tuple[View, ...] = ()
    images: tuple[ImageView, ...] = ()
    is_error: bool = False
    # The call worked but brings bad news, such as an exit code of 1. Only the card cares.
    failed: bool = False


T = TypeVar("T")
A = TypeVar("A", bound=BaseModel)


class Caller(Protocol):
    """The dispatcher, as a running tool sees it."""

    tools: dict[str, "Tool[Any]"]

    async def call(self, name: str, arguments: Any, *, parent: str = "") -> Result: ...

    async def require(self, tool: str, subject: str, access: Access) -> None: ...


@dataclass(frozen=True)
class Call:
    """One running call of a tool."""

    id: str
    bench: "Bench"
    caller: Caller
    memory: dict[type, Any] = field(default_factory=dict)
    # The id of the call that this one runs inside, if any.
    parent: str = ""

    def progress(self, *views: View) -> None:
        """Replace what the running card shows."""
        self.bench.bus.publish(ToolProgress(self.id, views))

    def remembered(self, kind: type[T]) -> T:
        """State about what this agent's model has seen. It is dropped when the model forgets too."""
        if kind not in self.memory:
            self.memory[kind] = kind()
        found: T = self.memory[kind]
        return found


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    run: Callable[[A, Call], Awaitable[Result]]
    access: Access | Callable[[A, "Bench"], Access]
    # The card's words after the tool's name.
    subject: Callable[[A], str]
    # What an approval request shows: the diff or the command. It must change nothing.
    preview: Callable[[A, Call], Awaitable[Sequence[View]]] | None = None
    # Every tier that `access` can give, when it is a rule. Shown by /tools and in MCP hints.
    tiers: tuple[Tier, ...] = ()
    # Why it cannot run on this machine, with the command that mends that.
    missing: Callable[["Bench"], str | None] | None = None
    # Whether the model is offered it right now.
    enabled: Callable[["Bench"], bool] | None = None
    # Run once when the tools load, to hook into the bench. It must be quick.
    attach: Callable[["Bench"], None] | None = None
    # Whether calls may run side by side even though they are not read-only.
    overlaps: bool = False
    # Whether `workbench mcp` serves it to other agents.
    served: bool = False
    # Whether a call of the exec tier can change files by itself, so that /undo must scan for them.
    runs_code: bool = True
    # A title, if its latest result must be repeated to the model after the conversation is summarised.
    survives_summary_as: str = ""
    # For tools whose schema comes from elsewhere (MCP).
    given_schema: dict[str, Any] | None = None
    # Told to the model once, when the tool is first offered. Several tools may share one text.
    guidance: str = ""

    @property
    def possible_tiers(self) -> tuple[Tier, ...]:
        return (self.access.tier,) if isinstance(self.access, Access) else self.tiers

    def access_for(self, arguments: A, bench: "Bench") -> Access:
        return self.access if isinstance(self.access, Access) else self.access(arguments, bench)

    def parse(self, given: object) -> A:
        try:
            return self.arguments.model_validate(given)
        except ValidationError as error:
            faults = "; ".join(
                f"{'.'.join(map(str, fault['loc'])) or 'arguments'}: {fault['msg']}"
                for fault in error.errors()[:5]
            )
            fields = dict(_fields_at(self.schema(), fault["loc"]) for fault in error.errors()[:5])
            takes = " ".join(f"{holder} takes: {names}." for holder, names in fields.items())
            raise WorkbenchError(f"Wrong arguments for {self.name}. {faults}. {takes}") from None

    @cached_property
    def definition(self) -> dict[str, Any]:
        return {"name": self.name, "description": self.description, "input_schema": self.schema()}

    def schema(self) -> dict[str, Any]:
        if self.given_schema is not None:
            return self.given_schema
        full = self.arguments.model_json_schema()
        return _compact(full, full.get("$defs", {}))


def _fields_at(schema: dict[str, Any], place: Sequence[int | str]) -> tuple[str, str]:
    """The innermost argument around a place that has fields of its own, and their names."""
    holder, fields = "It", schema.get("properties", {})
    for step in place:
        if step in fields:
            inner = fields[step].get("items", fields[step])
            if "properties" in inner:
                holder, fields = f"{'Each of ' if 'items' in fields[step] else ''}{step}", inner["properties"]
    return holder, ", ".join(fields)


def _compact(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """The schema without what costs tokens and tells a model nothing: titles, nulls and references."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | schema
    options = [option for option in schema.get("anyOf", ()) if option != {"type": "null"}]
    noise = ("title", "$defs", "$ref", "anyOf", "additionalProperties", "maxLength", "minLength")
    kept = {key: value for key, value in schema.items() if key not in noise and value not in (None, "", [])}
    if len(options) == 1:
        kept = _compact(options[0], definitions) | kept
    elif options:
        kept["anyOf"] = [_compact(option, definitions) for option in options]
    if "properties" in schema:
        kept["properties"] = {key: _compact(sub, definitions) for key, sub in schema["properties"].items()}
    if "items" in schema:
        kept["items"] = _compact(schema["items"], definitions)
    return kept
