"""The state of each server that the project's files call for. Asking starts none."""

import asyncio
from pathlib import Path
from typing import NamedTuple

import msgspec

from workbench.core.bench import Bench
from workbench.core.plaintext import count
from workbench.core.system.installing import install_here
from workbench.core.views import TableView
from workbench.tools.lsp.broker import wire
from workbench.tools.lsp.broker.link import broker_socket
from workbench.tools.lsp.servers import catalog
from workbench.tools.lsp.servers.discovery import Choice
from workbench.tools.lsp.service import LanguageServers

MAX_SURVEYED_FOLDERS = 2000


class ServerState(NamedTuple):
    name: str
    folder: str
    # running, loading, failed, ready (it starts on first use), untrusted or missing
    state: str
    detail: str
    # The command that installs it, when it is missing.
    install: str = ""


async def server_states(bench: Bench) -> list[ServerState]:
    servers = bench.service(LanguageServers)
    servers.forget_layout()
    running: list[wire.Running] = []
    if servers.link.connected or broker_socket().exists():
        running = msgspec.convert(await servers.link.send(wire.Status()), list[wire.Running])
    live = {(each.name, each.root): each for each in running}
    states: dict[tuple[str, str], ServerState] = {}
    for choice in await _choices(servers):
        folder = bench.roots.show(choice.package)
        state = _state(choice, folder, live.get((choice.server.name, str(choice.package))))
        states.setdefault((state.name, "" if state.state == "missing" else folder), state)
    return sorted(states.values(), key=lambda each: (each.state == "missing", each.folder, each.name))


async def _choices(servers: LanguageServers) -> list[Choice]:
    extensions = catalog.known_extensions(servers.trusted_roots)
    samples: dict[tuple[Path, str], Path] = {}
    for root in filter(Path.is_dir, servers.bench.roots.paths):
        for path in await servers.files(root, extensions):
            samples.setdefault((path.parent, path.suffix), path)
    paths = sorted(samples.values(), key=lambda path: len(path.parts))[:MAX_SURVEYED_FOLDERS]
    return await asyncio.to_thread(lambda: list(filter(None, map(servers.choice_for, paths))))


def _state(choice: Choice, folder: str, live: wire.Running | None) -> ServerState:
    name = choice.server.name
    if live:
        facts = [f"pid {live.pid}"] if live.pid and live.state != "failed" else []
        if live.users > 1:
            facts.append(f"shared by {live.users} workbenches")
        if live.starts > 1:
            facts.append(count(live.starts - 1, "restart"))
        return ServerState(name, folder, live.state, ", ".join(filter(None, [*facts, live.detail])))
    if choice.program:
        return ServerState(name, folder, "ready", "starts on first use")
    if choice.wants_trust:
        return ServerState(name, folder, "untrusted", choice.wants_trust)
    install = install_here(choice.server.install)
    return ServerState(
        name, folder, "missing", install or f"{choice.server.command[0]} was not found", install
    )


def as_table(states: list[ServerState]) -> TableView:
    return TableView(
        ("Server", "Folder", "State", "Detail or install command"), tuple(each[:4] for each in states)
    )
