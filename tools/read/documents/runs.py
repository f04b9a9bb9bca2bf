"""Runs of text whose look changes their meaning: raised, lowered or struck out."""

import re
from collections.abc import Iterable
from itertools import groupby

from workbench.tools.read.documents import equations

RAISED, LOWERED, STRUCK, HIDDEN = "^", "_", "struck", "hidden"


def marked(runs: Iterable[tuple[str, str]]) -> str:
    """Takes each run's look, if any, and its text. Without the marks, 10 squared would read as 102."""
    text, was_script = "", False
    for look, group in groupby((run for run in runs if run[1]), lambda run: run[0]):
        part = "".join(piece for _, piece in group)
        is_script = look in (RAISED, LOWERED) and _needs_mark(text, part, look)
        if is_script:
            text += equations.raised(part, look) + (" " if part[-1].isspace() else "")
        elif look == STRUCK and part.strip():
            text += f"~~{part}~~"
        elif look == HIDDEN and part.strip():
            text += f"[hidden text: {part}]"
        else:
            text += f" {part}" if was_script and part[0].isdigit() else part
        was_script = is_script or look == RAISED
    return text


def _needs_mark(before: str, part: str, look: str) -> bool:
    if (
        not before[-1:].strip()
        or not part.strip()
        or re.fullmatch(r"(st|nd|rd|th|[®™*†]|\[.*\](\(.*\))?)\s*", part)
    ):
        return False
    return look == RAISED or before[-1].isdigit() or not part.strip().isdigit()
