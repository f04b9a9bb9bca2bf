"""The bottom line: model, approval mode, context, cost, branch, changes, badges and auto-investigate."""

from rich.cells import cell_len
from rich.style import Style
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from workbench.core.bench import Bench
from workbench.core.events import BadgeChanged, Event, SettingChanged, Usage, UsageChanged
from workbench.core.model.prices import dollars
from workbench.core.plaintext import one_line
from workbench.widgets.hints import KeyOf
from workbench.widgets.rows.lines import row
from workbench.widgets.rows.palette import palette_of

MODES = {
    "plan": "plan: read only",
    "ask": "ask",
    "edits": "edits allowed",
    "auto": "auto: sandboxed",
    "all": "all allowed",
}


def brief(tokens: int) -> str:
    for size, unit in ((1e6, "M"), (1e3, "k")):
        if tokens >= size:
            return f"{tokens / size:.1f}".removesuffix(".0") + unit
    return str(tokens)


class StatusLine(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "StatusLine { dock: bottom; height: 1; padding: 0 1; }"

    class HintClicked(Message):
        pass

    def __init__(self, bench: Bench, key_of: KeyOf) -> None:
        super().__init__()
        self._bench, self._key_of = bench, key_of
        self._usage = UsageChanged(Usage(), 0.0, 0, 0)
        self._badges: dict[str, str] = {}
        self._hint = ""
        self._branch, self._changed_files = "", 0
        bench.bus.subscribe(Event, self._hear)

    def show_changes(self, branch: str, files: int) -> None:
        if (branch, files) != (self._branch, self._changed_files):
            self._branch, self._changed_files = branch, files
            self.refresh()

    def show_hint(self, text: str) -> None:
        if text != self._hint:
            self._hint = text
            self.refresh()

    def on_click(self, event: events.Click) -> None:
        if self._hint and event.x <= cell_len(self._hint):
            self.post_message(self.HintClicked())

    def _hear(self, event: Event) -> None:
        if isinstance(event, UsageChanged):
            self._usage = event
        elif isinstance(event, BadgeChanged):
            self._badges[event.name] = event.text
        elif not isinstance(event, SettingChanged):
            return
        self.refresh()

    def _parts(self) -> list[tuple[int, str, Style]]:
        """The line's parts, each with a rank. When space is short, the lowest rank is dropped first."""
        settings, palette, spent = self._bench.settings, palette_of(self.app), self._usage
        muted, used = palette.muted, spent.usage
        effort = "" if settings.effort == "default" else f" {settings.effort}"
        full = spent.context_tokens / max(1, spent.context_limit)
        watching = settings.probes.auto_investigate
        parts = [
            (3, one_line(settings.model + effort, 40), muted),
            (
                8,
                MODES[settings.approval],
                {"ask": muted, "all": palette.warning}.get(settings.approval, palette.accent),
            ),
        ]
        if spent.context_tokens:
            parts.append(
                (
                    5,
                    f"context {brief(spent.context_tokens)} of {brief(spent.context_limit)}",
                    palette.warning if full >= 0.7 else muted,
                )
            )
        if used.prompt_tokens:
            parts.append((2, f"{brief(used.prompt_tokens + used.output_tokens)} tokens billed", muted))
            parts.append((1, f"{used.cache_read_input_tokens / used.prompt_tokens:.0%} cached", muted))
        parts.append((6, dollars(spent.cost_usd), muted))
        if self._branch:
            parts.append((5, one_line(self._branch, 24), muted))
        if self._changed_files:
            parts.append((7, f"{self._changed_files:,} changed", muted))
        parts += [(9, one_line(text, 40), palette.warning) for text in self._badges.values() if text]
        parts.append(
            (
                7 if watching else 4,
                f"auto-investigate {'on' if watching else 'off'}",
                palette.accent if watching else muted,
            )
        )
        if self._hint:
            parts.insert(0, (10, self._hint, palette.warning + palette.bold))
        return [*parts, (0, f"{key} help" if (key := self._key_of("help")) else "/help", muted)]

    def render_line(self, y: int) -> Strip:
        parts, width = self._parts(), self.size.width
        while len(parts) > 1 and cell_len(" · ".join(text for _, text, _ in parts)) > width:
            parts.remove(min(parts, key=lambda part: part[0]))
        dot = (" · ", palette_of(self.app).faint)
        strip = row(*[piece for _, text, style in parts for piece in (dot, (text, style))][1:]).strip
        return strip.apply_style(self.rich_style).adjust_cell_length(width, self.rich_style)
