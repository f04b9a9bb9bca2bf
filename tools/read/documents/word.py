"""Word documents as Markdown, with tracked changes accepted."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from workbench.core.reading.lines import prose
from workbench.core.reading.page import Page, markdown_table
from workbench.tools.read.content import Content
from workbench.tools.read.documents import equations, runs
from workbench.tools.read.documents.numbering import Numbering
from workbench.tools.read.documents.package import Package, Relation, value
from workbench.tools.read.documents.slides import chart

_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_SKIPPED = ("pPr", "rPr", "del", "moveFrom")
_NOTES = {"footnote": "", "endnote": "end", "comment": "comment"}
_LIST_ITEM = re.compile(r" *(?:-|\(?(?:\d[\d.]*|[a-zA-Z]|[ivx]+)[.)]) ")
# The signs that change what a figure means, by their place in the font.
_SYMBOLS = {
    "Symbol": dict(zip(b"-.\xa3\xb3\xb0\xb1\xb4\xb8\xb9\xbbm\xb7", "−.≤≥°±×÷≠≈µ•", strict=True)),
    "Wingdings": dict(zip(b"\xfb\xfc\xfd\xfe\xa8", "✗✓☒☑☐", strict=True)),
}


def read(content: Content) -> Page:
    return prose(content.name, _Document(Package(content.file)).markdown(), content.suffix)


class _Document:
    def __init__(self, package: Package) -> None:
        self._package = package
        self._relations: dict[str, Relation] = {}
        self._styles = {each.get("styleId"): each for each in package.optional("word/styles.xml")}
        self._numbering = Numbering(package.optional("word/numbering.xml"))

    def markdown(self) -> str:
        parts = [self._joined(self._open(self._package.main))]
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
                # An empty item still takes its number, unless it was deleted.
                text = self._inline(child).strip()
                prefix = self._prefix(child) if text or child.find("pPr/rPr/del") is None else ""
                yield text and prefix + text
            elif child.tag == "tbl":
                rows = (row for row in _nearest(child, "tr") if row.find("trPr/del") is None)
                yield markdown_table([self._cells(row) for row in rows])
            elif child.tag in ("oMath", "oMathPara"):
                yield self._inline(child)
            elif child.tag == "altChunk":
                yield "[not shown: a part that is embedded in another format]"
            elif child.tag not in _SKIPPED:
                yield from self._blocks(child)

    def _cells(self, row: Element) -> list[str]:
        cells = [""] * int(value(row, "trPr/gridBefore") or 0)
        for cell in _nearest(row, "tc"):
            spanned = int(value(cell, "tcPr/gridSpan") or 1)
            cells += [self._joined(cell).replace("\n\n", "\n"), *[""] * (spanned - 1)]
        return cells

    def _inline(self, element: Element) -> str:
        return runs.marked(self._runs(element, ""))

    def _runs(self, element: Element, look: str) -> Iterator[tuple[str, str]]:
        tag = element.tag
        if tag == "t":
            yield look, element.text or ""
        elif (text := self._special(element)) is not None:
            yield "", text
        else:
            for child in element:
                yield from self._runs(child, self._look(element) if tag == "r" else look)

    def _special(self, element: Element) -> str | None:
        """The text of what is not just a holder of runs."""
        tag, link = element.tag, self._relations.get(element.get("rid", ""))
        if tag in _SKIPPED or tag in _CHARACTERS:
            return _CHARACTERS.get(tag, "")
        if (note := tag.removesuffix("Reference")) in _NOTES:
            return f"[^{_NOTES[note]}{element.get('id')}]"
        match tag:
            case "docPr":
                return f"![{' '.join(element.get('descr', 'picture').split())}]"
            case "imagedata":
                return f"![{' '.join((element.get('title') or 'picture').split())}]"
            case "txbxContent":
                return f"\n{self._joined(element)}\n"
            case "oMathPara":
                return " ".join(map(self._inline, element.iter("oMath")))
            case "oMath":
                return f"${equations.office(element)}$"
            case "sym":
                return _symbol(element.get("font", ""), element.get("char", "0"))
            case "checkBox":
                return (
                    "☒"
                    if _is_on(element, "checked" if element.find("checked") is not None else "default")
                    else "☐"
                )
            case "ruby":
                return f"{self._inline(element[-1])}({self._inline(element[-2])})"
            case "OLEObject":
                return f"[not shown: an embedded {element.get('ProgID', 'object')}]"
            case "chart" if link:
                return f"\n{chart(self._package.optional(link.target))}\n"
            case "hyperlink" if link:
                text = runs.marked(run for child in element for run in self._runs(child, ""))
                return text and f"[{text}]({link.target})"
        return None

    def _inherited(self, element: Element, style_path: str) -> list[Element]:
        """The element, then each style that it inherits from."""
        chain = [element]
        style = self._styles.get(value(element, style_path))
        while style is not None and style not in chain:
            chain.append(style)
            style = self._styles.get(value(style, "basedOn"))
        return chain

    def _look(self, run: Element) -> str:
        for each in self._inherited(run, "rPr/rStyle"):
            if _is_on(each, "rPr/vanish"):
                return runs.HIDDEN
            if _is_on(each, "rPr/strike") or _is_on(each, "rPr/dstrike"):
                return runs.STRUCK
            if position := value(each, "rPr/vertAlign"):
                return {"superscript": runs.RAISED, "subscript": runs.LOWERED}.get(position, "")
        return ""

    def _prefix(self, paragraph: Element) -> str:
        chain = self._inherited(paragraph, "pPr/pStyle")

        def inherited(path: str) -> str:
            return next(filter(None, (value(each, path) for each in chain)), "")

        name, outline = inherited("name").lower(), inherited("pPr/outlineLvl")
        list_id, level = inherited("pPr/numPr/numId"), int(inherited("pPr/numPr/ilvl") or 0)
        is_listed = list_id not in ("", "0")
        label = self._numbering.next_label(list_id, level) if is_listed else ""
        if named := re.fullmatch(r"heading (\d)|title", name):
            outline = str(int(named[1] or 1) - 1)
        if outline not in ("", "9"):
            return f"{'#' * min(int(outline) + 1, 6)} {label}".strip() + " "
        return f"{'    ' * level}{label or '-'} " if is_listed else ""


def _is_on(parent: Element, path: str) -> bool:
    return parent.find(path) is not None and value(parent, path) not in ("0", "false", "off")


def _symbol(font: str, code: str) -> str:
    return _SYMBOLS.get(font, {}).get(int(code, 16) & 0xFF) or f"[symbol {code} of {font}]"


def _nearest(parent: Element, tag: str) -> Iterator[Element]:
    """Find children by tag, looking inside content controls but not inside nested tables."""
    for child in parent:
        yield from [child] if child.tag == tag else _nearest(child, tag)
