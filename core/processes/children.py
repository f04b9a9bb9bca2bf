"""The one place that starts child processes and ends them."""

import asyncio
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from workbench.core.errors import WorkbenchError
from workbench.core.processes.launch import Launch

GRACE_SECONDS = 0.5


class Finished(NamedTuple):
    code: int
    stdout: bytes
    stderr: bytes


def child_environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """Our environment without the model's credentials."""
    return Launch((), env=extra or {}).environment()


def run_blocking(launch: Launch, timeout: float | None = None, *, stdin: bytes | None = None) -> Finished:
    """For code with no event loop. A program that runs out of time gives its output so far, and -9."""
    try:
        done = subprocess.run(
            launch.argv,
            cwd=launch.cwd,
            env=launch.environment(),
            # Given even an empty pipe, ripgrep would search that.
            stdin=subprocess.DEVNULL if stdin is None else None,
            input=stdin,
            capture_output=True,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired as late:
        return Finished(-signal.SIGKILL, late.stdout or b"", late.stderr or b"")
    except OSError as error:
        raise _cannot_start(launch, error) from error
    return Finished(done.returncode, done.stdout, done.stderr)


def start_detached(launch: Launch, stdin: int) -> "subprocess.Popen[bytes]":
    """Start a program that may outlive us, and must end by itself."""
    try:
        return subprocess.Popen(
            launch.argv,
            cwd=launch.cwd,
            env=launch.environment(),
            stdin=stdin,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError as error:
        raise _cannot_start(launch, error) from error


def _cannot_start(launch: Launch, error: OSError | ValueError) -> WorkbenchError:
    if isinstance(error, OSError):
        return WorkbenchError(f"Cannot start {launch.argv[0]}: {error.strerror}.")
    return WorkbenchError(f"Cannot start {launch.argv[0]!r}: {error}.")


def find_program(name: str) -> str | None:
    """A program that was installed with Workbench (ripgrep, say), or else one on PATH."""
    folders = (sysconfig.get_path("scripts"), os.path.dirname(sys.executable), os.environ.get("PATH", ""))
    user_scripts = sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))
    return shutil.which(name, path=os.pathsep.join((*folders, user_scripts)))


def family(leaders: Iterable[int]) -> set[int]:
    """Every live process in the leaders' sessions, with descendants that moved to a session of their own."""
    import psutil

    sessions = set(leaders)
    found, others = set[int](), list[int]()
    for pid in psutil.pids():
        with contextlib.suppress(OSError):
            session = os.getsid(pid)
            if session in sessions and is_alive(pid):
                found.add(pid)
            # Asking for a parent is slow, and most processes are the kernel's, which have no session.
            elif session:
                others.append(pid)
    if not found:
        return found
    parents = {}
    for pid in others:
        with contextlib.suppress(psutil.Error):
            parents[pid] = psutil.Process(pid).ppid()
    while more := {pid for pid, parent in parents.items() if parent in found} - found:
        found |= more
    return found


def is_alive(pid: int) -> bool:
    import psutil

    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False


def sandbox_pid(pid: int) -> int:
    """The number that a sandboxed process has for itself, or 0 for one that shares our numbers."""

    def numbers(process: int | str) -> list[str]:
        found = re.search(r"^NSpid:(.*)", Path(f"/proc/{process}/status").read_text("latin-1"), re.MULTILINE)
        return found[1].split() if found else []

    try:
        return int(numbers(pid)[len(numbers("self"))])
    except (OSError, IndexError):
        return 0


def _signal(pids: Iterable[int], *signals: int) -> None:
    # Oldest first: a parent that saw its child end could exit before it was asked, and not tidy up.
    for pid in sorted(pids):
        for number in signals:
            with contextlib.suppress(OSError):
                os.kill(pid, number)


def end_sessions(leaders: Sequence[int]) -> None:
    """Ask these sessions to end, then insist. Blocks for `GRACE_SECONDS` at most."""
    if leaders and (members := family(leaders)):
        _signal(ask_to_end(members) | family(leaders), signal.SIGKILL)


def ask_to_end(members: set[int]) -> set[int]:
    """Gives those that are still there after `GRACE_SECONDS`."""
    # Interactive shells ignore TERM, and stopped jobs hear nothing until they are continued.
    _signal(members, signal.SIGHUP, signal.SIGTERM, signal.SIGCONT)
    deadline = time.monotonic() + GRACE_SECONDS
    while time.monotonic() < deadline and (members := set(filter(is_alive, members))):
        time.sleep(0.01)
    return members


class Processes:
    """Each child leads a session of its own, so that all it started can be found and ended with it."""

    def __init__(self) -> None:
        self._leaders: dict[int, Callable[[], None] | None] = {}
        self._transports: weakref.WeakSet[asyncio.BaseTransport] = weakref.WeakSet()

    async def start(self, launch: Launch, **options: Any) -> asyncio.subprocess.Process:
        """Start a program with pipes, unless `options` name other streams. Call `end(pid)` when done."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        starting = asyncio.ensure_future(self._start(launch, **pipes | options))
        try:
            return await asyncio.shield(starting)
        except asyncio.CancelledError:
            # Left to itself, asyncio would kill the child and leave what that had started.
            with contextlib.suppress(WorkbenchError):
                await self.end((await starting).pid)
            raise

    async def _start(self, launch: Launch, **options: Any) -> asyncio.subprocess.Process:
        try:
            process = await asyncio.create_subprocess_exec(
                *launch.argv, cwd=launch.cwd, env=launch.environment(), start_new_session=True, **options
            )
        except (OSError, ValueError) as error:
            if launch.on_end:
                launch.on_end()
            raise _cannot_start(launch, error) from error
        self.adopt(process.pid, launch)
        self._transports.add(process._transport)  # type: ignore[attr-defined]
        return process

    async def complete(self, launch: Launch, *, stdin: bytes = b"", timeout: float = 60) -> Finished:
        """Run a short-lived program with modest output to its end."""
        process = await self.start(launch)
        try:
            async with asyncio.timeout(timeout):
                stdout, stderr = await process.communicate(stdin)
            return Finished(await process.wait(), stdout, stderr)
        except TimeoutError:
            raise WorkbenchError(f"{Path(launch.argv[0]).name} did not finish in {timeout:g} s.") from None
        finally:
            await self.end(process.pid)

    async def spawn(
        self,
        argv: Sequence[str | Path],
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        **options: Any,
    ) -> asyncio.subprocess.Process:
        """Short for `start` with a plain launch."""
        return await self.start(Launch(argv, cwd, env or {}), **options)

    async def run(
        self,
        argv: Sequence[str | Path],
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        stdin: bytes = b"",
        timeout: float = 60,
    ) -> Finished:
        """Short for `complete` with a plain launch."""
        return await self.complete(Launch(argv, cwd, env or {}), stdin=stdin, timeout=timeout)

    def adopt(self, leader: int, launch: Launch | None = None) -> None:
        """Take charge of a session leader that a library started."""
        self._leaders[leader] = launch.on_end if launch else None
        if launch and launch.on_start:
            launch.on_start(leader)

    def release(self, leader: int) -> None:
        """Leave a process running after quit, or forget one that is known to be gone."""
        if on_end := self._leaders.pop(leader, None):
            on_end()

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
        for leader in list(self._leaders):
            self.release(leader)
