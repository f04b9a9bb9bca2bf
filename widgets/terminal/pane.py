"""The terminal pane: one emulated screen at a time, with the others as tabs in its border."""

import time
from functools import lru_cache
from typing import TYPE_CHECKING

from rich.color import Color
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from workbench.core.bench import Bench
from workbench.core.events import PanesChanged
from workbench.core.terminal.emulation.backlog import FLOOD_BYTES
from workbench.core.terminal.emulation.rows import Colour, Pen, Row
from workbench.core.terminal.keys import encode_key, encode_mouse, encode_paste, wants_mouse
from workbench.widgets.hints import KeyOf
from workbench.widgets.pacing import Pacer
from workbench.widgets.rows.lines import overlay
from workbench.widgets.rows.palette import palette_of
from workbench.widgets.terminal.tabs import NEW_TAB, tab_bar

if TYPE_CHECKING:
    from workbench.core.terminal.pane import Pane

FRAME_SECONDS = 1 / 60
# When most of the screen changes in every frame nobody can read it, and drawing gives way to the program.
FLOOD_FRAME_SECONDS = 1 / 6
WHEEL_LINES = 3


def _colour(colour: Colour) -> Color | None:
    return (
        None
        if colour is None
        else Color.from_ansi(colour)
        if isinstance(colour, int)
        else Color.from_rgb(*colour)
    )


@lru_cache(maxsize=4096)
def _style(pen: Pen, base: Style) -> Style:
    marks = {name: True for name in Pen._fields[2:] if getattr(pen, name)}
    return base + Style.from_color(_colour(pen.foreground), _colour(pen.background)) + Style(**marks)  # type: ignore[arg-type]


