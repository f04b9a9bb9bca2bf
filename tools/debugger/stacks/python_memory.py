"""Reading the objects of a running CPython from its memory, which neither stops nor changes it.

The workbench reads that itself. Most Linux desktops let a process read its descendants and no others,
so a helper program would be refused.
"""

import os
import re
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

CHUNK_BYTES = 1 << 20
TEXT_CHARACTERS = 1000
# Where every 64-bit build with a GIL keeps these.
TYPE, FIRST_FIELD, TYPE_NAME, BYTES_DATA, STR_STATE = 8, 16, 24, 32, 32
_INTERPRETER = re.compile(r"/(?:lib)?python(3\.\d+t?)[^/]*$")


class Layout(NamedTuple):
    """The offsets that differ between versions, from the headers that each version installs."""

    frame_state: int  # PyCoroObject.cr_frame_state
    suspended: tuple[int, ...]  # FRAME_SUSPENDED and FRAME_SUSPENDED_YIELD_FROM
    frame: int  # PyCoroObject.cr_iframe
    code: int  # _PyInterpreterFrame.f_executable
    variables: int  # _PyInterpreterFrame.localsplus
    argument_count: int  # PyCodeObject.co_argcount
    bytecode: int  # PyCodeObject.co_code_adaptive
    tuple_items: int  # PyTupleObject.ob_item
    ascii_data: int  # sizeof(PyASCIIObject)
    unicode_data: int  # sizeof(PyCompactUnicodeObject)


LAYOUTS = {
    "3.11": Layout(75, (-1,), 80, 32, 72, 56, 184, 24, 48, 72),
    "3.12": Layout(67, (-1,), 72, 0, 72, 52, 192, 24, 40, 56),
    "3.13": Layout(67, (-2, -1), 72, 0, 72, 52, 200, 24, 40, 56),
    "3.14": Layout(67, (-2, -1), 72, 0, 80, 52, 208, 32, 40, 56),
    "3.15": Layout(67, (1, 2), 72, 0, 80, 52, 208, 32, 40, 56),
}


class Region(NamedTuple):
    start: int
    end: int
    permissions: str
    path: str


def regions_of(pid: int) -> list[Region]:
    with open(f"/proc/{pid}/maps", errors="replace") as maps:
        rows = [[*line.rstrip("\n").split(maxsplit=5), ""] for line in maps]
    spans = [row[0].split("-") for row in rows]
    return [Region(int(a, 16), int(b, 16), row[1], row[5]) for (a, b), row in zip(spans, rows, strict=True)]


def version_in(regions: list[Region]) -> str:
    return next((found[1] for each in regions if (found := _INTERPRETER.search(each.path))), "")


class Memory:
    """A read at an address that holds something else by now raises OSError or ValueError."""

    def __init__(self, descriptor: int, regions: list[Region], version: str) -> None:
        self._descriptor, self._regions = descriptor, regions
        self.version, self.layout = tuple(map(int, version.split("."))), LAYOUTS[version]
        self._type_names: dict[int, str] = {}

    def read(self, address: int, size: int) -> bytes:
        if not (0 < address < 1 << 62 and 0 <= size <= CHUNK_BYTES):
            raise ValueError("No object is there.")
        return os.pread(self._descriptor, size, address).ljust(size, b"\0")

    def integer(self, address: int, size: int = 8) -> int:
        return int.from_bytes(self.read(address, size), "little", signed=True)

    def pointer(self, address: int) -> int:
        """From 3.14 on, a frame keeps flags in the lowest bits of its pointers."""
        return self.integer(address) & ~7

    def heap(self) -> list[Region]:
        return [
            each
            for each in self._regions
            if each.permissions == "rw-p" and (each.path in ("", "[heap]") or each.path.startswith("[anon"))
        ]

    def search(self, regions: list[Region], wanted: bytes) -> Iterator[list[int]]:
        """The addresses of these bytes, a chunk at a time."""
        pattern = re.compile(re.escape(wanted))
        for region in regions:
            for start in range(region.start, region.end, CHUNK_BYTES):
                try:
                    chunk = self.read(start, min(CHUNK_BYTES, region.end - start))
                except (OSError, ValueError):
                    break
                yield [start + each.start() for each in pattern.finditer(chunk)]

    def built_in_type(self, name: str) -> int:
        """Found by its name, since an interpreter may have no symbols. 0 if it is not there."""
        own = [each for each in self._regions if _INTERPRETER.search(each.path)]
        data = [each for each in own if each.permissions == "rw-p"]
        for text in (at for chunk in self.search(own, name.encode() + b"\0") for at in chunk):
            for field in (at for chunk in self.search(data, struct.pack("Q", text)) for at in chunk):
                if self.type_name(field - TYPE_NAME) == "type":
                    return field - TYPE_NAME
        return 0

    def type_name(self, address: int) -> str:
        try:
            kind = self.integer(address + TYPE)
            if kind not in self._type_names:
                name = self.read(self.integer(kind + TYPE_NAME), 80)
                self._type_names[kind] = name.partition(b"\0")[0].decode(errors="replace")
        except (OSError, ValueError):
            return ""
        return self._type_names[kind]

    def text(self, address: int) -> str:
        length, state = self.integer(address + FIRST_FIELD), self.integer(address + STR_STATE, 1)
        width, is_ascii = state >> 2 & 7, state & 64
        data = address + (self.layout.ascii_data if is_ascii else self.layout.unicode_data)
        encoding = {1: "latin-1", 2: "utf-16-le"}.get(width, "utf-32-le")
        return self.read(data, min(length, TEXT_CHARACTERS) * width).decode(encoding, errors="replace")

    def value(self, address: int) -> Any:
        """A string or a number as itself, and anything else as the name of its type."""
        match name := self.type_name(address):
            case "NoneType":
                return None
            case "str":
                return self.text(address)
            case "float":
                return struct.unpack("d", self.read(address + FIRST_FIELD, 8))[0]
            case "bool":
                return bool(self._int(address))
            case "int":
                return self._int(address)
        return f"<{name.rpartition('.')[2]}>"

    def _int(self, address: int) -> int | str:
        head = self.integer(address + FIRST_FIELD)
        count, negative = (abs(head), head < 0) if self.version < (3, 12) else (head >> 3, head & 3 == 2)
        if count > 4:
            return "<int>"
        size = sum(self.integer(address + FIRST_FIELD + 8 + 4 * at, 4) << 30 * at for at in range(count))
        return -size if negative else size
