"""`/record`."""

from workbench.app.commands.command import Command, CommandUi
from workbench.core.errors import WorkbenchError


async def record(app: CommandUi, argument: str) -> None:
    from workbench.app.recording.opening import open_recording, record_command
    from workbench.core.watch.runs import Watches

    recordings, command = app.bench.service(Watches).recordings, argument.strip()
    if command and command not in recordings:
        app.attempt(record_command(app, command, app.bench.roots.cwd))
    elif recordings:
        app.attempt(open_recording(app, command or None))
    else:
        raise WorkbenchError(
            "Nothing has been recorded yet. Try /record pytest, or R on a failure in the panel."
        )


COMMANDS = (
    Command(
        "record", "Record a command and step through it, or open the last recording", record, "[COMMAND]"
    ),
)
