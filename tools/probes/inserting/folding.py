"""Diffs of probes as a person reads them: the label and the expression, without the code behind them."""

import json
import shlex

from msgspec.structs import replace

from workbench.core.probes.marks import folded_support, is_added
from workbench.core.views import DiffView

# Enough for what a probe's line holds before and between its label and its expression.
LEAD_CHARACTERS = 52


def folded(diff: DiffView, label: str = "", expr: str = "") -> DiffView:
    """Each long marked line is cut, though never before the end of this label and this expression."""
    room = LEAD_CHARACTERS + max(20, len(shlex.quote(json.dumps(label + expr))))

    def fold(line: str) -> str:
        if (shared := folded_support(line[1:])) != line[1:]:
            return line[0] + shared
        cut = len(line) - len(line[1:].lstrip()) + room
        if not is_added(line) or len(line) < cut + 240:
            return line
        head, found, _ = line[:cut].rpartition(f"({expr})")
        return f"{head + found if expr and found else line[:cut]} … probe code"

    files = (replace(file, hunks="\n".join(map(fold, file.hunks.split("\n")))) for file in diff.files)
    return replace(diff, files=tuple(files))
