"""A value as one short line, for a recording. This runs at every step, so it is written for speed."""

from __future__ import annotations

from itertools import islice
from typing import Any

from .views import FIELDS, ITEMS, PAIRS, SCALAR, known, view_of

# By how deep the value lies: the characters of a string, and the parts of a container.
_CHARACTERS = (100, 32, 16)
_PARTS = (8, 3)
_ROOM = 120
_BRACKETS = {"list": "[]", "tuple": "()", "set": "{}", "dict": "{}"}


def summary(value: Any, depth: int = 0) -> str:
    kind = type(value)
    if kind is str:
        limit = _CHARACTERS[depth]
        return repr(value) if len(value) <= limit else f"{value[:limit]!r}…+{len(value) - limit}"
    if value is None or kind is bool or kind is float:
        return repr(value)
    if kind is int:
        return repr(value) if value.bit_length() < 200 else f"<int of {value.bit_length()} bits>"
    try:
        how, name, content = known.get(id(kind)) or view_of(kind)
        if how == FIELDS:
            return f"{name}(…)" if depth == 2 else _fields(name, content(value), depth)
        if how in (ITEMS, PAIRS):
            parts, length = content(value)
            return _container(name, how, parts, length, depth)
        if how == SCALAR:
            scalar = content(value)
            return f"{name}({summary(scalar, depth) if type(scalar) is not kind else '…'})"
        return line(content(value), 100 if depth == 0 else 50)
    except Exception:
        # Another thread changed it meanwhile, or the stack is full.
        return "<not read>"


def line(text: str, limit: int) -> str:
    if len(text) > limit:
        text = f"{text[:limit]}…+{len(text) - limit}"
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def _fields(name: str, fields: dict[str, Any], depth: int) -> str:
    shown, room = [], _ROOM >> depth
    for key, field in islice(fields.items(), _PARTS[depth]):
        text = f"{key if key.isidentifier() else repr(key)}={summary(field, depth + 1)}"
        shown.append(text)
        room -= len(text)
        if room < 0:
            break
    if len(fields) > len(shown):
        shown.append(f"…+{len(fields) - len(shown)}")
    return f"{name}({', '.join(shown)})"


def _container(name: str, how: int, parts: Any, length: int, depth: int) -> str:
    shown, room = [], _ROOM >> depth
    if length and depth < 2:
        for part in islice(parts, _PARTS[depth]):
            if how == ITEMS:
                text = summary(part, depth + 1)
            else:
                text = f"{summary(part[0], depth + 1)}: {summary(part[1], depth + 1)}"
            shown.append(text)
            room -= len(text)
            if room < 0:
                break
    if length > len(shown):
        shown.append(f"…+{length - len(shown)}")
    inside = ", ".join(shown) + ("," if name == "tuple" and length == 1 and depth < 2 else "")
    brackets = _BRACKETS.get(name)
    if brackets is None or (name == "set" and not length):
        return f"{name}({{{inside}}})" if how == PAIRS else f"{name}({inside})"
    return f"{brackets[0]}{inside}{brackets[1]}"
