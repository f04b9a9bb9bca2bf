"""Where each thread and each asyncio task of this process stands."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from types import AsyncGeneratorType, CoroutineType, FrameType, GeneratorType
from typing import Any

from .values import brief

MOST_TASKS = 200
MOST_FRAMES = 200
_VARARGS, _VARKEYWORDS = 4, 8
# Where each kind keeps its frame, and what it awaits.
_FIELDS = {
    CoroutineType: ("cr_frame", "cr_await"),
    GeneratorType: ("gi_frame", "gi_yieldfrom"),
    AsyncGeneratorType: ("ag_frame", "ag_await"),
}
# Each of these only passes an `await` on to the object that it holds.
_WRAPPERS = ("coroutine_wrapper", "async_generator_asend", "async_generator_athrow", "anext_awaitable")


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
    tasks = _waiting_tasks()
    found += [_stack(f"task {task.get_name()}", list(_awaits(task))[::-1]) for task in tasks[:MOST_TASKS]]
    if len(tasks) > MOST_TASKS:
        found.append(_stack(f"Only {MOST_TASKS} of {len(tasks):,} tasks were read", []))
    return found


def _callers(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        code = frame.f_code
        if code.co_name == "_run_main" and code.co_filename.endswith("_watcher/loading.py"):
            # Below lies only the script that the rewritten one runs in place of.
            return
        yield frame
        frame = frame.f_back


def _waiting_tasks() -> list[Any]:
    """`asyncio.all_tasks` knows only the loop of the calling thread."""
    kind = getattr(sys.modules.get("asyncio"), "Task", None)
    tasks = [each for each in gc.get_objects() if issubclass(type(each), kind)] if kind else []
    waiting = [each for each in tasks if not each.done() and not getattr(each.get_coro(), "cr_running", 0)]
    return sorted(waiting, key=lambda task: (len(task.get_name()), task.get_name()))


def _awaits(task: Any) -> Iterator[FrameType]:
    awaited = task.get_coro()
    while True:
        if type(awaited).__name__ in _WRAPPERS:
            awaited = gc.get_referents(awaited)[0]
        if type(awaited) not in _FIELDS:
            return
        frame, awaited = (getattr(awaited, name) for name in _FIELDS[type(awaited)])
        if frame is not None:
            yield frame


def _stack(name: str, frames: list[FrameType]) -> dict[str, Any]:
    if len(frames) > MOST_FRAMES:
        name += f" (only the deepest {MOST_FRAMES} of its {len(frames):,} frames were read)"
    return {"name": name, "frames": [_frame(each) for each in frames[:MOST_FRAMES]]}


def _frame(frame: FrameType) -> dict[str, Any]:
    code = frame.f_code
    count = code.co_argcount + code.co_kwonlyargcount
    count += bool(code.co_flags & _VARARGS) + bool(code.co_flags & _VARKEYWORDS)
    values = frame.f_locals if count and "-packages/" not in code.co_filename else {}
    arguments = {name: brief(values[name]) for name in code.co_varnames[:count] if name in values}
    return {"name": code.co_name, "path": code.co_filename, "line": frame.f_lineno or 0, "values": arguments}
