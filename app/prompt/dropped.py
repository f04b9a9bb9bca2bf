"""A terminal types or pastes the path of a file that is dropped on it. An image's becomes a mention."""

import os
import re
from urllib.parse import unquote

_IMAGE = r"\.(?:png|jpe?g|gif|webp|bmp|tiff?)"
_START = r"(?:file://(?:localhost)?|~)?/"
# In quotes, or with a backslash before each space, as terminals write them.
_PATH = re.compile(
    rf"""(?<!\S)(?:(['"])({_START}[^\n"']{{1,1000}}{_IMAGE})\1"""
    rf"|({_START}(?:\\.|[^ \t\n\\]){{1,1000}}{_IMAGE}))"
    r"(?![^\s,;:?!)])",
    re.IGNORECASE,
)


def _mention(path: str) -> str | None:
    if path.startswith("file://"):
        path = unquote(path.removeprefix("file://").removeprefix("localhost"))
    if '"' in path or not os.path.isfile(os.path.expanduser(path)):
        return None
    return f'@"{path}"' if re.search(r"\s", path) else f"@{path}"


def with_mentions(line: str) -> str:
    """Text of several lines is left alone: a pasted log may name any file."""
    if "\n" in line:
        return line
    return _PATH.sub(lambda found: _mention(found[2] or re.sub(r"\\(.)", r"\1", found[3])) or found[0], line)


def pasted(text: str) -> str:
    """What to put in the prompt for a paste. It changes only if it is nothing but paths of images."""
    line = text.strip()
    if re.fullmatch(rf"[^\n\0]{{1,1000}}{_IMAGE}", line, re.IGNORECASE) and (whole := _mention(line)):
        return f"{whole} "
    line = " ".join(line.splitlines())
    if len(line) < 10_000 and line and not _PATH.sub("", line).strip() and with_mentions(line) != line:
        return f"{with_mentions(line)} "
    return text
