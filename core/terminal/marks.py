"""Finding, in a program's raw output, the shell's marks and the switches to and from a full screen."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

LONGEST_MARK = 1 << 18


class Mark(NamedTuple):
    kind: Literal["start", "end", "prompt", "variables", "folder", "full_screen", "normal_screen"]
    value: str = ""


_KINDS: dict[bytes, Literal["start", "end", "prompt", "variables"]] = {
    b"C": "start",
    b"D": "end",
    b"A": "prompt",
    b"V": "variables",
}
_UNFINISHED = re.compile(rb"\x1b(?:\[(?:\?[\d;]{0,20})?|\](?:1|13|133|7)?|\](?:133|7);[^\a\x1b\n]*)?\Z")


class MarkSplitter:
    """Only OSC 133 marks that carry our secret count, so a remote shell or a `cat` cannot end a run."""

    def __init__(self, secret: str) -> None:
        self._held = b""
        self._pattern = re.compile(
            rb"\x1b(?:\]133;([ACDV]);(?:(\d+);)?wb=" + secret.encode() + rb"(?:;(?:cmd|env)=([^\a\x1b]*))?\a"
            rb"|\]7;file://[^/\a\x1b]*(/[^\a\x1b]*)\a"
            rb"|\[\?(?:1049|1047|47)([hl]))"
        )

    def split(self, data: bytes) -> Iterator[bytes | Mark]:
        data, self._held = self._held + data, b""
        if b"\x1b" not in data:
            yield data
            return
        last = data.rfind(b"\x1b", -LONGEST_MARK)
        if last >= 0 and _UNFINISHED.match(data, last):
            data, self._held = data[:last], data[last:]
        position = 0
        if b"\x1b]" in data or b"\x1b[?" in data:
            for found in self._pattern.finditer(data):
                if found.start() > position:
                    yield data[position : found.start()]
                position = found.end()
                letter, code, command, folder, screen = found.groups()
                if letter:
                    yield Mark(_KINDS[letter], (code or command or b"").decode(errors="replace"))
                elif folder:
                    yield Mark("folder", folder.decode(errors="surrogateescape"))
                else:
                    yield Mark("full_screen" if screen == b"h" else "normal_screen")
        if position < len(data):
            yield data[position:]
