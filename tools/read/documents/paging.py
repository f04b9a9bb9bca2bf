"""Documents that come in numbered parts: pages or slides."""

from collections.abc import Callable

from workbench.core.outputs import clip
from workbench.core.plaintext import count, encodable
from workbench.core.reading import selectors
from workbench.core.reading.page import PAGE_CHARACTERS, Page
from workbench.core.views import MarkdownView


def paged(name: str, suffix: str, unit: str, total: int, render: Callable[[int], str]) -> Page:
    """Renders only the parts that fit in one result. `render` gets a number counted from 1."""
    spans = selectors.parse(suffix, name, unit).within(total, name, unit)
    wanted = [number for first, last in spans for number in range(first, last + 1)]
    parts: list[str] = []
    room = PAGE_CHARACTERS
    for number in wanted:
        part = f"<!-- {unit} {number} of {total} -->\n{render(number)}"
        if parts and len(part) > room:
            break
        parts.append(clip(encodable(part), PAGE_CHARACTERS))
        room -= len(part) + 2
    shown = len(parts)
    if rest := selectors.merge((number, number) for number in wanted[shown:]):
        parts.append(f"[Cut to fit. For the rest, read {name}:{selectors.spell(rest[:40])}]")
    text = "\n\n".join(parts) or f"{name} has no {unit}s."
    summary = count(total, unit) if shown == total else f"{shown:,} of {count(total, unit)}"
    return Page(text, summary, (MarkdownView(text),))
