"""Our events, views and log entries in the protocol's terms."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from acp import schema

from workbench.core import events, views
from workbench.core.agent.entries import Entry, Outcome, Prompt, Said
from workbench.core.agent.transcript import fenced
from workbench.core.errors import WorkbenchError
from workbench.core.model.messages import Text, Thinking
from workbench.core.plaintext import encodable, one_line, printable
from workbench.core.reading.target import FileTarget, locate
from workbench.core.setup.library import Item
from workbench.core.workspace.roots import Roots

MOST_LOCATIONS = 50

_KINDS: dict[str, Any] = {
    **dict.fromkeys(("read", "debug_read", "debug_diff", "recording"), "read"),
    **dict.fromkeys(("search", "find", "ast_grep", "lsp"), "search"),
    **dict.fromkeys(("edit", "replace", "write", "ast_edit", "debug_probe", "debug_strip"), "edit"),
    **dict.fromkeys(("run", "terminal", "eval", "debug"), "execute"),
    **dict.fromkeys(("task", "todo"), "think"),
    "browser": "fetch",
    "plan": "switch_mode",
}
_OPTION_KINDS: dict[str, Any] = {"a": "allow_always", "p": "allow_always", "n": "reject_once"}
_TODO_STATES: dict[str, Any] = {"doing": "in_progress", "done": "completed"}


def _text(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=text)


def _fenced(text: str, language: str = "") -> str:
    """Editors draw text as Markdown, and a program's output is not that."""
    return fenced(printable(text), language)


def notice(message: str) -> schema.AgentMessageChunk:
    escaped = re.sub(r"[\\`*_\[\]<>&#~|]", r"\\\g<0>", one_line(message, 2000))
    return schema.AgentMessageChunk(content=_text(f"\n\n> {escaped}\n\n"))


def commands(items: Mapping[str, Item]) -> schema.AvailableCommandsUpdate:
    described = {name: item.description for name, item in items.items()}
    described["compact"] = "Summarise the conversation to make room"
    hint = schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint="arguments, if any"))
    listed = [
        schema.AvailableCommand(name=name, description=text, input=hint) for name, text in described.items()
    ]
    return schema.AvailableCommandsUpdate(available_commands=listed)


def title(started: events.ToolStarted) -> str:
    return f"{started.name} {started.subject}".strip()


def of_event(event: events.Event, roots: Roots) -> Iterator[Any]:
    match event:
        case events.TextStreamed(text, parent=""):
            yield schema.AgentMessageChunk(content=_text(text))
        case events.ThinkingStreamed(text, parent=""):
            yield schema.AgentThoughtChunk(content=_text(text))
        case events.ReplyFinished(discarded=True, parent=""):
            yield notice("That reply broke off, and does not count.")
        case events.Notice(message) | events.Failed(message):
            yield notice(message)
        case events.Retrying(reason, seconds):
            yield notice(f"{reason}. Retrying in {seconds:g} s.")
        case events.UsageChanged(_, cost, used, size):
            priced = None if cost is None else schema.Cost(amount=cost, currency="USD")
            yield schema.UsageUpdate(used=used, size=size, cost=priced)
        case events.ToolStarted():
            yield schema.ToolCallStart(
                tool_call_id=event.id,
                title=title(event),
                kind=_KINDS.get(event.name, "other"),
                status="in_progress",
                locations=_named_place(event.input, roots),
                raw_input=event.input,
            )
        case events.ToolFinished():
            yield from _finished(event, roots)


def _finished(event: events.ToolFinished, roots: Roots) -> Iterator[Any]:
    rich = [
        view
        for view in event.views
        if isinstance(view, views.DiffView | views.ImageView | views.MarkdownView)
    ]
    yield schema.ToolCallProgress(
        tool_call_id=event.id,
        status="failed" if event.is_error or event.failed else "completed",
        content=_content(rich or [views.TextView(event.output)], roots),
        locations=_places(event.views, roots) or None,
        raw_output=event.output,
    )
    for view in event.views:
        if isinstance(view, views.TodoView):
            entries = [
                schema.PlanEntry(
                    content=item.text, priority="medium", status=_TODO_STATES.get(item.status, "pending")
                )
                for item in view.items
            ]
            yield schema.AgentPlanUpdate(entries=entries)


