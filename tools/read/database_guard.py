"""A SQLite connection that can write nothing, anywhere, and cannot run for long."""

import contextlib
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.tools.read.content import Content

QUERY_SECONDS = 5.0
MAX_VALUE_BYTES = 100_000_000
_LOCK_SECONDS = 2.0

# Full-text and R*Tree tables prepare writes as they open. `query_only` stops any from running.
_ROW_WRITES = {sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE}
_ALLOWED = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE, *_ROW_WRITES}
_LOOKUPS = frozenset(
    [
        "table_info",
        "table_xinfo",
        "table_list",
        "index_list",
        "index_info",
        "index_xinfo",
        "foreign_key_list",
        "foreign_key_check",
        "integrity_check",
        "quick_check",
    ]
)
# These only report when they are given no value.
_SETTINGS = frozenset(
    [
        "application_id",
        "data_version",
        "encoding",
        "freelist_count",
        "page_count",
        "page_size",
        "schema_version",
        "user_version",
    ]
)


def connect(content: Content) -> sqlite3.Connection:
    in_wal_mode = content.file.read(20)[18:] == b"\2\2"
    if content.path:
        database = _open(content.path, in_wal_mode)
    else:
        content.file.seek(0)
        data = bytearray(content.file.read())
        # A database in memory cannot be in WAL mode.
        data[18:20] = b"\1\1"
        database = sqlite3.connect(":memory:", isolation_level=None)
        database.deserialize(data)
    database.text_factory = lambda data: data.decode(errors="replace")
    for setting in ("query_only = ON", "trusted_schema = OFF", "temp_store = MEMORY"):
        database.execute(f"PRAGMA {setting}")
    database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
    database.set_authorizer(_authorise)
    _stop_after(database, QUERY_SECONDS)
    return database


def _open(path: Path, in_wal_mode: bool) -> sqlite3.Connection:
    """Choose how to open a database so that no `-wal` or `-shm` file is left behind."""
    has_log, shared = (Path(f"{path}-{end}").exists() for end in ("wal", "shm"))
    alone = in_wal_mode and not (has_log and shared)
    options = "" if not alone else "&vfs=unix-none" if has_log else "&immutable=1"
    uri = f"{path.as_uri()}?mode=ro{options}"
    database = sqlite3.connect(uri, timeout=_LOCK_SECONDS, isolation_level=None, uri=True)
    if alone and has_log:
        # This keeps the log's index in memory. With unix-none, it takes no lock.
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
    return database


def _authorise(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    if action == sqlite3.SQLITE_PRAGMA:
        pragma = (first or "").lower()
        allowed = pragma in _LOOKUPS or (pragma in _SETTINGS and second is None)
    elif action == sqlite3.SQLITE_FUNCTION:
        allowed = second not in ("load_extension", "fts3_tokenizer")
    else:
        allowed = action in _ALLOWED
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _stop_after(database: sqlite3.Connection, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    database.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)


@contextlib.contextmanager
def time_limit(database: sqlite3.Connection, seconds: float) -> Iterator[None]:
    _stop_after(database, seconds)
    yield
    _stop_after(database, QUERY_SECONDS)


def refusal(error: sqlite3.Error, name: str) -> WorkbenchError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_INTERRUPT:
        return WorkbenchError(f"The query was stopped after {QUERY_SECONDS:g} s. Narrow it, or add a LIMIT.")
    if code in (sqlite3.SQLITE_AUTH, sqlite3.SQLITE_READONLY) or "authoriz" in str(error):
        return WorkbenchError(f"read opens {name} read-only, and that would need to write ({error}).")
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return WorkbenchError(f"{name} is a damaged SQLite database ({error}).")
    if code == sqlite3.SQLITE_BUSY:
        return WorkbenchError(f"{name} is locked by another program's write. Try again when that is done.")
    return WorkbenchError(f"SQLite says, of {name}: {error}")
