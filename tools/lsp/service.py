"""The bench's way to its language servers: `bench.service(LanguageServers)`."""

import asyncio
import contextlib
import dataclasses
import time
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import TypeVar

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.events import Event, FilesWritten, RootsChanged, SettingChanged, ToolStarted
from workbench.core.sandbox.service import Sandbox
from workbench.core.workspace.listing import files_under
from workbench.tools.lsp.broker.link import Link
from workbench.tools.lsp.handle import Diagnostic, Handle, Place, Token, tokens_of
from workbench.tools.lsp.mentions import only_files
from workbench.tools.lsp.servers import catalog
from workbench.tools.lsp.servers.discovery import Choice, NoServer, choose

EDITOR_SECONDS = 2.0
# How long what was learnt about packages and programs holds, unless something may have changed them.
LAYOUT_SECONDS = 30.0

T = TypeVar("T")


class LanguageServers:
    """`diagnostics`, `definition` and `semantic_tokens` are for an editor. They take its unsaved text, never
    ask the user anything, and give None when there is no server, it fails, or the time is up."""

    scope = "workspace"

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.link = Link()
        self._choices: dict[tuple[Path, str], Choice | None] = {}
        self._handles: dict[tuple[str, Path, str], Handle] = {}
        self._packages: dict[tuple[str, ...], list[Path]] = {}
        self._layout_expires = 0.0
        self._was_confining = self._confining
        self.tried_on_write: set[str] = set()
        self._unsubscribe = bench.bus.subscribe(Event, self._on_event)

    async def aclose(self) -> None:
        self._unsubscribe()
        await self.link.aclose()

    def _on_event(self, event: Event) -> None:
        other_tool = isinstance(event, ToolStarted) and event.name != "lsp"
        if other_tool or isinstance(event, FilesWritten | RootsChanged | SettingChanged):
            self.forget_layout()
        if isinstance(event, SettingChanged):
            self._expire_layout()

    def forget_layout(self) -> None:
        self._layout_expires = 0

    @property
    def _confining(self) -> bool:
        """In these modes the user expects that the project's code cannot act unasked."""
        benches = self.bench.workspace.conversations or [self.bench]
        return any(each.settings.approval in ("plan", "edits", "auto") for each in benches)

    def _expire_layout(self) -> None:
        if self._was_confining != self._confining:
            self._was_confining = self._confining
            self.link.release()
            self.forget_layout()
        if time.monotonic() > self._layout_expires:
            self._choices, self._handles, self._packages = {}, {}, {}
            self._layout_expires = time.monotonic() + LAYOUT_SECONDS

    @property
    def trusted_roots(self) -> list[Path]:
        return list(filter(self.bench.is_trusted, self.bench.roots.paths))

    def root_of(self, path: Path) -> Path:
        """A file outside every root (a library, say) is shown to the working directory's server."""
        root = self.bench.roots.root_of(path)
        return Path(root.path) if root else self.bench.roots.cwd

    def choice_for(self, path: Path) -> Choice | None:
        self._expire_layout()
        key = (path.parent, path.name if path.suffix in ("", ".txt") else path.suffix)
        if key not in self._choices or not ((known := self._choices[key]) and known.program):
            root = self.root_of(path)
            inside = path if path.is_relative_to(root) else root / path.name
            lack = self.bench.service(Sandbox).unavailable if self._confining else ""
            # With no sandbox, only what would be safe in an untrusted folder can start.
            choice = choose(inside, root, self.bench.is_trusted(root) and not lack)
            self._choices[key] = choice and dataclasses.replace(choice, no_sandbox=lack)
        return self._choices[key]

    def handle_if_ready(self, path: Path) -> Handle | None:
        """With no question to the user, and no error."""
        choice = self.choice_for(path)
        return self._handle(choice) if choice and choice.program else None

    async def handle_for(self, path: Path) -> Handle:
        choice = self.choice_for(path)
        if not (choice and (choice.trusted or choice.no_sandbox)):
            root = self.root_of(path)
            why = choice.wants_trust if choice else ""
            if catalog.project_file(root).exists():
                why = "Its .workbench/lsp.json names programs to run as language servers."
            if why and await self.bench.ask_trust(root, why):
                self.forget_layout()
                choice = self.choice_for(path)
        if choice is None:
            raise NoServer(self.why_none(path))
        return self._handle(choice)

    def why_none(self, path: Path) -> str:
        root = self.root_of(path)
        for server in catalog.servers(root if self.bench.is_trusted(root) else None):
            if server.serves(path):
                markers = " or ".join(server.marker_ranks[-1] if server.marker_ranks else ["a marker"])
                return f"{server.name} needs {markers} in a folder above {self.bench.roots.show(path)}."
        kind = f"{path.suffix} files" if path.suffix else path.name
        return f"No language server is known for {kind}. Use search, or add a server in lsp.json."

    def _handle(self, choice: Choice) -> Handle:
        key = (choice.server.name, choice.package, choice.program)
        if key not in self._handles:
            # Our own ty runs none of the project's code.
            confined = self._confining and not (choice.no_sandbox or choice.server.bundled)
            self._handles[key] = Handle(
                self.link, choice.launch(self.bench.service(Sandbox) if confined else None)
            )
        return self._handles[key]

    async def files(self, folder: Path, extensions: Iterable[str]) -> list[Path]:
        return [
            folder / name for name in sorted(await files_under(self.bench, folder, *only_files(extensions)))
        ]

    async def has_other_packages(self, handle: Handle) -> bool:
        """Whether some file of this language, in any root, belongs to another server."""
        self._expire_layout()
        extensions = handle.server.extensions
        if extensions not in self._packages:
            markers = [name for rank in handle.server.marker_ranks for name in rank if "/" not in name]
            roots = self.bench.roots.paths
            marked = (
                [path.parent for root in roots for path in await self.files(root, markers)] if markers else []
            )
            self._packages[extensions] = [*roots, *marked]
        return any(str(folder) != handle.launch.root for folder in self._packages[extensions])

    async def diagnostics(
        self, path: Path, text: str, timeout: float = EDITOR_SECONDS
    ) -> list[Diagnostic] | None:
        return await self._for_editor(path, lambda handle: handle.diagnostics([path], {path: text}), timeout)

    async def definition(
        self, path: Path, text: str, line: int, column: int, timeout: float = EDITOR_SECONDS
    ) -> list[Place] | None:
        place = Place(path, line, column)
        return await self._for_editor(path, lambda handle: handle.definitions(place, {path: text}), timeout)

    async def semantic_tokens(
        self, path: Path, text: str, first_line: int, last_line: int, timeout: float = EDITOR_SECONDS
    ) -> list[Token] | None:
        return await self._for_editor(
            path, lambda handle: tokens_of(handle, path, text, first_line, last_line), timeout
        )

    async def _for_editor(
        self, path: Path, ask: Callable[[Handle], Awaitable[T]], timeout: float
    ) -> T | None:
        with contextlib.suppress(TimeoutError, WorkbenchError):
            if handle := self.handle_if_ready(path):
                return await asyncio.wait_for(ask(handle), timeout)
        return None
