"""What the chat is made of, apart from tool cards: prompts, replies, thinking and notices."""

from typing import TYPE_CHECKING

from rich.style import Style

from workbench.core.plaintext import count, one_line
from workbench.widgets.hints import KeyOf
from workbench.widgets.rows.lines import BLANK, Line, indent, row, shade, wrap_plain
from workbench.widgets.rows.links import with_links
from workbench.widgets.rows.palette import Palette

if TYPE_CHECKING:
    from workbench.widgets.rows.markdown import Piece

PROMPT_LINES = 12
NOTE_LINES = 6
LONGEST_TEXT = 100_000


class Block:
    """One item of the chat. It is rendered when first visible, and cached until it changes."""

    # Neighbours that are both dense stand with no gap between them.
    dense = False
    opened: bool | None = None
    holder: "Block | None" = None
    _drawn: tuple[int, Palette, list[Line]] | None = None

    def lines(self, width: int, palette: Palette) -> list[Line]:
        if self._drawn is None or self._drawn[:2] != (width, palette):
            self._drawn = (width, palette, self.draw(width, palette))
        return self._drawn[2]

    def draw(self, width: int, palette: Palette) -> list[Line]:
        raise NotImplementedError

    def changed(self) -> None:
        self._drawn = None
        if self.holder:
            self.holder.changed()

    def release(self) -> None:
        """Free what was drawn, now that it is far out of sight."""
        self._drawn = None

    def toggle(self) -> None:
        self.opened = not self.opened
        self.changed()


class PromptBlock(Block):
    def __init__(self, text: str, *, automatic: bool = False) -> None:
        self.text, self.automatic = text, automatic

    def draw(self, width: int, palette: Palette) -> list[Line]:
        text = self.text[: LONGEST_TEXT if self.opened else PROMPT_LINES * width * 2]
        rows = wrap_plain(f"automatic · {text}" if self.automatic else text, width - 2, palette, palette.bold)
        if len(rows) > PROMPT_LINES + 1 and not self.opened:
            rest = f"… {count(self.text.count(chr(10)) + 1, 'line')} in all"
            rows = [*rows[:PROMPT_LINES], row((rest, palette.muted), target=self)]
        elif self.opened:
            rows.append(row(("… show less", palette.muted), target=self))
        mark = palette.warning if self.automatic else palette.accent
        return shade(indent(rows, "› ", style=mark + palette.bold), width, palette.raised)


class QueuedBlock(Block):
    def __init__(self, waiting: tuple[str, ...]) -> None:
        self.waiting = waiting

    def draw(self, width: int, palette: Palette) -> list[Line]:
        return [
            row((f"› queued · {one_line(text, max(8, width - 11))}", palette.muted)) for text in self.waiting
        ]


class ReplyBlock(Block):
    def __init__(self, text: str = "") -> None:
        self.text = text
        self._pieces: dict[Piece, list[Line]] = {}
        self._pieces_for: tuple[int, Palette] | None = None

    def draw(self, width: int, palette: Palette) -> list[Line]:
        from workbench.widgets.rows.markdown import markdown_lines

        if self._pieces_for != (width, palette):
            self._pieces, self._pieces_for = {}, (width, palette)
        return markdown_lines(self.text, width, palette, self._pieces)

    def release(self) -> None:
        super().release()
        self._pieces = {}


class ThinkingBlock(Block):
    """Some models send their notes between calls as thinking, so its start is always in sight."""

    def __init__(self, text: str = "") -> None:
        self.text = text

    def draw(self, width: int, palette: Palette) -> list[Line]:
        style = palette.muted + Style(italic=True)
        text = self.text.lstrip()[: LONGEST_TEXT if self.opened else (NOTE_LINES + 2) * width].rstrip()
        rows = wrap_plain(text, width - 2, palette, style) if text else []
        if self.opened:
            rows.append(row(("… show less", palette.muted), target=self))
        elif len(rows) > NOTE_LINES + 1:
            rows[NOTE_LINES:] = [row(("… more", palette.muted), target=self)]
        return indent(with_links(rows, width - 2), "∴ ", style=palette.muted)


class NoticeBlock(Block):
    def __init__(self, text: str, level: str = "info") -> None:
        self.text, self.level = text, level

    def draw(self, width: int, palette: Palette) -> list[Line]:
        looks = {"error": ("✗ ", palette.error), "warning": ("! ", palette.warning)}
        mark, style = looks.get(self.level, ("· ", palette.muted))
        return indent(wrap_plain(self.text[:4000], width - 2, palette, style), mark, style=style)


class WelcomeBlock(Block):
    TIPS = (
        ("focus_terminal", "your shell; what you run there is watched"),
        ("focus_editor", "the editor, with your own breakpoints and probes"),
        ("toggle_investigate", "let the agent step in when something breaks"),
        ("help", "all keys and commands"),
    )

    def __init__(self, key_of: KeyOf) -> None:
        self._key_of = key_of

    def draw(self, width: int, palette: Palette) -> list[Line]:
        pitch = "Describe a bug or a change. Each step that the agent takes appears here as a card."
        lines = [row(("Workbench", palette.accent + palette.bold)), *wrap_plain(pitch, width, palette), BLANK]
        tips = [(key, meaning) for name, meaning in self.TIPS if (key := self._key_of(name))]
        margin = max((len(key) for key, _ in tips), default=0) + 2
        for key, meaning in tips:
            rows = wrap_plain(meaning, width - margin, palette, palette.muted)
            lines += indent(rows, key.ljust(margin), style=palette.accent)
        return lines
