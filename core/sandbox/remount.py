"""Covers paths inside a sandbox that already runs: `remount.py PID GUARD PATH [GUARD PATH…]`.

A guard is `read_only`, `empty`, `closed`, or the path of a closed folder's stand-in.
It runs with `python -I -S`, so it uses only the standard library.
"""

import ctypes
import fcntl
import os
import sys

_OWNING_NAMESPACE = 0xB701  # NS_GET_USERNS
_READ_ONLY, _NO_DEVICES, _AGAIN, _BIND, _WITH_INNER_MOUNTS = 1, 4, 32, 4096, 16384
# nosuid, nodev and noexec, which a mount must keep. statvfs gives them the same numbers.
_LOCKED = 2 | 4 | 8

_libc = ctypes.CDLL(None, use_errno=True)


def _check(result: int) -> None:
    if result:
        raise OSError(os.strerror(ctypes.get_errno()))


def _mount(source: str, path: str, flags: int) -> None:
    _check(_libc.mount(os.fsencode(source), os.fsencode(path), b"tmpfs", ctypes.c_ulong(flags), None))


def _cover(guard: str, path: str, names: list[str]) -> None:
    if guard == "read_only":
        _mount(path, path, _BIND | _WITH_INNER_MOUNTS)
    elif not os.path.isdir(path):
        _mount("/dev/null", path, _BIND)
    else:
        _mount("tmpfs", path, 0)
        # Held open: were the folder replaced just now, its path would lead to the person's own files.
        folder = os.open(path, os.O_RDONLY)
        _check(os.fstat(folder).st_dev == os.stat(os.path.dirname(path)).st_dev)
        os.fchdir(folder)
        for name in names:
            os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
            os.mknod(name, 0)
    flags = os.statvfs(path).f_flag & _LOCKED | (0 if guard in ("read_only", "empty") else _NO_DEVICES)
    _mount("", path, _AGAIN | _BIND | _READ_ONLY | flags)


def _files_in(stand_in: str) -> list[str]:
    found = os.walk(stand_in) if os.path.isabs(stand_in) else ()
    return [os.path.relpath(f"{folder}/{name}", stand_in) for folder, _, names in found for name in names]


def main(pid: str, *words: str) -> None:
    # A stand-in is out of sight from inside.
    covers = [(guard, path, _files_in(guard)) for guard, path in zip(words[::2], words[1::2], strict=True)]
    mounts = os.open(f"/proc/{pid}/ns/mnt", os.O_RDONLY)
    _check(_libc.setns(fcntl.ioctl(mounts, _OWNING_NAMESPACE), 0))
    _check(_libc.setns(mounts, 0))
    for cover in covers:
        _cover(*cover)


if __name__ == "__main__":
    main(*sys.argv[1:])
