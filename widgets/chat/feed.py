"""Turning the bus's events, or a saved conversation, into the chat's blocks."""

import asyncio
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, cast

from workbench.core import events
from workbench.core.agent.entries import Entry, Note, Outcome, Prompt, Said, Summary
from workbench.core.bench import Bench
from workbench.core.model.messages import Text, Thinking, ToolUse
from workbench.core.plaintext import count
from workbench.widgets.chat.blocks import (
    Block,
    NoticeBlock,
    PromptBlock,
    QueuedBlock,
    ReplyBlock,
    ThinkingBlock,
)
from workbench.widgets.chat.pane import Chat
from workbench.widgets.chat.tool_card import ShellCard, ToolCard

if TYPE_CHECKING:
    from workbench.core.terminal.pane import Pane

TICK_SECONDS = 0.1
ENDINGS = {
    "interrupted": "Interrupted.",
    "step_limit": "Paused at the step limit. Say “go on” to continue.",
}


def _in_call_order(entries: Sequence[Entry]) -> list[Entry]:
    """Calls that ran side by side are logged as they finish, and were shown as they were made."""
    ordered: list[Entry] = []
    positions: dict[str, int] = {}
    for are_calls, run in groupby(entries, lambda entry: isinstance(entry, Outcome)):
        group = list(run)
        if are_calls:
            # Nested calls have no position, and stay ahead of the calls that hold them.
            group.sort(key=lambda call: positions.get(cast(Outcome, call).started.id, -1))
        for reply in (entry for entry in group if isinstance(entry, Said)):
            positions = {
                part.id: number for number, part in enumerate(reply.content) if isinstance(part, ToolUse)
            }
        ordered += group
    return ordered


def _changes_line(turn: events.TurnFinished, files: int) -> str:
    lines = (
        f" +{turn.lines_added:,} −{turn.lines_removed:,}" if turn.lines_added or turn.lines_removed else ""
    )
    return f"{count(files, 'file')}{lines} · /diff to review, /undo to take back"


