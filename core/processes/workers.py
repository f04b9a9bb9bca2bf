"""Running a parser in a worker process that has limits on time and memory, and that Esc can end."""

import asyncio
import contextlib
import os
import pickle
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_type_hints

from workbench.core.errors import WorkbenchError
from workbench.core.processes import worker_main
from workbench.core.processes.channel import MAX_MESSAGE_BYTES, Channel, checked
from workbench.core.processes.worker_main import Answer
from workbench.core.workspace.textfile import show_size

if TYPE_CHECKING:
    from workbench.core.bench import Bench

PARSE_SECONDS = 30.0
IDLE_SECONDS = 300
# A worker that grew past this is not kept for the next file.
_IDLE_BYTES = 200_000_000

T = TypeVar("T")
Process = asyncio.subprocess.Process


class Workers:
    scope = "process"
    size = 2

    def __init__(self, bench: "Bench") -> None:
        self._processes = bench.processes
        self._idle: list[Process] = []
        self._turns = asyncio.Semaphore(self.size)
        self._retiring: asyncio.Task[None] | None = None

    async def call(self, name: str, function: Callable[..., T], *arguments: object, returns: Any = None) -> T:
        """`name` is the file at work, for messages. `returns` stands in for a generic return annotation."""
        async with self._turns:
            process = await self._take()
            reusable = False
            try:
                answer = await self._watched(process, name, pickle.dumps((function, arguments)))
                reusable = _size(process) < _IDLE_BYTES
            finally:
                if reusable:
                    self._keep(process)
                else:
                    await self._end(process)
        if answer.error is not None:
            raise WorkbenchError(answer.error)
        result: T = checked(answer.value, returns or get_type_hints(function)["return"])
        return result

    async def aclose(self) -> None:
        if self._retiring:
            self._retiring.cancel()
        await self._retire(after=0)

    def _keep(self, process: Process) -> None:
        self._idle.append(process)
        if self._retiring:
            self._retiring.cancel()
        self._retiring = asyncio.create_task(self._retire(after=IDLE_SECONDS))

    async def _retire(self, after: float) -> None:
        await asyncio.sleep(after)
        while self._idle:
            await self._end(self._idle.pop())

    async def _take(self) -> Process:
        while self._idle:
            if (process := self._idle.pop()).returncode is None:
                return process
            self._processes.release(process.pid)
        # -P, so that no module in the user's project can stand in for one of ours.
        command = [sys.executable, "-P", "-m", worker_main.__name__]
        return await self._processes.spawn(
            command, cwd=Path("/"), stderr=asyncio.subprocess.DEVNULL, limit=MAX_MESSAGE_BYTES
        )

    async def _watched(self, process: Process, name: str, request: bytes) -> Answer:
        exchange = asyncio.ensure_future(_exchange(process, request))
        try:
            async with asyncio.timeout(PARSE_SECONDS):
                while not (await asyncio.wait([exchange], timeout=0.1))[0]:
                    if _size(process) > worker_main.MEMORY_BYTES:
                        raise MemoryError
            return exchange.result()
        except TimeoutError:
            raise WorkbenchError(
                f"Reading {name} was stopped after {PARSE_SECONDS:g} s. It is damaged or too complex; "
                "try a smaller part."
            ) from None
        except (MemoryError, EOFError, ValueError):
            raise WorkbenchError(
                f"The reader gave up on {name}: it is damaged, or needs more than "
                f"{show_size(worker_main.MEMORY_BYTES)} of memory."
            ) from None
        finally:
            exchange.cancel()

    async def _end(self, process: Process) -> None:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGKILL)
        self._processes.release(process.pid)
        await process.wait()


async def _exchange(process: Process, request: bytes) -> Answer:
    channel = Channel[Answer].to_child(process, Answer)
    channel.send(request)
    if answer := await channel.receive():
        return answer
    raise EOFError


def _size(process: Process) -> int:
    import psutil

    try:
        return int(psutil.Process(process.pid).memory_info().rss)
    except psutil.Error:
        return 0
