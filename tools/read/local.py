"""Reading a path on disk, whatever is there."""

import asyncio
import contextlib
import os
import threading
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.processes.workers import Workers
from workbench.core.reading import selectors
from workbench.core.reading.page import Page
from workbench.core.reading.seen import Seen
from workbench.core.reading.selectors import Span
from workbench.core.reading.source import Source, is_notebook, source_of
from workbench.core.reading.target import FileTarget
from workbench.core.tool import Call
from workbench.core.workspace import textfile
from workbench.core.workspace.encodings import sniff
from workbench.tools.read import content, folders, folding, kinds, text


async def read(target: FileTarget, call: Call) -> Page:
    path, name, suffix = target.path, target.name, target.suffix
    if os.path.isdir(path):
        return await asyncio.to_thread(folders.read, path, name, suffix)
    if not os.path.lexists(path):
        from workbench.core.sandbox.service import Sandbox

        if call.bench.service(Sandbox).has_in_tmp(path):
            raise WorkbenchError(f"{name} is in the sandbox's own /tmp, which only commands see. Use run.")
    head, size = await asyncio.to_thread(_peek, path, name)
    if kinds.kind_of(head) and not (suffix.startswith(":raw") and _is_text(head)):
        return await call.bench.service(Workers).call(name, content.read_file, path, name, suffix)
    text.encoding_of(head, name, size)
    if size > textfile.MAX_TEXT_BYTES and not _shows_as_cells(name, head, suffix):
        return await stream(path, name, suffix, f"[{textfile.show_size(size)}: too large to edit, so no tag]")
    selection = selectors.parse(suffix, name)
    source = await asyncio.to_thread(source_of, path, name, raw=selection.raw)
    folds = [] if suffix else await _folds(source, call)
    version = await asyncio.to_thread(call.remembered(Seen).version, path, source)
    page, whole = await asyncio.to_thread(text.held, source, version.heading(name), selection, folds)
    version.seen |= whole
    return page


async def stream(path: Path, name: str, suffix: str, *notes: str) -> Page:
    stop = threading.Event()

    def work() -> Page:
        with textfile.open_regular(path, name) as file:
            return text.streamed(file, name, os.fstat(file.fileno()).st_size, suffix, stop, *notes)

    try:
        return await asyncio.to_thread(work)
    finally:
        stop.set()


def _peek(path: Path, name: str) -> tuple[bytes, int]:
    with textfile.open_regular(path, name) as file:
        return file.read(kinds.HEAD_BYTES), os.fstat(file.fileno()).st_size


def _is_text(head: bytes) -> bool:
    return sniff(head) is not None


def _shows_as_cells(name: str, head: bytes, suffix: str) -> bool:
    return is_notebook(name) and b'"cells"' in head and ":raw" not in suffix


async def _folds(source: Source, call: Call) -> list[Span]:
    if language := folding.language_for(source):
        # A file that cannot be parsed can still be read.
        with contextlib.suppress(WorkbenchError):
            return await call.bench.service(Workers).call(source.name, folding.bodies, source.text, language)
    return []
