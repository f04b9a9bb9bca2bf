"""The answers of the `recording` tool."""

import difflib
import itertools
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count, one_line
from workbench.core.recording import forests, trees, wording
from workbench.core.recording.analysis import exceptions, origins, spectrum
from workbench.core.recording.calls import Call, Gap, Place, Step
from workbench.core.recording.reader import Recording, outcome
from workbench.core.recording.storage.streams import END, Position, Stream, Stretch, line_at, position

PAGE_LINES = 60
FOUND_CALLS = 30
PROCESSES = 20
LATEST_CALLS = 100


class Question(NamedTuple):
    action: str
    call: int | None = None
    test: str | None = None
    depth: int | None = None
    name: str = ""
    path: str = ""
    line: int | None = None
    start: int = 0


_NEEDS = {"call": "`call`", "find": "`name`, or `path` and `line`", "origin": "`call` and `name`"}


def answer(recording: Recording, question: Question) -> list[str]:
    action, number, test, depth, name, path, line, start = question
    name = name.strip()
    with recording.reading():
        match action:
            case "exceptions" if not recording.store.calls:
                lines = ["None of the project's Python or Node code was recorded."]
            case "tree":
                lines = tree(recording, number, test, depth, start)
            case "call" if number is not None:
                lines = call(recording, number, start)
            case "find" if path and line is not None:
                lines = find_line(recording, Path(path), line, test, start)
            case "find" if name:
                lines = find_function(recording, name, test, start)
            case "origin" if number is not None and name:
                lines = origin(recording, number, name, line)
            case "exceptions":
                lines = raised(recording, test, start)
            case "suspects":
                lines = suspects(recording, start)
            case _:
                raise WorkbenchError(f"{action} needs {_NEEDS.get(action, 'a newer workbench')}.")
        return lines + recording.caveats()


def _page(lines: Iterable[str], start: int, size: int = PAGE_LINES) -> list[str]:
    shown = list(itertools.islice(lines, start, start + size + 1))
    if start and not shown:
        return [f"There is nothing from start={start} on."]
    return shown if len(shown) <= size else [*shown[:size], f"… more: repeat with start={start + size}"]


def _stretches(recording: Recording, test: str | None) -> list[Stretch]:
    return recording.test_named(test) if test else recording.store.stretches


def tree(
    recording: Recording, call: int | None, test: str | None, depth: int | None, start: int
) -> list[str]:
    if call is not None:
        return _trees(recording, [forests.below(recording, recording.by_number(call))], depth, start)
    if not test and (tests := recording.tests()):
        ordered = sorted(tests.items(), key=lambda item: outcome(item[1]) != "failed")
        listed = (f"{outcome(each) or 'did not end'}: {one_line(name, 200)}" for name, each in ordered)
        return [f"{count(len(tests), 'test')}. Give `test` or `call` for a tree.", *_page(listed, start)]
    stretches = _stretches(recording, test)
    room = forests.WHOLE_BYTES // 2 // max(min(len(stretches), PROCESSES), 1)
    found = [forests.of_stretch(recording, each, steps=False, room=room) for each in stretches[:PROCESSES]]
    if len(stretches) > PROCESSES:
        found.append(forests.Forest([], whole=False))
    return _trees(recording, found, depth, start)


def _trees(recording: Recording, found: list[forests.Forest], depth: int | None, start: int) -> list[str]:
    lines = []
    if not all(each.whole for each in found):
        lines.append(
            "Only part of this is shown: the rest was not kept, or is too long. "
            "`find` searches all that was kept."
        )
    shown = [each.roots for each in found if each.roots]
    for roots in shown:
        if len(shown) > 1:
            lines.append(f"Process {roots[0].stream.pid}:")
        lines += trees.render(recording, roots, trees.to_depth(roots, 3 if depth is None else depth), 200)
    return _page(lines or ["No call of the project's code was recorded there."], start)


def call(recording: Recording, number: int, start: int) -> list[str]:
    """`start` counts statements, so that a page deep in a long call is found quickly."""
    found = recording.fill(recording.by_number(number), skip=start, head=5000, tail=3)
    test = recording.test_at(found.stream, found.position)
    lines = [wording.title(recording, found, 1200) + (f", in {one_line(test, 200)}" if test else "")]
    shown: list[Step | Call | Gap] = []
    statements = 0
    for item in found.items:
        is_statement = isinstance(item, Step) and item.kind == "s"
        shown.append(item)
        statements += is_statement
        if is_statement and len(shown) >= PAGE_LINES:
            break
    lines += _with_calls_folded(recording, shown)
    if len(shown) < len(found.items):
        lines.append(f"… more: repeat with start={start + statements}. It ends:")
        lines += [wording.item_line(recording, item, 300) for item in found.items[len(shown) :][-3:]]
    return lines


