"""What a `read` call's path names."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from workbench.core.errors import WorkbenchError
from workbench.core.reading import selectors
from workbench.core.reading.source import display_name
from workbench.core.workspace.roots import Roots


@dataclass(frozen=True)
class FileTarget:
    path: Path
    name: str
    suffix: str


@dataclass(frozen=True)
class WebTarget:
    url: str
    suffix: str


@dataclass(frozen=True)
class ResourceTarget:
    scheme: str
    id: str
    suffix: str


def locate(text: str, roots: Roots) -> FileTarget | WebTarget | ResourceTarget:
    if address := re.fullmatch(r"([a-zA-Z][a-zA-Z0-9+.-]*)://(.*)", text, re.DOTALL):
        scheme = address[1].lower()
        if scheme in ("http", "https"):
            # A colon is an ordinary part of a URL, so other selectors go where no server looks.
            url, marked, suffix = text.partition("#:")
            if not marked and text.endswith(":raw"):
                return WebTarget(text.removesuffix(":raw"), ":raw")
            return WebTarget(url, f":{suffix}" if marked else "")
        name, colon, suffix = address[2].partition(":")
        return ResourceTarget(scheme, name, colon + suffix)
    found = selectors.split(text, lambda start: os.path.lexists(roots.absolute(start)))
    given, suffix = found or (re.split("[:?]", text)[0] or text, "")
    return FileTarget(roots.resolve(given), display_name(roots, given), suffix)


def host_of(url: str) -> str:
    """The host that an approval covers, with the port if the URL gives one."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and not re.search(r"[\\\s]", parts.netloc):
            return parts.hostname + (f":{parts.port}" if parts.port else "")
    except ValueError:
        pass
    raise WorkbenchError(f"{url[:200]} is not a valid http or https address.")
