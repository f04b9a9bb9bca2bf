"""The person's breakpoints and probes: setting them, and running their last command again with them."""

from __future__ import annotations

import asyncio
import dataclasses
import re
import shlex
from collections.abc import Callable
from typing import TYPE_CHECKING

from workbench.app.interface import Option
from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count, one_line
from workbench.core.processes.project_environment import using
from workbench.core.terminal.runs import ShellCommand
from workbench.widgets.editor.points import EditorPoint, name_at, row_with_value
from workbench.widgets.editor.rows import Mark
from workbench.widgets.hints import Hint

if TYPE_CHECKING:
    from workbench.app.editor.points import Placed
    from workbench.app.prompt.submitting import PromptWindow
    from workbench.app.screen.debugging import Debugging
    from workbench.core.terminal.pane import Pane
    from workbench.core.watch.runs import WatchedRun
    from workbench.widgets.editor.text import EditorText

STOP_SECONDS = 5
# These run none of the project's code, and some would do harm if they ran twice.
_CHORES = re.compile(
    r"\s*(?:cd|pushd|popd|ls|ll|la|tree|pwd|clear|history|cat|bat|less|more|head|tail|grep|rg|find|which|man|echo"
    r"|export|unset|source|\.|git|gh|rm|mv|cp|mkdir|touch|chmod|kill|vim?|nvim|nano|emacs|code|curl|sudo|ssh"
    r"|pip3?|(?:npm|pnpm|yarn|uv) (?:install|i|add|remove|publish|pip|sync))(?:\s|$)"
)


def is_chore(line: str) -> bool:
    return all(_CHORES.match(part) for part in re.split(r"&&|\|\||;", line) if part.strip())


class Instruments:
    def __init__(self, app: PromptWindow, debugging: Debugging, key_of: Callable[[str], str]) -> None:
        self._app, self._debugging, self._key_of = app, debugging, key_of
        self._watched: WatchedRun | None = None
        # What the person typed when asked, for want of a command in their shell.
        self._given: ShellCommand | None = None
        self._starting = asyncio.Lock()

    def hints(self) -> list[Hint]:
        last = self._last_command()
        run = f"run {one_line(last[1].line, 24)}" if last else "run"
        meanings = {"toggle_breakpoint": "break", "toggle_probe": "probe", "run_with_points": run}
        if self._debugging.is_stopped:
            meanings = {"run_with_points": "continue", "focus_debugger": "step", "toggle_breakpoint": "break"}
        return [(self._key_of(name).replace("Ctrl+", "^"), words, name) for name, words in meanings.items()]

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
        stop, probe = self._key_of("toggle_breakpoint"), self._key_of("toggle_probe")
        raise WorkbenchError(
            f"You have no breakpoint or probe. In the editor, {stop or 'a click in the gutter'} sets "
            f"a breakpoint, and {probe or 'a right click there'} probes a name."
        )

    def _last_command(self) -> tuple[Pane | None, ShellCommand] | None:
        found: list[tuple[Pane | None, ShellCommand]] = [(None, self._given)] if self._given else []
        for pane in self._app.bench.panes.all.values():
            found += [(pane, each) for each in pane.runs.history if not is_chore(each.line)]
        return max(found, key=lambda each: each[1].started, default=None)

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
        if (command := await self._command()) is None:
            return
        if self._watched and self._watched.pane:
            await self._watched.pane.stop()
        await self._debugging.end_own_session()
        for text in app.editing.pane.texts:
            text.values = {row: mark for row, mark in text.values.items() if mark.kind == "assertion"}
            text.announce_state()
        placed = app.editing.points.placed()
        # Their shell's PATH holds, even where the project has an environment of its own.
        with using("off" if command.encoded_variables else "on"):
            if all(each.expr and language_of(each.path) for each in placed):
                await self._watch(command, placed)
            else:
                await self._debug(command, placed)

    async def _command(self) -> ShellCommand | None:
        app = self._app
        if (last := self._last_command()) is None:
            line = await app.ask_text("You have run nothing in your shell yet. Which command should run?")
            self._given = ShellCommand(line, app.bench.roots.cwd, 0, "") if line else None
            return self._given
        shell, command = last
        if shell and shell.alive and shell.runs.command == command.line:
            if not await app.confirm(
                f"`{one_line(command.line, 60)}` still runs in your shell. Interrupt it?"
            ):
                return None
            shell.write(b"\x03")
            try:
                async with asyncio.timeout(STOP_SECONDS):
                    while shell.alive and not shell.runs.at_prompt:
                        await shell.changed(0.1)
            except TimeoutError:
                raise WorkbenchError(
                    "It did not stop at Ctrl+C. End it in your shell, and try again."
                ) from None
        return command

    async def _watch(self, command: ShellCommand, placed: list[Placed]) -> None:
        from workbench.core.watch.points import Point, check
        from workbench.core.watch.runs import Watches

        app = self._app
        points = [
            check(Point("probe", path, line, label=one_line(expr, 60), expr=expr))
            for path, line, expr in placed
        ]
        run = self._watched = await app.bench.service(Watches).start(
            app.bench, command.line, command.cwd, points, env=command.variables
        )
        assert run.pane
        run.pane.caption = "probed"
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

    async def _build(self, command: ShellCommand) -> None:
        """The debugger starts a compiled program by itself, and after an edit that would be the old one."""
        steps, _, last = command.line.rpartition("&&")
        try:
            if not shlex.split(steps) or is_chore(steps) or is_chore(last):
                return
        except ValueError:
            # That && is inside quotes.
            return
        pane = await self._app.bench.panes.run(steps.strip(), command.cwd, env=command.variables)
        pane.caption = "yours"
        while pane.exit_code is None:
            await pane.changed(1)
        if pane.exit_code:
            raise WorkbenchError(
                f"`{one_line(steps, 60)}` exited with code {pane.exit_code}. Its tab has the output."
            )

    async def _debug(self, command: ShellCommand, placed: list[Placed]) -> None:
        from workbench.tools.debugger.launching.shell_line import from_line

        target = await asyncio.to_thread(from_line, command.cwd, command.line)
        if target.kind not in ("command", "python", "node"):
            await self._build(command)
        await self._debugging.launch(dataclasses.replace(target, env=command.variables | target.env), placed)
