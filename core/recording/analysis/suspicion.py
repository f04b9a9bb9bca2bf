"""Ranking the functions that a failure ran by how likely each is to hold its cause.

Each piece of evidence is a number from 0 to 1, and a function's score is their weighted sum. The weights come
from a fit to the fixes of past bugs in public projects; docs/benchmarks.md has the method. Words count for
less than that fit gave, since a test that is written with a fix names its cause more often than others do.
"""

import math
import re
from collections import Counter
from dataclasses import dataclass, field

from workbench.core.plaintext import count
from workbench.core.recording.analysis.failure import Failure
from workbench.core.recording.analysis.spectrum import Line, Spectrum, line_of
from workbench.core.recording.calls import Call, Place

# How many suspects the digest and the view name.
SHOWN = 3
WEIGHTS = {
    "spectrum": 2.7,
    "only_failing": 1.3,
    "raised_here": 1.0,
    "on_failing_path": 0.6,
    "under_last_call": 0.4,
    "made_the_result": 0.3,
    "named_by_test": 2.5,
    "shares_words": 1.5,
    "size": 1.1,
    "branches": 1.2,
    "busy": -0.5,
    "set_up_only": -0.3,
}

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_COMMON_WORD = re.compile(r"tests?|init|the|with|should|get|is|to|of|in|a|py|ts|js|src|lib")


@dataclass
class Suspect:
    """One function, with its calls in the failure. `call` is the one most worth reading."""

    calls: list[Call]
    call: Call
    lines: set[Line] = field(default_factory=set)
    evidence: dict[str, float] = field(default_factory=dict)
    reason: str = ""

    @property
    def score(self) -> float:
        return sum(WEIGHTS[name] * value for name, value in self.evidence.items())


def _words(text: str) -> set[str]:
    return {
        word.lower().removesuffix("s")[:6]
        for word in _WORD.findall(text)
        if not _COMMON_WORD.fullmatch(word.lower())
    }


def last_producers(failure: Failure) -> list[Call]:
    """The calls that the test made for the statement that failed, or else just before it. Latest first."""
    tests = [call for call in failure.path if call.place.file.is_test] or failure.path[:1]
    for test in reversed(tests):
        made = [call for child in test.children for call in _outermost_of_project(child)]
        if made:
            line = made[-1].parent_line
            return [call for call in reversed(made[-8:]) if call.parent_line == line]
    return [root for root in failure.roots if not root.place.file.is_test][-1:]


def _outermost_of_project(call: Call) -> list[Call]:
    found, pending = [], [call]
    while pending:
        each = pending.pop()
        if each.place.file.is_test:
            pending += reversed(each.children)
        elif not each.place.is_module:
            found.append(each)
    return found


def maker_of_result(call: Call) -> Call:
    """The deepest of the calls through which a result came back unchanged."""
    while (result := call.result) is not None:
        same = [child for child in call.children if child.result == result and child.last]
        if not same or any(value == result for _, value in same[-1].arguments):
            break
        call = same[-1]
    return call


def _likeness(failure: Failure) -> dict[object, float]:
    """How many rare words each function's source shares with the test and its message. The best has 1."""
    places = {call.place.key: call.place for call in failure.calls if not call.place.file.is_test}
    texts = {key: _words(_source(place)) for key, place in places.items() if not place.is_module}
    uses = Counter(word for words in texts.values() for word in words)
    title = _words(failure.test.rpartition("::")[2])
    top = failure.top
    wanted = title | _words(f"{failure.message} {_source(top.place)} {top.text}" if top else failure.message)

    def score(words: set[str]) -> float:
        rarities = (
            math.log((len(texts) + 1) / uses[word]) * (2 if word in title else 1) for word in words & wanted
        )
        return sum(rarities) / math.sqrt(len(words) + 20)

    scores = {key: score(words) for key, words in texts.items()}
    best = max(scores.values(), default=0) or 1
    return {key: each / best for key, each in scores.items()}


def _source(function: Place) -> str:
    return function.file.text(function.site.line, function.site.end)


def rank(failure: Failure, spectrum: Spectrum) -> list[Suspect]:
    """The tests' own functions are suspects only when nothing else ran."""
    calls = [call for call in failure.calls if not call.place.is_module]
    calls = [call for call in calls if not call.place.file.is_test] or calls or failure.calls
    # A script's top level is a suspect only if the exception was raised right there.
    calls += [
        call for call in failure.path[-1:] if call.place.is_module and call.raised and call not in calls
    ]
    suspects: dict[object, Suspect] = {}
    for call in calls:
        suspect = suspects.setdefault(call.place.key, Suspect([], call))
        suspect.calls.append(call)
        suspect.lines.add(line_of(call.place))
        suspect.lines.update(line_of(item.place) for item in call.steps if not item.place.is_inside_statement)
    weigher = _Weigher(failure, spectrum)
    for suspect in suspects.values():
        suspect.evidence = weigher.evidence(suspect)
    ranked = sorted(suspects.values(), key=lambda each: -each.score)
    for suspect in ranked[:5]:
        weigher.explain(suspect)
    return ranked


