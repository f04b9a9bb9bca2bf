"""Makes shipping-rates.pdf and orders.db beside this file: `python make.py`."""

import sqlite3
from contextlib import closing
from pathlib import Path

from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

RATES = [
    ("Zone", "Base", "Per kg", "Days"),
    ("domestic", "4.50", "0.80", "2"),
    ("europe", "9.00", "1.75", "5"),
    ("world", "14.00", "3.20", "12"),
]
# id, zone, coupon, price of the goods, kilograms, charged. Orders with a coupon were charged too little.
ORDERS = [
    (1, "domestic", None, 50.0, 2.5, 56.5),
    (2, "domestic", "SAVE10", 50.0, 2.5, 47.0),
    (3, "europe", None, 25.0, 1.0, 35.75),
    (4, "world", "HALF", 100.0, 5.0, 55.0),
    (5, "europe", "SAVE10", 100.0, 4.0, 97.0),
    (6, "domestic", None, 12.5, 0.5, 17.4),
]


def make_rates(path: Path) -> None:
    texts = [
        (72, 760, 20, "Shipping rates"),
        (72, 730, 11, "Prices are in dollars. Coupons never apply to shipping."),
    ]
    for down, row in enumerate(RATES):
        texts += [(72 + 110 * across, 690 - 18 * down, 11, cell) for across, cell in enumerate(row)]
    content = StreamObject()
    content.set_data(
        "\n".join(f"BT /F1 {size} Tf {x} {y} Td ({text}) Tj ET" for x, y, size, text in texts).encode()
    )
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    resources = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    for key in ("/F1", "/Font"):
        resources = DictionaryObject({NameObject(key): resources})
    writer = PdfWriter()
    page = writer.add_blank_page(595, 842)
    page[NameObject("/Resources")] = resources
    page.replace_contents(content)
    page.compress_content_streams()
    writer.write(path)


def make_orders(path: Path) -> None:
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA page_size = 512")
        database.execute(
            "CREATE TABLE orders "
            "(id INTEGER PRIMARY KEY, zone TEXT, coupon TEXT, goods REAL, kg REAL, total REAL)"
        )
        database.executemany("INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?)", ORDERS)


if __name__ == "__main__":
    make_rates(Path(__file__).with_name("shipping-rates.pdf"))
    make_orders(Path(__file__).with_name("orders.db"))
