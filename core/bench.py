"""The bench: one conversation's own state, and its way to the workspace and the process around it."""

from collections.abc import Awaitable, Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from workbench.core.bus import Bus
from workbench.core.config import settings
from workbench.core.config.settings import Settings
from workbench.core.config.trust import record_trust, recorded_trust
from workbench.core.errors import UsageError, explain
from workbench.core.events import Failed
from workbench.core.questions import Questions
from workbench.core.scopes import Host, Workspace, close_services
from workbench.core.workspace.names import as_stored

if TYPE_CHECKING:
    from workbench.core.probes.buffer import ProbeBuffer
    from workbench.core.terminal.panes import Panes
    from workbench.core.workspace.writer import Writer

# A change to one of these holds for the conversation that made it, and not for the others that are open.
CONVERSATION_SETTINGS = frozenset({"approval", "effort", "model", "provider", "spending_limit"})


class Service(Protocol):
    """An engine that starts on first use, such as the debugger or the browser.

    Each conversation has its own, unless the class sets `scope` to "workspace" or "process". If it has
    an `aclose`, that is awaited when its scope ends.
    """

    def __init__(self, bench: "Bench") -> None: ...


S = TypeVar("S", bound=Service)


class Bench:
    def __init__(
        self,
        cwd: Path,
        overrides: dict[str, Any] | None = None,
        *,
        trust: bool = False,
        host: Host | None = None,
    ) -> None:
        """Benches with the same `host` and `cwd` share a workspace. With a `host`, `overrides` are this
        conversation's alone."""
        self.host = host or Host(overrides)
        cwd = as_stored(cwd.resolve())
        if trust:
            self.host.trust[cwd] = True
            self.host.trusted_by_flag.add(cwd)
        workspace = self.host.workspace(cwd)
        self._join(workspace, Bus(workspace.bus), (overrides or {}) if host else {})
        workspace.conversations.append(self)

    def _join(self, workspace: Workspace, bus: Bus, overrides: dict[str, Any]) -> None:
        self.workspace, self.bus = workspace, bus
        self.roots = workspace.roots
        self.processes = workspace.host.processes
        self.questions = Questions(bus)
        # Scheme to reader, for `read agent://ID` and the like. A reader gets the ID and returns text.
        self.resources: dict[str, Callable[[str], str]] = {}
        # Each gives a fact that the model must not forget when its history is summarised, or "".
        self.reminders: list[Callable[[], str]] = []
        # Each is awaited before an agent's request, to bring its tools up to date.
        self.tool_refreshers: list[Callable[[], Awaitable[None]]] = []
        # Raises once the spending limit is reached. Call it before any request to a model.
        self.check_spending: Callable[[], None] = lambda: None
        self._services: dict[type, Any] = {}
        self._overrides = overrides
        # The workspace's settings, and ours as built from them.
        self._built: tuple[Settings, Settings] | None = None

    @property
    def settings(self) -> Settings:
        shared = self.workspace.settings
        if not self._overrides:
            return shared
        if self._built is None or self._built[0] is not shared:
            self._built = (shared, self.workspace.settings_with(self._overrides))
        return self._built[1]

    @property
    def probes(self) -> "ProbeBuffer":
        return self.workspace.probes

    @cached_property
    def writer(self) -> "Writer":
        """Writes through the workspace's gate, into this conversation's checkpoints."""
        from workbench.core.workspace.writer import Writer

        return Writer(self.roots, self.workspace.bus, self.workspace.write_gate)

    @cached_property
    def panes(self) -> "Panes":
        from workbench.core.terminal.panes import Panes

        return self.service(Panes)

    def service(self, kind: type[S]) -> S:
        scope = getattr(kind, "scope", "conversation")
        services = {
            "conversation": self._services,
            "workspace": self.workspace.services,
            "process": self.host.services,
        }[scope]
        if kind not in services:
            services[kind] = kind(self if scope == "conversation" else self._shared_bench())
        found: S = services[kind]
        return found

    def _shared_bench(self) -> "Bench":
        if self.workspace.shared_bench is None:
            self.workspace.shared_bench = _SharedBench(self.workspace)
        return self.workspace.shared_bench

    def reload_settings(self) -> None:
        self.workspace.reload_settings()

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
        if key in CONVERSATION_SETTINGS:
            self._overrides = settings.merged(self._overrides, change)
        elif not (save and isinstance(value, list)):
            self.host.overrides = settings.merged(self.host.overrides, change)
        self._built = None
        self.host.settings_changed(key, quietly=True)
        return save

    def is_trusted(self, folder: Path) -> bool:
        return self.host.is_trusted(folder)

    async def ask_trust(self, folder: Path, why: str) -> bool:
        """Whether a root is trusted, asking the user if they never said. `why` is what trust would allow."""
        answers = self.host.trust
        # A service of the workspace has no screen of its own, so it asks through a conversation.
        attended = [each for each in (self, *self.workspace.conversations) if each.questions.attended]
        async with self.host.asking_trust:
            if folder in answers or recorded_trust(folder) is not None or not attended:
                return self.is_trusted(folder)
            self.set_trust(folder, await attended[0].questions.confirm(f"Trust {folder}? {why}"))
            return answers[folder]

    def set_trust(self, folder: Path, trusted: bool) -> None:
        self.host.trust[folder] = trusted
        try:
            record_trust(folder, trusted)
        except OSError as error:
            self.bus.publish(Failed(f"The answer holds until you quit, but was not saved. {explain(error)}"))
        self.host.settings_changed("trust")

    async def aclose(self) -> None:
        """The last conversation to close takes its workspace with it."""
        workspace = self.workspace
        workspace.conversations = [other for other in workspace.conversations if other is not self]
        try:
            await close_services(self._services)
        finally:
            if workspace.conversations:
                self.bus.detach()
            else:
                await workspace.aclose()


class _SharedBench(Bench):
    """What a workspace's services see: every conversation hears what they publish."""

    def __init__(self, workspace: Workspace) -> None:
        self.host = workspace.host
        self._join(workspace, workspace.bus, {})
