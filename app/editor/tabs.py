"""The editor as the app uses it: opening files, doing what its keys ask, and guarding unsaved work."""

import asyncio
import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from workbench.app.editor.dialogs import FilePicker
from workbench.app.editor.live_values import LiveValues
from workbench.app.editor.open_file import MOST_BYTES, OpenFile
from workbench.app.editor.points import Points
from workbench.app.editor.rescue import RescueCopies
from workbench.app.editor.suggestions import Suggesting
from workbench.app.interface import Option, Window
from workbench.core.config.locations import state_dir
from workbench.core.errors import WorkbenchError
from workbench.core.events import FilesWritten, RootsChanged, SettingChanged
from workbench.core.next_edit.secrets import is_secret_name
from workbench.core.views import Location
from workbench.core.workspace import textfile
from workbench.core.workspace.alignment import differences, row_now
from workbench.core.workspace.file_index import FileIndex
from workbench.core.workspace.listing import list_files
from workbench.tools.lsp.handle import Place
from workbench.tools.lsp.service import LanguageServers
from workbench.widgets.editor.pane import Editor
from workbench.widgets.editor.syntax import syntax_for
from workbench.widgets.hints import Hint

MOST_TABS = 8
LOOK_SECONDS = 0.3
OFFER = "Ctrl+N switches on next-edit suggestions. They send nearby code to {model}, and cost tokens."

log = logging.getLogger(__name__)


def _is_first_offer() -> bool:
    """Whether suggestions were never offered before. True too if that cannot be recorded."""
    try:
        (state_dir() / "next-edit-offered").touch(exist_ok=False)
    except OSError as error:
        return not isinstance(error, FileExistsError)
    return True


class EditorWindow(Window, Protocol):
    def perform(self, name: str) -> None: ...


