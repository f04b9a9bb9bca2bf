"""Planning the way back, for /undo, /rewind, /redo and the review screen. Nothing here changes a file."""

import contextlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from workbench.core.checkpoints import git, merging
from workbench.core.checkpoints.entries import Changed, Ran, Wrote, decode_path
from workbench.core.checkpoints.journal import Checkpoints, runs_by_file
from workbench.core.checkpoints.states import State, Transition, digest_of, read_path, same, same_content
from workbench.core.checkpoints.store import Store
from workbench.core.errors import WorkbenchError
from workbench.core.views import FileDiff
from workbench.core.workspace.changes import file_diff
from workbench.core.workspace.roots import Roots

MOVE_CANDIDATES = 20
DROPPED = "its earlier version was dropped, to stay under the cap on checkpoints"


@dataclass(eq=False)
class Item:
    """One file, as it is `now` and as going back would leave it."""

    path: Path
    now: State | None
    target: State | None
    # The commands during which it changed.
    commands: list[str] = field(default_factory=list)
    # Why it is kept unless the person says otherwise.
    doubt: str = ""
    # Why it cannot go back at all.
    obstacle: str = ""
    # Whether `target` keeps someone else's later edits.
    merged: bool = False
    # Whether it would undo them.
    contested: bool = False
    chosen: bool = True

    @property
    def action(self) -> str:
        if not self.chosen:
            return "kept"
        return "restored" if self.target else "deleted"

    def keep(self, doubt: str) -> None:
        self.doubt, self.chosen = doubt, False


