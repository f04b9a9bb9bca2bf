"""A policy as a command line of bubblewrap, on Linux."""

import contextlib
import os
import shutil
import stat
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from workbench.core.config.locations import cache_dir
from workbench.core.errors import WorkbenchError
from workbench.core.sandbox.policy import Policy
from workbench.core.system.installing import install_here

# The terminal of a sandboxed program. The host's /dev/pts is not there.
TERMINAL = "/dev/console"
# Where other programs keep their sockets.
_REPLACED = (Path("/tmp"), Path("/var/tmp"), Path("/run"))
# Not PATH, which may lead into the project, and so to a program that the sandbox wrote.
_SYSTEM_PATH = "/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin:/home/linuxbrew/.linuxbrew/bin"
_PACKAGES = {"bwrap": "bubblewrap", "nsenter": "util-linux", "env": "coreutils"}


def program(name: str) -> str:
    if found := shutil.which(name, path=_SYSTEM_PATH):
        return found
    package = _PACKAGES[name]
    remedy = install_here(f"apt install {package}, or dnf install {package}, or pacman -S {package}")
    raise WorkbenchError(f"{name} is not installed. Install it with: {remedy}")


def command(
    policy: Policy,
    argv: Sequence[str | Path],
    cwd: Path,
    env: Mapping[str, str],
    *,
    network_of: int = 0,
    terminal: str = "",
) -> list[str]:
    """`network_of` is a process whose private network to join. `terminal` is one to lend the program."""
    # Ctrl+C must reach the program, and not end the sandbox around it.
    line = ["/bin/sh", "-c", 'trap "" INT QUIT; exec "$@"', "sh"]
    if network_of:
        line += [program("nsenter"), f"--target={network_of}", "--user", "--net", "--preserve-credentials"]
    line += [program("bwrap"), "--die-with-parent", "--cap-drop", "ALL"]
    line += ["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]
    if not (network_of or policy.network):
        line.append("--unshare-net")
    line += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    if terminal:
        line += ["--dev-bind", terminal, TERMINAL]
    mounts = _mounts(policy)
    line += (word for path in sorted(mounts) for word in (*mounts[path], str(path)))
    emptied = (path for path, mount in mounts.items() if mount == ["--tmpfs"])
    line += (word for path in emptied for word in ("--remount-ro", str(path)))
    # Set inside, so that a variable such as LD_PRELOAD cannot act on the programs that build the sandbox.
    for name, value in (policy.env | {"TMPDIR": "/tmp"} | dict(env)).items():
        line += ["--setenv", name, value]
    start = [program("env"), "--default-signal=INT,QUIT", "--"]
    if "=" in str(argv[0]):
        # env would take such a path for a variable.
        start += ["/bin/sh", "-c", 'exec "$@"', "sh"]
    return [*line, "--chdir", str(cwd), "--", *start, *map(str, argv)]


def guards(policy: Policy) -> dict[Path, str]:
    """The paths that a policy closes, each with its guard as remount.py names it."""
    named = dict.fromkeys(policy.read_only, "read_only") | dict.fromkeys(policy.hidden, "empty")
    named |= {path: str(policy.stand_ins.get(path, "closed")) for path in policy.denied}
    return {path: named[path] for path in _mounts(policy) if path in named}


def _mounts(policy: Policy) -> dict[Path, list[str]]:
    """Of two mounts on one path, the later wins."""
    mounts: dict[Path, list[str]] = {}
    for folder in filter(Path.is_dir, _REPLACED):
        mounts[folder.resolve()] = ["--bind", str(policy.tmp)] if folder.name == "tmp" else ["--tmpfs"]
    needed = _needed_programs(Path.home(), os.environ.get("VIRTUAL_ENV", ""), os.environ.get("PATH", ""))
    mounts |= {path: ["--ro-bind", str(path)] for path in needed if path.exists()}
    mounts |= {path: ["--bind", str(path)] for path in policy.writable}
    mounts |= {path: ["--ro-bind", str(path)] for path in policy.read_only}
    empty = cache_dir("sandbox") / "empty"
    if not empty.exists():
        empty.touch()
    # Tools cope with an empty ~/.npmrc, and some not with an unreadable one.
    mounts |= {path: ["--tmpfs"] if path.is_dir() else ["--ro-bind", str(empty)] for path in policy.hidden}
    for path in policy.denied:
        mounts = {other: mount for other, mount in mounts.items() if not other.is_relative_to(path)}
        mounts[path] = ["--ro-bind", str(policy.stand_ins.get(path, "/dev/null"))]
    for path in _host_sockets():
        holder = _holder(path, mounts)
        if holder is None or mounts[holder][-1] == str(holder):
            mounts[path] = ["--ro-bind", "/dev/null"]
    for path in list(mounts):
        holder = _holder(path, mounts)
        if holder is None and mounts[path] == ["--ro-bind", str(path)]:
            # It is read-only as it stands, and each mount takes time.
            del mounts[path]
        elif holder and mounts[holder] == ["--bind", str(holder)]:
            # A mount point cannot be renamed, so no guarded path can be moved aside with a folder above it.
            between = (folder for folder in path.parents if folder.is_relative_to(holder))
            mounts |= {folder: ["--bind", str(folder)] for folder in between}
    return mounts


def _holder(path: Path, mounts: Mapping[Path, object]) -> Path | None:
    return next((folder for folder in path.parents if folder in mounts), None)


@cache
def _needed_programs(home: Path, virtual_env: str, search_path: str) -> list[Path]:
    """What lies in a folder that is replaced, and must stay in sight."""
    on_path = search_path.split(os.pathsep)
    names = [str(Path(__file__).resolve().parents[2]), str(home), sys.prefix, virtual_env, "/etc/resolv.conf"]
    # A virtual environment's programs need the rest of it.
    names += (str(Path(name).parent) for name in on_path if os.path.isfile(f"{name}/../pyvenv.cfg"))
    absolute = filter(os.path.isabs, (*names, *on_path))
    # NixOS reaches its programs through a link in /run.
    paths = (Path(name if name.startswith("/run/") else os.path.realpath(name)) for name in absolute)
    return [path for path in paths if any(folder in path.parents for folder in _REPLACED)]


def _host_sockets() -> Iterator[Path]:
    """A read-only mount does not stop a connection, so each socket is covered."""
    rows = (row.split(maxsplit=7) for row in Path("/proc/net/unix").read_bytes().splitlines())
    for name in {row[7] for row in rows if len(row) == 8 and row[7].startswith(b"/")}:
        if not name.startswith((b"/dev/", b"/proc/")):
            with contextlib.suppress(OSError):
                if stat.S_ISSOCK(os.stat(name).st_mode):
                    yield Path(os.fsdecode(os.path.realpath(name)))
