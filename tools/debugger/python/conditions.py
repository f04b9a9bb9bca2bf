"""Runs inside the debugged Python, as the condition of breakpoints. It may use only the standard library."""

from __future__ import annotations

import contextlib
import dis
import itertools
import json
import math
import re
import socket
import sys
import threading
from types import CodeType, FrameType
from typing import Any

DEPTH = 6
ITEMS = 100
VALUES = 2000
CHARACTERS = 2000
_VARARGS, _VARKEYWORDS = 4, 8
_MONITORING_TOOL = 4

_monitoring: Any = getattr(sys, "monitoring", None)
_lock = threading.RLock()
_channel = socket.socket(socket.AF_UNIX)
# A point's number, to its kind, its function, and its expression or condition.
_plan: dict[int, tuple[str, str, str]] = {}
_compiled: dict[str, CodeType] = {}
_calls: dict[FrameType, _Call] = {}


def connect(address: str) -> None:
    _channel.connect(address)


def follow(plan: dict[int, tuple[str, str, str]]) -> None:
    global _plan
    _plan = plan
    if not _monitoring:
        return
    ours = _monitoring.get_tool(_MONITORING_TOOL) == "workbench"
    tracing = any(kind == "trace" for kind, _, _ in plan.values())
    if tracing and not ours:
        _monitoring.use_tool_id(_MONITORING_TOOL, "workbench")
    if tracing or ours:
        _monitoring.register_callback(_MONITORING_TOOL, _monitoring.events.PY_RETURN, _returned)
        _monitoring.register_callback(_MONITORING_TOOL, _monitoring.events.PY_UNWIND, _unwound)
        _monitoring.set_events(_MONITORING_TOOL, _monitoring.events.PY_UNWIND if tracing else 0)


def plain(value: Any) -> Any:
    """`value` as JSON, cut where it is deep, long or cyclic. No iterator is consumed."""
    budget = [VALUES]

    def convert(value: Any, parents: tuple[int, ...]) -> Any:
        budget[0] -= 1
        if value is None or type(value) is bool:
            return value
        if type(value) is int:
            return (
                value if value.bit_length() < 64 else hex(value)[:CHARACTERS] if value >> 4000 else str(value)
            )
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else repr(value)
        if isinstance(value, str):
            return _cut(value)
        if id(value) in parents:
            return "[cycle]"
        fields = value if isinstance(value, dict) else _fields(value)
        if fields is None and not isinstance(value, (list, tuple, set, frozenset)):
            return _text(value)
        if len(parents) >= DEPTH or budget[0] <= 0:
            return f"[{type(value).__name__} …]"
        parents += (id(value),)
        if fields is None:
            items = [convert(item, parents) for item in itertools.islice(value, ITEMS)]
            if isinstance(value, (set, frozenset)):
                items.sort(key=repr)
            return [*items, f"… {len(value) - ITEMS} more"] if len(value) > ITEMS else items
        pairs = list(itertools.islice(fields.items(), ITEMS))
        found = {
            _cut(key) if isinstance(key, str) else _text(key): convert(sub, parents) for key, sub in pairs
        }
        return {**found, "…": f"{len(fields) - ITEMS} more"} if len(fields) > ITEMS else found

    try:
        return convert(value, ())
    except Exception as error:
        return f"[unreadable: {type(error).__name__}]"


def _fields(value: Any) -> dict[str, Any] | None:
    kind: Any = type(value)
    if kind.__repr__ is not object.__repr__ and not hasattr(kind, "__dataclass_fields__"):
        return None
    slots = [name for base in kind.__mro__ for name in getattr(base, "__slots__", ()) if name[:2] != "__"]
    found = {name: getattr(value, name) for name in slots if hasattr(value, name)}
    return {**found, **getattr(value, "__dict__", {})}


def _cut(text: str) -> str:
    return text[:CHARACTERS] + (f"… {len(text) - CHARACTERS} more" if len(text) > CHARACTERS else "")


def _text(value: Any) -> str:
    try:
        return _cut(repr(value))
    except Exception:
        return f"[{type(value).__name__}]"


def _describe(error: BaseException | None) -> str:
    try:
        return _cut(f"{type(error).__name__}: {error}") if error is not None else "an exception"
    except Exception:
        return type(error).__name__


def _send(number: int, suffix: str, vals: dict[str, Any], frame: FrameType) -> None:
    line = json.dumps([number, suffix, vals, frame.f_code.co_filename, frame.f_lineno]) + "\n"
    with _lock, contextlib.suppress(OSError):
        _channel.sendall(line.encode(), getattr(socket, "MSG_NOSIGNAL", 0))


def _evaluate(source: str, frame: FrameType) -> Any:
    if source not in _compiled:
        _compiled[source] = compile(source.strip(), "<probe>", "eval")
    # One namespace, or a comprehension in the expression could not see the locals.
    return eval(_compiled[source], {**frame.f_globals, **frame.f_locals})


