"""What a recorded run tells the model at once: enough, mostly, to name the cause of its first failure."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from workbench.core.plaintext import count, one_line
from workbench.core.recording import forests, trees, wording
from workbench.core.recording.analysis import exceptions, suspicion
from workbench.core.recording.analysis.failure import Failure, first_failure
from workbench.core.recording.analysis.spectrum import Spectrum, line_of
from workbench.core.recording.calls import Call, Step
from workbench.core.recording.reader import Recording

DIGEST_BYTES = 7400
CALL_BYTES = 2200
RANKED_LINES = 6
SWALLOWED = 4
RUNAWAY_DEPTH = 100
_TIMED_OUT = re.compile(r"timed? ?out", re.IGNORECASE)
_CLOCK = re.compile(r"\b(?:\w+_)?(?:time|monotonic|perf_counter|now|hrtime)(?:_\w+|\.bigint)?\(\)")
_ROUTINE = ("StopIteration", "StopAsyncIteration", "CancelledError", "GeneratorExit")


def digest(recording: Recording, limit: int = DIGEST_BYTES) -> str:
    with recording.reading():
        ending = [
            *recording.caveats(),
            "Ask `recording` for more: tree, call, find, origin, exceptions, suspects.",
        ]
        if not recording.store.calls:
            return "\n".join(
                [
                    (
                        f"Recorded {recording.run_id}: none of the project's Python "
                        "or Node code ran in a watched process."
                    ),
                    *ending[:-1],
                ]
            )
        heading = [_heading(recording)]
        failure = first_failure(recording)
        room = limit - _size(heading + ending)
        body = _explain(recording, failure, room) if failure else _overview(recording, room)
        while _size(body) > room:
            body = [*body[:-2], "… cut to fit"]
        return "\n".join([*heading, *body, *ending])


def _size(lines: Sequence[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)


def _heading(recording: Recording) -> str:
    processes = len({stream.pid for stream in recording.store.streams})
    text = (
        f"Recorded {recording.run_id}: {count(recording.store.calls, 'call')} "
        f"in {count(processes, 'process', 'processes')}"
    )
    outcomes = Counter(stretch.outcome for stretch in recording.store.stretches)
    counted = [f"{outcomes[each]:,} {each}" for each in ("failed", "passed") if outcomes[each]]
    return text + (f"; tests: {', '.join(counted)}." if counted else ".")


def _overview(recording: Recording, room: int) -> list[str]:
    stretches = [each for each in recording.store.stretches if recording.store.sites(each)]
    tests = [each for each in stretches if each.test]
    lines = ["No test was seen to fail, and no exception to end the program. The top of the tree:"]
    chosen = (tests or stretches)[:3]
    for stretch in chosen:
        roots, whole = forests.of_stretch(recording, stretch, steps=False, room=forests.WHOLE_BYTES // 4)
        if stretch.test or len(chosen) > 1:
            lines.append(
                f"In {one_line(stretch.test, 200)}:" if stretch.test else f"Process {stretch.stream.pid}:"
            )
        tree = _tree(recording, roots, [], [], min(room, 4500) // len(chosen))
        lines += tree if roots or whole else ["  Its steps were not kept."]
    return lines + _swallowed(recording, Failure("", "", "", chosen)) if not tests else lines


def _tree(
    recording: Recording, roots: list[Call], pinned: list[Call], marked: list[Call], room: int
) -> list[str]:
    for most, width in ((40, 150), (30, 140), (24, 130), (18, 120), (14, 100), (10, 80), (5, 70)):
        lines = trees.render(recording, roots, trees.around(roots, pinned, most), width, marked)
        if _size(lines) <= room:
            break
    return lines


def _is_of_an_unknown_runner(recording: Recording, failure: Failure) -> bool:
    """A function of a test file was called from outside the project, and yet no test was announced."""
    top = failure.top
    return top is not None and top.place.file.is_test and not top.place.is_module and not recording.tests()


def _measures_time(test: Call | None) -> bool:
    source = test.place.file.text(test.place.site.line, test.place.site.end) if test else ""
    return len(_CLOCK.findall(source)) > 1


def _explain(recording: Recording, failure: Failure, room: int) -> list[str]:
    test = one_line(failure.test, 200)
    lines = {
        "failed": [f"First failure: {test}", f"  {wording.short(failure.message, 300)}"],
        "crashed": [f"Uncaught: {wording.short(failure.message, 300)}"],
        "stuck": [f"It was ended during {test}." if test else "It was ended before it finished."],
    }[failure.kind]
    if failure.kind == "crashed" and _is_of_an_unknown_runner(recording, failure):
        lines = [
            "The watcher does not know this test runner, so all tests are mixed below. Record one alone.",
            f"The last exception to leave a test: {wording.short(failure.message, 300)}",
        ]
    timed_out = failure.kind == "stuck" or _TIMED_OUT.search(failure.message[:80])
    if timed_out:
        lines.append(
            "Recording makes code many times slower. If this ends in time unrecorded, raise the limit."
        )
    elif failure.kind == "failed" and _measures_time(failure.top):
        lines.append(
            "This test reads the clock, and recording makes code slower. See if it fails unrecorded too."
        )
    late = (each for each in recording.store.stretches if _TIMED_OUT.search(each.message[:80]))
    if not timed_out and (first := next(late, None)):
        lines.append(f"Recording makes code slower, which may be why {one_line(first.test, 200)} timed out.")
    if not failure.roots:
        return [
            *lines,
            "None of the project's code was recorded in it." if failure.whole else "Its steps were not kept.",
        ]
    if len(failure.path) >= RUNAWAY_DEPTH:
        return lines + _recursion(recording, failure)
    if timed_out and (loop := _loop(recording, failure)):
        return lines + loop
    spectrum = Spectrum(recording)
    suspects = suspicion.rank(failure, spectrum)[: suspicion.SHOWN]
    rest = ["Most suspect functions (a ranking, not proof):"] if suspects else []
    rest += [
        f"{number}. {each.call.place.name} {each.call.place.where}, "
        f"call #{recording.number(each.call)}: {each.reason}"
        for number, each in enumerate(suspects, 1)
    ]
    if shown := suspects[0].call if suspects else failure.top:
        rare = [
            step for step in shown.steps if spectrum.passing and not spectrum.passed[line_of(step.place)]
        ][:4]
        rest += [
            f"Line by line: {wording.title(recording, shown, 400)}",
            *wording.folded_steps(recording, shown, CALL_BYTES, rare),
        ]
    rest += _ranked_lines(spectrum, failure) + _swallowed(recording, failure)
    marked = [each.call for each in suspects]
    pinned = [
        *marked[:1],
        *failure.path[-1:],
        *marked[1:],
        *map(suspicion.maker_of_result, suspicion.last_producers(failure)[:1]),
    ]
    lines.append(
        "Calls (◀ marks a suspect):"
        if failure.whole
        else "Calls, from its start and its end only (◀ marks a suspect):"
    )
    return lines + _tree(recording, failure.roots, pinned, marked, room - _size(lines + rest)) + rest


def _ranked_lines(spectrum: Spectrum, failure: Failure) -> list[str]:
    if failure.kind != "failed":
        return []
    if not spectrum.passing:
        return [
            "No passing test was recorded, so lines cannot be ranked. "
            "Recording the whole test file ranks better."
        ]
    ran = spectrum.failing[failure.test]
    ranked = [
        each
        for each in spectrum.ranked()
        if line_of(each.place) in ran and each.place.site.kind != "function"
    ]
    only = [each for each in ranked if not each.passed]
    title = (
        "Lines that only failing tests run:"
        if only
        else "Passing tests run each of its lines too. The rarest:"
    )
    per_function: Counter[object] = Counter()
    shown = []
    for each in only or ranked[:3]:
        per_function[each.place.key] += 1
        if per_function[each.place.key] <= 3:
            shown.append(f"  {spectrum.describe(each)}")
    more = (
        [f"  … {len(only) - len(shown[:RANKED_LINES])} more: see `suspects`"]
        if len(only) > len(shown[:RANKED_LINES])
        else []
    )
    return [title, *shown[:RANKED_LINES], *more] if shown else []


def _swallowed(recording: Recording, failure: Failure) -> list[str]:
    """Those that the project's own code caught and did not raise again, latest first."""
    alike: dict[object, list[exceptions.Flight]] = {}
    flights = list(islice(exceptions.flights(recording, failure.stretches), exceptions.MOST_READ))
    for flight in flights:
        handler = flight.steps[-1][1].place
        if flight.caught and not (
            handler.file.is_test
            or (handler.is_module and "ImportError" in flight.error)
            or flight.error.startswith(_ROUTINE)
        ):
            alike.setdefault((handler, flight.error.partition(":")[0]), []).append(flight)
    groups = sorted(alike.values(), key=lambda group: -group[-1].steps[-1][1].position)
    lines = [
        f"  {exceptions.describe(recording, group[-1], 100)}"
        + (f" (×{len(group):,})" if len(group) > 1 else "")
        for group in groups[:SWALLOWED]
    ]
    more = [f"  … {len(groups) - SWALLOWED} more kinds: see `exceptions`"] if len(groups) > SWALLOWED else []
    among = f", of the first {len(flights):,}" if len(flights) == exceptions.MOST_READ else ""
    return [f"Exceptions caught on the way{among}:", *lines, *more] if lines else []


