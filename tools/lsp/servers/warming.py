"""Starting a slow server when one of its files is read, so that the first write does not wait for it."""

import asyncio
import contextlib
from importlib import import_module
from pathlib import Path

from workbench.core.bench import Bench
from workbench.core.errors import WorkbenchError
from workbench.core.reading.target import FileTarget, locate


def _is_slow_to_start(path: Path, trusted_root: Path | None) -> bool:
    from workbench.tools.lsp.servers import catalog

    if slow := any(each.starts_on_read and each.serves(path) for each in catalog.servers(trusted_root)):
        import_module("workbench.tools.lsp.service")
    return slow


class Warming:
    scope = "workspace"

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._tasks: dict[tuple[Path, str], asyncio.Task[None]] = {}
        self._started: set[str] = set()

    def consider(self, given: str) -> None:
        with contextlib.suppress(WorkbenchError):
            if isinstance(target := locate(given, self._bench.roots), FileTarget):
                root, kind = self._bench.roots.root_of(target.path), (target.path.parent, target.path.suffix)
                if root and not root.read_only and kind not in self._tasks:
                    self._tasks[kind] = asyncio.create_task(self._start(target.path, Path(root.path)))

    async def _start(self, path: Path, root: Path) -> None:
        # A server that fails is reported when something needs it.
        with contextlib.suppress(WorkbenchError, OSError):
            if not await asyncio.to_thread(
                _is_slow_to_start, path, root if self._bench.is_trusted(root) else None
            ):
                return
            from workbench.tools.lsp.service import LanguageServers

            servers = self._bench.service(LanguageServers)
            choice, handle = servers.choice_for(path), servers.handle_if_ready(path)
            wanted = choice and choice.marked and choice.server.starts_on_read
            if wanted and handle and handle.launch.key not in self._started:
                self._started.add(handle.launch.key)
                await handle.raw_diagnostics([path])

    async def aclose(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
