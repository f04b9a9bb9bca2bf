"""Opening a PDF, and writing out each page."""

import contextlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import BinaryIO, cast

from pdfminer.pdfinterp import PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.utils import apply_matrix_pt
from pypdf import PageObject, PdfReader

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count
from workbench.core.reading.images import fitted
from workbench.core.reading.page import Page
from workbench.tools.read.content import Content
from workbench.tools.read.documents.paging import paged
from workbench.tools.read.documents.pdf import tables
from workbench.tools.read.documents.pdf.columns import regions
from workbench.tools.read.documents.pdf.drawing import UNREADABLE, Drawing, Piece, turned
from workbench.tools.read.documents.pdf.phrases import Row, phrases

_NO_TEXT = "(no text on this page)"
_UNPLACED = (
    "[The positions on this page cannot be read. Its text is in drawing order, and cells may run together.]"
)
_HEADING_SCALE = 1.15
_TITLE_SCALE = 1.6
_HEADING_CHARACTERS = 120
_PARAGRAPH_GAP = 1.9
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_BULLETS = "•●○◦▪■‣\uf0b7\uf0a7"
_LIST_MARK = re.compile(rf"[{_BULLETS}–-]\u200b?|\(?(?:\d{{1,2}}|[a-zA-Z]|[ivx]+)[.)]|\.\d")


def read(content: Content) -> Page:
    reader, name = PdfReader(content.file), content.name
    # Many PDFs are encrypted only to forbid printing, and open with the empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise WorkbenchError(f"{name} is locked with a password. Ask the user for an unlocked copy.")
    pages, resources = _Pages(content), PDFResourceManager()
    texts: dict[int, str] = {}

    def render(number: int) -> str:
        page = reader.pages[number - 1]
        try:
            text = _text_of(Drawing(pages.find(page), resources), page, raw=":raw" in content.suffix)
        except MemoryError:
            raise
        except Exception:
            # pypdf opens damaged files that pdfminer gives up on.
            text = (plain := page.extract_text().strip()) and f"{_UNPLACED}\n{plain}"
        texts[number] = text
        return text or _NO_TEXT

    page = paged(name, content.suffix, "page", len(reader.pages), render)
    return page if any(texts.values()) or not texts else _scan(reader, name, list(texts))


class _Pages:
    """pdfminer's pages, by the number of their object, as it and pypdf may count a damaged file's unalike."""

    def __init__(self, content: Content) -> None:
        self._unread = PDFPage.get_pages(cast(BinaryIO, content.file))
        self._read: dict[object, PDFPage] = {}

    def find(self, page: PageObject) -> PDFPage:
        wanted = page.indirect_reference and page.indirect_reference.idnum
        while wanted not in self._read:
            found = next(self._unread)
            self._read[found.pageid] = found
        return self._read[wanted]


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


def _text_of(drawing: Drawing, page: PageObject, *, raw: bool) -> str:
    parts: list[str] = []
    by_angle = sorted(drawing.characters.items(), key=lambda each: -len(each[1])) or [(0, [])]
    for degrees, characters in by_angle:
        lines = list(drawing.lines(degrees))
        pieces = phrases(characters, lines)
        if degrees == by_angle[0][0]:
            pieces += _filled_in(page, drawing, degrees)
        elif pieces:
            parts.append("\n[Printed at another angle:]")
        sizes: Counter[float] = Counter()
        for piece in pieces:
            sizes[round(piece.size, 1)] += len(piece.text)
        if pieces:
            for rows in regions(pieces, lines):
                if raw:
                    parts += ("  ".join(piece.text for piece in row) for row in rows)
                else:
                    parts += [*_markdown(rows, sizes.most_common(1)[0][0]), ""]
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(parts)).translate(_LIGATURES).strip()
    if UNREADABLE in text:
        text += f"\n\n[Each {UNREADABLE} is a character that its font does not name.]"
    if text and drawing.pictures:
        text += f"\n\n[Not shown: {count(drawing.pictures, 'picture')}, which may hold text or figures.]"
    return text


def _filled_in(page: PageObject, drawing: Drawing, degrees: int) -> Iterator[Piece]:
    """What was typed into a form or onto the page, which is no part of what the page draws."""
    for reference in page.annotations or ():
        with contextlib.suppress(AttributeError, KeyError, TypeError, ValueError):
            note = reference.get_object()
            if "/AS" in note and note["/Subtype"] == "/Widget":
                text = "☐" if note["/AS"] == "/Off" else "☒"
            else:
                text = note["/Contents"] if note["/Subtype"] == "/FreeText" else note.get_inherited("/V")
            box = [float(each) for each in note["/Rect"]]
            corners = (
                turned(apply_matrix_pt(drawing.page_matrix, (x, y)), degrees) for x, y in (box[:2], box[2:])
            )
            (left, right), (top, bottom) = map(sorted, zip(*corners, strict=True))
            if isinstance(text, str) and text.strip():
                yield Piece(" ".join(text.split()), left + 2, right - 2, min(bottom - 3, top + 14), 9)


def _markdown(rows: Sequence[Row], body_size: float) -> Iterator[str]:
    above = float("inf")
    for block in tables.blocks(list(map(_with_list_mark_joined, rows))):
        row = block[0]
        text, size = "  ".join(piece.text for piece in row), min(piece.size for piece in row)
        if len(block) > 1:
            yield f"\n{tables.rendered(block)}\n"
        elif size >= body_size * _HEADING_SCALE and len(text) <= _HEADING_CHARACTERS:
            yield f"\n{'#' if size >= body_size * _TITLE_SCALE else '##'} {text}\n"
        else:
            gap = "\n" if row[0].baseline - above > _PARAGRAPH_GAP * size else ""
            yield gap + re.sub(rf"^[{_BULLETS}][ \u200b]*(?=\S)", "- ", text)
        above = block[-1][0].baseline


def _with_list_mark_joined(row: Row) -> Row:
    """A list is no table of two columns."""
    if len(row) == 2 and _LIST_MARK.fullmatch(row[0].text) and row[1].text[0].isalpha():
        return [replace(row[1], text=f"{row[0].text} {row[1].text}", left=row[0].left)]
    return row
