"""Showing chosen lines of a text within a result's size, from memory or from a file of any length."""

import io
import threading
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, Protocol

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count, encodable
from workbench.core.reading import selectors
from workbench.core.reading.page import PAGE_CHARACTERS, Page
from workbench.core.reading.selectors import END, Selection, Span
from workbench.core.views import CodeView, MarkdownView, View
from workbench.core.workspace.textfile import split_lines

LINE_CHARACTERS = 2000
MAX_LINES = 2000
_CHUNK_CHARACTERS = 1 << 17
_CHUNKS_PER_MARK = 32


class Lines(Protocol):
    # None until something has read to the end.
    total: int | None

    def between(self, first: int, last: int, keep: slice) -> Iterator[str]:
        """The `keep` part of each of those lines, without line ends."""

    def count(self) -> int: ...


class HeldLines:
    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self.total: int | None = len(lines)

    def between(self, first: int, last: int, keep: slice) -> Iterator[str]:
        return (self._lines[at].rstrip("\r\n")[keep] for at in range(first - 1, min(last, len(self._lines))))

    def count(self) -> int:
        return len(self._lines)


class StreamedLines:
    """Holds one chunk at a time, however long the file or a line of it is."""

    def __init__(self, file: IO[bytes], encoding: str, bom: bytes, stop: threading.Event) -> None:
        file.seek(len(bom))
        self._text = io.TextIOWrapper(file, encoding, "replace")
        self._stop = stop
        # Places to come back to, each with the number of its line and whether that line has begun.
        self._marks = [(1, self._text.tell(), False)]
        self.total: int | None = None

    def between(self, first: int, last: int, keep: slice) -> Iterator[str]:
        number, place, unfinished = self._marks[max(bisect_left(self._marks, (first,)) - 1, 0)]
        self._text.seek(place)
        line, column, chunks = "", 0, 0
        while chunk := self._text.read(_CHUNK_CHARACTERS):
            if self._stop.is_set():
                raise WorkbenchError("Stopped.")
            unfinished = not chunk.endswith("\n")
            if number + (ends := chunk.count("\n")) < first:
                number += ends
                chunks += 1
                if chunks % _CHUNKS_PER_MARK == 0 and number > self._marks[-1][0]:
                    self._marks.append((number, self._text.tell(), unfinished))
                continue
            for index, part in enumerate(chunk.split("\n")):
                if index:
                    if number >= first:
                        yield line
                    number, line, column = number + 1, "", 0
                    if number > last:
                        return
                if number >= first:
                    line += part[max(keep.start - column, 0) : max(keep.stop - column, 0)]
                    column += len(part)
        self.total = number if unfinished else number - 1
        if unfinished and number >= first:
            yield line

    def count(self) -> int:
        if self.total is None:
            next(self.between(END, END, slice(0, 0)), None)
        return self.total or 0


@dataclass
class Excerpt:
    """Builds the text for the model, and knows which lines it has shown whole."""

    name: str
    lines: Lines
    numbered: bool = True
    budget: int = PAGE_CHARACTERS
    width: int = LINE_CHARACTERS
    column: int = 0
    # Unnumbered text to show after a line, such as a notebook cell's output.
    asides: Mapping[int, str] = field(default_factory=dict)
    rows: list[str] = field(default_factory=list, init=False)
    shown: dict[int, str] = field(default_factory=dict, init=False)
    whole: set[int] = field(default_factory=set, init=False)
    # What was asked for and did not fit.
    rest: list[Span] = field(default_factory=list, init=False)

    def add(self, spans: Sequence[Span]) -> "Excerpt":
        keep = slice(self.column, self.column + self.width + 1)
        for index, (first, last) in enumerate(spans):
            for number, line in enumerate(self.lines.between(first, last, keep), first):
                row = self._row(number, line)
                if self.shown and (len(row) >= self.budget or len(self.shown) >= MAX_LINES):
                    self.rest = [(number, last), *spans[index + 1 :]]
                    return self
                if self.shown and number - 1 not in self.shown:
                    row = f"… {selectors.spell([(spans[index - 1][1] + 1, number - 1)])}\n{row}"
                self.rows.append(row)
                self.budget -= len(row) + 1
                self.shown[number] = line[: self.width]
                if len(line) <= self.width and not self.column:
                    self.whole.add(number)
        return self

    def _row(self, number: int, line: str) -> str:
        if len(line) > self.width:
            onward = f"@{self.column + self.width}" if self.width > LINE_CHARACTERS else ""
            line = f"{line[: self.width]}… [line cut; read {self.name}:{number}{onward}]"
        row = f"{number}:{line}" if self.numbered else line
        return f"{row}\n{self.asides[number]}" if number in self.asides else row

    @property
    def text(self) -> str:
        if not self.rest:
            return "\n".join(self.rows)
        more = f"[Cut to fit. For the rest, read {self.name}:{selectors.spell(self.rest[:40])}]"
        return "\n".join([*self.rows, more])

    @property
    def summary(self) -> str:
        total = self.lines.total
        if total is None or total == len(self.shown):
            return count(len(self.shown), "line")
        return f"{len(self.shown):,} of {count(total, 'line')}"

    def views(self) -> tuple[View, ...]:
        blocks = selectors.merge((number, number) for number in self.shown)
        texts = [encodable("\n".join(self.shown[at] for at in range(a, b + 1))) for a, b in blocks]
        name = encodable(self.name)
        if len(blocks) > 4:
            return (CodeView("\n⋯\n".join(texts), name),)
        return tuple(CodeView(text, name, first_line=a) for text, (a, _) in zip(texts, blocks, strict=True))


def select(
    name: str,
    lines: Lines,
    selection: Selection,
    *,
    numbered: bool = True,
    asides: Mapping[int, str] | None = None,
) -> Excerpt:
    if lines.total is not None or any(first < 0 for first, _ in selection.spans):
        spans = selection.within(lines.count(), name)
    else:
        spans = selectors.merge(selection.spans or [(1, END)])
    one_line = len(selection.spans) == 1 and selection.spans[0][0] == selection.spans[0][1]
    width = PAGE_CHARACTERS if one_line or selection.raw or not numbered else LINE_CHARACTERS
    excerpt = Excerpt(name, lines, numbered, width=width, column=selection.column, asides=asides or {})
    if not excerpt.add(spans).shown and lines.total:
        raise selectors.past_the_end(name, lines.total)
    return excerpt


def listing(heading: str, excerpt: Excerpt, *notes: str) -> Page:
    total = excerpt.lines.total
    body = excerpt.text if excerpt.shown else "(empty)"
    partial = f"[{count(total, 'line')} in all]" if total and total > len(excerpt.shown) else ""
    return Page("\n".join(filter(None, (heading, body, partial, *notes))), excerpt.summary, excerpt.views())


def prose(name: str, text: str, suffix: str, *, markdown: bool = True) -> Page:
    """A page of generated text, without a tag or line numbers. Line selectors still apply."""
    excerpt = select(name, HeldLines(split_lines(text)), selectors.parse(suffix, name), numbered=False)
    shown = excerpt.text or f"{name} holds no text."
    return Page(shown, excerpt.summary, (MarkdownView(encodable(shown)),) if markdown else ())
