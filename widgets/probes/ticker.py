"""One line for a window that is too narrow for the panel: the last event, and how many failures are open."""

from rich.cells import cell_len
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from workbench.core.bench import Bench
from workbench.core.events import PanesChanged
from workbench.core.plaintext import count
from workbench.core.probes.buffer import ALARM_LEVELS
from workbench.widgets.hints import KeyOf
from workbench.widgets.pacing import Pacer
from workbench.widgets.probes.rows import event_row
from workbench.widgets.rows.lines import row
from workbench.widgets.rows.palette import palette_of

SAMPLE_SECONDS = 0.2


class Ticker(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Ticker { display: none; height: 1; padding: 0 1; background: $surface; }"

    class Clicked(Message):
        pass

    def __init__(self, bench: Bench, key_of: KeyOf) -> None:
        super().__init__()
        self._probes, self._key_of = bench.probes, key_of
        self._pacer = Pacer(self._sample)
        self._stops = [
            bench.probes.watch(lambda _: self._pacer.request(SAMPLE_SECONDS)),
            bench.bus.subscribe(PanesChanged, lambda _: self._pacer.request(SAMPLE_SECONDS)),
        ]

    def _sample(self) -> None:
        if self.display:
            self.refresh()

    def on_unmount(self) -> None:
        self._pacer.cancel()
        for stop in self._stops:
            stop()

    def on_click(self) -> None:
        self.post_message(self.Clicked())

    def render_line(self, y: int) -> Strip:
        palette, width, event = palette_of(self.app), self.size.width, self._probes.latest
        if event is None:
            return Strip.blank(width, self.rich_style)
        failures = self._probes.open_failures
        left = f"✗ {count(failures, 'failure')}  " if failures else "◆ "
        right = f"  {key} events" if (key := self._key_of("toggle_probes")) else ""
        mended = event.level in ALARM_LEVELS and self._probes.failures.is_mended(event)
        tones = {"label": palette.bold, "error": palette.error, "warning": palette.warning, "": None}
        pieces = event_row(event, 0, min(71, width - cell_len(left + right)), mended=mended)
        strip = row(
            (left, palette.error + palette.bold if failures else palette.accent),
            *((text, tones.get(tone, palette.muted)) for text, tone in pieces),
            (right, palette.accent),
        ).strip
        return strip.apply_style(self.rich_style).adjust_cell_length(width, self.rich_style)
