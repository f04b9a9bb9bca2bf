"""The one place that starts child processes and ends them."""

import asyncio
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from workbench.core.errors import WorkbenchError
from workbench.core.processes.launch import Launch
from workbench.core.processes.sessions import end_sessions, is_alive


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


class Processes:
    """Each child leads a session of its own, so that all it started can be found and ended with it."""

    def __init__(self) -> None:
        self._leaders: dict[int, Launch] = {}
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
        self._leaders[leader] = launch = launch or Launch(())
        if launch.on_start:
            launch.on_start(leader)

    def release(self, leader: int) -> None:
        """Leave a process running after quit, or forget one that is known to be gone."""
        if (launch := self._leaders.pop(leader, None)) and launch.on_end:
            launch.on_end()

    async def end(self, leader: int, *, sandbox_first: bool = False) -> bool:
        """Gives whether it ended when asked. With `sandbox_first`, nothing in there gets to tidy up."""
        if not (launch := self._leaders.get(leader)):
            return True
        in_time = await asyncio.to_thread(end_sessions, {leader: 0 if sandbox_first else launch.holders})
        self.release(leader)
        return in_time

    def end_all(self) -> None:
        end_sessions({leader: launch.holders for leader, launch in list(self._leaders.items())})
        # A transport that outlives its event loop prints a traceback when it is collected.
        for transport in list(self._transports):
            if (pid := transport.get_extra_info("subprocess").pid) in self._leaders or not is_alive(pid):
                with contextlib.suppress(RuntimeError):
                    transport.close()
        for leader in list(self._leaders):
            self.release(leader)
