"""Reading a file that the user wrote. A fault in its syntax is named with its file and line."""

import json
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from workbench.core.errors import UsageError, WorkbenchError
from workbench.core.plaintext import encodable
from workbench.core.workspace import textfile

# What text brings along from a web page or a word processor, and an editor does not show.
_LOOK_ALIKE = re.compile("[\u00a0\u2000-\u200b\u202f\u3000\ufeff\u2018\u2019\u201c\u201d]")


def read_config_text(path: Path) -> str:
    """The text of a settings or instructions file, with LF line ends. Empty if the file is absent."""
    if not path.is_file():
        return ""
    try:
        return encodable(textfile.with_lf(textfile.load(path).text))
    except WorkbenchError as error:
        raise UsageError(str(error)) from None


def parse_json(text: str, path: Path) -> Any:
    """An empty file is an empty object."""
    try:
        return json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        hint = _look_alike_on(text, error.lineno)
        raise WorkbenchError(f"{path}, line {error.lineno}: {error.msg}.{hint}") from None
    except (ValueError, RecursionError) as error:
        raise WorkbenchError(f"{path}: {error}.") from None


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        fault = str(error).replace("at end of document", f"at line {len(text.splitlines())}")
        line = re.search(r"at line (\d+)", fault)
        raise UsageError(f"{path}: {fault}.{_look_alike_on(text, int(line[1])) if line else ''}") from None


def _look_alike_on(text: str, number: int) -> str:
    found = _LOOK_ALIKE.search("".join(text.split("\n")[number - 1 : number]))
    return f" That line holds a {unicodedata.name(found[0]).lower()}. Type it again." if found else ""
