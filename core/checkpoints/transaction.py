"""Changing several files so that all change or none, even if Workbench is killed half way.

While it runs, a locked file in `writes/` describes it. One that is found unlocked was cut short.
"""

import contextlib
import errno
import fcntl
import logging
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import NamedTuple

import msgspec

from workbench.core.checkpoints.entries import Retracted, Version, decode_path, encode_path, versions
from workbench.core.checkpoints.journal import Checkpoints
from workbench.core.checkpoints.states import State, Transition, read_path, same, same_content
from workbench.core.config.locations import state_dir, state_path
from workbench.core.errors import WorkbenchError, explain
from workbench.core.plaintext import count, listed
from workbench.core.system.atomic import replace_file
from workbench.core.workspace.names import folded, is_taken, respell_folders
from workbench.core.workspace.roots import Roots

LOCK_SECONDS = 10
# Package managers fill these with hard links into a store that other projects share.
DEPENDENCY_FOLDERS = frozenset({"node_modules", "site-packages", "dist-packages", ".venv", "vendor"})

log = logging.getLogger(__name__)


class _Intent(msgspec.Struct):
    conversation: str
    files: tuple[Version, ...]
    folders: tuple[str, ...]


class Failure(WorkbenchError):
    """`rolled_back` says whether every file is as it was."""

    rolled_back = True


class Recovery(NamedTuple):
    conversation: str
    message: str


