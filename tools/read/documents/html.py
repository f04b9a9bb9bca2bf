"""HTML as Markdown."""

import contextlib
import re
from urllib.parse import urljoin
from xml.etree import ElementTree

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from workbench.core.reading.lines import prose
from workbench.core.reading.page import Page
from workbench.tools.read.documents import equations, runs

_UNREAD = ("script", "style", "template", "svg", "iframe", "head", "select")


def markdown(data: bytes, encoding: str | None = None, url: str = "") -> str:
    """With a `url`, links are made absolute so that they can be read next."""
    # XHTML may close any element in its opening tag, which an HTML parser would leave open.
    data = re.sub(rb"<(title|script|style|a)\b([^<>]*)/>", rb"<\1\2></\1>", data)
    soup = BeautifulSoup(data, "lxml", from_encoding=encoding)
    title = soup.title.get_text(strip=True) if url and soup.title else ""
    for element in soup.find_all(_UNREAD):
        element.decompose()
    for attribute in ("href", "src"):
        for element in soup.select(f"[{attribute}]"):
            element[attribute] = _address(str(element[attribute]), url)
    _mark_figures(soup)
    for table in soup.find_all("table"):
        _fill_row_spans(table, soup)
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
    )
    text = re.sub(r"\n{3,}", "\n\n", converter.convert_soup(soup)).strip()
    return f"# {title}\n\n{text}" if title and f"# {title}" not in text else text


def _mark_figures(soup: BeautifulSoup) -> None:
    for formula in soup.find_all("math"):
        with contextlib.suppress(ElementTree.ParseError):
            plain = re.sub(r' xmlns="[^"]*"', "", str(formula))
            formula.replace_with(f"${equations.mathml(ElementTree.fromstring(plain))}$")
    for script in reversed(soup.find_all(("sup", "sub"))):
        before, after = script.find_previous(string=True), script.next_sibling
        if not script.find("a"):
            around = (before or " ")[-1], after[:1] if isinstance(after, str) else ""
            look = runs.RAISED if script.name == "sup" else runs.LOWERED
            text = runs.marked([("", around[0]), (look, script.get_text()), ("", around[1])])
            script.replace_with(text[1 : len(text) - len(around[1])])


def _fill_row_spans(table: Tag, soup: BeautifulSoup) -> None:
    """Give each row the cells that reach into it from above, or its own would slide under other headings."""
    # For each column, the last row that is covered there.
    covered: dict[int, int] = {}
    rows = (row for row in table.find_all("tr") if row.find_parent("table") is table)
    for number, row in enumerate(rows):
        column = 0
        for cell in row.find_all(("td", "th"), recursive=False):
            while covered.get(column, -1) >= number:
                cell.insert_before(soup.new_tag(cell.name))
                column += 1
            across, down = (_span(cell, name) for name in ("colspan", "rowspan"))
            covered |= dict.fromkeys(range(column, column + across), number + down - 1)
            column += across


def _span(cell: Tag, name: str) -> int:
    given = str(cell.get(name, ""))
    return int(given) if re.fullmatch(r"[1-9]\d{0,2}", given) else 1


def _address(given: str, base: str) -> str:
    try:
        return "" if given.startswith(("data:", "javascript:", "#")) else urljoin(base, given)
    except ValueError:
        return ""


def read_page(data: bytes, encoding: str | None, url: str, name: str, suffix: str) -> Page:
    try:
        text = markdown(data, encoding, url)
    except RecursionError:
        text = BeautifulSoup(data, "lxml", from_encoding=encoding).get_text("\n", strip=True)
    return prose(name, text or "The page has no text. If scripts draw it, use the browser tool.", suffix)