class Reversal:
    def __init__(self, store: Store, roots: Roots, changes: Sequence[Changed] = ()) -> None:
        self._store, self._roots = store, roots
        self._computed: dict[str, bytes] = {}
        self._sources: dict[Item, Item | None] = {}
        self.warnings: list[str] = []
        self.commands: list[Ran] = []
        # A folder counts by the first thing that happened to it.
        made: dict[str, bool] = {}
        for change in reversed(changes):
            made |= dict.fromkeys(change.folders, True) | dict.fromkeys(change.removed, False)
        self.new_folders = [decode_path(folder) for folder, is_new in made.items() if is_new]
        self.lost_folders = [decode_path(folder) for folder, is_new in made.items() if not is_new]
        transitions = [
            file.transition(getattr(change, "command", "")) for change in changes for file in change.files
        ]
        self._runs = runs_by_file(transitions)
        self._new_folders = set(self.new_folders)
        items = {path: self._plan(path, runs) for path, runs in sorted(self._runs.items())}
        for each in transitions:
            if each.command and each.command not in items[each.path].commands:
                items[each.path].commands.append(each.command)
        for change in (each for each in changes if isinstance(each, Wrote) and each.beside):
            for file in change.files:
                item = items[decode_path(file.path)]
                item.keep(item.doubt or f"your own `{change.beside}` ran meanwhile, so it may be your work")
        self.items = [item for item in items.values() if item.obstacle or not same(item.now, item.target)]
        self.keep_moved_text([item for item in self.items if not item.chosen])

    @property
    def chosen(self) -> list[Item]:
        return [item for item in self.items if item.chosen]

    def load(self, digest: str, path: Path) -> bytes:
        if digest in self._computed:
            return self._computed[digest]
        return self._store.load(digest, self._roots.show(path))

    def hold(self, data: bytes, mode: int | None) -> State:
        self._computed[digest := digest_of(data)] = data
        return State(digest, mode)

    def _on_disk(self, path: Path) -> tuple[State | None, bytes | None]:
        if os.path.realpath(path.parent) != str(path.parent):
            if any(up in self._runs and up.is_symlink() for up in path.parents):
                return None, None
            raise WorkbenchError("it now leads through a link")
        if path.is_dir() and not path.is_symlink():
            if path in self._new_folders:
                return None, None
            raise WorkbenchError("it is now a folder")
        return read_path(path, "it")

    def _plan(self, path: Path, runs: list[Transition]) -> Item:
        first = runs[0].before
        item = Item(path, None, first)
        try:
            root = self._roots.root_of(path)
            if root is None or root.read_only:
                raise WorkbenchError("it is not in a root that can be written")
            if first is None and not os.path.lexists(path):
                return item
            for state in (first, runs[-1].after):
                if state and state.why_unkept:
                    raise WorkbenchError(state.why_unkept)
            item.now, data = self._on_disk(path)
            if first is None and (made := runs[-1].after) and not self._has(made):
                # What the same turn removed is lost too, and this may be where it went.
                item.keep("the cap has dropped that turn's versions")
            if same(item.now, first):
                return item
            if first and not self._store.has(first.digest):
                raise WorkbenchError(DROPPED)
        except WorkbenchError as error:
            item.obstacle, item.chosen = str(error).rstrip("."), False
            return item
        state = item.now
        for run in reversed(runs):
            if same_content(state, run.after):
                state, data = _with_mode(run.before, state, run), None
            elif same_content(state, run.before):
                state = _with_mode(state, state, run)
            elif state and (data := self._merged(run, state, data)) is not None:
                state = _with_mode(self.hold(data, state.mode), state, run)
            else:
                item.contested = True
                item.keep(f"something else has {'changed' if item.now else 'deleted'} it since")
                return item
        item.target, item.merged = state, not same_content(state, first)
        if state and not self._has(state):
            item.obstacle, item.chosen = state.why_unkept or DROPPED, False
        return item

    def _has(self, state: State) -> bool:
        return state.digest in self._computed or self._store.has(state.digest)

    def _merged(self, run: Transition, state: State, data: bytes | None) -> bytes | None:
        before, after = run.before, run.after
        if before is None or after is None or any(each.is_link for each in (before, after, state)):
            return None
        if not (self._has(before) and self._has(after) and (data is not None or self._has(state))):
            return None
        ours = self.load(state.digest, run.path) if data is None else data
        return merging.merge(self.load(after.digest, run.path), ours, self.load(before.digest, run.path))

    def contents(self, item: Item) -> tuple[bytes | None, bytes | None]:
        """What the file holds now, and what it would hold."""
        target = self.load(item.target.digest, item.path) if item.target else None
        return self._on_disk(item.path)[1], target

    def keep_moved_text(self, kept: Iterable[Item]) -> None:
        """Text that left a kept file does not come back to it, so the file that it went to is kept too."""
        waiting = [item for item in kept if item.target and self._has(item.target)]
        gained: dict[Item, set[bytes]] = {}
        while waiting and self.chosen:
            source = waiting.pop()
            assert source.target
            try:
                now = self._on_disk(source.path)[1]
            except WorkbenchError:
                now = None
            lost = merging.lines_only_in(self.load(source.target.digest, source.path), now)
            if not lost:
                continue
            for item in self.chosen:
                if item not in gained:
                    gained[item] = merging.lines_only_in(*self.contents(item))
                if merging.looks_moved(lost, gained[item]):
                    item.keep(f"it holds text that left {self._roots.show(source.path)}, which is kept")
                    if item.target:
                        waiting.append(item)

    def switch(self, items: Sequence[Item]) -> None:
        """Choose all of these files, or keep them all if they are chosen already."""
        possible = [item for item in items if not item.obstacle]
        choose = not all(item.chosen for item in possible)
        for item in possible:
            item.chosen = choose
        if not choose:
            self.keep_moved_text(possible)

    def source_of(self, item: Item) -> Item | None:
        """The deleted file that a new one was moved from: most of the lines of each are the other's."""
        if item not in self._sources:
            self._sources[item] = self._find_source(item)
        return self._sources[item]

    def _find_source(self, item: Item) -> Item | None:
        if item.obstacle or item.target or not item.now:
            return None
        deleted = [each for each in self.items if each.target and not each.now and not each.obstacle]
        deleted.sort(key=lambda each: each.path.name != item.path.name)
        with contextlib.suppress(WorkbenchError):
            lines = merging.lines_only_in(self.contents(item)[0], None) if deleted else set()
            for source in deleted[:MOVE_CANDIDATES]:
                old = merging.lines_only_in(self.contents(source)[1], None)
                if 2 * len(old & lines) > max(len(old), len(lines)):
                    return source
        return None

    def _since_move(self, item: Item) -> tuple[Item, str]:
        """A moved file as if it had had its new name all along, and a note on that."""
        if source := self.source_of(item):
            return Item(item.path, item.now, source.target), f"moved from {self._roots.show(source.path)}"
        return item, ""

    def still_staged(self) -> list[Path]:
        """The chosen files whose present version is also staged, where going back would leave it."""
        staged = {path: blob for root in self._roots.paths for path, blob in git.staged(root).items()}
        found = []
        for item in (each for each in self.chosen if each.path in staged):
            now = self._on_disk(item.path)[1]
            if not staged[item.path] if now is None else git.is_blob(now, staged[item.path]):
                found.append(item.path)
        return sorted(found)

    def diff(self, item: Item, *, backwards: bool) -> FileDiff:
        """What going back would do, or else the change that it would take back."""
        name = self._roots.show(item.path)
        item, moved = (item, "") if backwards else self._since_move(item)
        if item.obstacle:
            return file_diff(name, b"", b"")
        try:
            now, target = self.contents(item)
        except WorkbenchError as error:
            return file_diff(name, b"", b"", str(error))
        old, new = (item.now, item.target) if backwards else (item.target, item.now)
        diff = file_diff(name, now, target) if backwards else file_diff(name, target, now)
        notes = [moved, diff.note]
        if any(state and state.is_link for state in (old, new)):
            notes.append("symbolic link")
        elif old and new and None not in (old.mode, new.mode) and old.mode != new.mode:
            notes.append(f"mode {old.mode:o} → {new.mode:o}")
        return replace(diff, note="; ".join(filter(None, notes)))

    def without_hunk(self, item: Item, number: int) -> Item:
        """The step that takes back one hunk of a file's diff."""
        item = self._since_move(item)[0]
        now, target = self.contents(item)
        if item.now is None or now is None or target is None:
            return Item(item.path, item.now, item.target)
        if digest_of(now) != item.now.digest:
            raise WorkbenchError("The file has changed since it was shown. Look at it again.")
        if not merging.has_lines(now, target) or number >= len(hunks := merging.hunks_between(target, now)):
            raise WorkbenchError("This file can only be taken back whole.")
        return Item(
            item.path, item.now, self.hold(merging.without_hunk(target, now, hunks[number]), item.now.mode)
        )


def _with_mode(content: State | None, now: State | None, run: Transition) -> State | None:
    """A mode goes back only if this run set it."""
    if content is None or now is None or content.is_link or now.is_link:
        return content
    run_set_it = run.before and run.after and run.after.mode == now.mode and not run.before.is_link
    return State(content.digest, run.before.mode if run.before and run_set_it else now.mode)


def plan_undo(checkpoints: Checkpoints, roots: Roots, turn: int, *, heed_git: bool = True) -> Reversal:
    """The way back to how the files were before `turn`."""
    history = checkpoints.history()
    reversal = Reversal(checkpoints.store, roots, history.writes(turn))
    reversal.commands = history.commands(turn)
    if not heed_git:
        return reversal
    for root, head in history.heads(turn).items():
        inside = [item for item in reversal.items if item.path.is_relative_to(root)]
        if inside and (now := git.head(root)) != head:
            reversal.warnings.append(
                f"Git's HEAD has moved since, from {head[:7] or 'no commit'} to {now[:7] or 'no commit'}. "
                "Commits are never taken back, so the files are kept unless you choose them."
            )
            for item in inside:
                item.keep(item.doubt or "HEAD has moved")
    return reversal
