"""What a reader gives back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from workbench.core.outputs import RESULT_LIMIT
from workbench.core.views import ImageView, View

# Leaves room in a result for its heading, and for saying how to get the rest.
PAGE_CHARACTERS = RESULT_LIMIT - 2000


@dataclass(frozen=True)
class Page:
    """Like a tool's `Result`, but quick to import in a worker."""

    text: str
    summary: str = ""
    views: tuple[View, ...] = ()
    images: tuple[ImageView, ...] = ()


def table_row(cells: Iterable[str]) -> str:
    flat = ("<br>".join(cell.strip().replace("|", "\\|").splitlines()) for cell in cells)
    return f"| {' | '.join(flat)} |"


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """A Markdown table whose header is the first row."""
    width = max(map(len, rows), default=0)
    if not width:
        return ""
    lines = [table_row([*row, *[""] * (width - len(row))]) for row in rows]
    return "\n".join([lines[0], table_row(["---"] * width), *lines[1:]])
