"""The rows of the recording view: calls in the tree, and source lines with their values."""

from functools import lru_cache

from rich.style import Style
from rich.text import Text

from workbench.core.plaintext import printable
from workbench.core.recording import trees, wording
from workbench.core.recording.calls import File
from workbench.core.recording.playback import Playback, Remark, TreeRow
from workbench.widgets.rows.code import CODE_BATCH
from workbench.widgets.rows.highlighting import HIGHLIGHTED_CHARACTERS, highlight
from workbench.widgets.rows.palette import Palette

# What is left of a long source line, at least, when its value needs the room.
LEAST_SOURCE = 0.55


def tree_row(playback: Playback, row: TreeRow, left: int, width: int, palette: Palette) -> Text:
    """`left` is the depth that stands at the left edge."""
    call, indent = row.calls[0], "  " * max(row.depth - left, 0)
    if row.folded:
        return Text(f"  {indent}… {trees.names(row.calls)}", palette.muted)
    rank = next((number for number, each in enumerate(playback.suspects, 1) if each.call is call), 0)
    name = call.place.file.shown if call.place.is_module else call.place.name
    text = Text.assemble((f"{rank or ' '} ", palette.warning + palette.bold), indent)
    text.append(printable(name), palette.bold if call is playback.call else None)
    room = width - len(text)
    ending = wording.outcome(call, max(room * 2 // 3 - (28 if call.raised else 2), 10))
    if not call.place.is_module:
        values = [value for name, value in call.arguments if not wording.is_receiver((name, value))]
        inside = ", ".join(wording.shared_out(values, room - len(ending) - 3))
        text.append(f"({wording.short(inside, max(room - len(ending) - 3, 6))})", palette.muted)
    return text.append(f" {ending}", palette.error if call.raised else palette.accent)


@lru_cache(maxsize=16)
def _coloured(file: File, batch: int | None) -> list[Text]:
    lines = file.lines if batch is None else file.lines[batch * CODE_BATCH : (batch + 1) * CODE_BATCH]
    return highlight("\n".join(line.expandtabs(4) for line in lines), path=file.shown)


def _code(file: File, number: int) -> Text:
    if len(file.source.text) <= HIGHLIGHTED_CHARACTERS:
        lines, index = _coloured(file, None), number - 1
    else:
        lines, index = _coloured(file, (number - 1) // CODE_BATCH), (number - 1) % CODE_BATCH
    return lines[index].copy() if index < len(lines) else Text()


def source_row(playback: Playback, number: int, remark: Remark | None, width: int, palette: Palette) -> Text:
    place = playback.call.place
    mark = "▶" if number == playback.line else "•" if remark else " "
    gutter = f"{number:>{len(str(len(place.file.lines)))}} "
    text = Text.assemble((gutter, palette.muted), (f"{mark} ", palette.accent))
    code = _code(place.file, number)
    if not (place.is_module or place.site.line <= number <= place.site.end):
        code = Text(code.plain, palette.muted)
    text.append(code)
    if remark and (remark.text or remark.times > 1):
        value = printable(remark.text) + (f" (pass {remark.times:,})" if remark.times > 1 else "")
        text.truncate(max(width - len(value) - 4, int(width * LEAST_SOURCE)), overflow="ellipsis")
        colour = palette.error if remark.is_bad else palette.accent
        text.append(f"  ⇒ {value.strip()}", colour + Style(italic=True))
    return text
