"""The name that a file really has, where a request spells it a little differently."""

import os
import unicodedata
from pathlib import Path

_ZERO_WIDTH = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))


def visible(name: str) -> str:
    """The same for two names that look the same, whatever their accents' form or kind of space."""
    composed = unicodedata.normalize("NFC", name.translate(_ZERO_WIDTH))
    return "".join(" " if unicodedata.category(each) == "Zs" else each for each in composed)


def stored_name(folder: str | Path, name: str) -> str:
    """The one entry of a folder that `name` stands for. With none or several, `name` itself."""
    exists = os.path.lexists(os.path.join(folder, name))
    # Only a file system that ignores case or form, as macOS's does, finds a file under another spelling.
    other = name.swapcase()
    if name == ".." or (
        exists and name.isascii() and not (other != name and os.path.lexists(f"{folder}/{other}"))
    ):
        return name
    try:
        entries = os.listdir(folder)
    except (OSError, ValueError):
        return name
    if name in entries:
        return name
    wanted = visible(name)
    if exists:
        alike = [each for each in entries if visible(each).casefold() == wanted.casefold()]
    else:
        alike = [each for each in entries if (each if each.isascii() else visible(each)) == wanted]
    return alike[0] if len(alike) == 1 else name


def as_stored(path: Path) -> Path:
    """An absolute path with each part as its folder lists it. No link is resolved."""
    found = path.anchor
    for name in path.parts[1:]:
        found = os.path.join(found, stored_name(found, name))
    return Path(found)


def is_taken(path: Path) -> bool:
    """Whether something has exactly this path, down to the spelling of its folders."""
    return os.path.lexists(path) and as_stored(path) == path


def folded(path: Path) -> str:
    """Paths for which this is equal are one file on macOS."""
    return visible(str(path)).casefold()


def respell_folders(path: Path) -> None:
    """Give each folder above `path` the spelling that it has there."""
    for folder in reversed(path.parents[:-1]):
        if (stored := stored_name(folder.parent, folder.name)) != folder.name:
            os.rename(folder.with_name(stored), folder)
