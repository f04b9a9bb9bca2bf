"""A file as the model reads and edits it: its own text, or a notebook's cells."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from workbench.core.reading import unsaved
from workbench.core.workspace import textfile
from workbench.core.workspace.roots import Roots
from workbench.core.workspace.textfile import TextFile

MAX_NOTEBOOK_BYTES = 64_000_000


@dataclass(frozen=True)
class Source:
    # The bytes on disk.
    data: bytes
    # What the model sees, and the way from a changed text of it back to bytes.
    view: TextFile
    encode: Callable[[str], bytes]
    cells: bool = False
    asides: Mapping[int, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.view.name

    @property
    def text(self) -> str:
        return self.view.text

    @property
    def lines(self) -> list[str]:
        return self.view.lines


def is_notebook(name: str) -> bool:
    return name.lower().endswith(".ipynb")


def source_from(data: bytes, name: str, *, raw: bool = False) -> Source:
    file = textfile.decode(data, name)
    if not raw and (is_notebook(name) or (file.text.startswith("{") and '"nbformat"' in file.text[-200:])):
        from workbench.core.reading.notebook import Notebook

        if notebook := Notebook.parse(file):
            text, asides = notebook.as_text()
            return Source(data, TextFile(name, b"", text), notebook.from_text, True, asides)
    # Split now, while off the event loop.
    _ = file.lines
    return Source(data, file, file.encode)


def source_of(path: Path, name: str, *, raw: bool = False) -> Source:
    limit = MAX_NOTEBOOK_BYTES if is_notebook(name) else textfile.MAX_TEXT_BYTES
    saved, held = textfile.read_bytes(path, name, limit), unsaved.content(path)
    return source_from(saved if held is None else held, name, raw=raw)


def is_link(roots: Roots, given: str) -> bool:
    return os.path.islink(roots.absolute(given))


def display_name(roots: Roots, given: str) -> str:
    """The path to show. A symbolic link is shown under its own name, not its target's."""
    if is_link(roots, given):
        return roots.show(roots.resolve(Path(given).parent) / Path(given).name)
    return roots.show(roots.resolve(given))
