"""The zip of XML parts that Word, PowerPoint, Excel and ePub files are."""

import contextlib
import posixpath
import zipfile
from typing import IO, NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_USUAL_MAIN_PARTS = ("word/document.xml", "ppt/presentation.xml", "xl/workbook.xml", "xl/workbook.bin")


class Relation(NamedTuple):
    kind: str
    # A part's full name, or a URL.
    target: str


class Package:
    def __init__(self, file: IO[bytes]) -> None:
        self.archive = zipfile.ZipFile(file)
        self._parts = {_key(entry.filename): entry for entry in self.archive.infolist()}

    def has(self, part: str) -> bool:
        return _key(part) in self._parts

    def read(self, part: str) -> bytes:
        return self.archive.read(self._parts[_key(part)])

    def xml(self, part: str) -> Element:
        """Without namespaces, which differ between the dialects of one format. `r:id` becomes `rid`."""
        root = ElementTree.fromstring(self.read(part))
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
            if element.attrib:
                element.attrib = {_local(key): value for key, value in element.attrib.items()}
        # The same content again, for older programs.
        for choice in list(root.iter("AlternateContent")):
            del choice[1:]
        return root

    def optional(self, part: str) -> Element:
        return self.xml(part) if self.has(part) else Element("absent")

    def relations(self, part: str) -> dict[str, Relation]:
        folder, name = posixpath.split(part)
        return {
            each.get("Id", ""): Relation(
                each.get("Type", "").rpartition("/")[2],
                each.get("Target", "") if each.get("TargetMode") else beside(part, each.get("Target", "")),
            )
            for each in self.optional(posixpath.join(folder, f"_rels/{name}.rels"))
        }

    @property
    def main(self) -> str:
        """The part that an Office file starts from, which need not be in its usual place."""
        is_small = self.has("_rels/.rels") and self._parts["_rels/.rels"].file_size < 100_000
        named: list[str] = []
        # Any zip is asked this, and one with a locked or damaged member can still be listed.
        with contextlib.suppress(ElementTree.ParseError, RuntimeError, zipfile.BadZipFile):
            relations = self.relations("").values() if is_small else ()
            named = [target for kind, target in relations if kind == "officeDocument"]
        return next(filter(self.has, (*named, *_USUAL_MAIN_PARTS)), "")


def beside(part: str, reference: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(part), unquote(reference))).lstrip("/")


def value(element: Element | None, path: str, attribute: str = "val") -> str:
    found = None if element is None else element.find(path)
    return "" if found is None else found.get(attribute, "")


def _key(part: str) -> str:
    """Names of parts ignore case, and some programs on Windows write them with backslashes."""
    return part.replace("\\", "/").lower()


def _local(key: str) -> str:
    namespace, _, name = key.rpartition("}")
    return f"r{name}" if namespace.endswith("relationships") else name
