"""What is known of each probe and trace, and above all why one gave nothing."""

import difflib
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from workbench.core.plaintext import count, one_line
from workbench.core.watch import reports
from workbench.core.watch.plan import MOST_EVENTS, language_of
from workbench.core.watch.points import NOT_LOADED, NOT_REACHED, NOT_WATCHED, Point
from workbench.core.workspace.roots import Roots

SHOWN_CAUSES = 3
KEPT_NAMES = 200_000
_LANGUAGES = {"python": "Python", "node": "Node"}


class Findings:
    def __init__(self, points: Sequence[Point], roots: Roots) -> None:
        self.points, self._roots = list(points), roots
        self.started: dict[str, set[int]] = defaultdict(set)
        self.escaped: dict[str, dict[str, None]] = defaultdict(dict)
        # Why some of the project's code is missing from a recording.
        self.gaps: dict[str, None] = {}
        self._loaded: set[int] = set()
        self._inheritable: set[int] = set()
        self._passed: set[int] = set()
        self._capped: set[int] = set()
        self._namesakes: dict[int, str] = {}
        self._causes: dict[int, dict[str, None]] = defaultdict(dict)
        self._names: set[str] = set()

    def note(self, report: reports.Report) -> None:
        match report:
            case reports.Started(language, pid):
                self.started[language].add(pid)
            case reports.Escaped(language, _, cause):
                self.escaped[language][one_line(cause, 300)] = None
            case reports.Event(point):
                self.points[point].hits += 1
            case reports.Placed(point, line):
                self._loaded.add(point)
                self.points[point].place(line)
            case reports.Inheritable(point):
                self._inheritable.add(point)
            case reports.Passed(point):
                self._passed.add(point)
            case reports.Capped(point):
                self._capped.add(point)
            case reports.Namesake(point, path):
                self._namesakes[point] = path
            case reports.Unwatched(path, numbers, cause, recorded):
                where = self._roots.show(Path(path))
                for number in numbers:
                    named = self.points[number].kind == "trace" and os.path.basename(path) not in cause
                    self._causes[number][one_line(f"{where}: {cause}" if named else cause, 300)] = None
                if recorded:
                    self.gaps[one_line(f"{where}: {cause}", 300)] = None
            case reports.Defined(names) if len(self._names) < KEPT_NAMES:
                self._names.update(names)
            case reports.Gap(cause):
                self.gaps[one_line(cause, 300)] = None

    def remarks(self, *, running: bool) -> list[str]:
        """A line for each point that gave nothing, or whose events need a warning."""
        states = ((point, self._state(number, point, running)) for number, point in enumerate(self.points))
        return [f"{point.title(self._roots)}: {state}." for point, state in states if state]

    def why_not_loaded(self, point: Point, *, running: bool) -> str:
        """For a point that the debugger holds, in code that it never saw."""
        return self._state(-1, point, running)

    def blind_spots(self, language: str | None = None) -> list[str]:
        return [
            cause
            for each, causes in list(self.escaped.items())
            if language in (each, None)
            for cause in list(causes)
        ]

    def unseen(self) -> list[str]:
        return [*self.gaps, *self.blind_spots()]

    def _state(self, number: int, point: Point, running: bool) -> str:
        if point.problem:
            return f"{NOT_WATCHED}: {point.problem}"
        language = language_of(point.path) if point.path else None
        causes = list(self._causes[number])
        moved = [f"was moved to line {point.moved_to}"] if point.moved_to else []
        if point.hits:
            capped = (
                f"only its first {MOST_EVENTS:,} hits in each process were kept; narrow it with a condition"
            )
            partly = [f"it may have run elsewhere unseen: {_listed(causes)}"] if causes else []
            return "; ".join([*moved, *([capped] if number in self._capped else []), *partly])
        so_far = " so far" if running else ""
        if number in self._passed:
            return "; ".join([*moved, f"its line ran, and its condition was never true{so_far}"])
        if causes:
            return f"{NOT_WATCHED}: {_listed(causes)}"
        escaped = self.blind_spots(language)
        if self._is_loaded(number, point):
            what = "its file was loaded and watched" if point.path else "it was defined and watched"
            state = f"{NOT_REACHED}{so_far}: {what}, and that code did not run"
            return "; ".join(
                [*moved, state + (f" in any watched process, but {_listed(escaped)}" if escaped else "")]
            )
        if escaped:
            return f"{NOT_WATCHED}: {_listed(escaped)}"
        return self.absence(number, point, so_far)

    def absence(self, number: int, point: Point, so_far: str) -> str:
        """The state of a point whose code was never seen."""
        language = language_of(point.path) if point.path else None
        processes = sum(len(pids) for each, pids in list(self.started.items()) if language in (each, None))
        kind = _LANGUAGES[language] if language else "Python or Node"
        if not processes:
            return (
                f"{NOT_WATCHED}{so_far}: no {kind} process loaded the watcher. "
                "The command started none, or did so "
                "in a container, on another machine, with a cleared environment or with `python -I`"
            )
        absence = "no process loaded its file" if point.path else "no process defined such a function"
        watched = count(processes, f"watched {kind} process", f"watched {kind} processes")
        return f"{NOT_LOADED}{so_far}: {absence} ({watched}){self._hint(number, point)}"

    def _is_loaded(self, number: int, point: Point) -> bool:
        owner = point.function.rpartition(".")[0].rpartition(".")[2]
        return number in self._loaded or (number in self._inheritable and owner in self._names)

    def _hint(self, number: int, point: Point) -> str:
        if number in self._namesakes:
            return (
                f". Another copy was loaded: {one_line(self._roots.show(Path(self._namesakes[number])), 300)}"
            )
        if point.path:
            return ""
        last = point.function.rpartition(".")[2]
        if last in self._names and last == point.function:
            return f". If `{last}` is a class, name one of its methods"
        if last in self._names:
            return f". There is a `{last}`, under another class or module"
        if near := difflib.get_close_matches(last.strip("*"), list(self._names), 3, 0.7):
            return f". Near names: {', '.join(one_line(name, 80) for name in near)}"
        return ". Functions written in C, and lambdas, cannot be traced" if point.kind == "trace" else ""


def _listed(causes: Sequence[str]) -> str:
    more = len(causes) - SHOWN_CAUSES
    return "; ".join([*causes[:SHOWN_CAUSES], *([f"and {more} more"] if more > 0 else [])])
