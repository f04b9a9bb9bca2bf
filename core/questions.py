"""Asking the person something, whether or not one is there."""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import NamedTuple

from workbench.core import call_log
from workbench.core.bus import Bus
from workbench.core.events import Answered, Asked, Choice
from workbench.core.views import View


class Answer(NamedTuple):
    key: str
    text: str = ""


class Questions:
    def __init__(self, bus: Bus) -> None:
        self.attended = False
        self._bus = bus
        self._ids = itertools.count(1)
        self._open: dict[int, asyncio.Future[Answer]] = {}
        self._expected = 0
        self._turn = asyncio.Lock()

    @property
    def unanswered(self) -> int:
        """The open questions, and those that are known to follow."""
        return len(self._open) + self._expected

    @contextlib.contextmanager
    def expecting(self, more: int) -> Iterator[None]:
        self._expected += more
        try:
            yield
        finally:
            self._expected -= more

    @contextlib.asynccontextmanager
    async def in_turn(self) -> AsyncIterator[None]:
        """Wait for the approvals ahead, whose answers may make this one needless."""
        with self.expecting(1), call_log.waiting_for_the_person():
            await self._turn.acquire()
        try:
            yield
        finally:
            self._turn.release()

    async def ask(
        self, title: str, choices: Sequence[Choice], views: Sequence[View] = (), reason_for: str = ""
    ) -> Answer | None:
        """The person's answer, or None when nobody is at the screen."""
        if not self.attended:
            return None
        number = next(self._ids)
        self._open[number] = asyncio.get_running_loop().create_future()
        try:
            with call_log.waiting_for_the_person():
                call = call_log.current_id()
                self._bus.publish(Asked(number, title, tuple(choices), tuple(views), reason_for, call))
                return await self._open[number]
        finally:
            del self._open[number]
            self._bus.publish(Answered(number))

    async def confirm(self, title: str, views: Sequence[View] = ()) -> bool:
        answer = await self.ask(title, (Choice("y", "yes"), Choice("n", "no")), views)
        return answer is not None and answer.key == "y"

    def answer(self, number: int, key: str, text: str = "") -> None:
        future = self._open.get(number)
        if future and not future.done():
            future.set_result(Answer(key, text))
