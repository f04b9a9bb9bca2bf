"""Telling what a file is from its first bytes, since names mislead."""

import re

HEAD_BYTES = 65_536

_SIGNATURES = {
    "pdf": rb"(?:\xef\xbb\xbf)?\s{0,1000}%PDF-\d",
    "database": rb"SQLite format 3\0",
    "zip": rb"PK(?:\x03\x04|\x05\x06)",
    "ole": rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "image": rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a.{0,8}[\0-\x08\x80-\xff]|RIFF....WEBP|BM....\0{4}"
    rb"|II\*\0|MM\0\*|\0\0\x01\0[\x01-\x20]\0|\0\0\0.ftypavif",
    "tar": rb".{257}ustar(?:\0|  \0)",
    "compressed": rb"\x1f\x8b\x08|BZh[1-9]1AY&SY|\xfd7zXZ\0",
}
# Mailers and servers leave bytes before a PDF's header. Tried last, as an archive may hold a PDF that early.
_LATE_PDF = rb".{1,1024}%PDF-\d\.\d\s+%[\x80-\xff]{4}"
_PROMISES = {
    "a PDF": ".pdf",
    "a Word document": ".docx",
    "a PowerPoint presentation": ".pptx",
    "a spreadsheet": ".xlsx .xlsm .xlsb .xls .ods",
    "an ePub": ".epub",
    "an archive": ".zip .tar .tar.gz .tgz",
    "a SQLite database": ".sqlite .sqlite3 .db",
    "an image": ".png .jpg .jpeg .gif .webp",
}


def kind_of(head: bytes) -> str | None:
    """None for text, and for binary data that no reader knows."""
    signatures = (*_SIGNATURES.items(), ("pdf", _LATE_PDF))
    return next((kind for kind, start in signatures if re.match(start, head, re.DOTALL)), None)


def wrong_extension(name: str) -> str:
    """A warning if the file's extension names a format that its bytes are not in."""
    for kind, suffixes in _PROMISES.items():
        if name.lower().endswith(tuple(suffixes.split())):
            return f"It is named like {kind}, but is damaged or something else."
    return ""
