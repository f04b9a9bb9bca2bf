"""The bench's one debugger, which the agent and the person share."""

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.tools.debugger.backend import Exceptions, Point, Target
from workbench.tools.debugger.launching import adapters
from workbench.tools.debugger.session import DebugSession, Gate


class Debugger:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        # The last one stays after its end, for its output.
        self.session: DebugSession | None = None
        bench.reminders.append(self._reminder)

    @property
    def live(self) -> DebugSession | None:
        return self.session if self.session and self.session.state != "ended" else None

    def _reminder(self) -> str:
        live = self.live
        return f"The debugger holds `{live.target.command}`, which is {live.state}." if live else ""

    def require_live(self) -> DebugSession:
        if self.live is None:
            last = f" The last one: {self.session.ending}." if self.session else ""
            raise WorkbenchError(f"No program is being debugged.{last} Use launch or attach.")
        return self.live

    def require_idle(self) -> None:
        if live := self.live:
            raise WorkbenchError(
                f"`{live.target.command}` is already being debugged, and is {live.state}. "
                'End it first, with the action "stop" (or x in the debugger view).'
            )

    async def begin(
        self,
        target: Target,
        adapter: str | None,
        points: list[Point],
        exceptions: Exceptions,
        gate: Gate | None = None,
    ) -> DebugSession:
        chosen, program = await adapters.choose(self._bench, target, adapter)
        self.require_idle()
        self.session = session = DebugSession(self._bench, target, chosen, program, points)
        session.gate = gate
        await session.start(exceptions)
        return session

    async def aclose(self) -> None:
        if self.session:
            await self.session.end()
