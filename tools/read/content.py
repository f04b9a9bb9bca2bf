"""Handing bytes to the reader for their kind. This runs in a worker."""

import contextlib
import io
import threading
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import IO

from workbench.core.errors import WorkbenchError, explain
from workbench.core.reading import selectors
from workbench.core.reading.page import Page
from workbench.core.reading.source import source_from
from workbench.core.workspace import textfile
from workbench.tools.read import folding, kinds, text

# For each kind: the module whose `read` takes a `Content`, and what to call the file when that fails.
_READERS = {
    "pdf": ("documents.pdf.reader", "PDF"),
    "database": ("database", "SQLite database"),
    "image": ("images", "image"),
    "zip": ("archives", "zip archive or document"),
    "tar": ("archives", "tar archive"),
    "compressed": ("archives", "compressed file"),
    "ole": ("documents.sheets", "Office document"),
}


@dataclass(frozen=True)
class Content:
    file: IO[bytes]
    name: str
    # What follows the name: `:3-5`, `?q=…` or nothing.
    suffix: str
    kind: str
    size: int
    # None inside an archive, or from the web.
    path: Path | None = None
    # How many archives it is inside.
    depth: int = 0


def read_file(path: Path, name: str, suffix: str) -> Page:
    with textfile.open_regular(path, name) as file:
        kind = kinds.kind_of(file.read(kinds.HEAD_BYTES))
        if kind is None:
            raise WorkbenchError(f"{name} changed while it was being read. Read it again.")
        file.seek(0)
        return _convert(Content(file, name, suffix, kind, path.stat().st_size, path))


def is_document(data: bytes) -> bool:
    return kinds.kind_of(data[: kinds.HEAD_BYTES]) is not None


def read_data(data: bytes, name: str, suffix: str, depth: int = 0, encoding: str | None = None) -> Page:
    """`encoding` is what a server said of the bytes, should they be text."""
    if kind := kinds.kind_of(data[: kinds.HEAD_BYTES]):
        return _convert(Content(io.BytesIO(data), name, suffix, kind, len(data), depth=depth))
    if encoding:
        with contextlib.suppress(LookupError, UnicodeError):
            data = data.decode(encoding).encode()
    if len(data) > textfile.MAX_TEXT_BYTES:
        return text.streamed(io.BytesIO(data), name, len(data), suffix, threading.Event())
    text.encoding_of(data[: kinds.HEAD_BYTES], name, len(data))
    selection = selectors.parse(suffix, name)
    source = source_from(data, name, raw=selection.raw)
    language = None if suffix else folding.language_for(source)
    return text.held(
        source, f"[{name}]", selection, folding.bodies(source.text, language) if language else ()
    )[0]


def _convert(content: Content) -> Page:
    module, noun = _READERS[content.kind]
    reader = import_module(f"workbench.tools.read.{module}")
    try:
        page: Page = reader.read(content)
    except (WorkbenchError, MemoryError):
        raise
    except BaseException as error:  # Parsers raise all sorts on bad input, and Rust ones panic.
        raise WorkbenchError(f"{content.name} is a damaged {noun} ({explain(error)[:200]}).") from error
    return page
