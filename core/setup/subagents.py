"""The kinds of subagent: three of ours, and those that the user or the project describes."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from workbench.core.agent.system_prompt import prompt_file
from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.model.access import endpoint_of, provider_names
from workbench.core.model.prices import listings
from workbench.core.setup.documents import Document
from workbench.core.setup.library import Item, Library

EXPLORING = ("read", "search", "find", "lsp", "ast_grep", "debug_read", "debug_diff", "recording")
DEBUGGING = (*EXPLORING, "debug", "debug_probe", "debug_strip", "debug_release_check", "run", "terminal")
# These belong to the conversation with the user.
MAIN_AGENT_ONLY = ("task", "ask", "plan", "todo")

_BUILT_IN = {"explore": EXPLORING, "debug": DEBUGGING, "general": ("*",)}
_EDITING = ("edit", "replace", "write", "ast_edit", "resolve", "debug_probe", "debug_strip")
# Our tools for each name that Claude Code or opencode uses.
_EQUIVALENTS = {
    "read": ("read", "recording", "debug_read", "debug_diff"),
    "grep": ("search", "ast_grep"),
    "glob": ("find",),
    "ls": ("find",),
    "bash": ("run", "terminal", "debug", "eval"),
    "write": ("write",),
    **dict.fromkeys(("edit", "multiedit", "notebookedit", "patch"), _EDITING),
}
_FAMILIES = ("haiku", "sonnet", "opus", "fable")


@dataclass(frozen=True)
class SubagentKind:
    role: str
    # Patterns of tool names.
    tools: tuple[str, ...]
    withheld: tuple[str, ...] = ()
    # Empty for the conversation's own.
    provider: str = ""
    model: str = ""
    read_only: bool = False

    def has_tool(self, name: str) -> bool:
        given, withheld = (
            any(fnmatchcase(name, each) for each in them) for them in (self.tools, self.withheld)
        )
        return given and not withheld and name not in MAIN_AGENT_ONLY


def subagent_kind(name: str, bench: Bench) -> SubagentKind:
    if name in _BUILT_IN:
        return SubagentKind(prompt_file(name), _BUILT_IN[name], read_only=name == "explore")
    custom = Library.of(bench).subagents
    if name not in custom:
        raise WorkbenchError(f"There is no kind {name!r}. The kinds are: {', '.join([*_BUILT_IN, *custom])}.")
    document = custom[name].document
    given, withheld = _named_tools(document)
    tools = _ours(given) if given else ("*",)
    fetches = "webfetch" in map(str.lower, given)
    return SubagentKind(
        f"{prompt_file('general')}\n\n{document.body}",
        (*tools, "read") if fetches else tools,
        _ours(withheld),
        *_model_of(custom[name], bench),
        read_only=not fetches and set(tools) <= {*EXPLORING, *MAIN_AGENT_ONLY},
    )


def _named_tools(document: Document) -> tuple[list[str], list[str]]:
    """Those that it is given, and those that it is not. opencode writes a table of switches."""
    withheld = document.items("disallowedTools")
    if isinstance(switches := document.fields.get("tools"), dict):
        return [], withheld + [name for name, state in switches.items() if state == "false"]
    return document.items("tools"), withheld


def _ours(names: list[str]) -> tuple[str, ...]:
    found: list[str] = []
    for name in (re.sub(r"\(.*", "", each) for each in names):
        if name.startswith("mcp__"):
            found += (name, f"{name}__*")
        else:
            found += _EQUIVALENTS.get(name.lower(), (name.lower(),))
    return tuple(found)


def _model_of(item: Item, bench: Bench) -> tuple[str, str]:
    """Only the user's own file chooses a provider, and so where their code is sent."""
    provider, model = item.document.text("provider"), item.document.text("model")
    prefix, _, rest = model.partition("/")
    if rest and prefix in provider_names(bench.settings) and "opencode" in str(item.document.path):
        provider, model = prefix, rest
    is_another = provider not in ("", bench.settings.provider)
    if not item.personal and (is_another or not bench.is_trusted(bench.roots.cwd)):
        return "", ""
    if model in (*_FAMILIES, "inherit"):
        listed = listings(provider or bench.settings.provider)
        model = next((name for name in listed if name.startswith(f"claude-{model}-")), "")
    return provider, model or (endpoint_of(bench.settings, provider).model if is_another else "")
