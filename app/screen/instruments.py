"""The person's breakpoints and probes: setting them, and running their last command again with them."""

from __future__ import annotations

import asyncio
import dataclasses
from functools import partial
from typing import TYPE_CHECKING

from workbench.app.interface import Option
from workbench.app.screen.last_command import LastCommand
from workbench.app.screen.loaded_sources import LoadedSources
from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count, one_line
from workbench.core.processes.project_environment import using
from workbench.widgets.editor.points import EditorPoint, name_at, row_with_value
from workbench.widgets.editor.rows import Mark
from workbench.widgets.hints import Hint

if TYPE_CHECKING:
    from workbench.app.editor.points import Placed
    from workbench.app.prompt.submitting import PromptWindow
    from workbench.app.screen.debugging import Debugging
    from workbench.core.terminal.pane import Pane
    from workbench.core.terminal.shell_state import ShellCommand
    from workbench.core.watch.runs import WatchedRun
    from workbench.widgets.editor.text import EditorText


OTHER_HINTS_COLUMNS = 44


class Instruments:
    def __init__(self, app: PromptWindow, debugging: Debugging) -> None:
        self._app, self._debugging = app, debugging
        self._watched: WatchedRun | None = None
        self._last = LastCommand(app)
        self._starting = asyncio.Lock()

    def hints(self) -> list[Hint]:
        last = self._last.find()
        room = max(24, self._app.editing.pane.size.width - OTHER_HINTS_COLUMNS)
        run = f"run {one_line(last.line, room)}" if last else "run"
        meanings = {"toggle_breakpoint": "break", "toggle_probe": "probe", "run_with_points": run}
        if self._debugging.is_stopped:
            meanings = {"run_with_points": "continue", "focus_debugger": "step", "toggle_breakpoint": "break"}
        return [
            (self._app.label_of_key(name).replace("Ctrl+", "^"), words, name)
            for name, words in meanings.items()
        ]

    def _text(self) -> EditorText:
        if (file := self._app.editing.current) is None:
            raise WorkbenchError("Open a file first, with /open, and put the cursor on the line.")
        self._app.go_to(file.text)
        return file.text

    async def toggle_breakpoint(self) -> None:
        text = self._text()
        await self._toggle(text, EditorPoint(text.cursor_location[0]))

    async def toggle_probe(self) -> None:
        text = self._text()
        row, column = min(text.selection)
        here = [point for point in text.points if point.row == row and point.expr]
        expr = " ".join(map(str.strip, text.selected_text.splitlines())) or name_at(text.lines[row], column)
        # From the margin no name is pointed at, so there it takes away whatever probe the line has.
        in_margin = text.selection.is_empty and not text.lines[row][: column + 1].strip()
        if here and (in_margin or not expr):
            expr = here[-1].expr
        elif not expr.strip():
            expr = (await self._app.ask_text(f"Expression to probe at line {row + 1}") or "").strip()
        if not expr:
            return
        point = EditorPoint(row, expr)
        if point not in text.points and (later := row_with_value(text.lines, row, expr)) != row:
            point = EditorPoint(row if later is None else later, expr)
            where = (
                "shows its value before this line"
                if later is None
                else f"is on line {later + 1}, once it is set"
            )
            if point not in text.points:
                self._app.notify(f"The probe of {one_line(expr, 40)} {where}.", timeout=4, markup=False)
        await self._toggle(text, point)

    async def _toggle(self, text: EditorText, point: EditorPoint) -> None:
        text.points = (
            [each for each in text.points if each != point] if point in text.points else [*text.points, point]
        )
        self._app.editing.pane.offer("")
        if point.expr and point.row in text.values and text.values[point.row].kind != "assertion":
            del text.values[point.row]
        text.announce_state()
        await self._debugging.use_points(self._app.editing.points.placed())

    async def clear(self) -> None:
        removed = len(self._app.editing.points)
        self._app.editing.points.clear()
        await self._debugging.use_points([])
        self._app.say(f"Removed {count(removed, 'breakpoint or probe', 'breakpoints and probes')}.")

    async def choose(self) -> None:
        placed, roots = self._require_points(), self._app.bench.roots
        options = [
            Option(str(number), f"{roots.show(path)}:{line}", f"probe {expr}" if expr else "breakpoint")
            for number, (path, line, expr) in enumerate(placed)
        ]
        if (number := await self._app.choose("Your breakpoints and probes", options)) is not None:
            await self._app.editing.open(*placed[int(number)][:2])

    def _require_points(self) -> list[Placed]:
        if placed := self._app.editing.points.placed():
            return placed
        stop, probe = self._app.label_of_key("toggle_breakpoint"), self._app.label_of_key("toggle_probe")
        raise WorkbenchError(
            f"You have no breakpoint or probe. In the editor, {stop or 'a click in the gutter'} sets "
            f"a breakpoint, and {probe or 'a right click there'} probes a name."
        )

    async def run(self) -> None:
        if self._debugging.is_stopped:
            await self._debugging.obey("continue")
        elif not self._starting.locked():
            async with self._starting:
                await self._run_again()

    async def _run_again(self) -> None:
        from workbench.core.watch.plan import language_of

        app = self._app
        self._require_points()
        for file in list(app.editing.files.values()):
            if not await file.settle(("save", "cancel")):
                return
        if (command := await self._last.ready_to_run()) is None:
            return
        if self._watched and self._watched.pane:
            await self._watched.pane.stop()
        await self._debugging.end_own_session()
        app.editing.values.drop_followed()
        for text in app.editing.pane.texts:
            text.values = {row: mark for row, mark in text.values.items() if mark.kind == "assertion"}
            text.announce_state()
        placed = app.editing.points.placed()
        # Their shell's PATH holds, even where the project has an environment of its own.
        with using("off" if command.shell.is_known else "on"):
            if all(each.expr and language_of(each.path) for each in placed):
                await self._watch(command, placed)
            else:
                await self._debug(command, placed)

    async def _watch(self, command: ShellCommand, placed: list[Placed]) -> None:
        from workbench.core.watch.points import check
        from workbench.core.watch.runs import Watches

        app = self._app
        points = [check(each.as_point()) for each in placed]
        run = self._watched = await app.bench.service(Watches).start(
            app.bench, command.line, command.cwd, points, env=command.shell.variables
        )
        app.editing.values.follow(run.run_id, partial(LoadedSources(placed).line_of_value, placed))
        assert run.pane
        run.pane.caption = "probed"
        app.say(f"Running `{one_line(command.line, 60)}` with your probes.")
        app.terminal.show(run.pane)
        app.attempt(self._report(run, run.pane))

    async def _report(self, run: WatchedRun, pane: Pane) -> None:
        """Say why a probe gave nothing, in the chat and beside its line."""
        from workbench.core.watch.points import NOT_LOADED, NOT_REACHED, NOT_WATCHED

        app = self._app
        while pane.exit_code is None:
            await pane.changed(1)
        running = await run.catch_up()
        if pane.cut_short:
            return
        points = run.watch.findings.points
        values = count(sum(point.hits for point in points), "value")
        app.say(
            f"`{one_line(run.command, 60)}` exited with code {pane.exit_code}. Your probes gave {values}."
        )
        remarks = run.watch.findings.remarks(running=running)
        for remark in remarks:
            app.say(remark, "warning")
        for point in points:
            remark = next((each for each in remarks if each.startswith(point.title(app.bench.roots))), "")
            state = next((words for words in (NOT_WATCHED, NOT_LOADED, NOT_REACHED) if words in remark), "")
            if state and point.path and (file := app.editing.files.get(point.path)) and not file.text.dirty:
                file.text.values.setdefault(point.line - 1, Mark("probe", f"{point.label}: {state}"))
                file.text.announce_state()

    async def _debug(self, command: ShellCommand, placed: list[Placed]) -> None:
        from workbench.tools.debugger.launching.shell_line import from_line

        target = await asyncio.to_thread(from_line, command.cwd, command.line, [each.path for each in placed])
        await self._debugging.launch(
            dataclasses.replace(target, env=command.shell.variables | target.env), placed
        )
