"""Finds the rule that applies to a call."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from workbench.core.permissions.allowlist import simple_commands, starts_with, written_commands
from workbench.core.permissions.rules import Rule, exact_rule
from workbench.core.tool import Access, Tier
from workbench.core.workspace.roots import Roots

# These only change how long or how eagerly the command after them runs.
_HARMLESS_WRAPPER = re.compile(
    r"(?:timeout (?:-[ks] ?\w+ )*[\d.]+[smhd]?|time(?: -p)?"
    r"|nice(?: -n ?\d+)?|nohup|stdbuf(?: -[ioe]\w+)+) (?!-)"
)
# No argument makes one of these write, run anything, or show what a file holds.
_HARMLESS = (["git", "status"], ["ls"], ["pwd"], ["which"])


def restricting(rules: Sequence[Rule], tool: str, access: Access, roots: Roots) -> Rule | None:
    """The first deny or ask rule that any part of a call matches."""
    if not rules:
        return None
    reads, writes = [*access.reads, *access.writes], list(access.writes)
    commands = []
    if line := access.command or access.also_runs:
        from workbench.core.permissions.commands import every_command, named_files

        commands = [line.strip(), *map(" ".join, every_command(line))]
        for name, written in named_files(line.replace("\0", "")):
            path = Path(os.path.realpath(roots.cwd / os.path.expanduser(name)))
            if written or os.path.exists(path):
                (writes if written else reads).append(path)
    for rule in rules:
        paths = {"Read": reads, "Edit": writes}.get(rule.kind, [])
        if (
            rule.matches_tool(tool, access.detail)
            or (rule.text == "Edit" and access.tier is Tier.WRITE)
            or (access.host and rule.matches_host(access.host))
            or any(map(rule.matches_command, commands))
            or any(rule.matches_path(path, roots.cwd) for path in paths)
        ):
            return rule
    return None


def allows(rules: Sequence[Rule], prefixes: Sequence[str], tool: str, access: Access, roots: Roots) -> bool:
    """Whether allow rules, and the prefixes of `allow`, cover all of a call."""

    def cover(kind: str, paths: Sequence[Path]) -> bool:
        own = [rule for rule in rules if rule.kind == kind]
        return all(any(rule.matches_path(path, roots.cwd) for rule in own) for path in paths)

    if access.host and access.tier is Tier.EXEC and tool == "read":
        return any(rule.matches_host(access.host) for rule in rules)
    if access.reads and access.scope:
        return cover("Read", access.reads)
    if access.particulars:
        # A guarded file, another folder, or code beside the command: the rule does not speak of those.
        return False
    if any(rule.matches_tool(tool, access.detail) for rule in rules):
        return True
    if access.command:
        return _allows_line(access.command, rules, prefixes, roots)
    return access.tier is Tier.WRITE and bool(access.writes) and cover("Edit", access.writes)


def _allows_line(line: str, rules: Sequence[Rule], prefixes: Sequence[str], roots: Roots) -> bool:
    if any(rule.is_exactly(line) or (rule.kind == "Bash" and not rule.specifier) for rule in rules):
        return True
    commands = written_commands(line)
    if commands is None:
        return False
    folder = roots.cwd
    for command in commands:
        words = (simple_commands(command) or [[""]])[0]
        if words[0] in ("cd", "pushd", "popd"):
            # What is allowed here would run another folder's code there.
            if len(words) != 2 or re.search(r"^[-~+]|[*?\[\0]", words[1]):
                return False
            folder = Path(os.path.realpath(folder / words[1]))
            if not roots.root_of(folder) or not folder.is_dir():
                return False
        forms = [command]
        while wrapper := _HARMLESS_WRAPPER.match(forms[-1]):
            forms.append(forms[-1][wrapper.end() :])
        by_rule = any(rule.matches_command(form) for rule in rules for form in forms)
        if not by_rule and not any(starts_with(words, prefix) for prefix in prefixes):
            return False
    return True


def suggested_rule(tool: str, access: Access) -> str:
    """The rule that "always" would add, or "" where no rule can say what the request shows."""
    if access.insist:
        return ""
    if access.host and tool == "read":
        return f"WebFetch(domain:{access.host})"
    if access.particulars:
        return ""
    if not access.command:
        return tool
    commands = simple_commands(access.command) or []
    for harmless in _HARMLESS:
        if len(commands) == 1 and commands[0][: len(harmless)] == harmless:
            return f"Bash({' '.join(harmless)} *)"
    return exact_rule(access.command)
