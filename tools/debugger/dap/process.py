"""Starting an adapter, and reaching it over its pipes or a loopback port."""

import asyncio
import contextlib
import os
import socket
import sys
import tempfile
from pathlib import Path
from typing import Any

from workbench.core.bench import Bench
from workbench.core.config.locations import cache_dir
from workbench.core.errors import WorkbenchError
from workbench.core.outputs import clip
from workbench.core.processes.children import Finished
from workbench.core.processes.launch import Launch
from workbench.core.sandbox.current import confined
from workbench.tools.debugger.backend import REQUEST_SECONDS, START_SECONDS, Target
from workbench.tools.debugger.console import ProgramTerminal
from workbench.tools.debugger.launching.adapters import Adapter, fill
from workbench.tools.debugger.launching.binaries import is_rust_binary
from workbench.tools.debugger.launching.targets import COMPILERS

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
COMPLAINT_BYTES = 4000


class AdapterProcess:
    def __init__(
        self, bench: Bench, adapter: Adapter, program: str, target: Target, console: ProgramTerminal
    ) -> None:
        self._bench, self._adapter, self._program = bench, adapter, program
        self._target, self._console = target, console
        place = console.sandbox.tmp if console.sandbox else cache_dir("debugger")
        self._scratch = tempfile.TemporaryDirectory(dir=place, ignore_cleanup_errors=True)
        # It has no name, so no sandboxed program can put a link in its place.
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115
        self._process: asyncio.subprocess.Process | None = None
        self._port = 0
        self.is_rust = False
        self.joins_server = bool(target.port) and adapter.connect is not None
        is_source = target.program.endswith(".go") or os.path.isdir(target.program)
        # What the placeholders of dap.json stand for.
        self.values: dict[str, Any] = {
            "workbench_python": sys.executable,
            "program": target.program or None,
            "module": target.module or None,
            "args": list(target.args),
            "cwd": str(target.cwd),
            "runtime": list(target.runtime) or None,
            "runtime_flags": list(target.runtime[1:]),
            "pid": target.pid or None,
            "port": target.port or None,
            "address": f"127.0.0.1:{target.port}" if target.port else None,
            "scratch": self._scratch.name,
            "go_mode": "test" if target.is_test else "debug" if is_source else "exec",
            "tty": None,
            "rust_printers": None,
        }

    async def start(self) -> Streams:
        adapter, target, sandbox = self._adapter, self._target, self._console.sandbox
        if self.joins_server:
            self._port = target.port
            return await self.connect()
        if compiler := COMPILERS.get(Path(target.program).suffix):
            await self._compile(compiler)
        env = dict(target.env)
        if target.kind == "native":
            program = Path(self.values["program"] or f"/proc/{target.pid}/exe")
            self.is_rust = await asyncio.to_thread(is_rust_binary, program)
        if self.is_rust and (printers := await self._rust_printers()):
            self.values["rust_printers"] = printers
            env["PYTHONPATH"] = os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), printers)))
        if adapter.mentions("tty") and not target.attaches:
            lent = await self._console.lend()
            env["BLYCK_TTY"] = self.values["tty"] = sandbox.name_inside(lent) if sandbox else lent
        if adapter.mentions("listen_port"):
            with socket.create_server(("127.0.0.1", 0)) as spare:
                self._port = self.values["listen_port"] = spare.getsockname()[1]
        argv = [self._program, *map(str, fill(adapter.command[1:], self.values))]
        # Delve builds in its own folder, which must be inside the program's module.
        folder = Path(target.program) if os.path.isdir(target.program) else Path(target.program).parent
        folder = folder if target.kind == "go" and target.program else target.cwd
        if adapter.protocol == "debugpy":
            # With -m, a `json.py` in the project would stand in for the adapter's own.
            folder, env = Path(self._scratch.name), {}
        if adapter.in_pane and self._port and not target.attaches:
            await self._console.run(argv, cwd=folder)
        else:
            launch = Launch(argv, folder, env)
            if sandbox:
                launch = await sandbox.wrap(launch, terminal=self._console.tty)
            log = self._complaints
            logs = {"stderr": log, "stdout": log} if self._port else {"stderr": log}
            self._process = await self._bench.processes.start(launch, **logs)
            self._console.borrower = self._process.pid
        if self._port:
            return await self.connect()
        assert self._process and self._process.stdout and self._process.stdin
        return self._process.stdout, self._process.stdin

    async def _compile(self, compiler: tuple[str, ...]) -> None:
        output = os.path.join(self._scratch.name, Path(self._target.program).stem)
        argv = fill(compiler, {"program": self._target.program, "output": output})
        built = await self._run(argv, START_SECONDS)
        if built.code:
            said = clip((built.stdout + built.stderr).decode(errors="replace"), 6000)
            raise WorkbenchError(f"{Path(self._target.program).name} does not compile:\n{said}")
        self.values["program"] = output

    async def _run(self, argv: list[str], timeout: float) -> Finished:
        launch = await confined(Launch(argv, self._target.cwd))
        return await self._bench.processes.complete(launch, timeout=timeout)

    async def _rust_printers(self) -> str:
        with contextlib.suppress(WorkbenchError):
            said = await self._run(["rustc", "--print=sysroot"], 10)
            folder = os.path.join(os.fsdecode(said.stdout.strip()), "lib/rustlib/etc")
            return folder if said.code == 0 and os.path.isdir(folder) else ""
        return ""

    async def connect(self) -> Streams:
        deadline = asyncio.get_running_loop().time() + REQUEST_SECONDS
        while True:
            try:
                if inner := await self._console.dial(self._port):
                    return await asyncio.open_connection(sock=inner)
                return await asyncio.open_connection("127.0.0.1", self._port)
            except OSError:
                pane = self._console.pane
                died = (self._process and self._process.returncode is not None) or (pane and not pane.alive)
                if self.joins_server or died or asyncio.get_running_loop().time() > deadline:
                    raise WorkbenchError(
                        f"{self._adapter.name} does not listen on port {self._port}."
                    ) from None
                await asyncio.sleep(0.005)

    def complaints(self) -> str:
        if self._complaints.closed:
            return ""
        log = self._complaints.fileno()
        said = os.pread(log, COMPLAINT_BYTES, max(0, os.fstat(log).st_size - COMPLAINT_BYTES))
        return said.decode(errors="replace").strip()

    async def close(self) -> None:
        if self._process:
            await self._bench.processes.end(self._process.pid)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._process.wait(), 1)
        self._complaints.close()
        await asyncio.to_thread(self._scratch.cleanup)
