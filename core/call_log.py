"""What happens during one tool call that its card must show, wherever in the code it happens."""

import contextlib
import time
from collections.abc import Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass

from workbench.core.plaintext import listed

_current: ContextVar["CallLog | None"] = ContextVar("call", default=None)
_running: dict[str, "CallLog"] = {}


@dataclass
class InnerWarning:
    """Bad news from a write inside a cell or a subagent."""

    names: Sequence[str]
    text: str
    # A later write may have mended it. That one is checked only for what it breaks.
    overwritten: bool = False

    def __str__(self) -> str:
        since = " (changed again since)" if self.overwritten else ""
        return f"After its write to {listed(self.names, 3)}{since}:\n{self.text}"


class CallLog:
    def __init__(self, call_id: str, parent: str) -> None:
        self.id = call_id
        # This call, then the cell or the subagent that it runs in, and so on outwards.
        self.chain: list[CallLog] = [self, *(_running[parent].chain if parent in _running else ())]
        self.changed: dict[str, None] = {}
        self.warnings: list[str] = []
        self.inner_warnings: list[InnerWarning] = []
        self.restart_clock()

    @property
    def bad_news(self) -> str:
        inner = sorted(self.inner_warnings, key=lambda warning: warning.overwritten)
        return "\n".join([*self.warnings, *map(str, inner)])

    def restart_clock(self) -> None:
        self._worked, self._since, self._pauses = 0.0, time.monotonic(), 0

    @property
    def seconds(self) -> float:
        """How long it has run, without the time that it waited for the person."""
        return self._worked + (0 if self._pauses else time.monotonic() - self._since)

    def pause(self, step: int) -> None:
        self._worked, self._since = self.seconds, time.monotonic()
        self._pauses = max(0, self._pauses + step)

    @property
    def waits(self) -> bool:
        return bool(self._pauses)


def running(call_id: str) -> CallLog | None:
    return _running.get(call_id)


def current_id() -> str:
    return log.id if (log := _current.get()) else ""


@contextlib.contextmanager
def logging_call(call_id: str, parent: str) -> Iterator[CallLog]:
    log = _running[call_id] = CallLog(call_id, parent)
    token = _current.set(log)
    try:
        yield log
    finally:
        _current.reset(token)
        _running.pop(call_id, None)


def _chain() -> list[CallLog]:
    return log.chain if (log := _current.get()) else []


@contextlib.contextmanager
def waiting_for_the_person() -> Iterator[None]:
    logs = _chain()
    for log in logs:
        log.pause(1)
    try:
        yield
    finally:
        for log in logs:
            log.pause(-1)


def note_changed(names: Iterable[str]) -> None:
    changed = dict.fromkeys(names)
    for log in _chain():
        log.changed |= changed


def note_write(names: Sequence[str], bad_news: str) -> None:
    """`bad_news` is what is wrong though it worked, such as the errors that it introduced."""
    note_changed(names)
    for depth, log in enumerate(_chain()):
        for earlier in log.inner_warnings:
            earlier.overwritten = earlier.overwritten or any(name in names for name in earlier.names)
        if bad_news and depth:
            log.inner_warnings.append(InnerWarning(names, bad_news))
        elif bad_news:
            log.warnings.append(bad_news)
