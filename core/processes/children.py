"""The one place that starts child processes and ends them."""

import asyncio
import contextlib
import os
import shutil
import signal
import sys
import sysconfig
import time
import weakref
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from workbench.core.errors import WorkbenchError

SECRET_VARIABLES = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_IDENTITY_TOKEN",
    "ANTHROPIC_WEBHOOK_SIGNING_KEY",
    "WORKBENCH_NEXT_EDIT_API_KEY",
)
GRACE_SECONDS = 0.5


class Finished(NamedTuple):
    code: int
    stdout: bytes
    stderr: bytes


def child_environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """Our environment without the model's credentials."""
    inherited = {name: value for name, value in os.environ.items() if name not in SECRET_VARIABLES}
    return inherited | dict(extra or {})


def find_program(name: str) -> str | None:
    """A program that was installed with Workbench (ripgrep, say), or else one on PATH."""
    folders = (sysconfig.get_path("scripts"), os.path.dirname(sys.executable), os.environ.get("PATH", ""))
    user_scripts = sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
    return shutil.which(name, path=os.pathsep.join((*folders, user_scripts)))


def project_python(folder: Path) -> str:
    """The interpreter that the code in `folder` runs on."""
    environments = [place / name for place in (folder, *folder.parents) for name in (".venv", "venv")]
    if active := os.environ.get("VIRTUAL_ENV"):
        environments.append(Path(active))
    for environment in environments:
        if (environment / "bin/python").exists():
            return str(environment / "bin/python")
    return shutil.which("python3") or sys.executable


def family(leaders: Iterable[int]) -> set[int]:
    """Every live process in the leaders' sessions, with descendants that moved to a session of their own."""
    import psutil

    sessions = set(leaders)
    found: set[int] = set()
    for pid in psutil.pids():
        with contextlib.suppress(OSError, psutil.Error):
            if os.getsid(pid) in sessions and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                found.add(pid)
    if found:
        parents = {p.pid: p.info["ppid"] for p in psutil.process_iter(["ppid"])}
        while more := {pid for pid, parent in parents.items() if parent in found} - found:
            found |= more
    return found


def is_alive(pid: int) -> bool:
    import psutil

    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False


def _signal(pids: Iterable[int], *signals: int) -> None:
    for pid in pids:
        for number in signals:
            with contextlib.suppress(OSError):
                os.kill(pid, number)


def end_sessions(leaders: Sequence[int]) -> None:
    """Ask these sessions to end, then insist. Blocks for `GRACE_SECONDS` at most."""
    members = family(leaders) if leaders else set()
    if not members:
        return
    # Interactive shells ignore TERM, and stopped jobs hear nothing until they are continued.
    _signal(members, signal.SIGHUP, signal.SIGTERM, signal.SIGCONT)
    deadline = time.monotonic() + GRACE_SECONDS
    while time.monotonic() < deadline and (members := set(filter(is_alive, members))):
        time.sleep(0.01)
    _signal(members | family(leaders), signal.SIGKILL)


class Processes:
    """Each child leads a session of its own, so that all it started can be found and ended with it."""

    def __init__(self) -> None:
        self._leaders: set[int] = set()
        self._transports: weakref.WeakSet[asyncio.BaseTransport] = weakref.WeakSet()

    async def spawn(
        self,
        argv: Sequence[str | Path],
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        **options: Any,
    ) -> asyncio.subprocess.Process:
        """Start a program with pipes. `env` adds variables. Call `end(pid)` when done with it."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        starting = asyncio.ensure_future(
            self._start(argv, cwd=cwd, env=child_environment(env), **pipes | options)
        )
        try:
            return await asyncio.shield(starting)
        except asyncio.CancelledError:
            # Left to itself, asyncio would kill the child and leave what that had started.
            with contextlib.suppress(WorkbenchError):
                await self.end((await starting).pid)
            raise

    async def _start(self, argv: Sequence[str | Path], **options: Any) -> asyncio.subprocess.Process:
        try:
            process = await asyncio.create_subprocess_exec(*argv, start_new_session=True, **options)
        except OSError as error:
            raise WorkbenchError(f"Cannot start {argv[0]}: {error.strerror}.") from error
        except ValueError as error:
            raise WorkbenchError(f"Cannot start {argv[0]!r}: {error}.") from error
        self.adopt(process.pid)
        self._transports.add(process._transport)  # type: ignore[attr-defined]
        return process

    async def run(
        self,
        argv: Sequence[str | Path],
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        stdin: bytes = b"",
        timeout: float = 60,
    ) -> Finished:
        """Run a short-lived program with modest output to its end."""
        process = await self.spawn(argv, cwd=cwd, env=env)
        try:
            async with asyncio.timeout(timeout):
                stdout, stderr = await process.communicate(stdin)
            return Finished(await process.wait(), stdout, stderr)
        except TimeoutError:
            raise WorkbenchError(f"{Path(argv[0]).name} did not finish in {timeout:g} s.") from None
        finally:
            await self.end(process.pid)

    def adopt(self, leader: int) -> None:
        """Take charge of a session leader that a library started."""
        self._leaders.add(leader)

    def release(self, leader: int) -> None:
        """Leave a process running after quit, or forget one that is known to be gone."""
        self._leaders.discard(leader)

    async def end(self, leader: int) -> None:
        if leader in self._leaders:
            await asyncio.to_thread(end_sessions, [leader])
            self.release(leader)

    def end_all(self) -> None:
        end_sessions(list(self._leaders))
        # A transport that outlives its event loop prints a traceback when it is collected.
        for transport in list(self._transports):
            if (pid := transport.get_extra_info("subprocess").pid) in self._leaders or not is_alive(pid):
                with contextlib.suppress(RuntimeError):
                    transport.close()
        self._leaders.clear()
