"""What rewritten code calls for a recording. A call is known by its frame, so it gains no local variable."""

from __future__ import annotations

import sys
from _thread import get_ident
from itertools import count
from sys import _getframe, exc_info
from types import FrameType
from typing import Any

from . import tests
from .steps import writer
from .summaries import line, summary
from .views import MISSING, busy, describe_error, follow

_COROUTINE = 0x80
# What is called to word a failure or to show a value, such as `__repr__`, is no part of the program.
_REPORTERS = (
    *("_pytest._io.", "_pytest.assertion.util", "_pytest._code.", "unittest.util"),
    *(f"{__package__}.{name}" for name in ("summaries", "values", "views")),
)
_UNRECORDED = "0"

_numbers = count(1)
# The number of each open call, by the id of its frame.
_calls: dict[int, str] = {}
# Lines for which a full stack left no room. They are written as it unwinds.
_unwritten: list[str] = []
# The exception that has reached a `with` or a `finally`, by frame and site: its id, and what to write.
_at_exit: dict[tuple[int, str], tuple[int, str]] = {}


def forked() -> None:
    """The child writes a stream of its own."""
    global _numbers
    writer.restart()
    _numbers = count(1)
    _calls.clear()
    _at_exit.clear()
    tests.announce_inherited()


def _write(text: str) -> None:
    try:
        writer.write(text.encode())
    except ValueError:
        writer.line(text)


def _inherited(frame: FrameType, site: str) -> str:
    """A call that began before a fork. The reader finds its function from the site."""
    _calls[id(frame)] = number = str(next(_numbers))
    _write(f"c{number}{site}0\t0\tforked\n")
    return number


def _context(frame: FrameType, is_root: bool) -> str:
    """The name of the task or thread that begins with this call."""
    tasks = sys.modules.get("asyncio.tasks")
    if tasks and frame.f_code.co_flags & _COROUTINE:
        try:
            task = tasks.current_task()
        except (RuntimeError, AttributeError):
            task = None
        if task is not None:
            return line(f"task {task.get_name()}", 60)
    threading = sys.modules.get("threading")
    if is_root and threading and hasattr(threading, "main_thread"):
        # `current_thread` would register a thread that the module does not know.
        thread = threading._active.get(threading.get_ident())
        if thread is not threading.main_thread():
            return line(f"thread {thread.name if thread else threading.get_ident()}", 60)
    return ""


def enter(site: str, *arguments: Any) -> None:
    frame = _getframe(1)
    caller = frame.f_back
    parent, context = _calls.get(id(caller)), ""
    if parent is None:
        while caller is not None and (parent := _calls.get(id(caller))) is None:
            name = caller.f_globals.get("__name__")
            if type(name) is str and name.startswith(_REPORTERS):
                parent = _UNRECORDED
                break
            caller = caller.f_back
        context = _context(frame, parent is None)
    # A busy thread is working out a probe's expression.
    if parent is _UNRECORDED or (busy and get_ident() in busy):
        _calls[id(frame)] = _UNRECORDED
        return
    _calls[id(frame)] = number = str(next(_numbers))
    values = "\t".join(map(summary, arguments))
    text = f"c{number}{site}{parent or 0}\t{(caller and caller.f_lineno) or 0}\t{context}\t{values}\n"
    try:
        writer.write(text.encode())
    except ValueError:
        writer.line(text)


def value(site: str, shown: Any) -> Any:
    """An assignment or a yield."""
    number = _calls.get(id(_getframe(1))) or _inherited(_getframe(1), site)
    if number is _UNRECORDED:
        return shown
    text = f"s{number}{site}{summary(shown)}\n"
    try:
        writer.write(text.encode())
    except ValueError:
        writer.line(text)
    return shown


def step(site: str) -> None:
    number = _calls.get(id(_getframe(1))) or _inherited(_getframe(1), site)
    if number is _UNRECORDED:
        return
    text = f"s{number}{site}\n"
    try:
        writer.write(text.encode())
    except ValueError:
        writer.line(text)


