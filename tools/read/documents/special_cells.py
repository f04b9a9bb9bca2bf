"""What calamine passes over in a sheet: errors, formulas never computed, pictures and comments."""

import io
import re
import struct
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from workbench.tools.read.content import Content
from workbench.tools.read.documents.package import Package

# By row, counted from 1, and column, counted from 0.
Cells = dict[tuple[int, int], str]

_ERRORS = {0: "#NULL!", 7: "#DIV/0!", 15: "#VALUE!", 23: "#REF!", 29: "#NAME?", 36: "#NUM!", 42: "#N/A"}
_WORTH_PARSING = re.compile(
    rb"""\st=["']e["']|(?:f>|<(?:\w+:)?f\b[^>]*/>)\s*(?:<(?:\w+:)?v ?/>|<v></v>)?\s*</(?:\w+:)?c>"""
)
_ROW_RECORD, _ERROR_RECORDS, _SHEET_RECORD = 0, (3, 11), 156
_MOST_REPEATS = 10_000
# By the kind of an Excel sheet's relation, or the tag in an OpenDocument one.
_BESIDE_CELLS = {"pictures or charts": ("drawing", "frame"), "comments": ("comments", "annotation")}


def special_cells(content: Content, sheet: str, index: int) -> Cells:
    if content.kind != "zip":
        return _of_xls(content, sheet)
    package = Package(content.file)
    if package.main.endswith(".xml"):
        return _of_xlsx(package, sheet)
    return _of_xlsb(package, sheet) if package.main else _of_ods(package, index)


def not_shown(content: Content, sheet: str, index: int) -> list[str]:
    """What the sheet has beside its cells. An .xls does not tell."""
    if content.kind != "zip":
        return []
    package, kinds = Package(content.file), set[str]()
    if package.main:
        for kind, target in package.relations(_part_of(package, sheet)).values():
            # Google Sheets gives every sheet a drawing, most often an empty one.
            if kind != "drawing" or len(package.optional(target)):
                kinds.add(kind)
    elif re.search(rb"<draw:frame|<office:annotation", package.read("content.xml")):
        kinds = {each.tag for each in _ods_table(package, index).iter()}
    return [words for words, signs in _BESIDE_CELLS.items() if not kinds.isdisjoint(signs)]


def _part_of(package: Package, sheet: str) -> str:
    relations = package.relations(package.main)
    if package.main.endswith(".xml"):
        entry = next(each for each in package.xml(package.main).iter("sheet") if each.get("name") == sheet)
        return relations[entry.get("rid", "")].target
    for kind, data in _records(package.read(package.main)):
        if kind == _SHEET_RECORD:
            end = 12 + 2 * struct.unpack_from("<I", data, 8)[0]
            if data[end + 4 :].decode("utf-16-le", "replace") == sheet:
                return relations[data[12:end].decode("utf-16-le")].target
    raise KeyError(sheet)


def _ods_table(package: Package, index: int) -> Element:
    return package.xml("content.xml").findall("body/spreadsheet/table")[index]


def _of_xlsx(package: Package, sheet: str) -> Cells:
    part = _part_of(package, sheet)
    if not _WORTH_PARSING.search(package.read(part)):
        return {}
    cells, number = {}, 0
    for row in package.xml(part).iter("row"):
        number, column = int(row.get("r") or number + 1), -1
        for cell in row.iter("c"):
            column += 1
            if place := re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", "").upper()):
                column = (
                    sum((ord(letter) - 64) * 26**power for power, letter in enumerate(place[1][::-1])) - 1
                )
                number = int(place[2])
            stored, formula = cell.findtext("v"), cell.findtext("f")
            if cell.get("t") == "e" and stored:
                # A picture in a cell is stored as an error with more data.
                cells[number, column] = "[picture or linked data]" if cell.get("vm") else stored
            elif formula is not None and not stored and cell.get("t") not in ("str", "inlineStr"):
                cells[number, column] = f"={formula}" if formula else "[a copied formula, never computed]"
    return cells


def _of_xls(content: Content, name: str) -> Cells:
    import xlrd

    content.file.seek(0)
    book = xlrd.open_workbook(
        file_contents=content.file.read(),
        on_demand=True,
        formatting_info=True,
        logfile=io.StringIO(),
        ignore_workbook_corruption=True,
    )
    sheet, cells = book.sheet_by_name(name), {}
    formats = {key for key, each in book.format_map.items() if (each.format_str or "").lower() == "general"}
    general = {at for at, style in enumerate(book.xf_list) if style.format_key in formats}
    for row in range(sheet.nrows):
        for column, cell in enumerate(sheet.row(row)):
            if cell.ctype == xlrd.XL_CELL_ERROR:
                cells[row + 1, column] = _ERRORS.get(int(cell.value), "#ERROR")
            elif cell.ctype == xlrd.XL_CELL_NUMBER and cell.xf_index in general:
                # calamine takes some plain numbers for dates.
                cells[row + 1, column] = f"{cell.value:.15g}"
    return cells


def _of_xlsb(package: Package, sheet: str) -> Cells:
    cells, number = {}, 0
    for kind, data in _records(package.read(_part_of(package, sheet))):
        if kind == _ROW_RECORD:
            number = struct.unpack_from("<I", data)[0] + 1
        elif kind in _ERROR_RECORDS:
            cells[number, struct.unpack_from("<I", data)[0]] = _ERRORS.get(data[8], "#ERROR")
    return cells


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Each record of an .xlsb part starts with its kind and its length, seven bits to a byte."""
    file = io.BytesIO(data)

    def number() -> int:
        byte = file.read(1)[0]
        return byte if byte < 128 else byte - 128 + (number() << 7)

    while file.tell() < len(data):
        yield number(), file.read(number())


def _of_ods(package: Package, index: int) -> Cells:
    if not re.search(rb'value-type="error"|<text:p>(?:#|Err:)', package.read("content.xml")):
        return {}
    cells, number = {}, 1
    for row in _ods_table(package, index).iter("table-row"):
        rows, column = int(row.get("number-rows-repeated", 1)), 0
        for cell in row:
            columns, shown = int(cell.get("number-columns-repeated", 1)), cell.findtext("p", "")
            if cell.get("formula") and shown.startswith(("#", "Err:")):
                for repeat in range(min(rows * columns, _MOST_REPEATS)):
                    cells[number + repeat // columns, column + repeat % columns] = shown
            column += columns
        number += rows
    return cells