def _with_calls_folded(recording: Recording, items: list[Step | Call | Gap]) -> Iterator[str]:
    """One statement can make thousands of calls, through `map` or `sort`."""
    for are_calls, group in itertools.groupby(items, lambda item: isinstance(item, Call)):
        run = list(group)
        if are_calls and len(run) > 12:
            yield from (wording.item_line(recording, item, 200) for item in run[:8])
            yield f"     … {count(len(run) - 10, 'more call')}; `find` lists them"
            run = run[-2:]
        yield from (wording.item_line(recording, item, 200 if are_calls else 300) for item in run)


def _matches(
    recording: Recording, stretches: list[Stretch], tokens: set[bytes], pattern: re.Pattern[bytes]
) -> Iterator[tuple[Stream, Position, bytes]]:
    for stretch in stretches:
        for part, low, high in stretch.stream.between(stretch.start, stretch.end):
            if not recording.store.sites_between(part, low, high).isdisjoint(tokens):
                data = part.read()
                for found in pattern.finditer(data, low, high):
                    at = data.rfind(b"\n", 0, found.start() + 1)
                    yield stretch.stream, position(part.number, at), line_at(data, at)


def _beginnings(
    recording: Recording, stretches: list[Stretch], functions: set[bytes]
) -> Iterator[tuple[Stream, Position, bytes]]:
    lines = _matches(recording, stretches, functions, re.compile(rb"\t%b\t\d+\t\d+\t" % _any_of(functions)))
    return (each for each in lines if each[2][:1] == b"c")


def _any_of(tokens: Iterable[bytes]) -> bytes:
    return b"(?:%b)" % b"|".join(map(re.escape, tokens))


def _is_named(place: Place, name: str) -> bool:
    module = str(Path(place.file.shown).with_suffix("")).removesuffix("/__init__").replace("/", ".")
    return (
        fnmatchcase(f".{module}.{place.name}", f"*.{name}")
        if "." in name
        else fnmatchcase(place.name.rpartition(".")[2], name)
    )


def find_function(recording: Recording, name: str, test: str | None, start: int) -> list[str]:
    functions = [place for place in recording.places() if place.site.kind == "function"]
    tokens = {place.token for place in functions if place.name == name or _is_named(place, name)}
    if not tokens:
        near = difflib.get_close_matches(
            name.rpartition(".")[2], {each.name.rpartition(".")[2] for each in functions}, 3, 0.7
        )
        hint = (
            f"Near names: {', '.join(near)}."
            if near
            else "Lambdas are not recorded, nor a library's functions unless `trace` names them."
        )
        return [f"`{name}`: not loaded: no recorded file defines such a function. {hint}"]
    stretches = _stretches(recording, test)
    calls = _beginnings(recording, stretches, tokens)
    page = list(itertools.islice(calls, start, start + FOUND_CALLS + 1))
    found = list(filter(None, (recording.parse_call(stream, line, at) for stream, at, line in page)))
    return _found(recording, f"`{name}`", found, {}, start, stretches, tokens)


def find_line(recording: Recording, path: Path, line: int, test: str | None, start: int) -> list[str]:
    subject = f"{recording.roots.show(path)}:{line}"
    files = [file for file in recording.files.values() if file.source.path == str(path)]
    if not files:
        return [f"{subject}: not loaded: no recorded process loaded that file."]
    places = [place for file in files for place in file.places if place.site.line <= line <= place.site.end]
    steps = [place for place in places if place.site.kind not in ("function", "exit")]
    innermost = max((place.function.site.line for place in places), default=0)
    here = [place for place in steps if place.function.site.line == innermost]
    here = here or [
        place
        for place in places
        if place.site.kind == "function" and place.site.line == line and not place.is_module
    ]
    if not here:
        near = sorted(
            {place.site.line for file in files for place in file.places if place.site.kind != "exit"},
            key=lambda each: abs(each - line),
        )
        return [
            f"{subject} holds no statement that is recorded. The nearest are at lines {sorted(near[:3])}."
        ]
    tokens = {place.token for place in here}
    # A statement that raises leaves no step, only its line in the exception's.
    owners = {
        place.token
        for file in files
        for place in file.places
        if place.function is here[0].function and place.site.kind in ("function", "except", "exit")
    }
    spanned = b"|".join(b"%d" % each for each in range(here[0].site.line, here[0].site.end + 1))
    pattern = re.compile(rb"\t%b\t|\n[xh]\d+\t%b\t(?:%b)\t" % (_any_of(tokens), _any_of(owners), spanned))
    stretches = _stretches(recording, test)
    seen: dict[tuple[Stream, int], Step | None] = {}
    for stream, at, text in itertools.islice(
        _matches(recording, stretches, tokens | owners, pattern), 200_000
    ):
        if len(seen) > start + FOUND_CALLS:
            break
        local = text[1 : text.index(b"\t")]
        if local.isdigit() and (stream, int(local)) not in seen:
            seen[stream, int(local)] = recording.parse_step(text, at) if text[:1] != b"c" else None
    firsts = {call: step for key, step in list(seen.items())[start:] if (call := recording.header(*key))}
    if not seen and (call := _unended(recording, stretches, {here[0].function.token})):
        return [
            f"{subject}: no step there was finished. {wording.headline(recording, call, 200)} "
            "may stand at that line: `call` shows how far it came."
        ]
    if not seen and not here[0].is_module and line == innermost:
        subject = f"The body of {here[0].name}, which starts at {subject}"
    elif not seen and all(place.site.kind == "loop" for place in here):
        subject = f"The body of the loop at {subject}"
    return _found(recording, subject, list(firsts), firsts, start, stretches, tokens)


