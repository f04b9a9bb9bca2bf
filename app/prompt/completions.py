"""What the prompt offers for `/command`, its argument and `@file`."""

import re
from collections.abc import Mapping

from workbench.app.commands.command import Command, CommandUi
from workbench.core.errors import WorkbenchError
from workbench.core.workspace.file_index import FileIndex
from workbench.widgets.prompt.completion_menu import Completion

Commands = Mapping[str, Command]

MOST_OFFERED = 40

_MENTION = re.compile(r'(?<![!-\'*-~])@([^\s"]{0,200})\Z')


def completions(app: CommandUi, commands: Commands, before_cursor: str) -> list[Completion]:
    if mention := _MENTION.search(before_cursor[-300:]):
        return _files(app, mention[1])
    if not before_cursor.startswith("/") or "\n" in before_cursor:
        return []
    name, space, argument = before_cursor[1:].partition(" ")
    return _arguments(app, commands.get(name), argument) if space else _commands(commands, name)


def _files(app: CommandUi, typed: str) -> list[Completion]:
    names = app.bench.service(FileIndex).search(typed, on_more=app.refresh_completions)
    return [
        Completion(
            f'@"{name}" ' if " " in name else f"@{name} ", len(typed) + 1, name, eager=typed not in names
        )
        for name in names
    ]


def _commands(commands: Commands, typed: str) -> list[Completion]:
    found = [command for name, command in commands.items() if typed in name]
    found.sort(key=lambda command: (command.name != typed, not command.name.startswith(typed)))
    return [
        Completion(
            f"/{command.name} ",
            len(typed) + 1,
            f"/{command.name} {command.usage}".rstrip(),
            command.summary,
            sends=command.name == typed or not command.usage or command.usage.endswith("]"),
        )
        for command in found
    ]


def _arguments(app: CommandUi, command: Command | None, typed: str) -> list[Completion]:
    try:
        whole = command.complete(app, typed) if command and command.complete else ()
    except (WorkbenchError, OSError):
        return []
    return [Completion(text, len(typed), text, eager=False) for text in whole[:MOST_OFFERED] if text != typed]
