"""Exceptions that become crashes: the locals of their project frames, taken before they are printed."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import wraps
from os.path import realpath
from typing import Any

from . import tests
from .reports import is_own, report
from .values import brief
from .variables import is_data
from .views import describe_error, hold, release

MOST_FRAMES = 4
MOST_LOCALS = 20

# Each is given the exception, and how it came to notice: `uncaught`, `failures` (of a test) or `reported`.
listeners: list[Callable[[BaseException, str], None]] = []


def noticed(error: BaseException | None, how: str) -> None:
    if not issubclass(type(error), BaseException) or issubclass(type(error), (KeyboardInterrupt, SystemExit)):
        return
    assert error is not None
    if not hold():
        return
    try:
        frames = _own_frames(error)
        if frames:
            report("failure", message=describe_error(error), test=tests.name, frames=frames)
    except Exception:
        return
    finally:
        release()
    for listener in listeners if frames else ():
        listener(error, how)


def _own_frames(error: BaseException) -> list[dict[str, Any]]:
    own, traceback = [], error.__traceback__
    while traceback is not None:
        filename = traceback.tb_frame.f_code.co_filename
        if not filename.startswith("<") and is_own(path := realpath(filename)):
            own.append((traceback.tb_frame, path, traceback.tb_lineno))
        traceback = traceback.tb_next
    frames = []
    for frame, path, line in own[::-1][:MOST_FRAMES]:
        named = [(name, value) for name, value in list(frame.f_locals.items()) if is_data(name, value)]
        values = {name: brief(value) for name, value in named[:MOST_LOCALS]}
        if len(named) > MOST_LOCALS:
            values["…"] = f"{len(named) - MOST_LOCALS} more"
        frames.append({"name": frame.f_code.co_name, "path": path, "line": line, "values": values})
    return frames


def _before(original: Any, error_in: Callable[..., Any], how: str) -> Any:
    @wraps(original)
    def noticing(*arguments: Any, **options: Any) -> Any:
        noticed(error_in(*arguments, **options), how)
        return original(*arguments, **options)

    return noticing


def start() -> None:
    sys.excepthook = _before(sys.excepthook, lambda kind, error, traceback: error, "uncaught")
    tests.failure_listeners.append(lambda error: noticed(error, "failures"))


def follow_threading(module: dict[str, Any]) -> None:
    module["excepthook"] = _before(module["excepthook"], lambda given: given.exc_value, "uncaught")


def follow_traceback(module: dict[str, Any]) -> None:
    """Loggers and web frameworks print through this class."""

    def error_in(*arguments: Any, **options: Any) -> Any:
        is_a_cause = options.get("_seen") is not None
        return None if is_a_cause else arguments[2] if len(arguments) > 2 else options.get("exc_value")

    kind = module["TracebackException"]
    kind.__init__ = _before(kind.__init__, error_in, "reported")
