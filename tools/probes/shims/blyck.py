# @BLYCK@:shim  blyck_dbg("after-add", {"qty": qty}); blyck_assert(total >= 0, "total-ok", {"total": total})
# Silent under `python -O`, unless BLYCK_DEBUG=1.
import collections
import contextlib
import datetime
import enum
import json
import math
import os
import sys
import types
from typing import Any

# Any other `repr` is the program's own code, and may run a query.
_BLYCK_PLAIN_MODULES = ("datetime", "decimal", "fractions", "uuid", "pathlib", "re", "numpy", "pandas")
_BLYCK_PLAIN_TYPES = (bytes, bytearray, range, complex, types.FunctionType, types.ModuleType)


def _blyck_fields(value: Any) -> Any:
    fields, hidden = {}, {"_sa_instance_state", "_state", "_secret_value"}
    for base in reversed(type(value).__mro__):
        for name, member in vars(base).items():
            with contextlib.suppress(AttributeError):
                if name == "__dict__" and type(member) is types.GetSetDescriptorType:
                    fields.update(member.__get__(value))
                elif type(member) is types.MemberDescriptorType and not name.startswith("__"):
                    fields[name] = member.__get__(value)
                elif name in ("__dataclass_fields__", "__pydantic_fields__"):
                    hidden.update(key for key, field in member.items() if not field.repr)
                elif name == "__attrs_attrs__":
                    hidden.update(field.name for field in member if not field.repr)
    return {name: field for name, field in fields.items() if name not in hidden}


def _blyck_plain(value: Any, up: Any = ()) -> Any:
    kind = type(value)
    try:
        if issubclass(kind, enum.Enum):
            return f"{kind.__name__}.{value._name_}"
        if value is None or issubclass(kind, (str, int, float)):
            return repr(float(value)) if issubclass(kind, float) and not math.isfinite(value) else value
        if id(value) in up or len(up) > 8:
            return "[cycle]" if id(value) in up else "[deep]"
        up += (id(value),)
        if issubclass(kind, dict):
            return {str(key): _blyck_plain(item, up) for key, item in dict.items(value)}
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            return _blyck_plain(value._asdict(), up)
        for base in (list, tuple, set, frozenset, collections.deque):
            if issubclass(kind, base):
                return [_blyck_plain(item, up) for item in base.__iter__(value)]
        if issubclass(kind, BaseException):
            return f"{kind.__name__}: {value}"
        if issubclass(kind, type):
            return f"<class {value.__name__}>"
        if kind in (datetime.datetime, datetime.date, datetime.time):
            return f"{kind.__name__}({value.isoformat()})"
        if kind in _BLYCK_PLAIN_TYPES or kind.__module__.partition(".")[0] in _BLYCK_PLAIN_MODULES:
            return repr(value)
        return _blyck_plain(_blyck_fields(value), up) or f"<{kind.__name__}>"
    except Exception:
        return "[unreadable]"


def _blyck_emit(level: str, label: str, vals: object, loc: str = "") -> None:
    if not loc:
        caller = sys._getframe(2)
        loc = f"{os.path.relpath(caller.f_code.co_filename)}:{caller.f_lineno}"
    event = {"label": str(label), "vals": _blyck_plain({} if vals is None else vals), "level": level}
    line = "@BLYCK@ " + json.dumps(dict(event, loc=loc)) + "\n"
    try:
        with open(os.open(os.environ["BLYCK_TTY"], os.O_WRONLY | os.O_APPEND | os.O_NOCTTY), "w") as terminal:
            terminal.write(line)
    except (KeyError, OSError, AttributeError):
        sys.stderr.write(line)
        sys.stderr.flush()


def blyck_dbg(label: str, vals: object = None) -> None:
    with contextlib.suppress(Exception):
        if __debug__ or os.environ.get("BLYCK_DEBUG") == "1":
            _blyck_emit("debug", label, vals)


def blyck_assert(cond: object, label: str, vals: object = None) -> None:
    with contextlib.suppress(Exception):
        if (__debug__ or os.environ.get("BLYCK_DEBUG") == "1") and not cond:
            _blyck_emit("assert", label, vals)
