"""Splitting `a.zip:src/x.py:1-20` into a file and what to read of it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count

END = 10**15
MAX_SELECTOR_SPLITS = 64

Span = tuple[int, int]

_RANGE = r"(?:-\d{1,14}|\d{1,14}(?:-\d{0,14}|\+\d{1,14})?)"
_LINES = rf"(?:{_RANGE}(?:, ?{_RANGE})*|\d{{1,14}}@\d{{1,14}})"
_SUFFIX = re.compile(rf"(?::raw)?(?::({_LINES}))?(?::raw)?", re.ASCII)


@dataclass(frozen=True)
class Selection:
    """Lines, pages or rows. Spans are inclusive; `(-20, END)` is the last twenty."""

    spans: tuple[Span, ...] = ()
    raw: bool = False
    # How many characters of one long line to pass over.
    column: int = 0

    def within(self, total: int, name: str, unit: str = "line") -> list[Span]:
        """In order, merged and cut to `total`."""
        spans = [(max(1, total + a + 1) if a < 0 else a, min(b, total)) for a, b in self.spans or [(1, END)]]
        kept = merge(span for span in spans if span[0] <= span[1])
        if self.spans and total and not kept:
            raise past_the_end(name, total, unit)
        return kept


def past_the_end(name: str, total: int, unit: str = "line") -> WorkbenchError:
    return WorkbenchError(f"{name} has only {count(total, unit)}.")


def merge(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for first, last in sorted(spans):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
        else:
            merged.append((first, last))
    return merged


def spell(spans: Iterable[Span]) -> str:
    return ",".join(f"{a}" if a == b else f"{a}-" if b == END else f"{a}-{b}" for a, b in spans)


def is_selector(suffix: str) -> bool:
    return bool(_SUFFIX.fullmatch(suffix))


def parse(suffix: str, name: str, unit: str = "line") -> Selection:
    """`suffix` is all that follows the file's name, colon included."""
    match = _SUFFIX.fullmatch(suffix)
    if not match:
        raise WorkbenchError(
            f"{suffix[:80]!r} is not a selector for {name}. "
            f"Choose {unit}s with :5-8, :5+3, :-2 or :1-9,40-60, or use :raw."
        )
    ranges, _, column = (match[1] or "").partition("@")
    spans = tuple(_span(part.strip()) for part in ranges.split(",") if part)
    return Selection(spans, ":raw" in suffix, int(column or 0))


def _span(text: str) -> Span:
    if text.startswith("-"):
        span = (int(text), END)
    elif "+" in text:
        first, _, length = text.partition("+")
        span = (int(first), int(first) + int(length) - 1)
    else:
        first, dash, last = text.partition("-")
        span = (int(first), int(last) if last else END if dash else int(first))
    if span[0] == 0 or span[1] < span[0]:
        raise WorkbenchError(f"{text} is not a range: numbers count from 1, and the smaller comes first.")
    return span


def split(text: str, exists: Callable[[str], bool]) -> tuple[str, str] | None:
    """Split `text` into the longest prefix that names a file, and the selector after it."""
    cuts = [match.start() for match in re.finditer("[:?]", text)][:MAX_SELECTOR_SPLITS]
    for cut in (len(text), *reversed(cuts)):
        if cut and exists(text[:cut]):
            return text[:cut], text[cut:]
    return None
