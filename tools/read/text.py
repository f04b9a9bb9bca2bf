"""Reading text: with a tag when it can be edited, else as a stream."""

import threading
from collections.abc import Sequence
from typing import IO

from workbench.core.plaintext import count
from workbench.core.probes.marks import PROBE_MARK, folded_support
from workbench.core.reading import lines, selectors
from workbench.core.reading.page import Page
from workbench.core.reading.selectors import Selection, Span
from workbench.core.reading.source import Source, is_notebook
from workbench.core.workspace.encodings import sniff
from workbench.core.workspace.textfile import NotText, show_size
from workbench.tools.read import kinds

_RANGES_NAMED = 12


def encoding_of(head: bytes, name: str, size: int) -> tuple[str, bytes]:
    # A character that the end of the sample splits would look like a stray byte.
    found = sniff(
        head if size <= len(head) else head.rpartition(b"\n")[0] or head.rstrip(bytes(range(128, 256)))
    )
    if found is None:
        raise NotText(
            f"{name} is a binary file ({show_size(size)}), not text. {kinds.wrong_extension(name)}".strip()
        )
    return found


def streamed(file: IO[bytes], name: str, size: int, suffix: str, stop: threading.Event, *notes: str) -> Page:
    file.seek(0)
    encoding, bom = encoding_of(file.read(kinds.HEAD_BYTES), name, size)
    stream = lines.StreamedLines(file, encoding, bom, stop)
    return lines.listing(f"[{name}]", lines.select(name, stream, selectors.parse(suffix, name)), *notes)


def held(
    source: Source, heading: str, selection: Selection, folds: Sequence[Span] = ()
) -> tuple[Page, set[int]]:
    """The page, and the numbers of the lines that it shows whole."""
    name = source.name
    if folds:
        edges = [0, *(edge for fold in folds for edge in fold), len(source.lines) + 1]
        selection = Selection(tuple((a + 1, b - 1) for a, b in zip(edges[::2], edges[1::2], strict=True)))
    shown = (
        source.lines
        if selection.raw or PROBE_MARK not in source.text
        else list(map(folded_support, source.lines))
    )
    excerpt = lines.select(name, lines.HeldLines(shown), selection, asides=source.asides)
    notes = [f"[{warning}]"] if (warning := kinds.wrong_extension(name)) else []
    if is_notebook(name) and not (source.cells or selection.raw):
        notes.append("[This is not a valid notebook, so it is shown as plain text.]")
    if folds:
        if excerpt.rest:
            # The outline goes on, and only explicit ranges can ask for it.
            notes.append(f"[For every line from there on, read {name}:{excerpt.rest[0][0]}-]")
        hidden = count(sum(last - first + 1 for first, last in folds), "line")
        notes.append(
            f"[Folded: {hidden} of bodies are hidden, each marked `… FIRST-LAST`. Read those you need, "
            f"as in {name}:{selectors.spell(folds[:_RANGES_NAMED])}, or all with {name}:raw]"
        )
    return lines.listing(heading, excerpt, *notes), excerpt.whole
