"""/debug: looking into Workbench itself."""

from __future__ import annotations

from workbench.app.commands.command import Command, CommandUi, Option
from workbench.core.errors import WorkbenchError

TOPICS = (
    Option("logs", "Recent logs"),
    Option("profile", "Performance profile", "of the next three seconds"),
    Option("system", "System and terminal facts"),
    Option("requests", "Raw requests and responses"),
    Option("bundle", "Report bundle", "lists what it holds first"),
    Option("clean", "Clean the cache"),
)


async def debug(app: CommandUi, topic: str) -> None:
    from workbench.app.commands.diagnosis import topics

    names = [option.value for option in TOPICS]
    chosen = topic or await app.choose("Diagnose Workbench", TOPICS)
    if chosen in names:
        await getattr(topics, chosen)(app)
    elif chosen:
        raise WorkbenchError(f"/debug takes one of: {', '.join(names)}.")


COMMANDS = (
    Command(
        "debug",
        "Diagnose Workbench itself",
        debug,
        "[TOPIC]",
        lambda app, typed: [option.value for option in TOPICS if option.value.startswith(typed)],
    ),
)
