"""Every stored version of one file, including those in the middle of a turn and those taken back."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from workbench.core.checkpoints.entries import Changed, Reverted, Wrote, encode_path, versions
from workbench.core.checkpoints.journal import Checkpoints
from workbench.core.checkpoints.reversal import Reversal
from workbench.core.checkpoints.states import State, Transition, read_path
from workbench.core.workspace.roots import Roots


class StoredVersion(NamedTuple):
    state: State
    label: str
    command: str


def versions_of(checkpoints: Checkpoints, path: Path, name_turn: Callable[[int], str]) -> list[StoredVersion]:
    """Newest first. Content that occurred twice is listed once."""
    wanted, found = encode_path(path), dict[str, StoredVersion]()
    for entry in checkpoints.history().entries:
        if not isinstance(entry, Changed):
            continue
        for file in entry.files:
            if file.path != wanted:
                continue
            if isinstance(entry, Wrote):
                step, command = name_turn(entry.turn), entry.command
            else:
                step, command = "an undo" if isinstance(entry, Reverted) else "a redo", ""
            change = file.transition()
            for state, label in ((change.before, f"before {step}"), (change.after, f"written by {step}")):
                if state and checkpoints.store.has(state.digest):
                    found.setdefault(state.digest, StoredVersion(state, label, command))
    return list(reversed(found.values()))


def plan_restoring(checkpoints: Checkpoints, roots: Roots, path: Path, state: State) -> Reversal:
    since = Transition(path, state, read_path(path, roots.show(path))[0])
    return Reversal(checkpoints.store, roots, [Changed(files=versions([since]))])
