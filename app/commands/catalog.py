"""Every slash command. A new one is an entry in a module's `COMMANDS`, and that module's name here."""

from functools import cache
from importlib import import_module

from workbench.app.commands.command import Command

MODULES = (
    "general",
    "conversations",
    "settings.preferences",
    "settings.permissions",
    "settings.setup",
    "workspace",
    "checkpoints",
    "tools.editor",
    "tools.lsp",
    "tools.probes",
    "tools.recording",
    "diagnosis.debug",
    "tools.browser",
    "tools.computer",
)

# A project's own command of the same name is used instead of these.
YIELDING = frozenset({"login", "init", "copy", "redo", "skills", "hooks", "permissions"})


@cache
def built_in() -> dict[str, Command]:
    modules = (import_module(f"{__package__}.{name}") for name in MODULES)
    return {command.name: command for module in modules for command in module.COMMANDS}
