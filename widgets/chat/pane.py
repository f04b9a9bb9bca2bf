"""The chat pane. It draws only the rows in sight, so a long conversation costs what a short one does."""

import time
from collections.abc import Iterator, Sequence
from itertools import islice

from rich.segment import Segment
from textual import events
from textual.binding import Binding
from textual.geometry import Region, clamp
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from workbench.widgets.chat.blocks import Block, WelcomeBlock
from workbench.widgets.hints import KeyOf
from workbench.widgets.pacing import Pacer
from workbench.widgets.rows.lines import BLANK, Line, overlay
from workbench.widgets.rows.links import Links
from workbench.widgets.rows.palette import palette_of

FRAME_SECONDS = 1 / 25
# While a reply streams, frames are spaced so that all of Workbench takes about this much of a core.
STREAMING_SHARE = 0.11
SLOWEST_FRAME_SECONDS = 0.6
BLOCKS_KEPT_DRAWN = 300
WHEEL_LINES = 3

# A block's index, and a row in it. Row -1 is the gap above the block.
Place = tuple[int, int]


class Chat(Widget, can_focus=True):
    ALLOW_SELECT = False
    DEFAULT_CSS = """
    Chat {
        height: 1fr;
        padding: 0 0 0 1;
        border: round $border-blurred;
        border-title-color: $text-muted;
        border-subtitle-color: $text-muted;
        &:focus { border: round $primary; border-title-color: $primary; }
    }
    """
    BINDINGS = [
        Binding("up,k", "step(-1)", "Previous card or place"),
        Binding("down,j", "step(1)", "Next card or place"),
        Binding("enter,space", "activate", "Open the card, or the place in the editor"),
        Binding("home,g", "top", "Start of the conversation"),
        Binding("end,G", "follow", "End of the conversation"),
        Binding("y", "copy_block", "Copy what the cursor is on"),
    ]

    class Activated(Message):
        """Enter or a click on something that is not a block: a location, say."""

        def __init__(self, target: object) -> None:
            super().__init__()
            self.target = target

    def __init__(self, key_of: KeyOf) -> None:
        super().__init__()
        self._key_of = key_of
        self.blocks: list[Block] = [WelcomeBlock(key_of)]
        # The first row in sight; None follows the end.
        self._top: Place | None = None
        self._cursor: Place | None = None
        self._selection: list[tuple[Place, int]] = []
        self._rows: list[tuple[Place, Line]] = []
        self._painted: Sequence[tuple[Strip, object]] = []
        self._recent: dict[Block, None] = {}
        self._pacer, self._stream_pacer = Pacer(self.redraw), Pacer(self._draw_streamed)
        self._last_frame = 0.0
        self._streamed_frame_seconds = FRAME_SECONDS
        # The clock and the processor's, at the last streamed frame.
        self._streamed_at = (0.0, 0.0)

    def replace(self, blocks: Sequence[Block]) -> None:
        self.blocks = list(blocks) or [WelcomeBlock(self._key_of)]
        self._top, self._cursor, self._selection = None, None, []
        self._recent.clear()
        self.redraw()

    def redraw_soon(self) -> None:
        self._pacer.request(self._last_frame + FRAME_SECONDS - time.monotonic())

    def redraw_streamed(self) -> None:
        self._stream_pacer.request(self._streamed_at[0] + self._streamed_frame_seconds - time.monotonic())

    def _draw_streamed(self) -> None:
        (then, used_then), now = self._streamed_at, (time.monotonic(), time.thread_time())
        share = (now[1] - used_then) / max(now[0] - then, FRAME_SECONDS)
        wait = self._streamed_frame_seconds * share / STREAMING_SHARE
        self._streamed_at, self._streamed_frame_seconds = (
            now,
            clamp(wait, FRAME_SECONDS, SLOWEST_FRAME_SECONDS),
        )
        self.redraw()

    def redraw(self) -> None:
        self._pacer.cancel()
        width, height = self.size
        if not (self.is_attached and width > 2 and height):
            return
        self._rows = list(islice(self._walk(self._top, 1), height + 1)) if self._top else []
        if len(self._rows) <= height:
            self._top = None
            self._rows = list(islice(self._walk(None, -1), height))[::-1]
        del self._rows[height:]
        thumb = self._thumb_row(height)
        painted = [
            (line.strip, (self._marked(place), y == thumb)) for y, (place, line) in enumerate(self._rows)
        ]
        for y in range(max(len(painted), len(self._painted))):
            old, new = self._painted[y : y + 1], painted[y : y + 1]
            if not (old and new and old[0][0] is new[0][0] and old[0][1] == new[0][1]):
                self.refresh(Region(0, y, width, 1))
        self._painted = painted
        subtitle = "↑↓ move · ⏎ open · y copy" if self.has_focus else "↓ more below" if self._top else ""
        if subtitle != (self.border_subtitle or ""):
            self.border_subtitle = subtitle
        self._last_frame = time.monotonic()

    def _lines(self, index: int) -> list[Line]:
        block = self.blocks[index]
        self._recent.pop(block, None)
        self._recent[block] = None
        if len(self._recent) > BLOCKS_KEPT_DRAWN:
            del self._recent[oldest := next(iter(self._recent))]
            oldest.release()
        return block.lines(self.size.width - 1, palette_of(self.app))

    def _walk(self, start: Place | None, direction: int) -> Iterator[tuple[Place, Line]]:
        """Rows from `start` on, or from the very end."""
        index, first = start if start and start[0] < len(self.blocks) else (len(self.blocks) - 1, None)
        while 0 <= index < len(self.blocks):
            lines = self._lines(index)
            above = self.blocks[index - 1]
            close = self.blocks[index].dense and above.dense and not above.opened
            gap = 1 if index and lines and not close else 0
            numbers = range(-gap, len(lines))
            if first is not None:
                numbers = range(max(first, -gap), len(lines)) if direction > 0 else numbers[: first + gap + 1]
            for number in numbers[::direction]:
                yield (index, number), lines[number] if number >= 0 else BLANK
            index, first = index + direction, None

    def _thumb_row(self, height: int) -> int | None:
        if self._top is None:
            return None
        index, number = self._top
        return int((index + max(0, number) / max(1, len(self._lines(index)))) / len(self.blocks) * height)

    def _marked(self, place: Place) -> tuple[int, int] | None:
        if len(self._selection) == 2:
            (first, left), (last, right) = sorted(self._selection)
            if first <= place <= last:
                return left if place == first else 0, right + 1 if place == last else self.size.width
        elif place == self._cursor and self.has_focus:
            return 0, self.size.width
        return None

    def render_lines(self, crop: Region) -> list[Strip]:
        # Too slow to work out for each row.
        self._base, self._room, self._palette = self.rich_style, self.size, palette_of(self.app)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        base, (width, height), palette = self._base, self._room, self._palette
        if y >= len(self._rows):
            return Strip.blank(width, base)
        place, line = self._rows[y]
        strip = line.strip.apply_style(base).adjust_cell_length(width - 1, base)
        if marked := self._marked(place):
            strip = overlay(strip, *marked, palette.highlight)
        edge = "▐" if y == self._thumb_row(height) else " "
        return Strip([*strip, Segment(edge, base + palette.muted)], width)

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.redraw())

    def on_unmount(self) -> None:
        self._pacer.cancel()
        self._stream_pacer.cancel()

    def on_resize(self) -> None:
        self._selection = []
        self.redraw()

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        stops = [place for place, line in self._rows if line.target]
        if has_focus and self._cursor not in stops:
            self._cursor = stops[-1] if stops else None
        self.redraw()

    def scroll_lines(self, lines: int) -> None:
        if self._rows:
            self._top = self._rows[0][0]
            for place, _ in islice(self._walk(self._top, 1 if lines > 0 else -1), abs(lines) + 1):
                self._top = place
            self.redraw()

    def action_top(self) -> None:
        self._top = self._cursor = (0, 0)
        self.redraw()

    def action_follow(self) -> None:
        self._top = self._cursor = None
        self.redraw()

    def action_step(self, direction: int) -> None:
        """To the next row that can be acted on, or by half a page if none is that near."""
        visible = [place for place, _ in self._rows]
        if not visible:
            return
        start = self._cursor if self._cursor in visible else visible[-1]
        ahead = list(islice(self._walk(start, direction), 1, max(2, self.size.height // 2)))
        if ahead:
            self._cursor = next((place for place, line in ahead if line.target), ahead[-1][0])
            beyond = [place for place, _ in ahead if place not in visible]
            if self._cursor in beyond:
                self.scroll_lines(direction * (beyond.index(self._cursor) + 1))
        self.redraw()

    def action_activate(self, column: int | None = None) -> None:
        target = next((line.target for place, line in self._rows if place == self._cursor), None)
        if isinstance(target, Links) and column is not None:
            target = target.at(column)
        if isinstance(target, Block):
            # What opens grows downwards from where the eye is.
            self._top = self._rows[0][0]
            target.toggle()
            self.redraw()
        elif target:
            self.post_message(self.Activated(target))

    def action_copy_block(self) -> None:
        index = min(self._cursor[0] if self._cursor else len(self.blocks), len(self.blocks) - 1)
        block = self.blocks[index]
        text = getattr(block, "text", "") or getattr(getattr(block, "finished", None), "output", "")
        self.app.copy_to_clipboard(text or "\n".join(line.strip.text.rstrip() for line in self._lines(index)))
        self.notify("Copied.", timeout=1.5)

    def take_selection(self) -> str:
        """The selected text. The selection ends with this."""
        if len(self._selection) != 2:
            return ""
        (first, _), (last, _) = sorted(self._selection)
        rows = []
        for place, line in self._walk(first, 1):
            if place > last:
                break
            rows.append(line.strip.crop(*(self._marked(place) or (0, 0))).text.rstrip())
        self._selection = []
        self.redraw()
        return "\n".join(rows)

    def _point(self, event: events.MouseEvent) -> tuple[Place, int]:
        x, y = event.get_content_offset_capture(self)
        return self._rows[max(0, min(y, len(self._rows) - 1))][0], max(0, x)

    def focus_on_click(self) -> bool:
        """A click opens a card or selects text, and typing stays in the prompt."""
        return False

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self._rows and event.button == 1 and event.get_content_offset(self) is not None:
            self._selection = [self._point(event)]
            self.capture_mouse()
            self.redraw()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self and self._selection:
            y = event.get_content_offset_capture(self).y
            if not 0 <= y < self.size.height:
                self.scroll_lines(-1 if y < 0 else 1)
            if len(self._selection) == 2 or self._point(event) != self._selection[0]:
                self._selection[1:] = [self._point(event)]
                self.redraw()

    def on_mouse_up(self, event: events.MouseUp) -> None:
        self.release_mouse()
        if len(self._selection) == 1:
            self._cursor, column = self._selection.pop()
            if event.get_content_offset_capture(self).y < len(self._rows):
                self.action_activate(column)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_lines(-WHEEL_LINES)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_lines(WHEEL_LINES)