class TerminalPane(Widget, can_focus=True):
    ALLOW_SELECT = False
    DEFAULT_CSS = """
    TerminalPane {
        border: round $border-blurred;
        border-title-color: $text-muted;
        border-subtitle-color: $text-muted;
        &:focus { border: round $primary; }
    }
    """

    class NewShell(Message):
        pass

    def __init__(self, bench: Bench, key_of: KeyOf) -> None:
        super().__init__()
        self._bench, self._key_of = bench, key_of
        self.pane: Pane | None = None
        # After Ctrl+], the next key is the program's whatever it is.
        self.quoting = False
        # What was typed before the first shell had started.
        self._early_keys: list[events.Key] = []
        self._rows: list[Row] = []
        self._cursor: tuple[int, int] | None = None
        self._tabs: list[tuple[int, str]] = []
        self._selection: list[tuple[int, int]] = []
        self._pacer = Pacer(self._draw)
        self._base = Style()
        self._next_frame = 0.0
        self._busy_frames = self._drawn_bytes = 0
        self.border_title = "terminal"
        bench.bus.subscribe(PanesChanged, self._panes_changed)

    def _panes_changed(self, changed: PanesChanged) -> None:
        panes = self._bench.panes.all
        if self.pane and self.pane.owner == "user" and not self.pane.alive and len(panes) > 1:
            panes.pop(self.pane.id, None)
        wanted = panes.get(changed.show)
        # The agent never takes the pane from under the person's fingers.
        if wanted and (wanted.owner == "user" or not self.has_focus):
            self.show(wanted)
        elif self.pane and self.pane.id not in panes:
            self.show(next(iter(panes.values()), None))
        self._draw_border()

    def show(self, pane: "Pane | None") -> None:
        if self.pane:
            self.pane.watchers.remove(self._wake)
        self.pane, self._rows, self._selection = pane, [], []
        if pane:
            pane.watchers.append(self._wake)
        self._fit()
        self.refresh()
        while pane and pane.owner == "user" and self._early_keys:
            self.press(self._early_keys.pop(0))

    def await_shell(self) -> None:
        """Hold what is typed until the shell that is being opened shows."""
        self.show(None)

    def next_tab(self) -> None:
        if panes := list(self._bench.panes.all.values()):
            self.show(panes[(panes.index(self.pane) + 1) % len(panes)] if self.pane in panes else panes[0])

    def _fit(self) -> None:
        width, height = self.size
        if self.pane and width > 1 and height:
            self._bench.panes.size = (width, height)
            # A command keeps the width it started with, so that the model's copy is not wrapped to fit ours.
            for_model = self.pane.owner == self.pane.caption == "agent"
            keeps_width = for_model and self.pane.exit_code is None and not self.has_focus
            self.pane.resize(max(width, self.pane.size[0]) if keeps_width else width, height)
        self._draw()
        self._draw_border()

    def on_unmount(self) -> None:
        self._pacer.cancel()

    def on_resize(self) -> None:
        self._fit()

    def watch_has_focus(self, has_focus: bool) -> None:
        super().watch_has_focus(has_focus)
        self._fit()

    def _draw_border(self) -> None:
        if self.pane:
            panes = list(self._bench.panes.all.values())
            self.border_title, self._tabs = tab_bar(panes, self.pane, self.size.width - 4)
            back = self.pane.emulator.scrolled_back()
            if back:
                self.border_subtitle = f"↑ {back:,} lines back"
            elif self.has_focus and not self.pane.alive:
                self.border_subtitle = "ended · Enter opens a shell"
            elif self.has_focus and (key := self._key_of("focus_terminal")):
                self.border_subtitle = f"{key} back to the prompt"
            else:
                self.border_subtitle = ""

    def _wake(self) -> None:
        self._pacer.request(self._next_frame - time.monotonic(), gives_way=not self.has_focus)

    def _draw(self) -> None:
        self._pacer.cancel()
        if not (self.pane and self.is_attached and self.size):
            return
        if self.pane.exit_code is not None and self.pane.size != self.size and self.size.width > 1:
            self.pane.resize(*self.size)
        rows = list(self.pane.emulator.visible_rows())
        cursor = self.pane.emulator.cursor() if self.has_focus and self.pane.alive else None
        dirty = {y for y, row in enumerate(rows) if self._rows[y : y + 1] != [row]}
        now = time.monotonic()
        # Lines that are all alike change no row, however fast they come.
        flooded = self.pane.output_bytes - self._drawn_bytes > FLOOD_BYTES
        self._drawn_bytes = self.pane.output_bytes
        streaming = (flooded or len(dirty) > len(rows) // 2) and now - self._next_frame < FRAME_SECONDS * 3
        self._busy_frames = self._busy_frames + 1 if streaming else 0
        self._next_frame = now + (FLOOD_FRAME_SECONDS if self._busy_frames > 3 else FRAME_SECONDS)
        if cursor != self._cursor:
            dirty |= {place[1] for place in (cursor, self._cursor) if place}
        self._rows, self._cursor = rows, cursor
        if dirty:
            self.refresh(*(Region(0, y, self.size.width, 1) for y in dirty))

    def _strip(self, y: int) -> Strip:
        base = self._base
        row = self._rows[y] if y < len(self._rows) else ()
        strip = Strip([Segment(text, _style(pen, base)) for text, pen in row])
        return strip.adjust_cell_length(self.size.width, base)

    def _selected(self, y: int) -> tuple[int, int] | None:
        if len(self._selection) == 2:
            (top, left), (bottom, right) = sorted(self._selection)
            if top <= y <= bottom:
                return left if y == top else 0, right + 1 if y == bottom else self.size.width
        return None

    def render_lines(self, crop: Region) -> list[Strip]:
        # Too slow to work out for each row.
        self._base = self.rich_style
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        strip = self._strip(y)
        if selected := self._selected(y):
            strip = overlay(strip, *selected, palette_of(self.app).highlight)
        if self._cursor and self._cursor[1] == y:
            strip = overlay(strip, self._cursor[0], self._cursor[0] + 1, Style(reverse=True))
        return strip

    def press(self, key: events.Key) -> None:
        quoted, self.quoting = self.quoting, False
        pane = self.pane
        if pane is None:
            self._early_keys.append(key)
        elif key.key == "ctrl+right_square_bracket" and not quoted:
            self.quoting = True
        elif key.key in ("shift+pageup", "shift+pagedown") and not (quoted or pane.runs.full_screen):
            self.scroll_lines((self.size.height - 1) * (-1 if key.key == "shift+pageup" else 1))
        elif pane.alive:
            self._send(encode_key(key.key, key.character, pane.emulator))
        elif key.key == "enter":
            self.post_message(self.NewShell())

    def paste(self, text: str) -> None:
        if self.pane and self.pane.alive:
            self._send(encode_paste(text, self.pane.emulator))

    def _send(self, data: bytes) -> None:
        assert self.pane
        if back := self.pane.emulator.scrolled_back():
            self.scroll_lines(back)
        self._busy_frames, self._next_frame = 0, 0.0
        self.pane.write(data)

    def scroll_lines(self, lines: int) -> None:
        if self.pane:
            self.pane.emulator.scroll(lines)
            self._draw()
            self._draw_border()

    def _report(self, event: events.MouseEvent, action: str, button: int) -> bool:
        """Pass the mouse to a program that asked for it. With Shift it stays ours."""
        if not (self.pane and self.pane.alive and wants_mouse(self.pane.emulator)) or event.shift:
            return False
        x, y = event.get_content_offset_capture(self).clamp(*self.size)
        self.pane.write(encode_mouse(action, button, x, y, self.pane.emulator))
        return True

    def focus_on_click(self) -> bool:
        """Dragging the border resizes the pane, and typing stays where it was."""
        return self.app.mouse_position.x > self.region.x

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if (inside := event.get_content_offset(self)) is not None:
            self.capture_mouse()
            self._selection = [] if self._report(event, "press", event.button - 1) else [(inside.y, inside.x)]
        elif event.y == 0 and (tab := next((name for end, name in self._tabs if event.x - 3 < end), None)):
            if tab == NEW_TAB:
                self.post_message(self.NewShell())
            else:
                self.show(self._bench.panes.all.get(tab))

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._selection:
            x, y = event.get_content_offset_capture(self).clamp(*self.size)
            self._selection[1:] = [(y, x)]
            self.refresh()
        else:
            self._report(event, "move", event.button - 1 if event.button else 3)

    def on_mouse_up(self, event: events.MouseUp) -> None:
        if self.app.mouse_captured is not self:
            return
        self.release_mouse()
        if not self._selection:
            self._report(event, "release", max(0, event.button - 1))
        # Ctrl+C is the program's here, so letting go is what copies.
        elif len(set(self._selection)) == 2:
            spans = ((y, self._selected(y)) for y in range(len(self._rows)))
            text = "\n".join(self._strip(y).crop(*span).text.rstrip() for y, span in spans if span)
            self.app.copy_to_clipboard(text)
            self.notify("Copied.", timeout=1.5)
        self._selection = []
        self.refresh()

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, -1)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, 1)

    def _wheel(self, event: events.MouseEvent, direction: int) -> None:
        if self.pane is None or self._report(event, "press", 64 if direction < 0 else 65):
            return
        if self.pane.runs.full_screen:
            self.pane.write(
                encode_key("up" if direction < 0 else "down", None, self.pane.emulator) * WHEEL_LINES
            )
        else:
            self.scroll_lines(direction * WHEEL_LINES)
