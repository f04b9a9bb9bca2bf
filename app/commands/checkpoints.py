"""What the conversation changed: /diff, /undo, /redo and /rewind."""

import asyncio

from workbench.app.commands.command import Command, CommandUi, Option
from workbench.app.review import going_back
from workbench.core.checkpoints import retention
from workbench.core.checkpoints.tally import turns_with_dropped_versions
from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import one_line
from workbench.core.workspace.textfile import show_size

PROMPT_CHARACTERS = 60


async def diff(app: CommandUi, argument: str) -> None:
    from workbench.app.review.screen import Review, changes_since

    if argument not in ("", "turn"):
        raise WorkbenchError("Say /diff for the whole conversation, or /diff turn for the last turn.")
    last_turn = await asyncio.to_thread(app.bench.writer.checkpoints.last_turn)
    if last_turn is None:
        app.say("This conversation has changed nothing.")
    else:
        changes = await changes_since(app, last_turn if argument else 0)
        await app.dialog(Review(app, changes, last_turn, whole=not argument))


async def undo(app: CommandUi, name: str) -> None:
    app.session.require_idle()
    await (going_back.restore_version(app, name.strip("\"'")) if name else going_back.undo(app))


async def redo(app: CommandUi, _: str) -> None:
    app.session.require_idle()
    await going_back.redo(app)


async def rewind(app: CommandUi, argument: str) -> None:
    app.session.require_idle()
    prompts = {str(number): each for number, each in enumerate(app.session.conversation.prompts(), 1)}
    if not prompts:
        raise WorkbenchError("There is no prompt to go back to yet.")
    number = argument.strip() or None
    if number is None:
        dropped = await asyncio.to_thread(turns_with_dropped_versions, app.bench.writer.checkpoints)
        used = await asyncio.to_thread(retention.stored_bytes)
        options = []
        for each, prompt in reversed(prompts.items()):
            notes = ["automatic"] if prompt.automatic else []
            if prompt.turn in dropped:
                notes.append("files dropped by the cap")
            options.append(
                Option(each, f"{each}. {one_line(prompt.text, PROMPT_CHARACTERS)}", ", ".join(notes))
            )
        cost = f"checkpoints take {show_size(used)} of {show_size(retention.CAP_BYTES)}"
        if (number := await app.choose(f"Rewind to before which prompt? ({cost})", options)) is None:
            return
    if number not in prompts:
        raise WorkbenchError(f"/rewind takes a prompt's number, from 1 to {len(prompts)}, or nothing.")
    await going_back.rewind(app, prompts[number])


def _changed_files(app: CommandUi, typed: str) -> list[str]:
    names = map(app.bench.roots.show, app.bench.writer.checkpoints.changed_paths() if typed else ())
    return [name for name in names if typed in name]


COMMANDS = (
    Command("diff", "Review what this conversation changed", diff, "[turn]"),
    Command(
        "undo", "Take back the last turn's changes, or pick a file's version", undo, "[FILE]", _changed_files
    ),
    Command("redo", "Take back the last undo or rewind", redo),
    Command("rewind", "Return files and conversation to an earlier prompt", rewind, "[NUMBER]"),
)
