# @BLYCK@:shim  blyck_dbg("after-add", {"qty": qty}); blyck_assert(total >= 0, "total-ok", {"total": total})
# Silent under `python -O`, unless BLYCK_DEBUG=1.
import contextlib
import dataclasses
import json
import math
import os
import sys


def _blyck_plain(value: object, up: "tuple[int, ...]" = ()) -> object:
    try:
        if value is None or isinstance(value, (str, bool)):
            return value
        if isinstance(value, (int, float)):
            return value if math.isfinite(value) else str(value)
        if id(value) in up or len(up) > 8:
            return "[cycle]" if id(value) in up else "[deep]"
        up += (id(value),)
        if isinstance(value, dict):
            return {str(key): _blyck_plain(item, up) for key, item in value.items()}
        if isinstance(value, (list, tuple, set, frozenset)):
            return [_blyck_plain(item, up) for item in value]
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            names = [field.name for field in dataclasses.fields(value) if field.repr]
            return {name: _blyck_plain(getattr(value, name), up) for name in names}
        if type(value).__repr__ is object.__repr__ and hasattr(value, "__dict__"):
            return _blyck_plain(vars(value), up)
        return repr(value)
    except Exception:
        return "[unreadable]"


def _blyck_emit(level: str, label: str, vals: object) -> None:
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
