"""The grammar of a patch."""

import re
import textwrap
from dataclasses import dataclass, field
from typing import Literal

from workbench.core.errors import WorkbenchError
from workbench.core.workspace.textfile import with_lf

_HEADER = re.compile(r"\[(.+)#([0-9a-fA-F]{4,64})\]")
_OPERATION = re.compile(
    r"(PUT|CUT) +(?:([<>]) *([0-9]{1,12})|([0-9]{1,12})(?:-([0-9]{1,12}))?)(?: +@([\w-]+))?"
)
_FORMS = "Use PUT a-b, PUT <n, PUT >n, CUT a-b, MV path or REM, and start each new line with +."


@dataclass
class Operation:
    # As written, for messages.
    text: str
    verb: Literal["PUT", "CUT"]
    first: int
    last: int
    # `<` or `>` for an insertion beside line `first`.
    side: str = ""
    clip: str = ""
    lines: list[str] = field(default_factory=list)

    @property
    def replaced(self) -> tuple[int, int]:
        """As a slice of the file's lines."""
        if self.side:
            place = self.first - 1 if self.side == "<" else self.first
            return place, place
        return self.first - 1, self.last


@dataclass
class Section:
    path: str
    tag: str
    operations: list[Operation] = field(default_factory=list)
    move_to: str = ""
    remove: bool = False


def parse(patch: str) -> list[Section]:
    lines = with_lf(patch).strip("\n")
    sections: list[Section] = []
    body: list[str] | None = None
    after_gap = False
    for number, line in enumerate((textwrap.dedent(lines) if lines[:1] == " " else lines).split("\n"), 1):
        try:
            if not line.strip():
                after_gap = True
                continue
            if not line.startswith("+"):
                body = _command(line.strip(), sections)
            elif body is None:
                raise WorkbenchError("New lines must follow a PUT that has no @name.")
            elif after_gap:
                raise WorkbenchError(
                    "The empty line before it is unclear. Write an empty new line as a lone +."
                )
            else:
                body.append(line[1:])
            after_gap = False
        except WorkbenchError as error:
            raise WorkbenchError(f"Line {number} of the patch, {line[:80]!r}: {error}") from None
    if not sections:
        raise WorkbenchError("The patch is empty. Start it with a [path#TAG] header from read.")
    for section in sections:
        _check(section)
    return sections


def _command(line: str, sections: list[Section]) -> list[str] | None:
    """Adds one header or operation, and returns the list that its new lines go in."""
    if header := _HEADER.fullmatch(line):
        sections.append(Section(header[1], header[2].lower()))
        return None
    if not sections or line.startswith("["):
        raise WorkbenchError(
            "Expected a [path#TAG] header, exactly as read gave it. Use write for a new file."
        )
    section = sections[-1]
    if line == "REM" or line.startswith("MV "):
        if section.remove or section.move_to:
            raise WorkbenchError("A file takes one MV or REM.")
        section.remove, section.move_to = line == "REM", line[3:].strip()
        return None
    match = _OPERATION.fullmatch(line)
    if not match or (match[1] == "CUT" and match[2]):
        raise WorkbenchError(f"That is no operation. {_FORMS}")
    first = int(match[3] or match[4])
    last = int(match[5] or first)
    if last < first or (first == 0 and match[2] != ">"):
        raise WorkbenchError("Lines count from 1, and the smaller number comes first.")
    operation = Operation(
        line, "PUT" if match[1] == "PUT" else "CUT", first, last, match[2] or "", match[6] or ""
    )
    section.operations.append(operation)
    return operation.lines if operation.verb == "PUT" and not operation.clip else None


def _check(section: Section) -> None:
    if not (section.operations or section.move_to or section.remove):
        raise WorkbenchError(f"The patch has no operation for {section.path}. {_FORMS}")
    for operation in section.operations:
        if operation.verb == "PUT" and not (operation.lines or operation.clip):
            raise WorkbenchError(f"{operation.text} has no + lines after it. To remove lines, use CUT.")
        if operation.verb == "PUT" and section.remove:
            raise WorkbenchError(f"{operation.text} is pointless, as REM deletes {section.path}.")
