"""Spreadsheets as Markdown tables. Rows are numbered as the spreadsheet numbers them."""

import datetime
import shutil
import tempfile
from collections.abc import Sequence

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from workbench.core.errors import WorkbenchError
from workbench.core.outputs import clip
from workbench.core.plaintext import count
from workbench.core.reading import selectors
from workbench.core.reading.page import PAGE_CHARACTERS, Page, markdown_table, table_row
from workbench.core.views import MarkdownView
from workbench.tools.read.content import Content
from workbench.tools.read.documents.special_cells import not_shown, special_cells

_LOCKED = "is locked with a password. Ask the user for an unlocked copy."
# Other things that share the container of `.xls`, by the name of a stream inside.
_NOT_SHEETS = {
    "EncryptedPackage": _LOCKED,
    "WordDocument": "is in Word's old .doc format. Convert it: soffice --headless --convert-to docx FILE",
    "PowerPoint Document": "is in the old .ppt format. Convert it: soffice --headless --convert-to pptx FILE",
}
_SMALLEST_SHARE = 1500


def read(content: Content) -> Page:
    name, workbook = content.name, _open(content)
    sheets = workbook.sheet_names
    wanted = "" if content.suffix == ":raw" else content.suffix[1:]
    known = {sheet.lower(): sheet for sheet in sheets}
    if found := selectors.split(wanted, lambda start: start.lower() in known):
        chosen, suffix = [known[found[0].lower()]], found[1]
    elif not wanted or (len(sheets) == 1 and selectors.is_selector(content.suffix)):
        chosen, suffix = sheets, content.suffix
    else:
        raise WorkbenchError(f"{name} has no sheet {wanted[:80]!r}. It has: {', '.join(sheets)[:2000]}.")
    parts: list[str] = []
    room = PAGE_CHARACTERS
    for index, sheet in enumerate(chosen):
        if room < _SMALLEST_SHARE:
            parts.append(f"[Cut to fit. Read {name}:SHEET for: {clip(', '.join(chosen[index:]), 1000)}]")
            break
        share = max(room // (len(chosen) - index), _SMALLEST_SHARE)
        rows, notes = _rows(workbook, sheet, content)
        title = f"{sheet} [{'; '.join(notes)}]" if notes else sheet
        parts.append(_table(f"{name}:{sheet}", title, rows, suffix, share))
        room -= len(parts[-1]) + 2
    text = clip("\n\n".join(parts))
    return Page(text, count(len(chosen), "sheet"), (MarkdownView(text),))


def _open(content: Content) -> CalamineWorkbook:
    try:
        return CalamineWorkbook.from_filelike(content.file)
    except Exception:
        if _is_locked(content):
            raise WorkbenchError(f"{content.name} {_LOCKED}") from None
        content.file.seek(0)
        data = content.file.read() if content.kind == "ole" else b""
        for stream, meaning in _NOT_SHEETS.items():
            if stream.encode("utf-16-le") in data:
                raise WorkbenchError(f"{content.name} {meaning}") from None
        raise


def _is_locked(content: Content) -> bool:
    """calamine tells only when a file's name gives it the format."""
    with tempfile.NamedTemporaryFile(suffix=".xls" if content.kind == "ole" else ".ods") as copy:
        content.file.seek(0)
        shutil.copyfileobj(content.file, copy)
        copy.flush()
        try:
            CalamineWorkbook.from_path(copy.name)
        except Exception as error:
            return isinstance(error, PasswordError)
    return False


def _rows(
    workbook: CalamineWorkbook, name: str, content: Content
) -> tuple[dict[int, Sequence[object]], list[str]]:
    """The rows that hold anything, by number, and what else to know of the sheet."""
    facts = next(each for each in workbook.sheets_metadata if each.name == name)
    is_grid = facts.typ == SheetTypeEnum.WorkSheet
    notes = [] if is_grid else ["a chart or macro sheet, which is not shown"]
    if facts.visible != SheetVisibleEnum.Visible:
        notes.append("hidden in the workbook")
    if not is_grid:
        return {}, notes
    try:
        cells = workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
    except CalamineError as error:
        if "Cell limit" not in str(error):
            raise
        raise WorkbenchError(
            f"The sheet {name} of {content.name} spans too many cells ({error}). Is a stray one far out?"
        ) from None
    rows = {number: list[object](row) for number, row in enumerate(cells, 1) if row.count("") < len(row)}
    index = workbook.sheet_names.index(name)
    try:
        special = special_cells(content, name, index)
        notes += (f"its {each} are not shown" for each in not_shown(content, name, index))
    except MemoryError:
        raise
    except Exception:
        special = {}
        notes.append("an error such as #DIV/0! may show as a blank here")
    for (number, column), text in special.items():
        row = rows.setdefault(number, [])
        row += [""] * (column + 1 - len(row))
        row[column] = text
    return dict(sorted(rows.items())), notes


def _table(name: str, sheet: str, rows: dict[int, Sequence[object]], suffix: str, room: int) -> str:
    if not rows:
        return f"## {sheet}\n\n(empty)"
    top, total = min(rows), max(rows)
    spans = selectors.parse(suffix, name, "row").within(total, name, "row")
    wanted = [at for first, last in spans for at in range(first, last + 1) if at in rows and at != top]
    table = [[f"row {top}", *map(_cell, rows[top])]]
    room -= 2 * len(table_row(table[0])) + 100
    rest = ""
    for number in wanted:
        row = [str(number), *map(_cell, rows[number])]
        room -= len(table_row(row)) + 1
        if room < 0 and len(table) > 1:
            left = [(max(first, number), last) for first, last in spans if last >= number]
            rest = f"\n\n[Cut to fit. For the rest, read {name}:{selectors.spell(left[:40])}]"
            break
        table.append(row)
    return f"## {sheet} ({count(total, 'row')})\n\n{markdown_table(table)}{rest}"


def _cell(value: object) -> str:
    if isinstance(value, float):
        # A spreadsheet itself shows 15 digits, so 0.1 + 0.2 is 0.3 there.
        return str(int(value)) if value.is_integer() and abs(value) < 1e18 else f"{value:.15g}"
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return str(value).upper() if isinstance(value, bool) else str(value)
