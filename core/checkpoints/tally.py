"""How much a turn, or a whole conversation, has changed."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from workbench.core.checkpoints.journal import Checkpoints, runs_by_file
from workbench.core.checkpoints.states import UNKEPT, State, read_path, same
from workbench.core.errors import WorkbenchError
from workbench.core.workspace.changes import file_diff

# With more files than this, lines are not counted.
COUNTED_FILES = 1000


class Tally(NamedTuple):
    paths: list[Path]
    added: int = 0
    removed: int = 0


def tally(checkpoints: Checkpoints, since: int) -> Tally:
    every = runs_by_file(checkpoints.history().transitions(since)).values()
    runs = [run for runs in every for run in runs if not same(run.before, run.after)]
    added = removed = 0
    if len(runs) <= COUNTED_FILES:
        for run in runs:
            with contextlib.suppress(WorkbenchError):
                before, after = (
                    checkpoints.store.load(state.digest, run.path) if state else None
                    for state in (run.before, run.after)
                )
                diff = file_diff("", before, after)
                added, removed = added + diff.added, removed + diff.removed
    return Tally(sorted({run.path for run in runs}), added, removed)


def still_changed(checkpoints: Checkpoints) -> int:
    """How many of the files that the conversation changed differ from how it found them."""
    runs = runs_by_file(checkpoints.history().transitions(0))
    if len(runs) > COUNTED_FILES:
        return sum(not same(each[0].before, each[-1].after) for each in runs.values())
    return sum(not _holds(path, each[0].before) for path, each in runs.items())


def _holds(path: Path, state: State | None) -> bool:
    try:
        return same(read_path(path)[0], state)
    except WorkbenchError:
        return False


def turns_with_dropped_versions(checkpoints: Checkpoints) -> set[int]:
    return {
        write.turn
        for write in checkpoints.history().writes()
        for file in write.files
        if file.before and not file.before.startswith(UNKEPT) and not checkpoints.store.has(file.before)
    }
