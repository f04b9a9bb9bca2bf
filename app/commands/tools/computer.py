"""/computer: lend the agent the desktop until the app closes."""

from __future__ import annotations

from workbench.app.commands.command import Command, CommandUi
from workbench.core.errors import WorkbenchError

WORDS = ("on", "off", "status")


async def computer(app: CommandUi, argument: str) -> None:
    from workbench.tools.computer.control import Control, missing

    word, control = argument.strip().lower() or "status", app.bench.service(Control)
    if word not in WORDS:
        raise WorkbenchError("Use /computer on, off or status.")
    if word != "status":
        await control.switch(word == "on")
    if control.is_on:
        app.say("Computer use is on until you quit. The agent asks before it sees your screen or acts on it.")
    else:
        app.say(f"Computer use is off. {missing(app.bench) or '/computer on lends the agent your desktop.'}")


COMMANDS = (
    Command(
        "computer",
        "Let the agent use the screen, mouse and keyboard",
        computer,
        "on|off|status",
        lambda app, typed: [word for word in WORDS if word.startswith(typed)],
    ),
)
