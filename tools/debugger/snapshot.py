"""The stack, locals and exception of one stop, gathered at once."""

import asyncio
import contextlib
import re
from dataclasses import dataclass, field
from pathlib import Path

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import one_line
from workbench.core.probes.capture.project_frames import BORROWED_FOLDERS
from workbench.core.probes.marks import PROBE_MARK
from workbench.core.views import CodeView
from workbench.core.workspace import textfile
from workbench.tools.debugger.backend import Backend, DebuggerRefusal, Frame, Halt, Variable
from workbench.tools.debugger.dap.values import is_pointee

SOURCE_LINES = 4
FOLDED_PROBE = "(a line added by debug_probe)"
VALUE_CHARACTERS = 200
SEARCHED_THREADS = 20
SHOWN_LOCALS = 40
OPENED_LOCALS = 10
PREVIEWED_PARTS = 8
# A value that says nothing of its contents.
_OPAQUE = re.compile(
    r"|\{\.\.\.\}|<(?:[\w.<>]+\.)?(\w+) object at 0x\w+>|.* @ 0x\w+"
    r"|(@?0x0*[1-9a-f]\w*|(?:\w+\()?size=\d+\)?|std::\w+ (?:of length|with) .*)"
)


@dataclass
class Snapshot:
    halt: Halt
    frames: list[Frame]
    # Which of the frames the source and locals belong to.
    index: int
    source: CodeView | None = None
    locals: list[Variable] = field(default_factory=list)
    more_locals: int = 0
    # For each local that differs from the last stop in this call, its old value, or "" if it is new.
    changed: dict[str, str] = field(default_factory=dict)
    remark: str = ""
    # Says that the source on disk may not be what runs.
    stale: str = ""

    @property
    def frame(self) -> Frame | None:
        return self.frames[self.index] if self.frames else None

    @property
    def at_probe(self) -> bool:
        if not self.source or not self.frame:
            return False
        lines = dict(enumerate(self.source.code.split("\n"), self.source.first_line))
        return lines.get(self.frame.line, "").strip() == FOLDED_PROBE


def is_own(bench: Bench, path: Path | None) -> bool:
    root = bench.roots.root_of(path) if path else None
    return bool(
        path and root and BORROWED_FOLDERS.isdisjoint(path.relative_to(root.path).parts) and path.exists()
    )


async def take(bench: Bench, backend: Backend, halt: Halt, index: int | None = None) -> Snapshot:
    frames = await backend.stack(halt.thread)
    if halt.reason == "pause" and not any(is_own(bench, frame.path) for frame in frames):
        # A pause lands on any thread, and most of them are idle.
        for thread in list(await backend.threads())[:SEARCHED_THREADS]:
            if any(is_own(bench, frame.path) for frame in await backend.stack(thread)):
                halt = halt._replace(thread=thread)
                break
        frames = await backend.stack(halt.thread)
    if index is None:
        # A failure or a pause is often deep in a library, and its cause in the project.
        chosen = halt.reason == "step" or "breakpoint" in halt.reason
        own = (number for number, frame in enumerate(frames) if is_own(bench, frame.path))
        index = 0 if chosen else next(own, 0)
    snapshot = Snapshot(halt, frames, index)
    if frame := snapshot.frame:
        snapshot.source, (snapshot.locals, snapshot.more_locals) = await asyncio.gather(
            asyncio.to_thread(_source, bench, frame), locals_of(backend, frame)
        )
    return snapshot


def staleness(frame: Frame | None, launched: float) -> str:
    with contextlib.suppress(OSError):
        if frame and frame.path and frame.path.stat().st_mtime > launched:
            return f"{frame.path.name} has changed since the launch: the marked line may be off."
    return ""


def expects_panic(bench: Bench, stop: Snapshot) -> bool:
    """Whether it is inside a Rust test that is marked `#[should_panic]`."""
    for frame in (each for each in stop.frames if each.path and is_own(bench, each.path)):
        assert frame.path
        name = re.escape(frame.name.partition("(")[0].rpartition("::")[2])
        marked = rf"#\[should_panic\b[^\n]*?\]\s*(?:#\[.*?\]\s*)*(?:async )?fn {name}\("
        if re.search(marked, frame.path.read_text(errors="replace")):
            return True
    return False


