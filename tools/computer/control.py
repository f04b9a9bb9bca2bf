"""Whether the agent may use the desktop, and the process through which it does."""

import asyncio
import os
import sys
from typing import Any

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.events import BadgeChanged
from workbench.core.processes.channel import Channel
from workbench.core.system.installing import lacking

REQUIREMENTS = {"xa11y": "xa11y>=0.15.4,<0.16", "copykitten": "copykitten>=2.1,<3"}
ANSWER_SECONDS = 30
REPLY_BYTES = 32 << 20


def missing(bench: Bench) -> str | None:
    if lack := lacking("computer", REQUIREMENTS):
        return lack
    if sys.platform != "darwin" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return "There is no desktop: DISPLAY is not set. For a virtual one: xvfb-run -a workbench"
    return None


class Control:
    """The switch is not a setting, so no file can turn it on and it is never saved."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.is_on = False
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()

    async def switch(self, on: bool) -> None:
        if on and (lack := missing(self._bench)):
            raise WorkbenchError(lack)
        self.is_on = on
        self._bench.bus.publish(BadgeChanged("computer", "computer on" if on else ""))
        if not on:
            await self.aclose()

    async def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        async with self._turn:
            # It may have been turned off while the call waited for approval.
            if not self.is_on:
                raise WorkbenchError("The user turned the computer tool off.")
            try:
                async with asyncio.timeout(ANSWER_SECONDS):
                    reply = await self._exchange(request)
            except BaseException as error:
                # Ending the process is the only way to stop its typing.
                await self.aclose()
                if isinstance(error, TimeoutError):
                    raise WorkbenchError(f"The desktop gave no answer in {ANSWER_SECONDS} s.") from None
                raise
        if "error" in reply:
            raise WorkbenchError(reply["error"])
        return reply

    async def _exchange(self, request: dict[str, Any]) -> dict[str, Any]:
        if self._process is None or self._process.returncode is not None:
            # -P keeps the project's own modules from standing in for ours.
            command = [sys.executable, "-P", "-m", "workbench.tools.computer.desktop"]
            self._process = await self._bench.processes.spawn(command, limit=REPLY_BYTES)
        process = self._process
        channel = Channel[dict[str, Any]].to_child(process, dict[str, Any])
        channel.send(request)
        if (reply := await channel.receive()) is None:
            assert process.stderr
            last = (await process.stderr.read()).decode(errors="replace").strip().rpartition("\n")[2]
            raise WorkbenchError(f"The desktop's process ended. {last}".strip())
        return reply

    async def aclose(self) -> None:
        process, self._process = self._process, None
        if process:
            await self._bench.processes.end(process.pid)