def values(site: str, *shown: Any) -> None:
    number = _calls.get(id(_getframe(1))) or _inherited(_getframe(1), site)
    if number is _UNRECORDED:
        return
    texts = "\t".join(map(summary, shown))
    _write(f"s{number}{site}{texts}\n")


def changed(site: str, root: Any, names: tuple[str, ...]) -> None:
    """A statement that may have changed `root.a.b` in place."""
    number = _calls.get(id(_getframe(1))) or _inherited(_getframe(1), site)
    if number is _UNRECORDED:
        return
    found = follow(root, names)
    _write(f"s{number}{site}{'' if found is MISSING else summary(found)}\n")


def returning(site: str, result: Any) -> Any:
    number = _calls.get(id(_getframe(1))) or _inherited(_getframe(1), site)
    if number is _UNRECORDED:
        return result
    text = f"r{number}{site}{summary(result)}\n"
    try:
        writer.write(text.encode())
    except ValueError:
        writer.line(text)
    return result


def _exception_line(kind: str, frame: FrameType, site: str) -> str:
    _, error, traceback = exc_info()
    if error is None or traceback is None or type(error) is GeneratorExit:
        return ""
    number = _calls.get(id(frame)) or _inherited(frame, site)
    if number is _UNRECORDED:
        return ""
    try:
        text = line(describe_error(error), 300)
    except Exception:
        text = type(error).__name__
    # A `with` throws it into its generator while the call that raised it is still open.
    inner = traceback.tb_next.tb_frame if traceback.tb_next else frame
    thrown_in = "-" if inner is not frame and id(inner) in _calls else ""
    return (
        f"{kind}{number}{site}{thrown_in}{traceback.tb_lineno or 0}\t{id(error) >> 4 & 0xFFFFFF:x}\t{text}\n"
    )


def caught(site: str) -> None:
    try:  # noqa: SIM105
        _write(_exception_line("h", _getframe(1), site))
    except RecursionError:
        pass


def _settle_exit(key: tuple[int, str]) -> None:
    """Unless the exception that reached it is still under way, the exit has ended it."""
    identity, text = _at_exit.pop(key, (0, ""))
    if text and identity != id(exc_info()[1]):
        _write(text)


def meeting_exit(site: str) -> None:
    try:
        _settle_exit(key := (id(_getframe(1)), site))
        _at_exit[key] = id(exc_info()[1]), _exception_line("h", _getframe(1), site)
    except RecursionError:
        pass


def past_exit(site: str) -> None:
    try:
        if _at_exit:
            _settle_exit((id(_getframe(1)), site))
    except RecursionError:
        _at_exit.pop((id(_getframe(1)), site), None)


def _hide_our_frames(error: BaseException | None) -> None:
    """A runaway recursion mostly fills the stack while we take a step down. It is still the program's."""
    if type(error) is not RecursionError:
        return
    traceback = error.__traceback__
    # Each frame on the way up comes here, so the first that has room finds ours within a few links.
    for _ in range(50):
        if traceback is None or traceback.tb_next is None:
            return
        if traceback.tb_next.tb_frame.f_globals is globals():
            traceback.tb_next, error.args = None, ("maximum recursion depth exceeded",)
        traceback = traceback.tb_next


def raising(site: str) -> None:
    try:
        _hide_our_frames(exc_info()[1])
        _write(_exception_line("x", _getframe(1), site))
    except RecursionError:
        _unwritten.append(f"x{_calls.get(id(_getframe(1)), 0)}{site}0\t0\tRecursionError\n")


def leave() -> None:
    if (number := _calls.pop(id(_getframe(1)), _UNRECORDED)) is not _UNRECORDED:
        _unwritten.append(f"e{number}\t\n")
        while _unwritten:
            text = ""
            try:
                text = _unwritten.pop(0)
                _write(text)
            except IndexError:
                return
            except RecursionError:
                _unwritten.insert(0, text)
                return
