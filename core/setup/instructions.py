"""The instruction files that apply to a project, and to the files in it, with what they import."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from workbench.core.config.locations import config_dir
from workbench.core.config.reading import read_config_text
from workbench.core.errors import WorkbenchError
from workbench.core.setup.documents import read_document
from workbench.core.setup.places import Project, claude_home, codex_home, folders_between, opencode_home

INSTRUCTION_CHARACTERS = 40_000
IMPORT_DEPTH = 4
MOST_FILES = 100

_CODE = re.compile(r"(?ms)^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1|\Z)|(`+)[^\n]*?\2")
_IMPORT = re.compile(r"(?<![^\s(])@((?:\\ |[^\s\0])+)")


class Instructions:
    """Collects files as sections for the model, each file once. It reads the disk."""

    def __init__(self) -> None:
        self.sections: dict[Path, str] = {}
        self.problems: list[str] = []

    def add_personal(self) -> None:
        files = [folder / "AGENTS.md" for folder in (config_dir(), codex_home(), opencode_home())]
        for path in (*files, claude_home() / "CLAUDE.md", *_rules(claude_home(), None)):
            self._add(path, None)

    def add_project(self, project: Project) -> None:
        for folder in project.folders:
            self._add_folder(folder, project)

    def add_for(self, project: Project, touched: Path) -> None:
        """Those of the folders between the root and a file, and the rules whose `paths` match it."""
        below = folders_between(project.root, touched if os.path.isdir(touched) else touched.parent)[1:]
        for folder in below:
            self._add_folder(folder, project)
        for path in _rules(claude_home(), touched.relative_to(project.root)):
            self._add(path, None)
        for folder in (*project.folders, *below):
            for path in _rules(folder / ".claude", touched.relative_to(folder)):
                self._add(path, project)

    def _add_folder(self, folder: Path, project: Project) -> None:
        agents, claude = folder / "AGENTS.md", folder / "CLAUDE.md"
        self._add(agents, project)
        # With both, CLAUDE.md is usually a copy. If it imports AGENTS.md, it adds to it.
        if Path(os.path.realpath(agents)) not in self.sections or agents in _imports(claude, _text(claude)):
            self._add(claude, project)
        elif _text(claude) not in ("", _text(agents)):
            self.problems.append(f"{claude} is left out for AGENTS.md. To use both, add @AGENTS.md to it")
        for path in (
            folder / ".claude/CLAUDE.md",
            *_rules(folder / ".claude", None),
            folder / "CLAUDE.local.md",
        ):
            self._add(path, project)

    def _add(self, path: Path, project: Project | None, depth: int = 0) -> None:
        real = Path(os.path.realpath(path))
        if real in self.sections or not os.path.isfile(real):
            return
        if project and not project.may_read(real):
            self.problems.append(f"{path} is outside the project, and is left out until you trust it")
        elif len(self.sections) >= MOST_FILES:
            self.problems.append(f"{path} is left out, as only {MOST_FILES} files of instructions are read")
            if len(self.sections) == MOST_FILES:
                self.sections[real] = f"Instructions past {MOST_FILES} files are left out, from {path} on."
        elif real.stat().st_size > 25 * INSTRUCTION_CHARACTERS:
            self.sections[real] = f"{path} is too large to include here; read the parts you need."
        elif text := _text(real):
            if len(text) > INSTRUCTION_CHARACTERS:
                text = f"{text[:INSTRUCTION_CHARACTERS]}\n[cut; read {path} for the rest]"
            whose = "project's" if project else "user's own"
            self.sections[real] = (
                f"The {whose} instructions, from {path}:\n<instructions>\n{text}\n</instructions>"
            )
            if depth < IMPORT_DEPTH:
                for imported in _imports(real, text):
                    self._add(imported, project, depth + 1)


def _text(path: Path) -> str:
    try:
        return read_config_text(path).strip()
    except (WorkbenchError, OSError):
        return ""


def _imports(path: Path, text: str) -> Iterator[Path]:
    for written in _IMPORT.findall(_CODE.sub("", text)):
        for name in (written, written.rstrip(".,;:!?)")):
            yield Path(os.path.normpath(path.parent / os.path.expanduser(name.replace("\\ ", " "))))


def _rules(folder: Path, touched: Path | None) -> Iterator[Path]:
    """The files of a `rules` folder whose `paths` match a file, or without one, those that have none."""
    if not os.path.isdir(folder / "rules"):
        return
    for path in sorted((folder / "rules").rglob("*.md")):
        try:
            patterns = read_document(path).items("paths")
        except (WorkbenchError, OSError):
            continue
        if _matches(patterns, touched) if touched else not patterns:
            yield path


def _matches(patterns: Sequence[str], touched: Path) -> bool:
    from pathspec import GitIgnoreSpec

    try:
        lines = [line for pattern in patterns for line in _without_braces(pattern)]
        return GitIgnoreSpec.from_lines(lines).match_file(touched)
    except ValueError:
        return False


def _without_braces(pattern: str) -> list[str]:
    """`*.{ts,tsx}` gives `*.ts` and `*.tsx`."""
    patterns = [pattern]
    while len(patterns) < 1000 and (group := re.search(r"\{([^{}]*)\}", patterns[0])):
        patterns = [each.replace(group[0], word, 1) for each in patterns for word in group[1].split(",")]
    return patterns
