"""Next-edit suggestions for all open files: one history, one model, and the switch."""

from pathlib import Path

from workbench.app.editor.language_features import LanguageFeatures
from workbench.core.bench import Bench
from workbench.core.events import FilesWritten, SettingChanged
from workbench.core.next_edit.definitions import Definitions
from workbench.core.next_edit.git_moves import GitMoves, git_folder
from workbench.core.next_edit.history import History
from workbench.core.next_edit.service import NextEditModel
from workbench.core.next_edit.text import Edit, Snapshot


class Suggesting:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.history = History()
        self._definitions = Definitions(LanguageFeatures(bench), bench.roots)
        self._model = NextEditModel(bench, self._definitions)
        self._repositories: dict[Path, GitMoves] = {}
        bench.bus.subscribe(FilesWritten, lambda _: self._definitions.forget())
        bench.bus.subscribe(SettingChanged, lambda _: self._model.recover())

    @property
    def enabled(self) -> bool:
        return bool(self._bench.settings.next_edit.enabled)

    @property
    def status(self) -> str:
        return f"Suggestions paused: {self._model.trouble}" if self.enabled and self._model.trouble else ""

    def follow_repository(self, path: Path) -> GitMoves | None:
        if (folder := git_folder(path)) and folder not in self._repositories:
            self._repositories[folder] = GitMoves(folder)
        return self._repositories[folder] if folder else None

    def reloaded(self, path: Path) -> None:
        self.history.seal()
        self._definitions.forget()
        if repository := self.follow_repository(path):
            repository.file_changed()

    def check_git(self) -> None:
        if [folder for folder, repository in self._repositories.items() if repository.happened()]:
            self.history.clear_and_pause()
            self._definitions.forget()

    async def ask(self, snapshot: Snapshot) -> Edit | None:
        self.check_git()
        return await self._model.suggest(snapshot, self.history.steps)

    async def aclose(self) -> None:
        await self._model.aclose()
