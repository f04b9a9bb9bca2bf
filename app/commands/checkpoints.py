"""What the conversation wrote: /diff, /undo and /rewind."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.app.commands.command import Command, CommandUi, Option
from workbench.core.errors import WorkbenchError
from workbench.core.events import PromptReturned
from workbench.core.plaintext import count, one_line

if TYPE_CHECKING:
    from workbench.core.workspace.undo import Reversal

_NAMED = 20
_PROMPT_CHARACTERS = 70
_WHEN_CONTESTED = (
    Option("keep", "Keep them as they are", "and restore the other files"),
    Option("overwrite", "Overwrite them", "a copy of each is kept"),
    Option("cancel", "Cancel", "change nothing"),
)


@dataclass(frozen=True)
class _Outcome:
    restored: list[Path]
    left: list[Path]
    copies: dict[Path, Path]
    commands: list[str]


async def diff(app: CommandUi, _: str) -> None:
    from workbench.core.workspace.changes import summarise
    from workbench.core.workspace.undo import written_so_far

    view = await asyncio.to_thread(written_so_far, app.bench.writer)
    if view.files:
        files = count(len({file.path for file in view.files}), "file")
        app.show(f"This conversation changed {files}, {summarise(view)}", view)
    else:
        app.say("This conversation's file tools have changed nothing.")


async def undo(app: CommandUi, _: str) -> None:
    app.session.require_idle()
    turn = await asyncio.to_thread(app.bench.writer.checkpoints.last_turn)
    if turn is None:
        app.say("There is nothing to undo: no write by a file tool is left in this conversation.")
        _name_commands(app, (await _plan(app, 0)).commands)
    elif outcome := await _take_back(app, await _plan(app, turn)):
        prompt = next((each for each in app.session.conversation.prompts() if each.turn == turn), None)
        _report(app, f"Undid {_quoted(prompt.text) if prompt else 'the last writes'}.", outcome)
        if outcome.restored:
            files = _names(app, outcome.restored)
            app.session.tell(f"The user undid your last writes to {files}. Read them again before you edit.")


async def rewind(app: CommandUi, argument: str) -> None:
    app.session.require_idle()
    prompts = {str(number): each for number, each in enumerate(app.session.conversation.prompts(), 1)}
    if not prompts:
        raise WorkbenchError("There is no prompt to go back to yet.")
    options = [
        Option(
            number,
            f"{number}. {one_line(each.text, _PROMPT_CHARACTERS)}",
            "automatic" if each.automatic else "",
        )
        for number, each in reversed(prompts.items())
    ]
    number = argument.strip() or await app.choose("Rewind to just before which prompt?", options)
    if number is None:
        return
    if number not in prompts:
        raise WorkbenchError(f"/rewind takes a prompt's number, from 1 to {len(prompts)}, or nothing.")
    prompt = prompts[number]
    if outcome := await _take_back(app, await _plan(app, prompt.turn)):
        app.session.rewind(prompt.turn)
        _report(app, f"Rewound to before {_quoted(prompt.text)}.", outcome)
        if outcome.left:
            app.session.tell(f"These files have changed since this point: {_names(app, outcome.left)}.")
        if not prompt.automatic:
            app.bench.bus.publish(PromptReturned(prompt.text))


async def _plan(app: CommandUi, turn: int) -> Reversal:
    from workbench.core.workspace.undo import plan_reversal

    return await asyncio.to_thread(plan_reversal, app.bench.writer, turn)


async def _take_back(app: CommandUi, reversal: Reversal) -> _Outcome | None:
    """None if the person thinks better of it."""
    from workbench.core.workspace.undo import carry_out

    writer, answer = app.bench.writer, None
    contested = [change.path for change in reversal.contested]
    if contested:
        app.show("What overwriting would do", await asyncio.to_thread(writer.preview, reversal.contested))
        question = f"Changed since the agent's write: {_names(app, contested, 3)}"
        if (answer := await app.choose(question, _WHEN_CONTESTED)) in (None, "cancel"):
            app.say("Nothing was changed.")
            return None
    # A probe may have started a turn while a question was open.
    app.session.require_idle()
    overwrite = answer == "overwrite"
    copies = await carry_out(writer, reversal, overwrite=overwrite)
    restored = [change.path for change in reversal.clean] + (contested if overwrite else [])
    return _Outcome(restored, reversal.blocked + ([] if overwrite else contested), copies, reversal.commands)


def _report(app: CommandUi, headline: str, outcome: _Outcome) -> None:
    restored = f"Restored {_names(app, outcome.restored)}." if outcome.restored else "No file was changed."
    app.say(f"{headline} {restored}")
    if outcome.left:
        app.say(f"Changed by something else, and left that way: {_names(app, outcome.left)}.", "warning")
    for path, copy in outcome.copies.items():
        app.say(f"The overwritten {app.bench.roots.show(path)} is kept as {copy}")
    _name_commands(app, outcome.commands)


def _name_commands(app: CommandUi, commands: list[str]) -> None:
    if commands:
        listed = _listed((f"`{command}`" for command in commands), _NAMED)
        app.say(f"These ran meanwhile, and their effects cannot be taken back: {listed}.", "warning")


def _names(app: CommandUi, paths: list[Path], limit: int = _NAMED) -> str:
    return _listed((one_line(app.bench.roots.show(path)) for path in paths), limit)


def _listed(items: Iterable[str], limit: int) -> str:
    names = list(items)
    return ", ".join(names[:limit]) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")


def _quoted(text: str) -> str:
    return f"“{one_line(text, _PROMPT_CHARACTERS)}”"


COMMANDS = (
    Command("diff", "Show what this conversation changed", diff),
    Command("undo", "Take back the last turn's writes", undo),
    Command("rewind", "Return files and conversation to an earlier prompt", rewind, "[NUMBER]"),
)
