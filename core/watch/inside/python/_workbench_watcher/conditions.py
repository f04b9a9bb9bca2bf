"""Probes and traces that the debugger serves as the conditions of breakpoints, in code already loaded."""

from __future__ import annotations

import contextlib
import dis
import json
import re
import socket
import sys
import threading
from types import CodeType, FrameType
from typing import Any

from .values import cut, plain
from .views import describe_error, mro_of

_VARARGS, _VARKEYWORDS = 4, 8
_MONITORING_TOOL = 4

_monitoring: Any = getattr(sys, "monitoring", None)
_lock = threading.RLock()
_channel: Any = None
# A point's number, to its kind, its function, its expression and its condition.
_plan: dict[int, tuple[str, str, str, str]] = {}
_compiled: dict[str, CodeType] = {}
_calls: dict[FrameType, _Call] = {}


def connect(address: str) -> None:
    global _channel
    _channel = socket.socket(socket.AF_UNIX)
    _channel.connect(address)


def follow(plan: dict[int, tuple[str, str, str, str]]) -> None:
    global _plan
    _plan = plan
    if not _monitoring:
        return
    ours = _monitoring.get_tool(_MONITORING_TOOL) == "workbench"
    tracing = any(kind == "trace" for kind, *_ in plan.values())
    if tracing and not ours:
        _monitoring.use_tool_id(_MONITORING_TOOL, "workbench")
    if tracing or ours:
        _monitoring.register_callback(_MONITORING_TOOL, _monitoring.events.PY_RETURN, _returned)
        _monitoring.register_callback(_MONITORING_TOOL, _monitoring.events.PY_UNWIND, _unwound)
        _monitoring.set_events(_MONITORING_TOOL, _monitoring.events.PY_UNWIND if tracing else 0)


def _describe(error: BaseException | None) -> str:
    return "an exception" if error is None else cut(describe_error(error))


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
        kinds = mro_of(type(frame.f_locals.get("self")))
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
        kind, function, expr, condition = _plan.get(number, ("", "", "", ""))
        if not kind or repeats or ("." in function and not _is_named(frame, function)):
            continue
        if kind == "trace":
            _enter(number, frame)
            continue
        try:
            if condition and not _evaluate(condition, frame):
                continue
            if kind == "probe":
                _send(number, "", {expr: plain(_evaluate(expr, frame))}, frame)
            else:
                stops = True
        except Exception as error:
            _send(number, "", {expr or condition: None, "error": _describe(error)}, frame)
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
