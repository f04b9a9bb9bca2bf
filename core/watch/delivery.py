"""Putting the watcher's events into the probe buffer."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.core.probes.capture.wire import from_values
from workbench.core.probes.runs import Run
from workbench.core.secrets.masks import Masks
from workbench.core.watch import reports
from workbench.core.watch.points import Point

if TYPE_CHECKING:
    from workbench.core.bench import Bench


def probe_numbers(points: Iterable[Point]) -> list[int]:
    return [number for number, point in enumerate(points) if point.kind == "probe"]


def add_events(
    bench: "Bench", run: Run, pane_id: str, events: Iterable[reports.Event], asked_for: Collection[int]
) -> None:
    """Secrets are masked, except in the events of the points that asked for a value by name."""
    masks, shown = bench.service(Masks), dict[str, str]()
    for event in events:
        path = shown.get(event.path) or shown.setdefault(event.path, bench.roots.show(Path(event.path)))
        values = event.vals if event.point in asked_for else masks.hide_traced(event.label, event.vals)
        probe, size = from_values(event.label, values, event.level, f"{path}:{event.line}")
        bench.probes.append([probe], run, "debugger", pane_id, size, event.test or None)