class Editing:
    def __init__(self, app: EditorWindow, hints: Callable[[], Sequence[Hint]]) -> None:
        """`hints` gives the keys to show for breakpoints and probes."""
        self._app, self._bench = app, app.bench
        # The one used longest ago comes first.
        self.files: dict[Path, OpenFile] = {}
        self.suggesting = Suggesting(app.bench)
        self.pane = Editor(self._request, lambda: self.suggesting.status, hints)
        self.points = Points(lambda: self.pane.texts)
        self._rescue, self.values = RescueCopies(), LiveValues(app.bench)
        self._opening = asyncio.Lock()
        self._way_back: list[Place] = []
        # The open files that the person has been in, and not only the debugger.
        self._greeted: set[Path] = set()
        self._bench.writer.guards.append(self._guard)
        self._bench.bus.subscribe(FilesWritten, lambda _: self._files_written())
        self._bench.bus.subscribe(SettingChanged, lambda _: self._settings_changed())
        self._bench.bus.subscribe(RootsChanged, lambda _: self._settings_changed())
        app.attempt(self._keep_up())

    @property
    def current(self) -> OpenFile | None:
        return self.files.get(self.pane.current.path) if self.pane.current else None

    async def open(self, path: Path, line: int = 0, column: int = 0, *, focus: bool = True) -> None:
        """With line 0, the cursor stays where it was."""
        real = self._bench.roots.resolve(path)
        async with self._opening:
            file = self.files.pop(real) if real in self.files else await self._load(real)
            self.files[real] = file
            # A link's own name counts too.
            if is_secret_name(path):
                file.keep_secret()
            self.pane.switch_to(file.text)
            if focus:
                self._app.go_to(file.text)
            if line:
                file.text.reveal((line - 1, column))
            await self._close_spare_tabs()
        if focus and real not in self._greeted:
            self._greeted.add(real)
            self._offer_suggestions()
            await file.offer_rescue_copy()

    async def open_named(self, places: Sequence[Location]) -> None:
        """Open one of these. A model often names a file without its folders."""
        roots, found = self._bench.roots, list[Location]()
        for place in dict.fromkeys(places):
            if os.path.lexists(roots.resolve(place.path)):
                found.append(place)
            else:
                ending = f"/{place.path.removeprefix('./')}"
                names = [name for name in await list_files(self._bench) if name.endswith(ending)]
                found += [Location(name, place.line) for name in names]
        if len(found) > 1:
            options = [Option(str(number), f"{each.path}:{each.line}") for number, each in enumerate(found)]
            if (number := await self._app.choose("Open which?", options)) is None:
                return
            found = [found[int(number)]]
        place = (found or places)[0]
        await self.open(roots.resolve(place.path), place.line)

    async def show_stop(self, path: Path, line: int) -> None:
        """Mark the line of the saved file that the debugger is stopped on, without taking the focus."""
        self.clear_stop()
        await self.open(path, focus=False)
        if file := self.current:
            text = file.text
            text.stop_row = row_now(line - 1, differences(text.saved_lines, text.lines) if text.dirty else [])
            text.reveal((text.stop_row, 0))

    def clear_stop(self) -> None:
        for text in self.pane.texts:
            text.stop_row = None
            text.refresh()

    async def _load(self, path: Path) -> OpenFile:
        name = self._bench.roots.show(path)
        rescued = await asyncio.to_thread(self._rescue.left_behind, path)
        if rescued and not os.path.lexists(path):
            content = textfile.decode(b"", name)
        else:
            content = await asyncio.to_thread(textfile.load, path, name, MOST_BYTES)
        file = OpenFile(self._app, path, content, self.suggesting, self._rescue)
        file.text.syntax = await asyncio.to_thread(syntax_for, path, file.text.lines)
        await self._mount()
        await self.pane.add(file.text)
        self.suggesting.follow_repository(path)
        self.values.show_all(file.text)
        self.points.opened(file.text)
        return file

    async def _mount(self) -> None:
        if self._app.panes.editor is None:
            await self._app.panes.add_editor(self.pane)

    async def _close_spare_tabs(self) -> None:
        for file in list(self.files.values())[:-1]:
            if len(self.files) > MOST_TABS and not file.text.dirty and not file.busy.locked():
                await self._drop(file)

    async def _drop(self, file: OpenFile) -> None:
        if self.files.pop(file.path, None):
            file.keep_rescue_copy()
            self._greeted.discard(file.path)
            self.points.closed(file.text)
            self.suggesting.history.seal()
            await self.pane.drop(file.text)

    def _offer_suggestions(self) -> None:
        settings = self._bench.settings.next_edit
        if settings.enabled is None and _is_first_offer():
            self.pane.offer(OFFER.format(model=settings.model))

    def toggle_focus(self) -> None:
        app = self._app
        if app.panes.pane_of(app.focused) is self.pane:
            app.go_to(app.prompt)
            app.panes.set_shown(self.pane, bool(self.files))
        elif self.pane.is_mounted:
            app.go_to(self.pane.focus_target)
        else:
            app.attempt(self._show_empty())

    async def _show_empty(self) -> None:
        async with self._opening:
            await self._mount()
            self._app.go_to(self.pane.focus_target)

    async def may_quit(self) -> bool:
        for file in list(self.files.values()):
            try:
                if not await file.settle():
                    return False
            except WorkbenchError as error:
                self._app.report(error)
                return False
        return True

    def _guard(self, path: Path) -> None:
        if (file := self.files.get(path)) and file.text.dirty:
            raise WorkbenchError(
                f"{file.name} has unsaved changes in the user's editor, so nothing was written. "
                "They must be saved or discarded first."
            )

    def _files_written(self) -> None:
        for file in self.files.values():
            file.diagnose_again()
            self._app.attempt(file.follow_disk())

    def _settings_changed(self) -> None:
        if self.suggesting.enabled:
            self.pane.offer("")
        for file in self.files.values():
            file.text.predictor.drop()
            file.diagnose_again()
            file.show_state()

    async def _keep_up(self) -> None:
        """Poll the open files, and save rescue copies when the app ends."""
        try:
            while True:
                await asyncio.sleep(LOOK_SECONDS)
                try:
                    await self._look_around()
                except Exception:
                    log.exception("The editor could not look at its files")
        finally:
            for file in self.files.values():
                file.keep_rescue_copy()
            self._rescue.flush()
            self.values.close()
            await self.suggesting.aclose()

    async def _look_around(self) -> None:
        for file in self.files.values():
            file.keep_rescue_copy()
        for file in list(self.files.values()):
            await file.follow_disk()
        self.suggesting.check_git()
        self.values.show_new(self.pane.texts)
        if self.current:
            self.current.diagnose_when_idle()

    def _request(self, name: str) -> None:
        if name in ("toggle_breakpoint", "toggle_probe", "run_with_points", "focus_debugger"):
            self._app.perform(name)
        elif name in ("pick_file", "toggle_suggestions"):
            self._app.attempt(getattr(self, name)())
        elif file := self.current:
            self._app.attempt(getattr(self, name)(file))

    async def pick_file(self) -> None:
        if name := await self._app.dialog(FilePicker(self._bench.service(FileIndex))):
            await self.open(self._bench.roots.cwd / name)

    async def toggle_suggestions(self) -> None:
        self._bench.change_setting("next_edit.enabled", not self.suggesting.enabled)
        self._app.notify(
            f"Next-edit suggestions are {'on' if self.suggesting.enabled else 'off'}.", timeout=2
        )

    async def save(self, file: OpenFile) -> None:
        self.pane.offer("")
        await file.save()

    async def revert(self, file: OpenFile) -> None:
        await file.settle(("discard", "cancel"))

    async def close(self, file: OpenFile) -> None:
        if await file.settle():
            await self._drop(file)
            if not self.files:
                self._app.go_to(self._app.prompt)
                self._app.panes.set_shown(self.pane, False)

    async def go_to_line(self, file: OpenFile) -> None:
        if typed := await self._app.ask_text(f"Go to line (1–{len(file.text.lines):,})"):
            if not typed.isdecimal() or len(typed) > 9:
                raise WorkbenchError(f"{typed!r} is not a line number.")
            file.text.move_cursor((int(typed) - 1, 0), center=True)

    async def go_to_definition(self, file: OpenFile) -> None:
        text, (row, column) = file.text, file.text.cursor_location
        version, here = text.version, Place(file.path, row + 1, column)
        server = await self._bench.service(LanguageServers).handle_for(file.path)
        places = await server.definitions(here, {file.path: text.text})
        if (text.version, text.cursor_location) != (version, (row, column)) or self._app.focused is not text:
            return
        if not places:
            self._app.notify("No definition was found.", timeout=2)
            return
        self._way_back.append(here)
        await self.open(*places[0])

    async def go_back(self, _: OpenFile) -> None:
        if self._way_back:
            await self.open(*self._way_back.pop())
