"""PDF pages as Markdown, in reading order."""

import contextlib
import math
import re
import unicodedata
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from typing import Any

from pypdf import PageObject, PdfReader

from workbench.core.errors import WorkbenchError
from workbench.core.images import fitted
from workbench.core.reading.page import Page
from workbench.tools.read.content import Content
from workbench.tools.read.documents import pdf_tables
from workbench.tools.read.documents.paging import paged

_NO_TEXT = "(no text on this page)"
_HEADING_SCALE = 1.15
_TITLE_SCALE = 1.6
_SUPERSCRIPT_SCALE = 0.8
_HEADING_CHARACTERS = 120
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_BULLET = re.compile(r"^[ \t]*[•●○◦▪■‣\uf0b7\uf0a7][ \t\u200b]*(?=\S)", re.MULTILINE)


def read(content: Content) -> Page:
    reader, name = PdfReader(content.file), content.name
    # Many PDFs are encrypted only to forbid printing, and open with the empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise WorkbenchError(f"{name} is locked with a password. Ask the user for an unlocked copy.")
    texts: dict[int, str] = {}

    def render(number: int) -> str:
        texts[number] = _text_of(reader.pages[number - 1], raw=":raw" in content.suffix)
        return texts[number] or _NO_TEXT

    page = paged(name, content.suffix, "page", len(reader.pages), render)
    return page if any(texts.values()) or not texts else _scan(reader, name, list(texts))


def _scan(reader: PdfReader, name: str, numbers: list[int]) -> Page:

    where = "" if len(numbers) == len(reader.pages) else " on those pages"
    page = Page(f"{name} has no text{where}: it is probably a scan, and there is no OCR here.", "no text")
    with contextlib.suppress(Exception):
        pictures = [each.image for each in reader.pages[numbers[0] - 1].images if each.image]
        view = fitted(max(pictures, key=lambda picture: picture.width * picture.height))
        text = f"{page.text} The picture on page {numbers[0]} follows."
        if len(reader.pages) > 1:
            text += f" For another of its {len(reader.pages):,} pages, read {name}:NUMBER."
        return replace(page, text=text, images=(view,))
    return page


def _text_of(page: PageObject, *, raw: bool) -> str:
    pieces: list[tuple[str, float]] = []

    def note(text: str, outer: Any, inner: Any, _font: Any, size: float) -> None:
        scale = math.hypot(inner[2], inner[3]) * math.hypot(outer[2], outer[3])
        pieces.append((text, round(size * scale, 1)))

    # The plain mode keeps columns of prose in order and misses nothing; only the layout shows tables.
    text = page.extract_text(visitor_text=note)
    if raw or not text.strip():
        return text.strip()
    with contextlib.suppress(Exception):
        text = pdf_tables.restored(text, page.extract_text(extraction_mode="layout"))
    headings = _headings(pieces)
    text = "\n".join(headings.get(line.strip(), line.rstrip()) for line in text.split("\n"))
    text = _superscripts_marked(text, pieces)
    return re.sub(r"\n{3,}", "\n\n", _BULLET.sub("- ", text)).translate(_LIGATURES).strip()


def _superscripts_marked(text: str, pieces: list[tuple[str, float]]) -> str:
    """Put `^` before a raised digit, which would otherwise read as part of the number before it."""
    plain = "".join(piece for piece, _ in pieces)
    raised, at = set[int](), 0
    for (before, size), (piece, small) in pairwise(each for each in pieces if each[0]):
        at += len(before)
        if before[-1].isdigit() and piece.rstrip().isdigit() and small < size * _SUPERSCRIPT_SCALE:
            raised.add(at)
    if not raised:
        return text
    # Tables are laid out anew, so each number is found by its digits, and by its rank among its twins.
    spellings: dict[str, list[str]] = {}
    for number in _NUMBER.finditer(plain):
        spelled = "".join(f"^{plain[at]}" if at in raised else plain[at] for at in range(*number.span()))
        spellings.setdefault(number[0], []).append(spelled)
    return _NUMBER.sub(lambda number: (spellings.get(number[0]) or [number[0]]).pop(0), text)


def _headings(pieces: list[tuple[str, float]]) -> dict[str, str]:
    """The Markdown for each short line that is set larger than the page's body."""
    sizes: Counter[float] = Counter()
    lines = [("", math.inf)]
    for text, size in pieces:
        sizes[size] += len(text.strip())
        for index, part in enumerate(text.split("\n")):
            line, smallest = ("", math.inf) if index else lines.pop()
            lines.append((line + part, min(smallest, size) if part.strip() else smallest))
    body = max(sizes, key=sizes.__getitem__, default=0)
    ordinary = {line.strip() for line, size in lines if not body or size < body * _HEADING_SCALE}
    return {
        title: f"\n{'#' if size >= body * _TITLE_SCALE else '##'} {title}\n"
        for line, size in lines
        if (title := line.strip()) and title not in ordinary and len(title) <= _HEADING_CHARACTERS
    }
