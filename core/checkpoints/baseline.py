"""A copy of a root's files as the last scan saw them, from which a command's changes get their "before".

It is a SQLite file in the cache folder that one workbench uses at a time. It holds only the latest
version of each file, so it does not grow with use.
"""

import contextlib
import itertools
import os
import sqlite3
import stat
import threading
import time
import zlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from workbench.core.checkpoints import git
from workbench.core.checkpoints.scanning import Findings, Scanner
from workbench.core.checkpoints.stamps import UNSURE, settled_stamp, stamp_of
from workbench.core.checkpoints.states import UNKEPT, State, Transition, mode_of, read_listed, same
from workbench.core.config.locations import cache_dir, name_for
from workbench.core.errors import WorkbenchError
from workbench.core.system.locks import claim_slot
from workbench.core.workspace.names import is_taken

MAX_FILE_BYTES = 20_000_000
MAX_COPIED_BYTES = 500_000_000
# In a larger repository, a file that git holds unchanged is not copied.
COPY_ALL_BELOW = 5000
BATCH = 200

_SCHEMA = """
PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
PRAGMA journal_size_limit = 4000000;
CREATE TABLE IF NOT EXISTS files (
    path BLOB PRIMARY KEY, stamp INT, digest TEXT, mode INT, size INT, blob TEXT, data BLOB
);
"""

Keep = Callable[[bytes], object]


class _Row(NamedTuple):
    stamp: int
    digest: str
    mode: int
    size: int
    # The content is in git under this id, or else compressed in `data`, or was not kept.
    blob: str | None = None
    data: bytes | None = None

    @property
    def state(self) -> State:
        return State(self.digest, self.mode)


class Changes(NamedTuple):
    files: list[Transition]
    made: list[Path]
    removed: list[Path]


def folder_for(root: Path) -> Path:
    return cache_dir("baselines") / name_for(root)


def _claim(folder: Path) -> tuple[Path, IO[bytes]]:
    """A database that no other workbench is using. One whose workbench was killed in a command goes first."""
    folder.mkdir(exist_ok=True)
    name, lock = claim_slot(folder, (marker.stem for marker in folder.glob("*.running")))
    return folder / f"{name}.sqlite", lock