def _unended(recording: Recording, stretches: list[Stretch], functions: set[bytes]) -> Call | None:
    """A statement reports once it is done, so one that never ends leaves no step."""
    for stream, at, line in deque(_beginnings(recording, stretches, functions), LATEST_CALLS):
        if (call := recording.parse_call(stream, line, at)) and recording.settle(call) == END:
            return call
    return None


def _found(
    recording: Recording,
    subject: str,
    calls: list[Call],
    steps: dict[Call, Step | None],
    start: int,
    stretches: list[Stretch],
    tokens: set[bytes],
) -> list[str]:
    if not calls and start:
        return [f"There is nothing from start={start} on."]
    if not calls:
        if ran := [each.test for each in stretches if not recording.store.sites(each).isdisjoint(tokens)]:
            tests = one_line(", ".join(filter(None, ran[:5])), 600)
            advice = f"Record one of these alone: {tests}" if tests else "A probe there would show it."
            return [f"{subject} ran, but its steps were not kept. {advice}"]
        if any(map(recording.has_gap, stretches)):
            return [
                f"{subject} is not in the part of the recording that was kept. It may have run in the rest."
            ]
        return [f"{subject}: not reached: its file was recorded, and that code did not run."]
    lines, test = [], ""
    for call in calls[:FOUND_CALLS]:
        recording.settle(call)
        if (its_test := recording.test_at(call.stream, call.position)) != test:
            test = its_test
            lines.append(f"In {one_line(test, 200)}:" if test else "Outside any test:")
        step = steps.get(call)
        there = f"; first there: {did}" if step and (did := wording.effect(step, 100)) else ""
        lines.append(wording.headline(recording, call, 200) + there)
    if len(calls) > FOUND_CALLS:
        lines.append(f"… more: repeat with start={start + FOUND_CALLS}")
    return lines


def origin(recording: Recording, number: int, name: str, line: int | None) -> list[str]:
    found = recording.by_number(number)
    trail = origins.Trail(recording).follow(
        found, name, origins.position_at(recording, found, line), line or 0
    )
    lines = [
        f"#{recording.number(hop.call)} {hop.call.place.name} "
        f"{hop.call.place.file.shown}:{hop.line}  {hop.text}"
        for hop in trail.hops
    ]
    return [*lines, trail.ending]


def raised(recording: Recording, test: str | None, start: int) -> list[str]:
    stretches = _stretches(recording, test)
    failing = {name for name, each in recording.tests().items() if outcome(each) == "failed"}
    stretches = sorted(stretches, key=lambda each: each.test not in failing)

    def described() -> Iterator[str]:
        for stretch in stretches:
            # A loop that raises a million times is one line.
            flights = list(
                itertools.islice(exceptions.flights(recording, [stretch]), exceptions.MOST_READ + 1)
            )
            alike = Counter(_kind(flight) for flight in flights)
            heading = [f"In {one_line(stretch.test, 200)}:" if stretch.test else "Outside any test:"]
            for flight in sorted(flights, key=lambda each: each.steps[0][1].position):
                if times := alike.pop(_kind(flight), 0):
                    yield from heading
                    heading = []
                    yield exceptions.describe(recording, flight) + (
                        f" (and {times - 1:,} more like it)" if times > 1 else ""
                    )
            if len(flights) > exceptions.MOST_READ:
                yield f"Only the first {exceptions.MOST_READ:,} exceptions there were read."

    lines = _page(described(), start)
    if not (test or start or recording.running):
        # No `try` can stand around a module that Node loads by itself.
        scripts = [file.places[0] for file in recording.files.values() if file.places and not file.is_python]
        if call := _unended(recording, stretches, {each.token for each in scripts if each.is_module}):
            lines.append(
                f"The top level of {call.place.file.shown} never ended. If it threw, that is not recorded."
            )
    if lines:
        return lines
    if any(map(recording.has_gap, stretches)):
        return ["There is no exception in the part of the recording that was kept."]
    return ["No exception was raised in, or passed through, the recorded code."]


def _kind(flight: exceptions.Flight) -> object:
    first, last = flight.start[1], flight.steps[-1][1]
    return flight.error.partition(":")[0], first.place, first.raised_at, last.place


def suspects(recording: Recording, start: int) -> list[str]:
    found = spectrum.Spectrum(recording)
    if not found.failing:
        raise WorkbenchError(f"No recorded test failed in {recording.run_id}, so there is nothing to rank.")
    heading = f"{count(len(found.failing), 'failing test')} and {count(len(found.passing), 'passing one')}."
    if not found.passing:
        heading += " Every line ranks alike: record the whole test file."
    return [heading, *_page(map(found.describe, found.ranked()), start, 40)]
