"""The languages that probes can be inserted in, and their shims. languages.toml explains the fields."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from workbench.core.errors import UsageError
from workbench.core.syntax import languages

HERE = Path(__file__).parent


class ProbeLanguage(NamedTuple):
    name: str
    shim: str
    blocks: str
    output: str
    grammar: str
    aliases: str = ""
    comment: str = "//"
    statement: str = ""
    labels: str = ""
    bodies: str = ""
    like: str = ""

    def shim_source(self) -> str:
        return (HERE / "shims" / self.shim).read_text(encoding="utf-8")


@cache
def known() -> dict[str, ProbeLanguage]:
    table = tomllib.loads((HERE / "languages.toml").read_text(encoding="utf-8"))
    return {
        name: ProbeLanguage(name, **{"grammar": name} | table.get(entry.get("like"), {}) | entry)
        for name, entry in table.items()
    }


def named(name: str) -> ProbeLanguage:
    for language in known().values():
        syntax = languages.named(language.grammar)
        names = f"{language.name} {language.aliases} {syntax.name} {syntax.aliases} {syntax.extensions}"
        if name.strip().lower() in names.split():
            return language
    raise UsageError(f"Unknown language {name[:40]!r}. The known ones are: {', '.join(known())}.")


def of_file(path: Path, text: str) -> ProbeLanguage | None:
    """By its extension, or else by its `#!` line."""
    syntax = languages.of_path(path)
    grammar = syntax.name if syntax else ""
    if grammar == "tsx":
        return known()["ts"]._replace(grammar=grammar)
    if grammar == "cpp":
        # What C prints with can be stripped from C++, but its shim does not compile there.
        return known()["c"]._replace(grammar=grammar, statement="")
    for language in known().values():
        if language.grammar == grammar:
            return language
    runner = re.match(r"#!.*[/ ](?:(python)[\d.]*|(node)|(?:ba|da)?(sh))\b", text[:200])
    return named(runner[runner.lastindex or 0]) if runner else None
