"""The languages that probes can be inserted in, and their shims. languages.toml explains the fields."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from workbench.core.errors import UsageError

HERE = Path(__file__).parent


class Language(NamedTuple):
    name: str
    extensions: str
    shim: str
    blocks: str
    output: str
    grammar: str = ""
    aliases: str = ""
    comment: str = "//"
    statement: str = ""
    labels: str = ""
    bodies: str = ""
    like: str = ""

    def shim_source(self) -> str:
        return (HERE / "shims" / self.shim).read_text(encoding="utf-8")


@cache
def known() -> dict[str, Language]:
    table = tomllib.loads((HERE / "languages.toml").read_text(encoding="utf-8"))
    return {name: Language(name, **table.get(entry.get("like"), {}) | entry) for name, entry in table.items()}


def named(name: str) -> Language:
    for language in known().values():
        if name.strip().lower() in (language.name, *language.aliases.split(), *language.extensions.split()):
            return language
    raise UsageError(f"Unknown language {name[:40]!r}. The known ones are: {', '.join(known())}.")


def of_file(path: Path, text: str) -> Language | None:
    """By its extension, or else by its `#!` line."""
    for language in known().values():
        if path.suffix[1:].lower() in language.extensions.split():
            return language._replace(grammar="tsx") if path.suffix == ".tsx" else language
    if path.suffix.lower() in (".cpp", ".cc", ".cxx", ".hpp", ".hh"):
        # What C prints with can be stripped from C++, but its shim does not compile there.
        return known()["c"]._replace(grammar="cpp", statement="")
    runner = re.match(r"#!.*[/ ](?:(python)[\d.]*|(node)|(?:ba|da)?(sh))\b", text[:200])
    return named(runner[runner.lastindex or 0]) if runner else None
