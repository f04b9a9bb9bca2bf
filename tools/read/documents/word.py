"""Word documents as Markdown, with tracked changes accepted."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from workbench.core.reading.lines import prose
from workbench.core.reading.page import Page, markdown_table
from workbench.tools.read.content import Content
from workbench.tools.read.documents.package import Package, Relation, value

_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_SKIPPED = ("pPr", "rPr", "del", "moveFrom")
_NOTES = {"footnote": "", "endnote": "end", "comment": "comment"}
_LIST_ITEM = re.compile(r" *(?:-|\d+\.) ")


def read(content: Content) -> Page:
    return prose(content.name, _Document(Package(content.file)).markdown(), content.suffix)


class _Document:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._relations: dict[str, Relation] = {}
        self._styles = {each.get("styleId"): each for each in package.optional("word/styles.xml")}
        numbering = package.optional("word/numbering.xml")
        schemes = {each.get("abstractNumId"): each for each in numbering.iter("abstractNum")}
        self._lists = {each.get("numId"): schemes.get(value(each, "abstractNumId")) for each in numbering}
        self._counters: dict[str, dict[int, int]] = {}

    def markdown(self) -> str:
        main = min(self._package.names & {"word/document.xml", "word/document2.xml"})
        parts = [self._joined(self._open(main))]
        others = self._relations.values()
        for kind, target in others:
            if (note := kind.removesuffix("s")) in _NOTES:
                texts = ((each.get("id"), self._joined(each)) for each in self._open(target))
                parts += [f"[^{_NOTES[note]}{number}]: {text}" for number, text in texts if text]
            elif kind in ("header", "footer") and (text := self._joined(self._open(target))):
                parts.append(f"Page {kind}: {text}")
        return "\n\n".join(dict.fromkeys(parts))

    def _open(self, part: str) -> Element:
        self._relations = self._package.relations(part)
        return self._package.optional(part)

    def _joined(self, parent: Element) -> str:
        pieces: list[str] = []
        for block in filter(None, self._blocks(parent)):
            same_list = pieces and _LIST_ITEM.match(block) and _LIST_ITEM.match(pieces[-1])
            pieces += ["\n" if same_list else "\n\n", block]
        return "".join(pieces[1:])

    def _blocks(self, parent: Element) -> Iterator[str]:
        for child in parent:
            if child.tag == "p":
                text = self._inline(child).strip()
                yield text and self._prefix(child) + text
            elif child.tag == "tbl":
                rows = (row for row in _nearest(child, "tr") if row.find("trPr/del") is None)
                yield markdown_table([self._cells(row) for row in rows])
            elif child.tag not in _SKIPPED:
                yield from self._blocks(child)

    def _cells(self, row: Element) -> list[str]:
        cells = [""] * int(value(row, "trPr/gridBefore") or 0)
        for cell in _nearest(row, "tc"):
            spanned = int(value(cell, "tcPr/gridSpan") or 1)
            cells += [self._joined(cell).replace("\n\n", "\n"), *[""] * (spanned - 1)]
        return cells

    def _inline(self, element: Element) -> str:
        tag = element.tag
        if tag == "t":
            return element.text or ""
        if tag in _SKIPPED or tag in _CHARACTERS:
            return _CHARACTERS.get(tag, "")
        if (note := tag.removesuffix("Reference")) in _NOTES:
            return f"[^{_NOTES[note]}{element.get('id')}]"
        if tag == "docPr":
            return f"![{' '.join(element.get('descr', 'picture').split())}]"
        if tag == "txbxContent":
            return f"\n{self._joined(element)}\n"
        text = "".join(map(self._inline, element))
        link = self._relations.get(element.get("rid", "")) if tag == "hyperlink" else None
        return f"[{text}]({link.target})" if link and text else text

    def _prefix(self, paragraph: Element) -> str:
        # The paragraph, then each style that it inherits from.
        chain = [paragraph]
        style = self._styles.get(value(paragraph, "pPr/pStyle"))
        while style is not None and style not in chain:
            chain.append(style)
            style = self._styles.get(value(style, "basedOn"))

        def inherited(path: str) -> str:
            return next(filter(None, (value(each, path) for each in chain)), "")

        name, outline = inherited("name").lower(), inherited("pPr/outlineLvl")
        if named := re.fullmatch(r"heading (\d)|title", name):
            return "#" * min(int(named[1] or 1), 6) + " "
        if outline not in ("", "9"):
            return "#" * min(int(outline) + 1, 6) + " "
        number = inherited("pPr/numPr/numId")
        return self._marker(number, int(inherited("pPr/numPr/ilvl") or 0)) if number not in ("", "0") else ""

    def _marker(self, number: str, level: int) -> str:
        scheme, path = self._lists.get(number), f"lvl[@ilvl='{level}']"
        counters = {depth: at for depth, at in self._counters.get(number, {}).items() if depth <= level}
        counters[level] = counters.get(level, int(value(scheme, f"{path}/start") or 1) - 1) + 1
        self._counters[number] = counters
        bulleted = value(scheme, f"{path}/numFmt") in ("bullet", "none", "")
        return "    " * level + ("- " if bulleted else f"{counters[level]}. ")


def _nearest(parent: Element, tag: str) -> Iterator[Element]:
    """Find children by tag, looking inside content controls but not inside nested tables."""
    for child in parent:
        yield from [child] if child.tag == tag else _nearest(child, tag)
