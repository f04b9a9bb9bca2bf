"""Telling whether a quiet program is waiting for someone to type."""

import contextlib
import os
import platform
import re
import select
import struct
import termios
from enum import IntEnum
from pathlib import Path

from workbench.core.processes.sessions import family

# Linux's numbers for the system calls that can wait for input.
_CALLS = {
    "x86_64": {"read": (0, 19), "select": (23, 270), "poll": (7, 271), "epoll": (232, 281, 441)},
    "aarch64": {"read": (63, 65), "select": (72,), "poll": (73,), "epoll": (22, 441)},
}.get(platform.machine(), {})
_CALL_NAMES = {str(number): name for name, numbers in _CALLS.items() for number in numbers}
_QUESTION = re.compile(r"(?:[:?>\])]|\$|#) ?\Z")


class Interest(IntEnum):
    """How much a session wants the terminal's input. Only Linux can tell, and not of a setuid program."""

    NONE = 0
    UNKNOWN = 1
    # Among other things, perhaps: `ssh` and many servers listen while they work.
    LISTENS = 2
    READS = 3


def interest_in_terminal(leader: int, *borrowers: int, is_shell: bool = False) -> Interest:
    """A leader that `is_shell` counts too, as it runs `read` itself."""
    try:
        terminal = {os.readlink(f"/proc/{leader}/fd/0"), "/dev/tty"}
    except OSError:
        return Interest.UNKNOWN
    members = family([leader, *borrowers]) - (set() if is_shell else {leader})
    return max((_interest(Path(f"/proc/{pid}"), terminal) for pid in members), default=Interest.NONE)


def reads_terminal(leader: int, *borrowers: int) -> bool:
    return interest_in_terminal(leader, *borrowers) is Interest.READS


def _interest(process: Path, terminal: set[str]) -> Interest:
    found = Interest.NONE if _CALLS else Interest.UNKNOWN
    try:
        inputs = {int(entry.name) for entry in (process / "fd").iterdir() if os.readlink(entry) in terminal}
        for thread in (process / "task").iterdir():
            number, *arguments = (thread / "syscall").read_text().split()
            if call := _CALL_NAMES.get(number):
                first, second = (int(argument, 16) for argument in arguments[:2])
                if inputs & _awaited(process, call, first, second):
                    found = max(found, Interest.READS if call == "read" else Interest.LISTENS)
    except (OSError, ValueError, OverflowError, struct.error):
        return max(found, Interest.UNKNOWN)
    return found


def _awaited(process: Path, call: str, first: int, second: int) -> set[int]:
    """The descriptors that a blocked call waits to read from."""
    if call == "read":
        return {first}
    if call == "epoll":
        watched = re.findall(r"tfd:\s*(\d+) events:\s*(\w+)", (process / "fdinfo" / str(first)).read_text())
        return {int(fd) for fd, events in watched if int(events, 16) & select.POLLIN}
    with (process / "mem").open("rb", buffering=0) as memory:
        if call == "select":
            bits = int.from_bytes(os.pread(memory.fileno(), 8, second), "little") if first and second else 0
            return {fd for fd in range(min(first, 64)) if bits >> fd & 1}
        polled = struct.iter_unpack("ihh", os.pread(memory.fileno(), 8 * min(second, 64), first))
        return {fd for fd, events, _ in polled if events & select.POLLIN}


def looks_like_waiting(fd: int, last_line: str) -> bool:
    """Weaker evidence: line editing or echo was switched off, or the output ends in a question."""
    with contextlib.suppress(termios.error):
        local_modes = termios.tcgetattr(fd)[3]
        if not local_modes & termios.ICANON or not local_modes & termios.ECHO:
            return True
    return bool(_QUESTION.search(last_line))


def processor_seconds(leader: int) -> float:
    import psutil

    total = 0.0
    for pid in family([leader]):
        with contextlib.suppress(psutil.Error):
            total += sum(psutil.Process(pid).cpu_times()[:4])
    return total
