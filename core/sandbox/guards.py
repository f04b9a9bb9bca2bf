"""Keeps a running program's paths guarded, on Linux.

A guard is a mount, and goes with the file under it. Git and many editors save by replacing the file.
"""

import asyncio
import contextlib
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.core.errors import WorkbenchError
from workbench.core.events import Notice
from workbench.core.plaintext import listed
from workbench.core.processes.launch import Launch
from workbench.core.sandbox import bubblewrap
from workbench.core.sandbox.policy import Policy

if TYPE_CHECKING:
    from workbench.core.bench import Bench

POLL_SECONDS = 1


class Guards:
    def __init__(self, bench: "Bench") -> None:
        self._bench = bench
        # The policy of each sandbox that runs, by its outermost process.
        self._running: dict[int, Policy] = {}
        self._renewing = asyncio.Lock()
        self._polling: asyncio.Task[None] | None = None

    def keep(self, policy: Policy, leader: int) -> None:
        self._running[leader] = policy
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())

    def forget(self, policy: Policy) -> None:
        self._running = {leader: each for leader, each in self._running.items() if each is not policy}

    async def _poll(self) -> None:
        while self._running:
            await asyncio.sleep(POLL_SECONDS)
            await self.renew()

    async def renew(self) -> None:
        async with self._renewing:
            for leader, policy in list(self._running.items()):
                inner, lost = await asyncio.to_thread(_lost, leader, policy)
                # Another save may have come between, so one failure does not end a program.
                for _ in range(3):
                    if lost:
                        await self._cover(inner, lost)
                        inner, lost = await asyncio.to_thread(_lost, leader, policy)
                if lost:
                    await self._bench.processes.end(leader)
                    names = listed(map(self._bench.roots.show, lost))
                    self._bench.bus.publish(
                        Notice(f"A sandboxed program was ended, as {names} could not be closed to it again.")
                    )

    async def _cover(self, inner: int, lost: dict[Path, str]) -> None:
        script = Path(__file__).with_name("remount.py")
        words = (word for path, kind in lost.items() for word in (kind, str(path)))
        with contextlib.suppress(WorkbenchError):
            launch = Launch([sys.executable, "-I", "-S", script, str(inner), *words], Path("/"))
            await self._bench.processes.complete(launch, timeout=10)

    def close(self) -> None:
        if self._polling:
            self._polling.cancel()


def _lost(leader: int, policy: Policy) -> tuple[int, dict[Path, str]]:
    """A process in the sandbox, and the guarded paths that it sees with no mount on them."""
    import psutil

    try:
        # The first is bubblewrap's own. It has a child only once all is mounted.
        inner = psutil.Process(leader).children(recursive=True)
        rows = Path(f"/proc/{inner[0].pid}/mountinfo").read_bytes().splitlines() if inner[1:] else []
    except (psutil.Error, OSError):
        rows = []
    if not rows:
        return 0, {}
    mounted = {Path(os.fsdecode(_unescaped(row.split(b" ")[4]))) for row in rows}
    seen = f"/proc/{inner[0].pid}/root"
    return inner[0].pid, {
        path: kind
        for path, kind in bubblewrap.guards(policy).items()
        if path not in mounted and os.path.exists(f"{seen}{path}") and os.path.realpath(path) == str(path)
    }


def _unescaped(name: bytes) -> bytes:
    return re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), name)
