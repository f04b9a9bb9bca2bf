"""Zip and tar archives and compressed files. Nothing is ever unpacked to disk."""

import bz2
import gzip
import lzma
import re
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import IO, cast

from workbench.core.errors import WorkbenchError
from workbench.core.plaintext import count, one_line
from workbench.core.reading import selectors
from workbench.core.reading.lines import prose
from workbench.core.reading.page import Page
from workbench.core.workspace.textfile import show_size
from workbench.tools.read import kinds
from workbench.tools.read.content import Content, read_data
from workbench.tools.read.documents.package import Package

MAX_MEMBER_BYTES = 100_000_000
# A compressed tar has no index, so to list it is to inflate all of it.
MAX_INFLATED_BYTES = 1_000_000_000
MAX_MEMBERS = 200_000
MAX_DEPTH = 3

# How the name of an Office file's main part starts, and the module that reads such a file.
_DOCUMENTS = {"document": "word", "presentation": "slides", "workbook": "sheets"}
_OPEN_SPREADSHEET = b"application/vnd.oasis.opendocument.spreadsheet"
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], object]] = {
    b"\x1f": gzip.open,
    b"B": bz2.open,
    b"\xfd": lzma.open,
}


@dataclass(frozen=True)
class Member:
    name: str
    size: int
    open: Callable[[], IO[bytes] | None]
    # Why it cannot be read, if it cannot.
    obstacle: str = ""


def read(content: Content) -> Page:
    if content.depth >= MAX_DEPTH:
        raise WorkbenchError(
            f"{content.name} is nested over {MAX_DEPTH} archives deep: a possible archive bomb."
        )
    if content.kind == "zip":
        return _read_zip(content)
    file = content.file
    if content.kind == "compressed":
        decompress = _DECOMPRESSORS[file.read(1)]
        file.seek(0)
        file = cast(IO[bytes], decompress(file))
        inside = kinds.kind_of(file.read(512))
        file.seek(0)
        if inside != "tar":
            return read_data(_bounded(file, content.name), content.name, content.suffix, content.depth + 1)
    with tarfile.open(fileobj=file, mode="r:") as archive:
        return _choose(content, _tar_members(archive, content))


def _read_zip(content: Content) -> Page:
    package = Package(content.file)
    archive, main = package.archive, package.main.rpartition("/")[2].lower()
    names = set(archive.namelist())
    module = next((module for start, module in _DOCUMENTS.items() if main.startswith(start)), None)
    if package.has("META-INF/container.xml"):
        module = module or "epub"
    if "mimetype" in names and archive.open("mimetype").read(100).startswith(_OPEN_SPREADSHEET):
        module = "sheets"
    if module is None or selectors.split(content.suffix[1:], names.__contains__):
        return _choose(
            content, (_zip_member(archive, each) for each in archive.infolist() if not each.is_dir())
        )
    inflated = sum(each.file_size for each in archive.infolist())
    if inflated > max(MAX_MEMBER_BYTES, 100 * content.size):
        raise WorkbenchError(
            f"{content.name} would unpack to {show_size(inflated)}: a possible archive bomb."
        )
    content.file.seek(0)
    page: Page = import_module(f"workbench.tools.read.documents.{module}").read(content)
    return page


def _zip_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Member:
    obstacle = "locked with a password" if entry.flag_bits & 1 else ""
    if stat.S_ISLNK(entry.external_attr >> 16):
        obstacle = "a link"
    return Member(entry.filename, entry.file_size, partial(archive.open, entry), obstacle)


def _tar_members(archive: tarfile.TarFile, content: Content) -> Iterator[Member]:
    for entry in archive:
        if content.kind == "compressed" and entry.offset_data + entry.size > MAX_INFLATED_BYTES:
            raise WorkbenchError(
                f"{content.name} unpacks to over {show_size(MAX_INFLATED_BYTES)}: a possible archive bomb."
            )
        if not entry.isdir():
            other = f"a link to {entry.linkname}" if entry.linkname else "a special file"
            opener = partial(archive.extractfile, entry)
            yield Member(entry.name, entry.size, opener, "" if entry.isfile() else other)


def _escapes(name: str) -> bool:
    return bool(re.match(r"[/\\]|[a-zA-Z]:[/\\]", name)) or ".." in re.split(r"[/\\]", name)


def _obstacle(member: Member) -> str:
    if _escapes(member.name):
        return "unsafe, as its name leads out of the archive"
    if member.size > MAX_MEMBER_BYTES:
        return f"over the limit of {show_size(MAX_MEMBER_BYTES)} unpacked: a possible archive bomb"
    return member.obstacle


def _choose(content: Content, found: Iterator[Member]) -> Page:
    name, members = content.name, dict[str, Member]()
    for number, member in enumerate(found):
        if number >= MAX_MEMBERS:
            raise WorkbenchError(f"{name} has over {MAX_MEMBERS:,} members: a possible archive bomb.")
        members[member.name.removeprefix("./")] = member
    wanted = content.suffix[1:].removeprefix("./")
    if chosen := selectors.split(wanted, members.__contains__):
        member, inner = members[chosen[0]], f"{name}:{chosen[0]}"
        if obstacle := _obstacle(member):
            raise WorkbenchError(f"{inner} was not read. It is {obstacle}.")
        return read_data(_bounded(cast(IO[bytes], member.open()), inner), inner, chosen[1], content.depth + 1)
    folder, colon, rest = wanted.partition(":")
    prefix = folder.rstrip("/") + "/"
    if inside := {path: member for path, member in members.items() if folder and path.startswith(prefix)}:
        return _listing(f"{name}:{folder}", inside, colon + rest)
    if not selectors.is_selector(content.suffix):
        raise WorkbenchError(f"{name} has no member {folder[:200]!r}. Read {name} for the listing.")
    return _listing(name, members, content.suffix)


def _listing(name: str, members: dict[str, Member], suffix: str) -> Page:
    rows = (
        one_line(f"{path} ({'; '.join(filter(None, (show_size(member.size), _obstacle(member))))})", 600)
        for path, member in members.items()
    )
    text = "\n".join(rows) or f"{name} is an empty archive."
    return Page(prose(name, text, suffix).text, count(len(members), "member"))


def _bounded(file: IO[bytes], name: str) -> bytes:
    """Sizes in headers can lie, so count what really comes out."""
    chunks, size = [], 0
    while chunk := file.read(1 << 20):
        chunks.append(chunk)
        if (size := size + len(chunk)) > MAX_MEMBER_BYTES:
            raise WorkbenchError(
                f"{name} unpacks to over {show_size(MAX_MEMBER_BYTES)}: a possible archive bomb. "
                "If you trust it, unpack it with a command."
            )
    return b"".join(chunks)
