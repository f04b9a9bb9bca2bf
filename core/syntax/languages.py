"""The table of languages: which one a file or a name means. languages.toml explains the fields."""

import tomllib
from functools import cache
from pathlib import Path, PurePath

import msgspec

from workbench.core.errors import WorkbenchError

_JSON_WITH_COMMENTS = (
    *("tsconfig*.json", "jsconfig*.json", ".vscode/*.json", ".zed/*.json", "*devcontainer.json"),
    *(".eslintrc.json", ".babelrc.json", "tslint.json", "typedoc.json", "turbo.json", "pyrightconfig.json"),
)


class Language(msgspec.Struct, frozen=True):
    name: str
    extensions: str
    dialects: str = ""
    aliases: str = ""
    has_grammar: bool = True
    lsp_id: str = ""
    lsp_ids: tuple[tuple[str, str], ...] = ()
    placeholder: str = "µ"
    contexts: tuple[str, ...] = ("%",)
    lenient: bool = False

    @property
    def parsed_extensions(self) -> list[str]:
        return [*self.extensions.split(), *self.dialects.split()]


@cache
def _table() -> dict[str, Language]:
    entries = tomllib.loads(Path(__file__).with_name("languages.toml").read_text(encoding="utf-8"))
    return {name: msgspec.convert(entry | {"name": name}, Language) for name, entry in entries.items()}


def of_path(path: PurePath) -> Language | None:
    """The language that a file is written in. It may have no grammar."""
    ending = path.suffix.lower().removeprefix(".")
    return next((language for language in _table().values() if ending in language.extensions.split()), None)


def suffixes(*names: str) -> tuple[str, ...]:
    """The extensions of these languages, with their dots."""
    return tuple(f".{ending}" for name in names for ending in _table()[name].extensions.split())


def lsp_id(path: PurePath) -> str:
    """What language servers call a file's language."""
    if any(map(path.match, _JSON_WITH_COMMENTS)):
        return "jsonc"
    ending = path.name.rpartition(".")[2].lower()
    for language in _table().values():
        if special := dict(language.lsp_ids).get(ending):
            return special
        if ending in language.extensions.split():
            return language.lsp_id or language.name
    return ending


@cache
def known() -> tuple[Language, ...]:
    """The languages that can be parsed. The parser panics on any other."""
    return tuple(language for language in _table().values() if language.has_grammar)


def named(name: str) -> Language:
    wanted = name.strip().lower().removeprefix(".")
    for language in known():
        if wanted in (language.name, *language.parsed_extensions, *language.aliases.split()):
            return language
    raise WorkbenchError(f"Unknown language {name!r}. Give one of: {names()}.")


def names() -> str:
    return ", ".join(language.name for language in known())


def by_extension(wanted: Language | None = None) -> dict[str, Language]:
    """Asking for TypeScript takes in .tsx files, with their own grammar, and asking for C++ takes in .h."""
    every = {ending: language for language in known() for ending in language.parsed_extensions}
    if wanted is None:
        return every
    also = {"typescript": {"tsx": every["tsx"]}, "cpp": {"h": wanted}}
    return dict.fromkeys(wanted.parsed_extensions, wanted) | also.get(wanted.name, {})
