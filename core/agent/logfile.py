"""A conversation's file: JSON lines, appended as things happen, and written by one workbench at a time."""

import fcntl
import os
import re
from pathlib import Path
from typing import NamedTuple

import msgspec

from workbench.core.agent.entries import FORMAT_VERSION, Entry, Header, Prompt, RootsSet
from workbench.core.config.locations import state_dir
from workbench.core.errors import UsageError, WorkbenchError
from workbench.core.logs import redact

_decoder = msgspec.json.Decoder(Entry)


class _Version(msgspec.Struct):
    version: int


class Saved(NamedTuple):
    id: str
    title: str
    folders: tuple[str, ...]
    modified: float


def parse(data: bytes, name: str) -> tuple[list[Entry], int]:
    """The whole entries, and the number of damaged lines before the last."""
    lines = data.removeprefix(b"\xef\xbb\xbf").split(b"\n")
    try:
        version = msgspec.json.decode(lines[0], type=_Version).version
    except (ValueError, RecursionError):
        version = FORMAT_VERSION
    if version > FORMAT_VERSION:
        raise WorkbenchError(
            f"{name} was saved by a newer Workbench (format {version}; this one reads {FORMAT_VERSION}). "
            "Upgrade to open it."
        )
    entries, damaged = [], 0
    for line in lines:
        try:
            entries.append(_decoder.decode(line))
        except (ValueError, RecursionError):
            if line.strip() and line is not lines[-1]:
                damaged += 1
    return entries, damaged


class LogFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._fd: int | None = None
        self._unwritten = b""

    def _open(self) -> int:
        if self._fd is None:
            state_dir(self.path.parent.name)
            fd = os.open(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(fd)
                raise WorkbenchError(f"Conversation {self.path.stem} is open in another workbench.") from None
            self._fd = fd
        return self._fd

    def claim(self) -> tuple[list[Entry], int]:
        """Lock an existing log and read it."""
        self._open()
        try:
            data = self.path.read_bytes()
            # A line that a crash cut short is closed off, so that the next one stands alone.
            self._unwritten = b"" if data.endswith(b"\n") or not data else b"\n"
            return parse(data, self.path.name)
        except BaseException:
            self.close()
            raise

    def append(self, entry: Entry) -> None:
        """Raises OSError on a full disk. What could not be written goes out with the next entry."""
        self._unwritten += redact(msgspec.json.encode(entry).decode()).encode() + b"\n"
        fd = self._open()
        while self._unwritten:
            self._unwritten = self._unwritten[os.write(fd, self._unwritten) :]

    def close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None


def find_log(conversation_id: str, kind: str = "conversations") -> Path:
    """By its id, or by a start of it that only one has."""
    found = []
    if re.fullmatch(r"[\w-]+", conversation_id):
        found = sorted(state_dir(kind).glob(f"{conversation_id}*.jsonl"))
    if len(found) != 1:
        problem = "More than one conversation starts with" if found else "There is no conversation"
        raise UsageError(f"{problem} {conversation_id!r}. /resume lists them.")
    return found[0]


def saved_conversations() -> list[Saved]:
    """Newest first. Only the start of each file is read."""
    found = []
    for path in state_dir("conversations").glob("*.jsonl"):
        title, folders = "", []
        try:
            with path.open("rb") as file:
                head = [file.readline(1 << 24) for _ in range(4)]
            modified = path.stat().st_mtime
            for entry in parse(b"".join(head), path.name)[0]:
                if isinstance(entry, Header):
                    folders.append(entry.cwd)
                elif isinstance(entry, RootsSet):
                    folders += [root.path for root in entry.roots[:1]]
                elif isinstance(entry, Prompt):
                    title = title or entry.text
        except WorkbenchError:
            title = "(saved by a newer Workbench)"
            folders = re.findall(r'"cwd":\s*"([^"]*)"', head[0].decode(errors="replace"))
        except OSError:
            continue
        found.append(Saved(path.stem, title, tuple(folders), modified))
    return sorted(found, key=lambda saved: saved.modified, reverse=True)