class ChatFeed:
    def __init__(self, chat: Chat, bench: Bench) -> None:
        self._chat, self._bench = chat, bench
        self._running: dict[str, ToolCard] = {}
        # The blocks of the reply that is streaming, for the main agent ("") and for each subagent.
        self._streaming: dict[str, list[Block]] = {}
        self._ticking: asyncio.TimerHandle | None = None
        bench.bus.subscribe(events.Event, self._hear)

    def add(self, block: Block, parent: str = "") -> None:
        if holder := self._running.get(parent):
            block.holder = holder
            holder.inner.append(block)
            holder.changed()
        else:
            blocks = self._chat.blocks
            # What is queued stays last.
            blocks.insert(-1 if isinstance(blocks[-1], QueuedBlock) else len(blocks), block)
        self._chat.redraw_soon()

    def _remove(self, block: Block) -> None:
        blocks = block.holder.inner if isinstance(block.holder, ToolCard) else self._chat.blocks
        if block in blocks:
            blocks.remove(block)
        block.changed()

    def _hear(self, event: events.Event) -> None:
        match event:
            case events.TextStreamed(text):
                self._stream(ReplyBlock, text, event.parent)
                return
            case events.ThinkingStreamed(text):
                self._stream(ThinkingBlock, text, event.parent)
                return
            case events.ToolInputStreamed(call, name, piece):
                if call not in self._running:
                    self._streaming.setdefault(event.parent, []).append(self._card(call, name, event.parent))
                self._running[call].stream(piece)
                self._chat.redraw_streamed()
                return
            case events.ReplyFinished(discarded):
                streamed = self._streaming.pop(event.parent, [])
                for block in streamed if discarded else ():
                    self._running = {call: card for call, card in self._running.items() if card is not block}
                    self._remove(block)
            case events.ToolStarted(call, name):
                self._card(call, name, event.parent).start(event)
            case events.ToolProgress(call, views) if call in self._running:
                self._running[call].views = views
                self._running[call].changed()
            case events.ToolFinished(call) if call in self._running:
                self._running.pop(call).finish(event)
            case events.PromptSent(text, automatic):
                self.add(PromptBlock(text, automatic=automatic))
            case events.PromptQueued(waiting):
                if isinstance(self._chat.blocks[-1], QueuedBlock):
                    self._chat.blocks.pop()
                if waiting:
                    self._chat.blocks.append(QueuedBlock(waiting))
            case events.Notice(message) | events.Failed(message):
                self.add(
                    NoticeBlock(message, "error" if type(event) is events.Failed else "info"), event.parent
                )
            case events.TurnFinished(reason):
                self._end_turn(reason)
                if event.changed:
                    self.add(NoticeBlock(_changes_line(event, len(event.changed))))
            case _:
                return
        self._chat.redraw_soon()

    def _end_turn(self, reason: str) -> None:
        for card in self._running.values():
            if card.started is None:
                self._remove(card)
        self._running = {call: card for call, card in self._running.items() if card.started is not None}
        self._streaming.clear()
        if reason in ENDINGS:
            self.add(NoticeBlock(ENDINGS[reason], "warning"))

    def _stream(self, kind: type[ReplyBlock | ThinkingBlock], text: str, parent: str) -> None:
        streaming = self._streaming.setdefault(parent, [])
        block = streaming[-1] if streaming else None
        if not isinstance(block, kind):
            streaming.append(block := kind())
            self.add(block, parent)
        block.text += text
        block.changed()
        self._chat.redraw_streamed()

    def _card(self, call: str, name: str, parent: str, kind: type[ToolCard] = ToolCard) -> ToolCard:
        if call not in self._running:
            self._running[call] = kind(name, self._pane_of)
            self.add(self._running[call], parent)
            self._ticking = self._ticking or asyncio.get_running_loop().call_later(TICK_SECONDS, self._tick)
        return self._running[call]

    def _tick(self) -> None:
        for card in self._running.values():
            card.changed()
        self._chat.redraw_streamed()
        self._ticking = (
            asyncio.get_running_loop().call_later(TICK_SECONDS, self._tick) if self._running else None
        )

    def _pane_of(self, pane_id: str) -> "Pane | None":
        return self._bench.panes.all.get(pane_id)

    def subagent_of(self, call: str) -> str:
        """What the subagent was asked that makes this call, or "" if none does."""
        holder = card.holder if (card := self._running.get(call)) else None
        while isinstance(holder, ToolCard):
            if holder.name == "task":
                return holder.subject
            holder = holder.holder
        return ""

    def show_command(self, event: events.ToolStarted | events.ToolProgress | events.ToolFinished) -> None:
        """Draw the person's own command, which is no tool call and so is not on the bus."""
        if isinstance(event, events.ToolStarted):
            self._card(event.id, event.name, "", ShellCard)
        self._hear(event)

    def restore(self, entries: Sequence[Entry]) -> None:
        blocks: list[Block] = []
        # Nested calls finish, and so are logged, before the call that holds them.
        nested: dict[str, list[Block]] = {}
        for entry in _in_call_order(entries):
            if isinstance(entry, Outcome):
                card = ToolCard(entry.started.name, self._pane_of)
                card.start(entry.started)
                card.inner = nested.pop(entry.started.id, [])
                for inner in card.inner:
                    inner.holder = card
                card.finish(entry.finished)
                (nested.setdefault(entry.started.parent, []) if entry.started.parent else blocks).append(card)
            elif isinstance(entry, Said):
                for part in entry.content:
                    if isinstance(part, Text):
                        blocks.append(ReplyBlock(part.text))
                    elif isinstance(part, Thinking) and part.thinking:
                        blocks.append(ThinkingBlock(part.thinking))
            elif isinstance(entry, Prompt):
                blocks.append(PromptBlock(entry.text, automatic=entry.automatic))
            elif isinstance(entry, Note) and entry.command:
                card = ShellCard("!", self._pane_of)
                card.start(entry.command.started)
                card.finish(entry.command.finished)
                blocks.append(card)
            elif isinstance(entry, Summary):
                blocks.append(NoticeBlock("The model has only a summary of what is above."))
        self._running.clear()
        self._streaming.clear()
        self._chat.replace(blocks)
