"""A script as it runs, tied to the sources that the person wrote."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ast_grep_py import SgNode

from workbench.core.errors import WorkbenchError
from workbench.core.syntax.sourcemaps import SourceMap
from workbench.core.syntax.trees import span
from workbench.core.watch.javascript.outline import Outline, Piece, part
from workbench.core.workspace import textfile

# What vitest, jest, Node and tsx put before a module's first line, which its map leaves out.
_WRAPPER = re.compile(
    r"""'use strict';async \([^)]*\)=>\{\{|\(\{"Object\.<anonymous>":function\([^)]*\)\{"""
    r"|\(function ?\(exports, require, module, __filename, __dirname\) \{ ?"
    r'|__filename="[^\n]*";\(\(\)=>\{'
)
_NAME = re.compile(r"[\w$#]+")
# The bundle that Vite makes of its own config file, with some lines of its own put first.
# As CommonJS it runs under the file's own name.
VITE_CONFIG = re.compile(r"\.timestamp-\d+-\w+\.mjs$|^vite(?:st)?\.(?:config|workspace)\b")


class Unwatchable(WorkbenchError):
    """Says why the code that runs cannot be tied to its source."""


class Original:
    def __init__(self, path: Path, text: str, outline: Outline | None = None) -> None:
        self.path, self.text = path, text
        self.outline = outline or Outline(_scripts_only(text, path.suffix), _grammar_suffix(path.suffix))


class Origin(NamedTuple):
    file: Original
    offset: int


class Counterpart(NamedTuple):
    """A statement or function in the source."""

    file: Original
    piece: Piece

    @property
    def line(self) -> int:
        return self.file.outline.line_of(self.piece.start)


def _grammar_suffix(suffix: str) -> str:
    return ".ts" if suffix in (".vue", ".svelte") else suffix


def _scripts_only(text: str, suffix: str) -> str:
    """A component's markup is blanked, so that its scripts keep their places."""
    if suffix not in (".vue", ".svelte", ".html"):
        return text
    parts = re.split(r"(?s)(<script\b[^>]*>)(.*?)(?=</script)", text)
    return "".join(
        each if index % 3 == 2 else re.sub(r"[^\r\n]", " ", each) for index, each in enumerate(parts)
    )


def _read(path: Path) -> str:
    try:
        return textfile.load(path).text
    except (OSError, WorkbenchError) as error:
        raise Unwatchable(f"{path.name} cannot be read ({error})") from None


def same_text(one: str, other: str) -> bool:
    return (
        one.removeprefix("\ufeff").rstrip().splitlines() == other.removeprefix("\ufeff").rstrip().splitlines()
    )


class Script:
    def __init__(
        self, path: Path, text: str, source_map: tuple[SourceMap, Callable[[str], Path]] | None
    ) -> None:
        self.path, self.text = path, text
        self._map = source_map[0] if source_map else None
        self.outline = Outline(text, ".js" if source_map else path.suffix)
        self.wrapper_end = wrapper.end() if (wrapper := _WRAPPER.match(text)) else 0
        self.sources = [source_map[1](name) for name in source_map[0].sources] if source_map else [path]
        self._originals: dict[int, Original] = {}
        # Where the file's own text starts in a script with no map.
        self._start = 0

    @classmethod
    def as_written(cls, path: Path, text: str) -> "Script":
        """One that is known to have its file's own lines."""
        script = cls(path, text, None)
        script._originals[0] = Original(path, text, script.outline)
        return script

    def open_source(self, index: int) -> Original:
        """Only the sources that have been opened count as origins."""
        if index not in self._originals:
            path = self.sources[index]
            self._originals[index] = self._mapped(index, path) if self._map else self._verbatim(path)
        return self._originals[index]

    def _mapped(self, index: int, path: Path) -> Original:
        assert self._map is not None
        text, built_from = _read(path), self._map.contents[index]
        if built_from is not None:
            stale = not same_text(built_from, text)
        else:
            built = self.path != path and self.path.is_file()
            stale = built and self.path.stat().st_mtime + 1 < path.stat().st_mtime
        if stale and VITE_CONFIG.search(self.path.name):
            raise Unwatchable(f"Vite changes {path.name} as it loads it, so its lines cannot be placed")
        if stale:
            raise Unwatchable(
                f"{self.path.name} was built from another version of {path.name}: build it again"
            )
        return Original(path, text)

    def _verbatim(self, path: Path) -> Original:
        text = _read(path)
        # Node blanks a TypeScript file's types, and jest a first line that starts with #!.
        lines, running = text.splitlines(), self.text[self.wrapper_end :].removeprefix("\ufeff").splitlines()
        if len(running) >= len(lines) and all(map(_is_blanked, lines, running)):
            return Original(path, text, self.outline)
        if (start := self.text.find(text)) < 0:
            raise Unwatchable(f"{path.name} is changed before it runs, by a tool that gives no source map")
        self._start = start
        return Original(path, text)

    @cached_property
    def _segments(self) -> list[tuple[int, int, int, int]]:
        assert self._map is not None
        starts, text = self.outline.line_starts, self.outline.text
        segments = []
        for line, mappings in sorted(self._map.lines.items()):
            start = (
                starts[line] + (self.wrapper_end if line == 0 else 0)
                if 0 <= line < len(starts)
                else len(text)
            )
            for each in (each for each in mappings if each.source >= 0):
                segments.append((_after_indentation(text, start + each.column), *each[1:]))
        return sorted(segments, key=lambda segment: segment[0])

    def origins(self, start: int, end: int) -> Iterator[tuple[int, Origin]]:
        """The places in this span that the map ties to a source, each with its own offset."""
        if self._map is None:
            if 0 in self._originals and start >= max(self._start, self.wrapper_end):
                yield start, Origin(self._originals[0], start - self._start)
            return
        for index in range(bisect_left(self._segments, (start,)), len(self._segments)):
            offset, source, line, column = self._segments[index]
            if offset >= end:
                return
            if file := self._originals.get(source):
                yield (
                    offset,
                    Origin(file, _after_indentation(file.outline.text, file.outline.offset(line, column))),
                )

    def statement_of(self, node: SgNode) -> Counterpart | None:
        start, end = span(node)
        for offset, (file, at) in self.origins(start, end):
            inner = self.outline.statements.at(offset)
            if inner is None or inner.start != start:
                return None
            piece = file.outline.statements.at(at)
            function = file.outline.functions.at(at)
            if function and (piece is None or function.start > piece.start):
                # The compiler made a statement out of a function or an arrow's expression.
                return Counterpart(file, function) if node.kind() == "return_statement" else None
            return Counterpart(file, piece) if piece and piece.node.kind() != "import_statement" else None
        return None

    def function_of(self, node: SgNode) -> Counterpart | None:
        """None for a function that the compiler made up."""
        start, end = span(node)
        body = span(part(node, "body"))[0]
        for _, (file, at) in self.origins(start, body + 1):
            piece = file.outline.functions.at(at)
            if (
                piece
                and at <= span(part(piece.node, "body"))[0]
                and self._runs_inside(body, end, file, piece)
            ):
                return Counterpart(file, piece)
        return None

    def _runs_inside(self, start: int, end: int, file: Original, function: Piece) -> bool:
        """A getter for an export is mapped to the function's name, and has none of its body."""
        body = span(part(function.node, "body"))[0]
        return any(each is file and body <= at < function.end for _, (each, at) in self.origins(start, end))

    def original_name(self, identifier: SgNode) -> str:
        """Compilers rename a variable that shadows another."""
        start, text = span(identifier)[0], identifier.text()
        for _, (file, at) in self.origins(start, start + 1):
            name = _NAME.match(file.outline.text, at)
            if name and (name[0] in text or len(text) <= 2):
                return name[0]
        return text


def _after_indentation(text: str, offset: int) -> int:
    """Some tools start a segment at the indentation before its code."""
    while text[offset : offset + 1] in (" ", "\t"):
        offset += 1
    return offset


def _is_blanked(line: str, running: str) -> bool:
    if line == running or line.startswith("#!"):
        return True
    return len(line) == len(running) and all(
        new in (old, " ", ";", "(", ")") for old, new in zip(line, running, strict=True)
    )
