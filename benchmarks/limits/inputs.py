"""Files that are too large, too many or too deep. Each is written to the current folder."""

import gzip
import io
import json
import sqlite3
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

GIGABYTE = 1 << 30
ZEROS = bytes(1 << 20)


def text(name: str, line: str, times: int) -> Callable[[], None]:
    def write() -> None:
        with open(name, "w") as file:
            for start in range(0, times, 10_000):
                file.write(line * min(10_000, times - start))

    return write


def files(count: int, suffix: str, content: str) -> Callable[[], None]:
    def write() -> None:
        Path("many").mkdir()
        for number in range(count):
            Path(f"many/f{number}{suffix}").write_text(content)

    return write


def zip_bomb(name: str, member: str) -> Callable[[], None]:
    def write() -> None:
        with (
            zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            archive.open(member, "w") as file,
        ):
            for _ in range(1500):
                file.write(ZEROS)

    return write


def gzip_bomb() -> None:
    Path("a.txt.gz").write_bytes(gzip.compress(b"a\n" * (8 << 20)) * 200)


def tar_bomb() -> None:
    (member := tarfile.TarInfo("zeros")).size = 3 * GIGABYTE
    Path("a.tar.gz").write_bytes(gzip.compress(member.tobuf()) + gzip.compress(ZEROS * 16) * 193)


def many_members() -> None:
    with zipfile.ZipFile("a.zip", "w") as archive:
        for number in range(200_001):
            archive.writestr(str(number), b"")


def nested_zip() -> None:
    data, name = b"deep", "a.txt"
    for _ in range(6):
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            archive.writestr(name, data)
        data, name = packed.getvalue(), "a.zip"
    Path("a.zip").write_bytes(data)


def huge_image() -> None:
    def chunk(kind: bytes, body: bytes) -> bytes:
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0))
    Path("a.png").write_bytes(
        b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(ZEROS)) + chunk(b"IEND", b"")
    )


def picture(side: int) -> Callable[[], None]:
    def write() -> None:
        from PIL import Image

        Image.new("RGB", (side, side)).save("a.png")

    return write


def huge_sheet() -> None:
    import openpyxl

    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save("a.xlsx")


def pdf_bomb() -> None:
    from pypdf import PdfWriter
    from pypdf.generic import NameObject, StreamObject

    packer, content = zlib.compressobj(1), StreamObject()
    content.set_data(b"".join(packer.compress(b" " * len(ZEROS)) for _ in range(2000)) + packer.flush())
    content[NameObject("/Filter")] = NameObject("/FlateDecode")
    writer = PdfWriter()
    writer.add_blank_page(100, 100).replace_contents(content)
    writer.write("a.pdf")


def huge_skill() -> None:
    Path(".workbench/skills/big").mkdir(parents=True)
    text(".workbench/skills/big/SKILL.md", "x" * 1000, 1_000_000)()


def hook(command: str, timeout: int = 60) -> Callable[[], None]:
    def write() -> None:
        Path(".workbench").mkdir()
        handler = f"{{ command = {json.dumps(command)}, timeout = {timeout} }}"
        Path(".workbench/config.toml").write_text(f"[[hooks.PreToolUse]]\nhooks = [{handler}]\n")

    return write


def database() -> None:
    sqlite3.connect("a.db").execute("create table t(x)").connection.close()
