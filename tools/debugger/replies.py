"""Requests that await their replies, for either protocol."""

import asyncio
import itertools
from typing import Any

from workbench.core.errors import WorkbenchError
from workbench.tools.debugger.backend import DebuggerRefusal, Disconnected

Json = dict[str, Any]


class Replies:
    def __init__(self, name: str) -> None:
        self._name = name
        self._numbers = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[Json | WorkbenchError]] = {}
        self.closed = False

    def number(self) -> int:
        return next(self._numbers)

    async def wait(self, number: int, request: str, timeout: float) -> Json:
        if self.closed:
            raise self._gone()
        self._waiting[number] = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(timeout):
                reply = await self._waiting[number]
        except TimeoutError:
            raise WorkbenchError(
                f"{self._name} did not answer {request} in {timeout:g} s. If it stays stuck, use stop."
            ) from None
        finally:
            del self._waiting[number]
        if isinstance(reply, WorkbenchError):
            raise reply
        return reply

    def answer(self, number: int, body: Json, refusal: str = "") -> None:
        if (future := self._waiting.get(number)) and not future.done():
            future.set_result(DebuggerRefusal(refusal) if refusal else body)

    def close(self) -> None:
        self.closed = True
        for future in self._waiting.values():
            if not future.done():
                future.set_result(self._gone())

    def _gone(self) -> Disconnected:
        return Disconnected(f"The connection to {self._name} has closed.")
