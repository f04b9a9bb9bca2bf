"""Keeping recordings within their caps. What is dropped leaves a line that says so."""

import contextlib
import itertools
import os
import shutil
from pathlib import Path

from workbench.core.processes.sessions import is_alive
from workbench.core.recording.storage.outlines import GAP
from workbench.core.recording.storage.streams import Part, Store, Stream

RECORDING_BYTES = 256 << 20
ALL_RECORDINGS_BYTES = 1 << 30
# Parts that are spared at each end of a long stretch: how it began, and how it ended.
SPARED_PARTS = 4


def keep_within_caps(store: Store, *, finished: bool) -> None:
    with store.lock, contextlib.suppress(OSError):
        if store.size() <= RECORDING_BYTES:
            return
        goal = RECORDING_BYTES * 3 // 4
        for drop in (_drop_passing_tests, _drop_middles, _drop_latest):
            store.refresh(finished=finished)
            if (excess := store.size() - goal) > 0:
                drop(store, excess)
            goal = RECORDING_BYTES * 9 // 10
        store.refresh(finished=finished)


def _replace(store: Store, part: Part, data: bytes) -> int:
    """Gives the bytes that were freed."""
    before = part.path.stat().st_size
    store.save(f"steps/{part.path.name}", data[1:] + b"\n")
    part.size = -1
    part.index()
    return before - len(data)


def _drop_passing_tests(store: Store, excess: int) -> None:
    """Only which lines they ran is kept, which is all that ranking suspects needs."""
    failing = {stretch.test for stretch in store.stretches if stretch.outcome == "failed"}
    pieces: dict[Part, list[tuple[int, int]]] = {}
    for stretch in store.stretches:
        if stretch.outcome == "passed" and stretch.test not in failing:
            for part, low, high in stretch.stream.between(stretch.start, stretch.end):
                if _holds_steps(part) and high - low > 200:
                    pieces.setdefault(part, []).append((low, high))
    for part, ranges in pieces.items():
        if excess <= 0:
            return
        data = before = part.read()
        for low, high in reversed(ranges):
            start = next((mark.end for mark in part.marks if mark.offset == low), low)
            if not data.startswith(b"\nK\t", start):
                sites = b" ".join(store.sites_between(part, low, high))
                data = data[:start] + b"\nK\t" + sites + data[high:]
        if data is not before:
            excess -= _replace(store, part, data)


def _drop(store: Store, part: Part) -> int:
    """Its outline stays, and which lines ran in each test."""
    data = part.read()
    kept = [(0, GAP), *((mark.offset, data[mark.offset + 1 : mark.end]) for mark in part.marks)]
    for low, high in itertools.pairwise([0, *(mark.offset for mark in part.marks), part.size]):
        kept.append((low, b"K\t" + b" ".join(store.sites_between(part, low, high))))
    kept = sorted([*kept, *part.outline().lines], key=lambda line: line[0])
    return _replace(store, part, b"".join(b"\n" + line for _, line in kept))


def _holds_steps(part: Part) -> bool:
    return part.is_final and not part.is_outline


def _middles(stream: Stream) -> list[Part]:
    """Parts deep inside one test, or one program, which is where a loop repeats."""
    runs: list[list[Part]] = [[]]
    for part in stream.parts:
        if part.marks:
            runs.append([])
        else:
            runs[-1].append(part)
    return [part for run in runs for part in run[SPARED_PARTS:-SPARED_PARTS] if _holds_steps(part)]


def _drop_middles(store: Store, excess: int) -> None:
    for parts in sorted(map(_middles, store.streams), key=len, reverse=True):
        while parts and excess > 0:
            excess -= _drop(store, parts.pop())


def _drop_latest(store: Store, excess: int) -> None:
    """With many failures, the first are the ones that get looked at."""
    parts = [part for stream in store.streams for part in stream.parts if _holds_steps(part)]
    while parts and excess > 0:
        excess -= _drop(store, parts.pop())


def make_room(parent: Path) -> None:
    """Before a run: remove what a killed workbench left, then the oldest recordings."""
    total = RECORDING_BYTES
    with contextlib.suppress(OSError):
        for folder in sorted(parent.iterdir(), key=os.path.getmtime, reverse=True):
            owner = folder.name.partition("-")[0]
            closed = (folder / "closed").exists()
            if not closed and owner.isdigit() and is_alive(int(owner)):
                continue
            total += sum(path.lstat().st_size for path in folder.glob("*/*"))
            if total > ALL_RECORDINGS_BYTES or not closed:
                shutil.rmtree(folder, ignore_errors=True)
