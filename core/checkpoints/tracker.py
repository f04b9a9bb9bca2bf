"""Telling a command's changes from everyone else's, by a scan before it starts and another when it ends.

All of it runs on the workspace's one disk thread, as do the writer's writes, so they never overlap.
"""

import contextlib
import logging
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path

import msgspec

from workbench.core.checkpoints.baseline import Baseline, Changes, folder_for
from workbench.core.checkpoints.entries import Ran, Wrote, encode_path, versions
from workbench.core.checkpoints.journal import Checkpoints
from workbench.core.checkpoints.scanning import TooManyFiles
from workbench.core.checkpoints.staging import Staging
from workbench.core.checkpoints.states import Transition
from workbench.core.config.locations import cache_dir, state_path
from workbench.core.errors import WorkbenchError, explain
from workbench.core.plaintext import listed, one_line
from workbench.core.workspace.roots import GUARDED_NAMES, Roots

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Running:
    checkpoints: Checkpoints
    turn: int
    command: str
    # Why its changes could not be kept, if they could not.
    fault: str = ""
    is_alive: Callable[[], bool] = lambda: False
    id: str = field(default_factory=lambda: os.urandom(4).hex())
    changed: list[Path] = field(default_factory=list)
    # A command that the person started in their shell meanwhile.
    beside: str = ""
    # What it did to the person's staged changes, if anything.
    unstaged: str = ""


def _is_placeholder(folder: Path) -> bool:
    """The sandbox makes and removes these empty folders around each command."""
    return folder.name in GUARDED_NAMES and not any(folder.glob("*"))


