"""The first thing that went wrong in a recording, with its calls."""

import itertools
import re
from dataclasses import dataclass, field
from functools import cached_property

from workbench.core.errors import WorkbenchError
from workbench.core.recording import forests
from workbench.core.recording.analysis import scopes
from workbench.core.recording.analysis.origins import Trail
from workbench.core.recording.calls import Call, Place
from workbench.core.recording.reader import Recording, outcome
from workbench.core.recording.storage.streams import Stretch

_VARIABLE = re.compile(r"(?<![\w$.\"'])[A-Za-z_$][\w$]*")


@dataclass
class Failure:
    """`kind` is failed for a test, crashed for an uncaught exception, and stuck for a run that was ended."""

    kind: str
    test: str
    message: str
    stretches: list[Stretch]
    roots: list[Call] = field(default_factory=list)
    whole: bool = True

    @cached_property
    def calls(self) -> list[Call]:
        return [call for root in self.roots for call in root.below()]

    @cached_property
    def top(self) -> Call | None:
        """The outermost call that failed or never ended: mostly the test's own function."""
        own = [root for root in self.roots if root.stream is self.stretches[0].stream] or self.roots
        wrong = [root for root in own if (not root.ended if self.kind == "stuck" else root.raised)]
        same = [
            root for root in wrong if root.last and root.last.error[:40].partition(":")[0] in self.message
        ]
        tests = [root for root in same or wrong or own if root.place.file.is_test]
        if same or wrong:
            return (tests or same or wrong)[-1]
        return max(tests or own, key=lambda root: len(root.items), default=None)

    @cached_property
    def path(self) -> list[Call]:
        """From `top` down to where the exception was raised, or where the program stands."""
        path = [self.top] if self.top else []
        while path and (child := self._next_down(path[-1])):
            path.append(child)
        return path

    def _next_down(self, call: Call) -> Call | None:
        children = call.children
        if self.kind == "stuck":
            return next((child for child in reversed(children) if not child.ended), None)
        if call.last is None or not call.raised:
            return None
        raised = [child for child in children if child.last and child.raised]
        error = call.last.text.partition("\t")[2]
        same = [child for child in raised if child.last and child.last.text.partition("\t")[2] == error]
        # An exception that a handler or an assertion turned into another.
        return (
            same[-1]
            if same
            else raised[-1]
            if raised and raised[-1] is children[-1] and not call.place.file.is_test
            else None
        )


def first_failure(recording: Recording, test: str = "") -> Failure | None:
    failure = _choose(recording, test)
    for stretch in failure.stretches[:8] if failure else ():
        assert failure is not None
        roots, whole = forests.of_stretch(recording, stretch)
        failure.roots += roots
        failure.whole &= whole
    if (
        failure
        and failure.top
        and all(call.place.file.is_test for root in failure.roots for call in root.below())
    ):
        failure.roots[:0] = _prepared_for(recording, failure.path[-1])
    return failure


def _prepared_for(recording: Recording, check: Call) -> list[Call]:
    """A test may only look at what was made before it began. These calls made what its failed line reads."""
    if check.last is None:
        return []
    found: list[Call] = []
    for name in list(dict.fromkeys(_VARIABLE.findall(check.place.file.line(check.last.line))))[:6]:
        owner = scopes.writers(check.place, name)[0]
        # Each call of that function has a variable of its own, and which one this test holds is not known.
        if owner and owner is not check.place and _ran_twice(check, owner):
            continue
        try:
            hop = Trail(recording).follow(check, name).hops[0]
        except WorkbenchError:
            continue
        items = recording.earlier(hop.call, hop.position)
        for made in itertools.islice(itertools.takewhile(lambda item: isinstance(item, Call), items), 8):
            if isinstance(made, Call) and made.position < check.position and not made.place.is_module:
                found += forests.below(recording, made, steps=True).roots
    return sorted(found, key=lambda call: call.position)


def _ran_twice(before: Call, function: Place) -> bool:
    beginning = re.compile(rb"\nc\d+\t%b\t" % re.escape(function.token))
    found = (
        each for _, data in before.stream.chunks(0, before.position) for each in beginning.finditer(data)
    )
    return len(list(itertools.islice(found, 2))) == 2


def _choose(recording: Recording, test: str) -> Failure | None:
    tests = recording.tests()
    failed = {name: stretches for name, stretches in tests.items() if outcome(stretches) == "failed"}
    if recording.cut_short:
        for name, stretches in reversed(tests.items()):
            if not outcome(stretches):
                return Failure("stuck", name, "", stretches)
    for name in sorted(failed, key=lambda name: not (test and test in name)):
        stretches = sorted(failed[name], key=lambda each: each.outcome != "failed")
        if (
            len({each.stream for each in stretches if each.outcome}) == 1
            and sum(bool(each.outcome) for each in stretches) > 1
        ):
            # Several cases share one name.
            stretches = stretches[:1]
        return Failure("failed", name, stretches[0].message, stretches)
    last = [each for each in recording.store.stretches if recording.store.sites(each)]
    if recording.cut_short and last:
        return Failure("stuck", "", "", [max(last, key=_length)])
    if recording.exit_code:
        for stretch in reversed(last[-20:]):
            if message := _uncaught(recording, stretch):
                return Failure("crashed", "", message, [stretch])
    return None


def _length(stretch: Stretch) -> int:
    return sum(high - low for _, low, high in stretch.stream.between(stretch.start, stretch.end))


def _uncaught(recording: Recording, stretch: Stretch) -> str:
    """The last exception that left the outermost recorded call."""
    for base, data in stretch.stream.chunks(stretch.start, stretch.end, backward=True):
        if (at := data.rfind(b"\nx")) >= 0:
            line = data[at + 1 :].partition(b"\n")[0]
            step = recording.parse_step(line, base + at)
            call = recording.header(stretch.stream, int(line[1 : line.index(b"\t")])) if step else None
            caller = call and recording.caller_of(call)
            unwinds = call is not None and (
                caller is None or (caller.place.is_module and not caller.place.file.is_python)
            )
            return step.error if step and unwinds and not step.error.startswith("SystemExit") else ""
    return ""
