"""One tool call: a line when it is done, live output while it runs, and everything when opened."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from rich.cells import cell_len, set_cell_size

from workbench.core import call_log
from workbench.core.events import ToolFinished, ToolStarted
from workbench.core.plaintext import listed, one_line
from workbench.core.terminal.probe_lines import shortened
from workbench.core.views import CodeView, DiffView, MarkdownView, TerminalView, TextView, View
from workbench.widgets.chat.blocks import Block
from workbench.widgets.rows.lines import BLANK, Line, elided, indent, row, wrap_plain
from workbench.widgets.rows.links import with_links
from workbench.widgets.rows.palette import SPINNER, Palette

if TYPE_CHECKING:
    from workbench.core.terminal.pane import Pane

WAITING = "waiting for you"
LIVE_LINES = 8
GLANCE_LINES = 16
OPEN_LINES = 400
OPEN_VIEWS = 12
ERROR_LINES = 3
ENDING_LINES = 6
WARNING_LINES = 8
NAMED_FILES = 6
SILENT_SECONDS = 10
SUBJECT_CHARACTERS = 180

# A test runner's ruled line is as wide as its terminal was.
_RULE = re.compile(r"([-=_─⎯])\1{9,}")
_FIRST_STRING = re.compile(r':\s*"((?:[^"\\]|\\.)*)')


def duration(seconds: float) -> str:
    if seconds >= 60:
        return f"{seconds // 60:.0f} m {int(seconds % 60):02} s"
    return f"{seconds:.1f} s" if seconds >= 0.1 else f"{seconds * 1000:.0f} ms"


def _drawn(views: Iterable[View], width: int, palette: Palette) -> Iterator[Line]:
    # The highlighter is too slow to import before the first frame.
    from workbench.widgets.rows.views import view_lines

    return view_lines(views, width, palette)


class ToolCard(Block):
    dense = True

    def __init__(self, name: str, pane_of: "Callable[[str], Pane | None]") -> None:
        self.name, self._pane_of = name, pane_of
        self.subject = self.streamed_input = self._long_argument = ""
        self.started: ToolStarted | None = None
        self._started_at = 0.0
        self.finished: ToolFinished | None = None
        self.views: tuple[View, ...] = ()
        self.inner: list[Block] = []

    def stream(self, partial_json: str) -> None:
        self.streamed_input += partial_json
        if found := _FIRST_STRING.search(self.streamed_input, 0, 400):
            self.subject = found[1]
        self.changed()

    def start(self, started: ToolStarted) -> None:
        self.started, self._started_at = started, time.monotonic()
        self.subject, self.streamed_input = started.subject, ""
        # The subject is cut to a line, and the argument that it came from may be a whole script.
        texts = (value for value in started.input.values() if isinstance(value, str))
        cut = (text for text in texts if "\n" in text.strip() or len(text) > SUBJECT_CHARACTERS)
        self._long_argument = next((t for t in cut if one_line(t, 60).rstrip("…") in self.subject), "")
        self.changed()

    def finish(self, finished: ToolFinished) -> None:
        self.finished = finished
        self.views = finished.views or (TextView(finished.output),)
        self.changed()

    def draw(self, width: int, palette: Palette) -> list[Line]:
        return [self._headline(width, palette), *indent(self._body(width - 2, palette), "  ")]

    def _headline(self, width: int, palette: Palette) -> Line:
        done = self.finished
        if done is None:
            mark, tone = SPINNER[int(time.monotonic() * 10) % len(SPINNER)], palette.accent
            result, seconds = self._progress()
            if result == WAITING:
                mark, tone = "?", palette.warning
            elif self.started is None:
                mark, tone = "○", palette.muted
        else:
            mark, tone = ("✓", palette.success) if not done.warning else ("!", palette.warning)
            if done.is_error or done.failed:
                mark, tone = "✗", palette.error
            result, seconds = one_line(done.summary, max(8, width // 2)), done.seconds
        clock = f"  {duration(seconds):>5}" if seconds and width >= 50 else ""
        name = one_line(self.name, 40)
        room = max(0, width - cell_len(f"x {name}  {result}{clock}"))
        subject = elided(one_line(self.subject), max(1, room))
        return row(
            (f"{mark} ", tone),
            (name, palette.bold),
            (f" {set_cell_size(subject, room)} ", None),
            (result, tone if mark == "✗" else palette.muted),
            (clock, palette.muted),
            target=self,
        )

    def _progress(self) -> tuple[str, float]:
        """A few words on a call that has not finished, and how long it has worked."""
        if self.started is None:
            size = len(self.streamed_input)
            return f"{size / 1000:.1f} kB" if size >= 1000 else "", 0
        now, log = time.monotonic(), call_log.running(self.started.id)
        seconds = log.seconds if log else now - self._started_at
        panes = (self._pane_of(view.pane) for view in self.views if isinstance(view, TerminalView))
        silence = min(seconds, max((now - pane.last_output for pane in panes if pane), default=0))
        words = f"silent for {silence:.0f} s ·" if silence >= SILENT_SECONDS else ""
        return WAITING if log and log.waits else words, seconds if seconds >= 1 else 0

    def _body(self, width: int, palette: Palette) -> list[Line]:
        done = self.finished
        if self.opened:
            return [*self._everything(width, palette), *self._aftermath(width, palette, OPEN_LINES)]
        if done is None:
            live = [
                line for block in self.inner[-LIVE_LINES:] for line in block.lines(width - 2, palette)[:1]
            ]
            live = [*islice(_drawn(self._current_views(LIVE_LINES), width - 2, palette), OPEN_LINES), *live]
            return indent(live[-LIVE_LINES:], "│ ", "│ ", palette.faint)
        lines = []
        if self.opened is None:
            lines = self._first(self._at_a_glance(width, palette), GLANCE_LINES, palette)
        if (done.is_error or done.failed) and done.summary != "interrupted":
            lines += self._failure(done, width, palette)
        return [*lines, *self._aftermath(width, palette, WARNING_LINES)]

    def _failure(self, done: ToolFinished, width: int, palette: Palette) -> list[Line]:
        if any(isinstance(view, TerminalView) for view in done.views):
            return self._end_of_output(width, palette)
        if done.views:
            # It got some way, as a cell does, so the cause is at the end.
            ending = done.output.rstrip()[-ERROR_LINES * width :]
            return wrap_plain(ending, width, palette, palette.muted)[-ERROR_LINES:]
        return wrap_plain(done.output[: ERROR_LINES * width], width, palette, palette.muted)[:ERROR_LINES]

    def _end_of_output(self, width: int, palette: Palette) -> list[Line]:
        text = "\n".join(view.text for view in self.views if isinstance(view, TerminalView))
        filled = [line.rstrip() for line in shortened(text).split("\n") if line.strip()]
        ending = [_RULE.sub(r"\1\1\1", line[: 2 * width]) for line in filled[-ENDING_LINES:]]
        rows = wrap_plain("\n".join(ending), width - 2, palette) if ending else []
        lines = indent(list(with_links(rows, width - 2))[-ENDING_LINES - 2 :], "│ ", "│ ", palette.faint)
        if len(filled) > ENDING_LINES or len(rows) > len(lines):
            lines.insert(0, row(("… earlier output", palette.muted), target=self))
        return lines

    def _aftermath(self, width: int, palette: Palette, most: int) -> list[Line]:
        """The files that no diff on the card names, and what a write broke."""
        if (done := self.finished) is None:
            return []
        lines = []
        if done.changed and not any(isinstance(view, DiffView) for view in self.views):
            names = listed(map(one_line, done.changed), OPEN_LINES if self.opened else NAMED_FILES)
            lines += wrap_plain(f"changed {names}", width, palette, palette.muted)
        if done.warning:
            rows = wrap_plain(done.warning, width, palette, palette.warning)
            lines += self._first(with_links(rows, width), most, palette)
        return lines

    def _everything(self, width: int, palette: Palette) -> list[Line]:
        """All rows of an open card: the code, its nested calls, then the result."""
        views, inner = list(self._current_views()), self.inner
        # A subagent's last words are its report, which is among the views.
        if self.finished and inner and MarkdownView(getattr(inner[-1], "text", "")) in views:
            inner = inner[:-1]
        parts = [
            self._first(_drawn([view], width, palette), OPEN_LINES, palette) for view in views[:OPEN_VIEWS]
        ]
        if len(views) > OPEN_VIEWS:
            parts.append([row(("… open all of it", palette.muted), target=Whole(self))])
        starts_with_code = bool(views) and isinstance(views[0], CodeView)
        parts.insert(
            1 if starts_with_code else 0, [line for block in inner for line in block.lines(width, palette)]
        )
        is_cut = self._long_argument or self.subject not in self._headline(width + 2, palette).strip.text
        if is_cut and not any(getattr(view, "code", None) == self._long_argument for view in views):
            asked = (self._long_argument or self.subject)[: OPEN_LINES * width]
            parts.insert(0, wrap_plain(asked, width, palette, palette.muted))
        return [line for part in parts if part for line in (BLANK, *part)][1:]

    def _at_a_glance(self, width: int, palette: Palette) -> Iterator[Line]:
        for view in self.views:
            if isinstance(view, DiffView):
                from workbench.widgets.rows.diffs import diff_lines

                for file in view.files:
                    headed = len(view.files) > 1 or file.path not in self.subject
                    yield from diff_lines(file, max(width, 12), palette, glance=True, headed=headed)

    def _current_views(self, last_lines: int = OPEN_LINES) -> Iterable[View]:
        for view in self.views:
            if self.finished is None and isinstance(view, TerminalView | TextView):
                pane = self._pane_of(view.pane) if isinstance(view, TerminalView) else None
                text = pane.emulator.screen_text() if pane else view.text
                view = TextView("\n".join(text.rstrip().rsplit("\n", last_lines)[-last_lines:]))
            yield view

    def _first(self, rows: Iterable[Line], most: int, palette: Palette) -> list[Line]:
        lines = list(islice(rows, most + 1))
        if len(lines) > most and self.opened:
            lines[most:] = [row(("… open all of it", palette.muted), target=Whole(self))]
        elif len(lines) > most:
            lines[most:] = [row(("… more", palette.muted), target=self)]
        return lines


class Whole:
    """The target that opens a long card in a window of its own."""

    def __init__(self, card: ToolCard) -> None:
        self.title, self.views = f"{card.name} {card.subject}", card.views


class ShellCard(ToolCard):
    """The person's own `!command`, which shows the end of its output whatever its exit code."""

    dense = False

    def _at_a_glance(self, width: int, palette: Palette) -> Iterator[Line]:
        if self.finished and not self.finished.failed:
            yield from self._end_of_output(width, palette)


class AnswerCard(ToolCard):
    """What a slash command shows."""

    dense = False

    def __init__(self, title: str, views: tuple[View, ...]) -> None:
        super().__init__(title, lambda _: None)
        self.opened, self.finished, self.views = True, ToolFinished("", "", False), views

    def _headline(self, width: int, palette: Palette) -> Line:
        return row(
            ("▾ " if self.opened else "▸ ", palette.accent), (one_line(self.name), palette.bold), target=self
        )
