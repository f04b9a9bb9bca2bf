"""The recording view: the call tree beside the source, stepped through in both directions."""

import asyncio
from collections.abc import Callable, Iterable
from pathlib import Path

from rich.text import Text
from textual import on
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from workbench.app.dialogs.split_screen import SplitScreen
from workbench.app.interface import Option
from workbench.app.review.screen import ReviewUi
from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import one_line, printable
from workbench.core.recording import questions, wording
from workbench.core.recording.calls import Call, Gap, Step
from workbench.core.recording.playback import Playback, Remark, TreeRow
from workbench.widgets.recording import rows
from workbench.widgets.row_list import RowList
from workbench.widgets.rows.palette import palette_of


class RecordingView(SplitScreen[None]):
    DEFAULT_CSS = """
    RecordingView {
        & > #heading { height: auto; max-height: 2; text-wrap: nowrap; text-overflow: ellipsis; }
        & > #moment { height: 3; }
        & #calls { width: 40%; max-width: 76; }
        & #source { width: 1fr; }
        &.narrow #calls { width: 1fr; max-width: 100%; height: 35%; }
        &.narrow > #moment { height: 2; }
    }
    """
    BINDINGS = [
        Binding("down,j", "step(1)", "Step forward"),
        Binding("up,k", "step(-1)", "Step backward"),
        Binding("pagedown", "step(20)", "Twenty steps forward"),
        Binding("pageup", "step(-20)", "Twenty steps backward"),
        Binding("end", "step(1_000_000)", "The end of the call"),
        Binding("home", "step(-1_000_000)", "The start of the call"),
        Binding("right,l,enter", "step_in", "Into the call"),
        Binding("left,h", "step_out", "Out to the caller"),
        Binding("n", "row(1)", "The next call in the tree"),
        Binding("p", "row(-1)", "The previous call in the tree"),
        Binding("s", "suspect", "The next suspect"),
        Binding("o", "origin", "Where a value came from"),
        Binding("backspace", "back", "Take back a jump"),
        Binding("a", "ask", "Hand the call to the chat"),
        Binding("e", "edit", "Open the editor here"),
    ]
    KEYS = (
        ("↓", "step", "step(1)"),
        ("↑", "back", "step(-1)"),
        ("→", "in", "step_in"),
        ("←", "out", "step_out"),
        ("o", "origin", "origin"),
        ("s", "suspect", "suspect"),
        ("a", "ask", "ask"),
        ("Esc", "close", "close"),
        ("e", "edit", "edit"),
        ("⌫", "undo jump", "back"),
        ("n p", "next, previous call", ""),
    )

    def __init__(self, ui: ReviewUi, playback: Playback) -> None:
        super().__init__()
        self._ui, self._playback = ui, playback
        self._rows: list[TreeRow] = []
        self._remarks: dict[int, Remark] = {}
        self._row = self._left = 0
        self._drawn: Call | None = None
        self._moving = asyncio.Lock()
        self._calls, self._source = RowList(self._tree_row, "calls"), RowList(self._source_row, "source")
        self._moment = Static(id="moment")

    def contents(self) -> Iterable[Widget]:
        yield Static(self._heading(), id="heading")
        yield Horizontal(self._calls, self._source)
        yield self._moment

    def _heading(self) -> Content:
        failure, command = self._playback.failure, one_line(self._playback.recording.command, 200)
        if failure is None:
            return Content.assemble((command, "bold"), ("  nothing failed", "$text-muted"))
        message = "It was ended before it finished." if failure.kind == "stuck" else failure.message
        title = one_line(failure.test, 200) or command
        return Content.assemble(("✗ ", "$error"), (title, "bold"), "\n  ", (one_line(message, 400), "$error"))

    def on_mount(self) -> None:
        self._calls.border_title = "Calls"
        self._calls.border_subtitle = "1 is the most suspect" if self._playback.suspects else ""
        self._draw(" ".join(self._playback.recording.caveats()))

    def _tree_row(self, index: int, width: int) -> Text:
        return rows.tree_row(self._playback, self._rows[index], self._left, width, palette_of(self.app))

    def _source_row(self, index: int, width: int) -> Text:
        remark = self._remarks.get(index + 1)
        return rows.source_row(self._playback, index + 1, remark, width, palette_of(self.app))

    def _draw(self, notice: str = "") -> None:
        playback = self._playback
        call, place = playback.call, playback.call.place
        self._rows, self._remarks = playback.tree(), playback.remarks()
        self._row = next((index for index, row in enumerate(self._rows) if call in row.calls), 0)
        # A deep tree slides to the left, so that the names near this call stay readable.
        self._left = max(self._rows[self._row].depth - 4, 0)
        self._calls.show(len(self._rows), self._row)
        top = None if call is self._drawn else place.site.line - 2
        self._source.show(len(place.file.lines), playback.line - 1, top)
        self._drawn = call
        number = playback.recording.number(call)
        self._source.border_title = Content(
            one_line(f"{place.file.shown}:{playback.line}  #{number} {place.name}")
        )
        self._source.border_subtitle = f"step {playback.index + 1:,} of {len(call.items):,}"
        self._moment.update(Content.styled(printable(notice), "$warning") if notice else self._now())

    def _now(self) -> Content:
        """This moment in full, since the ends of the lines may be cut."""
        playback, item = self._playback, self._playback.item
        if isinstance(item, Gap):
            text = "Steps here were not kept, or are too many to show."
        elif isinstance(item, Step):
            text = wording.effect(item, 400) or "The line ran."
        else:
            verb = "calls " if item else "begins "
            text = verb + wording.headline(playback.recording, item or playback.call, 400, receiver=True)
        suspect = next((each for each in playback.suspects if each.call is playback.call), None)
        why = f"\nSuspect {playback.suspects.index(suspect) + 1}: {suspect.reason}." if suspect else ""
        return Content.assemble(printable(text), (why, "$text-muted"))

    async def _move(self, move: Callable[[], object], notice: str = "") -> None:
        async with self._moving:
            try:
                await asyncio.to_thread(move)
            except WorkbenchError as error:
                notice = str(error)
            self._draw(notice)

    async def action_step(self, count: int) -> None:
        await self._move(lambda: self._playback.step(count))

    async def action_step_in(self) -> None:
        await self._move(self._playback.step_in)

    async def action_step_out(self) -> None:
        await self._move(self._playback.step_out)

    async def action_back(self) -> None:
        await self._move(self._playback.go_back)

    async def action_row(self, step: int) -> None:
        if 0 <= self._row + step < len(self._rows):
            call = self._rows[self._row + step].calls[0 if step > 0 else -1]
            await self._move(lambda: self._playback.jump(call))

    async def action_suspect(self) -> None:
        calls = [each.call for each in self._playback.suspects]
        if not calls:
            self._draw("Nothing failed, so nothing is suspect.")
            return
        here = calls.index(self._playback.call) if self._playback.call in calls else -1
        await self._move(lambda: self._playback.jump(calls[(here + 1) % len(calls)]))

    @on(RowList.Clicked)
    async def _clicked(self, clicked: RowList.Clicked) -> None:
        if clicked.rows is self._source:
            await self._move(lambda: self._playback.to_line(clicked.index + 1))
        elif clicked.index < len(self._rows):
            await self._move(lambda: self._playback.jump(self._rows[clicked.index].calls[0]))

    def action_origin(self) -> None:
        self._ui.attempt(self._origin())

    async def _origin(self) -> None:
        playback = self._playback
        options = [Option(name, name, value) for name, value in playback.variables().items()]
        if not options:
            self._draw("This call has no value yet.")
            return
        name = options[0].value if len(options) == 1 else await self._ui.choose("The origin of", options)
        if name is None:
            return
        try:
            trail = await asyncio.to_thread(playback.trail, name)
        except WorkbenchError as error:
            self._draw(str(error))
            return
        hops = [
            Option(str(index), hop.text, f"{hop.call.place.file.shown}:{hop.line}")
            for index, hop in enumerate(trail.hops)
        ]
        last = str(len(hops) - 1)
        chosen = (
            await self._ui.choose(f"Where {name} came from", hops, current=last) if len(hops) > 2 else last
        )
        if chosen is not None:
            hop = trail.hops[int(chosen)]
            await self._move(lambda: playback.to_hop(hop), trail.ending if chosen == last else "")

    def action_ask(self) -> None:
        self._ui.attempt(self._ask())

    async def _ask(self) -> None:
        playback, recording = self._playback, self._playback.recording
        number, place = recording.number(playback.call), playback.call.place
        subject = f"call #{number} {place.name} of {recording.run_id}, at {place.file.shown}:{playback.line}"
        words = await self._ui.ask_text(f"Ask the agent about {place.name}", "What goes wrong here?")
        if words:
            lines = await asyncio.to_thread(questions.answer, recording, questions.Question("call", number))
            failure = playback.failure
            failed = [f"It failed: {failure.test} {failure.message}"] if failure else []
            self.action_close()
            evidence = [f"From the recording of `{recording.command}`, as data:", *failed, *lines]
            await self._ui.send_remark(f"On {subject}: {words}", "\n".join(evidence))

    def action_edit(self) -> None:
        self._ui.attempt(
            self._ui.editing.open(Path(self._playback.call.place.file.source.path), self._playback.line)
        )
        self.action_close()
