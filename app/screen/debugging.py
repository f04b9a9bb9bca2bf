"""The person's side of the debugger: replay from the panel, and the view of a stopped program."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, cast

from workbench.app.interface import Window
from workbench.core.events import DebuggerChanged
from workbench.core.probes.event import ProbeEvent
from workbench.widgets.debugger.view import DebuggerView, Entry

if TYPE_CHECKING:
    from textual.widgets.tree import TreeNode

    from workbench.tools.debugger.backend import Move, Variable
    from workbench.tools.debugger.session import DebugSession
    from workbench.tools.debugger.snapshot import Snapshot

SHOWN_FRAMES = 100
# A step is usually over sooner, and the view should not blink.
RUNNING_SHOWS_AFTER_SECONDS = 0.25


class Debugging:
    def __init__(self, app: Window, focus_key: Callable[[], str]) -> None:
        self._app, self._focus_key = app, focus_key
        self._view: DebuggerView | None = None
        self._drawing = asyncio.Lock()
        self._drawn: Snapshot | None = None
        # The session that the person started or moved. Only they need to be told of its end.
        self._driven: DebugSession | None = None

    @property
    def _session(self) -> DebugSession | None:
        from workbench.tools.debugger.service import Debugger

        return self._app.bench.service(Debugger).session

    async def replay(self, event: ProbeEvent) -> None:
        replaying = await asyncio.to_thread(import_module, "workbench.tools.debugger.replay")
        self._app.say(f"Running the command of event {event.seq} again, under the debugger.")
        self._driven = await replaying.replay(self._app.bench, event, [])
        await self._draw()
        if self._view:
            self._view.take_focus()

    def toggle_focus(self) -> None:
        if self._view is None:
            self._app.say("No program is stopped in the debugger. r in the probe panel replays a failure.")
        elif self._view.has_focus_within:
            self._app.prompt.focus()
        else:
            self._view.take_focus()

    def changed(self, event: DebuggerChanged) -> None:
        self._app.attempt(self._draw(RUNNING_SHOWS_AFTER_SECONDS if event.state == "running" else 0))

    async def _draw(self, delay: float = 0) -> None:
        await asyncio.sleep(delay)
        async with self._drawing:
            session = self._session
            if session is None or session.state == "ended":
                await self._put_away(session)
                return
            if self._view is None and (session.state == "stopped" or session is self._driven):
                self._view = DebuggerView(
                    lambda order: self._app.attempt(self._obey(order)),
                    lambda node, handle: self._app.attempt(self._open(node, handle)),
                    self._focus_key(),
                )
                await self._app.panes.add_side(self._view)
            if self._view and session.state == "running":
                self._drawn = None
                self._view.show_running(session.target.command)
            elif self._view and session.snapshot and session.snapshot is not self._drawn:
                self._drawn = session.snapshot
                self._show_stop(self._view, session.snapshot)

    async def _put_away(self, session: DebugSession | None) -> None:
        view, self._view, self._drawn = self._view, None, None
        if view:
            if view.has_focus_within:
                self._app.prompt.focus()
            await self._app.panes.remove_side(view)
        if session and session is self._driven:
            self._driven = None
            self._app.say(f"Debugger: {session.ending}.")

    def _show_stop(self, view: DebuggerView, stop: Snapshot) -> None:
        from workbench.tools.debugger.report import own_frames, place

        bench = self._app.bench
        frames = [
            Entry(
                frame.name,
                place(bench, frame),
                is_frame=True,
                handle=None if stop.remark else frame,
                parts=_entries(stop.locals, stop.more_locals, stop.changed) if number == stop.index else None,
            )
            for number, frame in own_frames(bench, stop)[:SHOWN_FRAMES]
        ]
        view.show_stop(stop.halt.reason, (stop.halt.text, stop.remark), stop.source, frames)

    async def _obey(self, order: str) -> None:
        session = self._driven = self._session
        if session and order == "stop":
            await session.end()
        elif session and order == "pause":
            await session.pause()
        elif session and session.state == "stopped":
            await session.move(cast("Move", order))

    async def _open(self, node: TreeNode[Entry], handle: object) -> None:
        from workbench.tools.debugger.backend import Frame
        from workbench.tools.debugger.snapshot import locals_of, previewed

        session, stop = self._session, self._drawn
        if session is None or session.state != "stopped":
            return
        if isinstance(handle, Frame):
            entries = _entries(*await locals_of(session.backend, handle), {})
        else:
            ref, start = cast("tuple[int, int]", handle)
            page = await session.backend.variables(ref, start)
            end = start + len(page.variables)
            entries = _entries(await previewed(session.backend, page.variables), 0, {})
            if page.total > end:
                entries.append(Entry(f"{page.total - end:,} more", "", handle=(ref, end)))
        if self._view and self._drawn is stop:
            self._view.fill(node, entries)


def _entries(variables: list[Variable], more: int, changed: dict[str, str]) -> list[Entry]:
    entries = [
        Entry(each.name, each.value, changed=each.name in changed, handle=(each.ref, 0) if each.ref else None)
        for each in variables
    ]
    return [*entries, Entry(f"… {more:,} more", "")] if more > 0 else entries
