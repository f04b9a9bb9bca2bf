"""Settings, and reading and saving them. Flags beat the project's file, which beats the user's."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from workbench.core.config.locations import config_dir
from workbench.core.config.providers import Api, named_providers
from workbench.core.config.reading import parse_toml, read_config_text
from workbench.core.errors import UsageError

Approval = Literal["plan", "ask", "edits", "auto", "all"]
Positive = Annotated[int, Meta(ge=1)]

# All that a folder's settings can change before the user trusts it.
LOOKS = frozenset({"theme"})


RULE_SYNTAX = re.compile(r"[A-Za-z][\w*.-]*(?:\(.*\))?", re.DOTALL)


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class WorkspaceSettings(Section, frozen=True):
    additional_directories: tuple[str, ...] = ()
    read_only_directories: tuple[str, ...] = ()


class ProbeSettings(Section, frozen=True):
    auto_investigate: bool = False
    buffer_size: Annotated[int, Meta(ge=1, le=1_000_000)] = 1000
    investigate_approval: Approval = "ask"
    raw_in_terminal: bool = False


class NextEditSettings(Section, frozen=True):
    # While unset, the editor offers it once.
    enabled: bool | None = None
    # By default the agent's, or with `base_url` a server that speaks the Messages API.
    provider: str = ""
    model: str = "claude-haiku-5-5"
    base_url: str = ""


class BrowserSettings(Section, frozen=True):
    headless: bool = True
    allowed_domains: tuple[str, ...] = ()
    executable: str = ""


class Permissions(Section, frozen=True):
    deny: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for rule in (*self.deny, *self.ask, *self.allow):
            if not RULE_SYNTAX.fullmatch(rule) or "\0" in rule:
                raise ValueError(f"{rule!r} is not a rule such as Bash(git push *) or Read(./secrets/**)")


class SandboxSettings(Section, frozen=True):
    network: bool = False
    ports: tuple[Annotated[int, Meta(ge=1, le=65535)], ...] = ()
    writable: tuple[str, ...] = ()


class McpServer(Struct, frozen=True):
    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}
    type: str = ""


class McpSettings(Section, frozen=True):
    servers: dict[str, McpServer] = {}


class Price(Section, frozen=True):
    """Dollars for a million tokens."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None


class ProviderSettings(Section, frozen=True):
    """For a provider that is known by name, what is left out stays as it is."""

    api: Api | None = None
    base_url: str = ""
    key_env: str = ""


class Settings(Section, frozen=True):
    provider: str = "anthropic"
    providers: dict[str, ProviderSettings] = {}
    model: str = "claude-sonnet-5-5"
    effort: Literal["default", "low", "medium", "high", "xhigh", "max"] = "default"
    approval: Approval = "ask"
    allow: tuple[str, ...] = ()
    permissions: Permissions = Permissions()
    sandbox: SandboxSettings = SandboxSettings()
    mask_secrets: bool = True
    project_environment: bool = True
    # While unset, the app asks once, and it counts as false.
    claude_setup: bool | None = None
    # Checked by `core/hooks/config.py`, so that one faulty hook costs no other.
    hooks: dict[str, Any] = {}
    theme: str = "dark"
    max_steps: Positive = 40
    max_subagents: Positive = 4
    # 0 asks the service.
    context_window: Annotated[int, Meta(ge=0)] = 0
    max_output_tokens: Positive = 32_000
    # Dollars for one conversation; 0 is no limit.
    spending_limit: Annotated[float, Meta(ge=0)] = 0.0
    notifications: bool = True
    keys: dict[str, str] = {}
    prices: dict[str, Price] = {}
    workspace: WorkspaceSettings = WorkspaceSettings()
    probes: ProbeSettings = ProbeSettings()
    next_edit: NextEditSettings = NextEditSettings()
    browser: BrowserSettings = BrowserSettings()
    mcp: McpSettings = McpSettings()


def user_file() -> Path:
    return config_dir() / "config.toml"


def project_file(folder: Path) -> Path:
    return folder / ".workbench" / "config.toml"


def read_layer(path: Path) -> dict[str, Any]:
    """One file's settings, checked. An error names the file and the line."""
    text = read_config_text(path)
    layer = parse_toml(text, path)
    try:
        msgspec.convert(layer, Settings)
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}, line {_line_of_fault(text)}: {_describe(error)}") from None
    return layer


