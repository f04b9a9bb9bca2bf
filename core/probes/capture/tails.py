"""The logs that a bench follows."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.core.errors import WorkbenchError, explain
from workbench.core.events import BadgeChanged, Failed
from workbench.core.plaintext import count
from workbench.core.probes.capture.duplicates import DuplicateFilter
from workbench.core.probes.capture.log_follower import CHUNK_BYTES, POLL_SECONDS, Follower

if TYPE_CHECKING:
    from workbench.core.bench import Bench

FOLLOWED_LOGS = 16


class Tails:
    scope = "workspace"

    def __init__(self, bench: "Bench") -> None:
        self._bench = bench
        self.following: dict[Path, asyncio.Task[None]] = {}

    def follow(self, name: str) -> bool:
        """From the file's present end. False if it is followed already, under any name."""
        # A link such as `current.log` is left unresolved, since rotating may point it elsewhere.
        path = self._bench.roots.absolute(name)
        if self._find(name):
            return False
        if len(self.following) >= FOLLOWED_LOGS:
            raise WorkbenchError(f"{FOLLOWED_LOGS} logs are followed already. Stop one with /tail stop FILE.")
        follower = Follower(path, name, from_end=True)
        self.following[path] = asyncio.create_task(self._pump(path, follower))
        self.following[path].add_done_callback(lambda _: follower.close())
        self._announce()
        return True

    async def stop(self, name: str = "") -> list[Path]:
        """One log, or all. Returns those that were stopped."""
        paths = self._find(name) if name else list(self.following)
        tasks = [self.following.pop(path) for path in paths]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._announce()
        return paths

    def _find(self, name: str) -> list[Path]:
        resolve = self._bench.roots.resolve
        return [path for path in self.following if resolve(path) == resolve(name)]

    def _announce(self) -> None:
        probes = self._bench.probes
        probes.duplicates = (probes.duplicates or DuplicateFilter()) if self.following else None
        self._bench.bus.publish(
            BadgeChanged("tail", count(len(self.following), "log") if self.following else "")
        )

    async def _pump(self, path: Path, follower: Follower) -> None:
        shown = self._bench.roots.show(path)
        capture = self._bench.probes.begin_run(source="log", pane_id=shown)
        try:
            while True:
                if data := await asyncio.to_thread(follower.read):
                    if len(data) < CHUNK_BYTES:
                        # A pane that shows the same lines goes first, since its run has a command to replay.
                        await asyncio.sleep(POLL_SECONDS)
                    capture.feed(data)
                else:
                    capture.flush()
                    await asyncio.sleep(POLL_SECONDS)
        except OSError as error:
            self.following.pop(path, None)
            self._announce()
            self._bench.bus.publish(Failed(f"Stopped following {shown}: {explain(error)}"))
        finally:
            capture.close()

    async def aclose(self) -> None:
        await self.stop()