def _program_frame() -> FrameType:
    """The frame that hit the breakpoint, which lies under the condition's and those of debugpy."""
    frame = sys._getframe(3)
    while frame.f_back and re.search("pydevd|^<workbench>", frame.f_code.co_filename):
        frame = frame.f_back
    return frame


def _is_named(frame: FrameType, name: str) -> bool:
    code = frame.f_code
    qualified = getattr(code, "co_qualname", code.co_name).replace(".<locals>", "")
    module = frame.f_globals.get("__name__")
    stem = code.co_filename.rpartition("/")[2].rpartition(".")[0]
    names = [f".{module}.{qualified}", f".{stem}.{qualified}"]
    if code.co_argcount and code.co_varnames[0] == "self":
        kinds = type(frame.f_locals.get("self")).__mro__
        names += [f".{kind.__module__}.{kind.__name__}.{code.co_name}" for kind in kinds]
    return any(each.endswith("." + name) for each in names)


def hit(numbers: list[int]) -> bool:
    """Record the probes and traces among these points, and say whether a breakpoint among them holds."""
    frame = _program_frame()
    code, caller = frame.f_code, frame.f_back
    # A comprehension runs its line again in a frame of its own, for each item.
    repeats = (
        code.co_name.endswith(("comp>", "expr>"))
        and caller is not None
        and (caller.f_code.co_filename, caller.f_lineno) == (code.co_filename, frame.f_lineno)
    )
    stops = False
    for number in numbers:
        kind, function, source = _plan.get(number, ("", "", ""))
        if not kind or repeats or ("." in function and not _is_named(frame, function)):
            continue
        if kind == "trace":
            _enter(number, frame)
            continue
        try:
            value = _evaluate(source, frame) if source else True
            if kind == "probe":
                _send(number, "", {source: plain(value)}, frame)
            elif value:
                stops = True
        except Exception as error:
            _send(number, "", {source: None, "error": _describe(error)}, frame)
            stops = stops or kind == "breakpoint"
    return stops


class _Call:
    """Before Python 3.12 only a frame's trace function sees exceptions, so this wraps debugpy's."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.error: BaseException | None = None
        self.unwinding = False
        self.debugger: Any = None

    def __call__(self, frame: FrameType, event: str, argument: Any) -> _Call:
        if event == "exception" and not isinstance(argument[1], StopIteration):
            self.error, self.unwinding = argument[1], True
        elif event == "line":
            self.unwinding = False
        if self.debugger is not None:
            self.debugger = self.debugger(frame, event, argument) or self.debugger
        return self


def _enter(number: int, frame: FrameType) -> None:
    code = frame.f_code
    if frame not in _calls:
        count = code.co_argcount + code.co_kwonlyargcount
        count += sum(1 for flag in (_VARARGS, _VARKEYWORDS) if code.co_flags & flag)
        values = frame.f_locals
        _send(number, ":call", {name: plain(values.get(name)) for name in code.co_varnames[:count]}, frame)
        _calls[frame] = _Call(number)
    if _monitoring:
        _monitoring.set_local_events(_MONITORING_TOOL, code, _monitoring.events.PY_RETURN)
    else:
        sys.setprofile(_profile)


def _leave(frame: FrameType, value: Any, *, raised: bool) -> None:
    call = _calls.pop(frame, None)
    if call and raised:
        _send(call.number, ":raise", {"exception": _describe(value)}, frame)
    elif call:
        _send(call.number, ":return", {"return": plain(value)}, frame)


def _returned(code: CodeType, offset: int, value: Any) -> None:
    _leave(sys._getframe(1), value, raised=False)


def _unwound(code: CodeType, offset: int, error: BaseException) -> None:
    _leave(sys._getframe(1), error, raised=True)


def _profile(frame: FrameType, event: str, argument: Any) -> None:
    call = _calls.get(frame)
    if call and event == "return":
        instruction = dis.opname[frame.f_code.co_code[frame.f_lasti]]
        # Up to 3.10, a frame that awaits points at the instruction before YIELD_FROM.
        suspends = instruction.startswith("YIELD") or instruction == "LOAD_CONST"
        if instruction.startswith("RETURN"):
            _leave(frame, argument, raised=False)
        elif call.error is None and not suspends and frame.f_back:
            _learn_from_caller(frame, frame.f_back)
        elif call.unwinding or not suspends:
            _leave(frame, call.error, raised=True)
        if not _calls:
            sys.setprofile(None)
    elif call and frame.f_trace is not call:
        call.debugger, frame.f_trace = frame.f_trace, call


def _learn_from_caller(frame: FrameType, caller: FrameType) -> None:
    """debugpy took the frame's trace function back, so its exception first shows in the frame below."""
    debugger = caller.f_trace

    def next_event(caller: FrameType, event: str, argument: Any) -> Any:
        _leave(frame, argument[1] if event == "exception" else None, raised=True)
        caller.f_trace = debugger
        return debugger(caller, event, argument) if debugger else None

    caller.f_trace = next_event