def _period(sequence: Sequence[object], longest: int) -> int:
    """The length of what repeats at the end of a sequence, or 0."""
    for length in range(1, min(longest, len(sequence) // 3) + 1):
        tail = sequence[-max(3 * length, min(len(sequence) // 2, 200)) :]
        if tail[length:] == tail[:-length]:
            return length
    return 0


def _recursion(recording: Recording, failure: Failure) -> list[str]:
    path = failure.path[:-5]
    period = _period([call.place.key for call in path], 20) or 1
    cycle = [call.place.key for call in path[-period:]]
    first = next(index for index, call in enumerate(path) if call.place.key in cycle)
    names = " → ".join(call.place.name for call in path[first : first + period])
    shown = [*path[max(first - 3, 0) : first + min(3 * period, 9)], *path[-min(2 * period, 4) :]]
    lines = [
        f"Runaway recursion, {len(failure.path):,} calls deep. What repeats: "
        f"{names}. How it began, and how it went on:"
    ]
    lines += trees.render(recording, [path[0]], {path[0], *shown}, 160)
    again = path[first + period]
    return [
        *lines,
        f"One round: {wording.title(recording, again, 300)}",
        *wording.folded_steps(recording, again, CALL_BYTES),
    ]


def _loop(recording: Recording, failure: Failure) -> list[str]:
    def rounds(call: Call) -> int:
        return max(Counter(step.place for step in call.steps).values(), default=0)

    last = max(call.position for call in failure.calls)
    steps = [step.position for call in failure.path for step in call.steps[-1:]]
    # The outermost call that was still taking steps at the end.
    recent = max(last, *steps, 0) - (1 << 32)
    looping = [call for call in failure.path if rounds(call) >= 20 and call.steps[-1].position >= recent]
    where = [
        "Where it stood:",
        *_tree(
            recording,
            failure.roots[-3:] if failure.top in failure.roots[-3:] else failure.path[:1],
            failure.path[-1:],
            looping[:1],
            2000,
        ),
    ]
    if not looping:
        if failure.kind != "stuck" or not failure.path:
            return []
        deepest = failure.path[-1]
        title = (
            "No loop was turning. It was waiting in, or just after, "
            f"the last step of {wording.title(recording, deepest, 300)}"
        )
        return [*where, title, *wording.folded_steps(recording, deepest, CALL_BYTES)]
    call = max(looping, key=rounds)
    period = _period([step.place for step in call.steps], 60)
    repeated = {step.place for step in call.steps[-max(period, 1) * 2 if period else -40 :]}
    first = next(
        index for index, item in enumerate(call.items) if isinstance(item, Step) and item.place in repeated
    )
    span = min(2 * (period or 6) + 2, 14)
    lines = [*where, f"The loop is in {wording.title(recording, call, 300)}", "How it began:"]
    lines += [wording.item_line(recording, item, 90) for item in call.items[max(first - 4, 0) : first + span]]
    numbers = ", ".join(map(str, sorted({place.site.line for place in repeated})))
    lines.append(f"What repeats (lines {numbers}), as it last ran:")
    return lines + [wording.item_line(recording, item, 90) for item in call.items[-span:]]
