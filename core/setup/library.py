"""Skills, commands and custom subagents: Markdown files that are used by name."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.core.config.locations import config_dir
from workbench.core.errors import WorkbenchError, explain
from workbench.core.plaintext import one_line
from workbench.core.setup.documents import Document, read_document
from workbench.core.setup.places import Project, claude_home, codex_home, opencode_home

if TYPE_CHECKING:
    from workbench.core.bench import Bench

DESCRIPTION_CHARACTERS = 1024
LISTING_CHARACTERS = 16_000

_PROJECT_FOLDERS = (".workbench", ".agents", ".claude", ".opencode")
_NAME = re.compile(r"[\w.:-]+")
_ARGUMENT = re.compile(r"\$ARGUMENTS\[(\d+)\]|\$(\d)\b(?![.,]\d)|\$ARGUMENTS")
_IGNORED_FIELDS = ("allowed-tools", "hooks", "context", "permissionMode", "mcpServers", "memory", "isolation")


@dataclass(frozen=True)
class Item:
    name: str
    document: Document
    # From the user's own folders, not a project's.
    personal: bool

    @property
    def is_project_command(self) -> bool:
        return not self.personal and self.document.path.name != "SKILL.md"

    @property
    def description(self) -> str:
        first_line = self.document.body.lstrip("# ").partition("\n")[0]
        given = f"{self.document.text('description')} {self.document.text('when_to_use')}".strip()
        return one_line(given or first_line, DESCRIPTION_CHARACTERS)

    @property
    def unsupported(self) -> list[str]:
        found = [f"`{name}`" for name in _IGNORED_FIELDS if name in self.document.fields]
        if re.search(r"(?<!\S)!`[^`\n]+`|```!", self.document.body):
            found.append("running !`commands` beforehand (the agent is shown them instead)")
        return found

    @property
    def text(self) -> str:
        document = self.document
        if document.path.name != "SKILL.md":
            return document.body
        folder = str(document.path.parent)
        where = f"[The skill {self.name}. Its files are in {folder}; read one as skill://{self.name}/FILE.]"
        return f"{where}\n\n{document.body.replace('${CLAUDE_SKILL_DIR}', folder)}"

    def prompt(self, arguments: str) -> str:
        """What `/name arguments` sends."""
        if not self.document.body:
            raise WorkbenchError(f"{self.document.path} is empty.")
        if self.document.path.parent.match(".workbench/commands"):
            # In these, `$1` has always been plain text.
            filled, places = self.text.replace("$ARGUMENTS", arguments), self.text.count("$ARGUMENTS")
        else:
            filled, places = _filled(self.text, arguments)
        return (filled if places else f"{self.text}\n\n{arguments}").strip()


def _filled(text: str, arguments: str) -> tuple[str, int]:
    try:
        words = shlex.split(arguments)
    except ValueError:
        words = arguments.split()
    # Claude Code counts from $0 today. Older files, and opencode's, count from $1.
    first = 0 if "$0" in text else 1
    used = 0

    def value(place: re.Match[str]) -> str:
        nonlocal used
        index = int(place[1]) if place[1] else int(place[2]) - first if place[2] else None
        if index is not None and index >= len(words):
            return place[0]
        used += 1
        return arguments if index is None else words[index]

    return _ARGUMENT.sub(value, text), used


class Library:
    """What is on disk now. Of two with one name, the nearer folder's wins, and the user's comes last."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.problems: list[str] = []

    @classmethod
    def of(cls, bench: "Bench") -> "Library":
        return cls(Project(bench.roots.cwd, bench.is_trusted(bench.roots.cwd)))

    @cached_property
    def skills(self) -> dict[str, Item]:
        return self._collect("skills", "*/SKILL.md")

    @cached_property
    def commands(self) -> dict[str, Item]:
        return self._collect("commands", "**/*.md")

    @cached_property
    def subagents(self) -> dict[str, Item]:
        return {
            name: item
            for name, item in self._collect("agents", "**/*.md").items()
            if item.document.text("description")
        }

    @cached_property
    def invocable(self) -> dict[str, Item]:
        """What `/NAME` can send."""
        skills = {
            name: each
            for name, each in self.skills.items()
            if each.document.is_set("user-invocable", default=True)
        }
        own = {name: command for name, command in self.commands.items() if not command.personal}
        return self.commands | skills | own

    def expanded(self, prompt: str) -> Item | None:
        """The command or skill that a prompt calls with `/NAME`, if any."""
        return self.invocable.get(prompt.split(maxsplit=1)[0][1:]) if prompt.startswith("/") else None

    def skill_text(self, reference: str) -> str:
        """For `skill://NAME` and `skill://NAME/FILE`."""
        name, _, file = reference.partition("/")
        if name not in self.skills:
            causes = [each for each in self.problems if f"/{name}/SKILL.md" in each]
            others = f"The skills are: {', '.join(self.skills) or 'none'}."
            raise WorkbenchError(" ".join([f"There is no skill {name!r}.", *causes, others]))
        if not file:
            return self.skills[name].text
        from workbench.core.workspace import textfile

        folder = self.skills[name].document.path.parent.resolve()
        path = Path(os.path.realpath(folder / file))
        if not path.is_relative_to(folder) or not (
            self.skills[name].personal or self._project.may_read(path)
        ):
            raise WorkbenchError(f"{file} is outside the skill's folder.")
        return textfile.load(path, f"skill://{reference}").text

    def sections(self, *, with_subagents: bool) -> list[str]:
        """What the model is told beforehand: names and descriptions only."""
        offered = [
            each for each in self.skills.values() if not each.document.is_set("disable-model-invocation")
        ]
        sections = [
            _listing("# Skills\nWhen one fits the task, first `read` skill://NAME and follow it.", offered)
        ]
        if with_subagents:
            sections.append(
                _listing("# Subagents\nMore values for the `kind` of `task`:", [*self.subagents.values()])
            )
        return [section for section in sections if section]

    def _folders(self, kind: str) -> Iterator[tuple[Path, bool]]:
        """Each folder that may hold this kind, and whether it is the user's own."""
        personal = (config_dir(), Path.home() / ".agents", claude_home(), codex_home(), opencode_home())
        in_project = (
            folder / name for folder in reversed(self._project.folders) for name in _PROJECT_FOLDERS
        )
        for base in (*(each for each in in_project if each not in personal), *personal):
            yield base / kind, base in personal
            if base.name.endswith("opencode"):
                yield base / kind.removesuffix("s"), base in personal
        if kind == "commands":
            yield codex_home() / "prompts", True

    def _collect(self, kind: str, pattern: str) -> dict[str, Item]:
        found: dict[str, Item] = {}
        for folder, personal in self._folders(kind):
            if not os.path.isdir(folder):
                continue
            for path in sorted(folder.glob(pattern)):
                try:
                    if not (personal or self._project.may_read(path)):
                        raise WorkbenchError(f"{path} leads out of the project, which is not trusted.")
                    document = read_document(path)
                except (WorkbenchError, OSError) as error:
                    self.problems.append(explain(error))
                    continue
                by_path = ":".join(path.relative_to(folder).with_suffix("").parts).removesuffix(":SKILL")
                names = [by_path] if kind == "commands" else [document.text("name"), by_path]
                if name := next(filter(_NAME.fullmatch, names), ""):
                    found.setdefault(name, Item(name, document, personal))
        return found


def _listing(heading: str, items: list[Item]) -> str:
    if not items:
        return ""
    room = max(LISTING_CHARACTERS // len(items), 80)
    return "\n".join([heading, *(f"- {item.name}: {one_line(item.description, room)}" for item in items)])
