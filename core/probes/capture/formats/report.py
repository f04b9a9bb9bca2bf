"""A report that is being read, line by line."""

import re
from collections.abc import Callable
from typing import NamedTuple, Self

Frame = tuple[str, int]
# Gives up to this many of the lines before a report.
Earlier = Callable[[int], list[str]]
# From a file's name in a stack, and a line, to a `loc` in the project or None.
Locate = Callable[[str, int], str | None]

# How far above its stack a message may begin.
MESSAGE_LINES = 400


class Crash(NamedTuple):
    kind: str
    message: str
    # Deepest first.
    frames: list[Frame]
    test: str = ""


class Report:
    """One report being read. `margin` is the width of the log prefix on its lines."""

    kind = ""
    frame = re.compile("(?!)")
    # The scanner sets this once the report is open.
    locate: Locate

    def __init__(self, margin: int, message: str = "") -> None:
        self.margin = margin
        self.message = message
        self.frames: list[Frame] = []
        self.crashes: list[Crash] = []
        self.test = ""

    @classmethod
    def open(cls, line: str, column: int, earlier: Earlier) -> Self | None:
        """`line` matched the format's opening at `column`. None when it is no crash after all."""
        return cls(column)

    def without_margin(self, line: str) -> str:
        return line[self.margin :]

    def take(self, line: str) -> bool:
        """Whether the line belongs to the report."""
        raise NotImplementedError

    def is_whole(self, partial: str) -> bool:
        """Whether the report can end here, though `partial` has begun another line."""
        return bool(self.message and self.frames) and not partial[:1].isspace()

    def finish(self) -> None:
        if self.message:
            self.crashes.append(Crash(self.kind, self.message, self.frames, self.test))
        self.message, self.frames, self.test = "", [], ""

    def note_frame(self, line: str) -> bool:
        if found := self.frame.search(line):
            self.frames.append((found["path"], int(found["line"])))
        return bool(found)
