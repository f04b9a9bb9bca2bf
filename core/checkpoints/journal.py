"""A conversation's checkpoints: an append-only `journal.jsonl` beside the versions that it names.

An entry is on disk before the write that it describes, so a kill loses nothing.
"""

import logging
import os
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from workbench.core.checkpoints import git
from workbench.core.checkpoints.entries import (
    FORMAT_VERSION,
    Began,
    Entry,
    Format,
    Ran,
    Redone,
    Retracted,
    Reverted,
    Undone,
    Wrote,
    decode_path,
    encode_path,
)
from workbench.core.checkpoints.states import Transition, same
from workbench.core.checkpoints.store import Store
from workbench.core.errors import WorkbenchError

log = logging.getLogger(__name__)


@dataclass
class History:
    """A journal, replayed."""

    entries: list[Entry]
    # The entries of turns that were not taken back, by their line.
    standing: dict[int, Began | Ran | Wrote] = field(default_factory=dict)
    # What /redo can take back, latest last, each with the entries that it would reinstate.
    redoable: list[tuple[Reverted, dict[int, Began | Ran | Wrote]]] = field(default_factory=list)

    def __post_init__(self) -> None:
        retracted = {entry.id for entry in self.entries if isinstance(entry, Retracted) and entry.id}
        ended = {entry.ended for entry in self.entries if isinstance(entry, Ran)}
        for line, entry in enumerate(self.entries):
            match entry:
                case Format(version) if version > FORMAT_VERSION:
                    raise WorkbenchError(
                        "These checkpoints come from a newer Workbench. Upgrade to use them."
                    )
                case Wrote() | Reverted() | Redone() if entry.id in retracted:
                    pass
                case Wrote() if entry.background and ended.isdisjoint(entry.background):
                    pass
                case Began() | Ran() | Wrote():
                    self.standing[line] = entry
                case Retracted(""):
                    writes = [at for at, each in self.standing.items() if isinstance(each, Wrote)]
                    self.standing.pop(max(writes, default=-1), None)
                case Undone(turn):
                    self._take_out(turn)
                case Reverted():
                    self.redoable.append((entry, {} if entry.turn is None else self._take_out(entry.turn)))
                case Redone() if self.redoable:
                    self.standing = dict(sorted((self.standing | self.redoable.pop()[1]).items()))

    def _take_out(self, turn: int) -> dict[int, Began | Ran | Wrote]:
        lines = [line for line, entry in self.standing.items() if entry.turn >= turn]
        return {line: self.standing.pop(line) for line in lines}

    def writes(self, since: int = 0) -> list[Wrote]:
        return [each for each in self.standing.values() if isinstance(each, Wrote) and each.turn >= since]

    def commands(self, since: int) -> list[Ran]:
        return [each for each in self.standing.values() if isinstance(each, Ran) and each.turn >= since]

    def heads(self, since: int) -> dict[Path, str]:
        """Where each root's HEAD was when the first of these turns began."""
        began = [each for each in self.standing.values() if isinstance(each, Began) and each.turn >= since]
        return {decode_path(root): head for each in reversed(began) for root, head in each.heads.items()}

    def transitions(self, since: int) -> list[Transition]:
        return [file.transition(write.command) for write in self.writes(since) for file in write.files]

    def last_turn(self) -> int | None:
        """The latest turn whose changes still stand."""
        return max((write.turn for write in self.writes()), default=None)


def runs_by_file(transitions: Iterable[Transition]) -> dict[Path, list[Transition]]:
    """Each file's unbroken runs of changes. More than one means that someone else wrote in between."""
    runs: dict[Path, list[Transition]] = {}
    for each in transitions:
        known = runs.setdefault(each.path, [])
        if known and same(known[-1].after, each.before):
            known[-1] = known[-1]._replace(after=each.after)
        else:
            known.append(each)
    return runs


class Checkpoints:
    def __init__(self, conversation_id: str = "") -> None:
        self._lock = threading.Lock()
        self.open(conversation_id or f"unattached-{os.urandom(6).hex()}")

    def open(self, conversation_id: str) -> None:
        self.store = Store(conversation_id)
        # 0 until there is a prompt, as under `workbench mcp`.
        self.turn = 0
        self._heads_noted = 0
        self._format_noted = False

    @property
    def path(self) -> Path:
        return self.store.folder / "journal.jsonl"

    def begin_turn(self, turn: int) -> None:
        self.turn = turn

    def note_heads(self, roots: Iterable[Path]) -> None:
        if self._heads_noted != self.turn:
            self.append(Began(self.turn, {encode_path(root): git.head(root) for root in roots}), sync=False)
            self._heads_noted = self.turn

    def history(self) -> History:
        entries: list[Entry] = []
        decoder: msgspec.json.Decoder[Entry] = msgspec.json.Decoder(Entry)
        if not self.path.exists():
            return History([])
        for line in self.path.read_bytes().splitlines():
            try:
                entries.append(decoder.decode(line))
            except ValueError:
                # A line cut short by a kill. Its write never started.
                continue
        return History(entries)

    def last_turn(self) -> int | None:
        return self.history().last_turn()

    def changed_paths(self) -> list[Path]:
        try:
            return list(dict.fromkeys(each.path for each in self.history().transitions(0)))
        except (OSError, WorkbenchError):
            log.exception("Could not read the checkpoints")
            return []

    def append(self, entry: Entry, *, sync: bool = True) -> None:
        with self._lock:
            self.store.make()
            with open(os.open(self.path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "ab") as file:
                size = os.fstat(file.fileno()).st_size
                if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
                    file.write(b"\n")
                # In an older journal too, so that an older Workbench refuses what it would misread.
                if not (size and self._format_noted):
                    file.write(msgspec.json.encode(Format(FORMAT_VERSION)) + b"\n")
                file.write(msgspec.json.encode(entry) + b"\n")
                file.flush()
                if sync:
                    os.fsync(file.fileno())
            self._format_noted = True
