"""/new, /resume, /compact, /cost, /copy and /export."""

from __future__ import annotations

import asyncio
import time
from pathlib import Path

from workbench.app.commands.command import Command, CommandUi, Option
from workbench.core.agent.conversation import Conversation
from workbench.core.agent.entries import Said
from workbench.core.agent.logfile import find_log, saved_conversations
from workbench.core.agent.transcript import as_markdown
from workbench.core.errors import WorkbenchError
from workbench.core.events import Spent, Usage
from workbench.core.model.messages import text_of
from workbench.core.model.prices import dollars
from workbench.core.plaintext import count
from workbench.core.system.atomic import replace_file
from workbench.core.views import TableView, TextView


async def new(app: CommandUi, argument: str) -> None:
    app.session.require_idle()
    app.session.switch_to(Conversation.new(app.bench.roots.cwd, app.bench.bus))


def _age(modified: float) -> str:
    minutes = int(time.time() - modified) // 60
    for unit, size in (("day", 1440), ("hour", 60), ("minute", 1)):
        if minutes >= size:
            return f"{count(minutes // size, unit)} ago"
    return "just now"


async def resume(app: CommandUi, wanted: str) -> None:
    session, here = app.session, str(app.bench.roots.cwd)
    session.require_idle()
    if not wanted:
        saved = [
            each
            for each in await asyncio.to_thread(saved_conversations)
            if each.id != session.conversation.id
        ]
        if not saved:
            raise WorkbenchError("There is no other conversation yet.")
        options = [
            Option(
                each.id,
                each.title,
                f"{_age(each.modified)} · {Path(''.join(each.folders[-1:])).name} · {each.id}",
            )
            for each in sorted(saved, key=lambda each: here not in each.folders)
        ]
        wanted = await app.choose("Resume a conversation", options) or ""
    if wanted and find_log(wanted).stem != session.conversation.id:
        session.require_idle()
        session.switch_to(Conversation.resume(wanted, app.bench.bus))


async def compact(app: CommandUi, focus: str) -> None:
    app.session.compact(focus)


def _cost_row(label: str, charges: list[Spent]) -> tuple[str, ...]:
    used = sum((charge.usage for charge in charges), Usage())
    costs = [charge.cost_usd for charge in charges]
    cached = f"{used.cache_read_input_tokens / max(1, used.prompt_tokens):.0%}"
    cost = "unknown" if None in costs else dollars(sum(filter(None, costs)))
    return label, f"{len(charges):,}", f"{used.prompt_tokens:,}", cached, f"{used.output_tokens:,}", cost


async def cost(app: CommandUi, argument: str) -> None:
    charges, now = app.session.conversation.charges, app.session.usage()
    groups: dict[str, list[Spent]] = {}
    for charge in charges:
        groups.setdefault(f"{charge.purpose}: {charge.model}", []).append(charge)
    if len(groups) != 1:
        groups["total"] = charges
    rows = tuple(_cost_row(*group) for group in groups.items())
    limit = app.bench.settings.spending_limit
    facts = (
        f"Context: {now.context_tokens:,} of {now.context_limit:,} tokens "
        f"({now.context_tokens / now.context_limit:.0%}). "
        f"Spending limit: {dollars(limit) if limit else 'none'}."
    )
    app.show("Cost", TableView(("", "Requests", "In", "Cached", "Out", "Cost"), rows), TextView(facts))


async def export(app: CommandUi, name: str) -> None:
    conversation, roots = app.session.conversation, app.bench.roots
    if not conversation.entries:
        raise WorkbenchError("There is nothing to export yet.")
    path = roots.resolve(name.strip("\"'"))
    if path.is_dir():
        path /= f"conversation-{conversation.id}.md"
    if not path.parent.is_dir():
        raise WorkbenchError(f"The folder {path.parent} does not exist.")
    if not path.exists() or await app.confirm(f"Replace {roots.show(path)}?"):
        replace_file(path, as_markdown(conversation.entries).encode(errors="replace"))
        app.say(f"Exported to {roots.show(path)}.")


async def copy(app: CommandUi, argument: str) -> None:
    replies = (
        text_of(each.content) for each in reversed(app.session.conversation.entries) if isinstance(each, Said)
    )
    if not (text := next(filter(None, replies), "")):
        raise WorkbenchError("There is no reply to copy yet.")
    app.copy_to_clipboard(text)
    app.say(f"Copied the last reply ({count(len(text.splitlines()), 'line')}).")


COMMANDS = (
    Command("new", "Start a new conversation", new),
    Command("resume", "Go back to an earlier conversation", resume, "[ID]"),
    Command("compact", "Summarise the conversation to make room", compact, "[FOCUS]"),
    Command("cost", "Tokens, cache hits, context and dollars", cost),
    Command("copy", "Copy the last reply", copy),
    Command("export", "Write the conversation as Markdown", export, "[FILE]"),
)
