"""A file's diff as rows: in full, or at a glance."""

import re
from collections.abc import Iterator

from rich.text import Text

from workbench.core.plaintext import one_line, printable
from workbench.core.views import FileDiff, Location
from workbench.widgets.rows.code import highlighted, wrap_code
from workbench.widgets.rows.lines import Line, indent, row, shade
from workbench.widgets.rows.palette import Palette


def diff_lines(
    file: FileDiff,
    width: int,
    palette: Palette,
    *,
    glance: bool = False,
    headed: bool = True,
    digits: int = 0,
) -> Iterator[Line]:
    """With `glance`, long lines are cut, and only one line of context shows around each change."""
    hunks = printable(file.hunks).rstrip("\n").split("\n") if file.hunks else []
    starts = [int(start) for start in re.findall(r"^@@ -\S+ \+(\d+)", file.hunks, re.M)]
    first_change = next((number for number, line in enumerate(hunks) if line[:1] in "+-"), 1)
    target: Location | None = Location(file.path, max(1, starts[0] + first_change - 1) if starts else 1)
    if headed or file.note:
        yield row(
            (one_line(file.path), palette.accent),
            (f" +{file.added}" if file.added else "", palette.success),
            (f" −{file.removed}" if file.removed else "", palette.error),
            (f"  {one_line(file.note)}" if file.note else "", palette.warning),
            target=target,
        )
        target = None
    digits = digits or len(str(max(starts, default=0) + min(len(hunks), 50)))
    code = highlighted(["" if line[:1] in "@\\" else line[1:] for line in hunks], "", file.path)
    old = new = 0
    last_shown: int | None = None
    for position, (line, text) in enumerate(zip(hunks, code, strict=True)):
        if header := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            old, new = int(header[1]), int(header[2])
            continue
        sign = line[:1] or " "
        gutter = f"{old if sign == '-' else new:>{digits}} {sign} "
        if sign in "- ":
            old += 1
        if sign in "+ ":
            new += 1
        if glance and not any(near[:1] in ("+", "-") for near in hunks[position - 1 : position + 2]):
            continue
        if last_shown not in (None, position - 1):
            yield row(("⋮".rjust(digits), palette.muted))
        last_shown = position
        if sign not in "+- ":
            yield row((line, palette.muted))
            continue
        room = width - len(gutter)
        tone = {"+": palette.success, "-": palette.error}.get(sign, palette.muted)
        rows = indent(wrap_code(_cut(text, room) if glance else text, room, palette), gutter, style=tone)
        if sign != " ":
            rows = shade(rows, width, palette.added if sign == "+" else palette.removed)
            rows[0], target = Line(rows[0].strip, target), None
        yield from rows


def _cut(text: Text, width: int) -> Text:
    text = text[: width + 1]
    text.expand_tabs(4)
    text.truncate(width, overflow="ellipsis")
    return text
