"""A workspace's sandbox: `bench.service(Sandbox)`."""

import asyncio
import contextlib
import logging
import os
import shutil
import sys
import tempfile
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.core.config.locations import cache_dir, name_for, socket_path
from workbench.core.errors import WorkbenchError, explain
from workbench.core.permissions.book import RuleBook
from workbench.core.plaintext import one_line
from workbench.core.processes.children import run_blocking
from workbench.core.processes.launch import Launch
from workbench.core.sandbox import bubblewrap, seatbelt
from workbench.core.sandbox.guards import Guards
from workbench.core.sandbox.network import Holder, Network
from workbench.core.sandbox.placeholders import Placeholders
from workbench.core.sandbox.policy import Policy, build_policy, places

if TYPE_CHECKING:
    from workbench.core.bench import Bench

log = logging.getLogger(__name__)

_NAMESPACE_REMEDY = (
    "It needs unprivileged user namespaces. On Ubuntu 24.04 and later, give bwrap an AppArmor profile that "
    "allows `userns`; in a container, allow them in its seccomp profile."
)


def why_unavailable() -> str:
    """Why no sandbox can start on this machine, with the remedy, or "" if one can. It blocks briefly."""
    try:
        with tempfile.TemporaryDirectory() as tmp:
            done = run_blocking(Launch(_command(Policy(Path(tmp), False), ["true"], Path("/"), {})), 10)
    except (WorkbenchError, OSError) as error:
        return explain(error)
    if done.code == 0:
        return ""
    said = one_line(done.stderr.decode(errors="replace"), 300).rstrip(".")
    return f"{said}. {_NAMESPACE_REMEDY}" if said.startswith("bwrap") else f"{said}."


def _command(policy: Policy, argv: list[str], cwd: Path, env: dict[str, str]) -> list[str]:
    if sys.platform == "darwin":
        return seatbelt.command(policy, argv, env)
    return bubblewrap.command(policy, argv, cwd, env)


def _outer(launch: Launch) -> Launch:
    return replace(launch, env={}, withheld=(*launch.withheld, *places()["withheld_variables"]))


class Sandbox:
    scope = "workspace"

    def __init__(self, bench: "Bench") -> None:
        self._bench = bench
        self._holder: Holder | None = None
        self._network: Network | None = None
        self._starting = asyncio.Lock()
        self.guards = Guards(bench, lambda: self._policy(self.tmp))
        self.latest_policy: Policy | None = None
        # Ports of the host that the user opened in answer to a request.
        self.granted_ports: set[int] = set()

    @cached_property
    def unavailable(self) -> str:
        return why_unavailable()

    @cached_property
    def tmp(self) -> Path:
        """The commands' /tmp. They see it under this path too."""
        return Path(tempfile.mkdtemp(prefix="sandbox-", dir=socket_path("sandbox", "").parent)).resolve()

    @property
    def is_private(self) -> bool:
        """Whether commands have a network of their own."""
        return sys.platform != "darwin" and not self._bench.settings.sandbox.network

    @property
    def network(self) -> Network | None:
        return self._network if self.is_private else None

    @property
    def host_ports(self) -> set[int]:
        return {*self._bench.settings.sandbox.ports, *self.granted_ports}

    def _policy(self, tmp: Path, *, writes_roots: bool = True) -> Policy:
        bench = self._bench
        deny = bench.service(RuleBook).rules("deny")
        return build_policy(bench.roots, bench.settings.sandbox, deny, tmp, writes_roots=writes_roots)

    async def start(self) -> Holder:
        async with self._starting:
            if self._holder is None or not self._holder.alive:
                self._close_network()
                self._holder = await asyncio.to_thread(Holder, self.tmp)
                self._network = Network(self._holder)
        if self.network:
            await self.network.open_host_ports(self.host_ports)
        return self._holder

    async def wrap(self, launch: Launch, *, terminal: str = "") -> Launch:
        """The same launch, inside the sandbox. `terminal` is the path of one that it may use."""
        policy = self.latest_policy = await asyncio.to_thread(self._policy, self.tmp)
        policy.writable += [path.resolve() for path in launch.writable if path.is_dir()]
        outer = _outer(launch)
        if sys.platform == "darwin":
            env = {"BLYCK_TTY": "/dev/tty", **launch.env}
            return replace(outer, argv=seatbelt.command(policy, launch.argv, env, terminal))
        holder = await self.start()
        placeholders = Placeholders(policy.reserved)
        policy.read_only += placeholders.paths
        # Git would take its config and hooks from the folder that such a file names.
        redirections = [path for root in policy.writable if not (path := root / ".git/commondir").exists()]

        def tidy() -> None:
            self.guards.forget(policy)
            placeholders.release()
            for path in redirections:
                with contextlib.suppress(OSError):
                    path.unlink()
                    log.warning("Removed %s, which a sandboxed command made", path)

        try:
            holder.remove_later(policy.reserved)
            argv = bubblewrap.command(
                policy,
                launch.argv,
                launch.cwd or self._bench.roots.cwd,
                {"BLYCK_TTY": bubblewrap.TERMINAL, **launch.env},
                network_of=holder.pid if self.is_private else 0,
                terminal=terminal,
            )
        except BaseException:
            tidy()
            raise
        return replace(
            outer,
            argv=argv,
            # bwrap, and the init that it starts.
            holders=launch.holders + 2,
            on_start=partial(self.guards.keep, policy, placeholders),
            on_end=tidy,
        )

    def has_in_tmp(self, path: Path) -> bool:
        """Whether commands find this path in their own /tmp."""
        is_private = "tmp" in vars(self) and sys.platform != "darwin" and path.is_relative_to("/tmp")
        return is_private and os.path.lexists(self.tmp.joinpath(*path.parts[2:]))

    def shared_name(self, path: Path) -> Path:
        """Where a path of the commands' /tmp is for them and for us. Any other path stays as it is."""
        inside = self.tmp.joinpath(*path.parts[2:]) if self.has_in_tmp(path) else path
        # The folders that lead to a root below /tmp are there too, but empty.
        is_mount = inside.is_dir() and path.is_dir() and path != Path("/tmp")
        return path if is_mount else inside

    def shown(self, path: Path) -> str:
        return self._bench.roots.show(path)

    def name_inside(self, terminal: str) -> str:
        """The path under which a program sees the terminal that `wrap` was given."""
        return terminal if sys.platform == "darwin" else bubblewrap.TERMINAL

    @property
    def identity(self) -> object:
        """Equal for two workbenches whose sandboxes allow the same."""
        bench = self._bench
        return bench.roots.all, bench.settings.sandbox, bench.service(RuleBook).rules("deny")

    def wrap_reader(self, launch: Launch) -> Launch:
        """For a language server: it only reads the project, and may outlive this workbench."""
        cwd = self._bench.roots.cwd
        policy = self._policy(cache_dir("sandbox", f"{name_for(cwd)}-tmp").resolve(), writes_roots=False)
        policy.env["CARGO_TARGET_DIR"] = os.path.join(policy.env["XDG_CACHE_HOME"], "cargo-target")
        argv = _command(policy, list(map(str, launch.argv)), launch.cwd or cwd, dict(launch.env))
        return replace(_outer(launch), argv=argv)

    def _close_network(self) -> None:
        if self._network:
            self._network.close()
        self._network = None

    async def aclose(self) -> None:
        self.guards.close()
        self._close_network()
        if self._holder:
            self._holder.close()
        elif "tmp" in vars(self):
            await asyncio.to_thread(shutil.rmtree, self.tmp, ignore_errors=True)
