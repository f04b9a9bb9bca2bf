"""Markdown files with YAML front matter."""

import contextlib
import json
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from workbench.core.config.reading import read_config_text
from workbench.core.errors import WorkbenchError
from workbench.core.workspace.closed_paths import require_open

LARGEST_FILE = 200_000

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)", re.DOTALL)
_FIELD = re.compile(r"(?ms)^([\w-]+):(.*?)(?=^[\w-]+:(?:\s|\Z)|\Z)")


@dataclass(frozen=True)
class Document:
    path: Path
    fields: dict[str, Any]
    body: str

    def text(self, name: str) -> str:
        value = self.fields.get(name, "")
        return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    def is_set(self, name: str, *, default: bool = False) -> bool:
        return self.text(name).lower() in ("true", "yes", "on", "1") if name in self.fields else default

    def items(self, name: str) -> list[str]:
        """A YAML list, or a line whose items are parted by commas outside brackets."""
        value = self.fields.get(name, "")
        found = value if isinstance(value, list) else re.split(r",(?![^({]*[)}])", str(value))
        return [str(item).strip() for item in found if str(item).strip()]


def read_document(path: Path) -> Document:
    if (status := path.stat()).st_size > LARGEST_FILE:
        raise WorkbenchError(f"{path} is over 200 kB.")
    require_open(path, str(path))
    return _parsed(path, status.st_mtime_ns, status.st_size)


# The menu of commands asks for every file at each key.
@lru_cache(maxsize=1000)
def _parsed(path: Path, _modified: int, _size: int) -> Document:
    text = read_config_text(path)
    if front := _FRONT_MATTER.match(text):
        return Document(path, _fields(front[1] or ""), text[front.end() :].strip())
    return Document(path, {}, text.strip())


def _fields(front_matter: str) -> dict[str, Any]:
    """Each field is parsed alone, since real files have unquoted colons and stars that are not YAML."""
    import yaml

    fields = {}
    for field in _FIELD.finditer(front_matter):
        name, value = field[1], field[2].strip()
        # Aliases could make a small file expand without bound.
        if not re.search(r"[\s\[,]&\w+\s", field[0]):
            with contextlib.suppress(yaml.YAMLError, RecursionError, KeyError, TypeError):
                value = yaml.load(field[0], yaml.BaseLoader)[name]
        fields[name] = value
    return fields
