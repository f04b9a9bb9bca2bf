"""The bench's one debugger, which the agent and the person share."""

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.probes.news import Meanwhile
from workbench.core.watch.points import Point
from workbench.tools.debugger.backend import Exceptions, Target
from workbench.tools.debugger.launching import adapters, cargo
from workbench.tools.debugger.launching.lead_in import LeadIn
from workbench.tools.debugger.report import headline
from workbench.tools.debugger.session import DebugSession, Gate


class Debugger:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        # The last one stays after its end, for its output.
        self.session: DebugSession | None = None
        bench.reminders.append(self._reminder)
        bench.service(Meanwhile).notes.append(self._stopped_meanwhile)

    @property
    def live(self) -> DebugSession | None:
        return self.session if self.session and self.session.state != "ended" else None

    def _reminder(self) -> str:
        live = self.live
        return f"The debugger holds `{live.target.command}`, which is {live.state}." if live else ""

    def _stopped_meanwhile(self) -> str:
        """For the result of another tool, such as the `curl` that ran into a breakpoint."""
        live = self.live
        if live is None or not live.told_running or live.state != "stopped" or live.snapshot is None:
            return ""
        stop = headline(self._bench, live.snapshot).partition("\n")[0]
        return f"The debugged program is waiting. {stop}. debug continue shows that stop."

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
        *,
        libraries: bool = False,
        by_person: bool = False,
    ) -> DebugSession:
        lead_in = LeadIn(self._bench, by_person=by_person)
        try:
            # A program that is not there yet still has the kind `command`.
            if target.line and (target.kind == "command" or not target.is_watched):
                target = await lead_in.run(target)
            if target.kind == "cargo":
                target = await cargo.built(self._bench, target, {each.path for each in points if each.path})
            chosen, program = await adapters.choose(self._bench, target, adapter)
            if target.line and chosen.protocol == "dap":
                target = await lead_in.run(target)
            self.require_idle()
        except BaseException:
            await lead_in.close()
            raise
        self.session = session = DebugSession(self._bench, target, chosen, program, points)
        session.console.lead_in = lead_in
        session.gate, session.backend.libraries = gate, libraries
        await session.start(exceptions)
        return session

    async def aclose(self) -> None:
        if self.session:
            await self.session.end()
