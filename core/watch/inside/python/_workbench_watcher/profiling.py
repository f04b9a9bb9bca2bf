"""Profiling from inside, by cProfile or tracemalloc. Each process writes its totals by function."""

from __future__ import annotations

import _thread
import atexit
import os
import signal
import sys
import time
from typing import Any

from .reports import FOLDER, System, append, is_own, plan, report

FRAMES = 25
PEAK_CHECK_SECONDS = 0.1

_profilers: list[Any] = []
# The live memory by line at the highest point seen, and its total.
_peak: tuple[int, list[list[Any]]] = (0, [])


def start() -> None:
    if plan["profile"] == "cpu":
        _profile_thread()
        if sys.version_info < (3, 12):
            import threading

            threading.setprofile(lambda *_: _profile_thread())
    else:
        import tracemalloc

        tracemalloc.start(FRAMES)
        _thread.start_new_thread(_watch_peak, ())
    atexit.register(_save)
    os.register_at_fork(after_in_child=_forked)
    os._exit = _exit  # type: ignore[assignment]
    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _terminated)


def _exit(status: int, leave: Any = os._exit) -> None:
    _save()
    leave(status)


def _terminated(number: int, frame: Any) -> None:
    _save()
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)


def _forked() -> None:
    global _peak
    _peak = (0, [])
    for profiler in _profilers:
        profiler.clear()
    if not _profilers:
        __import__("tracemalloc").clear_traces()
        _thread.start_new_thread(_watch_peak, ())


def _profile_thread() -> None:
    import cProfile

    _profilers.append(cProfile.Profile())
    _profilers[-1].enable()


def _is_own(path: str) -> bool:
    return not path.startswith("<") and is_own(os.path.realpath(path))


def _times() -> list[list[Any]]:
    """A function's own time includes that of the library code which it calls."""
    _profilers[0].disable()
    rows = []
    for entry in (entry for profiler in _profilers for entry in profiler.getstats()):
        code = entry.code
        if isinstance(code, str) or not _is_own(code.co_filename):
            continue
        borrowed = [
            each
            for each in entry.calls or ()
            if isinstance(each.code, str) or not _is_own(each.code.co_filename)
        ]
        own = min(entry.inlinetime + sum(each.totaltime for each in borrowed), entry.totaltime)
        name = getattr(code, "co_qualname", code.co_name).replace(".<locals>", "")
        rows.append(
            [
                os.path.realpath(code.co_filename),
                code.co_firstlineno,
                name,
                own,
                entry.totaltime,
                entry.callcount,
            ]
        )
    return rows


def _watch_peak() -> None:
    while True:
        time.sleep(PEAK_CHECK_SECONDS)
        _note_peak(1.25)


def _note_peak(growth: float) -> None:
    global _peak
    import tracemalloc

    size = tracemalloc.get_traced_memory()[0]
    if size <= _peak[0] * growth:
        return
    lines: dict[tuple[str, int], list[int]] = {}
    own: dict[str, bool] = {}
    for found in tracemalloc.take_snapshot().statistics("traceback"):
        for frame in reversed(found.traceback):
            if frame.filename not in own:
                own[frame.filename] = _is_own(frame.filename)
            if own[frame.filename]:
                totals = lines.setdefault((frame.filename, frame.lineno), [0, 0])
                totals[0] += found.size
                totals[1] += found.count
                break
    _peak = (
        size,
        [
            [os.path.realpath(path), line, "", held, held, blocks]
            for (path, line), (held, blocks) in lines.items()
        ],
    )


def _save() -> None:
    try:
        if not _profilers:
            _note_peak(1)
        name = f"profiles/{System.getpid()}"
        append(name + ".draft", System.encode(_times() if _profilers else _peak[1]))
        System.rename(f"{FOLDER}/{name}.draft", f"{FOLDER}/{name}")
    except Exception as error:
        report("gap", cause=f"process {System.getpid()} could not save its profile: {error}")
