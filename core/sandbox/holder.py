"""The process that holds a workspace's private network open, and tidies up once Workbench has gone.

It runs with `python -I -S`, so it uses only the standard library. Its standard input is a socket. It
answers `4` or `6` with a new socket of that network, and `p` and a path names a placeholder to remove.
"""

import contextlib
import fcntl
import os
import shutil
import socket
import stat
import sys
import time

# The sticky bit tells a placeholder from a folder that the person made.
PLACEHOLDER_MODE = 0o700 | stat.S_ISVTX


def remove_placeholder(path: str) -> None:
    """Unless a command of any workbench still holds its lock. One that was filled becomes a plain folder."""
    with contextlib.suppress(OSError):
        folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            if stat.S_IMODE(os.fstat(folder).st_mode) & ~stat.S_ISGID == PLACEHOLDER_MODE:
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.listdir(folder):
                    os.fchmod(folder, os.stat(os.path.dirname(path)).st_mode & 0o777)
                else:
                    os.rmdir(path)
        finally:
            os.close(folder)


def main() -> None:
    workbench = socket.socket(fileno=0)
    placeholders = set()
    with contextlib.suppress(OSError):
        workbench.send(str(os.getpid()).encode())
        while request := workbench.recv(8192):
            if request.startswith(b"p"):
                placeholders.add(os.fsdecode(request[1:]))
                continue
            try:
                with socket.socket(socket.AF_INET6 if request == b"6" else socket.AF_INET) as made:
                    socket.send_fds(workbench, [b"+"], [made.fileno()])
            except OSError:
                workbench.send(b"-")
    # A killed workbench's locks and commands go a moment after its socket.
    time.sleep(0.2)
    for path in placeholders:
        remove_placeholder(path)
    shutil.rmtree(sys.argv[1], ignore_errors=True)


if __name__ == "__main__":
    main()
