"""Recorded edits, one file's on each line of JSON, and replaying them as questions with known answers."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from workbench.core.errors import WorkbenchError
from workbench.core.next_edit.history import KEPT_STEPS, Step
from workbench.core.next_edit.text import Snapshot, edit_between
from workbench.core.workspace import textfile

BUNDLED = Path(__file__).with_name("recorded.jsonl")


class Case(NamedTuple):
    snapshot: Snapshot
    history: Sequence[Step]
    expected: list[str]


class Recording(msgspec.Struct, frozen=True):
    """A text, and the steps that were then made in it."""

    text: str
    steps: tuple[Step, ...]

    @classmethod
    def leading_to(cls, lines: Sequence[str], steps: Sequence[Step]) -> "Recording":
        for step in reversed(steps):
            lines = step.undone(lines)
        return cls("\n".join(lines), tuple(steps))

    def cases(self) -> Iterator[Case]:
        """Each step but the first, with the cursor where its change begins."""
        lines = self.text.split("\n")
        for number, step in enumerate(self.steps):
            if step.row < 0 or not step.old or tuple(lines[step.row : step.row + len(step.old)]) != step.old:
                raise ValueError(f"step {number + 1} does not fit the text")
            cursor = edit_between("\n".join(step.old), "\n".join(step.new), step.row).start
            snapshot, lines = Snapshot(Path(step.path), tuple(lines), cursor), step.applied(lines)
            if number:
                yield Case(snapshot, self.steps[:number][-KEPT_STEPS:], lines)


def read_cases(path: Path) -> list[Case]:
    cases: list[Case] = []
    for number, line in enumerate(textfile.load(path).lines, 1):
        try:
            cases += msgspec.json.decode(line, type=Recording).cases() if line.strip() else ()
        except (msgspec.DecodeError, ValueError) as error:
            raise WorkbenchError(f"{path}, line {number}, is not a recording: {error}.") from None
    if not cases:
        raise WorkbenchError(f"{path} holds no recording of two steps or more.")
    return cases
