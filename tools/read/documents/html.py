"""HTML as Markdown."""

import re
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter

from workbench.core.reading.lines import prose
from workbench.core.reading.page import Page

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
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
    )
    text = re.sub(r"\n{3,}", "\n\n", converter.convert_soup(soup)).strip()
    return f"# {title}\n\n{text}" if title and f"# {title}" not in text else text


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
