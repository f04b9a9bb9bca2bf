import base64
import datetime
import io
import random
import zipfile

import pytest
from PIL import Image

from tests.support.programs import REPOSITORY

SAMPLES = REPOSITORY.parent / "shared/samples"
RATES = REPOSITORY / "examples/shop-data/shipping-rates.pdf"
ROWS = [["item", "price"], ["mug", 12.5], ["a|b", 3]]


def word(path):
    import docx

    document = docx.Document()
    document.add_heading("Prices", 2)
    for style in ("List Bullet", "List Number", "List Number"):
        document.add_paragraph("point", style=style)
    for row, values in zip(document.add_table(3, 2).rows, ROWS, strict=True):
        for cell, value in zip(row.cells, values, strict=True):
            cell.text = str(value)
    document.save(path)


def slides(path):
    import pptx

    deck = pptx.Presentation()
    for title in ("One", "Two"):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, "point"
        slide.notes_slide.notes_text_frame.text = f"say {title}"
    deck.save(path)


def xlsx(path):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.append([datetime.date(2024, 2, 1), "=1+2"])
    sheet = book.create_sheet("Q1 prices")
    for row in ROWS:
        sheet.append(row)
    book.save(path)


def xls(path):
    import xlwt

    book = xlwt.Workbook()
    sheet = book.add_sheet("Q1 prices")
    for down, row in enumerate(ROWS):
        for across, value in enumerate(row):
            sheet.write(down, across, value)
    book.save(path)


def ods(path):
    from odf import opendocument, table, text

    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Q1 prices")
    for values in ROWS:
        sheet.addElement(row := table.TableRow())
        for value in values:
            row.addElement(cell := table.TableCell(valuetype="string"))
            cell.addElement(text.P(text=str(value)))
    book.spreadsheet.addElement(sheet)
    book.save(str(path))


def epub(path):
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("META-INF/container.xml", '<container><rootfile full-path="o/book.opf"/></container>')
        items = '<item id="a" href="a.html"/><item id="b" href="b%201.html"/>'
        book.writestr("o/book.opf", f'<package>{items}<itemref idref="b"/><itemref idref="a"/></package>')
        book.writestr("o/a.html", "<h1>Second</h1>")
        book.writestr("o/b 1.html", "<h1>First</h1><ul><li>café</li></ul>")


def pdf(path):
    path.write_bytes(RATES.read_bytes())


def png(path):
    Image.effect_mandelbrot((200, 100), (-2, -1, 1, 1), 50).save(path, "PNG")


@pytest.mark.parametrize(
    ("make", "selector", "wanted"),
    [
        (
            word,
            "",
            "## Prices\n\n- point\n1. point\n2. point\n\n| item | price |\n| --- | --- |\n| mug | 12.5 |",
        ),
        (slides, ":2", "<!-- slide 2 of 2 -->\n# Two\n\n- point\n\n### Notes\n\nsay Two"),
        (xlsx, "", "| 2024-02-01 | =1+2 |"),
        *((make, ":Q1 prices", "| 2 | mug | 12.5 |\n| 3 | a\\|b | 3 |") for make in (xlsx, xls, ods)),
        (epub, "", "# First\n\n- café\n\n# Second"),
        (
            pdf,
            ":1",
            "| Zone | Base | Per kg | Days |\n| --- | --- | --- | --- |\n| domestic | 4.50 | 0.80 | 2 |",
        ),
    ],
)
async def test_a_document_reads_as_markdown_whatever_its_name(read, project, make, selector, wanted):
    make(project / "misnamed.txt")
    assert wanted in await read(f"misnamed.txt{selector}")


async def test_a_missing_sheet_or_page_says_what_there_is(refusal, project):
    xlsx(project / "a.xlsx")
    assert "It has: Sheet, Q1 prices" in await refusal("a.xlsx:Other")
    assert "only 1 page" in await refusal(f"{RATES}:3-5")


async def test_bytes_before_a_pdfs_header_do_not_hide_it(read, project):
    (project / "a.pdf").write_bytes(b"Content-Type: application/pdf\r\n\r\n" + RATES.read_bytes())
    assert "| domestic | 4.50 |" in await read("a.pdf")


async def test_a_sheet_with_a_cell_far_out_is_not_called_damaged(refusal, project):
    import openpyxl

    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(project / "a.xlsx")
    assert "spans too many cells" in await refusal("a.xlsx")


async def test_a_broken_notebook_is_shown_as_text_and_says_so(read, project):
    (project / "a.ipynb").write_text('{"cells": [')
    assert "not a valid notebook" in await read("a.ipynb")


async def test_a_locked_pdf_and_a_scan_are_named_as_such(tool, refusal, project):
    from pypdf import PdfWriter

    locked = PdfWriter(clone_from=RATES)
    locked.encrypt("secret", algorithm="AES-128")
    locked.write(project / "locked.pdf")
    Image.new("RGB", (50, 50), "grey").save(project / "scan.pdf")
    assert "locked with a password" in await refusal("locked.pdf")
    scan = await tool("read", path="scan.pdf")
    assert "probably a scan" in scan.text and len(scan.images) == 1


@pytest.mark.parametrize(("kind", "size", "sent"), [("PNG", 40, 40), ("BMP", 40, 40), ("JPEG", 4000, 1568)])
async def test_an_image_goes_to_the_model_in_a_form_it_takes(tool, project, kind, size, sent):
    Image.new("RGB", (size, size), "red").save(project / "picture", kind)
    (view,) = (await tool("read", path="picture")).images
    image = Image.open(io.BytesIO(base64.b64decode(view.data)))
    assert (view.media_type, image.format, image.size) == ("image/png", "PNG", (sent, sent))


@pytest.mark.parametrize("make", [word, slides, xlsx, xls, ods, epub, pdf, png])
async def test_a_damaged_document_is_refused_by_name(tool, refusal, project, make):
    make(path := project / "broken.x")
    data, rng = path.read_bytes(), random.Random(4)
    path.write_bytes(data[: len(data) // 3])
    assert "damaged" in await refusal("broken.x")
    for _ in range(8):
        at = rng.randrange(len(data))
        path.write_bytes(data[:at] + rng.randbytes(20) + data[at + 20 :])
        result = await tool("read", path="broken.x")
        assert not result.is_error or "broken.x" in result.text


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the public samples are absent")
async def test_the_public_samples(tool):
    for name, wanted in {
        "SPARSE-2024-INV-1234_borderless_table.pdf": "| SKU-9201 |  | 780 | 778 |  | OK |",
        "google-doc-document.pdf": "| 83,190,556^2 |",
        "grayscale-image.pdf": "probably a scan",
        "libreoffice-writer-password.pdf": "locked with a password",
        "multicolumn.pdf": "two columns filled\nwith Lorem Ipsum text.",
        "pdflatex-4-pages.pdf:3-4": "<!-- page 3 of 4 -->",
        "test.docx": "\n# Abstract\n",
        "test.epub": "- A bullet point",
        "test.pptx": "| ColA | ColB |",
        "test.xlsx": "| 2 | 89 | 82 | 100 | 12 |",
        "test_mskanji.csv": "4:髙橋淳,35,名古屋",
        "test_notebook.ipynb": "9:print(42)\n  out> 42",
    }.items():
        assert wanted in (await tool("read", path=str(SAMPLES / name))).text, name
