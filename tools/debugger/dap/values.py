"""Real JSON from the text and trees in which gdb, lldb and delve show values."""

import ast
import contextlib
import math
import re
import warnings
from collections.abc import Awaitable, Callable
from typing import Any

from workbench.tools.debugger.backend import Variable, VariablePage

DEPTH = 4
OPENED_VALUES = 50
_WORDS = {"true": True, "false": False, "nil": None, "null": None, "nullptr": None, "0x0": None}
_WORDS |= {"True": True, "False": False, "None": None}
# gdb adds the character to a char, and delve the hexadecimal to an unsigned number.
_NUMBER = re.compile(r"(-?\d+(\.\d*)?([eE][-+]?\d+)?)(?: '.*'| = 0x\w+| \(0x\w+\))?")
# gdb folds a run of one character. Only a run of NULs is no part of the string.
_STRING = re.compile(
    r"""(?:0x[0-9a-f]+ (?:<.*?> )?)?("(?:[^"\\]|\\.)*")(?:, '\\000' <repeats \d+ times>.*)?""", re.DOTALL
)
_INDEX = re.compile(r"\[?\d+\]?")
_NOT_A_SCALAR = object()


def scalar(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if re.fullmatch(r"\S+ nil|0x0+", text):
        return None
    if number := _NUMBER.fullmatch(text):
        if not (number[2] or number[3]):
            return int(number[1])
        return float(number[1]) if math.isfinite(float(number[1])) else text
    if string := _STRING.fullmatch(text):
        with contextlib.suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(string[1]).rstrip("\0")
    return _NOT_A_SCALAR


def value_of(text: str) -> Any:
    return text if (plain := scalar(text)) is _NOT_A_SCALAR else plain


def is_pointee(only_part: Variable, whole: Variable) -> bool:
    return only_part.name[:1] in ("", "*") or (
        only_part.name == "value" and whole.value.startswith(("0x", "@0x"))
    )


async def as_json(variable: Variable, parts: Callable[[int], Awaitable[VariablePage]]) -> Any:
    budget = OPENED_VALUES

    async def convert(variable: Variable, depth: int) -> Any:
        nonlocal budget
        if (plain := scalar(variable.value)) is not _NOT_A_SCALAR:
            return plain
        if re.search(r"^\[\].* len: 0, cap: \d+, (?:nil|\[\])$|^map\[.* \[\]$", variable.value):
            return [] if variable.value.startswith("[") else {}
        if not variable.ref or depth >= DEPTH or budget <= 0:
            return variable.value or "…"
        budget -= 1
        page = await parts(variable.ref)
        children = [each for each in page.variables if each.name not in ("len()", "string()", "[raw]")]
        if len(children) == 1 and is_pointee(children[0], variable):
            return await convert(children[0], depth)
        values = [await convert(each, depth + 1) for each in children]
        left = page.total - len(page.variables)
        if "char [" in variable.type and all(isinstance(each, int) for each in values):
            return bytes(each % 256 for each in values).partition(b"\0")[0].decode(errors="replace")
        if children and all(_INDEX.fullmatch(each.name) for each in children) and "map[" not in variable.type:
            return [*values, f"… {left} more"] if left > 0 else values
        fields = dict(zip((each.name.strip('"') for each in children), values, strict=True))
        return fields | ({"…": f"{left} more"} if left > 0 else {})

    return await convert(variable, 0)