class Transaction:
    def __init__(
        self, steps: Sequence[Transition], load: Callable[[str, Path], bytes], roots: Roots, name: str = ""
    ) -> None:
        """`load` gives the content for a digest, both before and after."""
        self.id = name or os.urandom(4).hex()
        self._load, self._show = load, roots.show
        self.steps = _ordered(steps)
        # Two steps on one of these move a file to another spelling of its path.
        self._spellings = Counter(folded(step.path) for step in steps)
        parents = {
            up
            for parent in {step.path.parent for step in steps if step.after}
            for up in (parent, *parent.parents)
        }
        self.new_folders = sorted(up for up in parents if not up.is_dir() or up.resolve() != up)
        # Files that were parted from their other hard links.
        self.unlinked: list[Path] = []

    def verify(self) -> None:
        """Refuse early. Each file is checked again just before it is replaced."""
        cleared: set[Path] = set()
        for step in self.steps:
            if step.after is None:
                cleared.update((step.path, *step.path.parents))
            if step.before or not (step.path in cleared or _lies_behind(step.path, cleared)):
                self._check(step, "so nothing was written. Read it again.")

    @contextlib.contextmanager
    def announced(self, conversation: str) -> Iterator[None]:
        intent = _Intent(conversation, versions(self.steps), tuple(map(encode_path, self.new_folders)))
        draft = state_dir("writes") / f"{self.id}.new"
        with draft.open("wb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX)
                file.write(msgspec.json.encode(intent))
                file.flush()
                draft = draft.rename(draft.with_suffix(".json"))
                yield
            finally:
                draft.unlink(missing_ok=True)

    def run(self) -> None:
        for index, step in enumerate(self.steps):
            try:
                self._put(step)
            except Exception as error:
                overtaken = isinstance(error, Failure)
                stuck = self._roll_back(self.steps[: index if overtaken else index + 1])[1]
                cause = getattr(error, "strerror", None) or explain(error)
                opening = cause if overtaken else f"Cannot write {self._show(step.path)}: {cause}."
                outcome = (
                    f"Could not put back {listed(stuck)}: use /undo." if stuck else "No file was changed."
                )
                failure = Failure(f"{opening} {outcome}")
                failure.rolled_back = not stuck
                raise failure from error

    def _roll_back(self, done: Sequence[Transition]) -> tuple[int, list[str]]:
        """How many files went back, and the names of those that would not."""
        restored, stuck = 0, []
        for step in reversed(done):
            try:
                now, data = _read(step.path)
                if not same(now, step.before):
                    torn = not same(now, step.after) and self._is_torn(step, data)
                    self._put(Transition(step.path, now if torn else step.after, step.before))
                    restored += 1
            except Exception as error:
                log.warning("Could not put back %s: %r", step.path, error)
                stuck.append(self._show(step.path))
        remove_empty_folders(self.new_folders)
        return restored, stuck

    def _is_torn(self, step: Transition, data: bytes | None) -> bool:
        """Whether a write in place stopped part of the way through."""
        if data is None or step.before is None or step.after is None or not _writes_in_place(step.path):
            return False
        before, after = (self._load(state.digest, step.path) for state in (step.before, step.after))
        written = sum(1 for _ in takewhile(bool, map(eq, data, after)))
        return data[written:] == before[written:]

    def _check(self, step: Transition, ending: str = "so the write was stopped. Read it again.") -> None:
        name = self._show(step.path)
        if os.path.realpath(step.path.parent) != str(step.path.parent):
            raise Failure(f"{name} now leads through a link, {ending}")
        if step.before is None and self._has_namesake(step.path):
            raise Failure(f"{name} already exists in another spelling, {ending}")
        if not same_content(read_path(step.path, name)[0], step.before):
            raise Failure(
                f"{name} {'changed on disk meanwhile' if step.before else 'already exists'}, {ending}"
            )

    def _has_namesake(self, path: Path) -> bool:
        """Whether the disk takes the path for a file that is spelled otherwise, and that is to stay."""
        return os.path.lexists(path) and not is_taken(path) and self._spellings[folded(path)] == 1

    def _draft(self, path: Path) -> Path:
        return path.with_name(f".workbench-{self.id}.tmp")

    def _put(self, step: Transition) -> None:
        path, before, after = step.path, step.before, step.after
        if after and not before:
            if self._spellings[folded(path)] > 1:
                respell_folders(path)
            _make_way(path)
        with _locked(path.parent):
            if after is None:
                self._check(step)
                path.unlink()
            elif same_content(before, after) and after.mode is not None and not after.is_link:
                self._check(step)
                path.chmod(after.mode)
            elif after.is_link:
                self._put_link(step, after)
            elif not (step.moved_from and self._link_moved(step, step.moved_from)):
                self._put_file(step, after)

    def _put_link(self, step: Transition, after: State) -> None:
        self._check(step)
        os.symlink(self._load(after.digest, step.path), draft := self._draft(step.path))
        draft.replace(step.path)

    def _link_moved(self, step: Transition, source: Path) -> bool:
        """The same inode keeps its owner, attributes and hard links. Where that cannot be, it is copied."""
        with contextlib.suppress(OSError):
            if step.before is None and same_content(read_path(source)[0], step.after):
                os.link(source, step.path)
                return True
        return False

    def _put_file(self, step: Transition, after: State) -> None:
        path, data = step.path, self._load(after.digest, step.path)
        is_file = step.before is not None and not step.before.is_link and path.exists()
        new_mode = after.mode if step.before is None or after.mode != step.before.mode else None
        if is_file and _writes_in_place(path):
            self._check(step)
            if new_mode is not None:
                path.chmod(new_mode | 0o200)
            with path.open("r+b") as file:
                file.write(data)
                file.truncate()
                os.fsync(file.fileno())
            if new_mode is not None:
                path.chmod(new_mode)
            return
        if is_file and path.stat().st_nlink > 1:
            self.unlinked.append(path)
        replace_file(path, data, mode=new_mode, draft=self._draft(path), last_check=lambda: self._check(step))

    def recover(self) -> str:
        """Reverse a transaction that was cut short. Says what was done, or "" if it had in fact ended."""
        for draft in {self._draft(step.path) for step in self.steps}:
            with contextlib.suppress(OSError):
                draft.unlink()
        with contextlib.suppress(WorkbenchError):
            if all(same(_read(step.path)[0], step.after) for step in self.steps):
                return ""
        restored, stuck = self._roll_back(self.steps)
        message = (
            f"Workbench was stopped in the middle of writing {count(len(self.steps), 'file')}. "
            f"That write is now reversed: {count(restored, 'file')} put back."
        )
        return f"{message} Changed since, and left that way: {listed(stuck)}." if stuck else message


def recover(roots: Roots) -> list[Recovery]:
    """Deal with each write to these roots whose workbench died in it."""
    found = []
    for path in sorted(state_path("writes").glob("*.json")):
        with contextlib.suppress(OSError, ValueError), path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            intent = msgspec.json.decode(file.read(), type=_Intent)
            steps = [version.transition() for version in intent.files]
            if not (path.exists() and any(roots.root_of(step.path) for step in steps)):
                continue
            checkpoints = Checkpoints(intent.conversation)
            transaction = Transaction(steps, checkpoints.store.load, roots, path.stem)
            transaction.new_folders = list(map(decode_path, intent.folders))
            if message := transaction.recover():
                found.append(Recovery(intent.conversation, message))
                checkpoints.append(Retracted(transaction.id))
            path.unlink()
    return found


def remove_empty_folders(folders: Sequence[Path]) -> None:
    for folder in sorted(folders, reverse=True):
        with contextlib.suppress(OSError):
            folder.rmdir()


def _read(path: Path) -> tuple[State | None, bytes | None]:
    is_folder = path.is_dir() and not path.is_symlink()
    return (None, None) if is_folder else read_path(path)


def _lies_behind(path: Path, removed: set[Path]) -> bool:
    return any(up in removed and up.is_symlink() for up in path.parents)


def _ordered(steps: Sequence[Transition]) -> list[Transition]:
    """Removals come last, so that a move always has one copy on disk, unless they are in a new file's way."""
    created = {step.path for step in steps if step.before is None}
    needed = {up for path in created for up in path.parents}

    spellings = set(map(folded, created))

    def rank(step: Transition) -> int:
        if step.after:
            return 1
        is_in_the_way = (
            step.path in needed or folded(step.path) in spellings or not created.isdisjoint(step.path.parents)
        )
        return 0 if is_in_the_way else 2

    return sorted(steps, key=rank)


def _make_way(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        remove_empty_folders([Path(folder) for folder, _, _ in os.walk(path)])
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise NotADirectoryError(errno.ENOTDIR, "a part of its path is a file, not a folder") from None


def _writes_in_place(path: Path) -> bool:
    """Replacing the file would part it from its other hard links, or is not allowed in its folder."""
    if path.stat().st_nlink > 1:
        return DEPENDENCY_FOLDERS.isdisjoint(path.parts)
    return not os.access(path.parent, os.W_OK)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock that workbenches share is on the folder itself, so it needs no file and no common home."""
    with contextlib.ExitStack() as stack:
        deadline = time.monotonic() + LOCK_SECONDS
        # Some network file systems have no such lock. The last check before the replace still holds there.
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            while True:
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() > deadline:
                        raise WorkbenchError("another program keeps its folder locked") from None
                    time.sleep(0.002)
        yield
