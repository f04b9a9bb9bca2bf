"""Which lines belong to the failing tests, by comparing what failing and passing tests ran."""

import math
from collections import Counter
from typing import NamedTuple

from workbench.core.recording import wording
from workbench.core.recording.calls import Place
from workbench.core.recording.reader import Recording, outcome

# A statement, or one way out of a branch: its file, line and kind.
Line = tuple[str, int, str]


class Ranked(NamedTuple):
    score: float
    failed: int
    passed: int
    place: Place


def line_of(place: Place) -> Line:
    return place.file.shown, place.site.line, place.site.kind


class Spectrum:
    def __init__(self, recording: Recording) -> None:
        self.places: dict[Line, Place] = {}
        # The lines that each test ran, by its name.
        self.failing: dict[str, frozenset[Line]] = {}
        self.passing: dict[str, frozenset[Line]] = {}
        lines: dict[bytes, Line] = {}
        for place in recording.places():
            if not (place.is_module or place.is_inside_statement):
                lines[place.token] = line = line_of(place)
                self.places.setdefault(line, place)
        for name, stretches in recording.tests().items():
            if (verdict := outcome(stretches)) in ("failed", "passed"):
                tokens = (token for stretch in stretches for token in recording.store.sites(stretch))
                ran = frozenset(filter(None, map(lines.get, tokens)))
                (self.failing if verdict == "failed" else self.passing)[name] = ran
        self.failed = Counter(line for ran in self.failing.values() for line in ran)
        self.passed = Counter(line for ran in self.passing.values() for line in ran)

    def score(self, line: Line) -> float:
        """Ochiai's: 1 for a line that all failing tests run, and no passing one."""
        failed = self.failed[line]
        return failed / math.sqrt(len(self.failing) * (failed + self.passed[line])) if failed else 0

    def ranked(self) -> list[Ranked]:
        """Without the tests' own lines, which each belong to just one test."""
        found = [
            Ranked(self.score(line), times, self.passed[line], self.places[line])
            for line, times in self.failed.items()
        ]
        found = [each for each in found if each.place.site.kind != "done"]
        own = [each for each in found if not each.place.file.is_test] or found
        return sorted(own, key=lambda each: (-each.score, each.place.file.shown, each.place.site.line))

    def describe(self, ranked: Ranked) -> str:
        place = ranked.place
        source = wording.short(" ".join(place.file.line(place.site.line).split()), 80)
        branch = f" (when {place.site.kind})" if place.site.kind in ("true", "false") else ""
        counts = f"{ranked.failed}/{len(self.failing)} failing, {ranked.passed}/{len(self.passing)} passing"
        return f"{place.where} {source}{branch}  [{counts}]"
