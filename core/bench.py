"""The bench: everything that agents, tools and widgets share in one running Workbench."""

import asyncio
import logging
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from workbench.core.bus import Bus
from workbench.core.config import settings
from workbench.core.config.trust import record_trust, recorded_trust
from workbench.core.errors import UsageError, explain
from workbench.core.events import Failed, RootsChanged, SettingChanged
from workbench.core.processes.children import Processes
from workbench.core.questions import Questions
from workbench.core.workspace.roots import Roots

if TYPE_CHECKING:
    from workbench.core.probes.buffer import ProbeBuffer
    from workbench.core.terminal.panes import Panes
    from workbench.core.workspace.writer import Writer

log = logging.getLogger(__name__)


class Service(Protocol):
    """An engine that starts on first use and ends with the bench: language servers, the browser."""

    def __init__(self, bench: "Bench") -> None: ...

    async def aclose(self) -> None: ...


S = TypeVar("S", bound=Service)


class Bench:
    def __init__(self, cwd: Path, overrides: dict[str, Any] | None = None, *, trust: bool = False) -> None:
        self.bus = Bus()
        self.roots = Roots(cwd, self.bus)
        self.processes = Processes()
        self.questions = Questions(self.bus)
        # Scheme to reader, for `read agent://ID` and the like. A reader gets the ID and returns text.
        self.resources: dict[str, Callable[[str], str]] = {}
        # Each gives a fact that the model must not forget when its history is summarised, or "".
        self.reminders: list[Callable[[], str]] = []
        # Raises once the spending limit is reached. Call it before any request to a model.
        self.check_spending: Callable[[], None] = lambda: None
        self._services: dict[type, Any] = {}
        self._overrides = overrides or {}
        self._trust: dict[Path, bool] = {self.roots.cwd: True} if trust else {}
        self._asking_trust = asyncio.Lock()
        self.reload_settings()
        self.bus.subscribe(RootsChanged, lambda _: self._settings_changed("workspace"))

    @cached_property
    def probes(self) -> "ProbeBuffer":
        from workbench.core.probes.buffer import ProbeBuffer

        return ProbeBuffer(self.bus, self.roots, self.settings.probes.buffer_size)

    @cached_property
    def writer(self) -> "Writer":
        from workbench.core.workspace.writer import Writer

        return Writer(self.roots, self.bus)

    @cached_property
    def panes(self) -> "Panes":
        from workbench.core.terminal.panes import Panes

        return self.service(Panes)

    def service(self, kind: type[S]) -> S:
        if kind not in self._services:
            self._services[kind] = kind(self)
        found: S = self._services[kind]
        return found

    def reload_settings(self) -> None:
        cwd = self.roots.cwd
        self._user_layer = settings.read_layer(settings.user_file())
        self._project_layer = (
            cwd,
            settings.project_layer(
                cwd, trusted=settings.project_file(cwd).is_file() and self.is_trusted(cwd)
            ),
        )
        self._combine_settings()

    def _combine_settings(self) -> None:
        folder, project = self._project_layer
        layers = (self._user_layer, project if folder == self.roots.cwd else {}, self._overrides)
        self.settings = settings.build(*layers)

    def _settings_changed(self, key: str, *, quietly: bool = False) -> None:
        """A file that was broken since the start counts as it last read, so the change still holds."""
        try:
            self.reload_settings()
        except UsageError as error:
            self._combine_settings()
            if not quietly:
                self.bus.publish(Failed(str(error)))
        self.bus.publish(SettingChanged(key))

    def change_setting(self, key: str, value: object, *, save: bool = True) -> bool:
        """Set a dotted key for this run and, with `save`, in the user's file. True if it was saved."""
        change = settings.nested(key, value)
        settings.build(change)
        if save:
            try:
                settings.save(key, value)
            except (OSError, UsageError) as error:
                save = False
                self.bus.publish(Failed(f"`{key}` holds until you quit, but was not saved. {explain(error)}"))
        if not (save and isinstance(value, list)):
            self._overrides = settings.merged(self._overrides, change)
        self._settings_changed(key, quietly=True)
        return save

    def is_trusted(self, folder: Path) -> bool:
        return self._trust.get(folder) or bool(recorded_trust(folder))

    async def ask_trust(self, folder: Path, why: str) -> bool:
        """Whether a root is trusted, asking the user if they never said. `why` is what trust would allow."""
        async with self._asking_trust:
            if folder in self._trust or recorded_trust(folder) is not None or not self.questions.attended:
                return self.is_trusted(folder)
            self._trust[folder] = await self.questions.confirm(f"Trust {folder}? {why}")
            try:
                record_trust(folder, self._trust[folder])
            except OSError as error:
                self.bus.publish(
                    Failed(f"The answer holds until you quit, but was not saved. {explain(error)}")
                )
            self._settings_changed("trust")
            return self._trust[folder]

    async def aclose(self) -> None:
        try:
            while self._services:
                _, service = self._services.popitem()
                try:
                    await asyncio.wait_for(service.aclose(), 5)
                except Exception:
                    log.exception("%s did not close cleanly", type(service).__name__)
        finally:
            self.processes.end_all()
            if "probes" in vars(self):
                self.probes.close()
