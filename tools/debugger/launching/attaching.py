"""Working out what kind of program is behind a pid or a port."""

import contextlib
import os
from pathlib import Path

import psutil

from workbench.core.errors import WorkbenchError
from workbench.tools.debugger.backend import Target
from workbench.tools.debugger.launching.binaries import is_go_binary
from workbench.tools.debugger.launching.targets import PYTHON

_KIND_BY_NAME = {"node": "node", "nodejs": "node", "dlv": "go"}


def from_process(cwd: Path, pid: int | None, port: int | None) -> Target:
    if port:
        owner = _listener(port)
        return Target(kind_of(owner) if owner else "", cwd, port=port, command=f"port {port}")
    if not pid:
        raise WorkbenchError("attach needs a pid or a port.")
    if pid == os.getpid():
        raise WorkbenchError(f"Process {pid} is Workbench itself, which cannot stop and still answer.")
    return Target(kind_of(pid), cwd, pid=pid, command=f"process {pid}")


def kind_of(pid: int) -> str:
    try:
        program = Path(psutil.Process(pid).exe())
    except psutil.NoSuchProcess:
        raise WorkbenchError(f"There is no process {pid}.") from None
    except psutil.AccessDenied:
        raise WorkbenchError(f"Process {pid} belongs to another user.") from None
    if PYTHON.fullmatch(program.name):
        return "python"
    if program.name in _KIND_BY_NAME:
        return _KIND_BY_NAME[program.name]
    return "go" if program.is_file() and is_go_binary(program) else "native"


def listening_ports(pid: int) -> set[int]:
    with contextlib.suppress(psutil.Error):
        sockets = psutil.Process(pid).net_connections("tcp")
        return {each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN}
    return set()


def _listener(port: int) -> int | None:
    try:
        sockets = psutil.net_connections("tcp")
    except psutil.AccessDenied:
        # macOS lists them only for one process at a time.
        return next((pid for pid in psutil.pids() if port in listening_ports(pid)), None)
    for each in sockets:
        if each.status == psutil.CONN_LISTEN and each.laddr and each.laddr.port == port:
            return each.pid
    raise WorkbenchError(f"Nothing listens on port {port}. Start the program with its debug server first.")
