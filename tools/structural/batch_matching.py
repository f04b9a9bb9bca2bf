"""Reading and matching a batch of files. It imports little, as it starts anew in each worker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from ast_grep_py import SgNode

from workbench.core.errors import WorkbenchError, explain
from workbench.core.plaintext import encodable, one_line
from workbench.core.syntax import trees
from workbench.core.syntax.languages import Language
from workbench.core.workspace import textfile
from workbench.tools.structural.pattern import Pattern, variables

MAX_LISTED = 2000
MATCH_CHARACTERS = 200
CAPTURE_CHARACTERS = 60

T = TypeVar("T")


@dataclass(frozen=True)
class CandidateFile:
    path: Path
    file: textfile.TextFile
    # With LF line ends.
    text: str
    language: Language
    # By their place among the patterns given. One that is not of this language is absent.
    patterns: dict[int, Pattern]


@dataclass(frozen=True)
class Job(Generic[T]):
    visit: Callable[[CandidateFile], T | None]
    patterns: dict[Language, dict[int, Pattern]]
    cwd: str
    max_bytes: int


def match_batch(job: Job[T], files: Sequence[tuple[str, Language]]) -> tuple[list[T], list[str]]:
    """What `visit` found, and why some files were not read."""
    found, unread = [], []
    for path, language in files:
        name = path.removeprefix(f"{job.cwd}/")
        try:
            file = textfile.load(Path(path), name, job.max_bytes)
        except (WorkbenchError, OSError) as error:
            unread.append(f"{name} is binary." if isinstance(error, textfile.NotText) else explain(error))
            continue
        text = textfile.with_lf(file.text) if "\r" in file.text else file.text
        patterns = {index: each for index, each in job.patterns[language].items() if each.could_match(text)}
        if patterns and (outcome := job.visit(CandidateFile(Path(path), file, text, language, patterns))):
            found.append(outcome)
    return found, unread


@dataclass(frozen=True)
class Matches:
    name: str
    total: int
    # The line, the code and the captures of the first `MAX_LISTED`.
    rows: list[tuple[int, str, str]]


def matches_in(source: CandidateFile) -> Matches | None:
    pattern = source.patterns[0]
    names, nodes = variables(pattern.text), pattern.matches(trees.parse(source.text, source.language))
    rows = [
        (node.range().start.line + 1, one_line(node.text(), MATCH_CHARACTERS), _captures(node, names))
        for node in nodes[:MAX_LISTED]
    ]
    return Matches(encodable(source.file.name), len(nodes), rows) if nodes else None


def _captures(node: SgNode, names: dict[str, str]) -> str:
    shown = [
        f"{spelling}={one_line(found.text(), CAPTURE_CHARACTERS)}"
        for name, spelling in names.items()
        if (found := node.get_match(name))
    ]
    return f"  [{', '.join(shown)}]" if shown else ""
