"""Probes, traces and breakpoints: checking them before a program starts, and saying what became of them."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from workbench.core.plaintext import count, one_line
from workbench.core.probes.marks import is_added
from workbench.core.workspace.roots import Roots

MOST_POINTS = 200

NOT_REACHED, NOT_LOADED, NOT_WATCHED = "not reached", "not loaded", "not watched"

_NAME = r"(?!await\b|yield\b)[^\W\d][\w$]*|\$[\w$]*"
_KEY = r"""-?\d+|'[^'\\\n]*'|"[^"\\\n]*\""""
_PATH = rf"(?:{_NAME})(?:\??\.#?(?:{_NAME}))*"
_PLAIN = re.compile(rf"\s*{_PATH}(?:\[(?:{_KEY}|{_PATH})\](?:\??\.#?(?:{_NAME}))*)*\s*")


@dataclass(eq=False)
class Point:
    """A breakpoint, a probe or a traced function, and what became of it."""

    kind: Literal["breakpoint", "probe", "trace"]
    path: Path | None = None
    line: int = 0
    function: str = ""
    condition: str = ""
    label: str = ""
    expr: str = ""
    moved_to: int = 0
    problem: str = ""
    hits: int = 0

    @property
    def at(self) -> int:
        return self.moved_to or self.line

    def place(self, line: int | None) -> None:
        self.problem = ""
        if line and self.line:
            self.moved_to = 0 if line == self.line else line

    def condition_failed(self, error: str) -> None:
        self.problem = f"its condition failed, so it stops each time: {one_line(error, 300).rstrip('.')}"

    def title(self, roots: Roots) -> str:
        where = f"{roots.show(self.path)}:{self.line}" if self.path else self.function
        label = f" {self.label} at" if self.kind == "probe" else ""
        condition = f" if {self.condition}" if self.condition else ""
        return one_line(f"{self.kind.title()}{label} {where}{condition}", 400)


def only_names(source: str) -> bool:
    """Whether an expression does no more than name variables, attributes and items."""
    return not source.strip() or bool(_PLAIN.fullmatch(source))


def find_file(roots: Roots, name: str, cwd: str | Path | None) -> Path:
    """A point's path is relative to the workspace, or else to the command's own folder."""
    path = roots.resolve(name)
    return path if path.exists() or not cwd else roots.resolve(Path(cwd, name))


def check(point: Point) -> Point:
    """Sets its `problem`. One on a line that `debug_probe` added goes to the statement below."""
    if point.path is None:
        return point
    if not point.path.is_file():
        point.problem = "there is no such file"
        return point
    try:
        with point.path.open(encoding="latin-1") as file:
            added = list(map(is_added, file))
    except OSError as error:
        point.problem = f"the file cannot be read ({error.strerror})"
        return point
    if not 1 <= point.line <= len(added):
        point.problem = f"the file has {count(len(added), 'line')}"
        return point
    while point.line < len(added) and added[point.line - 1]:
        point.line += 1
    return point
