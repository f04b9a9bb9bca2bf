"""A project's own commands: `.workbench/commands/NAME.md` is a prompt that `/NAME` sends."""

from __future__ import annotations

import re
from pathlib import Path

from workbench.app.commands.command import Command, CommandUi
from workbench.core.config.settings import read_config_text
from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import one_line

LARGEST_FILE = 200_000

_FRONT_MATTER = re.compile(r"---\n(.*?)\n---\n", re.DOTALL)


def project_commands(project: Path) -> dict[str, Command]:
    commands = {}
    for path in sorted((project / ".workbench" / "commands").glob("*.md")):
        # A link out of the project could hand any of the user's files to the model.
        if re.fullmatch(r"[\w.:-]+", path.stem) and path.is_file() and path.resolve().is_relative_to(project):
            commands[path.stem] = _command(path)
    return commands


def _command(path: Path) -> Command:
    too_large = path.stat().st_size > LARGEST_FILE
    text = "" if too_large else read_config_text(path)
    front = _FRONT_MATTER.match(text)
    body = text[front.end() if front else 0 :].strip()
    described = re.search(r"(?m)^description:\s*[\"']?(.*?)[\"']?$", front[1]) if front else None

    async def send(app: CommandUi, argument: str) -> None:
        if not body:
            raise WorkbenchError(f"{path} is {'over 200 kB' if too_large else 'empty'}.")
        filled = body.replace("$ARGUMENTS", argument) if "$ARGUMENTS" in body else f"{body}\n\n{argument}"
        await app.send_prompt(filled.strip(), own_words=False)

    summary = one_line(described[1] if described else body.lstrip("# ").partition("\n")[0], 70)
    return Command(path.stem, summary, send, "[ARGUMENTS]")
