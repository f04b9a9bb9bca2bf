"""The variables of a stopped program, for the debugger. debugpy's own would call `repr` and properties."""

from __future__ import annotations

import json
import sys
import types
from itertools import islice
from typing import Any

from .summaries import summary
from .views import FIELDS, ITEMS, PAIRS, TEXT, name_of, view_of

_CODE = (types.ModuleType, types.FunctionType, types.BuiltinFunctionType, type)
_RETURNED = "__pydevd_ret_val_dict"
# The watcher's functions that a program's frame calls. debugpy notes what they return too.
_WATCHERS_OWN = (
    *("hold", "release", "hit", "failed", "passed", "lazy"),
    *("called", "returning", "raising", "left", "_on_request"),
)

# What the refs of this stop stand for. A ref is never used twice.
_kept: dict[int, Any] = {}
_last_ref = 0


class _Scope:
    def __init__(self, variables: dict[str, Any]) -> None:
        self.variables = variables


def is_data(name: Any, value: Any) -> bool:
    return type(name) is str and not name.startswith(("__", "@", ".")) and not issubclass(type(value), _CODE)


def forget() -> None:
    _kept.clear()


def _keep(value: Any) -> int:
    global _last_ref
    _last_ref += 1
    _kept[_last_ref] = value
    return _last_ref


def _variable(name: str, value: Any) -> list[Any]:
    has_parts = False
    if type(value) not in (str, int, float, bool, type(None)):
        how, _, content = view_of(type(value))
        has_parts = how == FIELDS or (how in (ITEMS, PAIRS) and content(value)[1] > 0)
    return [name, summary(value), name_of(type(value)), _keep(value) if has_parts else 0]


def scopes() -> str:
    frame: Any = sys._getframe()
    # debugpy evaluates in a copy of the frame's variables, and this is where it holds the frame itself.
    while frame.f_code.co_name != "evaluate_expression":
        frame = frame.f_back
    frame = frame.f_locals["frame"]
    found = []
    for title, namespace in (("Locals", frame.f_locals), ("Globals", frame.f_globals)):
        variables = dict(
            sorted((each for each in namespace.items() if is_data(*each)), key=lambda each: each[0])
        )
        for name, value in namespace.get(_RETURNED, {}).items():
            if name in frame.f_globals or name not in _WATCHERS_OWN:
                variables[f"(return) {name}"] = value
        found.append([title, _keep(_Scope(variables)), title == "Locals"])
    return json.dumps(found)


def page(ref: int, start: int, count: int) -> str:
    if ref not in _kept:
        raise LookupError(f"There is no ref {ref} at this stop.")
    value = _kept[ref]
    how, _, content = view_of(type(value))
    if how == FIELDS:
        fields = value.variables if type(value) is _Scope else content(value)
        parts, total = list(fields.items())[start : start + count], len(fields)
    else:
        items, total = content(value)
        window = islice(enumerate(items) if how == ITEMS else items, start, start + count)
        parts = [(summary(key), item) for key, item in window]
    return json.dumps(
        [[_variable(name if type(name) is str else summary(name), item) for name, item in parts], total]
    )


def whole(value: Any) -> str:
    """For `evaluate`, which does not cut a text."""
    found = _variable("", value)
    if type(value) is str:
        found[1] = repr(value)
    elif type(value) not in (int, float, bool, type(None)) and view_of(type(value))[0] == TEXT:
        found[1] = view_of(type(value))[2](value)
    return json.dumps(found)
