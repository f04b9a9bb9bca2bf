"""Keeps a running program's paths guarded, on Linux.

A guard is a mount, and goes with the file under it. Git and many editors save by replacing the file.
"""

import asyncio
import contextlib
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.core.errors import WorkbenchError
from workbench.core.events import Notice
from workbench.core.plaintext import listed
from workbench.core.processes.launch import Launch
from workbench.core.sandbox import bubblewrap
from workbench.core.sandbox.placeholders import Placeholders
from workbench.core.sandbox.policy import Policy

if TYPE_CHECKING:
    from workbench.core.bench import Bench

POLL_SECONDS = 1


@dataclass
class _Running:
    policy: Policy
    placeholders: Placeholders
    # What is mounted here, if anything, is no longer the right thing.
    outdated: set[Path] = field(default_factory=set)

    @cached_property
    def guards(self) -> dict[Path, str]:
        return bubblewrap.guards(self.policy)


class Guards:
    def __init__(self, bench: "Bench", policy_now: Callable[[], Policy]) -> None:
        self._bench, self._policy_now = bench, policy_now
        # By each sandbox's outermost process.
        self._running: dict[int, _Running] = {}
        self._covering = asyncio.Lock()
        self._polling: asyncio.Task[None] | None = None
        # Why programs were ended, until a result has told the model.
        self.untold: list[str] = []

    def keep(self, policy: Policy, placeholders: Placeholders, leader: int) -> None:
        self._running[leader] = _Running(policy, placeholders)
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())

    def forget(self, policy: Policy) -> None:
        self._running = {leader: each for leader, each in self._running.items() if each.policy is not policy}

    async def _poll(self) -> None:
        while self._running:
            await asyncio.sleep(POLL_SECONDS)
            async with self._covering:
                await self._cover_all()

    async def renew(self) -> None:
        """Close to each running program all that would be closed to a new one."""
        if not self._running:
            return
        wanted = await asyncio.to_thread(lambda: bubblewrap.guards(self._policy_now()))
        async with self._covering:
            for each in self._running.values():
                each.outdated |= {path for path, guard in wanted.items() if each.guards.get(path) != guard}
                each.guards |= wanted
            await self._cover_all()

    async def _cover_all(self) -> None:
        for running in self._running.values():
            running.placeholders.renew()
        for leader, running in list(self._running.items()):
            # A save in the middle of covering makes it fail, so one failure does not end a program.
            for _ in range(5):
                inner, lost = await asyncio.to_thread(_lost, leader, running)
                if not lost or await self._cover(inner, lost):
                    running.outdated -= lost.keys()
                    break
            else:
                await self._bench.processes.end(leader, sandbox_first=True)
                names = listed(map(self._bench.roots.show, lost))
                self.untold.append(f"A sandboxed program was ended, as {names} could not be closed to it.")
                self._bench.bus.publish(Notice(self.untold[-1]))

    async def _cover(self, inner: int, lost: dict[Path, str]) -> bool:
        script = Path(__file__).with_name("remount.py")
        words = (word for path, guard in lost.items() for word in (guard, str(path)))
        with contextlib.suppress(WorkbenchError):
            launch = Launch([sys.executable, "-I", "-S", script, str(inner), *words], Path("/"))
            return (await self._bench.processes.complete(launch, timeout=10)).code == 0
        return False

    def close(self) -> None:
        if self._polling:
            self._polling.cancel()


def _lost(leader: int, running: _Running) -> tuple[int, dict[Path, str]]:
    """A process in the sandbox, and the guards that it lacks, outermost first."""
    import psutil

    try:
        # The first is bubblewrap's own. It has a child only once all is mounted.
        inner = psutil.Process(leader).children(recursive=True)
        rows = Path(f"/proc/{inner[0].pid}/mountinfo").read_bytes().splitlines() if inner[1:] else []
    except (psutil.Error, OSError):
        rows = []
    if not rows:
        return 0, {}
    covered = {Path(os.fsdecode(_unescaped(row.split(b" ")[4]))) for row in rows} - running.outdated
    seen = f"/proc/{inner[0].pid}/root"
    return inner[0].pid, {
        path: guard
        for path, guard in sorted(running.guards.items())
        if path not in covered and os.path.exists(f"{seen}{path}") and os.path.realpath(path) == str(path)
    }


def _unescaped(name: bytes) -> bytes:
    return re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), name)
