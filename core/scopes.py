"""What outlives a conversation: the state of the process, and that of each workspace in it."""

import asyncio
import logging
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.core.bus import Bus
from workbench.core.config import settings
from workbench.core.config.trust import recorded_trust
from workbench.core.errors import UsageError
from workbench.core.events import Failed, RootsChanged, SettingChanged
from workbench.core.processes.children import Processes
from workbench.core.processes.launch import SECRET_VARIABLES
from workbench.core.workspace.roots import Roots

if TYPE_CHECKING:
    from workbench.core.bench import Bench
    from workbench.core.probes.buffer import ProbeBuffer
    from workbench.core.workspace.writer import WriteGate

CLOSING_SECONDS = 5

log = logging.getLogger(__name__)


async def close_services(services: dict[type, Any]) -> None:
    while services:
        _, service = services.popitem()
        try:
            if hasattr(service, "aclose"):
                await asyncio.wait_for(service.aclose(), CLOSING_SECONDS)
        except Exception:
            log.exception("%s did not close cleanly", type(service).__name__)


class Host:
    """The process: its flags, the folders that it trusts, its children and its workers."""

    def __init__(self, overrides: dict[str, Any] | None = None) -> None:
        self.overrides = overrides or {}
        self.processes = Processes()
        self.services: dict[type, Any] = {}
        self.workspaces: list[Workspace] = []
        # The answers given in this run, which hold even if they could not be saved.
        self.trust: dict[Path, bool] = {}
        self.trusted_by_flag: set[Path] = set()
        self.asking_trust = asyncio.Lock()

    def is_trusted(self, folder: Path) -> bool:
        return self.trust.get(folder) or bool(recorded_trust(folder))

    def workspace(self, cwd: Path) -> "Workspace":
        """The workspace that is open on a folder, or else a new one."""
        for workspace in self.workspaces:
            if workspace.roots.cwd == cwd.resolve():
                return workspace
        self.workspaces.append(Workspace(self, cwd))
        return self.workspaces[-1]

    def settings_changed(self, key: str, *, quietly: bool = False) -> None:
        for workspace in self.workspaces:
            workspace.settings_changed(key, quietly=quietly)


class Workspace:
    """A project: its roots, settings and probe buffer, and services such as panes and language servers."""

    def __init__(self, host: Host, cwd: Path) -> None:
        self.host = host
        self.bus = Bus()
        self.roots = Roots(cwd, self.bus)
        self.services: dict[type, Any] = {}
        self.conversations: list[Bench] = []
        # What its services are made with: a bench that belongs to no conversation.
        self.shared_bench: Bench | None = None
        self.reload_settings()
        self.bus.subscribe(RootsChanged, lambda _: self.settings_changed("workspace"))

    @cached_property
    def probes(self) -> "ProbeBuffer":
        from workbench.core.probes.buffer import ProbeBuffer

        return ProbeBuffer(self.bus, self.roots, self.settings.probes.buffer_size)

    @cached_property
    def write_gate(self) -> "WriteGate":
        from workbench.core.workspace.writer import WriteGate

        return WriteGate(self.roots)

    def reload_settings(self) -> None:
        cwd = self.roots.cwd
        self._user_layer = settings.read_layer(settings.user_file())
        trusted = settings.project_file(cwd).is_file() and self.host.is_trusted(cwd)
        self._project_layer = (cwd, settings.project_layer(cwd, trusted=trusted))
        self.settings = self.settings_with({})

    def settings_with(self, overrides: dict[str, Any]) -> settings.Settings:
        folder, project = self._project_layer
        project = project if folder == self.roots.cwd else {}
        built = settings.build(self._user_layer, project, self.host.overrides, overrides)
        SECRET_VARIABLES.update(settings.key_variables(built))
        return built

    def settings_changed(self, key: str, *, quietly: bool = False) -> None:
        """If a settings file no longer parses, what was last read from it is used."""
        try:
            self.reload_settings()
        except UsageError as error:
            self.settings = self.settings_with({})
            if not quietly:
                self.bus.publish(Failed(str(error)))
        self.bus.publish(SettingChanged(key))

    async def aclose(self) -> None:
        """The last workspace to close ends the process's services and children too."""
        host = self.host
        host.workspaces = [other for other in host.workspaces if other is not self]
        try:
            await close_services(self.services)
            if "write_gate" in vars(self):
                await self.write_gate.aclose()
            if not host.workspaces:
                await close_services(host.services)
        finally:
            if not host.workspaces:
                host.processes.end_all()
            if "probes" in vars(self):
                self.probes.close()
