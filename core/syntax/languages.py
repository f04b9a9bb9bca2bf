"""Which language a file or a name means. The library panics on one that it does not know."""

import tomllib
from functools import cache
from pathlib import Path

import msgspec

from workbench.core.errors import WorkbenchError


class Language(msgspec.Struct, frozen=True):
    """languages.toml explains the fields."""

    name: str
    extensions: str
    aliases: str = ""
    placeholder: str = "µ"
    contexts: tuple[str, ...] = ("%",)
    lenient: bool = False


@cache
def known() -> tuple[Language, ...]:
    entries = tomllib.loads(Path(__file__).with_name("languages.toml").read_text(encoding="utf-8"))
    return tuple(msgspec.convert(entry | {"name": name}, Language) for name, entry in entries.items())


def named(name: str) -> Language:
    wanted = name.strip().lower().removeprefix(".")
    for language in known():
        if wanted in (language.name, *language.extensions.split(), *language.aliases.split()):
            return language
    raise WorkbenchError(f"Unknown language {name!r}. Give one of: {names()}.")


def names() -> str:
    return ", ".join(language.name for language in known())


def by_extension(wanted: Language | None = None) -> dict[str, Language]:
    """Asking for TypeScript takes in .tsx files, with their own grammar, and asking for C++ takes in .h."""
    every = {ending: language for language in known() for ending in language.extensions.split()}
    if wanted is None:
        return every
    also = {"typescript": {"tsx": every["tsx"]}, "cpp": {"h": wanted}}
    return dict.fromkeys(wanted.extensions.split(), wanted) | also.get(wanted.name, {})
