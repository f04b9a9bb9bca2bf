"""Each kind of view as rows. Rows are made as they are asked for, so a card pays only for what it shows."""

import base64
import io
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from rich.cells import cell_len, set_cell_size
from rich.color import Color
from rich.style import Style

from workbench.core import views
from workbench.core.plaintext import one_line
from workbench.widgets.rows.code import code_lines, plain_lines
from workbench.widgets.rows.diffs import diff_lines
from workbench.widgets.rows.lines import Line, elided, indent, row, wrap_plain
from workbench.widgets.rows.palette import Palette

IMAGE_ROWS = 18
SHADES = " ░▒▓█"


def view_lines(shown: Iterable[views.View], width: int, palette: Palette) -> Iterator[Line]:
    return chain.from_iterable(_lines(view, max(width, 12), palette) for view in shown)


def _lines(view: views.View, width: int, palette: Palette) -> Iterable[Line]:
    match view:
        case views.TextView(text) | views.TerminalView(_, text):
            return plain_lines(text, width, palette)
        case views.MarkdownView(text):
            from workbench.widgets.rows.markdown import markdown_lines

            return markdown_lines(text, width, palette)
        case views.CodeView():
            return code_lines(view, width, palette)
        case views.DiffView(files):
            return chain.from_iterable(diff_lines(file, width, palette) for file in files)
        case views.TableView():
            return _table(view, width, palette)
        case views.LocationsView(locations):
            return (_location(location, width, palette) for location in locations)
        case views.ImageView():
            return _image(view, width, palette)
        case views.TodoView(items):
            return chain.from_iterable(_todo(item, width, palette) for item in items)


def _table(view: views.TableView, width: int, palette: Palette) -> Iterator[Line]:
    """Narrows the widest columns to fit. The last column wraps, since it holds the explanations."""
    columns = len(view.columns)
    sample = [view.columns, *view.rows[:200]]
    widths = [max(cell_len(one_line(r[i])) if i < len(r) else 0 for r in sample) for i in range(columns)]
    while sum(widths) + 2 * (columns - 1) > width and max(widths) > 6:
        widths[widths.index(max(widths))] -= 1
    headed = any(view.columns)
    for number, cells in enumerate(chain([view.columns] if headed else [], view.rows) if columns else ()):
        *firsts, last = (*cells, *[""] * columns)[:columns]
        start = "".join(
            set_cell_size(elided(one_line(cell), size), size) + "  "
            for cell, size in zip(firsts, widths, strict=False)
        )
        style = palette.muted + palette.bold if headed and not number else None
        rest = wrap_plain(one_line(last, 600), max(width - cell_len(start), 6), palette, style)
        yield from indent(rest, start, " " * cell_len(start), style or (None if headed else palette.accent))


def _location(location: views.Location, width: int, palette: Palette) -> Line:
    whole_file = location.line <= (0 if location.text else 1)
    place = one_line(location.path if whole_file else f"{location.path}:{location.line}")
    text = one_line(location.text, max(2, width - cell_len(place) - 2))
    return row((place, palette.accent), (f"  {text}", None), target=location)


def _todo(item: views.TodoItem, width: int, palette: Palette) -> list[Line]:
    mark, style = palette.todo_look(item.status)
    return indent(wrap_plain(one_line(item.text, 400), width - 2, palette, style), mark, style=palette.accent)


def _image(view: views.ImageView, width: int, palette: Palette) -> list[Line]:
    """Two pixels a cell, which every terminal can show."""
    from PIL import Image

    try:
        picture = Image.open(io.BytesIO(base64.b64decode(view.data)))
        caption = f"{view.media_type}, {picture.width}×{picture.height}"
        picture.thumbnail((width, IMAGE_ROWS * 2))
        data = iter(picture.convert("RGB").tobytes())
    except (OSError, ValueError, Image.DecompressionBombError):
        return [row((f"{one_line(view.media_type)} that cannot be shown", palette.muted))]
    if palette.colourless:
        grey = picture.convert("L").resize((picture.width, max(1, picture.height // 2))).tobytes()
        shades = "".join(SHADES[level * len(SHADES) // 256] for level in grey)
        rows = (shades[start : start + picture.width] for start in range(0, len(shades), picture.width))
        return [row((text, None)) for text in (*rows, caption)]
    colours = (Color.from_rgb(*rgb) for rgb in zip(data, data, data, strict=True))
    lines = []
    for _ in range(picture.height // 2):
        upper, lower = list(islice(colours, picture.width)), list(islice(colours, picture.width))
        lines.append(row(*(("▀", Style.from_color(*pair)) for pair in zip(upper, lower, strict=True))))
    return [*lines, row((caption, palette.muted))]