def _describe(error: msgspec.ValidationError) -> str:
    import typing

    fault, _, where = str(error).partition(" - at `$.")
    key = where.rstrip("`")
    if unknown := re.match("Object contains unknown field `(.*)`", fault):
        return f"there is no setting `{key + '.' if key else ''}{unknown[1]}`"
    if fault.startswith("Invalid enum value"):
        kind: Any = Settings
        if key.startswith("providers"):
            return f"a provider's `api` must be one of {', '.join(typing.get_args(Api))}"
        for part in key.split("."):
            kind = typing.get_type_hints(kind)[part]
        return f"`{key}` must be one of {', '.join(typing.get_args(kind))}"
    return f"`{key}`: {fault}"


def _line_of_fault(text: str) -> int:
    """tomllib keeps no positions, so find the shortest start of the file that is already wrong."""
    lines = text.split("\n")
    for number in range(1, len(lines)):
        try:
            msgspec.convert(tomllib.loads("\n".join(lines[:number])), Settings)
        except tomllib.TOMLDecodeError:
            continue
        except msgspec.ValidationError as error:
            if "missing required" not in str(error):
                return number
    return len(text.splitlines())


def nested(key: str, value: object) -> dict[str, Any]:
    head, _, rest = key.partition(".")
    return {head: nested(rest, value) if rest else value}


def merged(*layers: dict[str, Any]) -> dict[str, Any]:
    """Later layers win, but lists of commands and folders add up."""
    result: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            if isinstance(value, dict) and key != "hooks":
                result[key] = merged(result.get(key, {}), value)
            elif key in ("allow", "ask", "deny", "additional_directories", "read_only_directories"):
                result[key] = [*result.get(key, ()), *value]
            else:
                result[key] = value
    return result


def _with_default_models(given: dict[str, Any]) -> dict[str, Any]:
    """Until a model is chosen, each provider has its own. One without a small model uses the agent's."""
    provider, next_edit = given.get("provider", "anthropic"), given.get("next_edit", {})
    helper = next_edit.get("provider") or ("anthropic" if next_edit.get("base_url") else provider)
    if provider == helper == "anthropic":
        return given
    rows = named_providers()
    if model := given.get("model") or rows.get(provider, {}).get("model"):
        given = {"model": model} | given
    if small := rows.get(helper, {}).get("small_model", model):
        given = given | {"next_edit": {"model": small} | next_edit}
    return given


def build(*layers: dict[str, Any]) -> Settings:
    try:
        return msgspec.convert(_with_default_models(merged(*layers)), Settings)
    except msgspec.ValidationError as error:
        raise UsageError(f"{_describe(error)}.") from None


def key_variables(chosen: Settings) -> set[str]:
    """The variables that hold the keys of the user's own providers, and of named ones in use."""
    in_use = {chosen.provider, chosen.next_edit.provider} - {"", "anthropic"}
    names = {named_providers().get(name, {}).get("key_env", "") for name in in_use}
    return (names | {own.key_env for own in chosen.providers.values()}) - {""}


def project_layer(folder: Path, *, trusted: bool) -> dict[str, Any]:
    layer = read_layer(project_file(folder))
    # How freely an automatic turn may act is the user's choice alone.
    layer.get("probes", {}).pop("investigate_approval", None)
    # So is where their code and their keys are sent, and what guards them.
    layer.get("next_edit", {}).pop("provider", None)
    for name in ("provider", "providers", "sandbox", "mask_secrets", "claude_setup"):
        layer.pop(name, None)
    if trusted:
        return layer
    # Rules that only restrict need no trust.
    restrictions = {key: rules for key, rules in layer.get("permissions", {}).items() if key != "allow"}
    return {key: value for key, value in layer.items() if key in LOOKS} | {"permissions": restrictions}


def needing_trust(folder: Path) -> list[str]:
    """The keys of a project's file that take effect only once the user trusts it."""
    trusted, untrusted = project_layer(folder, trusted=True), project_layer(folder, trusted=False)
    return sorted(key for key, value in trusted.items() if value not in ({}, untrusted.get(key)))


def save(key: str, value: object, file: Path | None = None) -> None:
    """Set one key in the user's file, or in another, keeping its comments."""
    import tomlkit

    from workbench.core.system.atomic import replace_file

    path = (file or user_file()).resolve()
    read_layer(path)
    document = tomlkit.parse(read_config_text(path))
    *sections, name = key.split(".")
    table: Any = document
    for section in sections:
        table = table.setdefault(section, tomlkit.table())
    table[name] = value
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, tomlkit.dumps(document).encode())
