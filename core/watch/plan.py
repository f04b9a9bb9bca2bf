"""The plan that every watched process reads as it starts."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from workbench.core.errors import WorkbenchError
from workbench.core.probes.capture.project_frames import BORROWED_FOLDERS
from workbench.core.syntax import languages
from workbench.core.watch.environment import INSIDE, VARIABLES
from workbench.core.watch.points import Point
from workbench.core.workspace import textfile
from workbench.core.workspace.word_search import files_holding

# For each probe or trace, in each process.
MOST_EVENTS = 20_000

PYTHON_SUFFIXES = languages.suffixes("python")
NODE_SUFFIXES = (*languages.suffixes("javascript", "typescript", "tsx"), ".vue", ".svelte")

Language = Literal["python", "node"]
Profile = Literal["cpu", "memory"]


def language_of(path: Path) -> Language | None:
    if path.suffix in PYTHON_SUFFIXES:
        return "python"
    if path.suffix in NODE_SUFFIXES:
        return "node"
    try:
        with path.open("rb") as file:
            first = file.readline(200)
    except OSError:
        return None
    if first.startswith(b"#!") and (b"python" in first or b"uv run" in first):
        return "python"
    return "node" if first.startswith(b"#!") and re.search(rb"node|tsx", first) else None


def is_glob(name: str) -> bool:
    return any(character in name for character in "*?[")


def is_own(path: Path, roots: Sequence[Path]) -> bool:
    """Whether a file is the project's own code, and not a library installed below it."""
    inside = (path.relative_to(root).parts for root in roots if path.is_relative_to(root))
    return any(BORROWED_FOLDERS.isdisjoint(parts) for parts in inside)


def make_plan(
    points: Sequence[Point],
    roots: Sequence[Path],
    record: bool,
    profile: Profile | None,
    debugger: dict[str, Any] | None = None,
    node_locals: bool = True,
) -> dict[str, Any]:
    """A point that cannot be watched gets its `problem`, and keeps its number."""
    entries = [_entry(point, roots) for point in points]
    return {
        "roots": [str(root) for root in roots],
        "borrowed": sorted(BORROWED_FOLDERS),
        "never": [f"{INSIDE}/"],
        "variables": VARIABLES,
        "points": entries,
        "most_events": MOST_EVENTS,
        "record": record,
        "profile": profile,
        # Under `debug`, how a process joins the debugger.
        "debugger": debugger,
        # A recording has these values already, and a profile would measure their taking.
        "node_locals": node_locals and not record and not profile,
        # Whether Node has anything to look for. Its inspector is not free.
        "node": record
        or bool(debugger)
        or any(each["kind"] == "trace" or each.get("language") == "node" for each in entries),
    }


def _entry(point: Point, roots: Sequence[Path]) -> dict[str, Any]:
    if point.kind == "trace":
        name = point.function
        word = max(re.split(r"[*?]|\[.*?\]", name.rpartition(".")[2]), key=len)
        anywhere = not is_glob(name) and not _is_defined(name, roots)
        return {"kind": "trace", "name": name, "glob": is_glob(name), "word": word, "anywhere": anywhere}
    language = language_of(point.path) if point.path and not point.problem else None
    text = ""
    if point.path and language:
        try:
            lines = textfile.load(point.path).lines
            text = lines[point.line - 1].strip() if point.line <= len(lines) else ""
        except WorkbenchError as error:
            point.problem = str(error).rstrip(".")
    elif not point.problem:
        point.problem = "only Python and Node are watched; for other languages use `debug` or `debug_probe`"
    if point.problem or point.path is None:
        return {"kind": "none"}
    return {
        "kind": "probe",
        "language": language,
        "path": os.path.realpath(point.path),
        "line": point.line,
        "text": text,
        "label": point.label,
        "expr": point.expr,
        "condition": point.condition,
    }


def _is_defined(name: str, roots: Sequence[Path]) -> bool:
    """Whether the project seems to define it. If it does, a library's function of that name is not meant."""
    *owners, last = name.split(".")
    word = re.escape(last).encode()
    python = re.compile(rb"\bdef\s+%b\b" % word)
    script = re.compile(
        rb"\bfunction[\s*]+%b\b|(?<![\w$])%b\s*(?:[:=]\s*(?:async\b|function\b|[(<]|[\w$]+\s*=>)|:[^=\n]+=\s*\()"
        rb"|^\s*(?:(?:async|static|get|set|public|private|protected|override)\s+|\*)*%b\s*[(<].*[{(]\s*$"
        % ((word,) * 3),
        re.MULTILINE,
    )
    for path, data in files_holding(roots, (*PYTHON_SUFFIXES, *NODE_SUFFIXES), last):
        owned = not owners or owners[-1].encode() in data or owners[-1] in (path.stem, *path.parts)
        if owned and (python if path.suffix in PYTHON_SUFFIXES else script).search(data):
            return True
    return False
