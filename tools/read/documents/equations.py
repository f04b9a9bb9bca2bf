"""Equations on one line, as they would be typed: `(a + b)/2`, `x^2`, `sqrt(x)`. Office's and MathML."""

import re
from collections.abc import Callable, Sequence
from xml.etree.ElementTree import Element

from workbench.tools.read.documents.package import value

_ATOM = re.compile(r"\d+(?:\.\d+)?|[^\W\d]|∞|\([^()]*\)")
_SILENT = ("del", "annotation", "annotation-xml", "mphantom")


def grouped(text: str) -> str:
    text = text.strip()
    return text if _ATOM.fullmatch(text) else f"({text})"


def raised(text: str, mark: str = "^") -> str:
    return f"{mark}{grouped(text)}" if text.strip() else ""


def joined(parts: Sequence[str]) -> str:
    """Digits from two parts are kept apart, as `1/2` and then `3` is not `1/23`."""
    text = ""
    for part in parts:
        text += f" {part}" if re.search(r"[/^_]\d+(\.\d+)?$", text) and part[:1].isalnum() else part
    return text


def _in_row(children: Sequence[Element], convert: Callable[[Element], str]) -> str:
    """A fraction or a power that touches a neighbour is set off, or `2 1/2` would read as `21/2`."""
    parts = [(child.tag, text) for child in children if (text := convert(child))]
    texts: list[str] = []
    for at, (tag, text) in enumerate(parts):
        before, after = parts[at - 1][1][-1] if at else "", parts[at + 1][1][0] if at + 1 < len(parts) else ""
        if tag in ("f", "mfrac") and re.search(r"[\w()/]", before + after):
            text = f"({text})"
        texts.append(f" {text}" if tag != "r" and before.isdigit() and text[0].isdigit() else text)
    return joined(texts)


def office(element: Element) -> str:
    def part(tag: str) -> str:
        return "".join(map(office, element.findall(tag)))

    def sign(name: str, default: str) -> str:
        path = f"{element.tag}Pr/{name}"
        return default if element.find(path) is None else value(element, path)

    scripts = raised(part("sub"), "_") + raised(part("sup")) if element.find("e") is not None else ""
    match element.tag:
        case "t":
            return element.text or ""
        case tag if tag.endswith("Pr") or tag in _SILENT:
            return ""
        case "f" if sign("type", "") == "noBar":
            return f"{grouped(part('num'))} above {grouped(part('den'))}"
        case "f":
            return f"{grouped(part('num'))}/{grouped(part('den'))}"
        case "sSup" | "sSub" | "sSubSup":
            return _base(part("e")) + scripts
        case "sPre":
            return f"(){scripts} {part('e')}"
        case "rad":
            return _root(part("e"), part("deg"))
        case "nary":
            return f"{sign('chr', '∫')}{scripts} {grouped(part('e'))}"
        case "d":
            inner = sign("sepChr", "|").join(map(office, element.findall("e")))
            return f"{sign('begChr', '(')}{inner}{sign('endChr', ')')}"
        case "func":
            return f"{part('fName')}({inner})" if (inner := part("e"))[:1] != "(" else part("fName") + inner
        case "limLow" | "limUpp":
            return part("e") + raised(part("lim"), "_" if element.tag == "limLow" else "^")
        case "acc":
            return grouped(part("e")) + sign("chr", "\u0302")
        case "bar":
            return f"bar({part('e')})"
        case "m":
            return (
                "["
                + "; ".join(", ".join(map(office, row.findall("e"))) for row in element.findall("mr"))
                + "]"
            )
        case "eqArr":
            return "; ".join(map(office, element.findall("e")))
    return _in_row(list(element), office)


def mathml(element: Element) -> str:
    parts = [*map(mathml, element), "", "", ""]
    match element.tag:
        case "mi" | "mn" | "mo" | "mtext" | "ms":
            return "".join(element.itertext()).strip()
        case tag if tag in _SILENT:
            return ""
        case "mfrac":
            return f"{grouped(parts[0])}/{grouped(parts[1])}"
        case "msup" | "mover":
            return _base(parts[0]) + raised(parts[1])
        case "msub" | "munder":
            return _base(parts[0]) + raised(parts[1], "_")
        case "msubsup" | "munderover":
            return _base(parts[0]) + raised(parts[1], "_") + raised(parts[2])
        case "msqrt":
            return _root(joined(parts), "")
        case "mroot":
            return _root(parts[0], parts[1])
        case "mtable":
            return "[" + "; ".join(parts[:-3]) + "]"
        case "mtr":
            return ", ".join(parts[:-3])
        case "mfenced":
            return element.get("open", "(") + ",".join(parts[:-3]) + element.get("close", ")")
    return _in_row(list(element), mathml)


def _base(text: str) -> str:
    return text if text.isalpha() or len(text) < 2 else grouped(text)


def _root(inner: str, degree: str) -> str:
    return f"{grouped(inner)}^(1/{grouped(degree)})" if degree.strip() else f"sqrt({inner})"
