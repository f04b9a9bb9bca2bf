"""Where each thread and each asyncio task of this process stands."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

from .values import brief

MOST_TASKS = 200
MOST_FRAMES = 200
_VARARGS, _VARKEYWORDS = 4, 8


def take(interrupted: FrameType | None = None) -> list[dict[str, Any]]:
    """`interrupted` is where this thread stood when it was asked."""
    threading = sys.modules.get("threading")
    known = {each.ident: each for each in threading.enumerate()} if threading else {}
    here = sys._getframe()
    found = []
    for ident, top in sys._current_frames().items():
        frames = list(_callers(interrupted if top is here else top))
        is_debugpys = ident not in known and any("pydevd" in each.f_code.co_filename for each in frames)
        if frames and not is_debugpys:
            found.append(_stack(f"thread {known[ident].name if ident in known else ident}", frames))
    found.reverse()
    return found + [_stack(f"task {task.get_name()}", list(_awaits(task))[::-1]) for task in _waiting_tasks()]


def _callers(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _waiting_tasks() -> list[Any]:
    """`asyncio.all_tasks` knows only the loop of the calling thread."""
    kind = getattr(sys.modules.get("asyncio"), "Task", None)
    tasks = [each for each in gc.get_objects() if issubclass(type(each), kind)] if kind else []
    waiting = [each for each in tasks if not each.done() and not getattr(each.get_coro(), "cr_running", 0)]
    return sorted(waiting, key=lambda task: (len(task.get_name()), task.get_name()))[:MOST_TASKS]


def _awaits(task: Any) -> Iterator[FrameType]:
    awaited = task.get_coro()
    while frame := getattr(awaited, "cr_frame", None) or getattr(awaited, "gi_frame", None):
        yield frame
        awaited = getattr(awaited, "cr_await", None) or getattr(awaited, "gi_yieldfrom", None)


def _stack(name: str, frames: list[FrameType]) -> dict[str, Any]:
    return {"name": name, "frames": [_frame(each) for each in frames[:MOST_FRAMES]]}


def _frame(frame: FrameType) -> dict[str, Any]:
    code = frame.f_code
    count = code.co_argcount + code.co_kwonlyargcount
    count += bool(code.co_flags & _VARARGS) + bool(code.co_flags & _VARKEYWORDS)
    values = frame.f_locals if count and "-packages/" not in code.co_filename else {}
    arguments = {name: brief(values[name]) for name in code.co_varnames[:count] if name in values}
    return {"name": code.co_name, "path": code.co_filename, "line": frame.f_lineno or 0, "values": arguments}
