"""Themes are files: ours in themes/, the user's and the project's beside their settings."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec
from rich.terminal_theme import TerminalTheme
from textual.app import App
from textual.color import Color
from textual.theme import Theme

from workbench import themes
from workbench.core.config.locations import config_dir
from workbench.core.config.reading import read_config_text
from workbench.core.errors import UsageError

Hex = Annotated[str, msgspec.Meta(pattern="^#[0-9a-fA-F]{6}$")]


class ThemeFile(msgspec.Struct, forbid_unknown_fields=True):
    dark: bool
    background: Hex
    surface: Hex
    foreground: Hex
    muted: Hex
    border: Hex
    accent: Hex
    success: Hex
    warning: Hex
    error: Hex
    ansi: Annotated[list[Hex], msgspec.Meta(min_length=16, max_length=16)]


def theme_files(project: Path) -> dict[str, Path]:
    folders = (Path(themes.__path__[0]), config_dir() / "themes", project / ".workbench" / "themes")
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.toml"))}


def load_theme(name: str, project: Path) -> ThemeFile:
    """What a file leaves out comes from the dark theme, or with `dark = false` from the light one."""
    files = theme_files(project)
    if name not in files:
        raise UsageError(f"There is no theme {name!r}. The themes are: {', '.join(files)}.")
    try:
        given = tomllib.loads(read_config_text(files[name]))
        if len(given) < len(ThemeFile.__struct_fields__):
            base = Path(themes.__path__[0], "dark.toml" if given.get("dark", True) else "light.toml")
            given = tomllib.loads(read_config_text(base)) | given
        return msgspec.convert(given, ThemeFile)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise UsageError(f"{files[name]}: {error}") from None


def apply_theme(app: App[Any], name: str, project: Path) -> None:
    found = load_theme(name, project)
    highlight = Color.parse(found.background).blend(Color.parse(found.accent), 0.3).hex
    variables = {
        "text": found.foreground,
        "text-muted": found.muted,
        "border": found.accent,
        "border-blurred": found.border,
        "scrollbar": found.border,
        "scrollbar-background": found.background,
        "input-selection-background": highlight,
        "input-cursor-background": found.foreground,
        "input-cursor-foreground": found.background,
        "input-cursor-text-style": "reverse" if app.no_color else "none",
        "block-cursor-background": highlight,
        "block-cursor-foreground": found.foreground,
        "block-cursor-blurred-background": highlight,
        "block-cursor-text-style": "reverse" if app.no_color else "bold",
        "block-cursor-blurred-text-style": "reverse" if app.no_color else "bold",
    }
    # Textual redraws only when the name changes, so an edited file needs a new one.
    key = f"{name}-{hash(msgspec.json.encode(found)):x}"
    colours = {field: getattr(found, field) for field in ("background", "surface", "foreground", "accent")}
    colours |= {field: getattr(found, field) for field in ("success", "warning", "error")}
    app.register_theme(Theme(key, found.accent, dark=found.dark, variables=variables, **colours))
    background, foreground, *ansi = (
        Color.parse(colour).rgb for colour in (found.background, found.foreground, *found.ansi)
    )
    app.ansi_theme_dark = app.ansi_theme_light = TerminalTheme(background, foreground, ansi[:8], ansi[8:])
    app.theme = key
