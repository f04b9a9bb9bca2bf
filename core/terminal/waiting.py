"""Telling whether a quiet program is waiting for someone to type."""

import contextlib
import os
import platform
import re
import termios
from pathlib import Path

from workbench.core.processes import family

# Linux's numbers for read and readv.
_READ_CALLS = {"x86_64": ("0", "19"), "aarch64": ("63", "65")}.get(platform.machine(), ())
_QUESTION = re.compile(r"(?:[:?>\])]|\$|#) ?\Z")


def reads_terminal(leader: int, *borrowers: int) -> bool:
    """Sure evidence, which only Linux gives: a process is blocked on the terminal's input."""
    with contextlib.suppress(OSError):
        terminal = {os.readlink(f"/proc/{leader}/fd/0"), "/dev/tty"}
        readers = family([leader, *borrowers]) - {leader}
        return any(_blocked_on(Path(f"/proc/{pid}"), terminal) for pid in readers)
    return False


def _blocked_on(process: Path, terminal: set[str]) -> bool:
    with contextlib.suppress(OSError, ValueError):
        links = {entry.name: os.readlink(entry) for entry in (process / "fd").iterdir()}
        for thread in (process / "task").iterdir():
            number, _, arguments = (thread / "syscall").read_text().partition(" ")
            if number in _READ_CALLS and links.get(str(int(arguments.split()[0], 16))) in terminal:
                return True
    return False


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
