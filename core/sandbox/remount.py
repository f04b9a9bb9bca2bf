"""Covers paths inside a sandbox that already runs: `remount.py PID KIND PATH [KIND PATH…]`.

It runs with `python -I -S`, so it uses only the standard library.
"""

import ctypes
import fcntl
import os
import sys

_OWNING_NAMESPACE = 0xB701  # NS_GET_USERNS
_READ_ONLY, _NO_DEVICES, _AGAIN, _BIND = 1, 4, 32, 4096
# nosuid, nodev and noexec, which a mount must keep. statvfs gives them the same numbers.
_LOCKED = 2 | 4 | 8

_libc = ctypes.CDLL(None, use_errno=True)


def _check(result: int) -> None:
    if result:
        raise OSError(os.strerror(ctypes.get_errno()))


def _cover(kind: str, path: bytes) -> None:
    if kind == "empty_folder":
        _check(_libc.mount(b"tmpfs", path, b"tmpfs", ctypes.c_ulong(_READ_ONLY), None))
        return
    _check(
        _libc.mount(path if kind == "read_only" else b"/dev/null", path, None, ctypes.c_ulong(_BIND), None)
    )
    flags = os.statvfs(path).f_flag & _LOCKED | (_NO_DEVICES if kind == "closed" else 0)
    _check(_libc.mount(None, path, None, ctypes.c_ulong(_AGAIN | _BIND | _READ_ONLY | flags), None))


def main(pid: str, *words: str) -> None:
    mounts = os.open(f"/proc/{pid}/ns/mnt", os.O_RDONLY)
    _check(_libc.setns(fcntl.ioctl(mounts, _OWNING_NAMESPACE), 0))
    _check(_libc.setns(mounts, 0))
    for kind, path in zip(words[::2], words[1::2], strict=True):
        _cover(kind, os.fsencode(path))


if __name__ == "__main__":
    main(*sys.argv[1:])
