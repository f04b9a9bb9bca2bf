"""The commands and skills of the user and the project: `/NAME` sends a Markdown file as a prompt."""

from workbench.app.commands.catalog import YIELDING, built_in
from workbench.app.commands.command import Command, CommandUi
from workbench.core.bench import Bench
from workbench.core.plaintext import one_line
from workbench.core.setup.library import Item, Library


def every_command(bench: Bench) -> dict[str, Command]:
    commands = dict(built_in())
    for name, item in Library.of(bench).invocable.items():
        if name not in commands or (name in YIELDING and item.is_project_command):
            commands[name] = _command(item)
    return commands


def _command(item: Item) -> Command:
    async def send(app: CommandUi, argument: str) -> None:
        await app.send_prompt(item.prompt(argument), own_words=False)

    return Command(item.name, one_line(item.description, 70), send, "[ARGUMENTS]")
