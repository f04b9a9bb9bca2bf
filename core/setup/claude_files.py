"""Claude Code's JSON settings: its hooks, its rules and its personal MCP servers."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from workbench.core.config.reading import parse_json, read_config_text
from workbench.core.config.settings import RULE_SYNTAX, McpServer, Permissions
from workbench.core.errors import WorkbenchError, explain
from workbench.core.hooks.config import Hook, parse_hooks
from workbench.core.permissions.rules import Rule
from workbench.core.setup.places import Project, claude_home


@dataclass
class ClaudeFiles:
    hooks: list[Hook] = field(default_factory=list)
    rules: dict[Path, Permissions] = field(default_factory=dict)
    servers: dict[str, McpServer] = field(default_factory=dict)
    # What could not be read, and what is not supported.
    problems: list[str] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not (self.hooks or self.rules or self.servers)


def read_claude_files(project: Project) -> ClaudeFiles:
    found, personal, hooks_are_off = ClaudeFiles(), claude_home() / "settings.json", False
    folders = [folder / ".claude" for folder in project.folders]
    paths = [
        personal,
        *(folder / name for folder in folders for name in ("settings.json", "settings.local.json")),
    ]
    for path in dict.fromkeys(paths):
        if path != personal and not project.may_read(path):
            continue
        given, may_allow = _object_in(path, found.problems), path == personal or project.trusted
        folder = None if path == personal else path.parent.parent
        found.hooks += parse_hooks(given.get("hooks") or {}, path, folder, found.problems)
        _add_rules(found, path, given.get("permissions"), folder, may_allow=may_allow)
        if may_allow:
            hooks_are_off = given.get("disableAllHooks", hooks_are_off)
        if ignored := [name for name in given if name in ("env", "enabledPlugins", "sandbox", "statusLine")]:
            found.problems.append(f"{path}: {', '.join(ignored)}: not supported")
    if hooks_are_off:
        found.hooks = []
    _add_servers(found, project)
    return found


def _object_in(path: Path, problems: list[str]) -> dict[str, Any]:
    try:
        given = parse_json(read_config_text(path), path)
    except (WorkbenchError, OSError) as error:
        problems.append(f"{explain(error)} None of that file is used.")
        return {}
    if not isinstance(given, dict):
        problems.append(f"{path} cannot be read: it must hold an object")
    return _as_object(given)


def _as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _add_rules(
    found: ClaudeFiles, path: Path, given: object, folder: Path | None, *, may_allow: bool
) -> None:
    """Rules that only restrict need no trust."""
    if given and not isinstance(given, dict):
        found.problems.append(f"{path}: `permissions` must be an object")
    lists: dict[str, tuple[str, ...]] = {}
    for verdict in ("deny", "ask", "allow") if may_allow else ("deny", "ask"):
        rules = _as_object(given).get(verdict) or []
        if not isinstance(rules, list):
            found.problems.append(f"{path}: `permissions.{verdict}` must be a list")
            continue
        for rule in rules:
            if isinstance(rule, str) and RULE_SYNTAX.fullmatch(rule) and "\0" not in rule:
                lists[verdict] = (*lists.get(verdict, ()), _anchored(rule, folder))
            else:
                found.problems.append(f"{path}: {rule!r} is not a rule")
    if lists:
        found.rules[path] = Permissions(**lists)


def _anchored(rule: str, folder: Path | None) -> str:
    """In a project's file, `/x` starts at that project, which may be above the working directory."""
    found = re.match(r"(\w+)\(/(?!/)", rule)
    if folder and found and Rule(found[1]).kind in ("Read", "Edit"):
        return f"{found[0]}{folder}/{rule[found.end() :]}"
    return rule


def _add_servers(found: ClaudeFiles, project: Project) -> None:
    home = claude_home()
    path = Path.home() / ".claude.json" if home == Path.home() / ".claude" else home / ".claude.json"
    given = _object_in(path, found.problems)
    by_project = _as_object(given.get("projects"))
    for place in (given, *(_as_object(by_project.get(str(folder))) for folder in project.folders)):
        for name, server in _as_object(place.get("mcpServers")).items():
            try:
                found.servers[name] = msgspec.convert(server, McpServer)
            except msgspec.ValidationError as error:
                found.problems.append(f"{path}: the MCP server {name}: {error}")
        disabled = place.get("disabledMcpServers")
        if isinstance(disabled, list):
            for name in disabled:
                found.servers.pop(str(name), None)
