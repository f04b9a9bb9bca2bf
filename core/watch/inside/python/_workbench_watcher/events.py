"""What rewritten code calls for a probe or a trace."""

from __future__ import annotations

import sys
from _thread import get_ident
from collections.abc import Callable
from typing import Any

from . import tests
from .reports import plan, report
from .values import cut, plain
from .views import busy, describe_error, hold, mro_of, name_of, release

Failure = Exception

_hits: dict[int, int] = {}
# By frame id and point: the label and place of a traced call, and how it ends.
_open: dict[tuple[int, int], list[Any]] = {}


def _has_room(point: int) -> bool:
    _hits[point] = hits = _hits.get(point, 0) + 1
    if hits == plan["most_events"] + 1:
        report("capped", point=point)
    return bool(hits <= plan["most_events"])


def _send(point: int, label: str, vals: dict[str, Any], level: str, place: tuple[str, int]) -> None:
    held = hold()
    try:
        path, line = place
        report(
            "event", point=point, label=label, vals=vals, level=level, path=path, line=line, test=tests.name
        )
    except RecursionError:
        pass
    finally:
        if held:
            release()


def hit(point: int, line: int, value: Any, holds: bool = True) -> None:
    """Unless this probe `holds` the thread, a busy one is running another probe's expression."""
    if (holds or get_ident() not in busy) and _has_room(point):
        probe = plan["points"][point]
        _send(point, probe["label"], {probe["expr"]: plain(value)}, "debug", (probe["path"], line))


def failed(point: int, line: int, holds: bool = True) -> None:
    error = sys.exc_info()[1]
    if error is not None and (holds or get_ident() not in busy) and _has_room(point):
        probe = plan["points"][point]
        vals = {probe["expr"]: None, "error": cut(describe_error(error))}
        _send(point, probe["label"], vals, "warn", (probe["path"], line))


def passed(point: int) -> None:
    """The line ran, and the probe's condition was false."""
    if point not in _hits:
        _hits[point] = 0
        report("passed", point=point)


def lazy(point: int, line: int, value: Callable[[], Any], condition: Callable[[], Any]) -> None:
    """A probe inside a lambda, a comprehension or a loop's test, where no statement can stand."""
    if hold():
        try:
            if condition():
                hit(point, line, value())
            else:
                passed(point)
        except Exception:
            failed(point, line)
        finally:
            release()


def called(trace: tuple[int, str, str, str, int, tuple[str, ...]], *arguments: Any) -> None:
    point, label, owner, path, line, names = trace
    if get_ident() in busy:
        return
    if owner:
        # The trace names a class that may inherit this method.
        kind = arguments[0] if issubclass(type(arguments[0]), type) else type(arguments[0])
        if all(name_of(base) != owner for base in mro_of(kind)):
            return
    if _has_room(point):
        vals = dict(zip(names, map(plain, arguments)))
        _send(point, f"{label}:call", vals, "debug", (path, line))
        _open[id(sys._getframe(1)), point] = [label, path, line, "return", {"return": None}]


def returning(point: int, line: int, value: Any) -> Any:
    if call := _open.get((id(sys._getframe(1)), point)):
        call[2:] = line, "return", {"return": plain(value)}
    return value


def raising(point: int) -> None:
    _, error, traceback = sys.exc_info()
    call = _open.get((id(sys._getframe(1)), point))
    if call and traceback and type(error) is GeneratorExit:
        call[2:] = traceback.tb_lineno, "return", {"return": None, "closed": "before its end"}
    elif call and error is not None and traceback:
        call[2:] = traceback.tb_lineno, "raise", {"exception": cut(describe_error(error))}


def left(point: int) -> None:
    if call := _open.pop((id(sys._getframe(1)), point), None):
        label, path, line, how, vals = call
        _send(point, f"{label}:{how}", vals, "warn" if how == "raise" else "debug", (path, line))
