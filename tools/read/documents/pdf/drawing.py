"""What a page draws, and where. y grows downwards, in a frame that is turned with the text."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from pdfminer.pdfdevice import PDFTextDevice
from pdfminer.pdffont import PDFFont, PDFType3Font, PDFUnicodeNotDefined
from pdfminer.pdfinterp import PDFPageInterpreter, PDFResourceManager
from pdfminer.pdfpage import PDFPage
from pdfminer.utils import Matrix, Point, apply_matrix_pt

UNREADABLE = "\ufffd"
# A smaller picture is a logo or an icon.
PICTURE_SHARE = 0.05


@dataclass(slots=True)
class Piece:
    """A character, or a run of them on one line."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    # It begins a string that was given a place of its own, after a string of several characters.
    is_placed: bool = False


class Line(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


def turned(point: Point, degrees: int) -> Point:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return point[0] * cos + point[1] * sin, point[0] * sin - point[1] * cos


class Drawing(PDFTextDevice):
    def __init__(self, page: PDFPage, resources: PDFResourceManager) -> None:
        super().__init__(resources)
        # By the angle of their text, in the order of drawing.
        self.characters: dict[int, list[Piece]] = defaultdict(list)
        self.pictures = 0
        self._strokes: list[tuple[Point, Point]] = []
        self._spacing, self._is_placed, self._in_string = 0.0, False, 0
        left, bottom, right, top = page.mediabox
        self._area = abs((right - left) * (top - bottom))
        PDFPageInterpreter(resources, self).process_page(page)

    def begin_page(self, page: PDFPage, ctm: Matrix) -> None:
        self.page_matrix = ctm

    def render_string_horizontal(self, *arguments: Any, **_: Any) -> Point:
        """pdfminer leaves out the spacing after a string's last character, which can fuse two cells."""
        self._spacing = arguments[6]
        self._is_placed, self._in_string = arguments[2] == (0, 0) and self._in_string > 1, 0
        try:
            unspaced: list[Any] = [*arguments[:6], 0, *arguments[7:]]
            return super().render_string_horizontal(*unspaced)
        finally:
            self._spacing = 0

    def render_char(
        self,
        matrix: Matrix,
        font: PDFFont,
        fontsize: float,
        scaling: float,
        rise: float,
        cid: int,
        *_: Any,
        **__: Any,
    ) -> float:
        try:
            text = font.to_unichr(cid)
        except PDFUnicodeNotDefined:
            text = UNREADABLE
        advance = font.char_width(cid) * fontsize * scaling
        a, b, c, d = (each * math.copysign(1, fontsize) for each in matrix[:4])
        along, across = ((-c, -d), (a, b)) if font.is_vertical() else ((a, b), (c, d))
        degrees = round(math.degrees(math.atan2(along[1], along[0])) / 5) * 5 % 360
        x, y = turned(apply_matrix_pt(matrix, (0, rise)), degrees)
        width, size = abs(advance) * math.hypot(*along), abs(fontsize) * math.hypot(*across)
        if isinstance(font, PDFType3Font):
            # Such a font has units of its own.
            size = abs(size * font.get_height()) or 2 * width
        if text and math.isfinite(x + y + width + size):
            self.characters[degrees].append(Piece(text, x, x + width, y, max(size, 0.1), self._is_placed))
        self._is_placed, self._in_string = False, self._in_string + 1
        return advance + self._spacing

    def paint_path(
        self, graphicstate: Any, stroke: bool, fill: bool, evenodd: bool, path: Sequence[Any]
    ) -> None:
        assert self.ctm
        steps = [(step[0], apply_matrix_pt(self.ctm, step[-2:])) for step in path if len(step) > 2]
        for (_, start), (kind, end) in pairwise(steps):
            if kind == "l" and (stroke or _is_thin([point for _, point in steps])):
                self._strokes.append((start, end))

    def render_image(self, name: str, stream: Any) -> None:
        assert self.ctm
        a, b, c, d = self.ctm[:4]
        self.pictures += abs(a * d - b * c) > PICTURE_SHARE * self._area

    def lines(self, degrees: int) -> Iterator[Line]:
        """The straight lines that are upright or level for text at this angle."""
        for stroke in self._strokes:
            xs, ys = (sorted(each) for each in zip(*(turned(end, degrees) for end in stroke), strict=True))
            if min(xs[1] - xs[0], ys[1] - ys[0]) < 1 and max(xs[1] - xs[0], ys[1] - ys[0]) > 3:
                yield Line(xs[0], ys[0], xs[1], ys[1])


def _is_thin(points: Sequence[Point]) -> bool:
    """A line is often drawn as a filled rectangle."""
    return any(max(each) - min(each) < 2 for each in zip(*points, strict=True))
