"""Hooks as the settings describe them."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec

EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")
TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Hook:
    event: str
    matcher: str
    command: str
    # With these, `command` is a program and no shell is involved.
    args: tuple[str, ...] | None
    timeout: float
    # A rule such as `Bash(git *)` that a call must also match.
    condition: str
    in_background: bool
    source: Path
    # The folder whose settings hold it, unless it is the user's own.
    project: Path | None

    @property
    def when(self) -> str:
        return f"{self.event} {self.matcher}".strip()

    @property
    def line(self) -> str:
        return " ".join((self.command, *(self.args or ())))

    def matches(self, *names: str) -> bool:
        if self.matcher in ("", "*") or not names:
            return True
        if re.fullmatch(r"[\w ,|-]+", self.matcher):
            return any(word.strip() in names for word in re.split("[,|]", self.matcher))
        return any(re.search(self.matcher, name) for name in names)


class _Handler(
    msgspec.Struct, rename={"condition": "if", "in_background": "async", "rewakes": "asyncRewake"}
):
    type: str = "command"
    command: str = ""
    args: tuple[str, ...] | None = None
    timeout: Annotated[float, msgspec.Meta(gt=0)] = TIMEOUT_SECONDS
    condition: str = ""
    in_background: bool = False
    rewakes: bool = False


class _Group(msgspec.Struct):
    hooks: list[_Handler]
    matcher: str | None = None


def parse_hooks(given: Any, source: Path, project: Path | None, problems: list[str]) -> list[Hook]:
    """A faulty or unsupported hook adds a line to `problems`, and costs no other."""
    if not isinstance(given, dict):
        problems.append(f"{source}: `hooks` must map events to lists of hooks")
        return []
    hooks = []
    for event, groups in given.items():
        if event not in EVENTS:
            problems.append(f"{source}: {event} hooks are not supported")
            continue
        for written in groups if isinstance(groups, list) else [groups]:
            try:
                group = msgspec.convert(written, _Group, strict=False)
                re.compile("" if group.matcher == "*" else group.matcher or "")
            except (msgspec.ValidationError, re.error) as error:
                problems.append(f"{source}: a {event} hook is left out: {error}")
                continue
            for each in group.hooks:
                if each.type != "command":
                    problems.append(f"{source}: {event} hooks of the type {each.type} are not supported")
                elif not each.command.strip() or "\0" in "".join((each.command, *(each.args or ()))):
                    problems.append(f"{source}: a {event} hook has no usable `command`")
                else:
                    details = (each.args, each.timeout, each.condition, each.in_background or each.rewakes)
                    hooks.append(Hook(event, group.matcher or "", each.command, *details, source, project))
    return hooks
