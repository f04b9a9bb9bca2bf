"""The current theme as Rich styles, for widgets that draw their own lines."""

from typing import Any

from rich.console import Console
from rich.style import Style
from rich.theme import Theme
from textual.app import App
from textual.color import Color

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class Palette:
    def __init__(self, app: App[Any]) -> None:
        theme = app.current_theme
        background = Color.parse(theme.background or "#000000")

        def tint(colour: str | None, strength: float) -> Style:
            return Style(bgcolor=background.blend(Color.parse(colour or theme.primary), strength).hex)

        self.dark, self.colourless = theme.dark, app.no_color
        self.bold = Style(bold=True)
        self.muted = Style(color=theme.variables.get("text-muted"))
        self.faint = Style(color=theme.variables.get("border-blurred"))
        self.accent = Style(color=theme.primary)
        self.success, self.warning = Style(color=theme.success), Style(color=theme.warning)
        self.error = Style(color=theme.error)
        self.added, self.removed = tint(theme.success, 0.14), tint(theme.error, 0.14)
        self.stopped = tint(theme.warning, 0.2)
        self.raised = Style(bgcolor=theme.surface)
        self.highlight = Style(reverse=True) if app.no_color else tint(theme.primary, 0.3)
        markdown = {f"h{level}": self.bold for level in range(1, 7)} | {
            "h1": self.accent + self.bold,
            "h2": self.accent + self.bold,
            "code": self.accent,
            "block_quote": self.muted,
            "list": Style(),
            "item.bullet": self.muted,
            "item.number": self.muted,
            "hr": self.faint,
            "link": Style(underline=True),
            "link_url": self.muted,
            "table.border": self.faint,
            "table.header": self.bold,
        }
        styles = Theme({f"markdown.{name}": style for name, style in markdown.items()})
        self.console = Console(theme=styles, markup=False, emoji=False, highlight=False, tab_size=4)

    def todo_look(self, status: str) -> tuple[str, Style | None]:
        """The mark before an item of the to-do list, and the style of its text."""
        looks = {"doing": ("◐ ", self.bold), "done": ("● ", self.muted + Style(strike=True))}
        return looks.get(status, ("○ ", None))


_palettes: dict[tuple[str, bool], Palette] = {}


def palette_of(app: App[Any]) -> Palette:
    key = (app.theme, app.no_color)
    if key not in _palettes:
        _palettes[key] = Palette(app)
    return _palettes[key]
