"""Which server serves a file: its package, its program, and whether the folder's trust allows it."""

import hashlib
import json
import os
import shutil
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from workbench.core.config.settings import merged
from workbench.core.errors import WorkbenchError
from workbench.core.processes.children import child_environment, find_program
from workbench.core.processes.launch import Launch
from workbench.core.processes.project_environment import project_python, using
from workbench.core.sandbox.service import Sandbox
from workbench.core.system.installing import install_here
from workbench.tools.lsp.broker.wire import ServerLaunch
from workbench.tools.lsp.servers import catalog
from workbench.tools.lsp.servers.catalog import Server

PROJECT_PROGRAMS = (".venv/bin", "venv/bin", "node_modules/.bin")
# Where `go install` and `cargo install` put programs, often off PATH.
USER_PROGRAMS = ("go/bin", ".cargo/bin", ".local/bin", ".dotnet/tools")


class NoServer(WorkbenchError):
    pass


@dataclass(frozen=True)
class Choice:
    """The best server for a file, which may be missing or barred."""

    server: Server
    package: Path
    root: Path
    trusted: bool
    program: str = ""
    # What trusting the root would allow.
    wants_trust: str = ""
    # Why the sandbox that the approval mode calls for cannot start.
    no_sandbox: str = ""

    @property
    def marked(self) -> bool:
        """Whether it serves a real package, rather than a stray file."""
        return _package(replace(self.server, needs_marker=True), [self.package], self.root) is not None

    def launch(self, sandbox: Sandbox | None = None) -> ServerLaunch:
        if not self.program and self.wants_trust and self.no_sandbox:
            raise NoServer(
                f"{self.server.name} was not started. {self.wants_trust} In this approval mode that needs "
                f"the sandbox, which cannot start: {self.no_sandbox}"
            )
        if not self.program and self.wants_trust:
            raise NoServer(
                f"{self.server.name} was not started, as {self.root} is not trusted. {self.wants_trust} "
                "The user can allow that with /trust or --trust."
            )
        if not self.program:
            install = self.server.install
            remedy = (
                f"To install it: {install_here(install)}"
                if install
                else f"{self.server.command[0]} was not found."
            )
            raise NoServer(f"The language server {self.server.name} is not installed. {remedy}")
        # The server only reads that environment, whatever a command may run.
        with using("on"):
            python = project_python(self.package)
        fields = merged(msgspec.to_builtins(self.server), {} if self.trusted else self.server.untrusted)
        flags = [*self.server.command[1:], *(() if self.trusted or sandbox else self.server.untrusted_flags)]
        described = json.dumps(fields | {"command": [self.program, *flags]})
        for name, value in (("python", python), ("root", str(self.package))):
            described = described.replace(f"${{{name}}}", json.dumps(value)[1:-1])
        server = msgspec.json.decode(described, type=Server)
        extra = {"PATH": _path_for(self.root, self.trusted)} | server.env
        libraries: tuple[str, ...] = ()
        environment = Path(python).parent.parent
        if ".py" in server.extensions and (environment / "pyvenv.cfg").exists():
            extra["VIRTUAL_ENV"] = str(environment)
            libraries = tuple(map(str, environment.glob("lib/*/site-packages")))
        identity = (described, self.package, libraries, sandbox.identity if sandbox else None)
        key = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
        if sandbox:
            launch = sandbox.wrap_reader(Launch(server.command, self.package, extra))
            server = replace(server, command=tuple(map(str, launch.argv)))
            return ServerLaunch(key, server, str(self.package), launch.environment(), libraries, True)
        return ServerLaunch(key, server, str(self.package), child_environment(extra), libraries)


def choose(path: Path, root: Path, trusted: bool) -> Choice | None:
    """None when no server is known for such a file."""
    folders = [folder for folder in path.parents if folder.is_relative_to(root)]
    options = []
    for server in catalog.servers(root if trusted else None):
        if server.serves(path) and (package := _package(server, folders, root)):
            options.append(option := _option(server, package, folders, root, trusted))
            if option.program or option.wants_trust:
                return option
    return options[0] if options else None


def _package(server: Server, folders: Sequence[Path], root: Path) -> Path | None:
    for rank in server.marker_ranks:
        for folder in folders:
            if any(
                next(folder.glob(name), None) if "*" in name else (folder / name).exists() for name in rank
            ):
                return folder
    return None if server.needs_marker else root


def _option(server: Server, package: Path, folders: Sequence[Path], root: Path, trusted: bool) -> Choice:
    wants = ""
    for program, theirs in _programs(server, folders, root):
        real = Path(program).resolve()
        if server.recognised_by and not (real.parent / server.recognised_by).exists():
            break
        if theirs and not trusted:
            if not server.bundled:
                wants = wants or f"Its {os.path.relpath(program, root)} would run as a language server."
            continue
        if not trusted and (code := _project_code(server, folders)):
            return Choice(server, package, root, trusted, "", f"{server.name} would run {code}.")
        return Choice(server, package, root, trusted, program, wants)
    return Choice(server, package, root, trusted, "", wants)


def _project_code(server: Server, folders: Sequence[Path]) -> str:
    for name in server.project_code:
        if name == ".":
            return "its build scripts and plugins"
        if any((folder / name).exists() for folder in folders):
            return f"its {name}"
    return ""


def _programs(server: Server, folders: Sequence[Path], root: Path) -> Iterator[tuple[str, bool]]:
    """Each copy of a server's program, best first, and whether it belongs to the project."""
    name = os.path.expanduser(server.command[0])
    if "/" in name:
        if found := shutil.which(str(root / name)):
            yield found, Path(found).is_relative_to(root)
        return
    if server.bundled and (found := shutil.which(name, path=sysconfig.get_path("scripts"))):
        yield found, False
    for folder in folders:
        for place in PROJECT_PROGRAMS:
            if found := shutil.which(str(folder / place / name)):
                yield found, True
    user_places = os.pathsep.join(str(Path.home() / place) for place in USER_PROGRAMS)
    for found in (find_program(name), shutil.which(name, path=user_places)):
        if found and not _is_empty_proxy(Path(found)):
            found = os.path.abspath(found)
            yield found, Path(found).is_relative_to(root) and not Path.home().is_relative_to(root)


def _is_empty_proxy(program: Path) -> bool:
    """rustup puts `rust-analyzer` on PATH whether or not any toolchain has it."""
    rustup = program.with_name("rustup")
    if not (rustup.exists() and rustup.samefile(program)):
        return False
    home = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
    return not any(home.glob(f"toolchains/*/bin/{program.name}"))


def _path_for(root: Path, trusted: bool) -> str:
    """A server starts programs by name (node, go), which must not be found in an untrusted project."""
    folders = os.environ.get("PATH", "").split(os.pathsep)
    if not trusted and not Path.home().is_relative_to(root):
        folders = [each for each in folders if os.path.isabs(each) and not Path(each).is_relative_to(root)]
    return os.pathsep.join(folders)
