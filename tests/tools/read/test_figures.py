"""A document never gives a wrong figure silently."""

import zipfile

import pytest
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject


def put(x, y, words, size=10, spacing=0):
    return f"BT /F {size} Tf {spacing} Tc {x} {y} Td ({words}) Tj ET\n"


def save_pdf(path, drawing):
    def names(**entries):
        return DictionaryObject(
            {NameObject(f"/{key}"): NameObject(f"/{each}") for key, each in entries.items()}
        )

    writer, stream = PdfWriter(), ContentStream(None, None)
    page = writer.add_blank_page(612, 792)
    fonts = DictionaryObject({NameObject("/F"): names(Type="Font", Subtype="Type1", BaseFont="Courier")})
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    stream.set_data(drawing.encode())
    page.replace_contents(stream)
    writer.write(path)


def column(x, *lines):
    return "".join(put(x, 700 - 12 * at, line) for at, line in enumerate(lines))


LEFT = ("the first column starts here", "and then it goes on", "until it has to end")
RIGHT = ("the second one follows it", "with some more to say", "before it also has ended")


@pytest.mark.parametrize(
    ("drawing", "wanted"),
    [
        (
            column(72, "North", "South") + put(160, 700, "41", spacing=40) + put(160, 688, "90", spacing=40),
            "| North | 4 | 1 |",
        ),
        (put(72, 700, "0") + put(83, 700, "2,248") + put(118, 700, "1,135"), "0  2,248  1,135"),
        (put(72, 700, "Total 1100") + put(72.3, 700, "Total 1100"), "\nTotal 1100"),
        (
            "".join(
                put(72 + 6 * at + shift, 700, each) for at, each in enumerate("1100") for shift in (0, 0.3)
            ),
            "\n1100",
        ),
        (put(72, 700, "bills 145 and more") + put(102, 700, "26406"), "26406"),
        (put(72, 600, "last") + put(72, 700, "first"), "first\n\nlast"),
        (column(320, *RIGHT) + column(72, *LEFT), "until it has to end\n\nthe second one"),
        (put(72, 700, "10") + put(84, 704, "3", size=7), "10^3"),
    ],
    ids=["spacing", "close cells", "bold", "bold by letter", "overlap", "order", "columns", "power"],
)
async def test_a_pdf_reads_as_it_looks(read, project, drawing, wanted):
    save_pdf(project / "a.pdf", drawing)
    text = await read("a.pdf")
    assert wanted in text and text.count("1100") <= 1


def save_word(path, paragraph):
    with zipfile.ZipFile(path, "w") as package:
        package.writestr("word/document.xml", f"<document><body><p>{paragraph}</p></body></document>")


def run(text, look=""):
    return f"<r><rPr>{look}</rPr><t>{text}</t></r>"


def fraction(above, below):
    return f"<f><num>{run(above)}</num><den>{run(below)}</den></f>"


@pytest.mark.parametrize(
    ("paragraph", "wanted"),
    [
        (f"<oMath>{fraction('a+b', '2')}</oMath>", "$(a+b)/2$"),
        (f"<oMath>{run('2')}{fraction('1', '2')}</oMath>", "$2(1/2)$"),
        (f"<oMath><sSup><e>{run('10')}</e><sup>{run('-6')}</sup></sSup></oMath>", "$10^(-6)$"),
        (f"<oMath><rad><deg>{run('3')}</deg><e>{run('27')}</e></rad></oMath>", "$27^(1/3)$"),
        (run("10") + run("2", '<vertAlign val="superscript"/>'), "10^2"),
        (run("50", "<strike/>") + run("40"), "~~50~~40"),
        ('<r><object><OLEObject ProgID="Equation.3"/></object></r>', "[not shown: an embedded Equation.3]"),
    ],
)
async def test_word_keeps_what_changes_a_number(read, project, paragraph, wanted):
    save_word(project / "a.docx", paragraph)
    assert await read("a.docx") == wanted


async def test_an_error_cell_is_shown_in_every_format(read, project):
    import openpyxl
    import xlwt
    from odf import opendocument, table, text

    book = openpyxl.Workbook()
    book.active.append([4, "#DIV/0!", 5])
    book.save(project / "a.xlsx")
    row = (book := xlwt.Workbook()).add_sheet("s").row(0)
    row.write(0, 4)
    row.set_cell_error(1, "#DIV/0!")
    row.write(2, 5)
    book.save(project / "a.xls")
    book, sheet, row = opendocument.OpenDocumentSpreadsheet(), table.Table(name="s"), table.TableRow()
    row.addElement(table.TableCell(valuetype="float", value=4))
    row.addElement(cell := table.TableCell(valuetype="string", stringvalue="", formula="of:=1/0"))
    cell.addElement(text.P(text="#DIV/0!"))
    row.addElement(table.TableCell(valuetype="float", value=5))
    sheet.addElement(row)
    book.spreadsheet.addElement(sheet)
    book.save(str(project / "a.ods"))
    for name in ("a.xlsx", "a.xls", "a.ods"):
        assert "| row 1 | 4 | #DIV/0! | 5 |" in await read(name)


async def test_html_keeps_its_powers_and_its_columns(read, project):
    rows = '<tr><th>a</th><th>b</th></tr><tr><td rowspan="2">x</td><td>1</td></tr><tr><td>2</td></tr>'
    page = f"<p>10<sup>3</sup> <math><mfrac><mn>1</mn><mn>2</mn></mfrac></math></p><table>{rows}</table>"
    with zipfile.ZipFile(project / "a.epub", "w") as book:
        book.writestr("META-INF/container.xml", '<container><rootfile full-path="book.opf"/></container>')
        book.writestr("book.opf", '<package><item id="a" href="a.html"/><itemref idref="a"/></package>')
        book.writestr("a.html", page)
    text = await read("a.epub")
    assert "10^3 $1/2$" in text and "|  | 2 |" in text


@pytest.mark.parametrize(("usual", "written"), [("/", "\\"), ("worksheets", "Worksheets")])
async def test_a_workbook_opens_however_its_parts_are_spelled(read, project, usual, written):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.append([4, "#REF!"])
    book.save(project / "clean.xlsx")
    with zipfile.ZipFile(project / "clean.xlsx") as clean, zipfile.ZipFile(project / "a.xlsx", "w") as odd:
        for name in clean.namelist():
            odd.writestr(name.replace(usual, written), clean.read(name))
    assert "| row 1 | 4 | #REF! |" in await read("a.xlsx")


async def test_a_sheet_says_what_it_holds_beside_its_cells(read, project):
    import openpyxl
    from openpyxl.chart import BarChart
    from openpyxl.comments import Comment

    book = openpyxl.Workbook()
    book.active["A1"] = 4
    book.active["A1"].comment = Comment("In thousands", "me")
    book.create_sheet("Drawn").add_chart(BarChart())
    book.save(project / "a.xlsx")
    text = await read("a.xlsx")
    assert "## Sheet [its comments are not shown] (1 row)" in text
    assert "## Drawn [its pictures or charts are not shown]" in text
