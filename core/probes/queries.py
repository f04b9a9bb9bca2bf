"""Questions about the probes, answered from this bench's buffer or from the one that it shares."""

import asyncio
import contextlib
import os
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import msgspec

from workbench.core.errors import WorkbenchError
from workbench.core.probes.answers import answer, is_of_own_recordings
from workbench.core.probes.event import ProbeEvent
from workbench.core.probes.relay.frames import APP, Kind, find_relay, frame
from workbench.core.probes.relay.server import Forwarded, Query, read_frame

if TYPE_CHECKING:
    from workbench.core.bench import Bench

ANSWER_SECONDS = 30
UNSENT_BYTES = 64 << 20


class Queries:
    """After `share`, events go on to the app that is open on the project, and it gives the answers."""

    scope = "workspace"

    def __init__(self, bench: "Bench") -> None:
        self._bench = bench
        self._sharing = False
        self._link: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self._sent_seq = 0
        self._turn = asyncio.Lock()
        # Keeps our runs and panes apart from the app's own.
        self._prefix = f"mcp{os.getpid()}-"

    def share(self) -> None:
        self._sharing = True
        self._bench.probes.run_prefix = self._prefix
        self._bench.probes.watch(self._forward)

    async def connect(self) -> None:
        """Look for the app, which may have opened or quit since last time."""
        async with self._turn:
            if self._link and (self._link[0].at_eof() or self._link[1].is_closing()):
                self._disconnect()
            if self._sharing and not self._link and (found := find_relay(self._bench.roots.cwd, [APP])):
                self._link = await asyncio.open_unix_connection(sock=found)
                self._forward(self._bench.probes.read(since_seq=self._sent_seq).events)

    async def ask(self, query: str, arguments: dict[str, Any]) -> Any:
        await self.connect()
        async with self._turn:
            if self._link and not is_of_own_recordings(self._bench, query, arguments):
                with contextlib.suppress(EOFError, ConnectionError):
                    return await self._ask_app(query, arguments, *self._link)
        return await answer(self._bench, query, arguments)

    async def _ask_app(
        self,
        query: str,
        arguments: dict[str, Any],
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> Any:
        if arguments.get("pane_id") in self._bench.panes.all:
            arguments = arguments | {"pane_id": self._prefix + arguments["pane_id"]}
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                writer.write(frame(Kind.QUERY, msgspec.json.encode(Query(query, arguments))))
                kind, payload = await read_frame(reader)
        except BaseException as error:
            # Its answer could still come, and be taken for the next one's.
            self._disconnect()
            if isinstance(error, TimeoutError):
                raise WorkbenchError(f"The open workbench did not answer in {ANSWER_SECONDS} s.") from None
            raise
        if kind == Kind.REFUSAL:
            raise WorkbenchError(payload.decode(errors="replace"))
        return msgspec.json.decode(payload)

    def _forward(self, events: Sequence[ProbeEvent]) -> None:
        if not self._link or self._link[1].is_closing() or self._link[0].at_eof():
            return
        writer = self._link[1]
        if writer.transport.get_write_buffer_size() > UNSENT_BYTES:
            self._disconnect()
            return
        for session_id, group in groupby(events, lambda event: event.session_id):
            run = self._bench.probes.run_info(session_id)
            named = [
                msgspec.structs.replace(e, pane_id=e.pane_id and self._prefix + e.pane_id) for e in group
            ]
            batch = Forwarded(run.command if run else "", str(run.cwd) if run and run.cwd else None, named)
            writer.write(frame(Kind.EVENTS, msgspec.json.encode(batch)))
            self._sent_seq = named[-1].seq

    def _disconnect(self) -> None:
        if self._link:
            self._link[1].close()
        self._link = None

    async def aclose(self) -> None:
        self._disconnect()
