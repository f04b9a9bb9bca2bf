"""What was found of the user's set-up, and what in it is not used, for `workbench doctor`."""

from collections.abc import Iterator
from typing import NamedTuple

from workbench.core.bench import Bench
from workbench.core.plaintext import count, one_line
from workbench.core.setup.consent import Consent
from workbench.core.setup.instructions import Instructions
from workbench.core.setup.library import Library
from workbench.core.setup.places import Project, codex_home, opencode_home


class Found(NamedTuple):
    in_use: bool
    subject: str
    detail: str


def survey(bench: Bench) -> list[Found]:
    project = Project(bench.roots.cwd, bench.is_trusted(bench.roots.cwd))
    found = [*_instructions(project), *_library(project), *_consented(bench), *_other_settings(project)]
    return found or [Found(True, "none", "no instructions, skills, commands or hooks were found")]


def _instructions(project: Project) -> Iterator[Found]:
    instructions = Instructions()
    instructions.add_personal()
    instructions.add_project(project)
    yield from (Found(True, "instructions", str(path)) for path in instructions.sections)
    yield from (Found(False, "instructions", problem) for problem in instructions.problems)


def _library(project: Project) -> Iterator[Found]:
    library = Library(project)
    for kind, items in (
        ("skill", library.skills),
        ("command", library.commands),
        ("subagent", library.subagents),
    ):
        if items:
            yield Found(True, f"{kind}s", ", ".join(items))
        for item in items.values():
            if item.unsupported:
                yield Found(False, kind, f"{item.name}: not supported: {', '.join(item.unsupported)}")
    yield from (Found(False, "left out", problem) for problem in library.problems)


def _consented(bench: Bench) -> Iterator[Found]:
    consent = bench.service(Consent)
    consent.read()
    for hook, lack in consent.states():
        yield Found(
            not lack, "hook", f"{hook.when}: {one_line(hook.line, 80)}" + (f" ({lack})" if lack else "")
        )
    off = "" if consent.uses_claude else " (claude_setup is not on)"
    for path, rules in consent.claude.rules.items():
        yield Found(
            not off, "rules", f"{count(len(rules.deny + rules.ask + rules.allow), 'rule')} in {path}{off}"
        )
    if consent.claude.servers:
        yield Found(not off, "MCP servers", ", ".join(consent.claude.servers) + off)
    yield from (Found(False, "left out", each) for each in (*consent.problems, *consent.claude.problems))


def _other_settings(project: Project) -> Iterator[Found]:
    names = ("opencode.json", "opencode.jsonc")
    paths = [folder / name for folder in (opencode_home(), project.root) for name in names]
    for path in (codex_home() / "config.toml", project.root / ".codex/config.toml", *paths):
        if path.is_file():
            yield Found(False, "left out", f"{path}: its models, rules and MCP servers are not read")