class _Weigher:
    def __init__(self, failure: Failure, spectrum: Spectrum) -> None:
        self._spectrum = spectrum
        ran = spectrum.failing.get(failure.test, frozenset())
        self._best = max(
            (spectrum.score(line) for line in ran if not spectrum.places[line].file.is_test), default=0
        )
        # Where the test's own code was not recorded, the path may be a call that returned.
        path = [call for call in failure.path if call.raised or not call.ended]
        self._path = [call for call in path if not call.place.file.is_test]
        self._deepest = path[-1] if path else None
        producers = last_producers(failure)
        self._under_last = {call for producer in producers for call in producer.below()}
        self._in_test = set(failure.top.below()) if failure.top else set()
        self._makers = {maker_of_result(each) for each in producers[:2] if each.last and not self._path}
        self._likeness = _likeness(failure)
        self._test_words = _words(failure.test.rpartition("::")[2].partition("[")[0]) | _words(
            failure.test.partition("[")[0]
        )
        names = {call.place.key: call.place.name for call in failure.calls if not call.place.file.is_test}
        self._word_uses = Counter(word for name in names.values() for word in _words(name))

    def evidence(self, suspect: Suspect) -> dict[str, float]:
        spectrum, lines, calls = self._spectrum, suspect.lines, suspect.calls
        compared = bool(spectrum.passing and self._best)
        depths = [
            len(self._path) - 1 - index
            for index, call in enumerate(self._path)
            if call.place.key == suspect.call.place.key
        ]
        words = _words(suspect.call.place.name)
        named = sum(1 / math.sqrt(self._word_uses[word] or 1) for word in words & self._test_words)
        steps = {line for line in lines if line[2] != "function"}
        return {
            "spectrum": max(map(spectrum.score, lines)) / self._best if compared else 0,
            "only_failing": float(compared and any(not spectrum.passed[line] for line in lines)),
            "raised_here": 1 / (1 + min(depths)) if depths else 0,
            "on_failing_path": float(bool(depths)),
            "under_last_call": float(not self._under_last.isdisjoint(calls)),
            "made_the_result": float(not self._makers.isdisjoint(calls)),
            "named_by_test": min(named, 1.5) / 1.5,
            "size": min(math.log1p(len(steps)) / math.log(30), 1),
            "branches": min(sum(line[2] in ("true", "false", "loop") for line in lines), 5) / 5,
            "busy": min(math.log(len(calls)) / math.log(200), 1),
            "shares_words": self._likeness.get(suspect.call.place.key, 0),
            "set_up_only": float(bool(self._in_test) and self._in_test.isdisjoint(calls)),
        }

    def explain(self, suspect: Suspect) -> None:
        """Choose the call to show, and say in words what speaks against the function."""
        spectrum, evidence = self._spectrum, suspect.evidence

        def interest(call: Call) -> tuple[float, ...]:
            rarest = max((spectrum.score(line_of(step.place)) for step in call.steps), default=0)
            return (
                call in self._path,
                rarest,
                call in self._under_last,
                call in self._makers,
                call.position,
            )

        suspect.call = max(suspect.calls[-2000:], key=interest)
        only = [line for line in suspect.lines if not spectrum.passed[line]]
        call = suspect.call
        failed = call.raised and call in self._path
        reasons = {
            "the exception was raised in it": failed and self._deepest in suspect.calls,
            "the exception passed through it": failed and self._deepest not in suspect.calls,
            "it had not returned": not call.ended and call in self._path,
            f"no passing test runs {count(len(only), 'line')} of it": evidence["only_failing"],
            "few passing tests run it this way": evidence["spectrum"] > 0.7 and not evidence["only_failing"],
            "the test's name points to it": evidence["named_by_test"] > 0.4,
            "it made the last result that the test got": evidence["made_the_result"],
            "its source shares rare words with the failure": evidence["shares_words"] > 0.8,
        }
        fallback = (
            "it ran just before the failure" if evidence["under_last_call"] else "it ran before the failure"
        )
        suspect.reason = "; ".join([text for text, holds in reasons.items() if holds][:3]) or fallback
