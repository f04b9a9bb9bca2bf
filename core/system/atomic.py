"""Replacing a file so that a reader, or a crash, sees either the old bytes or the new."""

import contextlib
import os
import stat
import sys
from collections.abc import Callable
from pathlib import Path


def replace_file(
    path: Path,
    data: bytes,
    *,
    mode: int | None = None,
    sync: bool = True,
    draft: Path | None = None,
    last_check: Callable[[], None] | None = None,
) -> None:
    """Keeps the mode, the extended attributes and, where allowed, the owner. `path` must be resolved.

    `last_check` runs once the new bytes are on disk, and may raise to leave the old ones.
    """
    draft = draft or path.with_name(f".workbench-{os.urandom(4).hex()}.tmp")
    existing = path.stat() if path.is_file() and not path.is_symlink() else None
    if existing and mode is None:
        mode = stat.S_IMODE(existing.st_mode)
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else 0o600)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            if existing:
                with contextlib.suppress(PermissionError):
                    os.fchown(descriptor, existing.st_uid, existing.st_gid)
                _copy_attributes(path, descriptor)
            if mode is not None:
                os.fchmod(descriptor, mode)
            if sync:
                os.fsync(descriptor)
        if last_check:
            last_check()
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def _copy_attributes(source: Path, descriptor: int) -> None:
    """Extended attributes and access lists, as far as the file system and our rights allow."""
    with contextlib.suppress(OSError):
        if sys.platform == "darwin":
            import ctypes

            # Python has no calls for them there. These are COPYFILE_ACL and COPYFILE_XATTR.
            with source.open("rb") as file:
                ctypes.CDLL(None).fcopyfile(file.fileno(), descriptor, None, 1 | 4)
        else:
            for name in os.listxattr(source):
                with contextlib.suppress(OSError):
                    os.setxattr(descriptor, name, os.getxattr(source, name))
