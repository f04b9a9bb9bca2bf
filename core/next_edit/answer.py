"""Turning the model's answer into one edit, or into nothing."""

import re
from difflib import SequenceMatcher

from workbench.core.next_edit.prompt import CURSOR, TAG
from workbench.core.next_edit.text import Edit, Snapshot, edit_between, spot_after
from workbench.core.plaintext import printable

ALIKE = 0.6

_TAGGED = re.compile(r"\s*<\|editable_region\|>\n?(.*?)\n?<\|/editable_region\|>\s*", re.DOTALL)


def suggested_edit(snapshot: Snapshot, answer: str) -> Edit | None:
    old, origin = snapshot.region, (snapshot.rows.start, 0)
    new = _new_region(old, answer.replace("\r\n", "\n").replace(CURSOR, ""))
    if new is None:
        return None
    at, grown = snapshot.cursor_offset, len(new) - len(old)
    if grown > 0 and new[:at] + new[at + grown :] == old:
        return Edit(snapshot.cursor, snapshot.cursor, new[at : at + grown])
    # New lines read best whole, after the end of the line before.
    if grown > 0:
        for end in re.finditer("$", old, re.MULTILINE):
            if new[: end.start()] + new[end.start() + grown :] == old and new[end.start()] == "\n":
                spot = spot_after(origin, old[: end.start()])
                return Edit(spot, spot, new[end.start() : end.start() + grown])
    return edit_between(old, new, origin[0])


def _new_region(old: str, answer: str) -> str | None:
    tagged = _TAGGED.fullmatch(answer)
    new = tagged[1] if tagged else answer
    new = new if old.startswith("\n") else new.lstrip("\n")
    new = new if old.endswith("\n") else new.rstrip("\n")
    was, now = _content(old), _content(new)
    if not now or now == was or TAG.search(new) or new.count("```") > old.count("```"):
        return None
    if any(printable(character) != character for character in set(new) - set(old)):
        return None
    if was and _alike(was[0], now[0]) and _alike(was[-1], now[-1]):
        # Small models forget the tags, but its first and last lines show that it is whole and all code.
        return new
    kept = sum(any(_alike(line, other) for other in now) for line in was)
    return new if tagged and kept * 2 >= len(was) and len(now) >= len(was) - 1 else None


def _content(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def _alike(old: str, new: str) -> bool:
    old, new = old.strip(), new.strip()
    return new.startswith(old) or SequenceMatcher(None, old[:200], new[:200]).ratio() >= ALIKE
