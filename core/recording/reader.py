"""Reading calls out of a recording. Every method reads files, so call them from a thread."""

import contextlib
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import msgspec

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count, one_line
from workbench.core.recording.analysis import statements
from workbench.core.recording.calls import Call, File, Gap, Place, Step
from workbench.core.recording.storage.format import FILE_ID_CHARACTERS, SourceFile
from workbench.core.recording.storage.outlines import GAP, Line
from workbench.core.recording.storage.streams import END, Position, Store, Stream, Stretch, line_at, position
from workbench.core.workspace.roots import Roots

# Of a longer call, only this many of its first and last items are read at once.
HEAD_ITEMS, TAIL_ITEMS = 2000, 20_000
PIECE_BYTES = 1 << 15


class Recording:
    def __init__(self, store: Store, roots: Roots, run_id: str, command: str) -> None:
        self.store, self.roots, self.run_id, self.command = store, roots, run_id, command
        self.running = True
        self.exit_code: int | None = None
        self.hide: Callable[[str, str], str] = lambda name, value: value
        # Whether the program was ended from outside, and why some of its code was not recorded.
        self.cut_short = False
        self.blind_spots: list[str] = []
        self.files: dict[bytes, File] = {}
        self._places: dict[bytes, Place] = {}

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        with self.store.lock:
            try:
                self.store.refresh(finished=not self.running)
                self._load_files()
            except FileNotFoundError:
                raise WorkbenchError(
                    f"The recording of {self.run_id} has left the cache, "
                    "to make room. Record the command again."
                ) from None
            yield

    def _load_files(self) -> None:
        for name in os.listdir(self.store.folder / "sources"):
            if len(name) == FILE_ID_CHARACTERS and name.encode() not in self.files:
                with contextlib.suppress(msgspec.MsgspecError, UnicodeError):
                    source = msgspec.json.decode(
                        (self.store.folder / "sources" / name).read_bytes(), type=SourceFile
                    )
                    file = self.files[name.encode()] = File(
                        name.encode(), source, self.roots.show(Path(source.path)), self.hide
                    )
                    self._places.update((place.token, place) for place in file.places)

    def place(self, token: bytes) -> Place | None:
        return self._places.get(token)

    def places(self) -> Iterable[Place]:
        return self._places.values()

    def number(self, call: Call) -> int:
        return self.store.number(call.stream, call.local)

    def tests(self) -> dict[str, list[Stretch]]:
        """Each test's stretches, one for each process that it ran in, with the runner's own first."""
        found: dict[str, list[Stretch]] = {}
        for stretch in self.store.stretches:
            if stretch.test:
                found.setdefault(stretch.test, []).append(stretch)
        return found

    def test_named(self, wanted: str) -> list[Stretch]:
        tests = self.tests()
        endings = [name for name in tests if name.endswith((f"::{wanted}", f"> {wanted}", f".{wanted}"))]
        names = [wanted] if wanted in tests else endings or [name for name in tests if wanted in name]
        if len(names) == 1:
            return tests[names[0]]
        failing = [name for name, stretches in tests.items() if outcome(stretches) == "failed"]
        listed = ", ".join(one_line(name, 150) for name in (names or failing or list(tests))[:8])
        problem = f"{count(len(names), 'test')} match" if names else "No recorded test matches"
        raise WorkbenchError(
            f"{problem} {wanted!r}. " + (f"For example: {listed}." if listed else "No tests ran.")
        )

    def test_at(self, stream: Stream, at: Position) -> str:
        return next(
            (
                each.test
                for each in self.store.stretches
                if each.stream is stream and each.start <= at < each.end
            ),
            "",
        )

    def has_gap(self, stretch: Stretch) -> bool:
        for part, low, high in stretch.stream.between(stretch.start, stretch.end):
            if part.has_gap and re.search(rb"\n[GK]\t", part.read()[low:high]):
                return True
        return False

    def caveats(self) -> list[str]:
        """What an answer may be missing."""
        notes = [f"Not recorded: {cause}." for cause in self.blind_spots[:3]]
        if len(self.blind_spots) > 3:
            notes.append(f"{len(self.blind_spots) - 3} more files or processes were not recorded.")
        if any(part.has_gap for stream in self.store.streams for part in stream.parts):
            notes.append(
                "The recording passed its cap, so steps of passing tests or of long loops were not kept."
            )
        if self.running:
            notes.append("The program is still running: this is what it has done so far.")
        elif self.cut_short and not all(file.is_python for file in self.files.values()):
            notes.append(
                "The program was ended from outside, so Node's last steps (up to 64 kB) may be missing."
            )
        return notes

    def parse_call(self, stream: Stream, line: bytes, at: Position) -> Call | None:
        head, token, parent, parent_line, context, text = (*line.split(b"\t", 5), *[b""] * 5)[:6]
        place = self._places.get(token)
        if place is None or not (head[1:].isdigit() and parent.isdigit() and parent_line.isdigit()):
            return None
        return Call(
            stream,
            int(head[1:]),
            place.function,
            int(parent),
            int(parent_line),
            _text(context),
            _text(text),
            at,
        )

    def parse_step(self, line: bytes, at: Position) -> Step | None:
        head, token, text = (*line.split(b"\t", 2), b"", b"")[:3]
        place = self._places.get(token)
        if place is None or (head[:1] in b"xh" and not re.match(rb"-?\d+\t\w*\t", text)):
            return None
        return Step(chr(head[0]), place, _text(text), at)

    def header(self, stream: Stream, local: int) -> Call | None:
        """A call with no items and no outcome yet. None if its start was not kept."""
        for part in stream.parts:
            if part.first_call - 1000 <= local <= part.last_call:
                base = position(part.number, 0)
                if found := stream.find(b"c%d\t" % local, base, base + part.size):
                    return self.parse_call(stream, found[1], found[0])
        return None

    def by_number(self, number: int) -> Call:
        located = self.store.locate(number)
        if located is None:
            raise WorkbenchError(
                f"There is no call #{number}. {self.run_id} has {count(self.store.calls, 'call')}."
            )
        if (call := self.header(*located)) is None:
            raise WorkbenchError(
                f"Call #{number} was not kept, since the recording passed its cap. Record fewer tests."
            )
        return call

    def settle(self, call: Call) -> Position:
        """Find how it ended, and give the place just past its end."""
        found = call.stream.end_of(call.local, call.position)
        if found is None:
            return END
        call.ended = True
        later: list[Iterator[Step]] = []
        # Its return may be followed by the steps of a `finally` block, or by those of other threads.
        for base, data in itertools.islice(
            call.stream.chunks(call.position, found[0], backward=True, of=call.local), 8
        ):
            at = max(data.rfind(b"\n%b%d\t" % (kind, call.local)) for kind in (b"r", b"x"))
            later.append(self._handlers(call, base, data, at))
            if at >= 0:
                last = self.parse_step(line_at(data, at), base + at)
                cancelled = any(statements.cancels(each, last) for each in itertools.chain(*later))
                call.last = None if cancelled else last
                break
        return found[0] + len(found[1]) + 1

    def _handlers(self, call: Call, base: Position, data: bytes, at: int) -> Iterator[Step]:
        """The steps after `at` in which the call caught an exception."""
        while (at := data.find(b"\nh%d\t" % call.local, at + 1)) >= 0:
            if step := self.parse_step(line_at(data, at), base + at):
                yield step

    def fill(self, call: Call, *, skip: int = 0, head: int = HEAD_ITEMS, tail: int = TAIL_ITEMS) -> Call:
        """Its own steps and the calls that it made. Of a very long call, only the first and the last.

        With `skip`, the first ones start after that many statements. Its children are not yet settled.
        """
        end = self.settle(call)
        start = self._past_steps(call, skip, end) if skip else call.position
        found = list(itertools.islice(self._own_lines(call, start, end), head + 1))
        if len(found) > head:
            last = list(itertools.islice(self._own_lines(call, found.pop()[0], end, backward=True), tail + 1))
            if len(last) > tail:
                last[-1] = (0, GAP)
            found += reversed(last)
        call.items = list(self._items(call, found))
        return call

    def earlier(self, call: Call, before: Position = END) -> Iterator[Step | Call | Gap]:
        """Its items before a position, latest first. After very many, a gap ends them."""
        lines = self._own_lines(call, call.position, min(self.settle(call), before), backward=True)
        yield from self._items(call, itertools.islice(lines, TAIL_ITEMS))
        if next(lines, None):
            yield Gap()

    def _own_lines(
        self, call: Call, start: Position, end: Position, *, backward: bool = False
    ) -> Iterator[Line]:
        own = re.compile(rb"\n((?:[srhx]%d\t|c\d+\t[^\t\n]*\t%d\t|[GK]\t)[^\n]*)" % (call.local, call.local))
        for base, data in call.stream.chunks(start, end, backward=backward, of=call.local):
            # A piece at a time, since mostly the nearest lines are all that is wanted.
            cuts = [data.find(b"\n", at) for at in range(0, len(data), PIECE_BYTES)]
            pieces = list(itertools.pairwise([*(cut for cut in cuts if cut >= 0), len(data)]))
            for low, high in reversed(pieces) if backward else pieces:
                lines = [(base + each.start(), each[1]) for each in own.finditer(data, low, high)]
                yield from reversed(lines) if backward else lines

    def _items(self, call: Call, lines: Iterable[Line]) -> Iterator[Step | Call | Gap]:
        for at, line in lines:
            if line[:1].isupper():
                yield Gap()
            elif line[:1] != b"c":
                yield from filter(None, [self.parse_step(line, at)])
            elif child := self.parse_call(call.stream, line, at):
                child.caller = call
                yield child

    def _past_steps(self, call: Call, skip: int, end: Position) -> Position:
        needle = b"\ns%d\t" % call.local
        for base, data in call.stream.chunks(call.position, end, of=call.local):
            if (here := data.count(needle)) >= skip:
                at = -1
                for _ in range(skip):
                    at = data.find(needle, at + 1)
                return base + at + 1
            skip -= here
        return end

    def caller_of(self, call: Call) -> Call | None:
        if call.caller is None and call.parent:
            call.caller = self.header(call.stream, call.parent)
        return call.caller


def outcome(stretches: list[Stretch]) -> str:
    outcomes = {stretch.outcome for stretch in stretches}
    return next((each for each in ("failed", "passed", "skipped") if each in outcomes), "")


def _text(data: bytes) -> str:
    return data.decode(errors="replace")
