"""Ranking the functions that a failure ran by how likely each is to hold its cause.

Each piece of evidence is a number from 0 to 1, and a function's score is their weighted sum. The weights were
fitted to the fixes of past bugs in public projects; docs/benchmarks.md has the method.
"""

import math
import re
from collections import Counter
from dataclasses import dataclass, field

from workbench.core.plaintext import count
from workbench.core.recording.calls import Call, Step
from workbench.core.recording.failure import Failure
from workbench.core.recording.spectrum import Line, Spectrum, line_of

WEIGHTS = {
    "spectrum": 2.0,
    "only_failing": 0.5,
    "differs_from_nearest": 0.5,
    "in_all_failures": 1.0,
    "raised_here": 1.0,
    "on_failing_path": 0.5,
    "under_last_call": 0.5,
    "made_the_value": 1.0,
    "named_by_test": 1.0,
    "called_by_test": 0.5,
    "size": 1.5,
    "branches": 0.5,
    "only_passes_on": -0.5,
    "busy": -0.5,
    "set_up_only": -1.0,
}
NEAREST_TESTS = 3

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_COMMON_WORDS = frozenset(
    {
        "test",
        "tests",
        "init",
        "the",
        "with",
        "should",
        "get",
        "is",
        "to",
        "of",
        "in",
        "a",
        "py",
        "ts",
        "js",
        "src",
        "lib",
    }
)
_LITERAL = re.compile(r"""'(?:[^'\\]|\\.){2,}'|"(?:[^"\\]|\\.){2,}"|-?\d[\d.]+""")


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
        if word.lower() not in _COMMON_WORDS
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


def _makers(producers: list[Call], message: str) -> dict[Call, float]:
    """The calls through which the wrong value came back. The deepest, which made it, counts most."""
    literals = {each.strip("'\"") for each in _LITERAL.findall(message)}
    found: dict[Call, float] = {}
    for call in producers[:2]:
        chain = [call]
        while chain[-1].result is not None:
            result = chain[-1].result
            same = [child for child in chain[-1].children if child.result == result and child.last]
            if not same or any(value == result for _, value in same[-1].arguments):
                break
            chain.append(same[-1])
        found |= dict.fromkeys(chain, 0.3) | {chain[-1]: 1.0}
    for call in (each for producer in producers for each in producer.below()):
        text = (call.result or "").strip("'\"")
        passed_on = text in call.text or any(child.result == call.result for child in call.children)
        if text in literals and not passed_on:
            found[call] = max(found.get(call, 0), 0.8)
    return found


def rank(failure: Failure, spectrum: Spectrum) -> list[Suspect]:
    """The tests' own functions are suspects only when nothing else ran."""
    calls = [call for call in failure.calls if not call.place.is_module]
    calls = [call for call in calls if not call.place.file.is_test] or calls or failure.calls
    suspects: dict[object, Suspect] = {}
    for call in calls:
        suspect = suspects.setdefault(call.place.key, Suspect([], call))
        suspect.calls.append(call)
        suspect.lines.add(line_of(call.place))
        suspect.lines.update(line_of(item.place) for item in call.items if isinstance(item, Step))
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
        by_likeness = sorted(
            spectrum.passing.values(), key=lambda other: -len(ran & other) / (len(ran | other) or 1)
        )
        self._nearest = by_likeness[:NEAREST_TESTS]
        self._path = [
            call for call in failure.path if not call.place.file.is_test and not call.place.is_module
        ]
        producers = last_producers(failure)
        self._under_last = {call for producer in producers for call in producer.below()}
        self._in_test = set(failure.top.below()) if failure.top else set()
        self._makers = {} if self._path else _makers(producers, failure.message)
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
        new = [line for line in lines if not any(line in other for other in self._nearest)]
        steps = {line for line in lines if line[2] != "function"}
        return {
            "spectrum": max(map(spectrum.score, lines)) / self._best if compared else 0,
            "only_failing": float(compared and any(not spectrum.passed[line] for line in lines)),
            "differs_from_nearest": min(len(new), 3) / 3 if compared else 0,
            "in_all_failures": max(spectrum.failed[line] for line in lines) / len(spectrum.failing)
            if spectrum.failing
            else 0,
            "raised_here": 1 / (1 + min(depths)) if depths else 0,
            "on_failing_path": float(bool(depths)),
            "under_last_call": float(not self._under_last.isdisjoint(calls)),
            "made_the_value": max((self._makers.get(call, 0) for call in calls), default=0),
            "named_by_test": min(named, 1.5) / 1.5,
            "called_by_test": float(any(call.caller and call.caller.place.file.is_test for call in calls)),
            "size": min(math.log1p(len(steps)) / math.log(30), 1),
            "branches": min(sum(line[2] in ("true", "false", "loop") for line in lines), 5) / 5,
            "only_passes_on": float(len(steps) <= 1),
            "busy": min(math.log(len(calls)) / math.log(200), 1),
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
                self._makers.get(call, 0),
                call.position,
            )

        suspect.call = max(suspect.calls[-2000:], key=interest)
        only = [line for line in suspect.lines if not spectrum.passed[line]]
        reasons = {
            "the exception was raised in it": evidence["raised_here"] == 1,
            "the exception passed through it": 0 < evidence["raised_here"] < 1,
            "it made a value that the failed check saw": evidence["made_the_value"] > 0.5,
            f"no passing test runs {count(len(only), 'line')} of it": evidence["only_failing"],
            "few passing tests run it this way": evidence["spectrum"] > 0.7 and not evidence["only_failing"],
            "the test's name points to it": evidence["named_by_test"] > 0.4,
        }
        fallback = (
            "it ran for the failed check" if evidence["under_last_call"] else "it ran before the failure"
        )
        suspect.reason = "; ".join([text for text, holds in reasons.items() if holds][:3]) or fallback