class Tracker:
    def __init__(self, roots: Roots) -> None:
        self._roots = roots
        self._baselines: dict[Path, Baseline] = {}
        self._made_for = roots.all
        self._staging = Staging()
        self._too_large: dict[Path, str] = {}
        self._running: list[Running] = []
        # Commands of the current turn that have outlived their calls.
        self._background: list[Running] = []
        self.closing = threading.Event()

    @property
    def follows_background(self) -> bool:
        return bool(self._background)

    def begin(self, command: Running) -> None:
        """What changed since the last scan is the person's, or belongs to the commands that still run."""
        if not (self._running or self._background) and self._made_for != self._roots.all:
            self.close()
            self._made_for = self._roots.all
        with contextlib.suppress(OSError):
            command.checkpoints.note_heads(self._roots.paths)
        command.fault = self._scan()
        self._staging.look(self._scanned_roots())
        self._running.append(command)
        self._mark()

    def note_persons_command(self, line: str) -> None:
        """Safe to call from any thread."""
        for command in (*self._running, *self._background):
            command.beside = line

    def abandon(self, command: Running) -> None:
        self._running = [each for each in self._running if each is not command]
        self._mark()

    def end(self, command: Running) -> None:
        alive = command.is_alive()
        self._scan()
        if dropped := self._staging.look(self._scanned_roots()):
            named = (f"{one_line(self._roots.show(path))} ({blob[:10]})" for path, blob in dropped.items())
            command.unstaged = (
                f"it unstaged {listed(named, 5)}. "
                "/undo does not stage again, but `git show ID` prints what was staged"
            )
        self.abandon(command)
        if alive:
            self._background.append(command)
        else:
            self._note(command)

    def end_turn(self, checkpoints: Checkpoints) -> None:
        if any(each.checkpoints is checkpoints and not each.is_alive() for each in self._background):
            self._scan()
        for command in [each for each in self._background if each.checkpoints is checkpoints]:
            self._background.remove(command)
            self._note(command, "it was left running, and what it changed between calls is not covered")

    def _note(self, command: Running, caveat: str = "", ended: str = "") -> None:
        caveat = f"what it changed was not kept, as {command.fault}" if command.fault else caveat
        caveat = "; ".join(filter(None, (caveat, command.unstaged)))
        try:
            command.checkpoints.append(Ran(command.turn, command.command, caveat, ended), sync=False)
        except OSError:
            log.exception("Could not note a command")

    @contextlib.contextmanager
    def writing(self, transitions: Sequence[Transition]) -> Iterator[None]:
        """Keep a write of our own, or a save in our editor, from counting as a running command's."""
        by_root: dict[Path, list[Transition]] = {}
        if self._running or self._background:
            for each in transitions:
                if (holder := self._roots.root_of(each.path)) and Path(holder.path) in self._baselines:
                    by_root.setdefault(Path(holder.path), []).append(each)
        for root, changes in by_root.items():
            with self._guarded(root, []):
                if not all(self._baselines[root].holds(each.path, each.before) for each in changes):
                    self._scan_root(self._baselines[root], self._running, self._background)
        yield
        for root in by_root.keys() & self._baselines.keys():
            with self._guarded(root, []):
                self._baselines[root].absorb([each.path for each in by_root[root]])

    def recover(self) -> None:
        """Give a command that was running when Workbench was killed the changes made since it began."""
        for root in self._scanned_roots():
            with self._guarded(root, []):
                if any(folder_for(root).glob("*.running")):
                    self._baseline(root)

    def _scanned_roots(self) -> list[Path]:
        return [Path(root.path) for root in self._made_for if not root.read_only]

    def _baseline(self, root: Path) -> Baseline:
        if root not in self._baselines:
            others = (*(Path(each.path) for each in self._made_for), state_path(), cache_dir())
            skipped = {str(path.resolve()) for path in others} - {str(root)}
            baseline = self._baselines[root] = Baseline(root, skipped, self.closing)
            if baseline.marker.exists():
                killed = []
                with contextlib.suppress(ValueError):
                    killed = msgspec.json.decode(baseline.marker.read_bytes())
                label = "{}, or after Workbench was killed in it"
                self._scan_root(
                    baseline,
                    [Running(Checkpoints(name), turn, label.format(text)) for name, turn, text in killed],
                )
                baseline.marker.unlink()
        return self._baselines[root]

    def _scan(self) -> str:
        """Returns why a root could not be scanned, if one could not."""
        faults: list[str] = []
        ended = [command for command in self._background if not command.is_alive()]
        for root in self._scanned_roots():
            with self._guarded(root, faults):
                if root in self._too_large:
                    raise TooManyFiles(self._too_large[root])
                self._scan_root(self._baseline(root), self._running, self._background)
        for command in ended:
            self._background.remove(command)
            self._note(command, ended=command.id)
        return "; ".join(faults)

    @contextlib.contextmanager
    def _guarded(self, root: Path, faults: list[str]) -> Iterator[None]:
        """A scan that fails stops no command. The commands that it concerns are marked."""
        try:
            yield
        except (OSError, WorkbenchError, sqlite3.Error) as error:
            log.warning("Could not scan %s: %r", root, error)
            faults.append(
                str(error) if isinstance(error, WorkbenchError) else f"a scan failed: {explain(error)}"
            )
            if isinstance(error, TooManyFiles):
                self._too_large[root] = str(error)
            for command in (*self._running, *self._background):
                command.fault = faults[-1]
            if baseline := self._baselines.pop(root, None):
                with contextlib.suppress(OSError):
                    baseline.marker.unlink(missing_ok=True)
                    if isinstance(error, sqlite3.Error):
                        baseline.delete()
                baseline.close()

    def _scan_root(
        self, baseline: Baseline, running: Sequence[Running], background: Sequence[Running] = ()
    ) -> None:
        # Of a cell and the command that it runs, the later one names the change.
        owners = {each.checkpoints.store.name: each for each in running or background}.values()

        def keep(data: bytes) -> None:
            for owner in owners:
                owner.checkpoints.store.keep(data, sync=False)

        def record(changes: Changes) -> None:
            made, removed = (
                [*filterfalse(_is_placeholder, each)] for each in (changes.made, changes.removed)
            )
            if not (changes.files or made or removed):
                return
            for owner in owners:
                entry = Wrote(
                    owner.turn,
                    owner.command,
                    () if running else tuple(each.id for each in background),
                    owner.beside,
                    files=versions(changes.files),
                    folders=tuple(map(encode_path, made)),
                    removed=tuple(map(encode_path, removed)),
                )
                owner.checkpoints.append(entry)
                owner.changed += [each.path for each in changes.files]

        baseline.scan(keep if owners else None, record)

    def _mark(self) -> None:
        running = [(each.checkpoints.store.name, each.turn, each.command) for each in self._running]
        for baseline in self._baselines.values():
            with contextlib.suppress(OSError):
                if running:
                    baseline.marker.write_bytes(msgspec.json.encode(running))
                else:
                    baseline.marker.unlink(missing_ok=True)

    def close(self) -> None:
        while self._baselines:
            self._baselines.popitem()[1].close()
