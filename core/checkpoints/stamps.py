"""Telling from one `stat` whether a file may have changed.

Run as a script, it checks its share of a large root's folders. So it imports nothing of ours.
"""

import marshal
import os
import sys
import time

# Matches no stamp, so the next scan looks again.
UNSURE = 0
OPEN_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def stamp_of(status: os.stat_result) -> int:
    return hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino))


def settled_stamp(status: os.stat_result) -> int:
    """A second change within one tick of the file system's clock would leave the stamp as it is."""
    tick = 0.02 if status.st_ctime_ns % 1_000_000_000 else 2
    return stamp_of(status) if abs(time.time() - status.st_ctime) > tick else UNSURE


def restamped(descriptor: int, stamps: dict[bytes, int]) -> list[str]:
    names, lstat = [], os.lstat
    for name, stamp in stamps.items():
        try:
            status = lstat(name, dir_fd=descriptor)
        except OSError:
            names.append(name)
            continue
        # `stamp_of`, written out: this line runs for every file in every scan.
        if hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino)) != stamp:
            names.append(name)
    return [os.fsdecode(name) for name in names]


def _is_unchanged(path: bytes, stamp: int, files: dict[bytes, int]) -> bool:
    try:
        descriptor = os.open(path, OPEN_FOLDER)
    except OSError:
        return False
    try:
        return stamp_of(os.fstat(descriptor)) == stamp and not restamped(descriptor, files)
    finally:
        os.close(descriptor)


if __name__ == "__main__":
    folders = marshal.loads(sys.stdin.buffer.read())
    sys.stdout.buffer.write(bytes(_is_unchanged(*folder) for folder in folders))
