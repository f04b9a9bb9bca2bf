"""What a debugger must offer, whatever protocol it speaks."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from workbench.core.errors import WorkbenchError
from workbench.core.watch.points import Point
from workbench.core.watch.reports import Stack

Move = Literal["continue", "step_over", "step_in", "step_out"]
# `failures` adds those that fail a test, and `reported` those that a logger or a framework prints.
Exceptions = Literal["none", "uncaught", "failures", "reported", "all"]

PAGE = 100
REQUEST_SECONDS = 20
START_SECONDS = 180


class DebuggerRefusal(WorkbenchError):
    """The debugger refused a request, and is still usable."""


class Disconnected(WorkbenchError):
    """The connection to the debugger has closed."""


class SplitLine(NamedTuple):
    """A shell line, around the words of its program."""

    before: str
    words: str
    after: str
    # What a result must say if an adapter starts the program.
    left_out: str


@dataclass(frozen=True)
class Target:
    """What to debug. `kind` is python, node, go, native, cargo, or empty if only dap.json can tell.

    A shell line that may start any number of Python and Node processes has the kind `command`.
    """

    kind: str
    cwd: Path
    program: str = ""
    module: str = ""
    args: tuple[str, ...] = ()
    # The interpreter with its flags, or the flags of a Go build.
    runtime: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    is_test: bool = False
    # A shell line that runs the same thing without a debugger.
    command: str = ""
    # The folder for that line, if it is not `cwd`.
    typed_in: Path | None = None
    # That line, where bash must run its first part before an adapter can start the program.
    line: SplitLine | None = None
    pid: int = 0
    port: int = 0
    # What the result must say about how this differs from what was asked for.
    remark: str = ""

    @property
    def attaches(self) -> bool:
        return bool(self.pid or self.port)

    @property
    def is_watched(self) -> bool:
        """Whether its command can run as it is, with the watcher bringing in the debugger."""
        return self.kind in ("command", "python", "node") and not self.is_isolated

    @property
    def is_isolated(self) -> bool:
        """Python ignores the watcher under these flags, and so debugpy's own launcher must start it."""
        return self.kind == "python" and any(re.fullmatch(r"-\w*[IES]\w*", flag) for flag in self.runtime)


class Halt(NamedTuple):
    """The reason `passing` means that only probes or traces were hit, and they have been recorded."""

    reason: str
    thread: int
    text: str = ""
    # Which of a command's processes it is.
    process: str = ""


class Frame(NamedTuple):
    id: Any
    name: str
    path: Path | None
    line: int


class Variable(NamedTuple):
    name: str
    value: str
    type: str = ""
    # Not 0 when it has parts. Good until the program moves.
    ref: int = 0


class Scope(NamedTuple):
    name: str
    ref: int
    is_local: bool


class VariablePage(NamedTuple):
    variables: list[Variable]
    total: int


# Takes the point, the event's label, its values, and the file and line.
Record = Callable[[Point, str, dict[str, Any], Path | None, int], None]


class Backend(Protocol):
    exit_code: int | None
    # Why the debugger went away, when that was not the program's end.
    fault: str
    # Whether steps enter libraries.
    libraries: bool

    async def start(self, points: Sequence[Point], exceptions: Exceptions) -> None: ...

    async def set_points(self, points: Sequence[Point]) -> None: ...

    async def set_exceptions(self, exceptions: Exceptions) -> None: ...

    async def next_halt(self) -> Halt | None:
        """None once the program has ended."""

    async def move(self, how: Move, thread: int) -> None: ...

    async def pause(self) -> None: ...

    async def waiting(self) -> list[Stack]:
        """Where each thread and task stands, stopped or not. Empty if `threads` and `stack` tell it all."""

    def has_loaded(self, point: Point) -> bool: ...

    async def threads(self) -> dict[int, str]: ...

    async def stack(self, thread: int) -> list[Frame]: ...

    async def scopes(self, frame: Frame) -> list[Scope]: ...

    async def variables(self, ref: int, start: int = 0) -> VariablePage: ...

    async def evaluate(self, expr: str, frame: Frame) -> Variable: ...

    async def close(self) -> None:
        """End a launched program, or let go of an attached one."""
