"""Our tool calls under the names and fields that a hook written for Claude Code expects."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from workbench.core.errors import WorkbenchError
from workbench.core.tool import Access, Result
from workbench.core.workspace import textfile
from workbench.core.workspace.alignment import differences
from workbench.core.workspace.changes import Change

Json = dict[str, Any]

# For each tool: its names there, and our argument for each of their fields.
_EQUIVALENTS: dict[str, tuple[tuple[str, ...], dict[str, str]]] = {
    "search": (("Grep",), {"pattern": "pattern", "path": "path", "glob": "glob", "-i": "ignore_case"}),
    "find": (("Glob",), {"pattern": "glob", "path": "path"}),
    "task": (("Agent", "Task"), {"prompt": "prompt", "subagent_type": "kind"}),
    "todo": (("TodoWrite",), {"todos": "items"}),
    "ask": (("AskUserQuestion",), {"question": "question"}),
    "plan": (("ExitPlanMode",), {"plan": "plan"}),
}
# The tools whose own arguments a hook can change, when it is shown the call as one of these.
_WRITABLE_FIELDS = {
    ("run", "Bash"): {"command": "command"},
    ("read", "Read"): {"file_path": "path"},
    ("read", "WebFetch"): {"url": "path"},
    ("write", "Write"): {"file_path": "path", "content": "content"},
    ("replace", "Edit"): {"file_path": "path", "old_string": "old", "new_string": "new"},
}
# What these run is no shell line, though it can start any.
RUNS_UNSEEN_CODE = frozenset({"eval"})
EDIT_NAMES = ("Edit", "MultiEdit", "Write")


@dataclass(frozen=True)
class ShownCall:
    """A call as a hook sees it. The first name is its `tool_name`, and a matcher may have any."""

    names: tuple[str, ...]
    input: Json
    # What an `if` condition is matched against.
    access: Access
    # Our argument for each field that a hook may change.
    fields: dict[str, str] = field(default_factory=dict)

    def updated(self, arguments: Json, updated_input: Json) -> Json:
        changed = {name: value for name, value in updated_input.items() if value != self.input.get(name)}
        if stuck := [name for name in changed if name in self.input and name not in self.fields]:
            raise WorkbenchError(
                f"Not run: a hook changed its {', '.join(stuck)}, which this tool cannot take over. "
                f"The hook wants: {updated_input}"
            )
        return arguments | {
            self.fields[name]: value for name, value in changed.items() if name in self.fields
        }

    def response(self, result: Result) -> Json:
        match self.names[0]:
            case "Bash":
                return {"stdout": result.text, "stderr": "", "interrupted": False, "isImage": False}
            case "Edit" | "Write":
                return {"filePath": self.input["file_path"], "success": True}
        return {"content": result.text}


def shown_call(tool: str, arguments: Json, access: Access, cwd: Path) -> ShownCall:
    """All but its writes, which `shown_write` gives one by one."""

    def shown(name: str, **given: Any) -> ShownCall:
        return ShownCall((name, tool), given, access, _WRITABLE_FIELDS.get((tool, name), {}))

    if command := access.command or access.also_runs:
        return shown("Bash", command=command.rstrip("\r\n"))
    if tool == "read" and access.reads:
        return shown("Read", file_path=str(access.reads[0]))
    if tool == "read" and access.host:
        return shown("WebFetch", url=arguments["path"], prompt="")
    if tool == "read" and arguments["path"].startswith("skill://"):
        return shown("Skill", skill=arguments["path"].removeprefix("skill://"))
    names, fields = _EQUIVALENTS.get(tool, ((), {name: name for name in arguments}))
    given = {theirs: arguments[ours] for theirs, ours in fields.items() if ours in arguments}
    if names and isinstance(given.get("path"), str):
        given["path"] = str(cwd / given["path"])
    return ShownCall((*names, tool), given, access, fields)


def shown_write(tool: str, arguments: Json, change: Change, access: Access) -> ShownCall:
    """One file's change as one edit. A removal is an edit that leaves nothing."""
    before, after, path = _text(change.before), _text(change.after), str(change.path)
    if change.before is None or tool == "write":
        names, given = ("Write",), {"file_path": path, "content": after}
    else:
        old, new = _changed_span(before, after)
        if tool == "replace" and before.replace(arguments["old"], arguments["new"], 1) == after:
            old, new = arguments["old"], arguments["new"]
        elif tool == "replace":
            tool = ""
        edit = {"file_path": path, "old_string": old, "new_string": new, "replace_all": False}
        return ShownCall(("Edit", "MultiEdit"), edit, access, _WRITABLE_FIELDS.get((tool, "Edit"), {}))
    return ShownCall(names, given, access, _WRITABLE_FIELDS.get((tool, "Write"), {}))


def _text(data: bytes | None) -> str:
    with contextlib.suppress(textfile.NotText):
        return textfile.decode(data or b"").text
    return ""


def _changed_span(before: str, after: str) -> tuple[str, str]:
    """The lines from the first change to the last, with as many around them as make the old text unique."""
    old, new = textfile.split_lines(before), textfile.split_lines(after)
    if not (found := differences(old, new)):
        return before, after
    margin = 0
    while True:
        start = max(found[0].start - margin, 0)
        old_text = "".join(old[start : found[-1].stop + margin])
        if margin > len(old) or (old_text and before.count(old_text) == 1):
            return old_text, "".join(new[start : found[-1].new_stop + margin])
        margin = max(1, margin * 2)