def _shown(line: str) -> str:
    added = line.rstrip().endswith(PROBE_MARK)
    return line.removesuffix(line.lstrip()) + FOLDED_PROBE if added else line.rstrip("\r\n")[:300]


def _source(bench: Bench, frame: Frame) -> CodeView | None:
    if frame.path is None:
        return None
    try:
        lines = textfile.load(frame.path).lines
    except (WorkbenchError, OSError):
        return None
    first = max(1, frame.line - SOURCE_LINES)
    code = "\n".join(map(_shown, lines[first - 1 : frame.line + SOURCE_LINES]))
    return (
        CodeView(code, bench.roots.show(frame.path), first_line=first, marked_line=frame.line)
        if code
        else None
    )


async def locals_of(backend: Backend, frame: Frame) -> tuple[list[Variable], int]:
    """The first locals, and how many more there are."""
    try:
        scopes = await backend.scopes(frame)
        scopes = [scope for scope in scopes if scope.is_local] or scopes[:1]
        pages = await asyncio.gather(*(backend.variables(scope.ref) for scope in scopes if scope.ref))
    except DebuggerRefusal:
        return [], 0
    found: dict[str, Variable] = {}
    for variable in (variable for page in pages for variable in page.variables):
        if variable.type != "module" and not variable.name.startswith("@py"):
            found.setdefault(variable.name, variable)
    shown = await previewed(backend, list(found.values())[:SHOWN_LOCALS])
    return shown, len(found) - len(shown) + sum(page.total - len(page.variables) for page in pages)


async def previewed(backend: Backend, variables: list[Variable]) -> list[Variable]:
    """Objects that show only an address, with their first parts instead."""
    opaque = [each for each in variables if each.ref and _OPAQUE.fullmatch(each.value)][:OPENED_LOCALS]
    opened = dict(
        zip(opaque, await asyncio.gather(*(_preview(backend, each) for each in opaque)), strict=True)
    )
    return [opened.get(each, each) for each in variables]


async def _preview(backend: Backend, variable: Variable) -> Variable:
    try:
        page = await backend.variables(variable.ref)
        if len(page.variables) == 1 and page.variables[0].ref and is_pointee(page.variables[0], variable):
            page = await backend.variables(page.variables[0].ref)
    except DebuggerRefusal:
        return variable
    parts = [
        ("" if re.fullmatch(r"\[?\d+\]?", each.name) else f"{each.name}: ")
        + one_line(each.value or "{…}", 60)
        for each in page.variables[:PREVIEWED_PARTS]
    ]
    found = _OPAQUE.fullmatch(variable.value)
    name = (found[1] or found[2] or "") if found else ""
    inner = ", ".join([*parts, "…"] if page.total > len(parts) else parts)
    return variable._replace(value=f"{name} {{{inner}}}".lstrip())


class ChangedLocals:
    """Remembers the locals of each call on the stack, to mark those that differ at the next stop."""

    def __init__(self) -> None:
        self._seen: dict[tuple[object, int], tuple[tuple[str, Path | None], dict[str, str]]] = {}

    def mark(self, snapshot: Snapshot) -> None:
        if not (frame := snapshot.frame):
            return
        thread, depth = (snapshot.halt.process, snapshot.halt.thread), len(snapshot.frames) - snapshot.index
        values = {each.name: each.value for each in snapshot.locals}
        function, before = self._seen.get((thread, depth), (None, {}))
        if function == (frame.name, frame.path):
            snapshot.changed = {
                name: before.get(name, "") for name in values if before.get(name) != values[name]
            }
        self._seen = {key: kept for key, kept in self._seen.items() if key[0] != thread or key[1] < depth}
        self._seen[thread, depth] = (frame.name, frame.path), values