class Baseline:
    def __init__(self, root: Path, skipped: Collection[str], closing: threading.Event) -> None:
        self.root, self._closing = root, closing
        self._path, self._lock = _claim(folder_for(root))
        # Names the commands that are running, for the next start to find after a kill.
        self.marker = self._path.with_suffix(".running")
        self._scanner = Scanner(root, skipped)
        self._started = False
        self._scanned_at = self.marker.stat().st_mtime if self.marker.exists() else 0.0
        try:
            self._open()
        except sqlite3.DatabaseError:
            self.delete()
            self._open()

    def _open(self) -> None:
        self._database = sqlite3.connect(self._path)
        self._database.executescript(_SCHEMA)
        query = "SELECT total(size) FROM files WHERE length(data)"
        self._copied = int(self._database.execute(query).fetchone()[0])

    def scan(self, keep: Keep | None, record: Callable[[Changes], None]) -> None:
        """Catch up with the disk. With `keep`, hand it both versions of each change, then `record` them."""
        began = time.time()
        with self._database:
            if self._started:
                found = self._scanner.scan()
                files = self._update(found, keep, {})
                if any(path.endswith("/.gitignore") for path in found.files):
                    self._start(None)
            else:
                found, files = Findings(), self._start(keep)
            # Before the commit, so that after a kill the changes are found again rather than lost.
            record(Changes(files, [*map(Path, found.made)], [*map(Path, found.removed)]))
        self._started, self._scanned_at = True, began

    def _start(self, keep: Keep | None) -> list[Transition]:
        blobs = {os.path.join(self.root, name): blob for name, blob in git.indexed(self.root).items()}
        rows = self._database.execute("SELECT path, stamp FROM files")
        stamps = {os.fsdecode(path): stamp for path, stamp in rows}
        found = self._scanner.start(stamps, blobs)
        # Which names were ignored before is not known.
        found.lost_ignored = True
        # Without an earlier copy, every file would seem new.
        return self._update(found, keep if stamps else None, blobs if len(blobs) >= COPY_ALL_BELOW else {})

    def holds(self, path: Path, state: State | None) -> bool:
        row = self._row(str(path))
        return same(row.state if row else None, state)

    def absorb(self, paths: Collection[Path]) -> None:
        """Take in files that we wrote ourselves, so that no scan reports them."""
        with self._database:
            for path in map(str, paths):
                new = self._read(path, None)[0] if is_taken(Path(path)) else None
                self._replace(path, self._row(path), new)

    def _update(self, found: Findings, keep: Keep | None, blobs: dict[str, str]) -> list[Transition]:
        transitions: list[Transition] = []
        # Smallest first, so that it is the largest files that the limit leaves out.
        paths = iter(sorted(set(found.files), key=_size))
        while batch := list(itertools.islice(paths, BATCH)):
            if self._closing.is_set():
                raise WorkbenchError("Workbench quit before the scan ended")
            transitions += self._update_batch(batch, keep, blobs)
        if found.lost_ignored:
            gone = {each.before.digest for each in transitions if each.before}
            transitions = [self._unless_ignored_before(each, gone) for each in transitions]
        return sorted(transitions, key=lambda each: each.path)

    def _update_batch(
        self, paths: list[str], keep: Keep | None, blobs: dict[str, str]
    ) -> Iterator[Transition]:
        changed: list[tuple[str, _Row | None, State | None]] = []
        for path in paths:
            old = self._row(path)
            new, data = None, None
            if self._scanner.lists(path):
                new, data = self._read(path, blobs.get(path), old)
            elif _is_ignored_now(Path(path)):
                self._replace(path, old, None)
                continue
            self._replace(path, old, new)
            if keep and (old.state if old else None) != (new.state if new else None):
                changed.append((path, old, new.state if new else None))
                if data is not None:
                    keep(data)
        in_git = git.read_blobs(
            self.root, [(old.blob, old.size) for _, old, _ in changed if old and old.blob]
        )
        for path, old, after in changed:
            before = old.state if old else None
            if keep and old and old.data is not None:
                keep(zlib.decompress(old.data))
            elif keep and old and old.blob in in_git:
                keep(in_git[old.blob])
            elif old and old.blob:
                before = State(f"{UNKEPT}git no longer has its earlier version:", old.mode)
            yield Transition(Path(path), before, after)

    def _unless_ignored_before(self, change: Transition, gone: set[str]) -> Transition:
        """A file that seems new but is old may be an ignored one, moved. Deleting it would be no undo."""
        if change.before is None and change.after and change.after.digest not in gone:
            with contextlib.suppress(OSError):
                if change.path.lstat().st_mtime < self._scanned_at - 0.02:
                    return change._replace(before=State(f"{UNKEPT}it may have come from an ignored path:"))
        return change

    def _read(self, path: str, blob: str | None, old: _Row | None = None) -> tuple[_Row | None, bytes | None]:
        try:
            status = os.lstat(path)
        except OSError:
            return None, None
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
            return None, None
        stamp, size = settled_stamp(status), status.st_size
        room = MAX_COPIED_BYTES - self._copied + (old.size if old and old.data else 0)
        state, data, lack = None, None, "it is too large to keep"
        if size <= MAX_FILE_BYTES and (blob or size <= room):
            try:
                state, data = read_listed(Path(path))
            except WorkbenchError:
                stamp, lack = UNSURE, "it could not be read"
        if state is None or data is None:
            return _Row(stamp, f"{UNKEPT}{lack}:{stamp_of(status)}", mode_of(status), size), None
        row = _Row(stamp, state.digest, mode_of(status), len(data))
        if old and old.digest == state.digest:
            return row._replace(blob=old.blob, data=old.data), data
        if blob and git.is_blob(data, blob):
            return row._replace(blob=blob), data
        return row._replace(data=zlib.compress(data, 1)), data

    def _row(self, path: str) -> _Row | None:
        query = "SELECT stamp, digest, mode, size, blob, data FROM files WHERE path = ?"
        row = self._database.execute(query, (os.fsencode(path),)).fetchone()
        return _Row(*row) if row else None

    def _replace(self, path: str, old: _Row | None, new: _Row | None) -> None:
        if old and old.data:
            self._copied -= old.size
        if new is None:
            self._database.execute("DELETE FROM files WHERE path = ?", (os.fsencode(path),))
            return
        if new.data:
            self._copied += new.size
        self._database.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", (os.fsencode(path), *new))
        self._scanner.restamp(path, new.stamp)

    def delete(self) -> None:
        self._database.close()
        for file in self._path.parent.glob(f"{self._path.name}*"):
            file.unlink()

    def close(self) -> None:
        self._database.close()
        self._lock.close()


def _is_ignored_now(unlisted: Path) -> bool:
    """Whether it is still there: not renamed by case, and not behind a link where its folder was."""
    is_there = is_taken(unlisted) and not os.path.isdir(unlisted)
    return is_there and os.path.realpath(unlisted.parent) == str(unlisted.parent)


def _size(path: str) -> int:
    try:
        return os.lstat(path).st_size
    except OSError:
        return 0
