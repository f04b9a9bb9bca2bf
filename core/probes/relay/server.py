"""The socket through which `workbench run` and `workbench mcp` reach this bench's probes."""

import asyncio
import contextlib
import itertools
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from workbench.core.config.locations import cache_dir, socket_path
from workbench.core.errors import WorkbenchError, explain
from workbench.core.events import Notice
from workbench.core.probes.event import ProbeEvent
from workbench.core.probes.relay.frames import (
    APP,
    FRAME_BYTES,
    HEADER,
    IN_PANE,
    PATIENCE_SECONDS,
    Kind,
    frame,
)
from workbench.core.processes.sockets import dial
from workbench.core.watch import reports

if TYPE_CHECKING:
    from workbench.core.bench import Bench
    from workbench.core.probes.buffer import Capture

log = logging.getLogger(__name__)

CLAIM_SECONDS = 1.0
QUIET_SECONDS = 0.3


class Begin(msgspec.Struct):
    command: str
    cwd: str
    session: int


class Query(msgspec.Struct):
    query: str
    arguments: dict[str, Any]


class Forwarded(msgspec.Struct):
    """Events of one run."""

    command: str
    cwd: str | None
    events: list[ProbeEvent]


class Watched(msgspec.Struct):
    events: list[reports.Event]
    asked_for: list[int]


class Recorded(msgspec.Struct):
    folder: str
    exit_code: int
    cut_short: bool
    blind_spots: list[str]


async def read_frame(reader: asyncio.StreamReader) -> tuple[int, bytes]:
    kind, size = HEADER.unpack(await reader.readexactly(HEADER.size))
    if size > FRAME_BYTES:
        raise ConnectionError("The frame is too large.")
    return kind, await reader.readexactly(size)


class Relay:
    """Listens for each root. Of two benches on one folder the first has it, until it quits."""

    scope = "workspace"

    def __init__(self, bench: "Bench") -> None:
        self._bench = bench
        self._servers: dict[Path, asyncio.Server] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._numbers = itertools.count(1)
        self._started: asyncio.Task[None] | None = None

    def start(self, listener: str = APP) -> "asyncio.Task[None]":
        """Returns at once. The task, which need not be awaited, ends when the socket is open."""
        if self._started is None:
            self._started = asyncio.create_task(self._open(listener))
            self._tasks.add(self._started)
        return self._started

    async def _open(self, listener: str) -> None:
        try:
            await self._claim(listener)
        except (WorkbenchError, OSError) as error:
            self._bench.bus.publish(Notice(f"`workbench run` cannot reach this workbench: {explain(error)}"))
        else:
            self._tasks.add(asyncio.create_task(self._keep_claiming(listener)))

    async def _keep_claiming(self, listener: str) -> None:
        while True:
            await asyncio.sleep(CLAIM_SECONDS)
            with contextlib.suppress(WorkbenchError, OSError):
                await self._claim(listener)

    async def _claim(self, listener: str) -> None:
        wanted = {socket_path(listener, root) for root in self._bench.roots.paths}
        for path in list(self._servers):
            if path not in wanted or not path.exists():
                self._release(path)
        for path in wanted - self._servers.keys():
            if other := dial(path, PATIENCE_SECONDS):
                other.close()
                continue
            self._servers[path] = await asyncio.start_unix_server(self._serve, path, limit=1 << 18)
            path.chmod(0o600)

    def _release(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        self._servers.pop(path).close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._tasks.add(task)
        capture: Capture | None = None
        quiet: asyncio.TimerHandle | None = None
        try:
            while True:
                kind, payload = await read_frame(reader)
                if kind == Kind.BEGIN and capture is None:
                    capture = self._begin(msgspec.json.decode(payload, type=Begin), writer)
                elif kind == Kind.OUTPUT and capture and payload:
                    capture.feed(payload[1:], payload[0])
                    if quiet:
                        quiet.cancel()
                    quiet = asyncio.get_running_loop().call_later(QUIET_SECONDS, capture.flush)
                elif kind in (Kind.WATCHED, Kind.RECORDED) and capture:
                    self._take_watched(kind, payload, capture)
                elif kind == Kind.EVENTS:
                    self._adopt(msgspec.json.decode(payload, type=Forwarded), len(payload))
                elif kind == Kind.QUERY:
                    writer.write(await self._reply(msgspec.json.decode(payload, type=Query)))
                else:
                    return
                await asyncio.sleep(0)
        except (EOFError, OSError, msgspec.MsgspecError, asyncio.CancelledError):
            pass
        except Exception:
            log.exception("A relay connection failed")
        finally:
            if capture:
                capture.close()
            writer.close()
            self._tasks.discard(task)

    def _begin(self, begin: Begin, writer: asyncio.StreamWriter) -> "Capture":
        panes = self._bench.panes.all.values()
        in_pane = any(pane.alive and pane.pty.pid == begin.session for pane in panes)
        writer.write(frame(Kind.ANSWER, IN_PANE if in_pane else b""))
        return self._bench.probes.begin_run(
            source="terminal",
            pane_id=f"outside-{next(self._numbers)}",
            command=begin.command,
            cwd=Path(begin.cwd),
        )

    def _take_watched(self, kind: int, payload: bytes, capture: "Capture") -> None:
        from workbench.core.recording.reader import Recording
        from workbench.core.recording.storage.streams import Store
        from workbench.core.watch.delivery import add_events
        from workbench.core.watch.runs import Watches

        run = self._bench.probes.run_info(capture.session_id)
        if run and kind == Kind.WATCHED:
            watched = msgspec.json.decode(payload, type=Watched)
            add_events(self._bench, run, capture.pane_id, watched.events, watched.asked_for)
        elif run:
            facts = msgspec.json.decode(payload, type=Recorded)
            store = Store(cache_dir("watched") / Path(facts.folder).name)
            recording = Recording(store, self._bench.roots, run.session_id, run.command)
            recording.running, recording.exit_code = False, facts.exit_code
            recording.cut_short, recording.blind_spots = facts.cut_short, facts.blind_spots
            self._bench.service(Watches).keep(recording)

    def _adopt(self, batch: Forwarded, size: int) -> None:
        if batch.events:
            self._bench.probes.adopt(
                batch.events, batch.command, Path(batch.cwd) if batch.cwd else None, size
            )

    async def _reply(self, query: Query) -> bytes:
        from workbench.core.probes.answers import answer

        try:
            return frame(
                Kind.ANSWER, msgspec.json.encode(await answer(self._bench, query.query, query.arguments))
            )
        except (WorkbenchError, TypeError) as error:
            return frame(Kind.REFUSAL, explain(error).encode(errors="replace"))

    async def aclose(self) -> None:
        tasks = list(self._tasks)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for path in list(self._servers):
            self._release(path)
