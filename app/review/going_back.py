"""Undo, rewind and redo as the person meets them: a preview, the write, and a word to them and the model."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

import msgspec

from workbench.app.interface import Option, Ui
from workbench.app.review.preview import Preview
from workbench.core.agent.entries import Entry, Prompt
from workbench.core.checkpoints.entries import Redone, Reverted
from workbench.core.checkpoints.reversal import Item, Reversal, plan_undo
from workbench.core.checkpoints.versions import plan_restoring, versions_of
from workbench.core.errors import WorkbenchError
from workbench.core.events import PromptReturned
from workbench.core.logs import redact
from workbench.core.plaintext import count, listed, one_line

PROMPT_CHARACTERS = 50


def quoted_prompt(ui: Ui, turn: int, width: int = PROMPT_CHARACTERS) -> str:
    texts = [each.text for each in ui.session.conversation.prompts() if each.turn == turn]
    return f"“{one_line(texts[0], width)}”" if texts else "an earlier turn"


async def undo(ui: Ui) -> None:
    history = await asyncio.to_thread(ui.bench.writer.checkpoints.history)
    if (turn := history.last_turn()) is None:
        ui.say("There is nothing to undo: no change is left in this conversation.")
        reversal = Reversal(ui.bench.writer.checkpoints.store, ui.bench.roots)
        reversal.commands = history.commands(0)
        _name_commands(ui, reversal)
        return
    reversal, title = await _plan(ui, turn), quoted_prompt(ui, turn)
    if later := sum(each.turn > turn for each in ui.session.conversation.prompts()):
        reversal.warnings.append(f"That was {count(later, 'prompt')} ago. No change of a later one is left.")
    if not reversal.items:
        reversal.warnings.append(
            "Its files are already as they were before it. If its changes are only stashed, bring them back "
            "first: after this, /undo goes on to the turn before."
        )
    if await _agreed(ui, f"Undo {title}?", reversal):
        staged = await asyncio.to_thread(reversal.still_staged)
        await ui.bench.writer.take_back(reversal, reversal.chosen, Reverted(title, turn, files=()))
        _report(ui, f"Undid {title}.", reversal, "/redo brings it back.")
        _warn_of_staged(ui, staged)
        _tell_model(ui, "The user undid your changes to", reversal.chosen)


async def rewind(ui: Ui, prompt: Prompt) -> None:
    reversal, title = await _plan(ui, prompt.turn), quoted_prompt(ui, prompt.turn)
    if not await _agreed(ui, f"Rewind to before {title}?", reversal):
        return
    entries = ui.session.conversation.entries
    dropped = redact(msgspec.json.encode(entries[entries.index(prompt) :]).decode()).encode()
    saved = await asyncio.to_thread(ui.bench.writer.checkpoints.store.keep, dropped)
    entry = Reverted(title, prompt.turn, saved.stem, files=())
    staged = await asyncio.to_thread(reversal.still_staged)
    await ui.bench.writer.take_back(reversal, reversal.chosen, entry)
    ui.session.rewind(prompt.turn)
    _report(ui, f"Rewound to before {title}.", reversal, "/redo brings it back.")
    _warn_of_staged(ui, staged)
    if kept := [item for item in reversal.items if not item.chosen]:
        ui.session.tell(f"These files have changed since this point: {_names(ui, kept)}.")
    if not prompt.automatic:
        ui.bench.bus.publish(PromptReturned(prompt.text))


async def _plan_redo(ui: Ui) -> tuple[Reverted, Reversal]:
    checkpoints = ui.bench.writer.checkpoints
    if not (redoable := (await asyncio.to_thread(checkpoints.history)).redoable):
        raise WorkbenchError("There is nothing to redo.")
    entry = redoable[-1][0]
    return entry, await asyncio.to_thread(Reversal, checkpoints.store, ui.bench.roots, [entry])


async def redo(ui: Ui) -> None:
    entry, reversal = await _plan_redo(ui)
    store, dropped = ui.bench.writer.checkpoints.store, b""
    if entry.dropped and any(each.turn >= (entry.turn or 0) for each in ui.session.conversation.prompts()):
        reversal.warnings.append(
            "The conversation has gone on since the rewind, so only the files come back."
        )
    elif entry.dropped:
        dropped = await asyncio.to_thread(store.load, entry.dropped, "the conversation")
    if await _agreed(ui, f"Bring back {entry.title}?", reversal):
        await ui.bench.writer.take_back(reversal, reversal.chosen, Redone(files=()))
        if dropped:
            ui.session.reinstate(msgspec.json.decode(dropped, type=list[Entry]))
        _report(ui, f"Brought back {entry.title}.", reversal)
        _tell_model(ui, "The user brought back the changes to", reversal.chosen)


async def take_back_part(ui: Ui, reversal: Reversal, items: list[Item], title: str) -> None:
    """Take back one file, one move or one hunk, as a step for /redo."""
    ui.session.require_idle()
    await ui.bench.writer.take_back(reversal, items, Reverted(title, files=()))
    ui.session.tell(f"The user took back {title}. Read the file again before you edit it.")


async def redo_part(ui: Ui) -> str:
    """Take back the last `take_back_part` without a preview. Returns its title."""
    ui.session.require_idle()
    entry, reversal = await _plan_redo(ui)
    if reversal.chosen != reversal.items:
        raise WorkbenchError("The file has changed since. Use /redo, which shows what would happen.")
    await ui.bench.writer.take_back(reversal, reversal.items, Redone(files=()))
    _tell_model(ui, "The user brought back the changes to", reversal.items)
    return entry.title


async def restore_version(ui: Ui, name: str) -> None:
    """Any stored version of one file, whichever step replaced it."""
    checkpoints, roots = ui.bench.writer.checkpoints, ui.bench.roots
    path = roots.resolve(name)
    shown = one_line(roots.show(path))
    found = await asyncio.to_thread(versions_of, checkpoints, path, lambda turn: quoted_prompt(ui, turn, 30))
    if not found:
        raise WorkbenchError(f"This conversation has stored no version of {shown}.")
    options = [Option(str(number), each.label, each.command) for number, each in enumerate(found)]
    if (number := await ui.choose(f"Which version of {shown}? Newest first", options)) is None:
        return
    reversal = await asyncio.to_thread(plan_restoring, checkpoints, roots, path, found[int(number)].state)
    if await _agreed(ui, f"Put back that version of {shown}?", reversal) and reversal.chosen:
        await ui.bench.writer.take_back(reversal, reversal.chosen, Reverted(f"the newer {shown}", files=()))
        _report(ui, "", reversal, "/redo brings the newer one back.")
        _tell_model(ui, "The user put back another version of", reversal.chosen)


async def _plan(ui: Ui, turn: int) -> Reversal:
    reversal = await asyncio.to_thread(plan_undo, ui.bench.writer.checkpoints, ui.bench.roots, turn)
    reversal.warnings += _caveats(reversal)
    return reversal


def _caveats(reversal: Reversal) -> list[str]:
    by_caveat: dict[str, list[str]] = {}
    for ran in reversal.commands:
        if ran.caveat:
            by_caveat.setdefault(ran.caveat, []).append(f"`{one_line(ran.command, 60)}`")
    return [f"{listed(dict.fromkeys(commands), 3)}: {caveat}." for caveat, commands in by_caveat.items()]


async def _agreed(ui: Ui, question: str, reversal: Reversal) -> bool:
    if not await ui.dialog(Preview(question, reversal, ui.bench.roots)):
        ui.say("Nothing was changed.")
        return False
    # A probe may have started a turn while the preview was open.
    ui.session.require_idle()
    return True


def _report(ui: Ui, headline: str, reversal: Reversal, ending: str = "") -> None:
    sentences = []
    for action in ("restored", "deleted"):
        if items := [item for item in reversal.items if item.action == action]:
            sentences.append(f"{action.capitalize()} {_names(ui, items, 5)}.")
    ui.say(" ".join([headline, *(sentences or ["No file was changed."]), ending]).strip())
    kept: dict[str, list[Item]] = {}
    for item in reversal.items:
        if not item.chosen:
            kept.setdefault(item.obstacle or item.doubt or "you chose so", []).append(item)
    for why, items in kept.items():
        ui.say(f"Kept {_names(ui, items, 5)}: {why}.", "warning")
    _name_commands(ui, reversal)


def _warn_of_staged(ui: Ui, paths: Sequence[Path]) -> None:
    if paths:
        names = listed((one_line(ui.bench.roots.show(path)) for path in paths), 5)
        ui.say(
            f"What was taken back is still staged, and would be committed: {names}. "
            "`git restore --staged` unstages it.",
            "warning",
        )


def _name_commands(ui: Ui, reversal: Reversal) -> None:
    for caveat in _caveats(reversal):
        ui.say(caveat, "warning")
    if commands := dict.fromkeys(
        f"`{one_line(ran.command, 60)}`" for ran in reversal.commands if not ran.caveat
    ):
        ui.say(f"Not covered: what {listed(commands, 5)} did to ignored files, to git or outside the roots.")


def _tell_model(ui: Ui, opening: str, items: Sequence[Item]) -> None:
    if items:
        ui.session.tell(f"{opening} {_names(ui, items)}. Read them again before you edit.")


def _names(ui: Ui, items: Sequence[Item], limit: int = 20) -> str:
    return listed((one_line(ui.bench.roots.show(item.path)) for item in items), limit)