def history(entries: Sequence[Entry], roots: Roots) -> Iterator[Any]:
    for entry in entries:
        if isinstance(entry, Prompt):
            yield schema.UserMessageChunk(content=_text(entry.text))
        elif isinstance(entry, Said):
            for block in entry.content:
                if isinstance(block, Text):
                    yield schema.AgentMessageChunk(content=_text(block.text))
                elif isinstance(block, Thinking) and block.thinking:
                    yield schema.AgentThoughtChunk(content=_text(block.thinking))
        elif isinstance(entry, Outcome):
            yield from of_event(entry.started, roots)
            yield from of_event(entry.finished, roots)


def question(call_id: str, asked: events.Asked, roots: Roots) -> schema.ToolCallUpdate:
    return schema.ToolCallUpdate(
        tool_call_id=call_id,
        title=asked.title,
        status="pending",
        content=_content(asked.views, roots),
        locations=_places(asked.views, roots) or None,
    )


def options(asked: events.Asked) -> list[schema.PermissionOption]:
    """Without those that need typing, which the protocol has no field for."""
    return [
        schema.PermissionOption(
            option_id=each.key, name=each.label, kind=_OPTION_KINDS.get(each.key, "allow_once")
        )
        for each in asked.choices
        if not each.draft
    ]


def _content(shown: Sequence[views.View], roots: Roots) -> list[Any]:
    content: list[Any] = []
    for view in shown:
        if isinstance(view, views.DiffView):
            content += (part for file in view.files for part in _diffs(file, roots))
        elif block := _block(view):
            content.append(schema.ContentToolCallContent(content=block))
    return content


def _block(view: views.View) -> schema.TextContentBlock | schema.ImageContentBlock | None:
    match view:
        case views.ImageView(media_type, data):
            return schema.ImageContentBlock(mime_type=media_type, data=data)
        case views.MarkdownView(text):
            return _text(text)
        case views.TextView(text) | views.TerminalView(_, text):
            return _text(_fenced(text))
        case views.CodeView(code, _, language):
            return _text(_fenced(code, language))
        case views.TableView(columns, rows):
            return _text(_fenced("\n".join(map("\t".join, (columns, *rows)))))
        case views.LocationsView(locations):
            return _text(_fenced("\n".join(f"{each.path}:{each.line} {each.text}" for each in locations)))
    return None


def _hunks(file: views.FileDiff) -> Iterator[tuple[int, list[str]]]:
    """Each hunk's first changed line in the new file, and its lines."""
    for start, body in re.findall(r"(?ms)^@@ -\S+ \+(\d+)\S* @@\n(.*?)(?=\n@@ |\Z)", file.hunks):
        lines = body.split("\n")
        yield int(start) + next((at for at, line in enumerate(lines) if line[:1] != " "), 0), lines


def _diffs(file: views.FileDiff, roots: Roots) -> Iterator[Any]:
    for _, lines in _hunks(file):
        old, new = ("".join(f"{line[1:]}\n" for line in lines if line[:1] != sign) for sign in "+-")
        path = encodable(str(roots.cwd / file.path))
        yield schema.FileEditToolCallContent(
            path=path, old_text=None if "new file" in file.note else old, new_text=new
        )
    if file.note and (file.note != "new file" or not file.hunks):
        yield schema.ContentToolCallContent(content=_text(_fenced(f"{file.path}: {file.note}")))


def _places(shown: Sequence[views.View], roots: Roots) -> list[schema.ToolCallLocation]:
    places: list[tuple[str, int]] = []
    for view in shown:
        if isinstance(view, views.DiffView):
            places += ((file.path, line) for file in view.files for line, _ in _hunks(file))
        elif isinstance(view, views.LocationsView):
            places += ((each.path, each.line) for each in view.locations)
    return [
        schema.ToolCallLocation(path=encodable(str(roots.cwd / path)), line=line or None)
        for path, line in places[:MOST_LOCATIONS]
    ]


def _named_place(arguments: dict[str, Any], roots: Roots) -> list[schema.ToolCallLocation] | None:
    given = arguments.get("path")
    try:
        target = locate(given, roots) if given and isinstance(given, str) else None
    except WorkbenchError:
        return None
    if not isinstance(target, FileTarget) or os.path.isdir(target.path):
        return None
    line = re.match(r":?(\d{1,9})", target.suffix or str(arguments.get("line")))
    return [schema.ToolCallLocation(path=encodable(str(target.path)), line=int(line[1]) if line else None)]
