"""The numbers that Word prints before list items and headings, which the file does not hold."""

import re
from xml.etree.ElementTree import Element

from workbench.tools.read.documents.package import value

_ROMAN = dict(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"),
        strict=True,
    )
)


def spelled(number: int, style: str) -> str:
    """`style` is Word's name or PowerPoint's: `lowerRoman`, `romanLcPeriod` and so on."""
    if not 0 < number < 4000 or not re.search("(?i)roman|letter|alpha", style):
        return f"{number:02}" if style == "decimalZero" else str(number)
    text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    if "roman" in style.lower():
        text = ""
        for worth, letters in _ROMAN.items():
            times, number = divmod(number, worth)
            text += letters * times
    return text.upper() if re.search("upper|Uc", style) else text


class Numbering:
    def __init__(self, part: Element) -> None:
        self._schemes = {each.get("abstractNumId"): each for each in part.iter("abstractNum")}
        self._lists = {each.get("numId"): each for each in part.iter("num")}
        # Lists of one scheme count on together, unless one sets a start of its own.
        self._counters: dict[str, dict[int, int]] = {}
        self._begun: set[tuple[str, int]] = set()

    def next_label(self, list_id: str, level: int) -> str:
        """Such as `2.3` or `(b)`. Empty for a bullet."""
        own = self._lists.get(list_id)
        scheme_id = value(own, "abstractNumId")

        def setting(depth: int, name: str) -> str:
            path = f"lvl[@ilvl='{depth}']/{name}"
            return value(own, f"lvlOverride/{path}") or value(self._schemes.get(scheme_id), path)

        def start(depth: int) -> int:
            return int(setting(depth, "start") or 1)

        counters = {depth: at for depth, at in self._counters.get(scheme_id, {}).items() if depth <= level}
        restart = value(own, f"lvlOverride[@ilvl='{level}']/startOverride")
        if restart and (list_id, level) not in self._begun:
            counters[level] = int(restart)
        else:
            counters[level] = counters.get(level, start(level) - 1) + 1
        self._counters[scheme_id] = counters
        self._begun.add((list_id, level))
        if setting(level, "numFmt") in ("bullet", "none", ""):
            return ""

        def number(place: re.Match[str]) -> str:
            depth = int(place[1]) - 1
            return spelled(counters.get(depth, start(depth)), setting(depth, "numFmt"))

        return re.sub(r"%(\d)", number, setting(level, "lvlText") or f"%{level + 1}.").strip()
