"""The zip of XML parts that Word, PowerPoint, Excel and ePub files are."""

import posixpath
import zipfile
from typing import IO, NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element


class Relation(NamedTuple):
    kind: str
    # A part's full name, or a URL.
    target: str


class Package:
    def __init__(self, file: IO[bytes]) -> None:
        self.archive = zipfile.ZipFile(file)
        self.names = set(self.archive.namelist())

    def xml(self, part: str) -> Element:
        """Without namespaces, which differ between the dialects of one format. `r:id` becomes `rid`."""
        root = ElementTree.fromstring(self.archive.read(part))
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
            if element.attrib:
                element.attrib = {_local(key): value for key, value in element.attrib.items()}
        # The same content again, for older programs.
        for choice in list(root.iter("AlternateContent")):
            del choice[1:]
        return root

    def optional(self, part: str) -> Element:
        return self.xml(part) if part in self.names else Element("absent")

    def relations(self, part: str) -> dict[str, Relation]:
        folder, name = posixpath.split(part)
        return {
            each.get("Id", ""): Relation(
                each.get("Type", "").rpartition("/")[2],
                each.get("Target", "") if each.get("TargetMode") else beside(part, each.get("Target", "")),
            )
            for each in self.optional(f"{folder}/_rels/{name}.rels")
        }


def beside(part: str, reference: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(part), unquote(reference))).lstrip("/")


def value(element: Element | None, path: str, attribute: str = "val") -> str:
    found = None if element is None else element.find(path)
    return "" if found is None else found.get(attribute, "")


def _local(key: str) -> str:
    namespace, _, name = key.rpartition("}")
    return f"r{name}" if namespace.endswith("relationships") else name
