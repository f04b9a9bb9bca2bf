"""PowerPoint slides as Markdown, with their tables, charts and notes."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from workbench.core.reading.page import Page, markdown_table
from workbench.tools.read.content import Content
from workbench.tools.read.documents import equations, runs
from workbench.tools.read.documents.numbering import spelled
from workbench.tools.read.documents.package import Package, Relation, value
from workbench.tools.read.documents.paging import paged

_TITLES = ("title", "ctrTitle")

Relations = dict[str, Relation]


def read(content: Content) -> Page:
    package = Package(content.file)
    relations = package.relations(main := package.main)
    slides = [relations[each.get("rid", "")].target for each in package.xml(main).findall("sldIdLst/sldId")]
    return paged(
        content.name, content.suffix, "slide", len(slides), lambda at: _slide(package, slides[at - 1])
    )


def _slide(package: Package, part: str) -> str:
    relations = package.relations(part)
    blocks = sorted(
        _blocks(package, package.xml(part), relations), key=lambda text: not text.startswith("# ")
    )
    for kind, target in relations.values():
        if kind == "notesSlide":
            shapes = [each for each in package.xml(target).iter("sp") if _role(each) == "body"]
            if notes := "\n".join(_text(shape, {}) for shape in shapes).strip():
                blocks.append(f"### Notes\n\n{notes}")
        elif kind == "diagramData":
            points = (_text(point, {}) for point in package.xml(target).iter("pt"))
            blocks.append("\n".join(f"- {text}" for text in points if text))
    return "\n\n".join(filter(None, blocks)) or "(no text on this slide)"


def _role(shape: Element) -> str:
    placeholder = shape.find("nvSpPr/nvPr/ph")
    return "" if placeholder is None else placeholder.get("type", "body")


def _blocks(package: Package, slide: Element, relations: Relations) -> Iterator[str]:
    for shape in slide.iter():
        if shape.tag == "sp" and _role(shape) in _TITLES:
            title = " ".join(_text(shape, relations).split())
            yield title and f"# {title}"
        elif shape.tag == "sp" and _role(shape) != "sldNum":
            yield _text(shape, relations, bulleted=_role(shape) == "body")
        elif shape.tag == "pic":
            label = value(shape, ".//cNvPr", "descr") or value(shape, ".//cNvPr", "name")
            yield f"![{' '.join(label.split())}]"
        elif shape.tag == "tbl":
            yield markdown_table(
                [[_text(cell, relations) for cell in row.iter("tc")] for row in shape.iter("tr")]
            )
        elif shape.tag == "chart" and (link := relations.get(shape.get("rid", ""))):
            yield chart(package.xml(link.target))
        elif shape.tag == "oleObj":
            yield f"[not shown: an embedded {shape.get('progId', 'object')}]"


def _text(shape: Element, relations: Relations, *, bulleted: bool = False) -> str:
    lines = []
    counters: dict[int, int] = {}
    for paragraph in shape.iter("p"):
        text = runs.marked((_look(run), _run(run, relations)) for run in paragraph).strip()
        if not text:
            continue
        level = int(value(paragraph, "pPr", "lvl") or 0)
        marks = {each.tag for each in paragraph.findall("pPr/*")}
        counters = {depth: at for depth, at in counters.items() if depth <= level}
        if "buAutoNum" in marks:
            start = int(value(paragraph, "pPr/buAutoNum", "startAt") or 1)
            counters[level] = counters.get(level, start - 1) + 1
            label = spelled(counters[level], value(paragraph, "pPr/buAutoNum", "type"))
            text = f"{'    ' * level}{label}. {text}"
        elif "buChar" in marks or (bulleted and "buNone" not in marks):
            text = f"{'    ' * level}- {text}"
        lines.append(text)
    return "\n".join(lines)


def _look(run: Element) -> str:
    if value(run, "rPr", "strike") not in ("", "noStrike"):
        return runs.STRUCK
    lift = float(value(run, "rPr", "baseline").rstrip("%") or 0)
    return runs.RAISED if lift > 0 else runs.LOWERED if lift < 0 else ""


def _run(run: Element, relations: Relations) -> str:
    if formulas := list(run.iter("oMath")):
        return " ".join(f"${equations.office(each)}$" for each in formulas)
    text = "\n" if run.tag == "br" else "".join(each.text or "" for each in run.iter("t"))
    link = relations.get(value(run, "rPr/hlinkClick", "rid"))
    return f"[{text}]({link.target})" if link and link.kind == "hyperlink" else text


def chart(part: Element) -> str:
    def points(series: Element, *tags: str) -> dict[int, str]:
        found = (point for tag in tags for point in series.findall(f"{tag}//pt"))
        return {int(point.get("idx", 0)): point.findtext("v", "") for point in found}

    header, rows = ["Category"], dict[tuple[int, str], dict[int, str]]()
    for column, series in enumerate(part.iter("ser")):
        header.append(series.findtext("tx//v", f"Series {column + 1}"))
        categories = points(series, "cat", "xVal")
        for at, number in points(series, "val", "yVal").items():
            rows.setdefault((at, categories.get(at, "")), {})[column] = number
    table = [
        [label, *(rows[at, label].get(n, "") for n in range(len(header) - 1))] for at, label in sorted(rows)
    ]
    titles = ", ".join(filter(None, (" ".join(_text(title, {}).split()) for title in part.iter("title"))))
    heading = f"Chart: {titles}" if titles else "Chart"
    return f"### {heading}\n\n{markdown_table([header, *table])}"
