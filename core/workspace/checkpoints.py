"""What each turn wrote, kept so that it can be taken back. Git is never involved.

A conversation has a folder with an append-only `journal.jsonl`, and one file per version, named by its
SHA-256. An entry is on disk before the write that it describes, so a kill loses nothing.
"""

import contextlib
import hashlib
import logging
import os
import re
import shutil
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
from msgspec import Struct

from workbench.core.atomic import replace_file
from workbench.core.config.locations import state_dir
from workbench.core.errors import WorkbenchError
from workbench.core.logs import redact
from workbench.core.plaintext import one_line
from workbench.core.workspace.changes import Change

FORMAT_VERSION = 1
KEEP_DAYS = 90

log = logging.getLogger(__name__)


class _Entry(Struct, frozen=True, tag_field="type", tag=str.lower, omit_defaults=True):
    pass


class Format(_Entry, frozen=True):
    version: int


class Version(Struct, frozen=True):
    """`path` is percent-encoded, as a file's name need not be UTF-8. None is an absent file."""

    path: str
    before: str | None
    after: str | None
    mode: int | None


class Wrote(_Entry, frozen=True):
    turn: int
    files: tuple[Version, ...]
    folders: tuple[str, ...] = ()


class Ran(_Entry, frozen=True):
    turn: int
    command: str


class Retracted(_Entry, frozen=True):
    """The last write failed and was rolled back."""


class Undone(_Entry, frozen=True):
    """Every write so far from this turn on was taken back."""

    turn: int


Entry = Format | Wrote | Ran | Retracted | Undone


@dataclass(frozen=True)
class History:
    """The writes and commands of a turn and of all later ones."""

    # For each file, its unbroken runs of writes. More than one means that someone else wrote in between.
    files: dict[Path, list[Change]]
    # Folders that the writes made.
    folders: list[Path]
    commands: list[str]


class Checkpoints:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self.open(f"unattached-{os.urandom(6).hex()}")

    def open(self, conversation_id: str) -> None:
        self._name = re.sub(r"[^\w-]", "_", conversation_id)
        self._turn = 0

    def begin_turn(self, turn: int) -> None:
        self._turn = turn

    def note_command(self, text: str) -> None:
        """Record that a command ran, since an undo cannot take back its effects."""
        try:
            self._append(Ran(self._turn, one_line(redact(text))), sync=False)
        except OSError:
            log.exception("Could not note a command")

    def record(self, changes: Sequence[Change], folders: Sequence[Path]) -> None:
        files = tuple(
            Version(_quote(change.path), self._digest(change.before), self._digest(change.after), change.mode)
            for change in changes
        )
        self._append(Wrote(self._turn, files, tuple(map(_quote, folders))))

    def retract(self) -> None:
        with contextlib.suppress(OSError):
            self._append(Retracted())

    def mark_undone(self, turn: int) -> None:
        self._append(Undone(turn))

    def keep(self, data: bytes) -> Path:
        """Store one version of a file, and return its path."""
        path = state_dir("checkpoints", self._name) / hashlib.sha256(data).hexdigest()
        if not path.exists():
            replace_file(path, data)
        return path

    def changed_paths(self) -> list[Path]:
        try:
            writes, _ = self._standing()
        except (OSError, WorkbenchError):
            log.exception("Could not read the checkpoints")
            return []
        return list(dict.fromkeys(_unquote(file.path) for write in writes for file in write.files))

    def last_turn(self) -> int | None:
        """The latest turn with writes that have not been undone."""
        return max((write.turn for write in self._standing()[0]), default=None)

    def since(self, turn: int) -> History:
        writes, commands = self._standing()
        writes = [write for write in writes if write.turn >= turn]
        runs: dict[str, list[Version]] = {}
        for file in (file for write in writes for file in write.files):
            known = runs.setdefault(file.path, [])
            if known and known[-1].after == file.before:
                known[-1] = msgspec.structs.replace(known[-1], after=file.after)
            else:
                known.append(file)
        return History(
            {_unquote(path): [self._change(run) for run in known] for path, known in runs.items()},
            [_unquote(folder) for write in writes for folder in write.folders],
            list(dict.fromkeys(ran.command for ran in commands if ran.turn >= turn)),
        )

    def _digest(self, data: bytes | None) -> str | None:
        return None if data is None else self.keep(data).name

    def _change(self, version: Version) -> Change:
        change = Change(_unquote(version.path), None, None, mode=version.mode)
        return replace(
            change, before=self._load(version.before, change), after=self._load(version.after, change)
        )

    def _load(self, digest: str | None, change: Change) -> bytes | None:
        if digest is None:
            return None
        with contextlib.suppress(OSError):
            data = (self._journal().parent / digest).read_bytes()
            if hashlib.sha256(data).hexdigest() == digest:
                return data
        raise WorkbenchError(f"The checkpoint of {change.path} is missing or damaged. No file was changed.")

    def _journal(self) -> Path:
        return state_dir("checkpoints") / self._name / "journal.jsonl"

    def _append(self, entry: Entry, *, sync: bool = True) -> None:
        with self._lock:
            state_dir("checkpoints", self._name)
            with open(os.open(self._journal(), os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "ab") as file:
                if (size := os.fstat(file.fileno()).st_size) == 0:
                    file.write(msgspec.json.encode(Format(FORMAT_VERSION)) + b"\n")
                    threading.Thread(target=_prune, args=(state_dir("checkpoints"),), daemon=True).start()
                elif os.pread(file.fileno(), 1, size - 1) != b"\n":
                    file.write(b"\n")
                file.write(msgspec.json.encode(entry) + b"\n")
                file.flush()
                if sync:
                    os.fsync(file.fileno())

    def _standing(self) -> tuple[list[Wrote], list[Ran]]:
        writes: list[Wrote] = []
        commands: list[Ran] = []
        journal = self._journal()
        decoder: msgspec.json.Decoder[Entry] = msgspec.json.Decoder(Entry)
        for line in journal.read_bytes().splitlines() if journal.exists() else ():
            try:
                entry = decoder.decode(line)
            except ValueError:
                # A line cut short by a kill. Its write never started.
                continue
            match entry:
                case Format(version) if version > FORMAT_VERSION:
                    raise WorkbenchError(
                        "These checkpoints come from a newer Workbench. Upgrade to use them."
                    )
                case Wrote():
                    writes.append(entry)
                case Ran():
                    commands.append(entry)
                case Retracted():
                    del writes[-1:]
                case Undone(turn):
                    writes = [write for write in writes if write.turn < turn]
        return writes, commands


def _prune(store: Path) -> None:
    for journal in store.glob("*/journal.jsonl"):
        with contextlib.suppress(OSError):
            if journal.stat().st_mtime < time.time() - KEEP_DAYS * 86_400:
                shutil.rmtree(journal.parent)


def _quote(path: Path) -> str:
    from urllib.parse import quote

    return quote(os.fsencode(path))


def _unquote(text: str) -> Path:
    from urllib.parse import unquote_to_bytes

    return Path(os.fsdecode(unquote_to_bytes(text)))
