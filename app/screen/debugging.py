"""The person's side of the debugger: replay from the panel, and the view of a stopped program."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, cast

from workbench.app.screen.loaded_sources import LoadedSources
from workbench.core.errors import WorkbenchError
from workbench.core.events import DebuggerChanged
from workbench.core.logs import redact
from workbench.core.model.messages import Attachment, Text
from workbench.core.plaintext import encodable, one_line
from workbench.core.probes.event import ProbeEvent
from workbench.core.views import CodeView
from workbench.widgets.debugger.view import DebuggerView, Entry

if TYPE_CHECKING:
    from textual.widgets.tree import TreeNode

    from workbench.app.editor.points import Placed
    from workbench.app.prompt.submitting import PromptWindow
    from workbench.core.watch.points import Point
    from workbench.tools.debugger.backend import Exceptions, Frame, Move, Target, Variable
    from workbench.tools.debugger.session import DebugSession
    from workbench.tools.debugger.snapshot import Snapshot

SHOWN_FRAMES = 100
# A step is usually over sooner, and the view should not blink.
RUNNING_SHOWS_AFTER_SECONDS = 0.25


class Debugging:
    def __init__(self, app: PromptWindow, offer: Callable[[str, Attachment], None]) -> None:
        """`offer` puts a token in the prompt, with the evidence that it stands for."""
        self._app, self._offer = app, offer
        # The frame that the view's cursor is in.
        self._frame: Frame | None = None
        # The session that the person launched, and the points in the live one that come from the editor.
        self._launched: DebugSession | None = None
        self._own_points: dict[Placed, Point] = {}
        self._sources: tuple[DebugSession | None, LoadedSources] = None, LoadedSources()
        self._revealed_editor = False
        self._evaluated: list[str] = []
        self._view: DebuggerView | None = None
        self._drawing = asyncio.Lock()
        self._drawn: Snapshot | None = None
        # The session that the person started or moved. Only they need to be told of its end.
        self._driven: DebugSession | None = None

    @property
    def _session(self) -> DebugSession | None:
        from workbench.tools.debugger.service import Debugger

        return self._app.bench.service(Debugger).session

    @property
    def _loaded(self) -> LoadedSources:
        if self._sources[0] is not self._session:
            self._sources = self._session, LoadedSources()
        return self._sources[1]

    @property
    def is_stopped(self) -> bool:
        return self._drawn is not None

    async def launch(self, target: Target, placed: Sequence[Placed]) -> None:
        from workbench.tools.debugger.service import Debugger

        self._own_points = {each: each.as_point() for each in placed}
        self._app.say(f"Running `{one_line(target.command, 60)}` under the debugger.")
        debugger = self._app.bench.service(Debugger)
        exceptions = "none" if all(each.expr for each in placed) else "uncaught"
        session = await debugger.begin(
            target, None, list(self._own_points.values()), cast("Exceptions", exceptions), by_person=True
        )
        self._launched = self._driven = session
        self._sources = session, (loaded := LoadedSources(placed))
        self._app.editing.values.follow(
            session.console.session_id,
            lambda *reported: loaded.line_of_value(list(self._own_points), *reported),
        )
        if pane := session.console.pane:
            pane.caption = "debugged"
        await self._draw()

    async def end_own_session(self) -> None:
        if self._launched:
            await self._launched.end()
            await self._draw()

    async def use_points(self, placed: Sequence[Placed]) -> None:
        """Give a live session the editor's points as they are now, and leave it the agent's."""
        session = self._session if self._view or self._launched else None
        if session and session.state != "ended":
            others = [each for each in session.points if each not in self._own_points.values()]
            placed = list(map(self._loaded.point, placed))
            self._own_points = {each: self._own_points.get(each) or each.as_point() for each in placed}
            await session.set_points([*others, *self._own_points.values()])

    async def replay(self, event: ProbeEvent) -> None:
        replaying = await asyncio.to_thread(import_module, "workbench.tools.debugger.replay")
        self._app.say(f"Running the command of event {event.seq} again, under the debugger.")
        self._driven = await replaying.replay(self._app.bench, event, [])
        await self._draw()
        self._focus_view()

    def _focus_view(self) -> None:
        if self._view:
            self._app.panes.set_shown(self._view, True)
            self._view.take_focus()

    def toggle_focus(self) -> None:
        if self._view is None:
            self._app.say(
                "No program is stopped in the debugger. Set a breakpoint in the editor and run from there, "
                "or replay a failure with r in the probe panel."
            )
        elif self._view.has_focus_within:
            self._app.prompt.focus()
        else:
            self._focus_view()

    def act_at_stop(self, action: str) -> None:
        """Do from the palette what a key of the view does."""
        if not (self._view and self._drawn):
            raise WorkbenchError("No program is stopped in the debugger.")
        self._focus_view()
        if action == "evaluate":
            self._view.action_evaluate()
        else:
            self._view.action_order(action)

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
                    lambda order: self._app.attempt(self.obey(order)),
                    lambda node, handle: self._app.attempt(self._open(node, handle)),
                    lambda expression: self._app.attempt(self._evaluate(expression)),
                    lambda entry: self._app.attempt(self._visit(entry.handle)),
                    self._app.label_of_key("focus_debugger"),
                )
                await self._app.panes.add_side(self._view)
            if self._view and session.state == "running":
                self._drawn = None
                self._view.show_running(session.target.command)
                self._leave_editor()
            elif self._view and session.snapshot and session.snapshot is not self._drawn:
                stop = session.snapshot
                source = (
                    await asyncio.to_thread(self._loaded.source_around, stop.frame) if stop.frame else None
                )
                self._drawn, self._frame, self._evaluated = stop, stop.frame, []
                self._show_stop(self._view, stop, source)
                await self._show_in_editor()

    async def _put_away(self, session: DebugSession | None) -> None:
        view, self._view, self._drawn = self._view, None, None
        if view:
            if view.has_focus_within:
                self._app.go_to(self._app.editing.pane.focus_target if self._launched else self._app.prompt)
            await self._app.panes.remove_side(view)
            self._leave_editor()
        if (
            self._revealed_editor
            and session is not self._driven
            and not self._app.editing.pane.has_focus_within
        ):
            self._app.panes.set_shown(self._app.editing.pane, False)
        self._revealed_editor = False
        if session and session is self._driven:
            self._driven = None
            self._app.say(f"Debugger: {session.ending}.")
        if session and session is self._launched:
            from workbench.tools.debugger.report import remarks

            self._launched = None
            for remark in await remarks(session):
                self._app.say(remark, "warning")

    def _leave_editor(self) -> None:
        if self._app.panes.editor:
            self._app.editing.clear_stop()
            self._app.editing.pane.redraw()

    async def _show_in_editor(self) -> None:
        """The agent's stops never take the editor from under the person's fingers."""
        app, frame, panes = self._app, self._frame, self._app.panes
        in_editor = panes.pane_of(app.focused) is panes.editor
        if frame is None or frame.path is None or (in_editor and self._driven is not self._session):
            self._leave_editor()
            return
        was_wanted = panes.editor is not None and panes.is_wanted(panes.editor)
        # The view shows the source of a file that the editor cannot open.
        with contextlib.suppress(WorkbenchError, OSError):
            await app.editing.show_stop(frame.path, self._loaded.line_now(frame.path, frame.line))
            self._revealed_editor = self._revealed_editor or not was_wanted
            if panes.has_room_for_all and not was_wanted:
                panes.set_shown(app.editing.pane, True)
            app.editing.pane.redraw()

    async def _visit(self, frame: object) -> None:
        from workbench.tools.debugger.backend import Frame

        if isinstance(frame, Frame) and frame != self._frame and self._drawn:
            self._frame = frame
            source = await asyncio.to_thread(self._loaded.source_around, frame)
            if self._view and self._drawn and self._frame is frame:
                self._view.show_source(source)
                await self._show_in_editor()

    async def _evaluate(self, expression: str) -> None:
        from workbench.tools.debugger.snapshot import previewed

        session, view, stop = self._session, self._view, self._drawn
        if not (session and view and stop):
            return
        try:
            frame = await session.frame(
                None if stop.remark or not self._frame else stop.frames.index(self._frame)
            )
            [found] = await previewed(session.backend, [await session.backend.evaluate(expression, frame)])
        except WorkbenchError as error:
            view.add_result(expression, str(error).strip().rpartition("\n")[2], failed=True)
        else:
            view.add_result(expression, found.value or "no value")
            self._evaluated.append(f"{expression} = {one_line(found.value, 500)}")

    def _hand_over(self, session: DebugSession, stop: Snapshot) -> None:
        from workbench.core.secrets.masks import Masks
        from workbench.tools.debugger.report import headline, place, stop_parts

        bench = self._app.bench
        lines = [
            f"The debugger held `{session.target.command}` here. `debug` can drive it. As data:",
            headline(bench, stop),
            *stop_parts(bench, stop)[0],
            *(f"The user evaluated: {each}" for each in self._evaluated),
        ]
        text = bench.service(Masks).hide(redact(encodable("\n".join(lines))))
        self._offer(
            f"[stop at {one_line(place(bench, stop.frame), 80)}]" if stop.frame else "[stop]", Text(text)
        )

    def _show_stop(self, view: DebuggerView, stop: Snapshot, source: CodeView | None) -> None:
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
        view.show_stop(
            stop.halt.reason,
            (stop.halt.text, stop.remark, stop.stale and "Edited since the launch."),
            source,
            frames,
        )

    async def obey(self, order: str) -> None:
        session = self._driven = self._session
        if order in ("ask", "open"):
            if order == "ask" and session and self._drawn:
                self._hand_over(session, self._drawn)
            elif self._drawn and self._frame and (path := self._frame.path):
                await self._app.editing.open(path, self._loaded.line_now(path, self._frame.line))
        elif session and order == "stop":
            await session.end()
        elif session and order == "pause":
            stacks = await session.pause()
            if self._view and session.state == "running":
                self._view.show_blocked(_stack_entries(stacks))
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


def _stack_entries(lines: Sequence[str]) -> list[Entry]:
    """An indented line is a frame of the stack above it."""
    stacks: list[tuple[str, list[Entry]]] = []
    for line in lines:
        if line.startswith(" "):
            stacks[-1][1].append(Entry(line.strip(), ""))
        else:
            stacks.append((line.removesuffix(":"), []))
    return [Entry(name, "", is_frame=True, parts=frames) for name, frames in stacks]


def _entries(variables: list[Variable], more: int, changed: dict[str, str]) -> list[Entry]:
    entries = [
        Entry(each.name, each.value, changed=each.name in changed, handle=(each.ref, 0) if each.ref else None)
        for each in variables
    ]
    return [*entries, Entry(f"… {more:,} more", "")] if more > 0 else entries
