"""The names that people give keys, as the names that the web's standard gives them."""

import re

_ALIASES = {
    "Control": ("ctrl",),
    "ControlOrMeta": ("mod",),
    "Meta": ("cmd", "command", "super", "win"),
    "Alt": ("option",),
    "Enter": ("return",),
    "Escape": ("esc",),
    "Delete": ("del",),
    "Backspace": (),
    "Space": ("spacebar",),
    "PageUp": ("pgup",),
    "PageDown": ("pgdn",),
    **{f"Arrow{way}": (way.lower(),) for way in ("Up", "Down", "Left", "Right")},
}
_NAMES = {alias: name for name, aliases in _ALIASES.items() for alias in (name.lower(), *aliases)}


def chord(text: str) -> list[str]:
    """`ctrl+page_down` gives `Control` and `PageDown`."""
    return [_name(word.strip() or word) for word in re.split(r"(?<=.)\+(?=.)", text)]


def _name(word: str) -> str:
    if len(word) == 1:
        return word
    usual = word.capitalize() if word.islower() or word.isupper() else word
    return _NAMES.get(re.sub(r"[\s_-]", "", word.lower()), usual)
