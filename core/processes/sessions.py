"""A child with all that it started: finding those processes, and ending them so that they can tidy up."""

import contextlib
import os
import re
import signal
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

GRACE_SECONDS = 0.5
_SHELLS = ("sh", "bash", "dash", "zsh", "fish", "ksh", "tcsh")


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


def programs(leader: int, holders: int) -> set[int]:
    """A session's processes without its first `holders`: the leader, then numbers 1 and 2 of its sandbox."""
    return _without_holders(family([leader]), leader, holders)


def _without_holders(members: set[int], leader: int, holders: int) -> set[int]:
    if holders:
        members = members - {leader}
    if holders > 1:
        # One that has just gone has no number there.
        return {pid for pid in members if sandbox_pid(pid) not in range(1, holders) and is_alive(pid)}
    return members


def end_sessions(holders: Mapping[int, int]) -> bool:
    """Takes the number of holders by leader. Gives whether each program ended when it was asked.

    A program is asked with one signal, since bash drops its EXIT trap at a second. Blocks for twice
    `GRACE_SECONDS` at most."""
    asked, holding = set[int](), set[int]()
    for leader, number in holders.items():
        members = family([leader])
        asked |= _without_holders(members, leader, number)
        holding |= members - asked
    if not (asked or holding):
        return True
    # Holders wait. A shell would start its next command, and its end or a sandbox's would end the programs.
    _signal(holding, signal.SIGSTOP)
    for pid in sorted(asked):
        # Oldest first: a parent that saw its child end could exit before it was asked, and not tidy up.
        _signal([pid], signal.SIGHUP if _is_interactive_shell(pid) else signal.SIGTERM, signal.SIGCONT)
    slow = _outlasting(asked)
    rest = slow | holding
    _signal(rest, signal.SIGHUP, signal.SIGCONT)
    _signal(_outlasting(rest) | family(holders), signal.SIGKILL)
    return not slow


def _is_interactive_shell(pid: int) -> bool:
    """Such a shell ignores SIGTERM. It is told from a script by the process group that it makes itself."""
    import psutil

    try:
        return os.getsid(pid) != os.getpgid(pid) == pid and psutil.Process(pid).name() in _SHELLS
    except (OSError, psutil.Error):
        return False


def _signal(pids: Iterable[int], *signals: int) -> None:
    for pid in sorted(pids):
        for number in signals:
            with contextlib.suppress(OSError):
                os.kill(pid, number)


def _outlasting(pids: set[int]) -> set[int]:
    deadline = time.monotonic() + GRACE_SECONDS
    while (pids := set(filter(is_alive, pids))) and time.monotonic() < deadline:
        time.sleep(0.01)
    return pids
