"""Source maps (ECMA-426). Lines and columns count from 0, and columns count UTF-16 units."""

import base64
import os
import re
from bisect import bisect_right
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, unquote_to_bytes, urlsplit

import msgspec

from workbench.core.errors import WorkbenchError

MAP_BYTES = 64 << 20

_COMMENT = re.compile(r"^.*?/[/*][#@] ?sourceMappingURL=([^\s'\"`*]+)[ \t]*(?:\*/)?[ \t\r]*$", re.MULTILINE)
_DIGITS = {
    digit: value
    for value, digit in enumerate("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
}


class BadMap(WorkbenchError):
    pass


class Mapping(NamedTuple):
    """Generated code from `column` on came from this place. `source` is -1 where it came from nowhere."""

    column: int
    source: int = -1
    source_line: int = 0
    source_column: int = 0


class _Offset(msgspec.Struct):
    line: int
    column: int


class _Section(msgspec.Struct):
    offset: _Offset
    map: "_File"


class _File(msgspec.Struct, rename="camel"):
    sources: list[str | None] = []
    sources_content: list[str | None] | None = None
    source_root: str | None = None
    mappings: str = ""
    sections: list[_Section] = []


class SourceMap:
    def __init__(self, data: bytes) -> None:
        self.sources: list[str] = []
        self.contents: list[str | None] = []
        # By generated line, in the order of their columns.
        self.lines: dict[int, list[Mapping]] = {}
        try:
            self._add(msgspec.json.decode(data.removeprefix(b")]}'"), type=_File), 0, 0)
        except (msgspec.MsgspecError, KeyError, RecursionError, UnicodeError) as error:
            raise BadMap(f"its source map cannot be read ({error})") from None
        for mappings in self.lines.values():
            mappings.sort(key=lambda mapping: mapping.column)

    def _add(self, file: _File, first_line: int, first_column: int) -> None:
        for section in file.sections:
            self._add(section.map, first_line + section.offset.line, section.offset.column)
        base, root = len(self.sources), (file.source_root or "").removesuffix("/")
        contents = file.sources_content or []
        for index, name in enumerate(file.sources):
            self.sources.append(f"{root}/{name}" if root and not os.path.isabs(name or "") else name or "")
            self.contents.append(contents[index] if index < len(contents) else None)
        source = line = column = 0
        decoded: dict[str, list[int]] = {}
        for number, group in enumerate(file.mappings.split(";"), first_line):
            at = first_column if number == first_line else 0
            for segment in filter(None, group.split(",")):
                steps = decoded.get(segment) or decoded.setdefault(segment, _numbers(segment))
                at += steps[0]
                mapping = Mapping(at)
                if len(steps) >= 4:
                    source, line, column = source + steps[1], line + steps[2], column + steps[3]
                    if 0 <= source < len(file.sources) and line >= 0 and column >= 0:
                        mapping = Mapping(at, base + source, line, column)
                self.lines.setdefault(number, []).append(mapping)

    def original(self, line: int, column: int) -> Mapping | None:
        """Where the generated code at this place came from."""
        mappings = self.lines.get(line, [])
        index = bisect_right(mappings, column, key=lambda mapping: mapping.column) - 1
        return mappings[index] if index >= 0 and mappings[index].source >= 0 else None


def _numbers(segment: str) -> list[int]:
    numbers, value, shift = [], 0, 0
    for character in segment:
        digit = _DIGITS[character]
        value |= (digit & 31) << shift
        shift += 5
        if shift > 35:
            raise KeyError("a number in the mappings is too large")
        if not digit & 32:
            numbers.append(-(value >> 1) if value & 1 else value >> 1)
            value = shift = 0
    if shift:
        raise KeyError("a number in the mappings is cut short")
    return numbers


def map_address(script: str) -> str:
    """What the script's last `sourceMappingURL` comment names, or ""."""
    at = script.rfind("sourceMappingURL=")
    found = _COMMENT.match(script, script.rfind("\n", 0, at) + 1) if at >= 0 else None
    return found[1] if found else ""


def inline_map(address: str) -> SourceMap:
    head, _, payload = address.partition(",")
    try:
        return SourceMap(
            base64.b64decode(payload + "==") if head.endswith(";base64") else unquote_to_bytes(payload)
        )
    except ValueError as error:
        raise BadMap(f"its source map cannot be read ({error})") from None


def map_of_file(path: Path, script: str) -> tuple[SourceMap, Callable[[str], Path]] | None:
    """The map of a script on disk, and how to find each of its sources."""
    address = map_address(script)
    if not address:
        return None
    if address.startswith("data:"):
        return inline_map(address), lambda name: source_path(path.parent, name)
    file = source_path(path.parent, address)
    try:
        if not file.is_file() or file.stat().st_size > MAP_BYTES:
            raise BadMap(f"its source map {file.name} is missing, or larger than {MAP_BYTES >> 20} MiB")
        return SourceMap(file.read_bytes()), lambda name: source_path(file.parent, name)
    except OSError as error:
        raise BadMap(f"its source map cannot be read ({error.strerror})") from None


def source_path(folder: Path, name: str) -> Path:
    """The file that a map's source names. A bundler's own scheme is relative to some folder above."""
    scheme = re.match(r"([a-z][a-z-]+)://[^/]*/", name)
    if scheme and scheme[1] == "file":
        name = unquote(urlsplit(name).path)
    elif scheme:
        name = name[scheme.end() :]
    name = name.partition("?")[0].replace("\0", "")
    candidates = [
        folder / name,
        folder / unquote(name),
        *(above / name.lstrip("/") for above in folder.parents),
    ]
    if not scheme and not name.startswith("/"):
        candidates = candidates[:2]
    return Path(os.path.realpath(next(filter(os.path.isfile, candidates), candidates[0])))
