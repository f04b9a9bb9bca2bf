"""A place in a recording that a person moves about. Making one and moving it read files: use a thread."""

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from workbench.core.errors import WorkbenchError
from workbench.core.recording import forests, trees, wording
from workbench.core.recording.analysis import origins, suspicion
from workbench.core.recording.analysis.failure import first_failure
from workbench.core.recording.analysis.spectrum import Spectrum
from workbench.core.recording.calls import Call, Gap, Step
from workbench.core.recording.reader import Recording
from workbench.core.recording.storage.streams import END, Stream

SETTLED_CHILDREN = 100
# A tree of no more calls than this is shown open.
SMALL_TREE = 20
# The index of the moment at which a call begins, before its first item.
START = -1


class TreeRow(NamedTuple):
    """One call, or a run of siblings that is folded."""

    depth: int
    calls: list[Call]
    folded: bool = False


class Remark(NamedTuple):
    """What a line last did, and how often it has run."""

    text: str
    times: int
    is_bad: bool


class Playback:
    def __init__(self, recording: Recording, test: str = "") -> None:
        self.recording = recording
        with recording.reading():
            self.failure = failure = first_failure(recording, test)
            self.roots = failure.roots if failure else self._first_calls()
            if not self.roots:
                lack = " ".join(recording.caveats())
                raise WorkbenchError(f"None of the project's Python or Node code was recorded there. {lack}")
            self.suspects = suspicion.rank(failure, Spectrum(recording))[: suspicion.SHOWN] if failure else []
            everything = [call for root in self.roots for call in root.below()]
            self._known = {(call.stream, call.local): call for call in everything}
            self._loaded = {call for call in everything if not call.has_gap}
            self.call, self.index = self.roots[0], START
            self._visited: list[tuple[Call, int]] = []
            if self.suspects:
                self._go(self.suspects[0].call, END)
            else:
                self._go(self.roots[0], START)

    def _first_calls(self) -> list[Call]:
        store = self.recording.store
        stretches = [each for each in store.stretches if store.sites(each)]
        chosen = ([each for each in stretches if each.test] or stretches)[:20]
        room = forests.WHOLE_BYTES // max(len(chosen), 1)
        return [root for each in chosen for root in forests.of_stretch(self.recording, each, room=room).roots]

    @property
    def item(self) -> Step | Call | Gap | None:
        return None if self.index == START else self.call.items[self.index]

    @property
    def line(self) -> int:
        return self._line_at(self.index)

    def _line_at(self, index: int) -> int:
        for item in reversed(self.call.items[max(index - 2, 0) : index + 1]):
            if line := item.parent_line if isinstance(item, Call) else getattr(item, "line", 0):
                return int(line)
        return self.call.place.site.line

    def _go(self, call: Call, index: int) -> None:
        self._load(call)
        self.call, self.index = call, max(START, min(index, len(call.items) - 1))

    def _load(self, call: Call) -> None:
        """A call outside the failure, or one that was read only in outline, is read when it is entered."""
        if call in self._loaded:
            return
        self._loaded.add(call)
        with self.recording.reading():
            self.recording.fill(call)
            for index, item in enumerate(call.items):
                if isinstance(item, Call):
                    call.items[index] = self._known.setdefault((item.stream, item.local), item)
            children = call.children
            for child in {*children[:SETTLED_CHILDREN], *children[-SETTLED_CHILDREN:]}:
                if not child.ended:
                    self.recording.settle(child)

    def _find(self, stream: Stream, local: int) -> Call:
        """Any call of the recording, joined to the tree through its callers."""
        chain: list[Call] = []
        while local and (stream, local) not in self._known and (call := self.recording.header(stream, local)):
            chain.append(call)
            local = call.parent
        above = self._known.get((stream, local))
        for call in reversed(chain):
            self._known[stream, call.local], call.caller = call, above
            if above is None:
                self.roots.insert(0, call)
            else:
                self._load(above)
            above = call
        if above is None:
            raise WorkbenchError("That call was not kept.")
        return above

    def step(self, count: int) -> None:
        """Forward, or backward if negative. Past either end of a call, it goes on in the caller."""
        wanted = self.index + count
        if START <= wanted < len(self.call.items) or abs(count) > 1:
            self._go(self.call, wanted)
        elif self.call.caller is not None:
            self.step_out()
            self._go(self.call, self.index + max(count, 0))
        elif 0 <= (neighbour := self.roots.index(self.call) + count) < len(self.roots):
            self._go(self.roots[neighbour], START if count > 0 else END)
        else:
            raise WorkbenchError("This is the last step." if count > 0 else "This is the first step.")

    def step_in(self) -> None:
        """From a call's own moment, to its start. From the statement that made it, back to its end."""
        before = self.call.items[self.index - 1] if self.index > 0 else None
        if isinstance(self.item, Call):
            self._go(self.item, START)
        elif isinstance(before, Call):
            self._go(before, END)
        else:
            raise WorkbenchError("No recorded call was made here.")

    def step_out(self) -> None:
        if (caller := self.call.caller) is None:
            raise WorkbenchError("No recorded code made this call.")
        self._load(caller)
        self._go(caller, self._index_at(caller, self.call.position))

    @staticmethod
    def _index_at(call: Call, position: int) -> int:
        """The last moment that is not after a position."""
        reached = (
            index
            for index, item in enumerate(call.items)
            if not isinstance(item, Gap) and item.position <= position
        )
        return max(reached, default=START)

    def jump(self, call: Call, index: int = END) -> None:
        self._visited.append((self.call, self.index))
        self._go(call, index)

    def go_back(self) -> None:
        if not self._visited:
            raise WorkbenchError("There is no jump to take back.")
        self._go(*self._visited.pop())

    def to_line(self, line: int) -> None:
        """The next time that this call ran a line, or else the first."""
        moments = [index for index in range(START, len(self.call.items)) if self._line_at(index) == line]
        if not moments:
            raise WorkbenchError(f"This call has no recorded step at line {line}.")
        self.index = next((index for index in moments if index > self.index), moments[0])

    def variables(self) -> dict[str, str]:
        """The latest value of each, the most recently set first. `return` is the call's result."""
        found = dict(self.call.arguments)
        for item in self.call.items[: self.index + 1]:
            if isinstance(item, Step):
                for names, value in [("return", item.result)] if item.kind == "r" else item.values:
                    for name in names.split(" = "):
                        found.pop(name, None)
                        found[name] = value
        return dict(reversed(found.items()))

    def trail(self, name: str) -> origins.Trail:
        item = self.item
        following = (each for each in self.call.items[self.index + 1 :] if not isinstance(each, Gap))
        before = next((each.position for each in following), END) if item else self.call.position + 1
        with self.recording.reading():
            return origins.Trail(self.recording).follow(self.call, name, before)

    def to_hop(self, hop: origins.Hop) -> None:
        with self.recording.reading():
            call = self._find(hop.call.stream, hop.call.local)
        self._load(call)
        self.jump(call, self._index_at(call, hop.position))

    def remarks(self) -> dict[int, Remark]:
        """By line, for what this call has run up to now."""
        arguments = self.call.arguments
        listed = ", ".join(f"{name} = {value}" for name, value in sorted(arguments, key=wording.is_receiver))
        found = {self.call.place.site.line: Remark(listed, 1, False)}
        latest: dict[int, list[Step | Call]] = {}
        runs: Counter[tuple[int, object]] = Counter()
        for item in self.call.items[: self.index + 1]:
            if isinstance(item, Step):
                latest[item.line] = [*latest.get(item.line, ())[-1:], item]
                is_branch = item.place.site.kind in ("true", "false")
                runs[item.line, is_branch or item.place] += 1
            elif isinstance(item, Call):
                latest[item.parent_line] = [item]
        times: dict[int, int] = {}
        for (line, _), count in runs.items():
            times[line] = max(times.get(line, 0), count)
        for line, items in latest.items():
            text = next(filter(None, map(_remark, reversed(items))), "")
            is_bad = items[-1].raised if isinstance(items[-1], Call) else items[-1].kind in "xh"
            if line == self.call.place.site.line and listed and not self.call.place.is_module:
                text = f"{listed}; {text}"
            found[line] = Remark(text, times.get(line, 1), is_bad)
        return found

    def tree(self) -> list[TreeRow]:
        """Open along the way to this call and to the suspects. Only near this call are others listed."""
        marked = {each.call for each in self.suspects}
        opened = {self.call, *(above for call in (self.call, *marked) for above in call.ancestors())}
        if len(self._known) <= SMALL_TREE:
            opened.update(self._known.values())
        wanted = opened | marked | {self.item}
        rows: list[TreeRow] = []
        pending = [self._level(self.roots, 0, wanted, True)]
        while pending:
            if (row := next(pending[-1], None)) is None:
                pending.pop()
                continue
            rows.append(row)
            if not row.folded and (call := row.calls[0]) in opened:
                is_near = call in (self.call, self.call.caller) or call.place.file.is_test
                pending.append(self._level(call.children, row.depth + 1, wanted, is_near))
        return rows

    @staticmethod
    def _level(
        siblings: list[Call], depth: int, wanted: set[Step | Call | Gap | None], is_near: bool
    ) -> Iterator[TreeRow]:
        shown = wanted.union(trees.representatives(siblings, 1) if is_near else ())
        for is_shown, group in itertools.groupby(siblings, shown.__contains__):
            calls = list(group)
            if is_shown or len(calls) == 1:
                yield from (TreeRow(depth, [call]) for call in calls)
            else:
                yield TreeRow(depth, calls, folded=True)


def _remark(item: Step | Call) -> str:
    if isinstance(item, Step):
        return wording.effect(item, 200)
    ending = wording.outcome(item, 200)
    return f"{item.place.name.rpartition('.')[2]}(…) {ending}" if ending else "imports it"
