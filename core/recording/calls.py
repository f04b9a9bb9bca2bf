"""Calls and steps, as read back from a stream."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from workbench.core.recording.storage.format import Site, SourceFile
from workbench.core.recording.storage.streams import Position, Stream
from workbench.core.secrets.finding import name_of_result

_TEST_FILE = re.compile(
    r"(?:^|/)(?:tests?|__tests__|spec|testing)/|(?:^|/)(?:test_[^/]*|conftest\.py|tests?\.\w+)$|[._](?:test|spec)\.\w+$"
)


class File:
    def __init__(
        self, file_id: bytes, source: SourceFile, shown: str, hide: Callable[[str, str], str]
    ) -> None:
        self.source, self.shown, self.hide = source, shown, hide
        self.is_python = (
            not re.search(r"\.(?:[cm]?[jt]sx?|vue|svelte)$", source.path)
            and "node" not in source.text.partition("\n")[0].partition("#!")[2]
        )
        self.is_test = bool(_TEST_FILE.search(shown))
        self.places = [
            Place(b"%b%d" % (file_id, index), self, site) for index, site in enumerate(source.sites)
        ]

    @cached_property
    def lines(self) -> list[str]:
        return self.source.text.replace("\r\n", "\n").split("\n")

    def named_values(self, names: list[str], text: str) -> list[tuple[str, str]]:
        values = text.split("\t") if text else []
        return [(name, self.hide(name, value)) for name, value in zip(names, values, strict=False)]

    def line(self, number: int) -> str:
        return self.lines[number - 1] if 1 <= number <= len(self.lines) else ""

    def text(self, first: int, last: int) -> str:
        return "\n".join(self.lines[max(first, 1) - 1 : last])


@dataclass(eq=False, slots=True)
class Place:
    """A site, with its file."""

    token: bytes
    file: File
    site: Site

    @property
    def function(self) -> "Place":
        return self.file.places[self.site.function]

    @property
    def name(self) -> str:
        """Its function's."""
        return self.function.site.names[0]

    @property
    def is_module(self) -> bool:
        return self.name == "<module>"

    @property
    def is_inside_statement(self) -> bool:
        """It only adds a value, and its statement has a site of its own."""
        return self.site.kind in ("inner", "subject")

    @property
    def key(self) -> tuple[str, int, str]:
        """The same for a function that was compiled twice, as by two test workers."""
        return self.file.shown, self.function.site.line, self.name

    @property
    def where(self) -> str:
        return f"{self.file.shown}:{self.site.line}"


@dataclass(eq=False, slots=True)
class Step:
    """`kind` is s for a statement, r for a return, h for a caught exception, and x for one that leaves."""

    kind: str
    place: Place
    text: str
    position: Position

    @property
    def raised_at(self) -> int:
        """The line of this call that an exception came from, or 0."""
        return abs(int(self.text.partition("\t")[0])) if self.kind in "xh" else 0

    @property
    def was_thrown_in(self) -> bool:
        """Whether the exception comes from a call that is still open, as the body of a `with` is."""
        return self.kind in "xh" and self.text.startswith("-")

    @property
    def line(self) -> int:
        return self.raised_at or self.place.site.line if self.kind == "x" else self.place.site.line

    @property
    def error(self) -> str:
        return self.place.file.hide("", self.text.split("\t", 2)[2])

    @property
    def result(self) -> str:
        """What it returned or yielded."""
        return self.place.file.hide(name_of_result(self.place.name), self.text)

    @property
    def values(self) -> list[tuple[str, str]]:
        if self.kind == "h":
            return [(name, self.error) for name in self.place.site.names]
        if self.kind != "s" or not self.text:
            return []
        return self.place.file.named_values(self.place.site.names, self.text)


class Gap:
    """Steps that were dropped, or that lie between the two ends of a long stretch."""


@dataclass(eq=False, slots=True)
class Call:
    stream: Stream
    # Its number within its stream, as is `parent`'s.
    local: int
    place: Place
    parent: int
    parent_line: int
    # The thread or task that begins with it.
    context: str
    text: str
    position: Position
    items: "list[Step | Call | Gap]" = field(default_factory=list)
    caller: "Call | None" = None
    # Its return, or the exception that left it.
    last: Step | None = None
    ended: bool = False

    @property
    def arguments(self) -> list[tuple[str, str]]:
        return self.place.file.named_values(self.place.function.site.names[1:], self.text)

    @property
    def children(self) -> "list[Call]":
        return [item for item in self.items if isinstance(item, Call)]

    @property
    def steps(self) -> list[Step]:
        return [item for item in self.items if isinstance(item, Step)]

    @property
    def has_gap(self) -> bool:
        return any(isinstance(item, Gap) for item in self.items)

    @property
    def raised(self) -> bool:
        return self.last is not None and self.last.kind == "x"

    @property
    def result(self) -> str | None:
        if self.last is not None:
            return None if self.raised else self.last.result
        if not self.ended:
            return None
        return "None" if self.place.file.is_python else "undefined"

    def ancestors(self) -> "Iterator[Call]":
        call = self.caller
        while call is not None:
            yield call
            call = call.caller

    def below(self) -> "Iterator[Call]":
        """Itself and all that it called, in the order that they began."""
        pending = [self]
        while pending:
            call = pending.pop()
            yield call
            pending += reversed(call.children)
