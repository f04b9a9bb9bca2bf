"""Where Workbench keeps its own files. XDG paths hold on macOS too, as with most terminal tools."""

import os
import stat
from pathlib import Path

from workbench.core.errors import WorkbenchError


def _xdg(variable: str, default: str) -> Path:
    value = os.environ.get(variable, "")
    return (Path(value) if os.path.isabs(value) else Path.home() / default) / "workbench"


def config_dir() -> Path:
    return _xdg("XDG_CONFIG_HOME", ".config")


def _private(base: Path, parts: tuple[str, ...]) -> Path:
    base.mkdir(mode=0o700, parents=True, exist_ok=True)
    if base.stat().st_mode & 0o077:
        base.chmod(0o700)
    for part in parts:
        base /= part
        base.mkdir(mode=0o700, exist_ok=True)
    return base


def state_path(*parts: str) -> Path:
    """Where `state_dir` would be. Nothing is made."""
    return _xdg("XDG_STATE_HOME", ".local/state").joinpath(*parts)


def state_dir(*parts: str) -> Path:
    """A folder for what must last, made on demand and readable by the user alone."""
    try:
        return _private(state_path(), parts)
    except OSError as error:
        advice = f"{error.strerror} (XDG_STATE_HOME must name a folder that you can write to)"
        raise OSError(error.errno, advice, error.filename) from None


def cache_dir(*parts: str) -> Path:
    """A folder for what can be deleted at any time."""
    return _private(_xdg("XDG_CACHE_HOME", ".cache"), parts)


def name_for(path: Path, length: int = 16) -> str:
    """Stands for a path in the name of what is kept about it."""
    import hashlib

    return hashlib.sha256(os.fsencode(path)).hexdigest()[:length]


def socket_path(kind: str, key: object) -> Path:
    """A Unix socket that only this user can reach. It is under /tmp because such paths must be short."""
    import hashlib

    folder = Path(f"/tmp/workbench-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise WorkbenchError(f"{folder} is not a private folder of yours. Remove it and try again.")
    identity = os.fsencode(f"{state_path()}\0{key}")
    return folder / f"{kind}-{hashlib.sha256(identity).hexdigest()[:16]}.sock"
