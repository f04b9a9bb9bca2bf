"""A row of keys and what they do, each of which can also be clicked."""

from collections.abc import Callable, Sequence

from textual.content import Content
from textual.style import Style

BETWEEN = " · "

# A key as it is shown, what it does, and the action that a click runs, if there is one.
Hint = tuple[str, str, str]
# The key of one of the app's actions as it is shown, or "" if it has none.
KeyOf = Callable[[str], str]


def hint_pages(hints: Sequence[Hint], width: int, turn: Hint) -> list[list[Hint]]:
    """Rows that each fit. If there are several, each ends with `turn`, which leads to the next."""
    if hint_row(hints).cell_length <= width:
        return [list(hints)]
    pages: list[list[Hint]] = [[]]
    for hint in hints:
        if pages[-1] and hint_row([*pages[-1], hint, turn]).cell_length > width:
            pages.append([])
        pages[-1].append(hint)
    return [[*page, turn] for page in pages]


def hint_row(hints: Sequence[Hint], width: int = 1000) -> Content:
    """Those that do not fit are left off the end. The actions are ours, and never outside text."""
    line = Content()
    for key, meaning, action in hints:
        part = Content.assemble((key, "bold $primary"), f" {meaning}" if key else meaning)
        if action:
            part = part.stylize(Style.from_meta({"hint": action}))
        longer = Content(BETWEEN).join([line, part]) if line else part
        if longer.cell_length > width:
            break
        line = longer
    return line
