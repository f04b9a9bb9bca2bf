"""The keys that were pasted into /login, in a file that only the user can read."""

from functools import lru_cache
from pathlib import Path

import msgspec

from workbench.core.config.locations import state_dir, state_path
from workbench.core.system.atomic import replace_file


def keys_file() -> Path:
    return state_path("keys.json")


@lru_cache(maxsize=1)
def _read(path: Path, modified: int) -> dict[str, str]:
    return msgspec.json.decode(path.read_bytes(), type=dict[str, str])


def stored_keys() -> dict[str, str]:
    """By provider. A missing or damaged file holds none, and /login writes it anew."""
    try:
        return _read(path := keys_file(), path.stat().st_mtime_ns)
    except (OSError, ValueError):
        return {}


def store_key(provider: str, key: str) -> None:
    """An empty key forgets the stored one."""
    keys = {name: kept for name, kept in (stored_keys() | {provider: key}).items() if kept}
    replace_file(state_dir() / keys_file().name, msgspec.json.encode(keys), mode=0o600)
    _read.cache_clear()
