"""A value as JSON for an event, cut where it is deep, long or cyclic."""

from __future__ import annotations

from itertools import islice
from math import isfinite
from typing import Any

from .summaries import summary
from .views import FIELDS, ITEMS, SCALAR, TEXT, name_of, view_of

DEPTH = 6
MOST_ITEMS = 100
MOST_VALUES = 2000
CHARACTERS = 2000
TOTAL_CHARACTERS = 50_000


def plain(value: Any, values: int = MOST_VALUES, characters: int = TOTAL_CHARACTERS) -> Any:
    try:
        return _Converter(values, characters).convert(value, ())
    except Exception as error:
        return f"[the watcher could not read it: {type(error).__name__}]"


def brief(value: Any) -> Any:
    """For one of many values that nobody asked for by name. An object's class may be what is wrong."""
    shown = plain(value, 30, 500)
    if type(shown) is dict and type(value) is not dict:
        return {"__class__": name_of(type(value)), **shown}
    return shown


def cut(text: str, limit: int = CHARACTERS) -> str:
    return f"{text[:limit]}… {len(text) - limit} more" if len(text) > limit else text


class _Converter:
    def __init__(self, values: int, characters: int) -> None:
        self.values, self.characters = values, characters

    def convert(self, value: Any, parents: tuple[int, ...]) -> Any:
        self.values -= 1
        kind = type(value)
        if value is None or kind is bool:
            return value
        if kind is int:
            if value.bit_length() < 64:
                return value
            return str(value) if value.bit_length() < 4000 else cut(hex(value))
        if kind is float:
            return value if isfinite(value) else repr(value)
        if kind is str:
            text = cut(value, CHARACTERS if self.characters > 0 else 40)
            self.characters -= len(text)
            return text
        how, name, content = view_of(kind)
        if how in (TEXT, SCALAR):
            return self.convert(content(value), parents) if len(parents) <= DEPTH else f"[{name} …]"
        if id(value) in parents:
            return "[cycle]"
        if len(parents) >= DEPTH or self.values <= 0:
            return f"[{name} …]"
        parents += (id(value),)
        if how == FIELDS:
            fields = content(value)
            parts, length = sorted(fields.items(), key=_is_private), len(fields)
        else:
            parts, length = content(value)
        shown = list(islice(parts, MOST_ITEMS))
        more = length - len(shown)
        if how == ITEMS:
            items = [self.convert(item, parents) for item in shown]
            if issubclass(kind, (set, frozenset)):
                items.sort(key=repr)
            return [*items, f"… {more} more"] if more > 0 else items
        found: dict[str, Any] = {}
        for key, item in shown:
            label = cut(key, 200) if type(key) is str else summary(key)
            while label in found:
                # 1 and "1" are two keys, and JSON has one spelling for both.
                label += "′"
            found[label] = self.convert(item, parents)
        return {**found, "…": f"{more} more"} if more > 0 else found


def _is_private(field: tuple[Any, Any]) -> bool:
    return type(field[0]) is str and field[0].startswith("_")
